import base64
import html
import io
import re
import time
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from sqlalchemy import update

from mdoc.datasets.manifest import read_dataset
from mdoc.records.schema import Device, RedFlags
from mdoc.scoring.mask import encode_mask
from mdoc_server.review import overview, triage
from mdoc_server.storage.tables import sites
from mdoc_server.web import pages
from tests.server.clinic import CONSENT, PICTURES, assessment, decide, exam, pair, queue, site, text_of
from tests.server.web.users import with_second_reader

pytestmark = pytest.mark.slow
FLAGGED = RedFlags.all_no().replace(ulcer="yes")
DAY = 24 * 3600


def test_the_queue_goes_by_flags_then_impression_then_waiting_time(clinic, monkeypatch):
    phone, reviewer = clinic.phone(), clinic.user("reviewer")
    normal = phone.send(exam(site(pair("refer", 0.99), impression="normal")))
    older = phone.send(exam(site(pair("no_referral", 0.01), impression="leukoplakia")))
    newer = phone.send(exam(site(pair("refer", 0.9), impression="leukoplakia")))
    cancer = phone.send(exam(site(impression="suspected_cancer")))
    flagged = phone.send(exam(site(impression="normal"), red_flags=FLAGGED))
    phone.send(exam(site(pairs=[])))
    assert queue(reviewer) == [flagged, cancer, older, newer, normal]
    assert decide(reviewer, flagged, "refer_other").headers["Location"] == f"/review/{cancer}"
    monkeypatch.setattr(triage, "PAGE", 2)
    assert queue(reviewer) == [cancer, older]
    assert "4 waiting" in text_of(reviewer.get("/review"))


def test_nothing_that_a_reviewer_gets_depends_on_the_model_until_they_have_decided(clinic):
    first, second, _ = with_second_reader(clinic)
    phone, cleared = clinic.phone(), exam(site(), site(), advice="nothing_found", action="no_referral")
    alarming = assessment("refer", 0.97, "another-model")
    referred = cleared.replace(
        sites=[
            s.replace(
                pairs=[s.pairs[0].replace(assessments=[alarming])], withheld=[alarming], note="Hot spot"
            )
            for s in cleared.sites
        ],
        advice="refer",
        action="refer",
        referral_status="made",
        reason="The model says so",
        note="The app is alarmed",
    )
    number = phone.send(cleared)

    def all_seen_by(reviewer):
        paths = {"/", "/account", "/review", f"/review/{number}", f"/review/{number + 1}"}
        paths |= {f"/review/{number}/pictures/{name}" for name in cleared.pictures}
        paths |= {"/overview", "/exams", "/audit", "/models", "/datasets", "/api/inbox"}
        answers = [reviewer.get(path) for path in sorted(paths)]
        return [(each.status_code, re.sub(rb"\d+ min", b"", each.content)) for each in answers]

    before = all_seen_by(second)
    phone.send(referred)
    assert all_seen_by(second) == before
    decide(first, number, "refer_suspicious", note="Biopsy this")
    assert all_seen_by(second) == before
    said = text_of(first.get(f"/review/{number}"))
    assert "Result Refer Score 0.97 Model another-model" in said
    assert ("Hot spot" in said, "The app is alarmed" in said) == (True, False)
    assert "The clinician chose Shown once" in said  # or it would tell of the exam's other site
    assert "The model says so" not in said
    assert "another-model" not in first.get(f"/review/{number + 1}").text
    decide(first, number + 1, "no_referral")
    assert "The clinician chose Refer The model says so" in text_of(first.get(f"/review/{number}"))


def test_a_referral_goes_to_the_phone_at_once_and_a_clearance_only_when_settled(clinic):
    first, second, third = with_second_reader(clinic)
    phone = clinic.phone()
    number = phone.send(exam())
    decide(first, number, "no_referral")
    assert (phone.advice(), queue(first), queue(second)) == ([], [], [number])
    stale = re.search(r'name="version" value="(\w+)"', third.get(f"/review/{number}").text)[1]
    decide(second, number, "refer_other", note="A fibroma")
    assert (phone.advice(), queue(second), queue(third)) == (["refer_other"], [], [number])
    assert clinic.rows("sites")[0].category is None

    unaware = third.post(f"/review/{number}", data={"version": stale, "category": "no_referral"})
    assert unaware.status_code == 409
    page = text_of(third.get(f"/review/{number}"))
    assert "first Do not refer second Refer for another reason A fibroma" in page
    assert "What the model said" not in page
    decide(third, number, "refer_suspicious", note="Urgent")
    (review,) = phone.reviews()
    assert (review.category, review.note) == ("refer_suspicious", "Urgent")


