"""The review queue. Its order rests on nothing that the model said."""

import heapq
import time
from dataclasses import dataclass
from functools import cache

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Integer,
    Text,
    bindparam,
    case,
    delete,
    func,
    insert,
    select,
)

from mdoc.advice.rule import clinical_advice
from mdoc.records.schema import RedFlags
from mdoc.records.shared import SharedSite, unswayed
from mdoc.records.terms import Advice, Answer, Term
from mdoc_server.accounts.actors import Actor, Role
from mdoc_server.storage.database import AnyQuery, AnyRow
from mdoc_server.storage.tables import claims, exams, readings, sites, users

DAY_S = 24 * 3600
URGENT_DAYS, ROUTINE_DAYS = 2, 7  # until a review is overdue
CLAIM_S = 10 * 60  # for so long, a site that one reviewer has opened is not given to another
PAGE = 50


class State(Term):
    NO_PHOTOS = "no_photos"
    WAITING = "waiting"
    DISPUTED = "disputed", "To adjudicate"
    DECIDED = "decided"


OPEN = (State.WAITING.value, State.DISPUTED.value)

_GRADES = 4  # of priority within one advice
_URGENT_BELOW = _GRADES * (Advice.REFER_URGENTLY.rank + 1)
_DAMAGED = _GRADES * len(Advice)  # last, since nobody can open it until a phone has sent it again
_PRESENT = (readings.c.site_id == sites.c.id) & (readings.c.round == sites.c.round)


@dataclass(frozen=True)
class Queue:
    first: list[AnyRow]
    count: int

    @property
    def free(self) -> list[AnyRow]:
        """The sites that this reviewer can settle, and that enough colleagues do not have open already."""
        readable = (site for site in self.first if site.priority is not None)
        return [site for site in readable if not site.taken and not site.deadlocked]


def priority(site: SharedSite, red_flags: RedFlags) -> int:
    """Return a site's rank, the most urgent lowest: by the rule's advice, then red flags, then lesions."""
    seen, unflagged = unswayed(site), not red_flags.answered(Answer.YES)
    advice = site.clinical_advice or clinical_advice(seen, red_flags)  # the phone's knows earlier visits too
    return _GRADES * advice.rank + 2 * unflagged + seen.looks_normal


def read_by(reader: str | ColumnElement[str], *where: ColumnElement[bool]) -> ColumnElement[bool]:
    """Return the condition that this reader has decided on a site in its present round."""
    return (
        select(readings)
        .where(_PRESENT, readings.c.reader == reader, *where)
        .correlate_except(readings)
        .exists()
    )


def is_urgent(rank: int | None) -> bool:
    return rank is not None and rank < _URGENT_BELOW


def due(rank: int | None, queued: float) -> float:
    """Return the time from which the review of a site with this priority is overdue."""
    return queued + DAY_S * (URGENT_DAYS if is_urgent(rank) else ROUTINE_DAYS)


def queue(db: Connection, reviewer: Actor) -> Queue:
    """Return what waits for this reviewer. The priorities are encrypted, so SQL cannot do the sorting."""
    values = {"clinic": reviewer.clinic_id, "me": reviewer.name, "claimed_since": time.time() - CLAIM_S}
    waiting, listed = _queue_queries()
    places = [
        (_DAMAGED if rank is None else rank, queued, site_id)
        for rank, queued, site_id in db.execute(waiting, values)
    ]
    first = [site_id for _, _, site_id in heapq.nsmallest(PAGE, places)]
    rows = {row.id: row for row in db.execute(listed, values | {"first": first})}
    return Queue([rows[site_id] for site_id in first if site_id in rows], len(places))


@cache  # building them costs more than running them
def _queue_queries() -> tuple[Executable, AnyQuery]:
    """Return the queries for all sites that wait for a reviewer, and for what a list shows of the first.

    A disputed site goes to a reviewer who has not read it, and back to its adjudicator if it has one.
    With neither, it is deadlocked: it stays with its readers until they agree.
    """
    me, clinic = bindparam("me", type_=Text), bindparam("clinic", type_=Integer)
    disputed = sites.c.state == State.DISPUTED.value
    colleagues = select(users.c.id).filter_by(clinic_id=clinic, role=Role.REVIEWER.value, disabled=False)
    deadlocked = disputed & ~colleagues.where(_can_settle(users.c.name)).correlate(sites).exists()
    place = select(*sites.c["priority", "queued", "id"]).where(sites.c.clinic_id == clinic)
    # With one condition for both states, PostgreSQL would take ten times as long.
    to_read = place.where(sites.c.state == State.WAITING.value, ~read_by(me))
    to_settle = place.where(disputed, _can_settle(me) | deadlocked)

    claimed = (claims.c.site_id == sites.c.id) & (claims.c.at > bindparam("claimed_since"))
    open_with_others = select(func.count()).where(claimed, claims.c.reader != me).scalar_subquery()
    given = select(func.count()).where(_PRESENT).correlate(sites).scalar_subquery()
    taken = case((disputed, open_with_others > 0), else_=open_with_others + given >= sites.c.readers)
    listed = place.add_columns(
        *sites.c["summary", "state", "reopened_because"],
        select(exams.c.study_code).where(exams.c.id == sites.c.exam_id).label("study_code"),
        deadlocked.label("deadlocked"),
        taken.label("taken"),
    )
    return to_read.union_all(to_settle), listed.where(sites.c.id.in_(bindparam("first", expanding=True)))


def _can_settle(reader: ColumnElement[str]) -> ColumnElement[bool]:
    return ~read_by(reader) | read_by(reader, readings.c.adjudicates)


def take_next(db: Connection, reviewer: Actor) -> int | None:
    """Claim the first site that is free for this reviewer, and return its number."""
    for site in queue(db, reviewer).free:
        claim(db, reviewer, site.id)
        return int(site.id)
    return None


def claim(db: Connection, reviewer: Actor, site_id: int) -> None:
    """Note the one site that a reviewer has open. Others can still open it, but are not given it."""
    release(db, reviewer)
    db.execute(insert(claims).values(site_id=site_id, reader=reviewer.name, at=time.time()))


def release(db: Connection, reviewer: Actor) -> None:
    db.execute(delete(claims).filter_by(reader=reviewer.name))
