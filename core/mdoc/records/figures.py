"""A screening programme's funnel, from patients screened to cancers found, for the app and the server."""

import statistics
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Self

from pydantic import AwareDatetime, Field, NonNegativeInt

from mdoc.records.schema import Exam, Id, Line, Record
from mdoc.records.terms import Histopathology, ReferralStatus


class ExamFacts(Record):
    """What an exam adds to the funnel. It holds no date, name or text."""

    lesion: bool = False
    referred: bool = False
    attended: bool = False
    biopsied: bool = False
    cancer: bool = False
    days_to_attendance: int | None = Field(default=None, ge=0, le=36_500)  # from the referral


class ExamSummary(Record):
    """The few fields of an exam that the day's list and the figures need."""

    patient_id: Id
    exam_id: Id
    at: AwareDatetime
    camp: Line = Field(repr=False)
    facts: ExamFacts | None  # None while nothing has been examined


class Funnel(Record):
    """How many patients reached each stage. Funnels of different patients can be added with `+`."""

    screened: NonNegativeInt = 0
    lesions_found: NonNegativeInt = 0
    referred: NonNegativeInt = 0
    attended: NonNegativeInt = 0
    biopsied: NonNegativeInt = 0
    cancers: NonNegativeInt = 0
    days_to_attendance: tuple[NonNegativeInt, ...] = ()  # of each patient for whom it is known

    @property
    def median_days_to_attendance(self) -> float | None:
        return statistics.median(self.days_to_attendance) if self.days_to_attendance else None

    def __add__(self, other: Self) -> Self:
        return self.model_validate({name: mine + getattr(other, name) for name, mine in self})


def facts_of(exam: Exam, history: Sequence[Exam]) -> ExamFacts | None:
    """Return what an exam adds to the funnel, or None if nothing was examined.

    A later biopsy counts for each exam that saw its lesion.
    """
    if not (exam.sites or exam.whole_mouth or exam.decisions):
        return None
    found = {site.series for site in exam.sites if site.is_lesion}
    later = [
        site for each in history if each.visit > exam.visit for site in each.sites if site.series in found
    ]
    biopsies = {site.histopathology for site in (*exam.sites, *later)} | {exam.referral_biopsy}
    referral, days = exam.referral, None
    referred_at = next((each.at for each in exam.decisions if each.action.refers), exam.at)
    if referral and referral.attended_on:
        days = max(0, (referral.attended_on - referred_at.date()).days)
    return ExamFacts(
        lesion=bool(found),
        referred=referral is not None,
        attended=referral is not None and referral.status is not ReferralStatus.MADE,
        biopsied=any(biopsy.taken for biopsy in biopsies),
        cancer=Histopathology.CANCER in biopsies,
        days_to_attendance=days,
    )


def funnel(exams: Iterable[tuple[Hashable, ExamFacts]]) -> Funnel:
    """Count patients from pairs of a patient's key and an exam's facts. Each patient counts once."""
    listed = list(exams)
    waits: dict[Hashable, int] = {}  # a referral that was repeated counts from the first time
    for patient, facts in listed:
        if facts.days_to_attendance is not None:
            waits[patient] = max(waits.get(patient, 0), facts.days_to_attendance)
    return Funnel(
        screened=len({patient for patient, _ in listed}),
        lesions_found=len({patient for patient, facts in listed if facts.lesion}),
        referred=len({patient for patient, facts in listed if facts.referred}),
        attended=len({patient for patient, facts in listed if facts.attended}),
        biopsied=len({patient for patient, facts in listed if facts.biopsied}),
        cancers=len({patient for patient, facts in listed if facts.cancer}),
        days_to_attendance=tuple(sorted(waits.values())),
    )


def funnel_csv(funnels: Mapping[str, Funnel], heading: str = "period") -> bytes:
    """Return a CSV file with a row for each funnel, and its label in the first column."""
    from mdoc.tables import csv_bytes  # slow to import

    columns = [name for name in Funnel.model_fields if name != "days_to_attendance"]
    columns.append("median_days_to_attendance")
    rows = ([label, *(getattr(each, name) for name in columns)] for label, each in funnels.items())
    return csv_bytes([heading, *columns], rows)
