"""Patients over several visits, through the store's calls, as a dentist would enter them."""

import pytest

from mdoc.advice.rule import clinical_advice_by_site
from mdoc.errors import MdocError
from mdoc.records.schema import Consent, RedFlags, Review
from mdoc.records.terms import Action
from mdoc.referral.wording import grounds
from tests.core.records.clinic import damage, days_ago, enrol, photo, result, visit

CHEEK = {"anatomy": "buccal_mucosa", "side": "right"}


@pytest.fixture
def patient(store):
    return enrol(store)


def advice(store, exam):
    return store.recommendation(exam.id).advice


def open_items(store):
    return [item.kind for item in store.follow_ups()]


def referred_cancer(store, patient):
    exam = visit(store, patient, ago=20, impression="unexplained_ulcer", duration_days=30)
    store.decide(exam.id, "refer_urgently")
    store.update_site(exam.id, exam.sites[0].id, histopathology="cancer")
    return exam


@pytest.mark.parametrize("status", ["made", "attended", "outcome"])
@pytest.mark.parametrize("place", [CHEEK, {}], ids=["another site", "the same site"])
def test_an_open_cancer_leads_the_advice_though_today_all_looks_normal(store, patient, status, place):
    store.update_referral(referred_cancer(store, patient).id, status=status)
    advised = store.recommendation(visit(store, patient, **place).id)
    assert advised.advice == "refer_urgently"
    assert advised.reasons[0].startswith("Left lateral tongue (")
    assert advised.reasons[0].endswith("The biopsy showed cancer.")
    assert [(each.is_open, each.biopsy) for each in store.lesions(patient.id)] == [(True, "cancer")]


def test_a_cancer_in_a_specialists_care_is_not_referred_again_and_never_cleared(store, patient):
    series = referred_cancer(store, patient).sites[0].series
    today = visit(store, patient, **CHEEK)
    with pytest.raises(MdocError, match="dysplasia or cancer"):
        store.end_lesion(patient.id, series, "healed")
    store.end_lesion(patient.id, series, "under_specialist")
    assert advice(store, today) == "under_care"
    store.add_site(today.id, "lip", impression="traumatic_ulcer", duration_days=2)
    assert advice(store, today) == "refer"
    store.end_lesion(patient.id, series, None)
    assert advice(store, today) == "refer_urgently"


def test_a_cancer_found_in_a_lesion_that_was_removed_opens_it_again(store, patient):
    first = visit(store, patient, ago=9, impression="benign_growth", histopathology="pending")
    store.decide(first.id, "recheck")
    store.end_lesion(patient.id, first.sites[0].series, "removed")
    second = store.decide(visit(store, patient).id, "no_referral")
    assert (advice(store, second), open_items(store)) == ("nothing_found", [])
    store.update_site(first.id, first.sites[0].id, histopathology="cancer")
    assert advice(store, second) == "refer_urgently"
    assert [(item.kind, item.exam.id) for item in store.follow_ups()] == [("reconsider", second.id)]


def test_a_patient_is_not_cleared_until_their_lesion_has_been_looked_at(store, patient):
    first = visit(store, patient, ago=40, impression="traumatic_ulcer", duration_days=2)
    store.decide(first.id, "recheck", due=days_ago(26).date())
    today = visit(store, patient, **CHEEK)
    store.record_nothing_seen(today.id)
    assert advice(store, today) == "recheck"
    with pytest.raises(MdocError, match="give a reason"):
        store.decide(today.id, "no_referral")
    store.add_site(today.id, "lateral_tongue", "left", impression="normal")
    store.decide(today.id, "no_referral")
    (lesion,) = store.lesions(patient.id)
    assert (advice(store, today), lesion.end.how, open_items(store)) == ("nothing_found", "healed", [])


def test_a_referral_for_a_red_flag_counts_until_its_outcome_and_a_repeat_closes_with_it(store, patient):
    first = visit(store, patient, ago=30)
    store.update_exam(first.id, red_flags=RedFlags.all_no().replace(neck_lump="yes"))
    store.decide(first.id, "refer_urgently")
    second = visit(store, patient, ago=10)
    assert advice(store, second) == "refer_urgently"
    assert store.decide(second.id, "refer_urgently").decision.site_ids == ()
    store.update_referral(second.id, status="outcome")
    assert (open_items(store), advice(store, visit(store, patient))) == ([], "nothing_found")


