"""Patients as they come, merging two records, the calls that follow a camp, and its figures."""

import csv
import weakref
from datetime import date

import pytest

from mdoc.errors import BadField, MdocError
from mdoc.records.figures import Funnel, funnel_csv
from mdoc.records.schema import Clinician, Consent, RedFlags, Review, SignedConsent, Withdrawal, now
from tests.core.records.clinic import BORN, damage, days_ago, enrol, photo, visit

MARK = (((0, 0), (500, 400)),)


def day(ago):
    return days_ago(ago).date()


def referred(store, name, action="refer", due_ago=1, **site):
    exam = visit(store, enrol(store, name), ago=20, impression="other", **site)
    return store.decide(exam.id, action, due=day(due_ago))


def test_an_age_or_a_year_stands_in_for_a_birth_date_until_that_is_known(store):
    patient = store.add_patient("Simulated Patient", age=45)
    assert (patient.birth_date, patient.birth_year_from_age, patient.age_on(day(0))) == (None, True, 45)
    patient = store.update_patient(patient.id, birth_year=1961)
    assert (patient.birth_year_from_age, patient.age_on(date(2021, 6, 1))) == (False, 60)
    patient = store.update_patient(patient.id, birth_date=BORN)
    assert (patient.birth_year, patient.age_on(date(2021, 3, 16))) == (None, 59)


@pytest.mark.parametrize("typed", ["98765 43210", "rampur", "12-3456", "1975"])
def test_a_patient_is_found_by_phone_village_health_id_or_year(store, typed):
    contact = {"phone": "+९१ ९८७६५-४३२१०", "address": "Rāmpur", "health_id": "12 3456", "birth_year": 1975}
    wanted = store.add_patient("Simulated Patient", **contact)
    enrol(store, "Simulated Bystander")
    assert store.search(typed) == [wanted]
    assert store.duplicates("Simulatted Married", phone="9876543210") == [wanted]


def test_a_signed_form_sets_the_consent_and_each_refusal_is_a_withdrawal(store):
    patient = enrol(store)
    answers = Consent(imaging="yes", review="yes", research="no")
    form = SignedConsent(answers=answers, wording_version=1, language="hi", signature=MARK)
    store.sign_consent(patient.id, form)
    patient = store.patient(patient.id)
    assert (patient.consent, patient.signed_consents) == (answers, (form,))
    elsewhere = Withdrawal(scope="review")
    for _ in range(2):
        patient = store.sync.add_withdrawal(patient.id, elsewhere, in_force=True)
    assert ([each.scope for each in patient.withdrawals], patient.consent.review) == (
        ["research", "review"],
        "no",
    )


def test_a_letter_is_from_whoever_decided(store):
    exam = store.start_exam(enrol(store).id, clinician="Simulated First")
    assert exam.sender.name == "Simulated First"
    second = Clinician(name="Simulated Second", registration="D-1", signature=MARK)
    assert store.decide(exam.id, "refer", clinician=second).sender == second


def test_merging_two_records_loses_nothing_and_follows_one_lesion(store):
    kept = enrol(store, "Simulated Patient", birth_date=None, age=60, phone="11111")
    other = enrol(store, "Simulated Duplicate", chart_number="OLD-9", phone="22222", address="Rampur")
    store.update_patient(other.id, consent=Consent(imaging="yes", research="no"))
    today = store.decide(visit(store, kept, impression="other").id, "recheck")
    earlier = store.decide(visit(store, other, ago=30, seed=7, impression="other").id, "recheck")

    merged = store.merge_patients(kept.id, other.id)

    assert (merged.birth_date, merged.phone, merged.address) == (BORN, "11111", "Rampur")
    assert (merged.consent.review, merged.consent.research, merged.merged[0].phone) == ("yes", "no", "22222")
    assert [(each.id, each.visit) for each in store.exams(kept.id)] == [(earlier.id, 1), (today.id, 2)]
    assert [len(each.sightings) for each in store.lesions(kept.id)] == [2]
    assert ("reconsider", today.id) in [(item.kind, item.exam.id) for item in store.follow_ups()]
    assert store.picture(earlier.sites[0].pairs[0].wl) == photo(7)
    assert (
        store.search()
        == store.search("old-9")
        == [store.sync.patient_with_code(other.study_code)]
        == [merged]
    )
    assert (store.sync.deletions(), store.lists.figures().screened, store.check()) == ([], 1, ())

    store.delete_patient(kept.id)
    assert {code for _, code in store.sync.deletions()} == {kept.study_code, other.study_code}
    with pytest.raises(MdocError, match="deleted"):
        store.picture(earlier.sites[0].pairs[0].wl)


def test_a_record_with_a_damaged_exam_is_not_merged(store, tmp_path):
    kept, other = enrol(store), enrol(store, "Simulated Duplicate")
    damage(tmp_path / "data", "exam", visit(store, other).id)
    with pytest.raises(MdocError, match="damaged"):
        store.merge_patients(kept.id, other.id)
    assert len(store.search()) == 2


