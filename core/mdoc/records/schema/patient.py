"""A patient: who they are, and what they have consented to."""

import hashlib
from datetime import date
from typing import Any, Literal

from pydantic import AwareDatetime, Field, field_validator

from mdoc.language import N_, tr
from mdoc.records.schema.fields import Id, Line, Record, Strokes, StudyCode, dialled, new_id, now, random_code
from mdoc.records.terms import Answer, Ethnicity, Gender, Race

Scope = Literal["review", "research"]
SCOPES: tuple[Scope, ...] = ("review", "research")


class Consent(Record):
    """The patient's answer to each of the three consent questions."""

    imaging: Answer = Field(default=Answer.NOT_RECORDED, title=N_("Imaging"))
    review: Answer = Field(default=Answer.NOT_RECORDED, title=N_("Remote review"))
    research: Answer = Field(default=Answer.NOT_RECORDED, title=N_("Research use"))


class SignedConsent(Record):
    """A consent form as the patient signed it."""

    answers: Consent
    wording_version: int = Field(ge=1)  # of the text that they were shown
    language: Line
    signature: Strokes = Field(repr=False)
    signed_by: Line = Field(default="", repr=False)  # a guardian or witness, if not the patient
    clinician: Line = Field(default="", repr=False)
    at: AwareDatetime = Field(default_factory=now)


class Withdrawal(Record):
    """One occasion on which a consent was refused or taken back. Sync tells the server of each."""

    id: Id = Field(default_factory=new_id)
    scope: Scope


def _first_refusals(patient: dict[str, Any]) -> tuple[Withdrawal, ...]:
    """Return a withdrawal for each consent that a new record refuses.

    The ids are derived from the patient's, so that every copy of the record has the same ones.
    """
    refused = [scope for scope in SCOPES if getattr(patient.get("consent"), scope, None) is Answer.NO]
    return tuple(
        Withdrawal(id=hashlib.sha256(f"{patient['id']} {scope}".encode()).hexdigest()[:32], scope=scope)
        for scope in refused
    )


class Patient(Record):
    """A patient's identity and consent. Only the study code, age and coded answers reach the server."""

    id: Id = Field(default_factory=new_id)
    study_code: StudyCode = Field(default_factory=lambda: random_code(3))
    name: Line = Field(repr=False)
    birth_date: date | None = Field(default=None, repr=False)
    birth_year: int | None = Field(default=None, ge=1900, repr=False)  # only where the date is not known
    birth_year_from_age: bool = False  # the patient gave an age, so show an age
    chart_number: Line = Field(default="", repr=False)
    health_id: Line = Field(default="", repr=False)
    phone: Line = Field(default="", repr=False)
    address: Line = Field(default="", repr=False)  # or village
    language: Line = ""  # a code such as "hi"; empty for the clinician's
    gender: Gender = Gender.NOT_RECORDED
    ethnicity: Ethnicity = Ethnicity.NOT_RECORDED
    race: Race = Race.NOT_RECORDED
    consent: Consent = Consent()
    withdrawals: tuple[Withdrawal, ...] = Field(default_factory=_first_refusals)
    signed_consents: tuple[SignedConsent, ...] = ()  # oldest first
    exam_ids: tuple[Id, ...] = ()  # oldest first
    merged: tuple["Patient", ...] = ()  # other records of this person, as they were when merged into this one

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not name:
            raise ValueError(tr("a patient needs a name"))
        return name

    @field_validator("birth_date")
    @classmethod
    def _check_birth_date(cls, born: date | None) -> date | None:
        if born and born.year < 1900:
            raise ValueError(tr("give the year in full, from 1900 on"))
        return born

    @field_validator("phone")
    @classmethod
    def _check_phone(cls, phone: str) -> str:
        if phone and not 5 <= len(dialled(phone).lstrip("+")) <= 15:
            raise ValueError(tr("give one phone number, of 5 to 15 digits"))
        return phone

    @property
    def study_codes(self) -> tuple[str, ...]:
        """The patient's own study code, and then those of the records that were merged into theirs."""
        return (self.study_code, *(other.study_code for other in self.merged))

    def age_on(self, day: date) -> int | None:
        """Return the age in years, or None if unknown. From a year of birth alone, it can be one too high."""
        born = self.birth_date or (date(self.birth_year, 1, 1) if self.birth_year else None)
        if born is None or born > day:
            return None
        return day.year - born.year - ((day.month, day.day) < (born.month, born.day))
