"""What a phone remembers of its server. It is kept in the store, so it is restored with the exams."""

from collections.abc import Collection
from typing import TypeVar

from pydantic import BaseModel

from mdoc.records.shared import SharedExam
from mdoc.records.store import Store
from mdoc.records.vault.database import Damaged
from mdoc.sync import copies
from mdoc.sync.wire import Offer

_LINK = "sync"
_Value = TypeVar("_Value", bound=BaseModel)


class Refusal(BaseModel, frozen=True):
    """An exam that the server has not taken. It does not hold up the others."""

    exam_id: str
    reason: str


class TwoCopies(BaseModel, frozen=True):
    """An exam of which the server holds something that this phone does not, for the clinician to settle."""

    mine: SharedExam
    theirs: SharedExam
    seen: frozenset[str]  # the keys of the extra photos that the clinician was shown before

    @property
    def exam_id(self) -> str:
        return self.mine.id

    @property
    def differences(self) -> list[copies.Difference]:
        """Return the server's answers that this phone lacks, and then this phone's that the server lacks."""
        turned = (
            copies.Difference(each.subject, there=each.here, here=each.there)
            for each in copies.differences(self.theirs, self.mine)
        )
        return list(dict.fromkeys((*copies.differences(self.mine, self.theirs), *turned)))

    @property
    def has_answers_to_take(self) -> bool:
        return bool(copies.differences(self.mine, self.theirs))

    @property
    def extra_photos(self) -> list[copies.ExtraPhoto]:
        return [each for each in copies.extra_photos(self.mine, self.theirs) if each.key not in self.seen]


class Link(BaseModel):
    """The pairing, and how far the comparison with the server has got."""

    url: str
    token: str
    clinic: str
    offer: Offer | None = None
    bookmark: str = ""  # in the server's journal
    comparison: str = ""  # a random id, renewed whenever everything must be compared again
    looked_at: int = 0  # the store's own revision up to which changed patients have been put in `due`
    due: set[str] = set()  # the ids of patients on whom the server may not agree with this phone
    waiting: set[str] = set()  # the ids of their exams that are to be sent
    refused: dict[str, Refusal] = {}  # by exam
    to_settle: dict[str, TwoCopies] = {}  # by exam
    counted: set[tuple[str, str]] = set()  # each month and camp that counts were reported for
    notices: dict[str, str] = {}  # by study code


class OnServer(BaseModel):
    """What the server last said that it holds of a patient."""

    comparison: str
    digests: dict[str, str]  # by exam
    withdrawal_ids: set[str]
    open_alerts: set[str]  # the ids of reviews


class SentExam(BaseModel):
    """The last version of an exam that this phone made. It is saved before it is sent."""

    content: str = ""  # the digest of the exam without `replaces`
    version: str = ""
    replaces: set[str] = set()
    agreed: set[str] = set()  # other copies' versions, which the next one replaces too
    seen: set[str] = set()  # the keys of photos on the server alone that the clinician has been shown
    # Once it has arrived:
    revision: int | None = None  # the store's, so that an unchanged exam need not be pseudonymised again
    pairing: str = ""
    digest: str = ""  # of the server's record


class PatientSync(BaseModel):
    """What is remembered under one study code. A patient without it is unknown to the server."""

    held: OnServer | None = None
    sent: dict[str, SentExam] = {}  # by exam


class SyncState:
    """Reads and writes these records. A damaged one counts as absent, except for the link."""

    def __init__(self, store: Store) -> None:
        self._values = store.values

    def link(self) -> Link | None:
        stored = self._values.get(_LINK)
        return None if stored is None else Link.model_validate_json(stored)

    def save_link(self, link: Link | None) -> None:
        self._write(_LINK, link)

    def known(self, study_code: str) -> PatientSync | None:
        return self._read(f"sync/patient/{study_code}", PatientSync)

    def save_known(self, study_code: str, known: PatientSync) -> None:
        self._write(f"sync/patient/{study_code}", known)

    def settlement(self, exam_id: str) -> TwoCopies | None:
        """Return the two copies, if the clinician chose this phone's answers and they are not yet sent."""
        return self._read(f"sync/settled/{exam_id}", TwoCopies)

    def save_settlement(self, exam_id: str, settled: TwoCopies | None) -> None:
        self._write(f"sync/settled/{exam_id}", settled)

    def keep_to_settle(self, link: Link, exam_ids: Collection[str]) -> None:
        """Forget the two copies of every other exam, and save the link."""
        for exam_id in link.to_settle.keys() - set(exam_ids):
            del link.to_settle[exam_id]
            self.save_settlement(exam_id, None)
        self.save_link(link)

    def _read(self, key: str, kind: type[_Value]) -> _Value | None:
        try:
            stored = self._values.get(key)
        except Damaged:
            return None
        return None if stored is None else kind.model_validate_json(stored)

    def _write(self, key: str, value: BaseModel | None) -> None:
        if value is None:
            self._values.delete(key)
        elif value != self._read(key, type(value)):
            self._values.put(key, value.model_dump_json().encode())
