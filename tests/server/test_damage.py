"""Damage is found, never passed on, and healed. A killed backup or restore needs no repair."""

import random
import shutil
from contextlib import suppress
from zipfile import ZipFile

import pytest

from mdoc.cli import main
from mdoc.errors import MdocError
from mdoc.records.figures import ExamFacts
from mdoc_server import backup, damage
from mdoc_server.review import advice
from mdoc_server.server import Server, Settings
from tests.server.clinic import PICTURES, decide, exam, queue, running, site
from tests.server.killed import killed_at_each_write
from tests.server.test_backup import FORMAT_1, check_format_1, restore

pytestmark = pytest.mark.slow


@pytest.fixture
def small(tmp_path):
    """A server on SQLite, its one exam, and a sound backup."""
    with running(Settings(tmp_path / "small", simulated=True)) as clinic:
        clinic.phone().send(sent := exam())
        backup.back_up(clinic.server, tmp_path / "backup.zip")
        yield clinic, sent, tmp_path / "backup.zip"


def flip(path, at=20, bit=0):
    content = bytearray(path.read_bytes())
    content[at] ^= 1 << bit
    path.write_bytes(content)


@pytest.mark.parametrize("harm", [flip, lambda path: path.unlink()])
def test_a_damaged_photo_is_not_served_and_sending_it_again_heals_it(small, harm):
    clinic, sent, _ = small
    name, reviewer = sent.sites[0].pairs[0].wl, clinic.user("reviewer")
    harm(clinic.server.pictures(clinic.id, sent.id).folder / name)
    assert reviewer.get(f"/review/1/pictures/{name}").is_client_error
    assert clinic.server.exams_to_resend(clinic.id) == {sent.id}
    clinic.phone().send(sent)
    assert reviewer.get(f"/review/1/pictures/{name}").content == PICTURES[name]
    assert (clinic.server.exams_to_resend(clinic.id), damage.check(clinic.server)) == (set(), [])


def test_a_damaged_server_keeps_its_sound_backup_and_is_healed_from_it(small, tmp_path, capsys):
    clinic, sent, path = small
    sound, data = path.read_bytes(), ["--data", str(clinic.server.settings.data)]
    flip(clinic.server.pictures(clinic.id, sent.id).folder / min(sent.pictures))
    with pytest.raises(MdocError, match=f"backup-incomplete.zip was written.*{sent.study_code}.*1 of 3"):
        backup.back_up(clinic.server, path)
    assert path.read_bytes() == sound
    assert (
        main(["server", "restore", str(tmp_path / "backup-incomplete.zip"), "--data", str(tmp_path / "new")])
        == 0
    )
    assert "1 of 3 pictures are damaged" in capsys.readouterr().err
    assert main(["server", "check", *data]) == 1
    assert main(["server", "check", "--heal-from", str(path), *data]) == 0
    assert capsys.readouterr().out.endswith("Nothing is damaged.\n")


def test_a_damaged_patient_key_is_found(small):
    clinic, sent, _ = small
    flip(*clinic.server.ciphers.patients.folder.iterdir())
    assert damage.check(clinic.server) == [
        f"patient {sent.study_code}, exam {sent.id}: the record is damaged"
    ]
    assert clinic.server.exams_to_resend(clinic.id) == {sent.id}


def test_a_merged_patients_reviews_do_not_depend_on_the_former_records_key(clinic):
    phone, reviewer = clinic.phone(), clinic.user("reviewer")
    former = exam(month="2031-07", facts=ExamFacts())
    decide(reviewer, phone.send(former), "refer_other", note="A fibroma")
    before = [clinic.rows(table) for table in ("sites", "readings", "advice", "exam_facts")]
    phone.announce(exam(former_codes=[former.study_code]))
    clinic.server.ciphers.patients.destroy(clinic.id, former.study_code)
    clinic.server.ciphers.patient_value.cache_clear()  # as a restart does
    assert [clinic.rows(table) for table in ("sites", "readings", "advice", "exam_facts")] == before


