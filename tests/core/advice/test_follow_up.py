from datetime import timedelta

import pytest

from mdoc.errors import MdocError
from mdoc.records.schema import Note, Review
from tests.core.records.clinic import days_ago, enrol, photo, result, visit


def open_items(store):
    return [item.kind for item in store.follow_ups()]


def review(exam, category, number, **fields):
    earlier = [str(each) for each in range(number)]
    about = {"exam_id": exam.id, "site_id": exam.sites[0].id}
    return Review(**about, category=category, id=str(number), replaces=earlier, **fields)


def test_doing_less_than_advised_needs_a_reason_and_both_opinions_are_kept(store):
    exam = visit(store, enrol(store), "refer", impression="not_recorded")
    with pytest.raises(MdocError, match="give a reason"):
        store.decide(exam.id, "no_referral", "  ")
    store.decide(exam.id, "no_referral", "food debris, wiped off")
    assert open_items(store) == []
    exam = store.decide(exam.id, "refer")
    assert [(d.action, d.recommended) for d in exam.decisions] == [
        ("no_referral", "refer"),
        ("refer", "refer"),
    ]
    assert store.recommendation(exam.id).advice == "refer"


def test_a_referral_stays_on_the_list_until_its_outcome_is_known(store):
    exam = visit(store, enrol(store), "refer")
    assert open_items(store) == ["undecided"]
    for action, days in (("refer", 42), ("refer_urgently", 14)):
        exam = store.decide(exam.id, action)
        assert [item.due for item in store.follow_ups()] == [exam.decision.at.date() + timedelta(days)]
    store.update_referral(exam.id, status="attended")
    assert open_items(store) == ["referral"]
    store.update_referral(exam.id, status="outcome", outcome=Note(text="excised"))
    store.update_site(exam.id, exam.sites[0].id, histopathology="cancer")
    assert open_items(store) == []


def test_a_lesion_that_is_not_referred_is_due_until_that_very_site_is_seen_again(store):
    patient = enrol(store)
    exam = store.decide(visit(store, patient, impression="candidiasis").id, "no_referral", "treated")
    assert exam.recheck.due == exam.decision.at.date() + timedelta(14)
    store.decide(visit(store, patient, side="right").id, "no_referral", "seen for a filling")
    assert open_items(store) == ["recheck"]
    store.decide(visit(store, patient).id, "no_referral")
    assert open_items(store) == []


def test_a_lesion_that_a_referral_leaves_out_gets_a_recheck(store):
    exam = visit(store, enrol(store), "refer")
    store.decide(exam.id, "refer")
    store.add_site(exam.id, "lip", impression="traumatic_ulcer")
    assert open_items(store) == ["recheck", "referral"]


def test_a_recheck_takes_the_clinicians_date_and_closes_only_with_a_reason(store):
    due = days_ago(-20).date()
    exam = store.decide(visit(store, enrol(store)).id, "recheck", due=due)
    assert [item.due for item in store.follow_ups()] == [due]
    with pytest.raises(MdocError, match="reason"):
        store.close_recheck(exam.id, "")
    store.close_recheck(exam.id, "moved to another practice")
    assert open_items(store) == []
    store.decide(exam.id, "recheck")
    assert open_items(store) == ["recheck"]


def test_a_specialists_refer_is_an_alert_until_acknowledged_and_open_until_decided(store):
    exam = store.decide(visit(store, enrol(store)).id, "no_referral")
    alerted = store.sync.add_review(review(exam, "refer_suspicious", 2))
    assert open_items(store) == ["alert"]
    assert store.sync.add_review(review(exam, "no_referral", 1)) == alerted  # an older one, arriving late
    acknowledged = store.acknowledge(exam.id)
    assert store.sync.add_review(review(exam, "refer_suspicious", 2)) == acknowledged  # sent again
    assert open_items(store) == ["reconsider"]
    store.decide(exam.id, "refer")
    assert open_items(store) == ["referral"]


def test_photos_that_the_specialist_cannot_judge_raise_an_alert_and_clear_nobody(store):
    exam = store.decide(visit(store, enrol(store)).id, "no_referral")
    store.sync.add_review(review(exam, None, 1))
    assert open_items(store) == ["alert"]
    assert store.recommendation(exam.id).advice == "not_assessed"


def test_a_specialist_who_agrees_with_a_referral_raises_no_alert(store):
    exam = store.decide(visit(store, enrol(store), "refer").id, "refer")
    store.sync.add_review(review(exam, "refer_other", 1))
    assert open_items(store) == ["referral"]


def test_a_specialists_refer_reopens_an_exam_in_which_the_model_was_overruled(store):
    exam = store.decide(visit(store, enrol(store), "refer").id, "no_referral", "looks normal to me")
    store.sync.add_review(review(exam, "refer_suspicious", 1))
    store.acknowledge(exam.id)
    assert open_items(store) == ["reconsider"]


def test_a_photo_moved_into_a_cleared_exam_reopens_it(store):
    cleared = store.decide(visit(store, enrol(store)).id, "no_referral")
    wrong = store.decide(visit(store, enrol(store, "Simulated Other"), "refer").id, "refer")
    store.move_pair(wrong.id, wrong.sites[0].pairs[0].id, cleared.id, cleared.sites[0].id, "wrong patient")
    assert [item.exam.id for item in store.follow_ups() if item.kind == "reconsider"] == [cleared.id]


@pytest.mark.parametrize("status", ["made", "attended", "outcome"])
def test_a_site_that_the_referral_left_out_is_not_lost_when_the_specialist_would_refer_it(store, status):
    exam = visit(store, enrol(store), "refer")
    other = store.add_site(exam.id, "lip", impression="normal")
    store.add_result(exam.id, store.add_pair(exam.id, other.id, photo()).id, result("no_referral"))
    store.decide(exam.id, "refer")
    store.update_referral(exam.id, status=status)
    store.sync.add_review(review(exam, "refer_suspicious", 1).replace(site_id=other.id))
    assert "reconsider" in open_items(store)
    exam = store.decide(exam.id, "refer")
    assert (other.id in exam.decision.site_ids, exam.referral.status) == (True, "made")
    assert open_items(store) == ["referral"]


def test_a_recheck_in_place_of_a_referral_is_not_closed_by_a_visit_for_another_site(store):
    patient = enrol(store)
    store.decide(visit(store, patient, "refer").id, "recheck", "nothing to see today")
    store.decide(visit(store, patient, side="right").id, "no_referral", "seen for a filling")
    assert open_items(store) == ["recheck"]
    store.decide(visit(store, patient).id, "no_referral")
    assert open_items(store) == []


def test_clearing_a_site_whose_retake_is_due_needs_a_reason(store):
    exam = visit(store, enrol(store), "retake")
    with pytest.raises(MdocError, match="give a reason"):
        store.decide(exam.id, "no_referral")
    store.add_result(exam.id, store.add_pair(exam.id, exam.sites[0].id, photo()).id, result("retake"))
    assert store.decide(exam.id, "no_referral").decision.recommended == "not_assessed"
