"""An encrypted place for the app's own things: settings, models and the state of sync."""

import hmac

from mdoc.records.vault.rows import Vault


class Values:
    """A table of bytes by key, which is `store.values`."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._salt = vault.require("salt", "values")
        self._keys: dict[str, str] = {}  # by row name
        self.store_id = self._name("store id")  # random, and the same in every copy of this store

    def get(self, key: str) -> bytes | None:
        body = self._vault.get("value", self._name(key))
        return None if body is None else body.partition(b"\xff")[2]

    def put(self, key: str, value: bytes) -> None:
        body = key.encode() + b"\xff" + value  # UTF-8 never holds 0xFF
        self._vault.put("value", self._name(key), body)

    def delete(self, key: str) -> None:
        self._vault.delete("value", self._name(key))

    def items(self, prefix: str = "") -> list[tuple[str, bytes]]:
        """Return the keys that start with `prefix` and their values, sorted. Damaged ones are left out.

        It remembers each row's key, so that a large value under another prefix is decrypted only once.
        """
        found = []
        with self._vault.database.transaction():
            for name in self._vault.names("value"):
                if self._keys.get(name, prefix).startswith(prefix):
                    with self._vault.skipping_damage():
                        key, _, value = self._vault.require("value", name).partition(b"\xff")
                        self._keys[name] = key.decode()
                        found.append((self._keys[name], value))
        return sorted(item for item in found if item[0].startswith(prefix))

    def _name(self, key: str) -> str:
        """Return a key's row name. It is a hash, since row names are not encrypted."""
        return hmac.digest(self._salt, key.encode(), "sha256")[:16].hex()
