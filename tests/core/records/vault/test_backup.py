import errno
import io
import shutil
import sqlite3
from contextlib import closing

import pytest

from mdoc.errors import MdocError
from mdoc.records.store import FILE_NAME, Store
from tests.core.records.clinic import BORN, FORMAT_1, SoftKeystore, ciphertext, enrol, photo, visit


@pytest.fixture
def saved(store, tmp_path):
    """A backup, its recovery code, and the exam in it."""
    exam = visit(store, enrol(store))
    store.add_pair(exam.id, exam.sites[0].id, photo(size=(400, 400)))
    store.values.put("theme", b"dark")
    code = store.keys.new_recovery_code()
    store.back_up(tmp_path / "backup")
    return tmp_path / "backup", code, store.exam(exam.id)


def test_a_backup_restores_whole_without_the_first_keystore(saved, store, tmp_path):
    path, code, exam = saved
    with Store.restore(io.BytesIO(path.read_bytes()), tmp_path / "other phone", code) as restored:
        assert restored.search() == store.search()
        assert restored.exams(exam.patient_id) == [exam]
        for name in (name for pair in exam.sites[0].pairs for name in pair.pictures):
            assert restored.picture(name) == store.picture(name)
        assert (restored.values.get("theme"), restored.not_backed_up(), restored.damage) == (b"dark", 0, ())
        assert not restored.keys.accepts(SoftKeystore())


def test_exams_count_as_backed_up_only_once_a_backup_is_written(saved, store):
    class FullCard(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    assert store.not_backed_up() == 0
    store.decide(saved[2].id, "no_referral")
    visit(store, enrol(store))
    with pytest.raises(MdocError, match="No space left"):
        store.back_up(FullCard())
    assert store.not_backed_up() == 2
    store.back_up(io.BytesIO())
    assert store.not_backed_up() == 0


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[: len(data) // 2], "damaged or cut short"),
        (lambda data: data[:20], "damaged or cut short"),
        (lambda data: flipped(data, len(data) // 2), "damaged or cut short"),
        (lambda data: flipped(data, -1), "damaged or cut short"),
        (lambda data: photo(), "not an mDOC backup"),
        (lambda data: b"", "not an mDOC backup"),
        (lambda data: data.replace(b"backup 2", b"backup 3", 1), "format 3.*update mDOC"),
    ],
)
def test_a_changed_backup_is_refused_and_leaves_nothing(saved, tmp_path, change, message):
    path, code, _ = saved
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(MdocError, match=message):
        Store.restore(path, tmp_path / "new", code)
    assert list((tmp_path / "new").iterdir()) == []


def test_salvage_restores_all_but_the_damaged_photo(saved, tmp_path):
    path, code, exam = saved
    sound, large = exam.sites[0].pairs
    data = path.read_bytes()
    path.write_bytes(flipped(data, data.index(ciphertext(tmp_path / "data", "id", large.wl)[-1])))
    with Store.restore(path, tmp_path / "new", code, salvage=True) as restored:
        (damage,) = restored.damage
        assert f"picture {large.wl} is damaged" in damage
        assert restored.picture(sound.wl) == photo()


def test_a_backup_needs_its_secret_and_overwrites_no_store(saved, store, tmp_path):
    path, code, exam = saved
    with pytest.raises(MdocError, match="wrong passphrase"):
        Store.restore(path, tmp_path / "new", "a guess")
    assert not Store.exists(tmp_path / "new")
    with pytest.raises(MdocError, match="already holds"):
        Store.restore(path, tmp_path / "data", code)
    with pytest.raises(MdocError, match="no backup of this store"):
        store.back_up(tmp_path / "data" / FILE_NAME)
    assert store.exam(exam.id) == exam


def test_a_backup_replaces_its_own_stores_last_but_never_another_stores(saved, store, tmp_path):
    path, _, _ = saved
    store.back_up(path)
    before = path.read_bytes()
    with Store.create(tmp_path / "new phone")[0] as empty, pytest.raises(MdocError, match="another name"):
        empty.back_up(path)
    assert path.read_bytes() == before


def test_a_newer_store_is_refused_and_left_untouched(store, tmp_path):
    path = tmp_path / "data" / FILE_NAME
    with closing(sqlite3.connect(path)) as sql:
        sql.execute("PRAGMA user_version = 3")
    before = path.read_bytes()
    with pytest.raises(MdocError, match=r"format 3.*update mDOC"):
        Store.open(path.parent, SoftKeystore())
    assert path.read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize("source", ["store", "backup"])
def test_format_1_opens_whole(tmp_path, source):
    if source == "store":
        shutil.copy(FORMAT_1 / "exams.store", tmp_path / FILE_NAME)
        store = Store.open(tmp_path, "simulated fixture")
    else:
        store = Store.restore(FORMAT_1 / "exams.backup", tmp_path, "DHGP-VA8H-PVX9-QW0H-N24Y-PV39")
    with store:
        (patient,) = store.search("sim-4471")
        first, second = store.exams(patient.id)
        site = second.sites[0]
        assert (patient.name, patient.birth_date, patient.consent.research) == (
            "Simulated Patient",
            BORN,
            "yes",
        )
        assert (first.decision.action, first.recheck.closed.text) == ("recheck", "seen early")
        assert (second.referral.to, second.referral.status) == ("Simulated Hospital", "attended")
        assert (site.score, site.size_mm, site.review.category) == (0.91, 9, "refer_suspicious")
        assert (site.series, site.pairs[-1].moves[0].from_exam) == (first.sites[0].series, first.id)
        assert all(store.picture(name) for pair in site.pairs for name in pair.pictures)
        assert first.sites[0].impression == "leukoplakia"  # for which a recheck is too little
        assert [item.kind for item in store.follow_ups()] == ["reconsider", "referral"]
        assert (store.values.get("theme"), len(store.sync.deletions()), store.check()) == (b"dark", 1, ())
