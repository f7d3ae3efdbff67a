import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdoc.advice.results import gravest_pair
from mdoc.advice.rule import clinical_advice, recommend
from mdoc.records.schema import Exam, Finding, Pair, RedFlags, Site, new_id
from mdoc.records.shared import SharedSite
from mdoc.records.terms import Action, Advice, Answer, Histopathology, Impression
from mdoc.scoring.decision import Outcome
from tests.core.records.clinic import assessment, days_ago

SERIES = new_id()


def site(*pairs, **fields):
    """Each pair is given as its outcomes, with spaces between."""
    scored = [[Finding(assessment=assessment(outcome)) for outcome in pair.split()] for pair in pairs]
    return Site(anatomy="lip", pairs=[Pair(wl=new_id(), findings=each) for each in scored], **fields)


def exam(*sites, **fields):
    return Exam(patient_id=new_id(), sites=sites, **{"red_flags": RedFlags.all_no()} | fields)


@pytest.mark.parametrize(
    ("sites", "advice"),
    [
        ([site("no_referral")], Advice.NOTHING_FOUND),
        ([site("retake", "no_referral")], Advice.NOTHING_FOUND),
        ([site("no_referral", impression="normal_variant")], Advice.NOTHING_FOUND),
        ([site("no_referral", impression="frictional_keratosis")], Advice.RECHECK),
        ([site("no_referral", size_mm=4)], Advice.RECHECK),
        ([site("retake")], Advice.RETAKE),
        ([site("retake retake")], Advice.RETAKE),
        ([site("no_referral"), site()], Advice.RETAKE),
        ([site(impression="normal")], Advice.NOTHING_FOUND),
        ([site(impression="candidiasis")], Advice.RECHECK),
        ([site("", impression="normal")], Advice.NOT_ASSESSED),
        ([site("uncertain", impression="normal")], Advice.LOOK_AGAIN),
        ([site("refer", "no_referral", impression="normal_variant")], Advice.LOOK_AGAIN),
        ([site("screening", impression="normal")], Advice.REFER),
        ([site("uncertain", impression="other")], Advice.SECOND_OPINION),
        ([site("refer", impression="other", duration_days=21)], Advice.REFER),
        ([site("refer", impression="other", duration_days=22)], Advice.REFER_URGENTLY),
        ([site("no_referral", impression="lichenoid", duration_days=21)], Advice.RECHECK),
        ([site("no_referral", impression="lichenoid", duration_days=22)], Advice.REFER),
        ([site("no_referral", impression="submucous_fibrosis")], Advice.REFER),
        ([site("retake", "retake"), site("no_referral")], Advice.NOT_ASSESSED),
        ([site("no_referral", "")], Advice.NOT_ASSESSED),
        ([], Advice.NOT_ASSESSED),
        ([site("uncertain", "no_referral"), site("retake")], Advice.SECOND_OPINION),
        ([site("refer", "no_referral", "no_referral")], Advice.REFER),
        ([site("refer no_referral")], Advice.REFER),
        ([site("no_referral", histopathology="mild_dysplasia")], Advice.REFER),
        ([site("no_referral", histopathology="cancer")], Advice.REFER_URGENTLY),
        ([site("no_referral", impression="erythroplakia")], Advice.REFER_URGENTLY),
        ([site("no_referral", impression="unexplained_ulcer", duration_days=21)], Advice.RECHECK),
        ([site("no_referral", impression="unexplained_ulcer", duration_days=22)], Advice.REFER_URGENTLY),
        ([site("no_referral", impression="leukoplakia", duration_days=21)], Advice.RECHECK),
        ([site("no_referral", impression="leukoplakia", duration_days=22)], Advice.REFER_URGENTLY),
        ([site("no_referral", impression="leukoplakia")], Advice.REFER),
        ([site("no_referral", impression="verrucous_leukoplakia")], Advice.REFER_URGENTLY),
    ],
)
def test_an_exam_takes_the_first_row_that_anything_in_it_meets(sites, advice):
    assert recommend(exam(*sites), []).advice is advice


@pytest.mark.parametrize("flag", RedFlags.model_fields)
def test_each_red_flag_is_urgent_when_present_and_clears_nobody_when_unanswered(flag):
    def advised(answer):
        return recommend(exam(site("no_referral"), red_flags=RedFlags.all_no().replace(**{flag: answer})), [])

    assert advised("yes").advice is Advice.REFER_URGENTLY
    assert advised("not_recorded").advice is Advice.ANSWER_FLAGS
    assert advised("not_recorded").needs_reason(Action.NO_REFERRAL)


