"""Backups by hand and by themselves, and what a dentist who lost the phone gets back."""

import threading
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest

from mdoc.errors import MdocError
from mdoc.records.schema import now
from mdoc.records.store import Store
from mdoc_app.hosts.documents import ChosenFile
from mdoc_app.hosts.host import Host
from mdoc_app.storage import backups, restoring
from mdoc_app.storage.clinic import Clinic
from mdoc_app.storage.drafts import Bookmark, Draft, DraftDecision
from mdoc_app.storage.practice import PASSPHRASE
from tests.core.records.clinic import damage, photo
from tests.server.research.test_models import variant


def document(path):
    return ChosenFile("backup", partial(Path(path).open, "rb"))


@pytest.fixture
def drive(tmp_path):
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive"


@pytest.fixture
def backup(practice, patient, simulated_host, drive):
    practice.store.start_exam(patient.id)
    assert practice.overview().not_backed_up is None
    path = backups.write(practice, simulated_host, str(drive))
    assert practice.overview().not_backed_up == 0
    return document(path)


@pytest.fixture
def work_a_day(practice, patient, simulated_host, monkeypatch):
    start = now()  # read once, since midnight may come during the test

    def work(day, interrupted=False):
        monkeypatch.setattr(backups, "now", lambda: start + timedelta(day))
        practice.store.start_exam(patient.id)
        interrupt = threading.Event()
        if interrupted:
            interrupt.set()
        backups.write_daily(practice, simulated_host, interrupt)

    return work


def test_a_restore_sets_the_present_store_aside_whole_and_can_be_undone(
    backup, practice, simulated_host, monkeypatch
):
    host = simulated_host
    practice.store.add_patient("Simulated latecomer")
    practice.store.keys.set_passphrase("a later passphrase")
    unpacked = restoring.unpack(backup, host, PASSPHRASE)
    practice.close()
    with restoring.adopt(unpacked, PASSPHRASE) as restored:
        assert (len(restored.search("patient 9")), len(restored.search("latecomer"))) == (1, 0)
        restored.add_patient("Simulated newcomer")

    (aside,) = restoring.set_aside(host)
    monkeypatch.setattr(restoring, "now", lambda: now() + timedelta(1))
    with pytest.raises(MdocError, match="wrong passphrase"):
        restoring.open_set_aside(aside, host, PASSPHRASE)
    with restoring.adopt(
        restoring.open_set_aside(aside, host, "a later passphrase"), "a later passphrase"
    ) as old:
        assert (len(old.search("latecomer")), len(old.search("newcomer")), old.check()) == (1, 0, ())
    with Store.open(*restoring.set_aside(host), PASSPHRASE) as undone:
        assert undone.search("newcomer")


