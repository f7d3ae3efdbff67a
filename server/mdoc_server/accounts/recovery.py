"""The recovery code is shown to the first clinic's administrators, until one of them has kept it."""

from sqlalchemy import Connection, func, select, update

from mdoc_server.server import Server
from mdoc_server.storage.tables import clinics, installation


def code_to_keep(server: Server, db: Connection, clinic_id: int) -> str | None:
    """Return the code if it is still to be shown. It opens every clinic's data, so only the first sees it."""
    kept = db.scalar(select(installation.c.recovery_code_kept))
    is_first = clinic_id == db.scalar(select(func.min(clinics.c.id)))
    return server.key.recovery_code if is_first and not kept else None


def mark_kept(db: Connection) -> None:
    db.execute(update(installation).values(recovery_code_kept=True))