def test_a_specialists_refer_that_nobody_acted_on_counts_at_the_next_visit(store, patient):
    first = store.decide(visit(store, patient, ago=30).id, "no_referral")
    store.sync.add_review(Review(exam_id=first.id, site_id=first.sites[0].id, category="refer_suspicious"))
    assert advice(store, visit(store, patient, **CHEEK)) == "refer"


@pytest.mark.parametrize(
    ("outcome", "impression", "days", "expected", "flag"),
    [
        ("no_referral", "traumatic_ulcer", 60, "refer_urgently", "ulcer"),
        ("no_referral", "pigmented", 180, "refer_urgently", "pigmentation"),
        ("no_referral", "leukoplakia", 30, "refer_urgently", "white_patch"),
        ("no_referral", "erythroplakia", None, "refer_urgently", "red_patch"),
        ("no_referral", "submucous_fibrosis", 730, "refer", None),
        ("refer", "other", 90, "refer_urgently", None),
    ],
)
def test_a_lasting_lesion_is_referred_and_settles_its_flag(
    store, patient, outcome, impression, days, expected, flag
):
    exam = visit(store, patient, outcome, impression=impression, duration_days=days, size_mm=20)
    advised = store.recommendation(exam.id)
    assert advised.advice == expected
    assert [name for name, said in advised.red_flags if said == "yes"] == ([flag] if flag else [])


def test_a_hard_neck_node_is_a_red_flag(store, patient):
    exam = store.update_exam(visit(store, patient).id, neck_nodes="hard")
    assert (advice(store, exam), store.recommendation(exam.id).red_flags.neck_lump) == (
        "refer_urgently",
        "yes",
    )


def test_growth_refers_and_an_early_recheck_does_not_restart_the_clock(store, patient):
    ulcer = {"impression": "traumatic_ulcer", "size_mm": 20}
    store.decide(visit(store, patient, ago=13, duration_days=3, **ulcer).id, "recheck")
    today = store.decide(visit(store, patient, **ulcer).id, "recheck")
    assert [item.due for item in store.follow_ups()] == [days_ago(-1).date()]

    store.update_site(today.id, today.sites[0].id, size_mm=35)
    (lesion,) = store.lesions(patient.id)
    assert (advice(store, today), len(lesion.sizes), lesion.duration_days) == ("refer", 2, 16)
    assert lesion.sizes == [(days_ago(13).date(), 20), (days_ago(0).date(), 35)]
    assert clinical_advice_by_site(store.exam(today.id), store.exams(patient.id)) == {lesion.site.id: "refer"}
    assert "reconsider" in open_items(store)


def test_a_lesion_is_followed_whether_or_not_the_midline_is_named(store, patient):
    visit(store, patient, ago=15, anatomy="hard_palate", side="not_recorded", impression="other")
    assert (
        advice(store, visit(store, patient, anatomy="hard_palate", side="midline", impression="other"))
        == "refer"
    )


def test_a_normal_site_entered_first_does_not_heal_the_lesion_beside_it(store, patient):
    visit(store, patient, ago=15, impression="other")
    today = visit(store, patient)
    store.add_site(today.id, "lateral_tongue", "left", impression="other")
    assert advice(store, today) == "refer"


def test_a_visit_that_is_entered_late_takes_its_place_by_date(store, patient):
    today = visit(store, patient, impression="other")
    earlier = visit(store, patient, ago=15, impression="other")
    assert [(each.id, each.visit) for each in store.exams(patient.id)] == [(earlier.id, 1), (today.id, 2)]
    assert (advice(store, earlier), advice(store, today)) == ("recheck", "refer")


def test_a_clock_that_was_set_back_clears_nobody(store, patient):
    visit(store, patient, ago=-400, impression="other")
    assert advice(store, visit(store, patient, impression="other")) == "refer"


def test_a_clinical_exam_without_photos_is_a_whole_exam(store):
    exam = store.start_exam(enrol(store, consent=Consent(imaging="no")).id, red_flags=RedFlags.all_no())
    store.add_site(exam.id, "lip", impression="normal")
    assert store.decide(exam.id, "no_referral").decision.recommended == "nothing_found"


