"""Reading all that a server holds, to find what is damaged. A damaged exam is asked of the phones again."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy import Connection, select

from mdoc_server.server import Server
from mdoc_server.storage.database import AnyRow
from mdoc_server.storage.pictures import DamagedPicture
from mdoc_server.storage.tables import exams, models

_EXAMS = select(*exams.c["id", "clinic_id", "uid", "study_code", "pictures", "pending", "record"])


class Inspection:
    """Reads every file, while the server runs, and lists in `damage` what is wrong."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self.damage: list[str] = []

    def sound_files(self, db: Connection) -> Iterator[tuple[str, bytes]]:
        """Yield the path within the data folder, and the content, of each sound model and picture."""
        for sha256 in set(db.scalars(select(models.c.sha256))):
            path = self._server.bundle(sha256)
            content = path.read_bytes() if path.exists() else b""
            if hashlib.sha256(content).hexdigest() == sha256:
                yield f"models/{path.name}", content
            else:
                self.damage.append(f"model {sha256[:12]} is damaged")
        for exam in db.execute(_EXAMS.order_by(exams.c.id).execution_options(yield_per=100)):
            yield from self._sound_pictures(exam)

    def _sound_pictures(self, exam: AnyRow) -> Iterator[tuple[str, bytes]]:
        pictures = self._server.pictures(exam.clinic_id, exam.uid)
        folder = pictures.folder.relative_to(self._server.settings.data).as_posix()
        expected = {name for name in pictures.held() if not name.startswith(".")}
        if not exam.pending:  # or else some are still to come
            expected.update(exam.pictures.split())
        lost = set(expected)
        for name in sorted(expected):
            with suppress(DamagedPicture):
                yield f"{folder}/{name}", pictures.read(name)
                lost.remove(name)
        unreadable = not (exam.pending or exam.record)
        if not (lost or unreadable):
            return
        if not self._is_unchanged(exam):
            pictures.forget_damage()
        elif unreadable:
            self.damage.append(f"patient {exam.study_code}, exam {exam.uid}: the record is damaged")
            pictures.note_damage("record")
        else:
            share = f"{len(lost)} of {len(expected)}"
            self.damage.append(f"patient {exam.study_code}, exam {exam.uid}: {share} pictures are damaged")

    def _is_unchanged(self, exam: AnyRow) -> bool:
        """Return False if the exam was edited or deleted meanwhile, which explains a missing picture."""
        with self._server.database.reading() as db:
            return db.execute(_EXAMS.where(exams.c.id == exam.id)).first() == exam


def check(server: Server) -> list[str]:
    """Return a line for each damaged exam or model."""
    inspection = Inspection(server)
    with server.database.snapshot() as db:
        for _ in inspection.sound_files(db):
            pass
    return inspection.damage
