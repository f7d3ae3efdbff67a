import queue
import threading

import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from mdoc.errors import MdocError
from mdoc.records.schema import Note
from mdoc.sync.wire import secure_url
from mdoc_app.sync import Sync, SyncStatus, remote
from mdoc_server.sync import intake
from tests.app.sync.phone import add_photo, after_a_round, finished, on_overview, on_server
from tests.core.records.clinic import CONSENT, damage, enrol, visit
from tests.server.clinic import decide, serving
from tests.server.clinic import queue as review_queue

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" mdoc.example.org ", "https://mdoc.example.org"),
        ("HTTPS://mdoc.example.org:8443/", "https://mdoc.example.org:8443/"),
        ("http://localhost:8000", "http://localhost:8000"),
        ("http://[::1]:8000", "http://[::1]:8000"),
    ],
)
def test_an_address_is_read_as_typed(typed, meant):
    assert secure_url(typed) == meant


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "http://192.0.2.1",
        "http://127.0.0.1.example.org",
        "http://localhost@example.org",
        "ftp://a",
        "a:b",
        "a b",
    ],
)
def test_no_address_is_taken_that_is_unencrypted_or_malformed(typed):
    with pytest.raises(MdocError, match="https://"):
        secure_url(typed)


@slow
def test_only_finished_exams_with_consent_leave_the_phone_and_without_a_name(
    clinic, store, sync, monkeypatch
):
    sent = finished(store, enrol(store, "Quillon Simulated"), note=Note(text="A private remark"))
    private = enrol(store, consent=CONSENT.replace(review="not_recorded"))
    finished(store, private)
    store.delete_patient((deleted := enrol(store)).id)
    unfinished = visit(store, enrol(store))
    said, request = [], remote.Remote._request
    monkeypatch.setattr(
        remote.Remote, "_request", lambda *a, **k: said.append(f"{a} {k}") or request(*a, **k)
    )
    assert sync.status() == SyncStatus(paired=True, url=clinic.url, clinic="Hill Street", waiting=1)
    assert (after_a_round(sync).waiting, on_server(clinic).keys()) == (0, {sent.id})
    for secret in ("Quillon", "SIM-4471", "1961-", "private remark", private.study_code, deleted.study_code):
        assert secret not in "".join(said)

    store.decide(unfinished.id, "no_referral")
    store.update_site(sent.id, sent.sites[0].id, histopathology="pending")
    assert sync.status().waiting == 2
    sync.run_once()
    assert on_server(clinic)[sent.id]["sites"][0]["histopathology"] == "pending"
    said.clear()
    sync.run_once()
    assert len(said) == 1


@slow
def test_the_phones_clock_orders_nothing(clinic, store, sync):
    exam = finished(store, ago=-400)
    sync.run_once()
    store.update_exam(exam.id, at=exam.at.replace(year=1999, day=1), note=Note(text="Later", shared=True))
    sync.run_once()
    assert on_server(clinic)[exam.id]["note"] == "Later"


@slow
def test_a_refer_for_a_patient_who_was_not_referred_alerts_until_acknowledged(clinic, store, sync):
    exams = []
    for outcome in ("no_referral", "refer", "no_referral", "no_referral"):
        exams.append(finished(store, outcome=outcome))
        sync.run_once()
    reviewer = clinic.user("reviewer")
    for row, category in zip(
        clinic.rows("sites"), ["refer_other"] * 2 + ["no_referral", "cannot_judge"], strict=True
    ):
        decide(reviewer, row.id, category, note="Seen")

    def alerts():
        sync.run_once()
        return [store.exam(exam.id).sites[0].alert for exam in exams]

    assert alerts() == alerts() == [True, False, False, True]
    assert store.exam(exams[2].id).sites[0].review.note == "Seen"
    store.acknowledge(exams[0].id)
    sync.pair(clinic.url, clinic.code())
    assert alerts() == [False, False, False, True]
    assert on_overview(clinic) == {store.patient(exams[3].patient_id).study_code}
    assert clinic.rows("audit", action="changed exam") == []
    decide(reviewer, clinic.rows("sites")[2].id, "refer_suspicious")
    assert alerts() == [False, False, True, True]


