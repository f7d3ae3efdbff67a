"""Limits on guessing a password or a pairing code. They live in the database, so all workers share them."""

import math
import time
from collections.abc import Mapping

from sqlalchemy import Connection, delete, func, insert, select

from mdoc_server.accounts.actors import hashed
from mdoc_server.errors import Refused
from mdoc_server.storage.database import ACCOUNTS, ServerDatabase
from mdoc_server.storage.tables import attempts

WINDOW_S = 15 * 60


def count_attempt(database: ServerDatabase, limits: Mapping[str, int]) -> list[int]:
    """Count an attempt under each key before it is judged, so that guesses made at once all count."""
    now = time.time()
    with database.writing(ACCOUNTS) as db:
        db.execute(delete(attempts).where(attempts.c.at < now - WINDOW_S))
        for key, limit in limits.items():
            recent = select(func.count(), func.min(attempts.c.at)).where(attempts.c.key == hashed(key))
            count, oldest = db.execute(recent).one()
            if count >= limit:
                wait_s = math.ceil(oldest + WINDOW_S - now)
                raise Refused(429, f"Too many failed attempts: wait {math.ceil(wait_s / 60)} min.", wait_s)
        rows = [{"key": hashed(key), "at": now} for key in limits]
        return list(db.scalars(insert(attempts).returning(attempts.c.id), rows))


def forgive(db: Connection, counted: list[int]) -> None:
    """Take back the counts of an attempt that succeeded."""
    db.execute(delete(attempts).where(attempts.c.id.in_(counted)))
