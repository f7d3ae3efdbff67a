"""Putting another store in the place of this device's, which is set aside until the user deletes it."""

import shutil
from contextlib import suppress
from pathlib import Path

from mdoc.errors import MdocError
from mdoc.files import PRIVATE_FOLDER, sync_folder
from mdoc.language import N_, tr
from mdoc.records.schema import now
from mdoc.records.store import FILE_NAME, Store
from mdoc.records.vault.claim import claimed
from mdoc.records.vault.database import Damaged
from mdoc_app.hosts.documents import ChosenFile
from mdoc_app.hosts.host import Host
from mdoc_app.storage.backups import PROFILE_KEY
from mdoc_app.storage.clinic import Clinic
from mdoc_device.calibration.profile import Profile

_UNPACKED = ".mdoc-restoring"  # deleted at each start, in a folder that may also hold the user's files
_HOLDS_SIMULATED = N_("{name} holds simulated patients: they are kept apart")
_HOLDS_REAL = N_("{name} holds real patients: they are kept apart")


def unpack(document: ChosenFile, host: Host, secret: str, salvage: bool = False) -> Path:
    """Restore into a folder beside the store, for `adopt`. A failure leaves the store as it was."""
    forget_unpacked(host)
    folder = host.folder / _UNPACKED
    try:
        with (
            claimed(host.folder),
            document.open() as file,
            Store.restore(file, folder, secret, salvage) as restored,
        ):
            if restored.simulated != (host.simulation is not None):
                message = _HOLDS_SIMULATED if restored.simulated else _HOLDS_REAL
                raise MdocError(tr(message, name=document.name))
            # This device must not remove the old one's backups, and may not reach its folder.
            # A draft from the day of the backup must not be typed over later changes.
            Clinic(restored).prefer(
                backup_folder="", daily_backup_dates={}, first_backup_offered=False, draft=None
            )
            _add_profiles(restored, host)
    except BaseException as error:
        forget_unpacked(host)
        if isinstance(error, Damaged):
            raise MdocError(tr("the backup is damaged beyond salvage: restore another copy")) from error
        raise
    return folder


def forget_unpacked(host: Host) -> None:
    """Delete the copy of the patients that a failed or killed restore has left."""
    with claimed(host.folder):
        shutil.rmtree(host.folder / _UNPACKED, ignore_errors=True)


def set_aside(host: Host) -> list[Path]:
    """Return the folders of the stores that a restore has replaced, the latest first."""
    return sorted(filter(Store.exists, host.folder.glob("replaced *")), reverse=True)


def open_set_aside(aside: Path, host: Host, secret: str) -> Path:
    """Open a store that was set aside, and return its folder for `adopt`."""
    with Store.open(aside, secret) as store:
        _add_profiles(store, host)
    return aside


def adopt(source: Path, secret: str) -> Store:
    """Move the store at `source` up into its parent folder, and set aside the closed store there."""
    folder = source.parent
    with claimed(folder):
        if Store.exists(folder):
            aside = folder / f"replaced {now():%Y-%m-%d at %H.%M.%S}"
            aside.mkdir(PRIVATE_FOLDER)
            _move_store(folder, aside)
        _move_store(source, folder)
        shutil.rmtree(source)
        return Store.open(folder, secret)


def _add_profiles(store: Store, host: Host) -> None:
    for _, profile in store.values.items(PROFILE_KEY):
        with suppress(MdocError):  # photos taken under it go without a scale
            host.rig.profiles.add(Profile.read(profile))


def _move_store(source: Path, target: Path) -> None:
    for file in list(source.glob(f"{FILE_NAME}*")):
        file.replace(target / file.name)
    sync_folder(target)