@slow
def test_a_damaged_link_says_so_and_pairing_mends_it(clinic, store, sync, tmp_path):
    exam = finished(store)
    damage(tmp_path / "phone", "value", store.values._name("sync"))
    assert "pair this device again" in after_a_round(sync).error
    sync.pair(clinic.url, clinic.code())
    assert (after_a_round(sync).error, list(on_server(clinic))) == (None, [exam.id])


@slow
def test_withdrawals_reach_the_server_and_the_exports_are_named(clinic, store, sync):
    withdraws, no_research, deleted = (enrol(store) for _ in range(3))
    exams = [finished(store, patient) for patient in (withdraws, no_research, deleted)]
    sync.run_once()
    decide(clinic.user("reviewer"), clinic.rows("sites", uid=exams[0].sites[0].id)[0].id, "no_referral")
    clinic.user("researcher").post("/datasets")
    store.update_patient(withdraws.id, consent=CONSENT.replace(review="no"))
    store.update_patient(no_research.id, consent=CONSENT.replace(research="no"))
    store.delete_patient(deleted.id)
    assert after_a_round(sync).error is None
    assert [(row.uid, row.research) for row in clinic.rows("exams")] == [(exams[1].id, False)]
    (notice,) = sync.status().notices
    assert f"{withdraws.study_code} withdrew consent, but is already in: Dataset 1, by researcher1" in notice
    store.update_patient(withdraws.id, consent=CONSENT)
    assert after_a_round(sync).refused == ()
    assert exams[0].id in on_server(clinic)


@slow
@pytest.mark.parametrize("how", ["withdraws", "is deleted"])
def test_an_upload_that_stalls_past_a_withdrawal_is_refused(clinic, store, sync, monkeypatch, how):
    stalled, freed, receive = threading.Event(), threading.Event(), intake.receive_exam
    monkeypatch.setattr(
        intake, "receive_exam", lambda *given: stalled.set() or (freed.wait(300) and receive(*given))
    )
    finished(store, patient := enrol(store))
    sync.start()
    assert stalled.wait(300)
    sync.stop()  # as a lock does
    if how == "withdraws":
        store.update_patient(patient.id, consent=CONSENT.replace(review="no"))
    else:
        store.delete_patient(patient.id)
    assert after_a_round(Sync(store)).error is None
    freed.set()
    sync._thread.join()
    assert (clinic.rows("exams"), clinic.files()) == ([], [])


@slow
def test_a_photo_that_is_damaged_on_the_phone_stays_on_the_server(clinic, store, sync, tmp_path):
    exam = finished(store)
    sync.run_once()
    photos = clinic.files()
    damage(tmp_path / "phone", "picture", exam.sites[0].pairs[0].wl)
    store.update_site(exam.id, exam.sites[0].id, histopathology="pending")
    sync.run_once()
    assert (on_server(clinic)[exam.id]["sites"][0]["histopathology"], clinic.files()) == ("pending", photos)


@slow
def test_a_photo_that_is_moved_to_a_patient_who_does_not_consent_leaves_the_server(clinic, store, sync):
    exam, private = finished(store), finished(store, enrol(store, consent=CONSENT.replace(review="no")))
    sync.run_once()
    photos, misfiled = clinic.files(), add_photo(store, exam, 7)
    sync.run_once()
    store.move_pair(exam.id, misfiled.id, private.id, private.sites[0].id, "The wrong patient")
    assert (after_a_round(sync).to_settle, clinic.files()) == ((), photos)


@slow
def test_two_records_of_one_patient_are_merged_on_the_server_too(clinic, store, sync):
    kept, other = enrol(store), enrol(store)
    finished(store, other)
    sync.run_once()
    decide(clinic.user("reviewer"), 1, "refer_other", note="Still to be read")
    clinic.user("researcher").post("/datasets")
    finished(store, kept, seed=5)
    sync.run_once()
    photos = clinic.files()
    store.merge_patients(kept.id, other.id)
    status = after_a_round(sync)
    assert (status.error, status.waiting, status.to_settle) == (None, 0, ())
    filed = {(each["study_code"], each["visit"]) for each in on_server(clinic).values()}
    assert filed == {(kept.study_code, 1), (kept.study_code, 2)}
    assert (clinic.files(), review_queue(clinic.user("reviewer"))) == (photos, [2])
    assert (on_overview(clinic), clinic.rows("readings")[0].note) == ({kept.study_code}, "Still to be read")

    store.delete_patient(kept.id)
    assert "Dataset 1" in after_a_round(sync).notices[0]
    assert (clinic.rows("exams"), clinic.files()) == ([], [])


