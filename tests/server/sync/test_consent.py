import io
import threading
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import pytest

from mdoc.records.schema import Withdrawal
from mdoc_server import backup
from mdoc_server.research import datasets
from mdoc_server.storage import pictures
from mdoc_server.sync import consent
from tests.server.clinic import CONSENT, decide, exam, queue, running, site, text_of

pytestmark = pytest.mark.slow
DELETED = "deleted patient's exams: consent to review was withdrawn"


def test_a_withdrawal_deletes_every_copy_and_names_the_exports(clinic, tmp_path):
    phone, reviewer, administrator = clinic.phone(), clinic.user("reviewer"), clinic.user("administrator")
    stays = exam()
    decide(reviewer, phone.send(stays), "no_referral")
    administrator.post("/datasets")
    backup.back_up(clinic.server, tmp_path / "before.zip")
    leaves = exam(site(note="A telling remark"))
    decide(reviewer, phone.send(leaves), "refer_other", note="A second telling remark")
    half_sent = exam(study_code=leaves.study_code)
    phone.announce(half_sent), phone.upload(half_sent, min(half_sent.pictures))
    holder = administrator.post("/datasets").headers["Content-Disposition"]
    backup.back_up(clinic.server, tmp_path / "during.zip")

    answer = phone.withdraw(leaves.study_code)
    assert 'filename="mdoc-dataset-3.zip"' in holder
    assert [line.partition(",")[0] for line in answer] == ["Dataset 3", "Backup during.zip"]
    assert clinic.files() == sorted(stays.pictures)
    assert [len(clinic.rows(table)) for table in ("exams", "sites", "readings")] == [1, 1, 1]
    for path in clinic.server.settings.data.glob("*.sqlite*"):
        if not path.name.endswith("shm"):
            assert b"telling remark" not in path.read_bytes()
    backup.back_up(clinic.server, tmp_path / "after.zip")
    assert phone.withdraw(leaves.study_code) == answer
    assert f"{leaves.study_code} Exams deleted Dataset 3, by administrator1" in text_of(
        administrator.get("/consent")
    )


def test_a_late_copy_does_not_undo_a_withdrawal_but_new_consent_does(clinic):
    phone, sent, withdrawal = clinic.phone(), exam(), Withdrawal(scope="review")

    def withdrawn():
        (patient,) = phone.remote.inbox().patients
        return patient.withdrawn

    phone.send(sent)
    phone.remote.withdraw(sent.study_code, [withdrawal])
    assert phone.announce(sent).status_code == 403
    assert phone.upload(sent, min(sent.pictures)).status_code == 404
    assert withdrawn() == {"review"}
    assert sent.study_code in clinic.rows("audit", action=DELETED)[0].subject
    phone.send(again := sent.replace(withdrawals=[withdrawal]))
    phone.remote.withdraw(sent.study_code, [withdrawal])  # from a phone that was restored
    assert (withdrawn(), clinic.files()) == (set(), sorted(sent.pictures))

    clinic.user("administrator").post("/consent", data={"study_code": sent.study_code.lower()})
    (patient,) = phone.remote.inbox().patients
    refusal = phone.announce(again.replace(withdrawals=patient.withdrawals))
    assert (refusal.status_code, clinic.files(), withdrawn()) == (403, [], {"review"})


def test_a_picture_that_is_written_during_a_withdrawal_is_deleted_too(clinic, monkeypatch):
    phone, other, sent, write = clinic.phone(), clinic.phone("Room 2"), exam(), pictures.write_atomically

    def overtaken(path, content):
        other.withdraw(sent.study_code)
        write(path, content)

    phone.announce(sent)
    monkeypatch.setattr(pictures, "write_atomically", overtaken)
    assert phone.upload(sent, min(sent.pictures)).status_code == 404
    assert clinic.files() == []


