"""A key for each patient, in a small file that is destroyed when the patient is deleted.

A database keeps deleted rows in its files for a while. Without the patient's key, they cannot be read.
A file holds random bytes, which make a key only together with the server's.
"""

import os
import secrets
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import partial
from pathlib import Path

from mdoc.files import PRIVATE_FILE, sync_folder
from mdoc.records.vault.keys import Cipher
from mdoc_server.storage.keys import ServerKey
from mdoc_server.storage.shredding import shred

_BYTES = 32


class CannotDecrypt(Exception):
    """The patient's key is destroyed, or the key or the encrypted value is damaged."""


class PatientKeys:
    """No key is cached, so one that a worker destroys is gone for all workers."""

    def __init__(self, folder: Path, server_key: ServerKey) -> None:
        self.folder = folder
        self._server_key = server_key

    def make(self, clinic_id: int, study_code: str) -> bool:
        """Put a patient's key on the disk ahead of a transaction, which then need not wait for that.

        Return whether it is new.
        """
        name = self._name(clinic_id, study_code)
        is_new = not (self.folder / name).exists()
        self._make(name)
        return is_new

    def encrypt(self, clinic_id: int, study_code: str, plain: bytes) -> str:
        """Return the name of the patient's key, a colon, and the encrypted bytes in base64."""
        name = self._name(clinic_id, study_code)
        sealed = self._cipher(self._read_or_make(name)).seal(name, plain)
        return f"{name}:{b64encode(sealed).decode()}"

    def decrypt(self, stored: str) -> bytes:
        name, _, sealed = stored.partition(":")
        try:
            plain = self._cipher(self._read(name)).unseal(name, b64decode(sealed))
        except (FileNotFoundError, ValueError) as error:
            raise CannotDecrypt from error
        if plain is None:
            raise CannotDecrypt
        return plain

    def destroy(self, clinic_id: int, study_code: str) -> None:
        shred(self.folder / self._name(clinic_id, study_code))
        sync_folder(self.folder)

    def _name(self, clinic_id: int, study_code: str) -> str:
        return self._server_key.derive(f"name of patient {clinic_id} {study_code}".encode())[:16].hex()

    def _cipher(self, random: bytes) -> Cipher:
        return self._server_key.cipher(b"patient " + random)

    def _read(self, name: str) -> bytes:
        with (self.folder / name).open("rb", buffering=0) as file:
            return file.read(_BYTES)

    def _read_or_make(self, name: str) -> bytes:
        with suppress(FileNotFoundError):
            if len(random := self._read(name)) == _BYTES:
                return random
        self._make(name)
        return self._read(name)

    def _make(self, name: str) -> None:
        """Write a key unless it exists. Sync it either way, as another thread may have just written it."""
        with open(self.folder / name, "ab", opener=partial(os.open, mode=PRIVATE_FILE)) as file:
            if file.tell() < _BYTES:  # if two append at once, both then use the bytes that came first
                file.write(secrets.token_bytes(_BYTES))
                file.flush()
            os.fsync(file.fileno())
        sync_folder(self.folder)
