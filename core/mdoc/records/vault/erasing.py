"""Deleting all of a patient's rows, even on a full disk.

One small transaction deletes their records, and notes that their photos are to follow. Those go a few at a
time, so that the journal stays small. After a crash, the next opening of the store goes on from the note.
"""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mdoc.errors import MdocError
from mdoc.records.vault.rows import Vault

_RESERVE_BYTES = 2**20  # a file that holds this much of the disk free, for the journal of a deletion
_ROWS_AT_A_TIME = 16


@contextmanager
def erasing(vault: Vault, patient_id: str) -> Iterator[None]:
    """Delete the patient's rows. The block runs first, in the same transaction."""
    with suppress(OSError):
        _reserve(vault).unlink()
    try:
        with vault.database.transaction(write=True):
            yield
            rows = vault.rows_of(patient_id)
            for kind, name in rows:
                if kind != "picture":
                    vault.delete(kind, name)
            vault.put("erasure", patient_id, b"")
        vault.damage = [note for note in vault.damage if not any(name in note for _, name in rows)]
        _erase_noted(vault)
    finally:
        _keep_reserve(vault)


def resume(vault: Vault) -> None:
    """Finish any deletion that was cut short. If the store cannot be written, it must open all the same."""
    with suppress(MdocError):
        _erase_noted(vault)
    _keep_reserve(vault)


def _erase_noted(vault: Vault) -> None:
    for patient_id, _ in vault.revisions("erasure", -1):
        with vault.database.deleting_in_little_room():
            rows = vault.rows_of(patient_id)
            for start in range(0, len(rows), _ROWS_AT_A_TIME):
                with vault.database.transaction(write=True):
                    for row in rows[start : start + _ROWS_AT_A_TIME]:
                        vault.delete(*row)
        vault.delete("erasure", patient_id)


def _keep_reserve(vault: Vault) -> None:
    """Write the reserve file, unless the disk is so full that the next photo needs the room."""
    reserve = _reserve(vault)
    with suppress(OSError):
        whole = reserve.exists() and reserve.stat().st_size == _RESERVE_BYTES
        if not whole and shutil.disk_usage(reserve.parent).free > 4 * _RESERVE_BYTES:
            reserve.write_bytes(secrets.token_bytes(_RESERVE_BYTES))  # a filesystem may compress zeros away


def _reserve(vault: Vault) -> Path:
    return Path(f"{vault.database.path}-reserve")