@given(
    st.lists(st.lists(st.sampled_from(Outcome), min_size=1, max_size=4), min_size=1, max_size=4),
    st.sampled_from(Answer),
)
def test_nothing_talks_anyone_out_of_a_referral(outcomes, lump):
    flags = RedFlags.all_no().replace(neck_lump=lump)
    advised = recommend(exam(*(site(*each) for each in outcomes), red_flags=flags), [])
    called_for = lump == "yes" or any({"refer", "uncertain"} & set(each) for each in outcomes)
    assert advised.advice.refers == called_for
    assert not called_for or advised.needs_reason(Action.RECHECK)


@pytest.mark.parametrize(
    ("earlier", "advice"),
    [
        ([(3, "lichenoid")], Advice.RECHECK),
        ([(14, "lichenoid")], Advice.REFER),
        ([(16, "lichenoid"), (8, "lichenoid")], Advice.REFER),
        ([(60, "lichenoid"), (30, "not_recorded")], Advice.REFER),
        ([(60, "lichenoid"), (30, "normal")], Advice.RECHECK),
        ([(-400, "lichenoid")], Advice.REFER),  # the clock was reset between the visits
    ],
)
def test_a_lesion_that_is_still_there_at_its_recheck_is_referred(earlier, advice):
    history = [
        exam(site("no_referral", series=SERIES, impression=impression), visit=number, at=days_ago(ago))
        for number, (ago, impression) in enumerate(earlier, 1)
    ]
    today = exam(site("no_referral", series=SERIES, impression="lichenoid"), visit=9, at=days_ago(0))
    assert recommend(today, [*history, today]).advice is advice


@pytest.mark.parametrize("impression", ["unexplained_ulcer", "leukoplakia"])
def test_an_unexplained_lesion_passes_three_weeks_between_visits(impression):
    lesion = {"series": SERIES, "impression": impression}
    first = exam(site("no_referral", duration_days=14, **lesion), at=days_ago(10))
    second = exam(site("no_referral", **lesion), visit=2)
    assert recommend(second, [first]).advice is Advice.REFER_URGENTLY
    undated = exam(site("no_referral", **lesion), at=days_ago(12))  # nobody asked how long at the first visit
    later = [first.replace(visit=2), second.replace(visit=3)]
    assert recommend(later[-1], [undated, *later]).advice is Advice.REFER_URGENTLY


@given(
    st.sampled_from(Impression),
    st.sampled_from(Histopathology),
    st.sampled_from([None, 21, 22]),
    st.booleans(),
)
def test_the_server_calls_urgent_what_the_app_does_without_a_photo(impression, biopsy, days, lump):
    found = {"impression": impression, "histopathology": biopsy, "duration_days": days}
    flags = RedFlags.all_no().replace(neck_lump="yes" if lump else "no")
    in_app = recommend(exam(site(**found), red_flags=flags), []).advice
    on_server = clinical_advice(SharedSite(anatomy="lip", **found), flags)
    assert (on_server is Advice.REFER_URGENTLY) == (in_app is Advice.REFER_URGENTLY)


@pytest.mark.parametrize("ago", [3, 15])
def test_seeing_a_lesion_at_one_more_visit_never_calms_the_advice(ago):
    """Every pair of sightings from a small grid, which random histories would seldom hit."""
    grid = itertools.product(
        ["no_referral", "uncertain", "refer"], ["other", "traumatic_ulcer", "erythroplakia"], [None, 20]
    )
    sightings = [site(outcome, series=SERIES, impression=what, duration_days=d) for outcome, what, d in grid]
    elsewhere = site("no_referral", impression="normal")
    for then, today in itertools.product(sightings, repeat=2):
        past = [exam(then.replace(id=new_id()), at=days_ago(ago))]
        both = recommend(exam(elsewhere, today, visit=2), past).advice
        assert both.rank <= recommend(exam(elsewhere, visit=2), past).advice.rank
        assert both.rank <= recommend(exam(elsewhere, today, visit=2), []).advice.rank


def test_a_site_is_shown_by_its_gravest_pair_and_scored_by_its_highest():
    three = site("retake", "refer", "no_referral")
    assert gravest_pair(three)[0] == three.pairs[1]
    assert three.score == 0.91
