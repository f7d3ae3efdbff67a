"""A data folder and a backup in format 2 open whole, given the recovery code.

`python -m tests.server.storage.test_format_2` wrote the fixtures. Once released, they never change.
"""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from mdoc.records.figures import ExamFacts
from mdoc.records.shared import SharedExam
from mdoc_server import backup, damage
from mdoc_server.review import advice
from mdoc_server.server import Settings
from tests.server.clinic import decide, exam, queue, running, site
from tests.server.test_backup import restore

pytestmark = pytest.mark.slow
FORMAT_2 = Path(__file__).parents[1] / "format_2"
RECOVERY_CODE = "F1XT-VRE2-0000-0000-0000-0000-0000-0000"
REVIEWED, MERGED, WITHDRAWN = "AAAA-0000-0001", "AAAA-0000-0002", "AAAA-0000-0003"


def write_fixtures(folder):
    with tempfile.TemporaryDirectory() as scratch:
        (key := Path(scratch, "key")).write_text(RECOVERY_CODE)
        with running(Settings(Path(scratch, "data"), simulated=True, key_file=key)) as clinic:
            phone = clinic.phone()
            lesion = site(impression="other", first_impression="normal", second_look="lesion")
            facts = {"month": "2026-01", "camp": "Simulated Camp", "facts": ExamFacts(lesion=True)}
            reviewed = phone.send(exam(lesion, study_code=REVIEWED, former_codes=[MERGED], **facts))
            decide(clinic.user("reviewer"), reviewed, "refer_other", note="A fibroma")
            phone.send(exam())
            phone.send(exam(study_code=WITHDRAWN))
            phone.withdraw(WITHDRAWN)
            clinic.server.key_file = None  # so that no fixture names a path of this machine
            with clinic.server.database.setting_up() as db:
                clinic.server.note_key(db)
            backup.back_up(clinic.server, folder / "backup.zip")
        shutil.make_archive(folder / "folder", "zip", Path(scratch, "data"))


def check_format_2(settings):
    with running(settings) as clinic:
        reviewer, phone = clinic.user("reviewer"), clinic.phone()
        assert (queue(reviewer), len(clinic.files()), damage.check(clinic.server)) == ([2], 6, [])
        assert "A fibroma" in reviewer.get("/review/1").text
        (row,) = clinic.rows("exams", study_code=REVIEWED)
        assert SharedExam.model_validate_json(row.record).sites[0].second_look == "lesion"
        assert [each.screening.camp for each in clinic.rows("exam_facts")] == ["Simulated Camp"]
        with clinic.server.database.reading() as db:
            assert [each.study_code for each in advice.open_alerts(db, clinic.id)] == [REVIEWED]
        assert phone.remote.inbox().patients[0].study_codes == (REVIEWED, MERGED)
        assert phone.announce(exam(study_code=WITHDRAWN)).status_code == 403


def test_a_backup_of_format_2_opens(settings):
    restore(replace(settings, recovery_code=RECOVERY_CODE), FORMAT_2 / "backup.zip")
    check_format_2(settings)


def test_a_folder_of_format_2_opens(tmp_path):
    shutil.unpack_archive(FORMAT_2 / "folder.zip", tmp_path)
    check_format_2(Settings(tmp_path, simulated=True, recovery_code=RECOVERY_CODE))


if __name__ == "__main__":
    FORMAT_2.mkdir()
    write_fixtures(FORMAT_2)
