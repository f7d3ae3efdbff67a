"""How a clinic is doing: what is overdue, which device needs retakes, and how good its model is."""

import time
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import Connection, func, select

from mdoc.records.terms import Category
from mdoc.stats.intervals import Estimate
from mdoc_server.review import advice
from mdoc_server.review.agreement import Agreement, Judged, kappa
from mdoc_server.review.triage import DAY_S, OPEN, URGENT_DAYS, State, due
from mdoc_server.storage.database import AnyQuery, AnyRow
from mdoc_server.storage.tables import exams, phones, readings, sites

LATEST = 2000  # sites that the statistics rest on
LISTED = 10

# Their bootstrap intervals take most of the page's time, and change only when a site is decided.
_agreement = lru_cache(16)(Agreement.of)
_kappa = lru_cache(16)(kappa)


@dataclass(frozen=True)
class Overview:
    waiting: int
    decided: int
    overdue: int
    most_overdue: list[AnyRow]
    alerts: list[AnyRow]
    devices: list[AnyRow]
    models: list[Agreement]
    read_twice: int
    kappa: Estimate


def overview(db: Connection, clinic_id: int) -> Overview:
    count = select(func.count()).where(sites.c.clinic_id == clinic_id)
    overdue = _overdue(db, clinic_id)
    first, second, patients = _read_twice(db, clinic_id)
    return Overview(
        waiting=db.execute(count.where(sites.c.state.in_(OPEN))).scalar_one(),
        decided=db.execute(count.where(sites.c.state == State.DECIDED.value)).scalar_one(),
        overdue=len(overdue),
        most_overdue=_listed(db, overdue[:LISTED]),
        alerts=advice.open_alerts(db, clinic_id),
        devices=_devices(db, clinic_id),
        models=_models(db, clinic_id),
        read_twice=len(patients),
        kappa=_kappa(tuple(first), tuple(second), tuple(patients)),
    )


def _overdue(db: Connection, clinic_id: int) -> list[int]:
    """Return the numbers of the sites whose review is overdue, the longest overdue first."""
    now = time.time()
    old_enough = select(*sites.c["priority", "queued", "id"]).where(
        sites.c.clinic_id == clinic_id, sites.c.state.in_(OPEN), sites.c.queued < now - URGENT_DAYS * DAY_S
    )
    deadlines = sorted((due(rank, queued), site_id) for rank, queued, site_id in db.execute(old_enough))
    return [site_id for deadline, site_id in deadlines if deadline < now]


def _listed(db: Connection, site_ids: list[int]) -> list[AnyRow]:
    shown = select(*sites.c["summary", "priority", "queued"], exams.c.study_code).join_from(sites, exams)
    rows = db.execute(shown.where(sites.c.id.in_(site_ids)))
    return sorted(rows, key=lambda row: due(row.priority, row.queued))


def _latest(query: AnyQuery, clinic_id: int) -> AnyQuery:
    """Order a query by the newest exam. That follows an index, so older exams cost nothing."""
    return query.where(exams.c.clinic_id == clinic_id).order_by(exams.c.id.desc())


def _devices(db: Connection, clinic_id: int) -> list[AnyRow]:
    taken = select(phones.c.name, sites.c.device, sites.c.pairs_scored, sites.c.retakes)
    latest = _latest(taken.select_from(sites.join(exams).join(phones)), clinic_id).limit(LATEST).subquery()
    device, scored = (latest.c.name, latest.c.device), func.sum(latest.c.pairs_scored)
    totals = select(*device, scored.label("scored"), func.sum(latest.c.retakes).label("retakes"))
    return list(db.execute(totals.group_by(*device).having(scored > 0).order_by(*device)))


def _models(db: Connection, clinic_id: int) -> list[Agreement]:
    decided = (
        select(*sites.c["model", "model_version", "category", "summary"], exams.c.study_code)
        .join_from(sites, exams)
        .where(sites.c.category.is_not(None), sites.c.model.is_not(None))
    )
    judged = defaultdict(list)
    for model, version, category, summary, study_code in db.execute(
        _latest(decided, clinic_id).limit(LATEST)
    ):
        if category and summary:  # or the patient's key is gone
            judged[f"{model} ({version})"].append(
                Judged(study_code, category, summary.outcome, summary.score)
            )
    return [_agreement(model, tuple(each)) for model, each in judged.items()]


def _read_twice(db: Connection, clinic_id: int) -> tuple[list[Category], list[Category], list[str]]:
    """Return the blind answers of each site's first two readers, and its patient."""
    blind = (
        select(readings.c.site_id, readings.c.reader, readings.c.blind_category, exams.c.study_code)
        .select_from(readings.join(sites).join(exams))
        .where(readings.c.round == sites.c.round, ~readings.c.adjudicates)
    )
    by_site = defaultdict(list)
    for row in db.execute(_latest(blind, clinic_id).order_by(readings.c.id).limit(2 * LATEST)):
        by_site[row.site_id].append(row)
    # By name, so that a reader keeps their side of the table whoever came first.
    pairs = [sorted(each[:2], key=lambda row: row.reader) for each in by_site.values() if len(each) > 1]
    pairs = [pair for pair in pairs if all(row.blind_category for row in pair)]
    first, second = ([pair[side].blind_category for pair in pairs] for side in (0, 1))
    return first, second, [pair[0].study_code for pair in pairs]