def test_switching_the_second_reader_off_settles_what_was_half_read(clinic):
    first, second, _ = with_second_reader(clinic)
    phone = clinic.phone()
    half, unread = phone.send(exam()), phone.send(exam())
    decide(first, half, "no_referral")
    clinic.user("administrator").post("/users/readers", data={"readers": 1})
    assert (phone.advice(), queue(second)) == (["no_referral"], [unread])


def test_a_slip_can_be_amended_and_new_evidence_reopens_a_site(clinic):
    phone, reviewer, sent = clinic.phone(), clinic.user("reviewer"), exam()
    number = phone.send(sent)
    decide(reviewer, number, "no_referral")
    decide(reviewer, number, "refer_other")
    assert phone.advice() == ["refer_other"]
    assert clinic.rows("readings")[0].blind_category == "no_referral"
    phone.send(sent := sent.replace(age=60))
    assert queue(reviewer) == []
    (only,) = sent.sites
    retaken = only.replace(pairs=[*only.pairs, pair()])
    for change in (
        {"sites": [retaken]},
        {"red_flags": FLAGGED},
        {"sites": [retaken.replace(histopathology="cancer")]},
    ):
        phone.send(sent := sent.replace(**change))
        assert queue(reviewer) == [number]
        assert "What the model said" not in reviewer.get(f"/review/{number}").text
        assert (
            reviewer.post(f"/review/{number}", data={"version": "1", "category": "no_referral"}).status_code
            == 409
        )
        decide(reviewer, number, "refer_other")


def test_failed_photos_clear_nobody(clinic):
    phone, reviewer, only = clinic.phone(), clinic.user("reviewer"), pair()
    number = phone.send(exam(site(only)))
    assert decide(reviewer, number, "no_referral", failed=f"{only.id}:wl").status_code == 422
    empty = base64.b64encode(encode_mask(np.zeros((48, 36), np.uint8))).decode()
    for mark in ({"failed": "other:wl"}, {"outline": f"{only.id}:{empty}"}, {"outline": f"{only.id}:x"}):
        assert decide(reviewer, number, "refer_other", **mark).status_code == 422
    assert phone.advice() == []
    decide(reviewer, number, "cannot_judge", failed=f"{only.id}:wl")
    assert (phone.advice(), queue(reviewer)) == ([None], [])


def test_the_dataset_holds_the_experts_labels_of_those_who_consented(clinic, tmp_path):
    phone, reviewer, researcher = clinic.phone(), clinic.user("reviewer"), clinic.user("researcher")
    assert researcher.post("/datasets").status_code == 409
    blurred, dark_af, outlined = pair(), pair(), pair("no_referral")
    wanted = exam(site(blurred, dark_af, outlined), site(), visit=2)
    drawn = np.zeros((48, 36), np.uint8)
    drawn[10:30, 5:25] = 255
    outline = f"{outlined.id}:{base64.b64encode(encode_mask(drawn)).decode()}"
    failed = [f"{blurred.id}:wl", f"{dark_af.id}:af"]
    decide(reviewer, phone.send(wanted), "refer_suspicious", failed=failed, outline=outline)
    decide(reviewer, phone.send(exam(consent=CONSENT.replace(research="not_recorded"))), "refer_other")
    decide(reviewer, phone.send(exam()), "cannot_judge")
    neighbour = clinic.neighbour()
    decide(neighbour.user("reviewer"), neighbour.phone().send(exam()), "no_referral")

    ZipFile(io.BytesIO(researcher.post("/datasets").content)).extractall(tmp_path / "dataset")
    one, other = read_dataset(tmp_path / "dataset").rows
    assert one.site_key == other.site_key
    assert (one.patient, one.visit, one.label) == (wanted.study_code, "2", "refer_suspicious")
    assert (one.wl.read_bytes(), one.af, one.wl_mask.read_bytes()) == (
        PICTURES[dark_af.wl],
        None,
        PICTURES[dark_af.mask],
    )
    assert other.af.read_bytes() == PICTURES[outlined.af]
    with Image.open(other.wl_mask) as mask:
        assert np.array_equal(np.asarray(mask) > 0, drawn > 0)
    assert len(list((tmp_path / "dataset" / "photos").iterdir())) == 3
    assert clinic.rows("audit", action="exported dataset")[0].actor == "researcher1"


