"""Storing an exam's sites as rows, updating them from their readings, and finding one again."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from pydantic import ValidationError
from sqlalchemy import Connection, delete, insert, select, update

from mdoc.advice.results import gravity
from mdoc.records.shared import SharedExam, SharedSite
from mdoc.records.terms import Answer
from mdoc.scoring.decision import Assessment, Outcome
from mdoc_server.accounts.actors import Actor
from mdoc_server.errors import Refused
from mdoc_server.review import advice
from mdoc_server.review.readings import readings_of, standing_marks
from mdoc_server.review.triage import OPEN, State, priority
from mdoc_server.review.verdict import verdict
from mdoc_server.storage.database import AnyRow
from mdoc_server.storage.encrypted import OfPatient
from mdoc_server.storage.tables import clinics, exams, readings, sites
from mdoc_server.storage.tables.clinical import SiteSummary

_INSERT = insert(sites)
# `was_filed` is true even where the record can no longer be decrypted.
EXAM_ROWS = select(exams, exams.c.record.is_not(None).label("was_filed"), clinics.c.readers).join_from(
    exams, clinics
)
_WAS_READ = select(readings.c.id).where(readings.c.site_id == sites.c.id).exists()


@dataclass(frozen=True)
class StoredSite:
    """A site's row with its record, the model's result included."""

    row: AnyRow
    exam: SharedExam
    site: SharedSite

    @classmethod
    def of(cls, row: AnyRow) -> Self:
        exam = SharedExam.model_validate_json(row.record)
        return cls(row, exam, next(site for site in exam.sites if site.id == row.uid))

    @property
    def subject(self) -> str:
        """The site as the audit log names it: by number, since the log outlasts a patient's deletion."""
        return f"{self.exam.study_code}, site {self.row.id}"

    @property
    def title(self) -> str:
        return f"{self.exam.study_code}, visit {self.exam.visit}, {self.site.name} (site {self.row.id})"


SITES_WITH_PHOTOS = (
    select(sites, exams.c.record).join_from(sites, exams).where(sites.c.state != State.NO_PHOTOS.value)
)


def find_site(db: Connection, actor: Actor, site_id: int) -> StoredSite:
    row = db.execute(
        SITES_WITH_PHOTOS.where(sites.c.id == site_id, sites.c.clinic_id == actor.clinic_id)
    ).first()
    if row is None or row.record is None:
        raise Refused(404, "There is no such site. Its patient may have withdrawn consent.")
    return StoredSite.of(row)


def stored_sites(rows: Iterable[AnyRow]) -> Iterator[StoredSite]:
    """Return the sites of these rows, except those whose patient's key is destroyed or damaged."""
    return (StoredSite.of(row) for row in rows if row.record)


def file_sites(db: Connection, row: AnyRow, exam: SharedExam) -> None:
    """Bring the sites' rows into line with `exam`. New evidence sends a site back to the queue.

    `row` is the exam's in `EXAM_ROWS`, and still holds the record that `exam` replaces.
    """
    known = {}
    if row.was_filed:
        gone = (sites.c.exam_id == row.id) & sites.c.uid.not_in([site.id for site in exam.sites])
        db.execute(delete(sites).where(gone, ~_WAS_READ))  # one that was read may have an open alert
        db.execute(update(sites).where(gone).values(state=State.NO_PHOTOS.value, category=None, evidence=""))
        rows = db.execute(select(sites, _WAS_READ.label("was_read")).filter_by(exam_id=row.id))
        known = {site.uid: site for site in rows}
    new = []
    for site in exam.sites:
        values, old = _columns(row, exam, site), known.get(site.id)
        unread = {
            "state": (State.WAITING if site.pairs else State.NO_PHOTOS).value,
            "queued": old.queued if old and old.state in OPEN else time.time(),
            "readers": row.readers,
            "category": None,
        }
        if old is None:
            place = {"clinic_id": row.clinic_id, "exam_id": row.id, "uid": site.id, "round": 1}
            new.append(values | unread | place)
            continue
        if old.evidence != values["evidence"]:
            values |= unread | {"round": old.round + 1}
            if old.was_read:
                before = SharedExam.model_validate_json(row.record)
                change = _what_changed(before, exam, site)
                values["reopened_because"] = OfPatient(row.clinic_id, row.study_code, change)
        db.execute(update(sites).filter_by(id=old.id).values(values))
        if old.was_read:
            update_verdict(db, old.id, row.study_code, site)
    if new:
        db.execute(_INSERT, new)


