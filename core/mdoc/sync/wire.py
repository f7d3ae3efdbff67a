"""What the phone and the clinic server say to each other, beside the exam itself."""

import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.records.figures import Funnel
from mdoc.records.schema import Id, Line, Review, StudyCode, Withdrawal
from mdoc.records.shared import Digest, Month, Sha256, SharedExam
from mdoc.records.terms import Category

MAX_EXAM_BYTES = 4 * 2**20
MAX_PICTURE_BYTES = 16 * 2**20
MAX_MODEL_BYTES = 64 * 2**20


class PairingCode(BaseModel):
    code: Line


class Pairing(BaseModel):
    token: str = Field(pattern=r"^[\w-]+$", repr=False)
    clinic: str


class Problem(BaseModel):
    """The body of a refusal."""

    detail: str


class Receipt(BaseModel):
    """The server's answer to an exam, which it shows to reviewers once no picture is missing."""

    missing: tuple[Sha256, ...]
    digest: Digest  # of the record that the server will then hold
    joined: SharedExam | None = None  # that record, if it includes parts of another copy of the exam


class Withdrawals(BaseModel):
    withdrawals: tuple[Withdrawal, ...] = Field(min_length=1, max_length=1000)


class Withdrawn(BaseModel):
    """The server's answer to a withdrawal."""

    exports: tuple[str, ...]  # a description of each export that already holds the patient


class Acknowledgements(BaseModel):
    review_ids: tuple[Id, ...] = Field(max_length=1000)


class MonthCounts(BaseModel):
    month: Month
    camp: Line
    counts: Funnel


class CountsReport(BaseModel):
    """The figures of the patients whose exams are not sent, as counts alone."""

    store: Id  # the same in every copy of a phone's store, so that nobody is counted twice
    counts: tuple[MonthCounts, ...] = Field(max_length=10_000)


class Offer(BaseModel):
    """The model that the clinic has published."""

    name: str
    sha256: Sha256
    size: int = Field(le=MAX_MODEL_BYTES)


class Delivery(Review):
    """A decision, with enough to raise an alert on a phone that lacks the exam."""

    study_code: StudyCode
    site: Line
    yours: bool  # this phone sent the exam, or stands in for a revoked one that did

    @property
    def alerts(self) -> bool:
        """Whether a person must acknowledge it: it neither clears the site nor takes advice back."""
        return self.category is not Category.NO_REFERRAL and not self.pending

    @property
    def review(self) -> Review:
        return Review.model_validate(self.model_dump(include=set(Review.model_fields)))


class Holding(BaseModel):
    """The ids and digests of what the server holds of one patient, for a phone to compare with its own."""

    study_codes: tuple[StudyCode, ...]  # more than one after a merge
    exams: dict[Id, str] = {}  # the digest of each record; empty until the exam has arrived whole
    withdrawals: tuple[Withdrawal, ...] = ()
    withdrawn: frozenset[str] = frozenset()  # the scopes in which the patient has not consented again
    reviews: tuple[Delivery, ...] = ()


class Inbox(BaseModel):
    """The patients that have changed on the server since a bookmark."""

    bookmark: str
    from_start: bool  # the server does not know the bookmark, as after a restore: compare everything
    more: bool  # ask again, with the new bookmark
    patients: tuple[Holding, ...]
    damaged: frozenset[Id] = frozenset()  # exams with a damaged photo, which sending again heals
    offer: Offer | None


@lru_cache  # the server asks at every request
def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def secure_url(typed: str) -> str:
    """Return a typed address in full. Only HTTPS is accepted, or plain HTTP to this machine."""
    url = typed.strip() if "://" in typed else f"https://{typed.strip()}"
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.username or parts.query or not url.isprintable() or " " in url:
        raise MdocError(
            tr('"{typed}" is not a server\'s address: write it like https://mdoc.example.org', typed=typed)
        )
    if parts.scheme == "http" and not is_loopback(parts.hostname):
        raise MdocError(tr("{url} is not encrypted: use an address that starts with https://", url=url))
    return parts._replace(fragment="").geturl()
