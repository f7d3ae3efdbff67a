"""Try each part of mDOC that depends on the device that it runs on, and report what works.

The report is meant to be shared. Every check uses made-up data, but for one that counts the store's damage.
"""

import platform
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from mdoc import __version__
from mdoc.errors import MdocError
from mdoc.language import N_, available, tr
from mdoc.photo import Photo, encode_jpeg
from mdoc.records.store import Store
from mdoc.records.vault.keys import WrongSecret
from mdoc_app.hosts.crashes import last_crash
from mdoc_app.hosts.documents import Disk
from mdoc_app.hosts.host import Host
from mdoc_app.hosts.rig import explain
from mdoc_app.storage.clinic import Clinic
from mdoc_device import simulator

_MADE_UP_NAME = "Self-test"
_STORING_S = 1  # a cloud's app stores a file a moment after it is closed


@dataclass(frozen=True)
class SelfTestResult:
    title: str
    passed: bool | None  # None: it could not be tried
    detail: str


class _NotTried(MdocError):
    pass


class SelfTest:
    """Each check returns what it measured, or raises an error that says what is wrong."""

    def __init__(self, host: Host, clinic: Clinic) -> None:
        self._host, self._clinic = host, clinic
        self.checks: dict[str, Callable[[], str]] = {
            N_("Keys"): self._keys,
            N_("Exam store"): self._store,
            N_("Small model"): self._small_model,
            N_("Large model"): self._large_model,
            N_("Fonts"): self._fonts,
            N_("PDF"): self._pdf,
            N_("Camera"): self._camera,
            N_("The light's USB link"): self._light,
            N_("Backup, read back"): self._backup,
        }

    def run(self, title: str) -> SelfTestResult:
        try:
            return SelfTestResult(tr(title), True, self.checks[title]())
        except _NotTried as reason:
            return SelfTestResult(tr(title), None, explain(reason))
        except (MdocError, OSError, ImportError) as error:
            return SelfTestResult(tr(title), False, explain(error))
        except Exception as error:  # the other checks must still run
            return SelfTestResult(tr(title), False, type(error).__name__)

    def report(self, findings: list[SelfTestResult]) -> str:
        marks = {True: "pass", False: "FAIL", None: "not tried"}
        return "\n".join(
            [
                f"mDOC {__version__} self-test, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
                f"{platform.system()} {platform.release()} {platform.machine()}",
                f"Python {platform.python_version()}, OpenCV {cv2.__version__}, NumPy {np.__version__}, "
                f"SQLite {sqlite3.sqlite_version}",
                "",
                *(f"[{marks[each.passed]}] {each.title}: {each.detail}" for each in findings),
                "",
                f"Last crash: {last_crash(self._host.folder) or 'none'}\n",
            ]
        )

    def _keys(self) -> str:
        with self._scratch_store() as (store, folder, passphrase):
            store.close()
            with suppress(WrongSecret), Store.open(folder, "another passphrase"):
                raise MdocError(tr("a wrong passphrase opened a store: do not use this build"))
            started = time.monotonic()
            with Store.open(folder, passphrase):
                return tr("Unlocking takes {seconds:.1f} s.", seconds=time.monotonic() - started)

    def _store(self) -> str:
        if damage := self._clinic.store.check():
            raise MdocError(tr("damaged records: {count}. Restore a backup", count=len(damage)))
        return tr("Every record can be read.")

    def _small_model(self) -> str:
        return self._time_model(large=False)

    def _large_model(self) -> str:
        scorer = self._clinic.models.scorer
        if scorer.manifest.large is None:
            raise _NotTried(tr("the model in use has no large part"))
        if self._clinic.models.small_only:
            raise _NotTried(tr("it is switched off under Settings, Model"))
        if self._clinic.models.large_failed:
            raise MdocError(tr("The large model has failed"))
        if not scorer.large:
            raise MdocError(tr("it is not on this device: fetch it under Settings, Model"))
        return self._time_model(large=True)

    def _time_model(self, large: bool) -> str:
        """Time the second of two runs, since the first also loads the networks."""
        scorer = self._clinic.models.scorer
        drawn = simulator.Scene(0).render(simulator.Light.FLASH, simulator.SMALL_SIZE).pixels
        as_large_as_a_photo = np.asarray(cv2.resize(drawn, simulator.FULL_SIZE), np.uint8)
        mouth = encode_jpeg(as_large_as_a_photo, scorer.manifest.simulated)
        seconds = 0.0
        for _ in range(2):
            started = time.monotonic()
            preview = scorer.preview(mouth)
            if not preview.scan.inputs:
                raise MdocError(tr("the model refused the test picture"))
            if large:
                started = time.monotonic()
                scorer.finish(preview)
            seconds = time.monotonic() - started
        return tr("{seconds:.2f} s for a photo.", seconds=seconds)

    def _fonts(self) -> str:
        from mdoc.language.runs import MISSING, printable
        from mdoc.language.shaping import line_width

        names = available().values()
        if lacking := [name for name in names if MISSING in printable(name)]:
            raise MdocError(tr("this device has no font for {languages}", languages=", ".join(lacking)))
        # Shaped, these three characters are one letter, which is narrower than its two consonants.
        if line_width("क्ष", 40, False) >= line_width("कष", 40, False):
            raise MdocError(tr("the letters of Indic scripts are not joined"))
        return ", ".join(names)

    def _pdf(self) -> str:
        from mdoc.pdf import Document  # slow to import

        page = Document(_MADE_UP_NAME)
        page.paragraph(" ".join(available().values()))
        return tr("A page of {size} kB was made.", size=len(page.to_bytes()) // 1000)

    def _camera(self) -> str:
        """The photo is measured and dropped."""
        rig = self._host.rig
        try:
            with rig.camera() as camera:
                shot = camera.photograph(flash=True)
                width, height = Photo.open(shot.jpeg).size
                facts = camera.name, f"{width} x {height}", shot.lens, getattr(camera, "abilities", "")
        finally:
            rig.release_camera()
        return "; ".join(filter(None, facts))

    def _light(self) -> str:
        led = self._host.rig.led
        status = led.status()
        return tr("Firmware {version}, battery {volts:.1f} V.", version=led.firmware, volts=status.battery_v)

    def _backup(self) -> str:
        """Back a made-up store up to where the real backups go, and restore it from there."""
        chosen = self._clinic.preferences.backup_folder
        with self._scratch_store() as (store, folder, passphrase):
            disk = self._host.disk if chosen else Disk()
            address, document = disk.create(chosen or str(folder), "mDOC self-test.tmp")
            try:
                with document.open() as file:
                    store.back_up(file)
                time.sleep(_STORING_S if chosen else 0)
                with disk.document(address).open() as file:
                    Store.restore(file, folder / "restored", passphrase).close()
            finally:
                disk.remove(address)
        if not chosen:
            raise _NotTried(tr("it works on this device, but no folder for backups has been chosen"))
        return tr("A test backup was restored from the folder for backups.")

    @contextmanager
    def _scratch_store(self) -> Iterator[tuple[Store, Path, str]]:
        passphrase = token_hex()
        scratch = TemporaryDirectory(dir=self._host.folder, prefix="self-test-")
        with scratch as name, Store.create(Path(name), passphrase)[0] as store:
            store.add_patient(_MADE_UP_NAME, date(1970, 1, 1))
            yield store, Path(name), passphrase
