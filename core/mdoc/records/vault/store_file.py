"""The store as a file: creating, opening, checking, backing up and restoring it."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, Self

from mdoc.errors import MdocError
from mdoc.files import PRIVATE_FOLDER, atomic_file, make_folder, remove_partial_files, write_atomically
from mdoc.language import tr
from mdoc.records.vault import backup, erasing
from mdoc.records.vault.claim import claimed
from mdoc.records.vault.database import SqliteFile
from mdoc.records.vault.keys import Keys, Keystore, Secret
from mdoc.records.vault.rows import Ledger, Vault
from mdoc.records.vault.values import Values

FILE_NAME = "exams.sqlite"


class StoreFile:
    """An unlocked store's rows, keys and values. No other process can open it until it is closed."""

    def __init__(self, folder: Path, secret: Secret) -> None:
        with ExitStack() as opened:
            opened.enter_context(claimed(folder))
            database = opened.enter_context(closing(SqliteFile.open(folder / FILE_NAME)))
            self.keys = Keys.unlock(database, secret)
            self.vault = Vault(database, self.keys.cipher)
            self.vault.ledger()  # fail now if it is damaged
            self.values = Values(self.vault)
            erasing.resume(self.vault)
            self._opened = opened.pop_all()

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / FILE_NAME).exists()

    @classmethod
    def open(cls, folder: Path, secret: Secret) -> Self:
        if not cls.exists(folder):
            raise MdocError(
                tr("{folder} holds no exam store: create one, or restore a backup", folder=str(folder))
            )
        return cls(folder, secret)

    @classmethod
    def create(
        cls, folder: Path, passphrase: str | None, keystore: Keystore | None, simulated: bool
    ) -> tuple[Self, str]:
        """Return a new store and its recovery code."""
        with (
            _naming_os_errors(folder),
            _new_store_path(folder) as path,
            closing(SqliteFile.draft(path)) as draft,
        ):
            keys = Keys.generate(draft)
            code = keys.new_recovery_code()
            keys.set_keystore(keystore)
            if passphrase is not None:
                keys.set_passphrase(passphrase)
            vault = Vault(draft, keys.cipher)
            vault.set_ledger(Ledger(simulated=simulated))
            vault.put("salt", "values", secrets.token_bytes(32))
            with draft.transaction() as sql:
                write_atomically(path, sql.serialize())
            return cls(folder, code), code

    @classmethod
    def restore(cls, source: Path | BinaryIO, folder: Path, secret: str, salvage: bool) -> Self:
        name = str(source) if isinstance(source, Path) else tr("the backup")
        with (
            _naming_os_errors(tr("{name} was not restored into {folder}", name=name, folder=str(folder))),
            source.open("rb") if isinstance(source, Path) else nullcontext(source) as file,
            _new_store_path(folder) as path,
        ):
            backup.restore(file, name, path, secret, salvage)
            restored = cls(folder, secret)
        with restored.vault.skipping_damage():
            restored.keys.set_keystore(None)
            restored._record_backup(backup.contents(restored.vault))
        restored.check()
        return restored

    def close(self) -> None:
        self._opened.close()

    def erasing(self, patient_id: str) -> AbstractContextManager[None]:
        """Return a transaction that ends by deleting all of the patient's rows. It works on a full disk."""
        return erasing.erasing(self.vault, patient_id)

    def check(self, interrupt: threading.Event | None = None) -> tuple[str, ...]:
        """Read everything, and return what is damaged now. Setting `interrupt` ends it with an error."""
        fresh = Vault(self.vault.database, self.vault.cipher)
        with fresh.skipping_damage():
            self.keys.check()
        fresh.check(interrupt or threading.Event())
        self.vault.damage = fresh.damage
        return tuple(fresh.damage)

    def back_up(self, target: Path | BinaryIO) -> None:
        with _naming_os_errors(target if isinstance(target, Path) else tr("the backup")):
            if isinstance(target, Path):
                remove_partial_files(target.parent)
                with atomic_file(target) as file:
                    replaces = backup.is_earlier_backup(self.vault, target)
                    contents = backup.write(self.vault, file)
                    if replaces and self.check():
                        message = tr(
                            "the store is damaged, and {path} may be its last sound backup: "
                            "restore that, or back up under another name",
                            path=str(target),
                        )
                        raise MdocError(message)
            else:
                contents = backup.write(self.vault, target)
        try:
            self._record_backup(contents)
        except MdocError:  # the disk is full: the backup is complete, and an empty file can record it
            with suppress(OSError):
                self._backup_marker(contents).touch()

    def not_backed_up(self) -> int:
        """Count each changed exam, each other patient who changed or was deleted, and a changed secret."""
        with self.vault.database.transaction():
            ledger, present = self.vault.ledger(), backup.contents(self.vault)
            if self._backup_marker(present).exists():
                return 0
            changed = self.vault.changed_after(ledger.backed_up)
        examined = [patient for kind, patient in changed if kind == "exam"]
        others = {patient for _, patient in changed if patient}.difference(examined)
        of_no_patient = sum(not patient for _, patient in changed)
        ever_backed_up = bool(ledger.backed_up or ledger.backed_up_secrets)
        secret_changed = ever_backed_up and ledger.backed_up_secrets != present.secrets
        return len(examined) + len(others) + of_no_patient + int(secret_changed)

    def _record_backup(self, contents: backup.Contents) -> None:
        """Record in the ledger that these contents are backed up."""
        with self.vault.database.transaction(write=True):
            ledger = self.vault.ledger()
            self.vault.set_ledger(
                ledger.replace(backed_up=contents.revision, backed_up_secrets=contents.secrets)
            )
        _remove(self.vault.database.path.parent, f"{FILE_NAME}-backed-up-*")

    def _backup_marker(self, contents: backup.Contents) -> Path:
        """Return the path of an empty file that marks a backup which a full disk kept out of the ledger."""
        return Path(f"{self.vault.database.path}-backed-up-{contents.revision}-{contents.secrets}")


@contextmanager
def _new_store_path(folder: Path) -> Iterator[Path]:
    """Lock a folder that has no store yet, and yield the path for one."""
    make_folder(folder, PRIVATE_FOLDER)
    with claimed(folder):
        if StoreFile.exists(folder):
            raise MdocError(
                tr("{folder} already holds an exam store: choose another folder", folder=str(folder))
            )
        remove_partial_files(folder)
        _remove(folder, f"{FILE_NAME}-*")  # above all a journal, which SQLite would roll into the new store
        yield folder / FILE_NAME


def _remove(folder: Path, pattern: str) -> None:
    for path in folder.glob(pattern):
        path.unlink(missing_ok=True)


@contextmanager
def _naming_os_errors(name: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MdocError(f"{name}: {error.strerror or error}") from error