def forget_readings(db: Connection, exam_id: int) -> None:
    """Delete the readings under a damaged key, so that the sites are read again. Alerts stay open."""
    theirs = select(sites.c.id).filter_by(exam_id=exam_id)
    db.execute(delete(readings).where(readings.c.site_id.in_(theirs)))
    db.execute(update(sites).filter_by(exam_id=exam_id).values(evidence=""))


def update_verdict(db: Connection, site_id: int, study_code: str, site: SharedSite) -> None:
    """Bring a site's state, its label and the phone's advice into line with its readings."""
    row, everyone = db.execute(select(sites).filter_by(id=site_id)).one(), readings_of(db, site_id)
    now = verdict(everyone, row.round, row.readers)
    if site.pairs:
        decided = now.category if now.state is State.DECIDED else None
        label = OfPatient(row.clinic_id, study_code, decided.value) if decided else None
        values: dict[str, object] = {"category": label, "all_failed": standing_marks(everyone).fail_all(site)}
        if now.state is State.DECIDED and row.first_decided is None:
            values["first_decided"] = max(reading.at for reading in everyone)
        db.execute(update(sites).filter_by(id=site_id).values(state=now.state.value, **values))
    advice.issue(db, row, study_code, now.category, now.note, pending=not now.advisers)


def refile_all(db: Connection) -> None:
    """Work out every site's columns and advice again. An upgrade ends with this."""
    for exam_id in db.scalars(select(exams.c.id).where(exams.c.record.is_not(None))).all():
        row = db.execute(EXAM_ROWS.where(exams.c.id == exam_id)).one()
        try:
            exam = SharedExam.model_validate_json(row.record or "")
        except ValidationError:
            continue  # one damaged record must not block the upgrade
        file_sites(db, row, exam)


def assessments(site: SharedSite) -> list[Assessment]:
    return [*(each for pair in site.pairs for each in pair.assessments), *site.withheld]


def gravest(results: list[Assessment]) -> Assessment | None:
    return max(results, key=gravity, default=None)


def _evidence(exam: SharedExam, site: SharedSite) -> dict[str, object]:
    """Return what a decision rests on. Each key is the sentence to show when that part changes."""
    return {
        "Its photos have changed.": sorted((pair.id, pair.af is not None) for pair in site.pairs),
        "The red flags have changed.": [name for name, answer in exam.red_flags if answer is Answer.YES],
        "The biopsy result has changed.": site.histopathology.value if site.histopathology.abnormal else None,
    }


def _what_changed(before: SharedExam, exam: SharedExam, site: SharedSite) -> str:
    then = next((_evidence(before, each) for each in before.sites if each.id == site.id), {})
    now = _evidence(exam, site)
    return " ".join(change for change in then if then[change] != now[change]) or "It was sent again."


def _model_version(result: Assessment) -> str:
    version = result.model_sha256[:12]
    return f"{version} with the large model" if result.large else version


def _columns(row: AnyRow, exam: SharedExam, site: SharedSite) -> dict[str, object]:
    evidence = hashlib.sha256(repr(tuple(_evidence(exam, site).values())).encode()).hexdigest()[:16]
    result = gravest(assessments(site))
    at_shutter = [*(pair.assessments[0] for pair in site.pairs if pair.assessments), *site.withheld]
    devices = [pair.device for each in (site, *exam.sites) for pair in each.pairs]
    summary = SiteSummary(
        name=site.name,
        impression=site.unswayed_impression,
        red_flags=len(exam.red_flags.answered(Answer.YES)),
        referred=exam.referral_status is not None,
        outcome=result.outcome if result else None,
        score=result.score if result else None,
    )
    return {
        "summary": OfPatient(row.clinic_id, row.study_code, summary.model_dump_json()),
        "priority": OfPatient(row.clinic_id, row.study_code, str(priority(site, exam.red_flags))),
        # Without the pairs' random ids in it, the biopsy and the red flags could be guessed from the digest.
        "evidence": evidence if site.pairs else "",
        "model": result.model if result else None,
        "model_version": _model_version(result) if result else None,
        "device": ", ".join(filter(None, (devices[0].camera, devices[0].light))) if devices else "",
        "pairs_scored": len(at_shutter),
        "retakes": sum(each.outcome is Outcome.RETAKE for each in at_shutter),
    }
