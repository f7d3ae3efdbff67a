"""Fitting the model in use to the clinic's decided photos, which never leave the server's memory."""

import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from sqlalchemy import Connection

from mdoc.records.terms import Category
from mdoc_server.accounts.actors import Actor
from mdoc_server.errors import Refused
from mdoc_server.research import datasets, models
from mdoc_server.server import Server
from mdoc_server.storage.pictures import DamagedPicture
from mdoc_training.adapt import adapting

MOST_PAIRS = 400  # the latest; more would take minutes
_KEPT_BACK = 5  # one patient in so many, for the comparison


def adapt(server: Server, actor: Actor) -> str:
    """Add an adapted model to the clinic's, compared and unpublished, and return its checksum."""
    with server.database.reading() as db:
        in_use = models.in_use(db, actor.clinic_id)
        learned = set(models.scorer(server, in_use).manifest.trained_on.photo_sha256)
        pairs = list(islice(_new_pairs(server, db, actor.clinic_id, learned), MOST_PAIRS))
    if len(pairs) < adapting.MIN_PHOTOS:
        raise Refused(
            422,
            f"Adapting takes at least {adapting.MIN_PHOTOS} decided photos that are new to the model in use. "
            f"Apart from the patients who are kept back, this clinic has {len(pairs)}: review more sites.",
        )
    name = time.strftime("adapted-%Y-%m-%d")
    adapted = adapting.adapt(models.bundle_of(server, in_use), _examples(pairs), name)
    sha256 = models.upload(server, actor, adapted.bundle, "adapted model")
    suspects = [each.found for each in pairs if each.found.title in adapted.suspects]
    models.compare(server, actor, sha256, suspects)
    return sha256


def is_kept_back(study_code: str) -> bool:
    """Return whether a patient is kept for the comparison. It never changes, so no model learns them."""
    return zlib.crc32(study_code.encode()) % _KEPT_BACK == 0


def _new_pairs(
    server: Server, db: Connection, clinic_id: int, learned: set[str]
) -> Iterator[datasets.UsablePair]:
    for found in datasets.latest_labelled(db, clinic_id, lambda code: not is_kept_back(code)):
        yield from (each for each in datasets.usable(server, db, found) if each.pair.wl not in learned)


def _examples(pairs: list[datasets.UsablePair]) -> Iterator[adapting.Example]:
    for each in pairs:
        found = each.found
        with suppress(DamagedPicture):
            refers = found.row.category != Category.NO_REFERRAL
            yield adapting.Example(found.exam.study_code, refers, *each.read(), name=found.title)