def test_a_quick_exam_is_whole_once_the_symptoms_have_been_asked_about(store, patient):
    exam = store.record_nothing_seen(store.start_exam(patient.id).id)
    assert (advice(store, exam), len(store.recommendation(exam.id).unanswered)) == ("answer_flags", 4)
    store.update_exam(exam.id, red_flags=RedFlags.all_no())
    assert store.decide(exam.id, "no_referral").decision.recommended == "nothing_found"
    assert open_items(store) == []


# Look again


@pytest.mark.parametrize(
    ("outcome", "lesion", "server", "consent", "expected"),
    [
        ("uncertain", False, True, "yes", "nothing_found"),
        ("uncertain", True, True, "yes", "second_opinion"),
        ("refer", True, False, "yes", "refer"),
        ("refer", False, True, "yes", "remote_review"),
        ("refer", False, True, "no", "recheck"),
        ("refer", False, False, "yes", "recheck"),
    ],
)
def test_a_doubtful_photo_of_a_normal_site_asks_for_a_second_look(
    store, outcome, lesion, server, consent, expected
):
    exam = visit(store, enrol(store, consent=Consent(imaging="yes", review=consent)), outcome)
    advised = store.recommendation(exam.id)
    assert (advised.advice, advised.advice.refers, advised.look_again) == ("look_again", False, exam.sites)
    assert advised.needs_reason(Action.NO_REFERRAL)
    site = store.answer_look_again(exam.id, exam.sites[0].id, lesion, server)
    assert (advice(store, exam), site.is_lesion, site.unswayed_impression) == (expected, lesion, "normal")


def test_a_second_look_cannot_be_answered_before_it_is_asked_for(store, patient):
    exam = visit(store, patient)
    with pytest.raises(MdocError, match="not asked"):
        store.answer_look_again(exam.id, exam.sites[0].id, lesion=False)


def test_the_first_impression_is_kept_only_once_a_result_could_have_swayed_it(store, patient):
    exam = store.start_exam(patient.id)
    site = store.add_site(exam.id, "lip", impression="other")
    assert store.update_site(exam.id, site.id, impression="normal").first_impression is None
    store.add_result(exam.id, store.add_pair(exam.id, site.id, photo()).id, result("refer"))
    for impression in ("other", "leukoplakia"):
        assert store.update_site(exam.id, site.id, impression=impression).unswayed_impression == "normal"


@pytest.mark.parametrize(("again", "expected"), [("refer", "refer"), ("no_referral", "nothing_found")])
def test_a_normal_site_that_is_flagged_at_its_recheck_too_is_referred(store, patient, again, expected):
    first = visit(store, patient, "refer", ago=14)
    store.answer_look_again(first.id, first.sites[0].id, lesion=False)
    store.decide(first.id, "recheck")
    elsewhere = visit(store, patient, ago=7, **CHEEK)
    assert (advice(store, elsewhere), advice(store, visit(store, patient, again))) == ("recheck", expected)


@pytest.mark.parametrize(
    ("category", "expected", "items"),
    [("no_referral", "nothing_found", []), ("refer_suspicious", "refer", ["alert", "recheck"])],
)
def test_a_site_sent_for_review_is_due_a_recheck_until_it_is_cleared(
    store, patient, category, expected, items
):
    exam = visit(store, patient, "refer")
    store.answer_look_again(exam.id, exam.sites[0].id, lesion=False, has_server=True)
    store.decide(exam.id, store.recommendation(exam.id).action)
    assert open_items(store) == ["recheck"]
    store.sync.add_review(Review(exam_id=exam.id, site_id=exam.sites[0].id, category=category))
    assert (advice(store, exam), open_items(store)) == (expected, items)


# A finding under the wrong patient


@pytest.fixture
def mixed_up(store, patient):
    """The healthy patient's exam with the ulcer in it, and the sick one's with a blank site."""
    wrong = visit(store, patient, impression="unexplained_ulcer", size_mm=12, duration_days=28)
    store.add_site(wrong.id, "lip", impression="normal")
    right = store.start_exam(enrol(store, "Simulated Other").id, red_flags=RedFlags.all_no())
    store.add_site(right.id, "lateral_tongue", "left")
    return store.decide(wrong.id, "refer_urgently"), store.exam(right.id)


