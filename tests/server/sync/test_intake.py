import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial

import httpx
import pytest
from sqlalchemy import text

from mdoc.records.shared import digest
from mdoc_server.review import journal
from mdoc_server.server import Settings
from mdoc_server.storage import pictures
from mdoc_server.sync import phones
from tests.server.clinic import CONSENT, PICTURES, exam, named, pair, photo, queue, running, site

pytestmark = pytest.mark.slow


def test_an_exam_is_shown_once_its_last_picture_is_acknowledged(clinic):
    phone, reviewer, sent = clinic.phone(), clinic.user("reviewer"), exam()
    first, *rest = phone.announce(sent).json()["missing"]
    assert {first, *rest} == sent.pictures
    for name in rest:
        assert phone.upload(sent, name).status_code == 204
    assert queue(reviewer) == []
    assert phone.announce(sent).json()["missing"] == [first]
    phone.upload(sent, first)
    (number,) = queue(reviewer)
    assert reviewer.get(f"/review/{number}/pictures/{first}").content == PICTURES[first]


def test_sending_again_is_harmless_even_all_at_once(clinic):
    sent, senders = exam(site(), site()), [clinic.phone(f"Room {n}") for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda phone: phone.send(sent), senders * 2))
    assert senders[0].upload(sent, min(sent.pictures)).status_code == 204
    assert len(clinic.rows("exams")) == len(clinic.rows("audit", action="sent exam")) == 1
    assert len(clinic.rows("sites")) == 2
    assert clinic.files() == sorted(sent.pictures)


def test_the_same_id_with_other_bytes_is_a_conflict(clinic):
    phone, sent = clinic.phone(), exam(note="Firm")
    phone.send(sent)
    answer = phone.announce(sent.replace(note="Soft", replaces=[digest("a version of its own")]))
    assert (answer.status_code, answer.json()["joined"]["note"]) == (409, "Firm")
    assert phone.announce(sent.replace(study_code="AAAA-AAAA-AAAA")).status_code == 422
    name = sent.sites[0].pairs[0].wl
    assert phone.upload(sent, name, photo()).status_code == 409
    assert clinic.server.pictures(clinic.id, sent.id).read(name) == PICTURES[name]
    assert json.loads(clinic.rows("exams")[0].record)["note"] == "Firm"


def test_an_edit_replaces_the_exam_and_a_moved_photo_is_deleted(clinic):
    phone, reviewer = clinic.phone(), clinic.user("reviewer")
    kept, wrong_patient = site(), site()
    number = phone.send(before := exam(kept, wrong_patient))
    after = before.replace(
        sites=[kept.replace(histopathology_note="Firm", pairs=[*kept.pairs, pair()])],
        replaces=[digest(before.model_dump_json())],
        moved_pairs=[wrong_patient.pairs[0].id],
    )
    phone.announce(after)
    assert "Firm" not in reviewer.get(f"/review/{number}").text
    assert clinic.files() == sorted(before.pictures)
    phone.send(after)
    assert "Firm" in reviewer.get(f"/review/{number}").text
    assert queue(reviewer) == [number]
    assert clinic.files() == sorted(after.pictures)


def test_what_is_no_part_of_an_exam_is_not_kept(clinic):
    phone, stray = clinic.phone(), named(photo())
    sent = exam(site(pair(wl=named(b"<svg/>"))))
    assert phone.upload(sent, stray).status_code == 404
    phone.announce(sent)
    bad = sent.sites[0].pairs[0]
    assert [phone.upload(sent, name).status_code for name in (stray, bad.wl)] == [404, 415]
    assert clinic.files() == []
    assert phone.announce(exam(consent=CONSENT.replace(review="not_recorded"))).status_code == 422
    assert phone.http.put(f"/api/exams/{'0' * 32}", content=sent.model_dump_json()).status_code == 422
    assert phone.announce(exam().model_copy(update={"age": 97})).json()["detail"].startswith("age: ")
    assert len(clinic.rows("exams")) == 1


def test_a_phone_that_is_revoked_between_two_pictures_is_refused_at_once(clinic):
    phone, sent = clinic.phone(), exam()
    first, second, _ = phone.announce(sent).json()["missing"]
    assert phone.upload(sent, first).status_code == 204
    clinic.user("clinician").post(f"/phones/{clinic.rows('phones')[0].id}/revoke")
    assert [phone.upload(each, second).status_code for each in (sent, exam())] == [401, 401]


def test_the_journal_keeps_each_patients_last_change_and_an_old_bookmark_misses_none(clinic, monkeypatch):
    monkeypatch.setattr(journal, "KEPT", 4)
    phone, quiet, busy = clinic.phone(), exam(), exam()
    phone.send(busy)
    bookmark = phone.remote.inbox().bookmark
    phone.send(quiet)
    for age in range(10):
        phone.send(busy.replace(age=age))
    assert len(clinic.rows("changes")) <= 2 * 4 + 1
    told = {each.study_codes[0] for each in phone.remote.inbox(bookmark).patients}
    assert told == {quiet.study_code, busy.study_code}


def test_simulated_and_real_exams_never_share_a_server(settings):
    real = exam(site(pair(simulated=False)), simulated=False)
    with running(replace(settings, simulated=False)) as clinic:
        phone = clinic.phone()
        for simulated in (exam(), exam(simulated=False)):
            assert "takes no simulated exams" in phone.announce(simulated).json()["detail"]
        disguised = exam(site(pair(simulated=False, wl=named(photo()))), simulated=False)
        phone.announce(disguised)
        assert phone.upload(disguised, disguised.sites[0].pairs[0].wl).status_code == 422
        assert phone.send(real)
    with running(settings) as clinic:
        assert "simulated exams only" in clinic.phone().announce(real).json()["detail"]


