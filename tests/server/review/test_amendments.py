"""Amendments and new evidence, followed to the queue, the dataset, the audit log and the app's alert."""

import csv
import io
import re
from datetime import UTC, datetime, timedelta
from zipfile import ZipFile

import pytest

from mdoc.records.schema import RedFlags
from mdoc.records.store import Store
from mdoc_app.sync import Sync
from mdoc_server.research import datasets
from mdoc_server.review import filing
from mdoc_server.storage.encrypted import OfPatient
from mdoc_server.web import pages
from tests.core.records import clinic as records
from tests.server.clinic import CONSENT, assessment, decide, exam, pair, queue, site, text_of
from tests.server.web.users import with_second_reader

pytestmark = pytest.mark.slow


def told(phone):
    (review,) = phone.reviews()
    return "pending" if review.pending else review.category, review.note


def test_an_amendment_after_adjudication_raises_the_apps_alert(clinic, tmp_path):
    first, second, third = with_second_reader(clinic)
    with Store.create(tmp_path / "phone", keystore=records.SoftKeystore(), simulated=True)[0] as store:
        seen, sync = records.visit(store, records.enrol(store), impression="normal"), Sync(store)
        store.decide(seen.id, "no_referral", "Nothing to see")
        sync.pair(clinic.url, clinic.code())

        def on_the_phone():
            sync.run_once()
            (only,) = store.exam(seen.id).sites
            return only.review and (only.review.category, only.review.note, only.alert)

        assert on_the_phone() is None
        decide(first, 1, "refer_other"), decide(second, 1, "no_referral"), decide(third, 1, "no_referral")
        assert on_the_phone()[0] == "no_referral"
        decide(second, 1, "refer_suspicious", note="Urgent biopsy")
        assert on_the_phone() == ("refer_suspicious", "Urgent biopsy", True)
        assert [item.kind for item in store.follow_ups()] == ["alert"]
        on_the_phone()
    assert clinic.rows("audit", action="changed exam") == []
    assert (queue(first), queue(second), queue(third)) == ([], [], [1])
    decide(third, 1, "refer_suspicious")
    assert clinic.rows("sites")[0].category == "refer_suspicious"


def test_the_phone_keeps_no_advice_that_has_been_taken_back(clinic):
    (first, second, _), phone = with_second_reader(clinic), clinic.phone()
    number = phone.send(exam())
    decide(first, number, "refer_suspicious", note="Wrong patient")
    decide(first, number, "no_referral")
    assert told(phone) == ("pending", "")
    decide(second, number, "no_referral", note="Healthy")
    assert told(phone) == ("no_referral", "Healthy")
    decide(second, number, "cannot_judge", note="Blurred")
    assert told(phone) == (None, "Blurred")


def test_an_adjudicator_overrules_no_amendment_that_they_have_not_seen(clinic):
    (first, second, third), phone = with_second_reader(clinic), clinic.phone()
    number = phone.send(exam())
    decide(first, number, "refer_other"), decide(second, number, "no_referral")
    version = re.search(r'name="version" value="(\w+)"', third.get(f"/review/{number}").text)[1]
    decide(first, number, "refer_suspicious", note="It has grown")
    unaware = third.post(f"/review/{number}", data={"version": version, "category": "no_referral"})
    assert unaware.status_code == 409
    decide(third, number, "refer_suspicious")
    assert told(phone) == ("refer_suspicious", "It has grown")


def test_a_dispute_that_nobody_can_adjudicate_stays_with_its_readers(clinic):
    readers, phone = with_second_reader(clinic), clinic.phone()
    number = phone.send(exam())
    for reader, answer in zip(readers, ("no_referral", "no_referral", "refer_other"), strict=True):
        assert decide(reader, number, answer).headers["Location"] == "/review"
    assert ([queue(reader) for reader in readers], told(phone)[0]) == ([[number]] * 3, "refer_other")
    fourth = clinic.user("reviewer", "fourth")
    assert (queue(readers[0]), queue(fourth)) == ([], [number])


def test_a_new_photo_ends_a_clearance_everywhere(clinic):
    phone, clinician, sent = clinic.phone(), clinic.user("clinician"), exam()
    decide(clinic.user("reviewer"), phone.send(sent), "no_referral")
    assert "Do not refer" in clinician.get("/exams").text
    (only,) = sent.sites
    sent = sent.replace(sites=[only.replace(pairs=[*only.pairs, pair("refer")])])
    phone.announce(sent)
    page = clinician.get("/exams", params={"code": sent.study_code}).text
    assert ("Photos still arriving" in page, "Do not refer" in page) == (True, False)
    phone.send(sent)
    assert "Lateral tongue Refer Waiting. Its photos have changed." in text_of(clinician.get("/exams"))
    assert told(phone)[0] == "pending"


def test_a_failed_photo_stays_out_of_the_dataset_and_its_count_whoever_reads_next(clinic):
    phone, researcher = clinic.phone(), clinic.user("researcher")
    sent = exam(site(blurred := pair(), sharp := pair()), site(dark := pair()))
    number = phone.send(sent)
    for each, failed in ((number, blurred), (number + 1, dark)):
        decide(clinic.user("reviewer"), each, "refer_other", failed=f"{failed.id}:wl")
    phone.send(sent.replace(red_flags=RedFlags.all_no().replace(ulcer="yes")))
    for each in (number, number + 1):
        decide(clinic.user("reviewer", "colleague"), each, "refer_other")
    assert "1 Refer for another reason" in text_of(researcher.get("/datasets"))
    names = ZipFile(io.BytesIO(researcher.post("/datasets").content)).namelist()
    assert [name.split("_")[-2] for name in names if name.endswith("_wl.jpg")] == [sharp.id[:8]]