def test_a_sites_last_pair_takes_the_whole_finding_along(store, mixed_up):
    wrong, right = mixed_up
    pair = wrong.sites[0].pairs[0]
    store.move_pair(wrong.id, pair.id, right.id, right.sites[0].id, "the wrong chart was open")
    (moved,) = store.exam(right.id).sites
    assert (moved.impression, moved.size_mm, moved.duration_days) == ("unexplained_ulcer", 12, 28)
    assert (advice(store, right), advice(store, wrong).refers) == ("refer_urgently", False)
    assert (store.lesions(wrong.patient_id), store.exam(wrong.id).moved_pairs) == ([], (pair.id,))
    assert [item.exam.id for item in store.follow_ups() if item.kind == "reconsider"] == [wrong.id]


def test_a_site_is_moved_whole_and_both_patients_are_advised_anew(store, mixed_up):
    wrong, right = mixed_up
    store.move_site(wrong.id, wrong.sites[0].id, right.id, right.sites[0].id, "the wrong chart was open")
    assert (advice(store, right), advice(store, wrong)) == ("refer_urgently", "nothing_found")
    store.decide(wrong.id, "no_referral")
    assert [item.exam.id for item in store.follow_ups()] == [right.id]


def test_a_photo_alone_can_be_moved(store, mixed_up):
    wrong, right = mixed_up
    store.move_pair(
        wrong.id, wrong.sites[0].pairs[0].id, right.id, right.sites[0].id, "a slip", finding=False
    )
    assert (advice(store, wrong), advice(store, right)) == ("refer_urgently", "nothing_found")


def test_a_lesion_under_a_specialist_keeps_its_clock_and_sizes_when_it_is_seen_again(store, patient):
    first = visit(store, patient, ago=60, impression="traumatic_ulcer", duration_days=3, size_mm=8)
    store.end_lesion(patient.id, first.sites[0].series, "under_specialist")
    assert advice(store, visit(store, patient, ago=30)) == "under_care"
    assert advice(store, visit(store, patient, impression="traumatic_ulcer", size_mm=30)) == "refer_urgently"
    (lesion,) = store.lesions(patient.id)
    assert (lesion.is_open, lesion.duration_days, len(lesion.sizes)) == (True, 63, 2)


@pytest.mark.parametrize("end", ["removed", "under_specialist"])
@pytest.mark.parametrize(("place", "expected"), [({}, "refer_urgently"), (CHEEK, "refer")])
def test_a_lesion_where_a_cancer_was_is_urgent(store, patient, end, place, expected):
    store.end_lesion(patient.id, referred_cancer(store, patient).sites[0].series, end)
    assert advice(store, visit(store, patient, impression="other", duration_days=2, **place)) == expected


def test_nobody_is_cleared_while_an_earlier_exam_cannot_be_read(store, patient, tmp_path):
    earliest = visit(store, patient, ago=50, **CHEEK)
    lost, today = referred_cancer(store, patient), visit(store, patient, **CHEEK)
    damage(tmp_path / "data", "exam", lost.id)
    assert (advice(store, earliest), advice(store, today)) == ("nothing_found", "not_assessed")
    assert store.decide(today.id, "recheck").decision.recommended == "not_assessed"


@pytest.mark.parametrize(("then", "now"), [("left", "not_recorded"), ("not_recorded", "left")])
def test_a_side_that_was_left_out_neither_restarts_a_lesions_clock_nor_heals_it(store, patient, then, now):
    visit(store, patient, ago=30, side=then, impression="traumatic_ulcer", duration_days=2)
    assert advice(store, visit(store, patient, ago=20, side=now)) == "recheck"
    assert advice(store, visit(store, patient, side=now, impression="traumatic_ulcer")) == "refer_urgently"


def test_a_lesion_that_was_not_seen_to_go_keeps_its_red_flag_after_the_referrals_outcome(store, patient):
    store.update_referral(referred_cancer(store, patient).id, status="outcome")
    elsewhere, same_place = visit(store, patient, **CHEEK), visit(store, patient)
    assert [store.recommendation(each.id).red_flags.ulcer for each in (elsewhere, same_place)] == [
        "yes",
        "no",
    ]


@pytest.mark.parametrize(
    "outside", [{"neck_nodes": "hard"}, {"red_flags": RedFlags.all_no().replace(numbness="yes")}]
)
def test_removing_a_lesion_does_not_close_a_referral_that_was_also_for_something_else(
    store, patient, outside
):
    first = store.update_exam(visit(store, patient, ago=30, impression="benign_growth").id, **outside)
    store.decide(first.id, "refer_urgently")
    store.end_lesion(patient.id, first.sites[0].series, "removed")
    today = store.update_exam(visit(store, patient).id, neck_nodes="none_felt")
    assert store.recommendation(today.id).reasons == ("An urgent referral has not been attended.",)


