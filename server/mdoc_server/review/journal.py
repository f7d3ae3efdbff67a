"""The journal of changes, which spares a phone from comparing every patient in every round.

Each entry has a random mark, and a phone's bookmark names the last entry that the server had at the time.
A server that was put back from any earlier copy lacks that mark, so the phone compares everything.
"""

import re
import secrets
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from mdoc_server.storage.tables import changes

PAGE = 200
KEPT = 10_000  # of the latest entries, so that the bookmarks of phones in use stay valid
_NOTE = insert(changes).returning(changes.c.id)
_OURS = select(changes).where(changes.c.clinic_id == bindparam("clinic"))
_AFTER = _OURS.where(changes.c.id > bindparam("after")).order_by(changes.c.id).limit(bindparam("most"))
_LAST = _OURS.order_by(changes.c.id.desc()).limit(1)


@dataclass(frozen=True)
class ChangedPatients:
    study_codes: list[str]
    bookmark: str
    from_start: bool
    more: bool


def note(db: Connection, clinic_id: int, study_code: str) -> None:
    """Record that a patient has changed. Call it in the transaction of each change that a phone needs."""
    entry = {"clinic_id": clinic_id, "study_code": study_code, "mark": secrets.token_hex(8)}
    if db.execute(_NOTE, entry).scalar_one() % KEPT == 0:
        prune(db, clinic_id)


def read(db: Connection, clinic_id: int, bookmark: str) -> ChangedPatients:
    """Return the patients that changed after `bookmark`. Call it under the clinic's write lock."""
    position = _position(db, clinic_id, bookmark)
    entries = db.execute(_AFTER, {"clinic": clinic_id, "after": position or 0, "most": PAGE}).all()
    last = db.execute(_LAST, {"clinic": clinic_id}).first()
    reached = entries[-1].id if entries else position or 0
    return ChangedPatients(
        study_codes=list(dict.fromkeys(entry.study_code for entry in entries)),
        # The phone gets each patient's present state, which rests on every entry up to the last.
        bookmark=f"{reached}.{last.id}.{last.mark}" if last else "empty",
        from_start=position is None,
        more=last is not None and reached < last.id,
    )


def prune(db: Connection, clinic_id: int) -> None:
    """Delete the old entries that a later one on the same patient makes needless.

    A phone whose bookmark names one of them compares everything, as it does after a restore.
    """
    ours = changes.c.clinic_id == clinic_id
    if newest_old := db.scalar(
        select(changes.c.id).where(ours).order_by(changes.c.id.desc()).offset(KEPT).limit(1)
    ):
        later = changes.alias()
        latest = select(func.max(later.c.id)).filter_by(clinic_id=clinic_id).group_by(later.c.study_code)
        needless = select(changes.c.id).where(ours, changes.c.id <= newest_old).except_(latest)
        db.execute(delete(changes).where(changes.c.id.in_(needless)))


def _position(db: Connection, clinic_id: int, bookmark: str) -> int | None:
    """Return the last entry that the phone has read, or None if the bookmark is not from this history."""
    if bookmark == "empty":
        return 0
    if parts := re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9a-f]+)", bookmark):
        named = select(changes.c.id).filter_by(clinic_id=clinic_id, id=int(parts[2]), mark=parts[3])
        if db.scalar(named):
            return int(parts[1])
    return None
