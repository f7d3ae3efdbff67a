"""Backups, by hand and by themselves at each lock, and restoring one in place of the store."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, cast

from mdoc.errors import MdocError
from mdoc.records.database import Damaged
from mdoc.records.schema import now
from mdoc.records.store import FILE_NAME, Store
from mdoc_app.clinic import Clinic
from mdoc_app.host import Document, Host
from mdoc_device.calibration.profile import Profile

SUFFIX = ".mdoc-backup"
DAILY_KEPT = 5
_STAGE = "restoring"
_PROFILE = "app/calibration/"


def write(clinic: Clinic, host: Host, folder: str, interrupt: threading.Event | None = None) -> str:
    """A new file in `folder`, which the daily backups go to from now on. Gives the file's address."""
    values = clinic.store.values
    for path in host.rig.profiles.folder.glob("*.json"):
        with suppress(MdocError, OSError):  # a full disk or a damaged copy must not hold the exams back
            if not values.get(_PROFILE + path.stem):
                values.put(_PROFILE + path.stem, path.read_bytes())
    address, document = host.disk.create(folder, f"mDOC {now():%Y-%m-%d %H%M%S}{SUFFIX}")
    try:
        with document.open() as file:
            clinic.store.back_up(cast(BinaryIO, _Outlet(file, interrupt or threading.Event())))
    except BaseException:
        host.disk.remove(address)
        raise
    with suppress(MdocError):  # the backup is whole all the same
        clinic.prefer(backup_folder=folder)
    return address


def write_daily(clinic: Clinic, host: Host, interrupt: threading.Event) -> None:
    """For when the app locks. A day's later backup takes the place of its earlier one.

    If it fails, the patient list goes on saying what is not backed up.
    """
    preferences, today = clinic.preferences, now().date()
    replaced = preferences.daily_backups[-1:] if preferences.daily_backup_on == today else ()
    with suppress(MdocError, OSError):
        due = preferences.backup_folder and not (replaced and clinic.store.damage)  # that one may be sound
        if not (due and clinic.store.not_backed_up()):
            return
        # On a full disk the store cannot note its backup, and would get another at each lock. An empty file
        # still fits, and by this name it is set aside with the store.
        unnoted = host.folder / f"{FILE_NAME}-backed-up-{clinic.store.revisions()[-1][1]}"
        if unnoted.exists():
            return
        made = (*preferences.daily_backups, write(clinic, host, preferences.backup_folder, interrupt))
        try:
            clinic.prefer(daily_backup_on=today, daily_backups=made)
        except MdocError:
            unnoted.touch()
            return
        # A backup copies damage that nobody has met yet, and then an old one is the last sound one.
        kept = tuple(address for address in made if address not in replaced)[-DAILY_KEPT:]
        if kept != made and not clinic.store.check(interrupt):
            clinic.prefer(daily_backups=kept)
            for address in {*made} - {*kept}:
                host.disk.remove(address)


def unpack(document: Document, host: Host, secret: str, salvage: bool = False) -> None:
    """Beside the store, which a wrong secret or a damaged backup therefore leaves as it was."""
    shutil.rmtree(host.folder / _STAGE, ignore_errors=True)
    with document.open() as file, Store.restore(file, host.folder / _STAGE, secret, salvage) as restored:
        if restored.simulated != (host.simulation is not None):
            kind = "simulated" if restored.simulated else "real"
            raise MdocError(f"{document.name} holds {kind} patients: they are kept apart")
        clinic = Clinic(restored)
        # The old device's backups are not this one's to remove, nor is its folder within reach.
        clinic.prefer(backup_folder="", daily_backups=(), daily_backup_on=None, first_backup_offered=False)
        with suppress(Damaged):  # a salvaged backup must still open
            clinic.sync.note_restored()
        for _, profile in restored.values.items(_PROFILE):
            with suppress(MdocError):  # photos taken under it go without a scale
                host.rig.profiles.add(Profile.read(profile))


def adopt(folder: Path, secret: str) -> Store:
    """Put what `unpack` made in the place of the closed store. That is set aside, never deleted."""
    if Store.exists(folder):
        aside = folder / f"replaced {now():%Y-%m-%d %H%M%S}"
        aside.mkdir()
        for file in list(folder.glob(f"{FILE_NAME}*")):
            file.rename(aside / file.name)
    (folder / _STAGE / FILE_NAME).rename(folder / FILE_NAME)
    shutil.rmtree(folder / _STAGE)
    return Store.open(folder, secret)


class _Outlet:
    """Can be interrupted, and has the bytes on the drive before the store counts them as backed up."""

    def __init__(self, file: BinaryIO, interrupt: threading.Event) -> None:
        self._file, self._interrupt = file, interrupt

    def write(self, data: bytes) -> int:
        if self._interrupt.is_set():
            raise MdocError("the backup was interrupted")
        return self._file.write(data)

    def flush(self) -> None:
        self._file.flush()
        if self._file.seekable():  # on Android it may be a pipe to another app
            os.fsync(self._file.fileno())