def test_a_hard_node_that_was_not_referred_counts_until_the_neck_is_felt_again(store, patient):
    first = store.update_exam(visit(store, patient, ago=14).id, neck_nodes="hard")
    store.decide(first.id, "recheck", "may be an infection")
    today = visit(store, patient)
    assert advice(store, today) == "refer_urgently"
    assert advice(store, store.update_exam(today.id, neck_nodes="none_felt")) == "nothing_found"


def test_a_site_that_the_model_flagged_is_not_cleared_by_eye_alone(store, patient):
    first = visit(store, patient, "refer", ago=14)
    store.answer_look_again(first.id, first.sites[0].id, lesion=False)
    store.decide(first.id, "recheck")
    today = store.record_nothing_seen(store.start_exam(patient.id, red_flags=RedFlags.all_no()).id)
    assert advice(store, today) == "recheck"
    site = store.add_site(today.id, "lateral_tongue", "left", impression="normal")
    assert advice(store, today) == "retake"
    store.add_result(today.id, store.add_pair(today.id, site.id, photo()).id, result("no_referral"))
    store.decide(today.id, "no_referral")
    assert (advice(store, today), open_items(store)) == ("nothing_found", [])


def test_an_uncertain_photo_of_an_unfinished_exam_is_not_forgotten(store, patient):
    visit(store, patient, "uncertain", ago=5, impression="not_recorded")
    assert advice(store, visit(store, patient, **CHEEK)) == "recheck"


def test_a_cancer_on_biopsy_asks_for_a_new_decision_though_urgent_advice_was_overruled(store, patient):
    exam = visit(store, patient, impression="traumatic_ulcer", duration_days=30)
    store.decide(exam.id, "recheck", "a sharp tooth; biopsy taken here")
    assert open_items(store) == ["recheck"]
    store.update_site(exam.id, exam.sites[0].id, histopathology="cancer")
    assert open_items(store) == ["reconsider", "recheck"]


def test_a_cancer_in_a_neck_lump_is_counted_and_is_a_ground_at_later_visits(store, patient):
    first = store.start_exam(
        patient.id, at=days_ago(60), red_flags=RedFlags.all_no().replace(neck_lump="yes")
    )
    store.decide(first.id, "refer_urgently")
    store.update_referral(first.id, status="outcome", histopathology="cancer")
    assert (store.lists.figures().biopsied, store.lists.figures().cancers, open_items(store)) == (1, 1, [])
    second = visit(store, patient, ago=30)
    assert store.recommendation(second.id).reasons == ("The biopsy showed cancer.",)
    assert "The biopsy showed cancer." in grounds(second, store.recommendation(second.id))[0]
    store.decide(second.id, "refer_urgently")
    store.update_referral(second.id, status="outcome")
    today = visit(store, patient)
    assert advice(store, today) == "under_care"
    store.add_site(today.id, "lip", impression="traumatic_ulcer", duration_days=2)
    assert advice(store, today) == "refer"


@pytest.mark.parametrize("moved", [0, 1])
@pytest.mark.parametrize(
    ("graver", "milder", "reviews", "expected"),
    [
        ({"size_mm": 9}, {"impression": "normal"}, (), "recheck"),
        (
            {"impression": "unexplained_ulcer", "duration_days": 30},
            {"impression": "lichenoid"},
            (),
            "refer_urgently",
        ),
        ({"impression": "normal"}, {"impression": "normal"}, ("refer_suspicious", "no_referral"), "refer"),
    ],
)
def test_of_two_findings_that_are_joined_the_graver_stands(
    store, patient, graver, milder, reviews, expected, moved
):
    exam = store.start_exam(patient.id, red_flags=RedFlags.all_no())
    sites = [store.add_site(exam.id, "lip", **seen).id for seen in (graver, milder)]
    for site_id, category in zip(sites, reviews, strict=False):
        store.sync.add_review(Review(exam_id=exam.id, site_id=site_id, category=category))
    store.move_site(exam.id, sites[moved], exam.id, sites[1 - moved], "one place")
    assert advice(store, exam) == expected
