"""The store's SQLite file: its format, its transactions, and its failures in plain words."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mdoc.errors import MdocError
from mdoc.language import N_, tr

FORMAT = 2
_APPLICATION_ID = int.from_bytes(b"mDOC")
_TABLES = f"""
    PRAGMA auto_vacuum = FULL;
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT};
    CREATE TABLE keys (slot TEXT PRIMARY KEY, wrapped BLOB NOT NULL);
    CREATE TABLE sealed (
        kind TEXT NOT NULL, id TEXT NOT NULL, patient TEXT NOT NULL, revision INTEGER NOT NULL,
        body BLOB NOT NULL, PRIMARY KEY (kind, id)
    );
    CREATE INDEX by_revision ON sealed (kind, revision, id);
    CREATE INDEX by_patient ON sealed (patient);
"""
# A rollback journal, not a write-ahead log: a photo is written once, the store is one file, and it
# opens on a full disk.
_SETTINGS = """
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA cell_size_check = ON;
"""
_FIRST_STEP_PAGES = 64
_REMEDIES = {
    sqlite3.SQLITE_FULL: N_("the disk is full, so this change was not saved: free some space and try again"),
    sqlite3.SQLITE_IOERR: N_("the disk failed or is full, so this change was not saved: free some space"),
    sqlite3.SQLITE_BUSY: N_("another program is using the store: close it and try again"),
    sqlite3.SQLITE_READONLY: N_("the store cannot be written: check its permissions, or restore a backup"),
    sqlite3.SQLITE_CANTOPEN: N_("the store cannot be opened: check its permissions and the free space"),
}


class Damaged(MdocError):
    """Stored bytes are not those that were written."""

    def __init__(self, path: Path | str, what: str) -> None:
        super().__init__(tr("{path}: {what} is damaged: restore it from a backup", path=str(path), what=what))


class Missing(Damaged):
    """A row is not there: it was deleted, or its id is among the changed bytes."""

    def __init__(self, path: Path, what: str) -> None:
        message = tr(
            "{path} has no {what}: it was deleted, or the store is damaged", path=str(path), what=what
        )
        MdocError.__init__(self, message)


class SqliteFile:
    """One connection to the store's file, which any thread may use inside a `transaction`."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self._connection = connection
        self._lock = threading.RLock()
        self._closed = False

    @classmethod
    def draft(cls, path: Path) -> "SqliteFile":
        """Return an empty database in memory, to be written to `path` once it is complete."""
        connection = sqlite3.connect(":memory:", isolation_level=None)
        connection.executescript(_TABLES)
        return cls(path, connection)

    @classmethod
    def open(cls, path: Path) -> "SqliteFile":
        with _with_remedies(path):
            connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            try:
                if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                    raise Damaged(path, "the header")
                check_format(path, _format(connection))
                connection.executescript(_SETTINGS)
            except BaseException:
                connection.close()
                raise
        return cls(path, connection)

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Yield the connection. Blocks can be nested, and the outermost one commits or rolls back."""
        with self._lock, _with_remedies(self.path):
            if self._closed:
                raise MdocError(tr("the store is locked: unlock it and try again"))
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            with self._connection:
                if write and _format(self._connection) < FORMAT:  # so that an older mDOC refuses the store
                    self._connection.execute(f"PRAGMA user_version = {FORMAT}")
                yield self._connection

    @contextmanager
    def unchanging_file(self) -> Iterator[BinaryIO]:
        """Yield the file for reading, inside a transaction that keeps writers out from its first query on."""
        # Closing any handle on a file drops all of the process's POSIX locks on it. So this one is closed
        # after the transaction ends, and before another thread can begin one.
        with self._lock, self.path.open("rb") as file, self.transaction():
            yield file

    @contextmanager
    def deleting_in_little_room(self) -> Iterator[None]:
        """For deletions that must work on a disk that is nearly full.

        Overwriting a row, as is usual here, first copies it into the journal. In this block its pages are
        only set free. Afterwards the file shrinks, a few pages at a time, until no free page is left.
        """
        with self._lock:
            self._set("auto_vacuum = INCREMENTAL", "secure_delete = FAST")
            try:
                yield
                self._shrink()
            finally:
                self._connection.execute("PRAGMA secure_delete = ON")
            self._set("auto_vacuum = FULL")

    def _shrink(self) -> None:
        step = _FIRST_STEP_PAGES
        while True:
            with self.transaction(write=True) as sql:
                if not sql.execute("PRAGMA freelist_count").fetchone()[0]:
                    return
                for _ in range(step):
                    sql.execute("PRAGMA incremental_vacuum(1)").fetchall()
            step += step // 2  # each step has made room for a larger one

    def _set(self, *pragmas: str) -> None:
        with self.transaction(write=True) as sql:
            for pragma in pragmas:
                sql.execute(f"PRAGMA {pragma}")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._connection.close()


def check_format(name: Path | str, version: int) -> None:
    """Raise an error unless this mDOC can read the format `version`."""
    if version > FORMAT:
        raise MdocError(
            tr(
                "{name} is in format {version}, and this mDOC reads up to {newest}: update mDOC",
                name=str(name),
                version=version,
                newest=FORMAT,
            )
        )
    if version < 1:
        raise Damaged(name, "the header")


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def _with_remedies(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into messages that name a remedy."""
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # the latter from a garbled table name
        remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        raise (MdocError(f"{path}: {tr(remedy)}") if remedy else Damaged(path, "the store")) from error
