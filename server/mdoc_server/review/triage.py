"""The review queue. Its order rests on nothing that the model said."""

import time
from dataclasses import dataclass
from functools import cache

from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    Text,
    bindparam,
    case,
    delete,
    false,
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
COUNT_UP_TO = 500  # counting further would make the page slower as the queue grows


class State(Term):
    NO_PHOTOS = "no_photos"
    WAITING = "waiting"
    DISPUTED = "disputed", "To adjudicate"
    DECIDED = "decided"


OPEN = (State.WAITING.value, State.DISPUTED.value)

_GRADES = 4  # of priority within one advice
_URGENT = sites.c.priority < _GRADES * (Advice.REFER_URGENTLY.rank + 1)
DUE: ColumnElement[float] = sites.c.queued + case((_URGENT, URGENT_DAYS * DAY_S), else_=ROUTINE_DAYS * DAY_S)
_PRESENT = (readings.c.site_id == sites.c.id) & (readings.c.round == sites.c.round)


@dataclass(frozen=True)
class Queue:
    first: list[AnyRow]
    count: int  # up to COUNT_UP_TO

    @property
    def free(self) -> list[AnyRow]:
        """The sites that this reviewer can settle, and that enough colleagues do not have open already."""
        return [site for site in self.first if not site.taken and not site.deadlocked]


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


def queue(db: Connection, reviewer: Actor) -> Queue:
    """Return what waits for this reviewer. Each state has its own query, which follows an index."""
    values = {"clinic": reviewer.clinic_id, "me": reviewer.name, "claimed_since": time.time() - CLAIM_S}
    rows: list[AnyRow] = []
    count = 0
    for state in (State.WAITING, State.DISPUTED):
        first, counting = _queue_queries(state)
        rows += db.execute(first, values | {"most": PAGE})
        count += db.execute(counting, values | {"most": COUNT_UP_TO}).scalar_one()
    return Queue(sorted(rows, key=lambda row: row[:3]), min(count, COUNT_UP_TO))


@cache  # building them costs more than running them
def _queue_queries(state: State) -> tuple[AnyQuery, AnyQuery]:
    """Return the queries for a reviewer's first sites in this state, and for their number.

    A disputed site goes to a reviewer who has not read it, and back to its adjudicator if it has one.
    With neither, it is deadlocked: it stays with its readers until they agree.
    """
    me, clinic, most = (
        bindparam("me", type_=Text),
        bindparam("clinic", type_=Integer),
        bindparam("most", type_=Integer),
    )
    claimed = (claims.c.site_id == sites.c.id) & (claims.c.at > bindparam("claimed_since"))
    open_with_others = select(func.count()).where(claimed, claims.c.reader != me).scalar_subquery()
    if state is State.WAITING:
        given = select(func.count()).where(_PRESENT).correlate(sites).scalar_subquery()
        deadlocked: ColumnElement[bool] = false()
        mine, taken = ~read_by(me), open_with_others + given >= sites.c.readers
    else:
        colleagues = select(users.c.id).filter_by(clinic_id=clinic, role=Role.REVIEWER.value, disabled=False)
        deadlocked = ~colleagues.where(_can_settle(users.c.name)).correlate(sites).exists()
        mine, taken = _can_settle(me) | deadlocked, open_with_others > 0
    order = (sites.c.priority, sites.c.queued, sites.c.id)
    waiting = select(*order).where(sites.c.clinic_id == clinic, sites.c.state == state.value, mine)
    waiting = waiting.order_by(*order).limit(most)
    first = waiting.add_columns(
        *sites.c["summary", "state", "reopened_because"],
        select(exams.c.study_code).where(exams.c.id == sites.c.exam_id).label("study_code"),
        DUE.label("due"),
        _URGENT.label("urgent"),
        deadlocked.label("deadlocked"),
        taken.label("taken"),
    )
    return first, select(func.count()).select_from(waiting.subquery())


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