def test_an_open_alert_outlasts_a_damaged_patient_key(clinic):
    phone, reviewer, sent = clinic.phone(), clinic.user("reviewer"), exam()
    site_id = phone.send(sent)
    decide(reviewer, site_id, "refer_suspicious", note="Hard to the touch?")
    flip(*clinic.server.ciphers.patients.folder.iterdir())
    clinic.server.ciphers.patient_value.cache_clear()  # as a restart does
    assert [review.alerts for review in phone.reviews()] == [True]
    assert sent.study_code in clinic.user("clinician").get("/overview").text
    assert reviewer.get("/review").is_success
    assert phone.send(sent) == site_id
    with clinic.server.database.reading() as db:
        assert [each.study_code for each in advice.open_alerts(db, clinic.id)] == [sent.study_code]
    assert ([review.alerts for review in phone.reviews()], queue(reviewer)) == ([True], [site_id])
    assert decide(reviewer, site_id, "refer_other").status_code == 303
    assert (phone.advice(), damage.check(clinic.server)) == (["refer_other"], [])


def test_a_site_under_a_damaged_key_does_not_block_the_queue_and_regains_its_place(clinic):
    phone, reviewer = clinic.phone(), clinic.user("reviewer")
    urgent = phone.send(sent := exam(site(impression="suspected_cancer")))
    flip(*clinic.server.ciphers.patients.folder.iterdir())
    clinic.server.ciphers.patient_value.cache_clear()  # as a restart does
    assert reviewer.get("/review/next").headers["Location"] == "/review"
    routine = phone.send(exam(site(impression="normal")))
    assert queue(reviewer) == [routine, urgent]
    phone.send(sent)
    assert queue(reviewer) == [urgent, routine]


@pytest.mark.parametrize("version", [1, 2])
def test_a_flipped_bit_in_a_backups_directory_restores_all_or_nothing(small, tmp_path, version):
    source = FORMAT_1 / "backup.zip" if version == 1 else small[2]
    whole, changed, chance = source.read_bytes(), tmp_path / "changed.zip", random.Random(1)
    with ZipFile(source) as archive:
        pictures = sum(name.startswith("pictures/") for name in archive.namelist())
    last_entries = [at for at in range(len(whole)) if whole.startswith(b"PK\1\2", at)][-3:]
    # An entry's name, the length of its comment, which swallows the next, and then anywhere.
    places = [entry + offset for entry in last_entries for offset in (33, 46, 50)]
    refused = 0
    for at in places + chance.sample(range(whole.index(b"PK\1\2"), len(whole)), 15):
        changed.write_bytes(whole)
        flip(changed, at, chance.randrange(8))
        shutil.rmtree(tmp_path / "new", ignore_errors=True)
        try:
            restore(Settings(tmp_path / "new", simulated=True), changed)
        except MdocError:
            refused += 1
            assert list(tmp_path.glob("new/*/*")) == []
        else:
            assert len(list(tmp_path.glob("new/pictures/*/*/*/*"))) == pictures
    assert refused >= 8


def test_the_next_backup_removes_what_a_killed_one_left(tmp_path):
    settings, left = Settings(tmp_path / "server", simulated=True), 0
    restore(settings, FORMAT_1 / "backup.zip")

    def back_up(name="killed.zip"):
        with Server(settings) as server:
            backup.back_up(server.unlock(), tmp_path / "backups" / name)

    for _ in killed_at_each_write(back_up, at_least=2, step=1):
        left += len(list(tmp_path.glob("backups/.*")))
        back_up("next.zip")
        assert list(tmp_path.glob("backups/.*")) == []
    assert left


def test_a_killed_restore_can_be_run_again_and_never_starts_as_an_empty_clinic(settings):
    def starts():
        with suppress(MdocError), Server(settings) as server, server.prepare().database.reading() as db:
            assert (db.exec_driver_sql("SELECT count(*) FROM exams").scalar(), damage.check(server)) == (
                2,
                [],
            )
            return True
        return False

    def clear():
        shutil.rmtree(settings.data)
        if settings.database_url:
            with Server(settings) as server, server.database.setting_up() as db:
                db.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    for _ in killed_at_each_write(lambda: restore(settings, FORMAT_1 / "backup.zip"), at_least=20, step=3):
        if not any(settings.data.iterdir()) or not starts():
            assert restore(settings, FORMAT_1 / "backup.zip") == 2
            assert starts()
        clear()
    check_format_1(settings)