def test_a_draft_outlives_neither_a_restore_nor_its_patient(practice, patient, simulated_host, drive):
    decision = DraftDecision("an exam", None, "Hoarse", "ENT", ())
    practice.keep_draft(Draft(Bookmark("patient", patient.id), {"phone": "555 0100"}, decision))
    backup = document(backups.write(practice, simulated_host, str(drive)))
    with Store.open(restoring.unpack(backup, simulated_host, PASSPHRASE), PASSPHRASE) as restored:
        assert Clinic(restored).preferences.draft is None

    practice.draft_decision = decision
    assert Clinic(practice.store).preferences.draft.decision == decision
    practice.delete_patient(patient.id)
    assert (Clinic(practice.store).preferences.draft, practice.draft_decision) == (None, None)
    assert not practice.store.search(patient.name)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("change", "message", "on_salvage"),
    [
        (lambda data: b"", "not an mDOC backup", "not an mDOC backup"),
        (lambda data: photo(), "not an mDOC backup", "not an mDOC backup"),
        (lambda data: data[14:], "not an mDOC backup", "not an mDOC backup"),  # the store's own file
        (lambda data: data.replace(b"backup 2", b"backup 3", 1), "update mDOC", "update mDOC"),
        (lambda data: data[:20], "cut short", "beyond salvage"),
        (lambda data: data[: len(data) // 2], "cut short", "beyond salvage"),
        (lambda data: data[:-3000], "cut short", "beyond salvage"),
    ],
)
def test_a_file_that_cannot_be_restored_is_told_so_and_changes_nothing(
    backup, simulated_host, drive, change, message, on_salvage
):
    (path,) = drive.iterdir()
    path.write_bytes(change(path.read_bytes()))
    before = files_in(simulated_host.folder)
    for salvage, told in (False, message), (True, on_salvage):
        with pytest.raises(MdocError, match=f"^the backup .*{told}"):
            restoring.unpack(backup, simulated_host, PASSPHRASE, salvage)
        assert files_in(simulated_host.folder) == before


@pytest.mark.parametrize("lost", [1, 60])
def test_a_backup_that_lacks_only_its_seal_is_salvaged_whole(backup, simulated_host, patient, drive, lost):
    (path,) = drive.iterdir()
    path.write_bytes(path.read_bytes()[:-lost])
    with Store.open(restoring.unpack(backup, simulated_host, PASSPHRASE, True), PASSPHRASE) as salvaged:
        assert (len(salvaged.exams(patient.id)), salvaged.check()) == (1, ())


def test_a_folder_of_the_users_own_is_not_taken_for_a_killed_restore(rig, tmp_path):
    (theirs := tmp_path / "restoring/crowns.txt").parent.mkdir()
    theirs.touch()
    restoring.forget_unpacked(Host(tmp_path, rig))
    assert theirs.exists()


def test_simulated_patients_are_not_restored_among_real_ones(backup, rig, tmp_path):
    with pytest.raises(MdocError, match="kept apart"):
        restoring.unpack(backup, Host(tmp_path / "real", rig), PASSPHRASE)
    assert files_in(tmp_path / "real") == {}


@pytest.mark.slow
def test_a_new_phone_gets_the_model_and_the_scale_of_old_photos(
    practice, simulated_host, rig, drive, tmp_path
):
    practice.models.install(variant("ours", 0))
    _, device = rig.capture(True)
    practice.prefer(backup_folder="old", daily_backup_dates={"the old phone's": now().date()})
    path = backups.write(practice, simulated_host, str(drive))

    new = Host.simulated(tmp_path / "new")
    assert new.rig.profile_of(device) is None
    with restoring.adopt(restoring.unpack(document(path), new, PASSPHRASE), PASSPHRASE) as store:
        clinic = Clinic(store)
        assert clinic.models.scorer.manifest.name == "ours"
        assert (clinic.preferences.backup_folder, clinic.preferences.daily_backup_dates) == ("", {})
    assert new.rig.profile_of(device).field_mm(3) == pytest.approx(25)


def test_it_keeps_one_backup_a_day_and_removes_only_its_own_oldest(backup, work_a_day, practice, drive):
    (by_hand,) = drive.iterdir()
    for day in 1, 1, 2:
        work_a_day(day)
    first, second = sorted(set(drive.iterdir()) - {by_hand})
    for day in range(3, 7):
        work_a_day(day)
    assert (by_hand.exists(), first.exists(), second.exists()) == (True, False, True)
    assert (len(list(drive.iterdir())), practice.store.not_backed_up()) == (6, 0)


def test_a_later_exam_is_backed_up_that_same_day(backup, work_a_day, practice, patient, drive, tmp_path):
    (by_hand,) = drive.iterdir()
    for _ in range(3):
        work_a_day(1)
    work_a_day(1, interrupted=True)
    (daily,) = set(drive.iterdir()) - {by_hand}
    with Store.restore(daily, tmp_path / "restored", PASSPHRASE) as restored:
        assert len(restored.exams(patient.id)) == len(practice.store.exams(patient.id)) - 1


@pytest.mark.parametrize("known", [True, False])
def test_damage_does_not_replace_the_days_sound_backup(
    backup, work_a_day, practice, simulated_host, drive, known
):
    practice.store.values.put("read later", bytes(100))
    work_a_day(1)
    sound = set(drive.iterdir())
    damage(simulated_host.folder, "value", practice.store.values._name("read later"))
    if known:
        assert practice.store.check()
    work_a_day(1)
    assert set(drive.iterdir()) >= sound
    assert len(list(drive.iterdir())) == len(sound) + (not known)


def test_damage_that_nobody_has_met_pushes_out_no_backup(backup, work_a_day, practice, simulated_host, drive):
    practice.store.values.put("never read", bytes(100))
    damage(simulated_host.folder, "value", practice.store.values._name("never read"))
    for day in range(1, 8):
        work_a_day(day)
    assert len(list(drive.iterdir())) == 8


def test_interrupted_checks_remove_nothing_and_a_busy_day_pushes_out_no_other(
    backup, work_a_day, drive, monkeypatch
):
    def unlock_as_it_ends(clinic, host, folder, interrupt):
        address = write(clinic, host, folder, interrupt)
        interrupt.set()
        return address

    write = backups.write
    for day in range(1, 5):
        work_a_day(day)
    earlier = set(drive.iterdir())
    with monkeypatch.context() as patch:
        patch.setattr(backups, "write", unlock_as_it_ends)
        for _ in range(7):
            work_a_day(5)
    unchecked = set(drive.iterdir()) - earlier
    assert len(unchecked) == 7
    work_a_day(5)
    assert set(drive.iterdir()) >= earlier
    assert len(set(drive.iterdir()) - earlier - unchecked) == 1
    assert not any(path.exists() for path in unchecked)


def test_a_clock_that_was_set_back_does_not_cost_the_newest_backup(backup, work_a_day, drive):
    for day in range(1, 6):
        work_a_day(day)
    for day in 1, -9:
        before = set(drive.iterdir())
        work_a_day(day)
        assert (len(set(drive.iterdir()) - before), len(before - set(drive.iterdir()))) == (1, 1)


def test_a_store_that_cannot_be_written_is_still_backed_up(
    practice, patient, simulated_host, drive, tmp_path
):
    practice.store._vault.database._connection.execute("PRAGMA query_only = ON")
    path = backups.write(practice, simulated_host, str(drive))
    with Store.restore(Path(path), tmp_path / "restored", PASSPHRASE) as restored:
        assert restored.patient(patient.id) == patient


def test_a_full_disk_gets_one_backup_until_an_exam_changes(backup, practice, patient, simulated_host, drive):
    counts = []
    for _ in range(2):
        practice.store.start_exam(patient.id)
        practice.store._vault.database._connection.execute("PRAGMA query_only = ON")
        for _ in range(3):
            backups.write_daily(Clinic(practice.store), simulated_host, threading.Event())
        practice.store._vault.database._connection.execute("PRAGMA query_only = OFF")
        counts.append(len(list(drive.iterdir())))
    assert counts == [2, 3]


def test_a_backup_counts_only_once_its_file_has_its_name(
    practice, patient, simulated_host, drive, monkeypatch
):
    def unplugged(*_):
        raise OSError("the drive is gone")

    practice.store.start_exam(patient.id)
    behind = practice.store.not_backed_up()
    monkeypatch.setattr(Path, "replace", unplugged)
    with pytest.raises(MdocError, match="drive is gone"):
        backups.write(practice, simulated_host, str(drive))
    assert practice.store.not_backed_up() == behind > 0


def test_a_backup_that_does_not_read_back_counts_for_nothing(practice, simulated_host, drive, monkeypatch):
    practice.store.add_patient("Simulated latecomer")
    behind = practice.store.not_backed_up()
    monkeypatch.setattr(backups, "_READ_BACK_WAITS_S", (0, 0))
    monkeypatch.setattr(type(simulated_host.disk), "document", lambda *_: document(__file__))
    with pytest.raises(MdocError, match="could not be read back"):
        backups.write(practice, simulated_host, str(drive))
    assert (practice.store.not_backed_up(), list(drive.iterdir())) == (behind, [])


def test_a_new_passphrase_is_backed_up_at_the_next_lock(backup, practice, simulated_host, drive, tmp_path):
    (by_hand,) = drive.iterdir()
    practice.store.keys.set_passphrase("the new passphrase")
    backups.write_daily(practice, simulated_host, threading.Event())
    (daily,) = set(drive.iterdir()) - {by_hand}
    Store.restore(daily, tmp_path / "restored", "the new passphrase").close()


def test_the_next_backup_removes_what_a_killed_one_left(backup, practice, simulated_host, drive):
    (by_hand,) = drive.iterdir()
    (cut_short := drive / "cut short, as on Android.mdoc-backup").touch()
    (simulated_host.folder / "backup-in-progress").write_text(str(cut_short))
    (drive / ".0123456789abcdef.partial").touch()
    made = [Path(backups.write(practice, simulated_host, str(drive))) for _ in range(2)]
    assert set(drive.iterdir()) == {by_hand, *made}


def test_an_interrupted_backup_or_a_missing_drive_counts_for_nothing(backup, work_a_day, practice, drive):
    work_a_day(1, interrupted=True)
    assert (len(list(drive.iterdir())), practice.store.not_backed_up()) == (1, 1)
    unplugged = drive.rename(drive.with_name("unplugged"))
    work_a_day(1)
    assert (drive.exists(), practice.store.not_backed_up()) == (False, 2)
    unplugged.rename(drive)
    work_a_day(1)
    assert practice.store.not_backed_up() == 0
