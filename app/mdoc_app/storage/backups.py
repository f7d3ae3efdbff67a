"""Backups, by hand and by themselves at each lock."""

import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.records.schema import now
from mdoc_app.hosts.documents import ChosenFile
from mdoc_app.hosts.host import Host
from mdoc_app.storage.clinic import Clinic

SUFFIX = ".mdoc-backup"
DAYS_KEPT = 5
PROFILE_KEY = "app/calibration/"
_READ_BACK_WAITS_S = (0, 1, 1)  # on Android, another app may store the file a moment after it is closed
_UNFINISHED = "backup-in-progress"  # this file holds the address of the backup being written


def write(clinic: Clinic, host: Host, folder: str, interrupt: threading.Event | None = None) -> str:
    """Write a backup into `folder`, and return its address. Daily backups go there from now on."""
    values = clinic.store.values
    for path in host.rig.profiles.folder.glob("*.json"):
        with suppress(MdocError, OSError):  # a full disk or a damaged profile must not stop the backup
            if not values.get(PROFILE_KEY + path.stem):
                values.put(PROFILE_KEY + path.stem, path.read_bytes())
    # On Android a file has its name from the start, so one that a kill cut short would pass for a backup.
    unfinished = host.folder / _UNFINISHED
    with suppress(OSError):
        if cut_short := unfinished.read_text("utf-8"):
            host.disk.remove(cut_short)
    address, document = host.disk.create(folder, f"mDOC {now():%Y-%m-%d %H%M%S}{SUFFIX}")
    try:
        with ExitStack() as finish:
            finish.callback(_forget, unfinished)
            with suppress(OSError):
                unfinished.write_text(address, "utf-8")
            file, reopen = finish.enter_context(document.open()), partial(host.disk.document, address)
            checked = _CheckedBackupFile(file, finish, reopen, interrupt or threading.Event())
            clinic.store.back_up(cast(BinaryIO, checked))
    except BaseException:
        host.disk.remove(address)
        raise
    with suppress(MdocError):  # the backup is whole all the same
        clinic.prefer(backup_folder=folder)
    return address


def write_daily(clinic: Clinic, host: Host, interrupt: threading.Event) -> None:
    """Back up as the app locks. If that fails, Today goes on saying what is not backed up."""
    store, preferences, today = clinic.store, clinic.preferences, now().date()
    if store.damage and today in preferences.daily_backup_dates.values():
        return  # no backup is removed while there is damage, so make only one a day
    with suppress(MdocError, OSError):
        if not (preferences.backup_folder and store.not_backed_up()):
            return
        address = write(clinic, host, preferences.backup_folder, interrupt)
        clinic.prefer(daily_backup_dates=preferences.daily_backup_dates | {address: today})
        _remove_old_backups(clinic, host, interrupt)


def _remove_old_backups(clinic: Clinic, host: Host, interrupt: threading.Event) -> None:
    """Remove the daily backups, except for the last one of each of the last few days."""
    made = clinic.preferences.daily_backup_dates
    last_of_each_day = {day: address for address, day in made.items()}.values()
    kept = [address for address in made if address in last_of_each_day][-DAYS_KEPT:]
    # Check the store first: if it is damaged, an old backup may be the last sound one.
    if len(kept) < len(made) and not clinic.store.check(interrupt):
        for address in made.keys() - kept:
            host.disk.remove(address)
        clinic.prefer(daily_backup_dates={address: made[address] for address in kept})


def _forget(note: Path) -> None:
    with suppress(OSError):
        note.unlink()


class _CheckedBackupFile:
    """A backup's file. `flush` finishes it and reads it back, since the store then counts it as a backup."""

    def __init__(
        self, file: BinaryIO, finish: ExitStack, reopen: Callable[[], ChosenFile], interrupt: threading.Event
    ) -> None:
        self._file, self._finish, self._reopen, self._interrupt = file, finish, reopen, interrupt
        self._written = hashlib.sha256()

    def write(self, data: bytes) -> int:
        self._stop_if_interrupted()
        self._written.update(data)
        return self._file.write(data)

    def flush(self) -> None:
        self._file.flush()
        if self._file.seekable():  # on Android it may be a pipe to another app
            os.fsync(self._file.fileno())
        self._finish.close()
        for seconds in _READ_BACK_WAITS_S:
            self._interrupt.wait(seconds)
            if self._reads_back():
                return
        raise MdocError(tr("the backup could not be read back, so it does not count: choose another folder"))

    def _reads_back(self) -> bool:
        found = hashlib.sha256()
        with suppress(MdocError, OSError), self._reopen().open() as file:
            while not self._interrupt.is_set() and (chunk := file.read(2**20)):
                found.update(chunk)
        self._stop_if_interrupted()
        return found.digest() == self._written.digest()

    def _stop_if_interrupted(self) -> None:
        if self._interrupt.is_set():
            raise MdocError(tr("the backup was interrupted"))