@pytest.mark.parametrize(("tail", "megabytes"), [("", 4), (f"/pictures/{'0' * 64}", 16)])
def test_an_upload_over_the_limit_is_refused_before_its_body_is_sent(clinic, tail, megabytes):
    url, token = httpx.URL(clinic.url), clinic.phone().token
    with socket.create_connection((url.host, url.port), timeout=300) as connection:
        head = f"PUT /api/exams/{'0' * 32}{tail} HTTP/1.1\r\nHost: {url.host}\r\n"
        head += f"Authorization: Bearer {token}\r\n"
        connection.sendall(f"{head}Content-Length: {megabytes * 2**20 + 1}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert clinic.client().post("/pair", content=iter([b"{}"])).status_code == 411


def test_each_phone_has_its_own_limit_on_rate(clinic, monkeypatch):
    monkeypatch.setattr(phones, "EXAMS_A_MINUTE", 2)
    busy, other = clinic.phone(), clinic.phone("Room 2")
    answers = [busy.announce(exam()) for _ in range(7)]  # even if a minute or two turn meanwhile
    refused = [answer for answer in answers if answer.status_code == 429]
    assert answers[1].status_code == other.announce(exam()).status_code == 200
    assert 0 < int(refused[0].headers["Retry-After"]) <= 60
    clinic.change("phones", minute=0)
    assert busy.announce(exam()).status_code == 200


def test_a_picture_that_could_not_be_written_is_not_acknowledged(clinic, monkeypatch):
    def full_disk(path, content):
        raise OSError(28, "No space left on device")

    phone, sent = clinic.phone(), exam()
    phone.announce(sent)
    with monkeypatch.context() as patch:
        patch.setattr(pictures, "write_atomically", full_disk)
        assert phone.upload(sent, min(sent.pictures)).status_code == 503
    assert set(phone.announce(sent).json()["missing"]) == sent.pictures


def test_uploads_wait_out_a_database_that_is_down_and_never_notice_a_restart(cluster, tmp_path):
    url = cluster.new_database()
    name = url.rpartition("/")[2]
    hang_up = f"SELECT pg_terminate_backend(pid, 300000) FROM pg_stat_activity WHERE datname = '{name}'"
    with running(Settings(tmp_path, url, simulated=True)) as clinic:
        phone = clinic.phone()
        phone.send(exam())
        cluster.run(hang_up)
        phone.send(exam())
        cluster.run(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        cluster.run(hang_up)
        assert {phone.announce(exam()).status_code for _ in range(6)} == {503}
        cluster.run(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert phone.send(exam()) == 3


def test_a_database_that_hangs_holds_up_only_those_who_need_it(cluster, tmp_path, monkeypatch):
    hanging, freed = threading.Event(), threading.Event()
    with running(Settings(tmp_path, cluster.new_database(), simulated=True)) as clinic:
        phone, look_up = clinic.phone(), clinic.server.database.look_up

        def hang(query, **values):
            hanging.set()
            freed.wait()
            return look_up(query, **values)

        monkeypatch.setattr(clinic.server.database, "look_up", hang)
        with ThreadPoolExecutor(1) as pool:
            upload = pool.submit(phone.announce, exam())
            try:
                assert hanging.wait(300)
                assert clinic.client().get("/static/review.js").status_code == 200
            finally:
                freed.set()
            assert upload.result().status_code == 200


def test_on_postgresql_an_upload_holds_up_only_its_own_exam_and_the_clinics_other_writes(cluster, tmp_path):
    with running(Settings(tmp_path, cluster.new_database(), simulated=True)) as clinic:
        phone, held, other = clinic.phone(), exam(id="a" * 32), exam(id="b" * 32)
        waiting = text("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
        with ThreadPoolExecutor(2) as pool, clinic.server.database.writing(clinic.id, held.id) as db:
            assert phone.send(other)
            withdrawal = partial(phone.withdraw, other.study_code)
            for count, job in enumerate((partial(phone.announce, held), withdrawal), 1):
                request = pool.submit(job)
                while db.scalar(waiting) < count:
                    assert not wait([request], timeout=0.01).done
        assert [row.uid for row in clinic.rows("exams")] == [held.id]


def test_a_pairing_code_works_once_as_typed_and_not_for_long(clinic):
    anyone = clinic.client()

    def pair_with(code):
        return anyone.post("/pair", json={"code": code})

    code = clinic.code()
    paired = pair_with(f" {code.lower().replace('-', ' ').replace('0', 'o')} ").json()
    assert paired["clinic"] == "Hill Street"
    assert pair_with(code).status_code == 403
    phone = clinic.client(headers={"Authorization": f"Bearer {paired['token']}"})
    assert phone.get("/api/inbox?bookmark=").status_code == 200
    clinic.user("clinician").post(f"/phones/{clinic.rows('phones')[0].id}/revoke")
    assert phone.get("/api/inbox?bookmark=").status_code == 401

    old = clinic.code()
    clinic.change("phones", created=clinic.rows("phones")[-1].created - 601)
    assert pair_with(old).status_code == 403
    assert [pair_with("0000-0000").status_code for _ in range(9)] == [403] * 8 + [429]
    assert pair_with(clinic.code()).status_code == 429
