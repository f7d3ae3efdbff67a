"""The decided sites of patients who consent to research, as a dataset for `mdoc train`."""

import base64
import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from zipfile import ZipFile

from sqlalchemy import Connection

from mdoc.records.shared import SharedPair
from mdoc.tables import csv_bytes
from mdoc_server.accounts.actors import Actor
from mdoc_server.errors import Refused
from mdoc_server.review.filing import SITES_WITH_PHOTOS, StoredSite, stored_sites
from mdoc_server.review.readings import readings_of, standing_marks
from mdoc_server.server import Server
from mdoc_server.storage.pictures import DamagedPicture, Pictures
from mdoc_server.storage.tables import exams, sites
from mdoc_server.sync import consent

LABELLED = SITES_WITH_PHOTOS.where(sites.c.category.is_not(None), ~sites.c.all_failed, exams.c.research)
_MANIFEST_COLUMNS = ("patient", "site", "visit", "wl", "af", "wl_mask", "label", "anatomy")


@dataclass(frozen=True)
class UsablePair:
    """A pair that no reader failed. Its pictures are read only when they are needed."""

    found: StoredSite
    pair: SharedPair  # without an autofluorescence photo that a reader failed
    outline: str | None  # a reader's, as a base64 PNG
    pictures: Pictures

    def read(self) -> tuple[bytes, bytes | None, bytes | None]:
        """Return the white-light photo, the autofluorescence photo and the outline that stands."""
        af, mask = (self.pictures.read(name) if name else None for name in (self.pair.af, self.pair.mask))
        return self.pictures.read(self.pair.wl), af, base64.b64decode(self.outline) if self.outline else mask


def usable(server: Server, db: Connection, found: StoredSite) -> Iterator[UsablePair]:
    pictures = server.pictures(found.row.clinic_id, found.exam.id)
    marks = standing_marks(readings_of(db, found.row.id))
    for pair in found.site.pairs:
        if (pair.id, "wl") not in marks.failed:
            kept = pair.replace(af=None) if (pair.id, "af") in marks.failed else pair
            yield UsablePair(found, kept, marks.outlines.get(pair.wl), pictures)


def latest_labelled(db: Connection, clinic_id: int, wanted: Callable[[str], bool]) -> Iterator[StoredSite]:
    """Return the dataset's sites whose study code is `wanted`, the newest first. Each is read on demand."""
    labelled = LABELLED.where(sites.c.clinic_id == clinic_id).order_by(sites.c.id.desc())
    for number, study_code in db.execute(labelled.with_only_columns(sites.c.id, exams.c.study_code)).all():
        if wanted(study_code):
            yield from stored_sites(db.execute(labelled.where(sites.c.id == number)).all())


def counts(db: Connection, clinic_id: int) -> dict[str, int]:
    """Return how many sites of each label the dataset holds."""
    return Counter(
        db.scalars(LABELLED.where(sites.c.clinic_id == clinic_id).with_only_columns(sites.c.category))
    )


def begin_export(db: Connection, actor: Actor) -> tuple[int, list[int]]:
    """Record whom a download will hold, before any of it leaves. Return its number, and its sites."""
    ours = LABELLED.where(sites.c.clinic_id == actor.clinic_id).order_by(sites.c.id)
    listed = db.execute(ours.with_only_columns(sites.c.id, exams.c.study_code)).all()
    if not listed:
        raise Refused(409, "No site is both decided and of a patient who consented to research.")
    number = consent.new_export(db, actor, consent.ExportKind.DATASET)
    consent.note_exported(db, number, patients := {site.study_code for site in listed})
    actor.log(db, "exported dataset", f"dataset {number}: {len(patients)} patients, {len(listed)} sites")
    return number, [site.id for site in listed]


def zipped(server: Server, site_ids: Sequence[int]) -> Iterator[bytes]:
    """Yield the zip piece by piece, so that no photo ever lies unencrypted on the server's disk.

    A site whose patient withdraws meanwhile is left out. So is a damaged pair, which the zip then names.
    """
    rows, damaged, written = [], [], _Pieces()
    with ZipFile(written, "w") as archive:
        for site_id in site_ids:
            with server.database.reading() as db:
                still_labelled = stored_sites(db.execute(LABELLED.where(sites.c.id == site_id)).all())
                pairs = [each for found in still_labelled for each in usable(server, db, found)]
            for each in pairs:
                try:
                    rows.append(_add(archive, each))
                except DamagedPicture:
                    damaged.append(each.found.title)
            yield written.take()
        if damaged:
            archive.writestr(
                "left-out.txt", "\n".join(["A photo of these is damaged on the server:", *damaged])
            )
        archive.writestr("manifest.csv", csv_bytes(_MANIFEST_COLUMNS, rows))
    yield written.take()


def _add(archive: ZipFile, usable_pair: UsablePair) -> list[str]:
    """Write a pair's pictures, and return its row of the manifest."""
    exam, site, row = usable_pair.found.exam, usable_pair.found.site, usable_pair.found.row
    stem = f"{exam.study_code}_{row.id}_{usable_pair.pair.id[:8]}"
    names = f"photos/{stem}_wl.jpg", f"photos/{stem}_af.jpg", f"masks/{stem}.png"
    files = {name: content for name, content in zip(names, usable_pair.read(), strict=True) if content}
    for name, content in files.items():
        archive.writestr(name, content)
    key = exam.study_code, f"{site.name} {site.series[:6]}", str(exam.visit)
    return [*key, *(name if name in files else "" for name in names), row.category.value, site.anatomy.value]


class _Pieces(io.RawIOBase):
    """A file that cannot seek, and hands on what has been written to it."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, piece: bytes) -> int:  # type: ignore[override]  # a zip writes only bytes
        self._pieces.append(piece)
        return len(piece)

    def take(self) -> bytes:
        taken, self._pieces = self._pieces, []
        return b"".join(taken)
