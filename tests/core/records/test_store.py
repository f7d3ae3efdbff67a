import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from mdoc.errors import BadField, MdocError
from mdoc.records.schema import Consent, Device, Note, RedFlags, RiskFactors
from mdoc.records.store import FILE_NAME, Store
from mdoc.referral.fhir import bundle
from mdoc.referral.letter import letter
from mdoc.referral.pseudonymised import pseudonymise
from tests.core.records.clinic import (
    BORN,
    SoftKeystore,
    assessment,
    ciphertext,
    damage,
    enrol,
    photo,
    result,
    visit,
)


def test_an_exam_comes_back_as_it_was_stored(store, tmp_path):
    exam = store.start_exam(enrol(store).id, risk_factors=RiskFactors(areca_nut="former"))
    site = store.add_site(exam.id, "gingiva", "right", jaw="lower", size_mm=7.5, note=Note(text="firm"))
    device = Device(camera="simulator", light="SIM-0001", calibration_profile="c0ffee")
    pair = store.add_pair(exam.id, site.id, photo(1), photo(2), device)
    store.add_result(exam.id, pair.id, result("refer"))
    store.add_result(exam.id, pair.id, assessment("no_referral"), corrected=True)
    store.close()

    with Store.open(tmp_path / "data", SoftKeystore()) as again:
        (exam,) = again.exams(exam.patient_id)
        (site,) = exam.sites
        assert (again.picture(pair.wl), again.picture(pair.af)) == (photo(1), photo(2))
    assert (site.name, site.size_mm, site.note.text) == ("Right lower gingiva", 7.5, "firm")
    assert site.assessments == (assessment("refer"), assessment("no_referral"))
    assert site.pairs[0].device == device
    assert (exam.risk_factors.areca_nut, exam.risk_factors.alcohol) == ("former", "not_recorded")


def test_a_simulated_photo_marks_its_exam_and_a_real_one_does_not(store):
    exam = store.start_exam(enrol(store).id)
    site = store.add_site(exam.id, "lip")
    store.add_pair(exam.id, site.id, photo(simulated=False))
    assert not store.exam(exam.id).simulated
    store.add_pair(exam.id, site.id, photo(simulated=False), photo(simulated=True))
    assert store.update_exam(exam.id, simulated=False).simulated


@pytest.mark.parametrize("answer", ["no", "not_recorded"])
def test_no_photo_is_kept_without_consent_to_imaging(store, answer):
    exam = store.start_exam(enrol(store, consent=Consent(imaging=answer, review="yes")).id)
    with pytest.raises(MdocError, match="not consented to imaging"):
        store.add_pair(exam.id, store.add_site(exam.id, "lip").id, photo())


def test_no_edit_erases_a_photo(store):
    exam = visit(store, enrol(store))
    site = exam.sites[0]
    for attempt in (
        lambda: store.update_exam(exam.id, sites=()),
        lambda: store.update_site(exam.id, site.id, pairs=()),
        lambda: store.remove_site(exam.id, site.id),
        lambda: store.discard_exam(exam.id),
    ):
        with pytest.raises(MdocError):
            attempt()
    assert store.exam(exam.id) == exam


def test_an_empty_exam_or_site_can_be_dropped(store):
    patient = enrol(store)
    exam = store.start_exam(patient.id)
    assert store.remove_site(exam.id, store.add_site(exam.id, "lip").id).sites == ()
    store.discard_exam(exam.id)
    assert (store.exams(patient.id), store.follow_ups(), store.check()) == ([], [], ())


