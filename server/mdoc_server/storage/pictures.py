"""An exam's pictures: a folder of encrypted files, each named by the SHA-256 of the picture."""

import hashlib
import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from mdoc.files import sync_folder, write_atomically
from mdoc.records.vault.keys import Cipher
from mdoc_server.errors import Refused
from mdoc_server.storage.shredding import shred

_HEADER = b"mDOC picture 2\n"
_DAMAGED = "damaged"  # a folder of empty files, each named for a picture that a phone should send again


class DamagedPicture(Refused):
    """The stored file is changed or gone."""

    def __init__(self) -> None:
        super().__init__(409, "This photo is damaged on the server. The phones are asked to send it again.")


class Pictures:
    """The pictures of one exam."""

    def __init__(self, data: Path, clinic_id: int, exam_uid: str, cipher: Cipher) -> None:
        self.folder = data / f"pictures/{clinic_id}/{exam_uid[:2]}/{exam_uid}"
        self._data = data
        self._exam = f"{clinic_id}-{exam_uid}"
        self._cipher = cipher

    def held(self) -> set[str]:
        """Return the names of all files in the folder, also of damaged and half-written ones."""
        try:
            return set(os.listdir(self.folder))  # noqa: PTH208 (each upload calls this, and needs no paths)
        except FileNotFoundError:
            return set()

    def missing(self, named: Collection[str]) -> set[str]:
        """Return those of `named` that are absent or damaged. It reads each one that is present."""
        held = self.held()
        lacking = {name for name in named if name not in held or self._decrypted(name) is None}
        self.forget_damage(but=lacking)
        return lacking

    def read(self, sha256: str) -> bytes:
        content = self._decrypted(sha256)
        if content is None:
            self.note_damage(sha256)
            raise DamagedPicture
        return content

    def write(self, sha256: str, content: bytes) -> None:
        write_atomically(self.folder / sha256, _HEADER + self._cipher.seal(sha256, content))
        self._damage_note(sha256).unlink(missing_ok=True)

    def note_damage(self, name: str) -> None:
        with suppress(OSError):  # on a full disk, the next reading notes it
            self._damage_note(name).parent.mkdir(mode=0o700, exist_ok=True)
            self._damage_note(name).touch()

    def keep_only(self, wanted: Collection[str]) -> None:
        """Delete all other pictures, and half-written files that are over an hour old."""
        for name in self.held().difference(wanted):
            path = self.folder / name
            with suppress(FileNotFoundError):
                if not name.startswith(".") or path.stat().st_mtime < time.time() - 3600:
                    shred(path)

    def delete(self) -> None:
        """Delete the folder. An upload that writes into it meanwhile then deletes its own picture."""
        for name in self.held():
            shred(self.folder / name)
        self.forget_damage()
        with suppress(OSError):
            self.folder.rmdir()
            sync_folder(self.folder.parent)

    def write_checked(self, name: str, content: bytes) -> None:
        """Store a picture from a backup or from format 1. One with a wrong checksum is kept as damaged."""
        if hashlib.sha256(content).hexdigest() == name:
            self.write(name, content)
        else:
            write_atomically(self.folder / name, _HEADER + self._cipher.seal("damaged", content))
            self.note_damage(name)

    def encrypt_plain_files(self) -> None:
        """Each file is replaced whole, so this can be killed and run again."""
        for name in self.held():
            path = self.folder / name
            if name.startswith("."):
                path.unlink()
            elif not (content := path.read_bytes()).startswith(_HEADER):
                self.write_checked(name, content)

    def _decrypted(self, sha256: str) -> bytes | None:
        try:
            stored = (self.folder / sha256).read_bytes()
        except FileNotFoundError:
            return None
        return self._cipher.unseal(sha256, stored[len(_HEADER) :])

    def _damage_note(self, name: str) -> Path:
        return self._data / f"{_DAMAGED}/{self._exam}-{name}"

    def forget_damage(self, but: Collection[str] = ()) -> None:
        for clinic, uid, name in damaged_pictures(self._data):
            if f"{clinic}-{uid}" == self._exam and name not in but:
                self._damage_note(name).unlink(missing_ok=True)


def damaged_pictures(data: Path) -> set[tuple[int, str, str]]:
    """Return the clinic, the exam and the name of each picture that is known to be damaged."""
    try:
        notes = [path.name.split("-") for path in (data / _DAMAGED).iterdir()]
    except FileNotFoundError:
        return set()
    return {(int(note[0]), note[1], note[2]) for note in notes if len(note) == 3}
