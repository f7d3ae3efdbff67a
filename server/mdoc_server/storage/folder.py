"""The data folder: what it holds, and making sure that it goes with the database."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, select, update

from mdoc.errors import MdocError
from mdoc.files import PRIVATE_FILE, PRIVATE_FOLDER, make_folder, sync_folder, write_atomically
from mdoc_server.storage.database import SQLITE_FILE, ServerDatabase
from mdoc_server.storage.tables import installation


class DataFolder:
    def __init__(self, path: Path, database: ServerDatabase) -> None:
        self.path = path
        self.patient_keys = path / "keys"
        self._database = database
        self._parts = (path / "pictures", path / "models", self.patient_keys)
        self._restoring = path / "restore-unfinished"
        # A PostgreSQL database and its folder hold the same random id, the epoch, to detect a mix-up.
        self._epoch = path / "postgresql-epoch"
        self._new_epoch = path / "postgresql-epoch.new"  # renamed once the database has committed

    def has_server(self) -> bool:
        return (self.path / SQLITE_FILE).exists() or self._epoch.exists()

    def make(self) -> None:
        """Make the folder and its parts, and close them to other users, even if they were copied here."""
        data, sqlite = self.path, self.path / SQLITE_FILE
        if self._database.is_sqlite and self._epoch.exists():
            raise MdocError(f"{data} belongs to a PostgreSQL database: add --database, or use other --data")
        if not self._database.is_sqlite and sqlite.exists():
            raise MdocError(f"{data} holds a SQLite server: to move it, restore its backup into other --data")
        for folder in (data, *self._parts):
            make_folder(folder, PRIVATE_FOLDER)
        if self._database.is_sqlite and not sqlite.exists():
            sqlite.touch(PRIVATE_FILE)
        for path in (*self._parts, *data.glob(f"{SQLITE_FILE}*")):
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)

    def empty(self) -> None:
        for folder in self._parts:
            shutil.rmtree(folder, ignore_errors=True)
        self.make()

    def check_database(self, db: Connection, is_empty: bool) -> None:
        """Refuse a database that is another folder's, or that is empty because a restore was cut short."""
        if is_empty and self._restoring.exists():
            raise MdocError(f"a restore into {self.path} did not finish: run mdoc server restore again")
        if self._database.is_sqlite or (is_empty and not self._epoch.exists()):
            return
        epoch = None if is_empty else db.scalar(select(installation.c.epoch))
        file = self._epoch if self._epoch.exists() else self._new_epoch
        if not file.exists() or file.read_text() != epoch:
            raise MdocError(
                f"{self.path} is not the folder of {self._database.engine.url}: check --data and --database"
            )

    def tie_to(self, db: Connection) -> None:
        """Give the folder and a new database the same epoch. Call `note_commit` after the commit."""
        epoch = secrets.token_hex(8)
        db.execute(update(installation).values(epoch=epoch))
        if not self._database.is_sqlite:
            write_atomically(self._new_epoch, epoch.encode(), PRIVATE_FILE)

    def note_commit(self) -> None:
        """Record that set-up or a restore has finished, once the database is known to be this folder's."""
        if self._new_epoch.exists() and not self._epoch.exists():
            self._new_epoch.replace(self._epoch)
        self._restoring.unlink(missing_ok=True)
        sync_folder(self.path)

    @contextmanager
    def restoring(self) -> Iterator[None]:
        """Mark the folder during a restore. After a kill, the mark allows a retry and stops the server."""
        is_retry = self._restoring.exists()
        has_files = any(next(part.glob("*"), None) for part in self._parts)
        if self._epoch.exists() or (has_files and not is_retry):
            raise MdocError(f"{self.path} holds a server already: restore into a new folder, with --data")
        make_folder(self.path, PRIVATE_FOLDER)
        self._restoring.touch(PRIVATE_FILE)
        sync_folder(self.path)
        try:
            self.make()
            yield
        except MdocError:  # a refusal leaves the folder unmarked, as it found it
            if not is_retry:
                self._restoring.unlink()
            raise
