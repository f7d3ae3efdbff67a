"""A screening programme's figures, from every phone. They are counted by the app's own `funnel`.

A patient who consents to review comes as coded facts with each exam. All others come only as counts.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, insert, select

from mdoc.records.figures import ExamFacts, Funnel, funnel
from mdoc.records.shared import SharedExam
from mdoc.records.terms import Term
from mdoc.tables import csv_bytes
from mdoc_server.accounts.actors import Actor
from mdoc_server.review.triage import DAY_S, State
from mdoc_server.storage.database import AnyRow
from mdoc_server.storage.encrypted import OfPatient
from mdoc_server.storage.tables import exam_facts, exams, phones, programme_counts, sites
from mdoc_server.storage.tables.clinical import Screening

_INSERT = insert(exam_facts)


class Grouping(Term):
    MONTH = "month"
    QUARTER = "quarter"
    YEAR = "year"
    PHONE = "phone"
    CAMP = "camp"


@dataclass(frozen=True)
class Origin:
    """When and where patients were screened."""

    month: str  # such as 2027-01
    phone: str
    camp: str

    def label(self, by: Grouping) -> str:
        year, month = self.month.split("-")
        return {
            Grouping.MONTH: self.month,
            Grouping.QUARTER: f"{year} Q{(int(month) + 2) // 3}",
            Grouping.YEAR: year,
            Grouping.PHONE: self.phone,
            Grouping.CAMP: self.camp or "No camp",
        }[by]


@dataclass(frozen=True)
class SharedVisit:
    """An exam of a patient who consented."""

    patient: str
    facts: ExamFacts
    days_to_review: float | None  # from its arrival until all its sites were decided


Screened = tuple[Origin, SharedVisit | Funnel]


@dataclass(frozen=True)
class Figures:
    """The counts and waiting times of a group of patients."""

    funnel: Funnel
    counts_only: int  # patients of whom the server has nothing else
    days_to_review: tuple[float, ...]  # one for each reviewed patient, of their first reviewed exam

    @classmethod
    def of(cls, screened: Sequence[Screened]) -> "Figures":
        visits = [each for _, each in screened if isinstance(each, SharedVisit)]
        others = sum((each for _, each in screened if isinstance(each, Funnel)), Funnel())
        waits = {
            each.patient: each.days_to_review for each in reversed(visits) if each.days_to_review is not None
        }
        consenting = funnel((each.patient, each.facts) for each in visits)
        return cls(consenting + others, others.screened, tuple(waits.values()))

    @property
    def stages(self) -> dict[str, int]:
        return {
            "Screened": self.funnel.screened,
            "Lesion found": self.funnel.lesions_found,
            "Referred": self.funnel.referred,
            "Reviewed": len(self.days_to_review),
            "Attended": self.funnel.attended,
            "Biopsied": self.funnel.biopsied,
            "Cancer confirmed": self.funnel.cancers,
        }

    @property
    def median_days(self) -> dict[str, float | None]:
        to_review = round(statistics.median(self.days_to_review), 1) if self.days_to_review else None
        return {"Days to review": to_review, "Days to attendance": self.funnel.median_days_to_attendance}


def file_facts(db: Connection, row: AnyRow, exam: SharedExam) -> None:
    """Keep an exam's facts beside its row. A format-1 exam has none until it is sent again."""
    if row.was_filed:
        db.execute(delete(exam_facts).filter_by(exam_id=row.id))
    if exam.month and exam.facts:
        text = Screening(month=exam.month, camp=exam.camp, facts=exam.facts).model_dump_json()
        db.execute(_INSERT, {"exam_id": row.id, "screening": OfPatient(row.clinic_id, row.study_code, text)})


def receive(db: Connection, phone: Actor, store: str, counts: Iterable[tuple[str, str, Funnel]]) -> None:
    """Replace a store's counts for each month and camp that it names.

    A store keeps its id when it is restored or paired anew, so nobody is counted twice.
    """
    for month, camp, counted in counts:
        key = {"clinic_id": phone.clinic_id, "store": store, "month": month, "camp": camp}
        db.execute(delete(programme_counts).filter_by(**key))
        if counted.screened:
            plain = counted.replace(days_to_attendance=()).model_dump_json()
            db.execute(insert(programme_counts).values(phone_id=phone.id, funnel=plain, **key))


def everyone(db: Connection, clinic_id: int) -> list[Screened]:
    """Return all that the clinic's phones have reported, the oldest exam first."""
    decided = (
        select(sites.c.exam_id, func.max(sites.c.first_decided).label("at"))
        .where(sites.c.clinic_id == clinic_id, sites.c.state != State.NO_PHOTOS.value)
        .group_by(sites.c.exam_id)
        .having(func.count(sites.c.first_decided) == func.count())
        .subquery()
    )
    visits = db.execute(
        select(exam_facts.c.screening, phones.c.name, exams.c.study_code, decided.c.at - exams.c.received)
        .select_from(exam_facts.join(exams).join(phones).outerjoin(decided, decided.c.exam_id == exams.c.id))
        .where(exams.c.clinic_id == clinic_id)
        .order_by(exams.c.id)
    )
    found: list[Screened] = [
        (
            Origin(screening.month, phone, screening.camp),
            SharedVisit(code, screening.facts, None if wait_s is None else wait_s / DAY_S),
        )
        for screening, phone, code, wait_s in visits
        if screening  # or the patient's key is gone
    ]
    counted = select(programme_counts, phones.c.name).join(phones).where(phones.c.clinic_id == clinic_id)
    return found + [
        (Origin(row.month, row.name, row.camp), Funnel.model_validate_json(row.funnel))
        for row in db.execute(counted)
    ]


def grouped(screened: Iterable[Screened], by: Grouping) -> dict[str, Figures]:
    groups: dict[str, list[Screened]] = defaultdict(list)
    for each in screened:
        groups[each[0].label(by)].append(each)
    return {label: Figures.of(groups[label]) for label in sorted(groups)}


def as_csv(groups: dict[str, Figures], by: Grouping) -> bytes:
    def columns(figures: Figures) -> dict[str, object]:
        medians = {f"median {name}": days for name, days in figures.median_days.items()}
        return {**figures.stages, **medians, "counts only": figures.counts_only}

    header = [by.value, *(name.lower().replace(" ", "_") for name in columns(Figures.of([])))]
    return csv_bytes(header, ([label, *columns(figures).values()] for label, figures in groups.items()))
