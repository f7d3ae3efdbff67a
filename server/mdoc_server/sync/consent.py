"""Withdrawn consent: deleting a patient's copies, and listing the exports that already hold them.

Each withdrawal has an id, and acts once, when the server first hears of it. From then on an exam is taken
only if it names that id, which shows that the patient consented again afterwards.
"""

import time
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, delete, func, insert, or_, select, update

from mdoc.records.schema import Withdrawal
from mdoc.records.shared import SharedExam
from mdoc.records.terms import Answer, Term
from mdoc.sync.wire import Withdrawn
from mdoc_server.accounts.actors import Actor
from mdoc_server.errors import Refused
from mdoc_server.review import journal
from mdoc_server.server import Server
from mdoc_server.storage.database import AnyQuery, AnyRow
from mdoc_server.storage.tables import exams, exported, exports, withdrawals
from mdoc_server.storage.tables import merges as merged
from mdoc_server.sync import merges


class ExportKind(Term):
    DATASET = "dataset"
    REDCAP = "redcap", "REDCap project"
    BACKUP = "backup"


_RECORDED = select(withdrawals).where(
    withdrawals.c.clinic_id == bindparam("clinic"),
    withdrawals.c.study_code.in_(bindparam("codes", expanding=True)),
)
_CODE_IN_USE = (
    select(merged.c.study_code)
    .where(merged.c.clinic_id == withdrawals.c.clinic_id, merged.c.former_code == withdrawals.c.study_code)
    .correlate(withdrawals)
)
_CONSENTED_AGAIN = select(exams.c.id).where(
    exams.c.clinic_id == withdrawals.c.clinic_id,
    exams.c.study_code == func.coalesce(_CODE_IN_USE.scalar_subquery(), withdrawals.c.study_code),
    or_(withdrawals.c.scope == "review", exams.c.research),
)
# A withdrawal is in force until an exam with that consent reaches the server again.
IN_FORCE = (~_CONSENTED_AGAIN.exists()).label("in_force")


def listed(clinic_id: int) -> AnyQuery:
    """Return a query for the withdrawals that removed something, each with the column `in_force`."""
    removed = or_(withdrawals.c.first_received > 0, withdrawals.c.for_good)
    return select(withdrawals, IN_FORCE).where(withdrawals.c.clinic_id == clinic_id, removed)


def admit(db: Connection, phone: Actor, exam: SharedExam, codes: Sequence[str]) -> None:
    """Refuse an exam whose consent is older than a withdrawal, and record those that are new."""
    recorded = db.execute(_RECORDED, {"clinic": phone.clinic_id, "codes": codes}).all()
    if any(row.for_good for row in recorded):
        raise Refused(403, "The server's administrator has deleted this patient for good.")
    if {row.uid for row in recorded} - {each.id for each in exam.withdrawals}:
        raise Refused(403, "The patient has withdrawn consent since this device recorded it.")
    for each in _unknown(exam.withdrawals, recorded):
        if getattr(exam.consent, each.scope) is Answer.YES:  # the patient has consented again since
            _record(db, phone, codes[0], each)
        else:
            _end_research(db, phone, codes, each)


def withdraw(server: Server, actor: Actor, study_code: str, reported: Collection[Withdrawal]) -> Withdrawn:
    """Carry out the withdrawals that are new. Each is recorded, since an exam may still be on its way."""
    with server.database.writing(actor.clinic_id) as db:
        codes = merges.codes_of(db, actor.clinic_id, study_code)
        for each in _unknown(reported, db.execute(_RECORDED, {"clinic": actor.clinic_id, "codes": codes})):
            if each.scope == "review":
                _delete_exams(server, db, actor, codes, each)
            else:
                _end_research(db, actor, codes, each)
        journal.note(db, actor.clinic_id, codes[0])
        holders = exports_holding(db, actor.clinic_id, study_code)
    server.finish_erasing()
    return Withdrawn(exports=holders)