@slow
def test_a_patient_who_does_not_consent_is_only_counted(clinic, store, sync, monkeypatch):
    private, reports = enrol(store, consent=CONSENT.replace(review="no")), []
    exams = [finished(store, patient, "refer") for patient in (private, None)]
    for exam in exams:
        store.update_exam(exam.id, camp="Riverside")
        store.update_referral(exam.id, status="attended", attended_on=exam.at.date())
    report = remote.Remote.report
    monkeypatch.setattr(remote.Remote, "report", lambda *given: reports.append(given[1]) or report(*given))
    assert after_a_round(sync).error is after_a_round(sync).error is None
    ((row,),) = (each.counts for each in reports)
    assert (row.month, row.camp) == (f"{exams[0].at:%Y-%m}", "Riverside")
    assert row.counts.model_dump(exclude_defaults=True) == {"screened": 1, "referred": 1, "attended": 1}
    assert on_server(clinic)[exams[1].id]["facts"]["days_to_attendance"] == 0

    store.update_patient(private.id, consent=CONSENT)
    sync.run_once()
    assert ([each.counts.screened for each in reports[-1].counts], len(on_server(clinic))) == ([0], 2)


@slow
def test_one_exam_that_the_server_fails_on_holds_up_no_other(clinic, store, sync, monkeypatch):
    bad, good, receive = finished(store), finished(store), intake.receive_exam
    with monkeypatch.context() as patch:
        patch.setattr(intake, "receive_exam", lambda *given: 1 / 0 if bad.id in given else receive(*given))
        assert "Internal Server Error" in after_a_round(sync).error
        assert (after_a_round(sync).waiting, on_server(clinic).keys()) == (1, {good.id})
    assert (after_a_round(sync).waiting, sync.status().error) == (0, None)


@slow
def test_each_failure_has_its_own_sentence_and_loses_nothing(clinic, store, sync):
    finished(store)
    with pytest.raises(MdocError, match="code is wrong"):
        sync.pair(clinic.url, "0000-0000")
    portal = FastAPI()
    portal.post("/pair")(lambda: HTMLResponse("Welcome to the guest network"))
    with serving(portal) as url, pytest.raises(MdocError, match="No mDOC server answers"):
        sync.pair(url, "0000-0000")
    with pytest.raises(MdocError, match="cannot be reached"):
        sync.pair(url, "0000-0000")
    with pytest.raises(MdocError, match="published no model"):
        sync.fetch_model()
    clinic.user("clinician").post("/phones/1/revoke")
    status = after_a_round(sync)
    assert (status.waiting, "revoked" in status.error) == (1, True)
    sync.unpair()
    assert after_a_round(sync) == SyncStatus()
    assert not sync.run_once()  # so that no screen is loaded again for nothing


@slow
def test_it_runs_in_the_background_and_wakes_on_request(clinic, store, sync):
    rounds = queue.Queue()
    sync.start(lambda: rounds.put(sync.status()))
    rounds.get(timeout=300)
    exam = finished(store)
    sync.wake()
    while rounds.get(timeout=300).waiting or not clinic.rows("sites"):
        pass
    assert on_server(clinic).keys() == {exam.id}


@slow
def test_stopping_does_not_wait_for_a_stalled_server(clinic, store, sync, monkeypatch):
    stalled, freed, receive = threading.Event(), threading.Event(), intake.receive_exam
    monkeypatch.setattr(
        intake, "receive_exam", lambda *given: stalled.set() or (freed.wait(300) and receive(*given))
    )
    finished(store), finished(store)
    sync.start()
    assert stalled.wait(300)
    sync.stop()
    assert sync._thread.is_alive()
    freed.set()
    sync._thread.join()
    assert len(clinic.rows("exams")) == 1