def test_every_decision_can_be_reached_to_amend(clinic, monkeypatch):
    monkeypatch.setattr(pages, "PAGE", 2)
    phone, reviewer, sent = clinic.phone(), clinic.user("reviewer"), [exam() for _ in range(3)]
    for each in sent:
        decide(reviewer, phone.send(each), "no_referral")
    page, oldest = reviewer.get("/review").text, sent[0].study_code
    assert 'href="/review/1"' not in page
    assert (
        'href="/review/1"'
        in reviewer.get("/review" + re.search(r'href="(.*)">Older', page)[1].replace("&amp;", "&")).text
    )
    assert 'href="/review/1"' in reviewer.get("/review", params={"code": oldest}).text


def test_a_biopsy_is_urgent_and_a_second_look_is_hidden_from_the_queue(clinic):
    phone, reviewer = clinic.phone(), clinic.user("reviewer")
    swayed = site(impression="suspected_cancer", first_impression="normal", second_look="lesion", size_mm=17)
    looked_again, lesion = phone.send(exam(swayed)), phone.send(exam(site(impression="lichenoid")))
    biopsied = phone.send(exam(site(impression="benign_growth", histopathology="cancer")))
    assert queue(reviewer) == [biopsied, lesion, looked_again]
    assert "Impression Normal Size Not recorded" in text_of(reviewer.get(f"/review/{looked_again}"))


def test_the_log_gives_the_patient_the_earlier_answer_and_the_zone_and_can_be_filtered(clinic):
    phone, reviewer, administrator = clinic.phone(), clinic.user("reviewer"), clinic.user("administrator")
    number = phone.send(sent := exam())
    for answer in ("no_referral", "refer_other", "refer_other"):
        decide(reviewer, number, answer, note=answer)
    decide(reviewer, phone.send(exam()), "no_referral")

    def log(**wanted):
        return list(csv.DictReader(io.StringIO(administrator.post("/audit", data=wanted).text)))

    entries = log(patient=sent.study_code.lower(), who="Reviewer1")
    assert [(entry["action"], entry["detail"]) for entry in entries if entry["detail"]] == [
        ("decided", 'Visit 1, Lateral tongue: Do not refer ("no_referral")'),
        (
            "amended decision",
            'Visit 1, Lateral tongue: Refer for another reason ("refer_other"). '
            'Before: Do not refer ("no_referral")',
        ),
    ]
    assert all(sent.study_code in entry["subject"] for entry in entries)
    day = datetime.fromisoformat(entries[0]["time"]).date()
    assert log(who="reviewer1", first=day, last=day)
    assert log(last=day - timedelta(days=1)) == log(who="reviewer1", first=day + timedelta(days=2)) == []
    assert re.search(
        rf"\d:\d\d {datetime.now(UTC).astimezone():%Z}<".replace("+", r"\+"), administrator.get("/audit").text
    )


def test_the_overview_names_no_patient_to_a_researcher_and_keeps_models_of_one_name_apart(clinic):
    phone, reviewer, refusing = clinic.phone(), clinic.user("reviewer"), CONSENT.replace(research="no")
    sent = []
    for checksum in ("1" * 64, "2" * 64, "3" * 64):
        result = assessment().model_copy(update={"model_sha256": checksum})
        sent.append(exam(site(pair().replace(assessments=[result])), consent=refusing))
    phone.send(sent[0])
    for each in sent[1:]:
        decide(reviewer, phone.send(each), "refer_other")
    clinic.change("sites", queued=0)
    for role, named in (("clinician", True), ("researcher", False)):
        page = clinic.user(role).get("/overview").text
        assert [each.study_code in page for each in sent] == [named] * 3
        assert re.findall(r"Model phantom \((\d)+\)", page) == ["3", "2"]


def test_withdrawals_shows_that_a_patient_has_consented_again(clinic):
    phone, administrator, sent = clinic.phone(), clinic.user("administrator"), exam()
    phone.send(sent)
    phone.withdraw(sent.study_code, "research")
    assert "No more research use" in administrator.get("/consent").text
    phone.send(sent)
    assert "Consented again" in administrator.get("/consent").text


def test_an_upgrade_mends_advice_that_was_left_behind(clinic):
    (first, second, third), phone = with_second_reader(clinic), clinic.phone()
    number = phone.send(exam())
    decide(first, number, "refer_other"), decide(second, number, "no_referral")
    decide(third, number, "no_referral")
    amended = OfPatient(clinic.id, clinic.rows("exams")[0].study_code, "refer_suspicious")
    clinic.change("readings", {"reader": "second"}, category=amended, at=2**32)  # as in format 1
    with clinic.server.database.writing(clinic.id) as db:
        filing.refile_all(db)
    assert (phone.advice(), queue(third)) == (["refer_suspicious"], [number])


def test_a_download_leaves_out_a_damaged_photo_and_a_patient_who_withdraws_meanwhile(clinic):
    phone, reviewer, sent = clinic.phone(), clinic.user("reviewer"), [exam() for _ in range(3)]
    for each in sent:
        decide(reviewer, phone.send(each), "no_referral")
    sound, damaged, leaving = sent
    (clinic.server.pictures(clinic.id, damaged.id).folder / damaged.sites[0].pairs[0].af).write_bytes(b"x")
    pieces = datasets.zipped(clinic.server, [1, 2, 3])
    start = next(pieces)
    phone.withdraw(leaving.study_code, "research")
    archive = ZipFile(io.BytesIO(start + b"".join(pieces)))
    assert {name[7:21] for name in archive.namelist() if name.startswith("photos/")} == {sound.study_code}
    assert damaged.study_code in archive.read("left-out.txt").decode()
