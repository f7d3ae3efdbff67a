"""The pseudonymised form of an exam: all that the server is sent of it. Its only date is a month."""

import hashlib
from typing import Annotated, Self, TypeVar

from pydantic import Field, model_validator

from mdoc.records.figures import ExamFacts
from mdoc.records.schema import (
    MAX_PAIRS,
    MAX_RESULTS,
    MAX_SITES,
    Consent,
    Device,
    Id,
    Line,
    Observation,
    Record,
    RedFlags,
    RiskFactors,
    StudyCode,
    Text,
    Withdrawal,
)
from mdoc.records.terms import Action, Advice, Ethnicity, Gender, Race, ReferralStatus, SecondLook
from mdoc.scoring.decision import Assessment

OLDEST_AGE = 90  # stands for 90 and over

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Month = Annotated[str, Field(pattern=r"^[0-9]{4}-(0[1-9]|1[0-2])$")]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
_Site = TypeVar("_Site", bound=Observation)


def digest(text: str) -> str:
    """Return the first half of a text's SHA-256, which names a version of an exam or a record."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def unswayed(site: _Site) -> _Site:
    """Return the site as the clinician recorded it before any result.

    A blinded reviewer is shown this, since a later change would give the model's result away.
    """
    first = site.replace(
        impression=site.unswayed_impression, first_impression=None, second_look=SecondLook.NOT_RECORDED
    )
    found_later = site.first_impression and first.looks_normal
    return first.replace(size_mm=None, duration_days=None) if found_later else first


class SharedPair(Record):
    """A pair as the server has it. Each picture is named by the SHA-256 of its bytes."""

    id: Id
    wl: Sha256  # a JPEG, cropped to the mouth
    af: Sha256 | None = None  # a JPEG of the same region
    mask: Sha256 | None = None  # a PNG of the same region, non-zero on mucosa
    device: Device = Device()
    assessments: tuple[Assessment, ...] = Field(default=(), max_length=MAX_RESULTS)

    @property
    def pictures(self) -> frozenset[str]:
        return frozenset(name for name in (self.wl, self.af, self.mask) if name)


class SharedSite(Observation):
    """A site as the server has it."""

    note: Text = ""
    histopathology_note: Text = ""
    pairs: tuple[SharedPair, ...] = Field(default=(), max_length=MAX_PAIRS)
    withheld: tuple[Assessment, ...] = Field(default=(), max_length=MAX_PAIRS)  # of photos left out
    # What the clinician's findings call for, with earlier visits and biopsies, and without the model.
    clinical_advice: Advice | None = None


class SharedExam(Record):
    """An exam as the server has it, with a study code in place of the patient."""

    id: Id
    study_code: StudyCode
    visit: int = Field(default=1, ge=1, le=100_000)
    former_codes: tuple[StudyCode, ...] = Field(default=(), max_length=100)  # of records merged into this one
    simulated: bool
    consent: Consent
    withdrawals: tuple[Withdrawal, ...] = Field(default=(), max_length=1000)  # all that came before `consent`
    age: int | None = Field(default=None, ge=0, le=OLDEST_AGE)
    gender: Gender = Gender.NOT_RECORDED
    ethnicity: Ethnicity = Ethnicity.NOT_RECORDED
    race: Race = Race.NOT_RECORDED
    risk_factors: RiskFactors = RiskFactors()
    red_flags: RedFlags = RedFlags()
    note: Text = ""
    sites: tuple[SharedSite, ...] = Field(default=(), max_length=MAX_SITES)
    month: Month | None = None
    camp: Line = ""
    # These five follow from the model's result, so a blinded reviewer must not see them.
    advice: Advice | None = None
    action: Action | None = None
    reason: Text = ""
    referral_status: ReferralStatus | None = None
    facts: ExamFacts | None = None  # for the programme's figures
    # How this copy of the exam stands to others: see `mdoc.sync.copies`.
    version: Digest | None = None  # set by the server: the digest of the request that it came in
    replaces: tuple[Digest, ...] = ()  # the versions that it follows from
    moved_pairs: tuple[Id, ...] = ()  # the pairs that were moved to another exam
    revision: int = Field(default=0, exclude=True)  # format 1 has it; nothing reads it

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        ids = [site.id for site in self.sites] + [pair.id for site in self.sites for pair in site.pairs]
        if len(set(ids)) < len(ids):
            raise ValueError("two sites or pairs have the same id")
        return self

    @property
    def versions(self) -> frozenset[str]:
        """Its own version, and those that it replaces."""
        return frozenset(name for name in (self.version, *self.replaces) if name)

    @property
    def pairs(self) -> dict[str, SharedPair]:
        """The pairs of all its sites, by id."""
        return {pair.id: pair for site in self.sites for pair in site.pairs}

    @property
    def pictures(self) -> frozenset[str]:
        return frozenset(name for pair in self.pairs.values() for name in pair.pictures)
