"""One process at a time, backups that are counted and sound, and deleting under any conditions."""

import io
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from mdoc.errors import MdocError
from mdoc.files import atomic_file
from mdoc.records.store import FILE_NAME, Store
from mdoc.records.vault.database import SqliteFile
from tests.core.records.clinic import FORMAT_1, SoftKeystore, ciphertext, damage, enrol, photo, visit

OPENS = """
import sys, pathlib, mdoc.errors, mdoc.records.vault.store_file as files
try:
    files.StoreFile.open(pathlib.Path(sys.argv[1]), sys.argv[2])
except mdoc.errors.MdocError as error:
    print(error)
"""


def in_another_process(script, *arguments):
    return subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)


def test_a_second_process_is_refused_until_the_first_has_closed_the_store(store, tmp_path):
    folder, code = tmp_path / "data", store.keys.new_recovery_code()
    store.back_up(tmp_path / "backup")
    Store.open(folder, code).close()
    assert "is open in another mDOC window or program" in in_another_process(OPENS, folder, code)
    store.close()
    assert in_another_process(OPENS, folder, code) == ""


def test_each_kind_of_change_calls_for_a_backup(store):
    def counted():
        count = store.not_backed_up()
        store.back_up(io.BytesIO())
        assert store.not_backed_up() == 0
        return count

    assert counted() == 0
    patient = enrol(store)
    assert counted() == 1
    store.update_patient(patient.id, chart_number="SIM-1")
    assert counted() == 1
    visit(store, patient), visit(store, patient)
    assert counted() == 2
    store.keys.set_passphrase("a new passphrase")
    assert counted() == 1
    store.keys.new_recovery_code()
    assert counted() == 1
    store.delete_patient(patient.id)
    assert counted() == 1
    store.values.put("theme", b"dark"), store.keys.set_keystore(None)
    assert counted() == 0


def test_a_damaged_store_does_not_replace_its_sound_backup(store, tmp_path):
    exam, path = visit(store, enrol(store)), tmp_path / "usb" / "backup"
    store.back_up(path)
    sound = path.read_bytes()
    enrol(store, "Simulated Other")
    damage(tmp_path / "data", "picture", exam.sites[0].pairs[0].wl)
    with pytest.raises(MdocError, match="may be its last sound backup"):
        store.back_up(path)
    assert (path.read_bytes(), list(path.parent.iterdir()), store.not_backed_up()) == (sound, [path], 1)
    store.delete_patient(exam.patient_id)
    assert store.damage == ()
    store.back_up(path)
    assert path.read_bytes() != sound


def test_a_backup_removes_what_a_killed_one_left_but_not_what_another_is_writing(store, tmp_path):
    usb = tmp_path / "usb"
    killed = """
import os, sys, pathlib, mdoc.files
with mdoc.files.atomic_file(pathlib.Path(sys.argv[1])):
    os._exit(0)
"""
    in_another_process(killed, usb / "monday")
    (usb / ".notes.partial").touch()
    with atomic_file(usb / "other") as other:
        store.back_up(usb / "tuesday")
        other.write(b"whole")
    assert len(list(usb.glob(".*"))) == 2
    store.back_up(usb / "wednesday")
    assert {path.name for path in usb.iterdir()} == {".notes.partial", "other", "tuesday", "wednesday"}


@pytest.mark.parametrize("damaged", [["patient"], ["card"], ["exam"], ["patient", "card"]])
def test_a_damaged_patient_can_be_deleted(store, tmp_path, damaged):
    patient, other = enrol(store), visit(store, enrol(store, "Simulated Other"))
    exam = visit(store, patient)
    pieces = ciphertext(tmp_path / "data", "patient", patient.id)
    for kind in damaged:
        damage(tmp_path / "data", kind, exam.id if kind == "exam" else patient.id)
    name = "" if "card" in damaged else patient.name
    assert store.damaged_patients() == ({patient.id: name} if "patient" in damaged else {})
    store.delete_patient(patient.id)
    assert [code for _, code in store.sync.deletions()] == ([patient.study_code] if len(damaged) == 1 else [])
    assert (store.check(), store.exam(other.id)) == ((), other)
    assert not any(piece in (tmp_path / "data" / FILE_NAME).read_bytes() for piece in pieces)


def test_a_deletion_that_was_cut_short_is_finished_at_the_next_opening(store, tmp_path, monkeypatch):
    exam, other = visit(store, enrol(store)), visit(store, enrol(store, "Simulated Other"))
    store.add_pair(exam.id, exam.sites[0].id, photo() + os.urandom(600_000))
    store.add_pair(other.id, other.sites[0].id, kept := photo() + os.urandom(300_000))
    pieces = ciphertext(tmp_path / "data", "patient", exam.patient_id)
    with monkeypatch.context() as patch:
        patch.setattr(SqliteFile, "_shrink", lambda _: sys.exit())
        with pytest.raises(SystemExit):
            store.delete_patient(exam.patient_id)
    assert [patient.name for patient in store.search()] == ["Simulated Other"]
    store.close()
    with Store.open(tmp_path / "data", SoftKeystore()) as reopened:
        assert reopened.picture(reopened.exam(other.id).sites[0].pairs[1].wl) == kept
        assert reopened.check() == ()
    left = (tmp_path / "data" / FILE_NAME).read_bytes()
    assert len(left) < 500_000
    assert not any(piece in left for piece in pieces)


@pytest.mark.slow
def test_a_large_patient_is_deleted_on_a_filesystem_with_no_byte_free(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=24m disk "$0" && exec "$@"', disk]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("a process cannot mount a filesystem of its own here")
    script = [sys.executable, "-m", "tests.core.records.vault.full_disk_deletion", disk]
    assert int(subprocess.check_output([*mounted, *script], cwd=Path(__file__).parents[4])) > 9_000_000


def test_format_1_is_marked_as_format_2_by_its_first_change_and_not_before(tmp_path):
    def format_now():
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as sql:
            return sql.execute("PRAGMA user_version").fetchone()[0]

    shutil.copy(FORMAT_1 / "exams.store", tmp_path / FILE_NAME)
    with Store.open(tmp_path, SoftKeystore()) as store:
        assert (len(store.search()), format_now()) == (1, 1)
        enrol(store)
        assert format_now() == 2