def test_the_overview_agrees_with_scikit_learn(clinic):
    first, second, third = with_second_reader(clinic)
    phone, random = clinic.phone(), np.random.default_rng(3)
    categories = np.array(["no_referral", "refer_other", "refer_suspicious"])
    truth = categories[[0, 0, 0, 0, 0, 1, 1, 2, 2, 2]]
    others = categories[[0, 0, 0, 1, 2, 1, 0, 2, 2, 1]]
    scores = np.r_[random.uniform(0, 0.7, 5), 0.1, random.uniform(0.5, 1, 4)]
    for label, other, score in zip(truth, others, scores, strict=True):
        number = phone.send(exam(site(pair("refer" if score >= 0.5 else "no_referral", score))))
        decide(first, number, str(label))
        decide(second, number, str(other))
        if other != label:
            decide(third, number, str(label))
    page = text_of(clinic.user("clinician").get("/overview"))
    assert f"{cohen_kappa_score(truth, others):.2f} kappa" in page
    assert f"AUC {roc_auc_score(truth != 'no_referral', scores):.2f} (" in page
    assert "Missed: cleared, of those to refer 20% (" in page
    assert "Refer for another reason 1 0 1 missed 0" in page


def test_the_overview_shows_what_is_overdue_unacknowledged_or_often_retaken(clinic):
    phone, reviewer, administrator = clinic.phone(), clinic.user("reviewer"), clinic.user("administrator")
    light = Device(light="SN-7")
    urgent, routine = exam(red_flags=FLAGGED), exam()
    phone.send(urgent), phone.send(routine)
    clinic.change("sites", queued=time.time() - 5 * DAY)
    tries = site(
        pair("retake", device=light), pair(device=light), pair(device=light), withheld=[assessment("retake")]
    )
    decide(reviewer, phone.send(missed := exam(tries)), "refer_suspicious")
    page = text_of(administrator.get("/overview"))
    assert "2 sites waiting 1 overdue 1 decided" in page
    assert f"{urgent.study_code} Lateral tongue 3 days" in page
    assert routine.study_code not in page
    assert "Room 1 SN-7 4 50%" in page
    assert missed.study_code in page
    assert "cancer Not yet referred" in text_of(
        clinic.user("clinician").get("/exams", params={"code": missed.study_code.lower()})
    )


def test_the_overview_lists_the_longest_overdue_first(clinic, monkeypatch):
    phone, now = clinic.phone(), time.time()
    routine, urgent, oldest = exam(), exam(red_flags=FLAGGED), exam()
    for sent, days in ((routine, 8), (urgent, 5), (oldest, 12)):  # overdue by 1, 3 and 5 days
        number = phone.send(sent)
        with clinic.server.database.writing(clinic.id) as db:
            db.execute(update(sites).filter_by(id=number).values(queued=now - days * DAY))
    monkeypatch.setattr(overview, "LISTED", 2)
    page = text_of(clinic.user("administrator").get("/overview"))
    assert "3 overdue" in page
    assert f"{oldest.study_code} Lateral tongue 5 days {urgent.study_code} Lateral tongue 3 days" in page
    assert routine.study_code not in page


def test_the_overview_lists_every_alert_that_is_open(clinic):
    phone, reviewer, sent = clinic.phone(), clinic.user("reviewer"), [exam() for _ in range(12)]
    for each, category in zip(sent, ["no_referral", "cannot_judge", *["refer_other"] * 10], strict=True):
        decide(reviewer, phone.send(each), category)
    page = clinic.user("clinician").get("/overview").text
    assert [each.study_code in page for each in sent] == [False, *[True] * 11]


def test_exams_come_page_by_page_and_are_found_by_the_start_of_a_code_as_typed(clinic, monkeypatch):
    monkeypatch.setattr(pages, "PAGE", 2)
    phone, clinician = clinic.phone(), clinic.user("clinician")
    codes = ["AB10-C000-0000", "AB10-D000-0000", "AB10-CZZZ-ZZZZ", "AB10-C555-5555"]
    for code in codes:
        phone.send(exam(study_code=code))

    def listed(query):
        page = clinician.get(f"/exams{query}").text
        older = re.search(r'href="(.*)">Older', page)
        return [re.findall(r'"code">([\w-]+)<', page), *(listed(html.unescape(older[1])) if older else [])]

    assert listed("") == [[codes[3], codes[2]], [codes[1], codes[0]]]
    assert listed("?code=ab lo c") == [[codes[3], codes[2]], [codes[0]]]
