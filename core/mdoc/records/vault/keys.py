"""One random key encrypts a store. A passphrase, a recovery code and a keystore each wrap a copy of it."""

import hashlib
import secrets
import unicodedata
from typing import Protocol

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.records.schema import bare_code, random_code
from mdoc.records.vault.database import Damaged, SqliteFile

MIN_PASSPHRASE = 8
PASSPHRASE_COST = 17  # scrypt's log2(N), which takes 128 MB; each wrapped copy records its own
_CODE_COST = 10  # 120 random bits need no stretching
_CODE_GROUPS = 6
_NONCE, _SALT, _CHECKSUM = 12, 16, 8  # bytes


class WrongSecret(MdocError):
    """The passphrase, recovery code or keystore does not open this store."""


class Keystore(Protocol):
    """A platform's key, which never leaves the device. `unwrap` raises WrongSecret if it cannot."""

    def wrap(self, key: bytes) -> bytes: ...

    def unwrap(self, wrapped: bytes) -> bytes: ...


Secret = str | Keystore


class Cipher:
    """AES-256-GCM. A body decrypts only under its own label, so rows cannot be swapped."""

    def __init__(self, key: bytes) -> None:
        self._aes = AESGCM(key)

    def seal(self, label: str, plain: bytes) -> bytes:
        nonce = secrets.token_bytes(_NONCE)
        return nonce + self._aes.encrypt(nonce, plain, label.encode())

    def unseal(self, label: str, sealed: bytes) -> bytes | None:
        """Return the decrypted bytes, or None if they were changed, or the key or label is wrong."""
        try:
            return self._aes.decrypt(sealed[:_NONCE], sealed[_NONCE:], label.encode())
        except (InvalidTag, TypeError, ValueError):  # damage can also change a cell's type or length
            return None


class Keys:
    """A store's key, and the passphrase, recovery code and keystore that unlock it."""

    def __init__(self, database: SqliteFile, key: bytes) -> None:
        self._database = database
        self._key = key
        self.cipher = Cipher(key)

    @classmethod
    def generate(cls, database: SqliteFile) -> "Keys":
        keys = cls(database, AESGCM.generate_key(256))
        keys._put("proof", keys.cipher.seal("proof", b""))
        return keys

    @classmethod
    def unlock(cls, database: SqliteFile, secret: Secret) -> "Keys":
        slots = _slots(database)
        if isinstance(secret, str):
            key = _unwrap(slots.get("recovery"), bare_code(secret))
            key = key or _unwrap(slots.get("passphrase"), secret)
            wrong = tr("wrong passphrase or recovery code: check it and try again")
        else:
            wrapped = slots.get("keystore")
            key = secret.unwrap(wrapped) if wrapped else None
            wrong = tr("this device's keystore does not open the store: use the passphrase or recovery code")
        intact = all(slots.values()) and {"proof", "recovery"} <= slots.keys()
        if key and len(key) == 32:
            proof = slots.get("proof")
            if not proof or Cipher(key).unseal("proof", proof) is not None:
                return cls(database, key)
        if not intact:
            raise MdocError(
                tr(
                    "{path}: a key is damaged: try another way to unlock it, or restore a backup",
                    path=str(database.path),
                )
            )
        raise WrongSecret(wrong)

    def accepts(self, secret: Secret) -> bool:
        """Return whether `secret` unlocks the store."""
        try:
            self.unlock(self._database, secret)
        except WrongSecret:
            return False
        return True

    def set_passphrase(self, passphrase: str) -> None:
        if len(passphrase.strip()) < MIN_PASSPHRASE:
            raise MdocError(tr("the passphrase is too short: use at least {n} characters", n=MIN_PASSPHRASE))
        self._put("passphrase", _wrap(self._key, passphrase, PASSPHRASE_COST))

    def set_keystore(self, keystore: Keystore | None) -> None:
        if keystore is None:
            with self._database.transaction(write=True) as sql:
                sql.execute("DELETE FROM keys WHERE slot = 'keystore'")
        else:
            self._put("keystore", keystore.wrap(self._key))

    def new_recovery_code(self) -> str:
        """Return a new recovery code, which replaces the last. It cannot be read again later."""
        code = random_code(_CODE_GROUPS)
        self._put("recovery", _wrap(self._key, bare_code(code), _CODE_COST))
        return code

    def check(self) -> None:
        if not all(_slots(self._database).values()):
            raise Damaged(self._database.path, "a key")

    def _put(self, slot: str, wrapped: bytes) -> None:
        with self._database.transaction(write=True) as sql:
            sql.execute("REPLACE INTO keys VALUES (?, ?)", (slot, _checksum(slot, wrapped) + wrapped))


def secrets_digest(database: SqliteFile) -> str:
    """Return a digest that changes whenever the passphrase or the recovery code does."""
    slots = _slots(database)
    return hashlib.sha256(repr((slots.get("passphrase"), slots.get("recovery"))).encode()).hexdigest()[:16]


def _slots(database: SqliteFile) -> dict[str, bytes | None]:
    """Return each wrapped key, or None for a damaged one. A checksum tells damage from a wrong passphrase."""
    with database.transaction() as sql:
        rows = sql.execute("SELECT slot, CAST(ifnull(wrapped, '') AS BLOB) FROM keys").fetchall()
    return {
        slot: stored[_CHECKSUM:] if stored[:_CHECKSUM] == _checksum(slot, stored[_CHECKSUM:]) else None
        for slot, stored in rows
    }


def _checksum(slot: str, wrapped: bytes) -> bytes:
    return hashlib.sha256(f"{slot}".encode() + wrapped).digest()[:_CHECKSUM]


def _wrap(key: bytes, secret: str, cost: int) -> bytes:
    header = bytes([cost]) + secrets.token_bytes(_SALT)
    return header + _stretched(secret, header).seal("key", key)


def _unwrap(wrapped: bytes | None, secret: str) -> bytes | None:
    if not wrapped or not 1 <= wrapped[0] <= 20:
        return None
    return _stretched(secret, wrapped[: 1 + _SALT]).unseal("key", wrapped[1 + _SALT :])


def _stretched(secret: str, header: bytes) -> Cipher:
    # Keyboards differ in how they encode an accent, and a phone's adds a space after a word.
    typed = unicodedata.normalize("NFKC", secret).strip().encode()
    return Cipher(Scrypt(salt=header[1:], length=32, n=2 ** header[0], r=8, p=1).derive(typed))
