"""Column types that encrypt on the way into the database, and decrypt on the way out.

Whatever is clinical goes under the patient's own key, so that destroying that key makes it unreadable.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from weakref import WeakKeyDictionary

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from sqlalchemy import Dialect, Engine, Text, TypeDecorator

from mdoc_server.errors import Refused
from mdoc_server.storage.keys import ServerKey
from mdoc_server.storage.patient_keys import CannotDecrypt, PatientKeys

_BLOCK = 32  # bytes
_PAD = b"\xff"  # which UTF-8 never holds


@dataclass(frozen=True)
class OfPatient:
    """What is written to a column under a patient's key: the text, and whose key encrypts it."""

    clinic_id: int
    study_code: str
    text: str


class Ciphers:
    """All that one server encrypts with."""

    def __init__(self, key: ServerKey, patient_keys: Path) -> None:
        self.pictures = key.cipher(b"pictures")
        self.patients = PatientKeys(patient_keys, key)
        self._siv = AESSIV(key.derive(b"columns 1") + key.derive(b"columns 2"))
        self.decrypt = lru_cache(2**16)(self._decrypt)  # a page reads the same few values many times
        # The statistics read thousands of patients, and would open a key file for each on every visit.
        self.patient_value = lru_cache(2**17)(self._patient_value)

    def use_for(self, engine: Engine) -> None:
        _CIPHERS[engine.dialect] = self

    def encrypt(self, text: str) -> str:
        """Encrypt with the server's key. Equal texts give equal results."""
        return b64encode(self._siv.encrypt(_padded(text, _BLOCK), None)).decode()

    def encrypt_for_patient(self, value: OfPatient, block: int = _BLOCK) -> str:
        return self.patients.encrypt(value.clinic_id, value.study_code, _padded(value.text, block))

    def patient_text(self, stored: str) -> str | None:
        """Decrypt with a patient's key. Return None if the key is destroyed or damaged."""
        try:
            return self.patients.decrypt(stored).rstrip(_PAD).decode()
        except CannotDecrypt:
            return None

    def _patient_value(self, stored: str, parse: Callable[[str], object]) -> object:
        return parse(self.patients.decrypt(stored).rstrip(_PAD).decode())

    def _decrypt(self, stored: str) -> str:
        try:
            return self._siv.decrypt(b64decode(stored), None).rstrip(_PAD).decode()
        except (InvalidTag, ValueError) as error:
            raise Refused(500, "The server's database is damaged: restore a backup.") from error


def _padded(text: str, block: int) -> bytes:
    """Fill a text up to whole blocks, or its length would tell which of a few choices it is."""
    plain = text.encode()
    return plain + _PAD * (block - len(plain) % block)


# A column type is told only the dialect, of which each engine has its own.
_CIPHERS: WeakKeyDictionary[Dialect, Ciphers] = WeakKeyDictionary()


class Encrypted(TypeDecorator[str]):
    """Text under the server's key. Equal texts stay equal, so SQL can match, join and group by it.

    SQL cannot sort it or search inside it. It outlasts a patient's deletion, so it is for nothing clinical.
    """

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else _CIPHERS[dialect].encrypt(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else _CIPHERS[dialect].decrypt(value)


class PatientText(TypeDecorator[object]):
    """Text under one patient's key. Write an `OfPatient`; read a `str`, or None once the key is gone."""

    impl = Text
    cache_ok = True
    block = _BLOCK

    def process_bind_param(self, value: object, dialect: Dialect) -> str | None:
        if value is None:
            return None
        if not isinstance(value, OfPatient):
            raise TypeError("this column takes an OfPatient, which says whose key to use")
        return _CIPHERS[dialect].encrypt_for_patient(value, self.block)

    def process_result_value(self, value: str | None, dialect: Dialect) -> object:
        return None if value is None else _CIPHERS[dialect].patient_text(value)


class PatientValue(PatientText):
    """A short value under one patient's key. `parse` reads its text, and the result is cached.

    Use it only in rows that are deleted with the patient. All values under `block` bytes look equally long.
    """

    cache_ok = True

    def __init__(self, parse: Callable[[str], object], block: int = _BLOCK) -> None:
        super().__init__()
        self.parse = parse
        self.block = block

    def process_result_value(self, value: str | None, dialect: Dialect) -> object:
        try:
            return None if value is None else _CIPHERS[dialect].patient_value(value, self.parse)
        except CannotDecrypt:
            return None
