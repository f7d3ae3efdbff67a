"""What the phones are told of each site. An alert is open until a person has acknowledged it."""

import time
from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from mdoc.records.schema import new_id
from mdoc.records.terms import Category
from mdoc.sync.wire import Delivery
from mdoc_server.accounts.actors import Actor
from mdoc_server.review import journal
from mdoc_server.storage.database import AnyRow
from mdoc_server.storage.encrypted import OfPatient
from mdoc_server.storage.tables import advice, exams, phones, sites
from mdoc_server.storage.tables.clinical import SiteSummary

_WITH_PHONE = advice.join(sites).join(exams).join(phones)
_REVOKED = phones.c.token_hash.is_(None)
_LOST = "The specialist did not clear this site. Their answer is damaged on the server."


def issue(
    db: Connection, site: AnyRow, study_code: str, category: Category | None, note: str, pending: bool = False
) -> None:
    """Replace a site's advice, unless it says the same. `pending` only takes the earlier advice back."""
    old = db.execute(select(advice).filter_by(site_id=site.id)).first()
    if old is None and pending:
        return
    if old and (old.category, old.note, old.pending) == (category, note, pending):
        return
    db.execute(delete(advice).filter_by(site_id=site.id))
    db.execute(
        insert(advice).values(
            clinic_id=site.clinic_id,
            site_id=site.id,
            uid=new_id(),
            replaces=f"{old.replaces} {old.uid}" if old else "",
            category=OfPatient(site.clinic_id, study_code, category.value) if category else None,
            note=OfPatient(site.clinic_id, study_code, note),
            issued=time.time(),
            alert=category is not Category.NO_REFERRAL and not pending,
            pending=pending,
        )
    )
    journal.note(db, site.clinic_id, study_code)


def deliveries(db: Connection, phone: Actor, study_codes: Collection[str]) -> list[Delivery]:
    """Return the advice on these patients. A revoked phone's open alerts are every other phone's."""
    yours = (phones.c.id == phone.id) | (_REVOKED & advice.c.alert)
    named = (sites.c.uid.label("site"), sites.c.summary, exams.c.uid.label("exam"), exams.c.study_code)
    rows = db.execute(
        select(advice, *named, yours.label("yours"))
        .select_from(_WITH_PHONE)
        .where(exams.c.clinic_id == phone.clinic_id, exams.c.study_code.in_(study_codes))
        .order_by(advice.c.id)
    )
    return [
        Delivery(
            id=row.uid,
            replaces=row.replaces.split(),
            exam_id=row.exam,
            site_id=row.site,
            category=row.category,
            note=_LOST if row.note is None else row.note,
            pending=row.pending,
            acknowledged=row.acknowledged is not None,
            study_code=row.study_code,
            site=(row.summary or SiteSummary()).name,
            yours=row.yours,
        )
        for row in rows
        if row.note is not None or row.alert  # under a damaged key, only an open alert is worth sending
    ]


def open_alerts(db: Connection, clinic_id: int) -> list[AnyRow]:
    """Return the sites that a specialist has not cleared, and that nobody follows or has acknowledged."""
    shown = (advice.c.id, advice.c.category, advice.c.issued, sites.c.summary, exams.c.study_code)
    alerts = select(*shown, phones.c.name.label("phone"), _REVOKED.label("revoked")).select_from(_WITH_PHONE)
    rows = db.execute(
        alerts.where(advice.c.clinic_id == clinic_id, advice.c.alert).order_by(advice.c.id.desc())
    )
    # A referred patient needs no alert as long as a phone follows them up.
    return [row for row in rows if row.revoked or not (row.summary and row.summary.referred)]


def acknowledge(db: Connection, actor: Actor, alert_id: int) -> None:
    """Close an alert that a person has read on the overview."""
    _close_alerts(db, actor, advice.c.id == alert_id)


def acknowledge_reviews(db: Connection, phone: Actor, review_ids: Collection[str]) -> None:
    """Close the alerts that a person has read on a phone. Advice that has changed since stays open."""
    _close_alerts(db, phone, advice.c.uid.in_(review_ids))


def pass_alerts_on(db: Connection, phone_id: int) -> None:
    """Make the other phones look again at the open alerts of one that is being revoked."""
    theirs = select(exams.c.clinic_id, exams.c.study_code).select_from(_WITH_PHONE)
    for clinic_id, study_code in db.execute(
        theirs.where(phones.c.id == phone_id, advice.c.alert).distinct()
    ).all():
        journal.note(db, clinic_id, study_code)


def _close_alerts(db: Connection, actor: Actor, chosen: ColumnElement[bool]) -> None:
    alerts = select(advice.c.id, advice.c.site_id, exams.c.study_code).select_from(_WITH_PHONE)
    for row in db.execute(alerts.where(advice.c.clinic_id == actor.clinic_id, advice.c.alert, chosen)).all():
        db.execute(update(advice).filter_by(id=row.id).values(alert=False, acknowledged=time.time()))
        journal.note(db, actor.clinic_id, row.study_code)
        actor.log(db, "acknowledged alert", f"{row.study_code}, site {row.site_id}")
