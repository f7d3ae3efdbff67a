"""Encrypted rows. Only a row's kind, its random id, its patient's id and its revision are not encrypted."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import Field

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.records.schema import Record
from mdoc.records.vault.database import Damaged, Missing, SqliteFile
from mdoc.records.vault.keys import Cipher

_PUT = "REPLACE INTO sealed VALUES (?, ?, ?, ?, ?)"
_ONE = "FROM sealed WHERE kind = ? AND id = ?"


class Ledger(Record):
    """The store's own counters, kept in one encrypted row."""

    simulated: bool = False
    revision: int = 0  # the last that was given out
    backed_up: int = 0  # the last that is in a backup
    backed_up_secrets: str = ""  # the `secrets_digest` of that backup
    rows: dict[str, int] = Field(default_factory=dict)  # of each kind, so that a row cannot vanish unnoticed


class Vault:
    """A table of encrypted rows, found by kind and name. `damage` lists those that failed to decrypt."""

    def __init__(self, database: SqliteFile, cipher: Cipher) -> None:
        self.database = database
        self.cipher = cipher
        self.damage: list[str] = []

    def ledger(self) -> Ledger:
        return Ledger.model_validate_json(self.require("ledger", "main"))

    def set_ledger(self, ledger: Ledger) -> None:
        self._write("ledger", "main", ledger.model_dump_json().encode(), "", 0)

    def next_revision(self) -> int:
        with self.database.transaction(write=True):
            ledger = self.ledger()
            revision = ledger.revision + 1
            self.set_ledger(ledger.replace(revision=revision))
        return revision

    def put(self, kind: str, name: str, body: bytes, patient: str = "", revision: int = 0) -> None:
        with self.database.transaction(write=True) as sql:
            if sql.execute(f"SELECT 1 {_ONE}", (kind, name)).fetchone() is None:
                self._count(kind, 1)
            self._write(kind, name, body, patient, revision)

    def get(self, kind: str, name: str) -> bytes | None:
        with self.database.transaction() as sql:
            row = sql.execute(f"SELECT patient, revision, body {_ONE}", (kind, name)).fetchone()
        return None if row is None else self._unseal(kind, name, *row)

    def require(self, kind: str, name: str) -> bytes:
        """Like `get`, but a row that is not there raises `Missing`."""
        body = self.get(kind, name)
        if body is None:
            raise Missing(self.database.path, f"{kind} {name}")
        return body

    def scan(self, kind: str) -> list[tuple[str, bytes]]:
        """Return the name and body of each undamaged row of a kind, the last changed first."""
        query = "SELECT id, patient, revision, body FROM sealed WHERE kind = ? ORDER BY revision DESC"
        with self.database.transaction() as sql:
            rows = sql.execute(query, (kind,)).fetchall()
            self._check_count(kind, len(rows))
        sound = []
        for name, patient, revision, sealed in rows:
            try:  # not `skipping_damage`, which would double the time of a search
                sound.append((name, self._unseal(kind, name, patient, revision, sealed)))
            except Damaged as error:
                self._note_damage(error)
        return sound

    def names(self, kind: str) -> list[str]:
        with self.database.transaction():
            rows = self.revisions(kind, -1)
            self._check_count(kind, len(rows))
        return [name for name, _ in rows]

    def revisions(self, kind: str, after: int) -> list[tuple[str, int]]:
        """Return the name and revision of each row of a kind whose revision is above `after`, in order."""
        query = "SELECT id, revision FROM sealed WHERE kind = ? AND revision > ? ORDER BY revision"
        with self.database.transaction() as sql:
            return sql.execute(query, (kind, after)).fetchall()

    def delete(self, kind: str, name: str) -> None:
        with self.database.transaction(write=True) as sql:
            if sql.execute(f"DELETE {_ONE}", (kind, name)).rowcount:
                self._count(kind, -1)

    def delete_all_of(self, patient: str) -> None:
        with self.database.transaction(write=True) as sql:
            for row in sql.execute("SELECT kind, id FROM sealed WHERE patient = ?", (patient,)).fetchall():
                self.delete(*row)

    def rows_of(self, patient: str) -> list[tuple[str, str]]:
        """Return the kind and name of each of a patient's rows."""
        with self.database.transaction() as sql:
            return sql.execute("SELECT kind, id FROM sealed WHERE patient = ?", (patient,)).fetchall()

    def changed_after(self, revision: int) -> list[tuple[str, str]]:
        """Return the kind and patient of each row that has a higher revision."""
        query = "SELECT kind, patient FROM sealed WHERE kind = ? AND revision > ?"
        with self.database.transaction() as sql:
            return [row for kind in self.ledger().rows for row in sql.execute(query, (kind, revision))]

    def damaged(self, kind: str) -> list[str]:
        """Return the names of the rows of a kind that cannot be read."""
        with self.database.transaction():
            sound = {name for name, _ in self.scan(kind)}
            return [name for name in self.names(kind) if name not in sound]

    def check(self, interrupt: threading.Event) -> None:
        """Read every row, each in a transaction of its own so that other threads get their turn."""
        with self.skipping_damage(), self.database.transaction() as sql:
            if sql.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise Damaged(self.database.path, "the store")
        for kind in self.ledger().rows:
            with self.skipping_damage():
                for name in self.names(kind):
                    if interrupt.is_set():
                        raise MdocError(tr("the check was interrupted"))
                    with self.skipping_damage():
                        self.get(kind, name)

    @contextmanager
    def skipping_damage(self) -> Iterator[None]:
        """Leave the block at a damaged row and add it to `damage`, so that it does not hide the others."""
        try:
            yield
        except Damaged as error:
            self._note_damage(error)

    def _note_damage(self, error: Damaged) -> None:
        if str(error) not in self.damage:
            self.damage.append(str(error))

    def _check_count(self, kind: str, found: int) -> None:
        """Note damage if the ledger counts another number of rows than was found."""
        if found != self.ledger().rows.get(kind, 0):
            self._note_damage(Damaged(self.database.path, f"the list of each {kind}"))

    def _count(self, kind: str, change: int) -> None:
        ledger = self.ledger()
        self.set_ledger(ledger.replace(rows=ledger.rows | {kind: ledger.rows.get(kind, 0) + change}))

    def _write(self, kind: str, name: str, body: bytes, patient: str, revision: int) -> None:
        sealed = self.cipher.seal(f"{kind}/{name}/{patient}/{revision}", body)
        with self.database.transaction(write=True) as sql:
            sql.execute(_PUT, (kind, name, patient, revision, sealed))

    def _unseal(self, kind: str, name: str, patient: str, revision: int, sealed: bytes) -> bytes:
        body = self.cipher.unseal(f"{kind}/{name}/{patient}/{revision}", sealed)
        if body is None:
            raise Damaged(self.database.path, f"{kind} {name}")
        return body
