"""Patients and exams as encrypted rows, with the indexes that keep the lists fast.

Each patient has up to three index rows: a `card` for searching, a `summary` of their exams for the figures,
and a `reminder` while any follow-up is open. Every write goes through `Charts`, which keeps them up to date.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from mdoc.advice import follow_up
from mdoc.advice.follow_up import FollowUp
from mdoc.errors import BadField, MdocError
from mdoc.language import tr
from mdoc.records.cards import Card
from mdoc.records.figures import ExamSummary, facts_of
from mdoc.records.row_cache import RowCache
from mdoc.records.schema import Exam, Patient, Site, new_id
from mdoc.records.vault.rows import Vault

T = TypeVar("T")

# Only the store sets these, so that no edit can erase a photo, a result or a decision.
_SET_BY_THE_STORE = {
    *("id", "study_code", "exam_ids", "merged", "withdrawals", "signed_consents"),
    *("patient_id", "visit", "revision", "sites", "decisions", "referral", "recheck", "calls", "moved_pairs"),
    *("pairs", "reviews", "alert", "end", "second_look", "first_impression"),
}
_SUMMARIES = TypeAdapter(list[ExamSummary])


class Charts:
    """Reads and writes patients, exams and pictures. `Store` checks each change before it comes here."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self.simulated = vault.ledger().simulated
        self._cards = RowCache(vault, "card", lambda _, body: Card.from_bytes(body))
        self._summaries = RowCache(vault, "summary", lambda _, body: _SUMMARIES.validate_json(body))
        self._reminders = RowCache(vault, "reminder", lambda patient_id, _: self._follow_ups_of(patient_id))
        self._by_code: tuple[Mapping[str, Card], dict[str, str]] = {}, {}

    def forget(self) -> None:
        """Drop every decrypted row that is held in memory."""
        for cache in self._cards, self._summaries, self._reminders:
            cache.clear()
        self._by_code = {}, {}

    # Reading

    def patient(self, patient_id: str) -> Patient:
        return Patient.model_validate_json(self._vault.require("patient", patient_id))

    def patients(self, ids: Iterable[str]) -> list[Patient]:
        """Return those of the patients whose records are not damaged."""
        return self._undamaged(self.patient, ids)

    def exam(self, exam_id: str) -> Exam:
        return Exam.model_validate_json(self._vault.require("exam", exam_id))

    def exams(self, ids: Iterable[str]) -> list[Exam]:
        """Return those of the exams that are not damaged."""
        return self._undamaged(self.exam, ids)

    def history(self, patient_id: str) -> list[Exam]:
        """Return a patient's readable exams, oldest first."""
        with self._vault.database.transaction():
            return self.exams(self.patient(patient_id).exam_ids)

    def cards(self) -> Mapping[str, Card]:
        """Return the index cards by patient id, with the last added, changed or seen first."""
        return self._cards.rows()

    def id_of(self, study_code: str) -> str | None:
        """Return the id of the patient who has this study code."""
        cards = self.cards()
        if self._by_code[0] is not cards:
            self._by_code = cards, {code: key for key, card in cards.items() for code in card.codes}
        return self._by_code[1].get(study_code)

    def study_codes(self, patient_id: str) -> Iterable[str]:
        """Return a patient's study codes, from their card if their record is damaged.

        If the card is damaged too, return one empty code.
        """
        if sound := self.patients([patient_id]):
            return sound[0].study_codes
        card = self.cards().get(patient_id)
        return card.codes if card else [""]

    def summaries(self) -> list[ExamSummary]:
        with suppress(MdocError):  # the disk is full
            self.index_format_1()
        with self._vault.database.transaction():
            stored = self._summaries.rows()
            found = [summary for of_patient in stored.values() for summary in of_patient]
            if len(stored) < self._vault.ledger().rows.get("card", 0):  # they are unwritten, or damaged
                for patient in self.patients(self.cards().keys() - stored.keys()):
                    found += _summarised(self.exams(patient.exam_ids))
        return found

    def follow_ups(self) -> list[FollowUp]:
        with suppress(MdocError):  # the disk is full
            self.index_format_1()
        return [item for of_patient in self._reminders.rows().values() for item in of_patient]

    # Writing

    @contextmanager
    def changing(self, fields: Iterable[str] = ()) -> Iterator[None]:
        """One transaction, in which a value that a record refuses becomes a `BadField`."""
        if kept := sorted(_SET_BY_THE_STORE.intersection(fields)):
            raise MdocError(f"{', '.join(kept)} cannot be set by hand")
        with naming_bad_fields(), self._vault.database.transaction(write=True):
            yield

    def put_patient(self, patient: Patient, exams: Iterable[Exam] = ()) -> None:
        """Write a patient, with any of their exams that change at the same time."""
        self._vault.put("patient", patient.id, patient.model_dump_json().encode(), patient.id)
        card = Card.of(patient).to_bytes()
        self._vault.put("card", patient.id, card, patient.id, self._vault.next_revision())
        self._put_exams(patient, exams)

    def update_patient(self, patient: Patient) -> Patient:
        """Write an edited patient. Their exams get new revisions too, since sync sends age and consent."""
        if patient != self.patient(patient.id):
            self.put_patient(patient, self.history(patient.id))
        return patient

    def put_exam(self, exam: Exam) -> Exam:
        """Write an exam, and return it with its new revision and recheck date."""
        return self._put_exams(self.patient(exam.patient_id), [exam])[exam.id]

    def put_site(self, exam: Exam, site: Site) -> Site:
        """Write `exam` with `site` in place of its site of the same id."""
        return self.put_exam(exam.with_site(site.id, **dict(site))).site(site.id)

    def put_picture(self, patient_id: str, picture: bytes) -> str:
        """Write a picture, and return its id."""
        name = new_id()
        self._vault.put("picture", name, picture, patient_id)
        return name

    def hand_over_pictures(self, names: Iterable[str], patient_id: str) -> None:
        """Give the pictures to this patient, so that deleting the patient deletes them."""
        for name in names:
            with self._vault.skipping_damage():
                self._vault.put("picture", name, self._vault.require("picture", name), patient_id)

    def index_format_1(self) -> None:
        """Add the summaries that a store in format 1 lacks.

        Each gets its patient's last revision, so that neither sync nor the backup count sees a change.
        """
        rows = self._vault.ledger().rows
        if rows.get("summary", 0) >= rows.get("card", 0):
            return
        with self._vault.database.transaction():
            cards = dict(self._vault.revisions("card", -1))
            patients = self.patients(cards.keys() - self._vault.names("summary"))
        if not patients:
            return
        with self._vault.database.transaction(write=True):
            for patient in self.patients(each.id for each in patients):
                history = self.exams(patient.exam_ids)
                self._index(patient, history, max([cards[patient.id], *(each.revision for each in history)]))

    def _put_exams(self, patient: Patient, exams: Iterable[Exam]) -> dict[str, Exam]:
        changed = {exam.id: exam for exam in exams}
        history = [*self.exams(key for key in patient.exam_ids if key not in changed), *changed.values()]
        for exam in list(changed.values()):
            simulated = self.simulated or exam.simulated or any(site.simulated for site in exam.sites)
            exam = exam.replace(simulated=simulated, revision=self._vault.next_revision())
            changed[exam.id] = exam = follow_up.with_recheck(exam, history)
            self._vault.put("exam", exam.id, exam.model_dump_json().encode(), patient.id, exam.revision)
        self._index(patient, [changed.get(each.id, each) for each in history], self._vault.ledger().revision)
        return changed

    def _index(self, patient: Patient, history: list[Exam], revision: int) -> None:
        self._vault.put(
            "summary", patient.id, _SUMMARIES.dump_json(_summarised(history)), patient.id, revision
        )
        if len(history) < len(patient.exam_ids) or any(follow_up.follow_ups(patient, history)):
            self._vault.put("reminder", patient.id, b"", patient.id, revision)
        else:
            self._vault.delete("reminder", patient.id)

    def _follow_ups_of(self, patient_id: str) -> list[FollowUp]:
        patient = self.patient(patient_id)
        return list(follow_up.follow_ups(patient, self.exams(patient.exam_ids)))

    def _undamaged(self, read: Callable[[str], T], ids: Iterable[str]) -> list[T]:
        records = []
        with self._vault.database.transaction():
            for key in ids:
                with self._vault.skipping_damage():
                    records.append(read(key))
        return records


def _summarised(history: list[Exam]) -> list[ExamSummary]:
    return [
        ExamSummary(patient_id=e.patient_id, exam_id=e.id, at=e.at, camp=e.camp, facts=facts_of(e, history))
        for e in history
    ]


@contextmanager
def naming_bad_fields() -> Iterator[None]:
    """Turn a record's refusal of a value into a `BadField`, in words for the person who typed it."""
    try:
        yield
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        field = next((part for part in reversed(first["loc"]) if isinstance(part, str)), "")
        raise BadField(field, _in_plain_words(first)) from None


def _in_plain_words(error: ErrorDetails) -> str:
    limit = next(iter(error.get("ctx", {}).values()), None)
    match error["type"]:
        case "string_too_long":
            return tr("use at most {limit} characters", limit=limit)
        case "greater_than":
            return tr("give a number above {limit}", limit=limit)
        case "greater_than_equal":
            return tr("give a number of at least {limit}", limit=limit)
        case "less_than_equal":
            return tr("give a number of at most {limit}", limit=limit)
        case "int_parsing" | "int_from_float":
            return tr("give a whole number")
        case "float_parsing" | "finite_number":
            return tr("give a number")
    return error["msg"].removeprefix("Value error, ")