def withdraw_for_good(server: Server, actor: Actor, study_code: str) -> None:
    """Delete a patient, also one whose exams are gone already, so that no phone can send them again."""
    with server.database.writing(actor.clinic_id) as db:
        codes = merges.codes_of(db, actor.clinic_id, study_code)
        recorded = db.execute(_RECORDED, {"clinic": actor.clinic_id, "codes": codes}).all()
        held = db.scalar(select(exams.c.id).filter_by(clinic_id=actor.clinic_id, study_code=codes[0]))
        if not (recorded or held):
            raise Refused(404, f"This clinic has no patient {study_code}: check the study code.")
        if not any(row.for_good for row in recorded):
            withdrawal = Withdrawal(scope="review")
            _delete_exams(server, db, actor, codes, withdrawal)
            db.execute(update(withdrawals).filter_by(uid=withdrawal.id).values(for_good=True))
            journal.note(db, actor.clinic_id, codes[0])
            actor.log(db, "deleted patient for good", study_code)
    server.finish_erasing()


def new_export(db: Connection, actor: Actor, kind: ExportKind, place: str = "") -> int:
    row = {"clinic_id": actor.clinic_id, "kind": kind.value, "actor": actor.name, "place": place}
    return int(db.execute(insert(exports).values(at=time.time(), **row).returning(exports.c.id)).scalar_one())


def note_exported(db: Connection, export_id: int, study_codes: Iterable[str]) -> None:
    """Record which patients an export holds. Call it before their data leaves the server."""
    noted = db.scalars(select(exported.c.study_code).where(exported.c.export_id == export_id))
    if new := set(study_codes).difference(noted):
        db.execute(insert(exported), [{"export_id": export_id, "study_code": code} for code in new])


def exports_holding(db: Connection, clinic_id: int, study_code: str) -> tuple[str, ...]:
    """Return a description of each export that holds a patient."""
    codes = merges.codes_of(db, clinic_id, study_code)
    named = exports.c.id.in_(select(exported.c.export_id).where(exported.c.study_code.in_(codes)))
    # A backup holds everyone who was on the server at the time.
    was_here = select(withdrawals).where(
        withdrawals.c.clinic_id == clinic_id,
        withdrawals.c.study_code.in_(codes),
        withdrawals.c.scope == "review",
        withdrawals.c.first_received > 0,
        exports.c.at.between(withdrawals.c.first_received, withdrawals.c.at),
    )
    backed_up = (exports.c.kind == ExportKind.BACKUP.value) & was_here.exists()
    rows = db.execute(
        select(exports).where(exports.c.clinic_id == clinic_id, named | backed_up).order_by("id")
    )
    return tuple(
        f"{ExportKind(row.kind).text} {row.place or row.id}, by {row.actor} on "
        f"{datetime.fromtimestamp(row.at, UTC).astimezone():%Y-%m-%d}"
        for row in rows
    )


def _unknown(reported: Iterable[Withdrawal], recorded: Iterable[AnyRow]) -> list[Withdrawal]:
    known = {row.uid for row in recorded}
    return [each for each in dict.fromkeys(reported) if each.id not in known]


def _delete_exams(
    server: Server, db: Connection, actor: Actor, codes: Sequence[str], withdrawal: Withdrawal
) -> None:
    theirs = delete(exams).where(exams.c.clinic_id == actor.clinic_id, exams.c.study_code.in_(codes))
    gone = db.execute(theirs.returning(exams.c.uid, exams.c.received)).all()
    _record(db, actor, codes[0], withdrawal, min((exam.received for exam in gone), default=0))
    for code in codes:
        server.erase(db, actor.clinic_id, code, [exam.uid for exam in gone])
    if gone:
        actor.log(db, "deleted patient's exams: consent to review was withdrawn", codes[0])


def _end_research(db: Connection, actor: Actor, codes: Sequence[str], withdrawal: Withdrawal) -> None:
    theirs = update(exams).filter_by(clinic_id=actor.clinic_id, research=True)
    ended = theirs.where(exams.c.study_code.in_(codes)).values(research=False)
    received = db.scalars(ended.returning(exams.c.received)).all()
    _record(db, actor, codes[0], withdrawal, min(received, default=0))
    if received:
        actor.log(db, "withdrew consent to research", codes[0])


def _record(db: Connection, actor: Actor, study_code: str, withdrawal: Withdrawal, since: float = 0) -> None:
    row = {"study_code": study_code, "uid": withdrawal.id, "scope": withdrawal.scope, "first_received": since}
    db.execute(insert(withdrawals).values(clinic_id=actor.clinic_id, at=time.time(), **row))
