"""Decrypted rows in memory, so that a list of 10,000 patients rereads only those who have changed."""

from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from mdoc.records.vault.database import Damaged
from mdoc.records.vault.rows import Vault

T = TypeVar("T")

_MANY = 200  # changed rows, from which on one scan is faster than reading each


class RowCache(Generic[T]):
    """Holds `read(name, body)` for each row of one kind. A row that changes must get a new revision."""

    def __init__(self, vault: Vault, kind: str, read: Callable[[str, bytes], T]) -> None:
        self._vault, self._kind, self._read = vault, kind, read
        self.clear()

    def clear(self) -> None:
        self._count, self._read_up_to = 0, 0  # of rows, and the store's revision, at the last look
        self._revisions: dict[str, int] = {}
        self._values: dict[str, T] = {}

    def rows(self) -> Mapping[str, T]:
        """Return the values by row name, the last changed first.

        The same object is returned until a row changes.
        """
        with self._vault.database.transaction():
            ledger = self._vault.ledger()
            count = ledger.rows.get(self._kind, 0)
            if count != self._count or self._vault.revisions(self._kind, after=self._read_up_to):
                self._refresh(count)
            self._count, self._read_up_to = count, ledger.revision
            return self._values

    def _refresh(self, count: int) -> None:
        revisions = dict(reversed(self._vault.revisions(self._kind, -1)))
        changed = {name for name, revision in revisions.items() if self._revisions.get(name) != revision}
        # A scan also reports a row that has vanished.
        whole = len(changed) > _MANY or len(revisions) != count
        bodies = dict(self._vault.scan(self._kind)) if whole else {}
        values = {}
        for name in revisions:
            if name in self._values and name not in changed:
                values[name] = self._values[name]
                continue
            try:
                body = bodies[name] if name in bodies else self._vault.require(self._kind, name)
                values[name] = self._read(name, body)
            except Damaged:
                with self._vault.skipping_damage():  # entering it for every row would double the time
                    raise
        self._revisions, self._values = revisions, values
