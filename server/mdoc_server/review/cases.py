"""What a reviewer is shown of a site. The page is drawn from a `Case` alone, which is blinded here."""

from dataclasses import dataclass

from sqlalchemy import Connection

from mdoc.records.schema import Observation, titled
from mdoc.records.shared import OLDEST_AGE, SharedPair, unswayed
from mdoc.records.terms import Action, Answer, Impression
from mdoc.scoring.decision import Assessment
from mdoc_server.accounts.actors import Actor
from mdoc_server.review import triage
from mdoc_server.review.decisions import version_for
from mdoc_server.review.filing import SITES_WITH_PHOTOS, StoredSite, assessments, gravest
from mdoc_server.review.readings import Marks, Reading, latest_by_reader, readings_of
from mdoc_server.review.verdict import Verdict, verdict
from mdoc_server.storage.tables import sites


@dataclass(frozen=True)
class Unblinded:
    """What a reviewer sees only after deciding."""

    result: Assessment | None
    impression: Impression  # the clinician's, after they had seen the result
    action: Action | None  # the clinician's, who had seen every site's result
    reason: str
    withheld: bool = False  # the exam has unread sites, so `action` and `reason` are left out


@dataclass(frozen=True)
class Case:
    """All that one reviewer may see of one site."""

    id: int
    version: str  # comes back with the decision, to show what it was made on
    study_code: str
    visit: int
    site: Observation
    pairs: tuple[SharedPair, ...]  # without their assessments
    patient: list[tuple[str, str]]
    risk_factors: list[tuple[str, str]]
    red_flags: tuple[str, ...]
    unanswered_flags: tuple[str, ...]
    notes: list[tuple[str, str]]
    reopened_because: str
    mine: Reading | None
    marks: Marks  # this reviewer's own, also from an earlier round
    others: list[Reading]  # empty for an independent reader who has yet to decide
    verdict: Verdict | None  # None until this reviewer has decided, as is `unblinded`
    unblinded: Unblinded | None


def case_for(db: Connection, reviewer: Actor, found: StoredSite) -> Case:
    exam, site = found.exam, found.site
    everyone = readings_of(db, found.row.id)
    given = [reading for reading in everyone if reading.round == found.row.round]
    mine, last = (latest_by_reader(among).get(reviewer.name) for among in (given, everyone))
    may_confer = mine or found.row.state == triage.State.DISPUTED
    age = {None: "Not recorded", OLDEST_AGE: f"{OLDEST_AGE} or over"}.get(exam.age, str(exam.age))
    unblinded = _unblinded(db, reviewer, found) if mine else None
    # The clinician may have written a note after seeing the model's result, so it is withheld like that.
    notes = {
        "Site": site.note if unblinded else "",
        "Histopathology": site.histopathology_note,
        "Exam": exam.note if unblinded and not unblinded.withheld else "",
    }
    return Case(
        id=found.row.id,
        version=version_for(reviewer, found.row, everyone),
        study_code=exam.study_code,
        visit=exam.visit,
        site=Observation(**unswayed(site).model_dump(include=set(Observation.model_fields))),
        pairs=tuple(SharedPair(id=pair.id, wl=pair.wl, af=pair.af, mask=pair.mask) for pair in site.pairs),
        patient=[
            ("Age", age),
            ("Gender", exam.gender.text),
            ("Ethnicity", exam.ethnicity.text),
            ("Race", exam.race.text),
        ],
        risk_factors=[(title, habit.text) for title, habit in titled(exam.risk_factors)],
        red_flags=exam.red_flags.answered(Answer.YES),
        unanswered_flags=exam.red_flags.answered(Answer.NOT_RECORDED),
        notes=[(title, text) for title, text in notes.items() if text],
        reopened_because=found.row.reopened_because or "",
        mine=mine,
        marks=last.marks if last else Marks(),
        others=[reading for reading in given if reading is not mine and may_confer],
        verdict=verdict(everyone, found.row.round, found.row.readers) if mine else None,
        unblinded=unblinded,
    )


def _unblinded(db: Connection, reviewer: Actor, found: StoredSite) -> Unblinded:
    """Return the model's result. The clinician's decision would give unread sites away, so it may wait."""
    result = gravest(assessments(found.site))
    unread = SITES_WITH_PHOTOS.where(sites.c.exam_id == found.row.exam_id, ~triage.read_by(reviewer.name))
    if db.execute(unread.with_only_columns(sites.c.id).limit(1)).first():
        return Unblinded(result, found.site.impression, None, "", withheld=True)
    return Unblinded(result, found.site.impression, found.exam.action, found.exam.reason)
