"""Fills the small filesystem at argv[1] with a store, then uses that. argv[2] is a folder with room."""

import itertools
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from mdoc.errors import MdocError
from mdoc.records.store import Store
from tests.core.records.clinic import enrol, visit
from tests.core.records.writer import shot

disk, elsewhere = map(Path, sys.argv[1:])
spare = disk / "spare"
spare.write_bytes(bytes(300_000))
store, code = Store.create(disk / "data")
exam, taken = visit(store, enrol(store)), {}


def take(store, seed):
    taken[store.add_pair(exam.id, exam.sites[0].id, shot(seed)).wl] = shot(seed)


with store, pytest.raises(MdocError, match="the disk is full, so this change was not saved"):
    list(map(take, itertools.repeat(store), range(100)))
with suppress(OSError), (disk / "rest").open("wb", buffering=0) as rest:
    while rest.write(bytes(512)):
        pass

with Store.open(disk / "data", code) as store:
    store.back_up(elsewhere / "backup")
    with pytest.raises(MdocError, match="again: No space left"):
        Store.restore(elsewhere / "backup", disk / "again", code)
    with Store.restore(elsewhere / "backup", elsewhere / "restored", code) as restored:
        for each in (store, restored):
            assert each.check() == ()
            assert {pair.wl: each.picture(pair.wl) for pair in each.exam(exam.id).sites[0].pairs[1:]} == taken
    spare.unlink()
    take(store, 100)
print(len(taken))
