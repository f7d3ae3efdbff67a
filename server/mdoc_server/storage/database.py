"""Transactions that behave alike on SQLite and PostgreSQL, and the schema's migrations."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from sqlalchemy import URL, Connection, CursorResult, Executable, Row, Select, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from mdoc.errors import MdocError
from mdoc.sync.wire import is_loopback

AnyRow: TypeAlias = Row[*tuple[Any, ...]]
AnyQuery: TypeAlias = Select[*tuple[Any, ...]]
SQLITE_FILE = "server.sqlite"
_WAIT_MS = 60_000  # for another process's write
FORMAT_1 = "0001"  # the schema's revision in the one format that was not encrypted
_REVISIONS = (FORMAT_1, "0002")
ACCOUNTS = 0  # the lock of writes that belong to no one clinic


class ServerDatabase:
    """SQLite in the data folder or, given a URL, PostgreSQL."""

    def __init__(self, url: str | None, folder: Path) -> None:
        self.is_sqlite = url is None
        # Both run in autocommit mode, and `writing` and `snapshot` begin their transactions themselves.
        if url is None:
            file = URL.create("sqlite", database=str(folder / SQLITE_FILE))
            self.engine = create_engine(file, pool_size=40, max_overflow=-1, hide_parameters=True)
            event.listen(self.engine, "connect", _prepare_sqlite)
        else:
            self.engine = create_engine(
                _postgresql(url),
                connect_args={"autocommit": True, "connect_timeout": 10},
                pool_size=15,
                max_overflow=0,  # a connection beyond the pool would start a process for each query
                hide_parameters=True,
            )
        self._write_lock = threading.Lock()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.engine.connect() as db:
            if not self.is_sqlite:
                _execute_first(db, "SELECT 1")
            yield db

    def look_up(self, query: AnyQuery, **values: str | int) -> AnyRow | None:
        """Return the query's first row. On PostgreSQL that is one round trip, where `reading` takes two."""
        with self.engine.connect() as db:
            return _execute_first(db, query, values).first()

    @contextmanager
    def writing(self, clinic_id: int, exam_uid: str | None = None) -> Iterator[Connection]:
        """Run a transaction under the clinic's write lock, so that what it reads stays true until it ends.

        With `exam_uid`, PostgreSQL locks that exam alone, so that uploads of different exams run at once.
        """
        if self.is_sqlite:
            with (
                self._write_lock,
                self.engine.begin() as db,
            ):  # SQLite's own wait for its lock sleeps and polls
                db.exec_driver_sql("BEGIN IMMEDIATE")
                yield db
        else:
            locks = f"pg_advisory_xact_lock({clinic_id:d})"
            if exam_uid:
                exam_lock = f"pg_advisory_xact_lock({clinic_id:d}, {int(exam_uid[:7], 16)})"
                locks = f"pg_advisory_xact_lock_shared({clinic_id:d}), {exam_lock}"
            with self.engine.connect() as db:
                _execute_first(db, f"BEGIN; SELECT {locks}")
                yield db
                db.commit()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Give a connection whose reads all see one moment, while writes go on."""
        with self.reading() as db:
            db.exec_driver_sql("BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
            yield db

    def empty_sqlite_log(self) -> None:
        """Leave no copy of deleted rows in SQLite's write-ahead log."""
        if self.is_sqlite:
            with self._write_lock, self.reading() as db:
                # Wait only briefly. If a backup is reading, a later checkpoint empties the log.
                for pragma in ("busy_timeout=2000", "wal_checkpoint(TRUNCATE)", f"busy_timeout={_WAIT_MS}"):
                    db.exec_driver_sql(f"PRAGMA {pragma}")

    def scrub(self) -> None:
        """Build the database's files anew, so that they keep nothing of deleted rows or earlier versions."""
        with self.reading() as db:
            # PostgreSQL's statistics quote values, so they are renewed first.
            for statement in ("VACUUM",) if self.is_sqlite else ("ANALYZE", "VACUUM FULL"):
                db.exec_driver_sql(statement)
        self.empty_sqlite_log()

    def overwrite_log(self) -> bool:
        """Overwrite PostgreSQL's write-ahead log. Return False if the role is not allowed to.

        PostgreSQL keeps old log files to use them again. Closing one early fills the rest of it with zeros,
        so this goes once through them all.
        """
        if self.is_sqlite:
            return True
        with self.reading() as db:
            if not db.exec_driver_sql("SELECT current_setting('is_superuser') = 'on'").scalar():
                return False
            db.exec_driver_sql("SELECT pg_switch_wal()")
            db.exec_driver_sql("CHECKPOINT")  # which sets all closed files aside to be used again
            for _ in db.exec_driver_sql("SELECT name FROM pg_ls_waldir()").all():
                db.exec_driver_sql("SELECT pg_current_xact_id()")  # or the file is empty, and stays open
                db.exec_driver_sql("SELECT pg_switch_wal()")
        return True

    @contextmanager
    def setting_up(self) -> Iterator[Connection]:
        """Run a command's first transaction. A wrong address or a damaged file raises MdocError."""
        try:
            with self.writing(ACCOUNTS) as db:
                yield db
        except DBAPIError as error:
            cause = str(error.orig).splitlines()[0]
            raise MdocError(f"{self.engine.url}: {cause}: check the database") from error


def revision(db: Connection) -> str | None:
    """Return the schema's version, or None in an empty database."""
    from alembic.migration import MigrationContext  # slow to import, and no worker needs it

    return MigrationContext.configure(db).get_current_revision()


def refuse_if_newer(version: str | None) -> None:
    if version not in (None, "head", *_REVISIONS):
        raise MdocError(f"the server's data has format {version}, from a newer mDOC: upgrade mDOC")


def migrate(db: Connection, target: str) -> None:
    from alembic import command
    from alembic.config import Config

    refuse_if_newer(target)
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", "mdoc_server.storage:migrations")
    command.upgrade(config, target)


def _execute_first(
    db: Connection, statement: Executable | str, values: Mapping[str, object] | None = None
) -> CursorResult[Any]:
    """Run a connection's first statement, which must be one that can be repeated.

    After a restart of PostgreSQL the pool's connections are dead. SQLAlchemy then replaces them all, so a
    second try succeeds. This saves the round trip of `pool_pre_ping` at each of an upload's queries.
    """
    run = (
        partial(db.exec_driver_sql, statement)
        if isinstance(statement, str)
        else partial(db.execute, statement)
    )
    try:
        return run(values)
    except DBAPIError as error:
        if not error.connection_invalidated:
            raise
    db.rollback()
    return run(values)


def _postgresql(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise MdocError("the database URL is not PostgreSQL's: write postgresql://USER:PASSWORD@HOST/NAME")
    if parsed.host and not is_loopback(parsed.host) and "sslmode" not in parsed.query:
        # libpq's own default falls back to plain text.
        parsed = parsed.update_query_dict({"sslmode": os.environ.get("PGSSLMODE", "require")})
    return parsed.set(drivername="postgresql+psycopg")


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout={_WAIT_MS}")
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
