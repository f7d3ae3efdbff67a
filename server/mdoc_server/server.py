"""One installation: its settings, its database, its folder and its key."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, delete, insert, select, update

from mdoc.errors import MdocError
from mdoc_server.storage.database import (
    FORMAT_1,
    ServerDatabase,
    migrate,
    refuse_if_newer,
    revision,
)
from mdoc_server.storage.encrypted import Ciphers
from mdoc_server.storage.folder import DataFolder
from mdoc_server.storage.keys import KeyFiles, ServerKey, named_key_file
from mdoc_server.storage.pictures import Pictures, damaged_pictures
from mdoc_server.storage.tables import erasures, exams, installation

LOG_NOT_OVERWRITTEN = (
    "PostgreSQL's write-ahead log may still hold old rows, and only a superuser can overwrite it: "
    "run mdoc server scrub with a superuser's --database"
)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    data: Path
    database_url: str | None = None  # None for SQLite in `data`
    simulated: bool = False
    calculator: Path | None = None
    key_file: Path | None = None  # None for systemd's credential, or the user's configuration folder
    recovery_code: str | None = field(default=None, repr=False)  # for a machine that lacks the key


class Server:
    """Call `prepare` before anything else, or `unlock` where another process has prepared it."""

    key: ServerKey
    key_file: Path | None  # if it is not in the user's configuration folder
    ciphers: Ciphers

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = ServerDatabase(settings.database_url, settings.data)
        self.folder = DataFolder(settings.data, self.database)

    def prepare(self) -> Self:
        """Create or upgrade the folder and the database, and finish what a kill cut short."""
        self.folder.make()
        with self.database.setting_up() as db:
            refuse_if_newer(found := revision(db))
            self.folder.check_database(db, is_empty=found is None)
            if found in (None, FORMAT_1):
                self.take_key(None)
            else:
                self._take_key_of(db)
            migrate(db, "head")
            if found is None:
                db.execute(insert(installation).values(simulated=self.settings.simulated, epoch=""))
                self.folder.tie_to(db)
            self.note_key(db)
            plain_files_left = db.scalar(select(installation.c.plain_files_left))
        self.folder.note_commit()
        if plain_files_left:
            self._encrypt_plain_files()
        self.finish_erasing()
        return self

    def unlock(self) -> Self:
        """Load the key of a server that is prepared already."""
        with self.database.reading() as db:
            self._take_key_of(db)
        return self

    def take_key(self, key_id: str | None, last_named: str | None = None) -> None:
        """Find the key that has this id, or make one for data that has none yet."""
        self.key_file = named_key_file(self.settings.key_file, last_named)
        files = KeyFiles(self.settings.data, self.key_file)
        self.key = files.find(key_id, self.settings.recovery_code) if key_id else files.create()
        self.ciphers = Ciphers(self.key, self.folder.patient_keys)
        self.ciphers.use_for(self.database.engine)

    def note_key(self, db: Connection) -> None:
        """Record which key the data needs, and where it is."""
        named = str(self.key_file) if self.key_file else None
        if db.execute(select(*installation.c["key_id", "key_file"])).one() != (self.key.id, named):
            db.execute(update(installation).values(key_id=self.key.id, key_file=named))
        if self.settings.recovery_code:  # whoever gave it has kept it
            db.execute(update(installation).values(recovery_code_kept=True))

    def _take_key_of(self, db: Connection) -> None:
        key_id, key_file = db.execute(select(*installation.c["key_id", "key_file"])).one()
        self.take_key(key_id, key_file)

    def _encrypt_plain_files(self) -> None:
        """Finish an upgrade from format 1. If it is killed, the next `prepare` runs it again."""
        log.warning("Encrypting the photos in %s, this once.", self.settings.data)
        with self.database.setting_up() as db:
            if db.scalar(select(installation.c.plain_files_left)):  # or another command has done it
                for folder in self.settings.data.glob("pictures/*/*/*/"):
                    self.pictures(int(folder.parent.parent.name), folder.name).encrypt_plain_files()
        self.database.scrub()
        if not self.database.overwrite_log():
            log.warning("%s", LOG_NOT_OVERWRITTEN)
        with self.database.setting_up() as db:
            db.execute(update(installation).values(plain_files_left=False))

    def check_kind(self) -> None:
        """Refuse a wrong --simulate: simulated and real patients never share a database."""
        with self.database.reading() as db:
            simulated = db.scalar(select(installation.c.simulated))
        if simulated != self.settings.simulated:
            kind, remedy = ("simulated", "pass") if simulated else ("real", "leave out")
            raise MdocError(
                f"{self.settings.data} is for {kind} exams: {remedy} --simulate, or use other --data"
            )

    def pictures(self, clinic_id: int, exam_uid: str) -> Pictures:
        return Pictures(self.settings.data, clinic_id, exam_uid, self.ciphers.pictures)

    def exams_to_resend(self, clinic_id: int) -> set[str]:
        """Return the ids of the exams in which damage was found."""
        return {uid for clinic, uid, _ in damaged_pictures(self.settings.data) if clinic == clinic_id}

    def erase(self, db: Connection, clinic_id: int, study_code: str, exam_uids: Iterable[str]) -> None:
        """Note that a patient's files must go, in the transaction that deletes their rows.

        Call `finish_erasing` after the commit.
        """
        row = {"clinic_id": clinic_id, "study_code": study_code, "exam_uids": " ".join(exam_uids)}
        db.execute(insert(erasures).values(row))

    def finish_erasing(self) -> None:
        """Destroy the keys and pictures of deleted patients, except what has been sent anew since."""
        with self.database.reading() as db:
            waiting = db.execute(select(erasures)).all()
        for erasure in waiting:
            clinic_id, uids = erasure.clinic_id, set(erasure.exam_uids.split())
            ours = select(exams.c.uid).where(exams.c.clinic_id == clinic_id)
            with self.database.writing(clinic_id) as db:
                self.destroy_unused_key(db, clinic_id, erasure.study_code)
                for uid in uids.difference(db.scalars(ours.where(exams.c.uid.in_(uids)))):
                    self.pictures(clinic_id, uid).delete()
                db.execute(delete(erasures).where(erasures.c.id == erasure.id))
        if waiting:
            self.database.empty_sqlite_log()

    def destroy_unused_key(self, db: Connection, clinic_id: int, study_code: str) -> None:
        """Destroy a patient's key unless an exam of theirs is here. Call it under the clinic's write lock."""
        if not db.scalar(select(exams.c.id).filter_by(clinic_id=clinic_id, study_code=study_code).limit(1)):
            self.ciphers.patients.destroy(clinic_id, study_code)

    def bundle(self, sha256: str) -> Path:
        return self.settings.data / "models" / f"{sha256}.mdoc"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()
