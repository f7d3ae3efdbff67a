"""A backup's file: a zip of a plain header, and of encrypted tables, pictures, models and patients' keys.

The last entry lists all the others, so a zip whose directory has lost one is refused.
"""

import json
import secrets
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel, Field

from mdoc.errors import MdocError
from mdoc_server.storage.database import refuse_if_newer
from mdoc_server.storage.keys import ServerKey

FORMAT = 2
ROWS_AT_A_TIME = 500
Rows = list[dict[str, Any]]
_HEADER, _CONTENTS = "mdoc-server-backup.json", "contents"
# What `zipfile` raises for one changed byte or another.
_DAMAGE = (BadZipFile, KeyError, ValueError, EOFError, OSError, OverflowError, RuntimeError, zlib.error)


class Header(BaseModel):
    format: int
    revision: str = Field("", alias="schema")  # of the database's tables
    key_id: str = ""
    key_file: str | None = None
    salt: str = ""  # gives each backup a key of its own, so that no entry can pose as another backup's


class Writer:
    """Writes a backup. It is whole only after `finish`."""

    def __init__(self, file: BinaryIO, key: ServerKey, revision: str, key_file: Path | None) -> None:
        named, salt = str(key_file) if key_file else None, secrets.token_hex(16)
        header = Header(format=FORMAT, schema=revision, key_id=key.id, key_file=named, salt=salt)
        self._zip = ZipFile(file, "w")
        self._zip.writestr(_HEADER, header.model_dump_json(by_alias=True))
        self._cipher = key.cipher(f"backup {salt} {revision}".encode())

    def write(self, name: str, content: bytes) -> None:
        self._zip.writestr(name, self._cipher.seal(name, content))

    def write_rows(self, table: str, batches: Iterator[Rows]) -> None:
        for number, rows in enumerate(batches):
            self.write(f"tables/{table}/{number}", zlib.compress(json.dumps(rows).encode(), 1))

    def finish(self) -> None:
        self.write(_CONTENTS, json.dumps(self._zip.namelist()).encode())

    def close(self) -> None:
        self._zip.close()


class Reader:
    """Reads either format. Any damage raises MdocError."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file, self._path = file, path
        with self._explained():
            self._zip = ZipFile(file)
            self.header = Header.model_validate_json(self._zip.read(_HEADER))
        if self.header.format > FORMAT:
            raise MdocError(f"{path} is from a newer mDOC: upgrade mDOC")
        refuse_if_newer(self.header.revision)
        self.is_plain = self.header.format == 1
        self.names: list[str] = []

    def unlock(self, key: ServerKey) -> None:
        """Check that no entry is lost, and fill `names`."""
        self._cipher = key.cipher(f"backup {self.header.salt} {self.header.revision}".encode())
        if self.is_plain:
            self._check_plain_directory()
            self.names = self._zip.namelist()
        else:
            self.names = json.loads(self.read(_CONTENTS))

    def read(self, name: str) -> bytes:
        with self._explained():
            stored = self._zip.read(name)
            content = stored if self.is_plain else self._cipher.unseal(name, stored)
            if content is None:
                raise BadZipFile
        return content

    def rows(self, table: str) -> Iterator[Rows]:
        if self.is_plain:
            with self._explained(), self._zip.open(f"tables/{table}.jsonl") as lines:
                while rows := [json.loads(line) for line in islice(lines, ROWS_AT_A_TIME)]:
                    yield rows
        else:
            for name in self.names:
                if name.startswith(f"tables/{table}/"):
                    yield json.loads(zlib.decompress(self.read(name)))

    def _check_plain_directory(self) -> None:
        """Format 1 has no list of entries, so check the zip's own count, and each entry's second header."""
        with self._explained():
            self._file.seek(-12, 2)
            (count,) = struct.unpack("<H", self._file.read(2))
            if count != min(len(self._zip.infolist()), 0xFFFF):
                raise BadZipFile
            for entry in self._zip.infolist():
                self._zip.open(entry).close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise MdocError(f"{self._path} is damaged, or is no server's backup: use another copy") from error
