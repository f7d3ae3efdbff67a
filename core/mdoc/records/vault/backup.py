"""Write and restore backups.

A backup is a line that names the format, the store's file as it is, a SHA-256 of that file, and an
authentication tag on the SHA-256.
"""

import hashlib
import os
import re
import shutil
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mdoc.errors import MdocError
from mdoc.files import atomic_file
from mdoc.language import tr
from mdoc.records.vault.database import FORMAT, Damaged, SqliteFile, check_format
from mdoc.records.vault.keys import Keys, secrets_digest
from mdoc.records.vault.rows import Vault

_DIGEST, _SEAL = 32, 28  # bytes
_CHUNK = 1 << 20


class Contents(NamedTuple):
    """What a backup holds: all changes up to a revision, under the secrets that have this digest."""

    revision: int
    secrets: str


def contents(vault: Vault) -> Contents:
    """Return what a backup made now would hold."""
    return Contents(vault.ledger().revision, secrets_digest(vault.database))


def write(vault: Vault, target: BinaryIO) -> Contents:
    """Write a backup to a stream, and return what it holds."""
    with vault.database.unchanging_file() as source:
        written = contents(vault)
        digest = hashlib.sha256()
        target.write(b"mDOC backup %d\n" % FORMAT)
        while chunk := source.read(_CHUNK):
            digest.update(chunk)
            target.write(chunk)
    target.write(digest.digest() + vault.cipher.seal(f"backup/{digest.hexdigest()}", b""))
    target.flush()
    return written


def is_earlier_backup(vault: Vault, path: Path) -> bool:
    """Return True if `path` is a backup of this store, and False if it is absent or empty.

    Any other file raises an error, since it may be the only copy of another phone's records.
    """
    if not (path.exists() and (size := path.stat().st_size)):
        return False
    with path.open("rb") as file:
        file.seek(max(0, size - _DIGEST - _SEAL))
        digest, seal = file.read(_DIGEST), file.read()
    if vault.cipher.unseal(f"backup/{digest.hex()}", seal) is None:
        raise MdocError(
            tr("{path} exists and is no backup of this store: choose another name", path=str(path))
        )
    return True


def restore(source: BinaryIO, name: str, path: Path, secret: str, salvage: bool) -> None:
    """Write a backup's store to `path`, but only if the backup is whole or `salvage` accepts the rest."""
    header = re.fullmatch(rb"mDOC backup ([1-9]\d{0,8})\n", source.readline(32))
    if not header:
        raise MdocError(tr("{name} is damaged or is not an mDOC backup: choose another file", name=name))
    check_format(name, int(header[1]))
    changed = MdocError(
        tr("{name} is damaged or cut short: restore another copy, or salvage this one", name=name)
    )
    with atomic_file(path) as file:
        shutil.copyfileobj(source, file, _CHUNK)
        file.flush()
        with Path(file.name).open("rb") as copy:
            size = copy.seek(max(0, file.tell() - _DIGEST - _SEAL))
            written, seal = copy.read(_DIGEST), copy.read()
            os.ftruncate(file.fileno(), size)
            copy.seek(0)
            digest = hashlib.file_digest(copy, "sha256")
        if digest.digest() != written:
            if not salvage:
                raise changed
            file.seek(size)  # in a backup that was cut short, those last bytes are the store's
            file.write(written + seal)
            file.flush()
        try:
            with closing(SqliteFile.open(Path(file.name))) as database:
                cipher = Keys.unlock(database, secret).cipher
                Vault(database, cipher).ledger()
        except Damaged as error:
            raise MdocError(
                tr("{name} is damaged beyond salvage: restore another copy", name=name)
            ) from error
        if cipher.unseal(f"backup/{digest.hexdigest()}", seal) is None and not salvage:
            raise changed