@pytest.mark.parametrize(
    ("fields", "field", "message"),
    [
        ({"name": " \t"}, "name", "a patient needs a name"),
        ({"name": "x" * 201}, "name", "at most 200"),
        ({"birth_date": date(2999, 1, 1)}, "birth_date", "in the future"),
        ({"birth_date": date(61, 3, 17)}, "birth_date", "give the year in full"),
        ({"gender": "f"}, "gender", "female"),
        ({"birth_date": None, "age": 450}, "age", "at most 120"),
        ({"birth_date": None, "age": "forty"}, "age", "whole number"),
        ({"birth_date": None, "birth_year": 2999}, "birth_year", "in the future"),
        ({"phone": "12"}, "phone", "5 to 15 digits"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(store, fields, field, message):
    with pytest.raises(BadField, match=message) as refused:
        enrol(store, **fields)
    assert refused.value.field == field
    assert store.search() == []


def test_a_moved_pair_belongs_to_its_new_patient_and_says_where_it_came_from(store):
    wrong, right = visit(store, enrol(store), "refer", seed=5), visit(store, enrol(store, "Simulated Other"))
    pair = wrong.sites[0].pairs[0]
    store.move_pair(wrong.id, pair.id, right.id, right.sites[0].id, "the wrong chart was open")
    assert store.exam(wrong.id).sites[0].pairs == ()
    store.delete_patient(wrong.patient_id)

    _, moved = store.exam(right.id).find_pair(pair.id)
    assert [(m.from_exam, m.reason.text) for m in moved.moves] == [(wrong.id, "the wrong chart was open")]
    assert store.picture(moved.wl) == photo(5)
    assert all(store.picture(name) for name in moved.pictures)
    assert store.recommendation(right.id).advice == "look_again"


def test_a_move_that_fails_leaves_the_pair_where_it_was(store):
    exam = visit(store, enrol(store))
    with pytest.raises(MdocError, match="no site"):
        store.move_pair(exam.id, exam.sites[0].pairs[0].id, exam.id, "0" * 32, "a slip")
    assert store.exam(exam.id) == exam


def test_a_site_is_followed_across_visits_and_habits_carry_over_but_flags_do_not(store):
    patient = enrol(store)
    first = visit(store, patient, ago=20)
    store.update_exam(first.id, risk_factors=RiskFactors(cigarettes="current"))
    second = store.start_exam(patient.id)
    assert (second.visit, second.risk_factors.cigarettes, second.red_flags) == (2, "current", RedFlags())

    series = first.sites[0].series
    site = store.add_site(second.id, "lateral_tongue", "right")
    assert site.series != series
    assert store.update_site(second.id, site.id, side="left").series == series
    another_lesion = store.add_site(second.id, "lateral_tongue", "left")
    assert another_lesion.series != series


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Simulated Müller-Łącki", "lacki MULLER"),
        ("Simulated O\u2019Test", "o'te"),
        ("Simulated Δοκιμής", "ΔΟΚΙΜΗΣ"),
        ("Simulated Тестова", "тест"),
        ("Simulated 模拟病人", "病人"),
        ("Simulated Chart", "sim-4471"),
        ("Simulated Chart", "1961-03-17"),
    ],
)
def test_search_ignores_case_accents_and_order(store, name, typed):
    wanted = enrol(store, name)
    enrol(store, "Simulated Bystander", chart_number="", birth_date=None)
    assert store.search(typed) == [wanted]
    assert store.search(wanted.study_code.lower()) == [wanted]


def test_a_search_sees_what_another_connection_has_just_changed(store, tmp_path):
    patient = enrol(store)
    assert store.search("renamed") == []
    with Store.open(tmp_path / "data", SoftKeystore()) as other:
        renamed = other.update_patient(patient.id, name="Simulated Renamed")
        assert store.search("renamed") == [renamed]
        other.delete_patient(patient.id)
    assert (store.search("renamed"), store.damage) == ([], ())


def test_the_patient_last_seen_is_listed_first(store):
    first, _, third = (enrol(store, f"Simulated {number}") for number in range(3))
    store.start_exam(first.id)
    assert [each.id for each in store.search(limit=2)] == [first.id, third.id]


def test_duplicates_are_found_by_chart_by_name_or_by_birth_date_and_a_like_name(store):
    known = enrol(store, "Simulated Patient")
    assert store.duplicates("Unrelated", None, "sim 4471") == [known]
    assert store.duplicates("PATIENT, Simulated") == [known]
    assert store.duplicates("Simulatted Married", BORN) == [known]
    assert store.duplicates("Unrelated", BORN) == []
    assert store.duplicates("Simulated Sibling", date(1963, 1, 1)) == []


def test_every_change_raises_the_revision_and_so_does_one_to_the_patient(store):
    mine, other = visit(store, enrol(store)), visit(store, enrol(store, "Simulated Other"))
    assert store.sync.revisions(after=mine.revision) == [(other.id, other.revision)]
    store.update_patient(mine.patient_id, consent=Consent(imaging="yes", review="no"))
    assert [key for key, _ in store.sync.revisions(after=other.revision)] == [mine.id]
    assert [key for key, _ in store.sync.changed_patients(after=other.revision)] == [mine.patient_id]


def test_deleting_a_patient_overwrites_their_photos(store, tmp_path):
    path = tmp_path / "data" / FILE_NAME
    kept = visit(store, enrol(store, "Simulated Other"))
    exam = visit(store, patient := enrol(store))
    pair = store.add_pair(exam.id, exam.sites[0].id, photo(size=(600, 600)))
    pieces = ciphertext(path.parent, "patient", patient.id)

    store.delete_patient(patient.id)

    after = b"".join(file.read_bytes() for file in path.parent.iterdir())
    assert len(pieces) > 300
    assert not any(piece in after for piece in pieces)
    assert patient.id.encode() not in after
    with pytest.raises(MdocError, match="deleted"):
        store.picture(pair.wl)
    assert [code for _, code in store.sync.deletions()] == [patient.study_code]
    assert (store.exam(kept.id), store.check()) == (kept, ())


def test_no_name_note_or_photo_is_readable_in_files_or_logs(store, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    patient = enrol(store, "Simulated Zyxwv")
    exam = visit(store, patient, note=Note(text="qwertz note"))
    store.values.put("draft of Zyxwv", b"qwertz draft")
    store.back_up(tmp_path / "backup")
    for form in (letter, bundle, pseudonymise):
        form(store, exam.id)
    with pytest.raises(MdocError) as refused:
        store.update_patient(patient.id, name="Zyxwv" * 50)

    files = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    seen = (files + f"{caplog.text} {refused.value} {patient!r} {exam!r}".encode()).lower()
    for secret in (b"zyxwv", b"qwertz", b"sim-4471", b"1961-03-17", photo()[-64:].lower()):
        assert secret not in seen
    assert b"lateral_tongue" not in files


def test_values_are_kept_listed_and_deleted(store):
    for key, value in {"sync/b": b"\xff\x00", "sync/a": b"", "theme": b"dark"}.items():
        store.values.put(key, value)
    store.values.delete("theme")
    assert (store.values.get("theme"), store.values.get("sync/b")) == (None, b"\xff\x00")
    assert store.values.items("sync/") == [("sync/a", b""), ("sync/b", b"\xff\x00")]


def test_threads_and_connections_that_write_one_exam_lose_nothing(store, tmp_path):
    exam = visit(store, enrol(store))
    with Store.open(tmp_path / "data", SoftKeystore()) as second, ThreadPoolExecutor(4) as pool:

        def add(number):
            return (store, second)[number % 2].add_pair(exam.id, exam.sites[0].id, photo(number))

        added = set(pool.map(add, range(16)))
    assert set(store.exam(exam.id).sites[0].pairs[1:]) == added


def test_a_closed_store_says_that_it_is_locked(store):
    store.close()
    with pytest.raises(MdocError, match="locked"):
        store.search()


def test_listing_values_follows_changes_and_reads_no_other_prefix_twice(store, tmp_path):
    store.values.put("model", b"large" * 100)
    store.values.put("draft/1", b"first")
    assert store.values.items("draft/") == [("draft/1", b"first")]
    damage(tmp_path / "data", "value", store.values._name("model"))
    store.values.delete("draft/1"), store.values.put("draft/2", b"second")
    assert (store.values.items("draft/"), store.damage) == ([("draft/2", b"second")], ())
    assert (store.values.items(), len(store.damage)) == ([("draft/2", b"second")], 1)
