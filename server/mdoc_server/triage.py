"""Filing an exam's sites, and the review queue. The order rests on nothing that the model said."""

import hashlib
import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, bindparam, case, delete, func, insert, select, update

from mdoc.decision import Assessment, Outcome
from mdoc.records.recommendation import gravity
from mdoc.records.shared import SharedExam, SharedSite
from mdoc.records.terms import Answer, Histopathology, Impression, Term
from mdoc_server.actors import Actor
from mdoc_server.database import AnyRow
from mdoc_server.tables import clinics, exams, readings, sites

DAY_S = 24 * 3600
URGENT_DAYS, ROUTINE_DAYS = 2, 7  # until a review is overdue
PAGE = 50
COUNT_UP_TO = 500  # counting further would make the page slower as the queue grows


class State(Term):
    NO_PHOTOS = "no_photos"
    WAITING = "waiting"
    DISPUTED = "disputed", "To adjudicate"
    DECIDED = "decided"


OPEN = (State.WAITING.value, State.DISPUTED.value)

_LIKE_CANCER = (
    Impression.SUSPECTED_CANCER,
    Impression.ERYTHROPLAKIA,
    Impression.ERYTHROLEUKOPLAKIA,
    Impression.VERRUCOUS_LEUKOPLAKIA,
    Impression.UNEXPLAINED_ULCER,
)
_POTENTIALLY_MALIGNANT = (
    Impression.LEUKOPLAKIA,
    Impression.SUBMUCOUS_FIBROSIS,
    Impression.LICHENOID,
    Impression.PIGMENTED,
)
_RANK = {
    **dict.fromkeys(Impression, 2),
    **dict.fromkeys(_LIKE_CANCER, 0),
    **dict.fromkeys(_POTENTIALLY_MALIGNANT, 1),
    **dict.fromkeys((Impression.NORMAL, Impression.NORMAL_VARIANT), 3),
}
_UNFLAGGED = 4  # added to the rank, so that any red flag comes first
_UNALARMING = (
    Histopathology.NOT_RECORDED,
    Histopathology.NO_BIOPSY,
    Histopathology.PENDING,
    Histopathology.BENIGN,
)

DUE: ColumnElement[float] = sites.c.queued + case(
    (sites.c.priority <= _UNFLAGGED, URGENT_DAYS * DAY_S), else_=ROUTINE_DAYS * DAY_S
)
_READERS = select(clinics.c.readers).where(clinics.c.id == bindparam("clinic"))
_INSERT = insert(sites)


@dataclass(frozen=True)
class Queue:
    first: list[AnyRow]
    count: int  # up to COUNT_UP_TO


def read_by(reviewer: Actor) -> ColumnElement[bool]:
    """Whether this reviewer has decided on a site in its present round."""
    read = select(readings).where(
        readings.c.site_id == sites.c.id,
        readings.c.round == sites.c.round,
        readings.c.reader == reviewer.name,
    )
    return read.exists()


def queue(db: Connection, reviewer: Actor) -> Queue:
    """What this reviewer has yet to read. Each state is fetched alone, straight down its index."""
    order = (sites.c.priority, sites.c.queued, sites.c.id)
    code = select(exams.c.study_code).where(exams.c.id == sites.c.exam_id).scalar_subquery()
    shown = (sites.c.name, sites.c.impression, sites.c.red_flags, sites.c.state, DUE.label("due"))
    rows: list[AnyRow] = []
    count = 0
    for state in OPEN:
        unread = select(*order).where(
            sites.c.clinic_id == reviewer.clinic_id, sites.c.state == state, ~read_by(reviewer)
        )
        unread = unread.order_by(*order)
        rows += db.execute(unread.add_columns(*shown, code.label("study_code")).limit(PAGE))
        count += db.execute(
            select(func.count()).select_from(unread.limit(COUNT_UP_TO).subquery())
        ).scalar_one()
    return Queue(sorted(rows, key=lambda row: row[:3])[:PAGE], min(count, COUNT_UP_TO))


def file_sites(db: Connection, row: AnyRow, exam: SharedExam) -> None:
    """Bring the sites' rows into line with the exam. New evidence sends a site back to the queue."""
    known = {}
    if row.record:
        ours = sites.c.exam_id == row.id
        db.execute(delete(sites).where(ours, sites.c.uid.not_in([site.id for site in exam.sites])))
        known = {site.uid: site for site in db.execute(select(sites).where(ours))}
    readers, new = db.scalar(_READERS, {"clinic": row.clinic_id}), []
    for site in exam.sites:
        values, old = _columns(exam, site), known.get(site.id)
        if old is None or old.evidence != values["evidence"]:
            values |= {
                "round": old.round + 1 if old else 1,
                "state": (State.WAITING if site.pairs else State.NO_PHOTOS).value,
                "queued": old.queued if old and old.state in OPEN else time.time(),
                "readers": readers,
                "category": None,
            }
        if old:
            db.execute(update(sites).where(sites.c.id == old.id).values(values))
        else:
            new.append(values | {"clinic_id": row.clinic_id, "exam_id": row.id, "uid": site.id})
    if new:
        db.execute(_INSERT, new)


def assessments(site: SharedSite) -> list[Assessment]:
    return [*(each for pair in site.pairs for each in pair.assessments), *site.withheld]


def telling(results: list[Assessment]) -> Assessment | None:
    return max(results, key=gravity, default=None)


def _columns(exam: SharedExam, site: SharedSite) -> dict[str, object]:
    flags = [name for name, answer in exam.red_flags if answer is Answer.YES]
    biopsy = None if site.histopathology in _UNALARMING else site.histopathology.value
    evidence = sorted((pair.id, pair.af is not None) for pair in site.pairs)
    result = telling(assessments(site))
    at_shutter = [*(pair.assessments[0] for pair in site.pairs if pair.assessments), *site.withheld]
    devices = [pair.device for each in (site, *exam.sites) for pair in each.pairs]
    return {
        "name": site.name,
        "impression": site.impression.value,
        "red_flags": len(flags),
        "priority": _RANK[site.impression] + (0 if flags else _UNFLAGGED),
        "referred": exam.referral_status is not None,
        "evidence": hashlib.sha256(repr((evidence, flags, biopsy)).encode()).hexdigest()[:16],
        "model": result and result.model,
        "outcome": result and result.outcome.value,
        "score": result and result.score,
        "device": ", ".join(filter(None, (devices[0].camera, devices[0].light))) if devices else "",
        "pairs_scored": len(at_shutter),
        "retakes": sum(each.outcome is Outcome.RETAKE for each in at_shutter),
    }