def test_those_to_call_come_most_urgent_first_and_return_on_the_day_of_the_next_try(store):
    store.decide(visit(store, enrol(store, "Recheck"), impression="other").id, "recheck", due=day(30))
    referred(store, "Routine", due_ago=9)
    referred(store, "Urgent", "refer_urgently")
    referred(store, "Not yet due", "refer_urgently", due_ago=-3)
    store.update_referral(referred(store, "Attended").id, status="attended")
    missed = store.decide(visit(store, enrol(store, "Alert")).id, "no_referral")
    store.sync.add_review(Review(exam_id=missed.id, site_id=missed.sites[0].id, category="refer_suspicious"))
    assert [each.patient.name for each in store.lists.to_call()] == ["Alert", "Urgent", "Routine", "Recheck"]

    _, urgent, routine, recheck = store.lists.to_call()
    assert store.record_call(urgent, "no_answer").next_try == day(-1)
    store.record_call(routine, "has_attended")
    store.record_call(recheck, "no_answer", next_try=day(0))
    assert [(each.patient.name, len(each.calls)) for each in store.lists.to_call()] == [
        ("Alert", 0),
        ("Recheck", 1),
    ]
    attended = {each.patient.name: each.days_overdue(day(0)) for each in store.follow_ups() if each.attended}
    assert attended == {"Routine": 0, "Attended": 0}


def test_a_day_of_attendance_lies_between_the_exam_and_today(store):
    exam = referred(store, "Simulated Patient")
    for wrong in (day(21), day(-1)):
        with pytest.raises(BadField, match="between the exam and today"):
            store.update_referral(exam.id, status="attended", attended_on=wrong)
    assert store.update_referral(exam.id, status="attended").referral.attended_on == day(0)


def test_a_camps_figures_count_patients_and_follow_them_to_the_biopsy(store, monkeypatch):
    def at_camp(exam):
        return store.update_exam(exam.id, camp="=Rampur")

    for _ in range(3):
        quick = store.start_exam(enrol(store).id, red_flags=RedFlags.all_no(), at=days_ago(20))
        store.decide(at_camp(store.record_nothing_seen(quick.id)).id, "no_referral")
    at_camp(visit(store, store.patient(quick.patient_id), ago=20))  # the same patient again
    at_camp(store.start_exam(enrol(store).id, at=days_ago(20)))  # left before being examined
    at_camp(visit(store, enrol(store), ago=20, impression="candidiasis"))
    sick = [at_camp(referred(store, "Simulated Patient")) for _ in range(3)]
    monkeypatch.setattr("mdoc.advice.follow_up.now", lambda: days_ago(-30))
    for exam, days in zip(sick, (4, 9), strict=False):
        store.update_referral(exam.id, status="attended", attended_on=day(-days))
    store.update_site(sick[0].id, sick[0].sites[0].id, histopathology="benign")
    today = visit(store, store.patient(sick[1].patient_id), impression="other", histopathology="cancer")

    camp = store.lists.figures(camp="=rampur")
    assert camp == store.lists.figures(day(20), day(20))
    header, row = csv.reader(funnel_csv({"=Rampur": camp}, "camp").decode().splitlines())
    assert dict(zip(header, row, strict=True)) == {
        "camp": "'=Rampur",
        "screened": "7",
        "lesions_found": "4",
        "referred": "3",
        "attended": "2",
        "biopsied": "2",
        "cancers": "1",
        "median_days_to_attendance": "6.5",
    }
    assert (camp + Funnel(screened=5, days_to_attendance=(1,))).median_days_to_attendance == 4
    assert (store.lists.camps(), [exam for _, exam in store.lists.exams_on(now().date())]) == (
        ["=Rampur"],
        [today],
    )
    store.delete_patient(today.patient_id)
    assert (store.lists.figures().screened, store.lists.figures().cancers, store.lists.exams_on(day(0))) == (
        6,
        0,
        [],
    )


def test_the_figures_are_whole_though_an_index_row_is_damaged(store, tmp_path):
    damage(tmp_path / "data", "summary", visit(store, enrol(store)).patient_id)
    assert (store.lists.figures().screened, len(store.damage)) == (1, 1)


def test_a_call_that_was_only_tried_gives_way_to_its_result(store):
    exam = store.decide(visit(store, enrol(store)).id, "refer", due=days_ago(1).date())
    (item,) = store.lists.to_call()
    for said in "no_answer", "tried", "will_attend", "tried":
        store.record_call(item, said)
    assert [call.result for call in store.exam(exam.id).calls] == ["no_answer", "will_attend", "tried"]


def test_closing_a_store_frees_the_records_that_its_lists_held(store):
    store.decide(visit(store, enrol(store)).id, "refer")
    held = [weakref.ref(each) for each in (store.follow_ups()[0], store.lists.summaries()[0])]
    assert all(each() for each in held)
    store.close()
    assert not any(each() for each in held)