def test_a_picture_that_lands_before_a_withdrawal_commits_neither_stops_it_nor_stays(clinic, monkeypatch):
    phone, other, sent = clinic.phone(), clinic.phone("Room 2"), exam()
    write, take_step = pictures.write_atomically, consent.exports_holding
    admitted, may_write = threading.Event(), threading.Event()

    def held_back(path, content):
        admitted.set()
        assert may_write.wait(300)
        write(path, content)

    def overtaken(*given, **options):
        may_write.set()
        upload.result()
        return take_step(*given, **options)

    phone.announce(sent)
    with ThreadPoolExecutor(1) as pool, monkeypatch.context() as patch:
        patch.setattr(pictures, "write_atomically", held_back)
        upload = pool.submit(phone.upload, sent, min(sent.pictures))
        assert admitted.wait(300)
        patch.setattr(consent, "exports_holding", overtaken)
        other.withdraw(sent.study_code)
    assert (clinic.rows("exams"), clinic.files()) == ([], [])


def test_ending_research_use_covers_every_visit_and_keeps_the_review(clinic, monkeypatch):
    phone, reviewer, researcher = clinic.phone(), clinic.user("reviewer"), clinic.user("researcher")
    stays, first, late = exam(), exam(), exam()
    for each in (stays, first, late):
        decide(reviewer, phone.send(each), "no_referral")
    refusal = {"consent": CONSENT.replace(research="no"), "withdrawals": [Withdrawal(scope="research")]}
    second = exam(study_code=first.study_code, **refusal)
    assert [phone.send(second)] == queue(reviewer)

    zipped = datasets.zipped

    def withdrawing_meanwhile(*given):
        phone.withdraw(late.study_code, "research")
        return zipped(*given)

    monkeypatch.setattr(datasets, "zipped", withdrawing_meanwhile)
    manifest = ZipFile(io.BytesIO(researcher.post("/datasets").content)).read("manifest.csv").decode()
    assert [each.study_code in manifest for each in (stays, first, late)] == [True, False, False]


def test_a_patient_whose_exams_are_gone_already_can_still_be_barred_for_good(clinic):
    phone, sent, administrator = (
        clinic.phone(),
        exam(study_code="A0B1-CCCC-DDDD"),
        clinic.user("administrator"),
    )
    phone.send(sent)
    phone.withdraw(sent.study_code)
    assert administrator.post("/consent", data={"study_code": "aobl cccc"}).status_code == 404
    assert administrator.post("/consent", data={"study_code": "aobl ccccdddd"}).status_code == 303
    assert phone.announce(sent).json()["detail"].endswith("for good.")


def test_the_administrator_is_warned_before_a_deletion_takes_an_unread_alert(clinic):
    phone, reviewer, administrator = clinic.phone(), clinic.user("reviewer"), clinic.user("administrator")
    decide(reviewer, phone.send(alerted := exam()), "refer_suspicious")
    decide(reviewer, phone.send(cleared := exam()), "no_referral")

    def warns(sent):
        page = text_of(administrator.get("/consent", params={"study_code": sent.study_code}))
        return "Lateral tongue. Refer: suspected precancer or cancer. Nobody has acknowledged" in page

    assert (warns(alerted), warns(cleared)) == (True, False)
    phone.remote.acknowledge([review.id for review in phone.reviews()])
    assert not warns(alerted)


def test_another_worker_shows_nothing_of_a_deleted_patient_that_it_has_shown_before(clinic, settings):
    phone, sent = clinic.phone(), exam(site(anatomy="hard_palate"))
    decide(clinic.user("reviewer"), phone.send(sent), "refer_other", note="Telltale")
    with running(settings) as other:
        pages = {"clinician": ("/overview", "/exams"), "reviewer": ("/review", "/review/1")}
        pages["administrator"] = ("/audit",)

        def shown():
            texts = (other.user(role).get(path).text for role in pages for path in pages[role])
            return {"Hard palate" in text or "Telltale" in text for text in texts}

        assert shown() == {True}
        phone.withdraw(sent.study_code)
        assert shown() == {False}
