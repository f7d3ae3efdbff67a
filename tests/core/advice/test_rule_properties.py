"""Whole histories, entered through the store: more evidence never calms the advice, and order is nothing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdoc.advice import follow_up, rule
from mdoc.records.schema import RedFlags, Review
from mdoc.records.store import Store
from mdoc.records.terms import Advice, Category, Histopathology, Impression
from tests.core.records.clinic import SoftKeystore, assessment, days_ago, enrol, photo

PHOTO = photo()
PLACES = ["lip", "hard_palate"]
LESIONS = [each for each in Impression if each not in ("not_recorded", "normal", "normal_variant")]
MILD = ["traumatic_ulcer", "lichenoid", "other"]  # drawn often, or nearly every history would be urgent
OUTCOMES = st.sampled_from(["no_referral"] * 6 + ["uncertain", "refer", "refer", "screening", "retake"])
FINDINGS = st.fixed_dictionaries(
    {"impression": st.sampled_from(MILD * 12 + LESIONS)},
    optional={"size_mm": st.sampled_from([5, 9]), "duration_days": st.sampled_from([1, 2, 12, 40])},
)
NORMAL = st.just({"impression": "normal"})
SITES = st.tuples(NORMAL | FINDINGS | st.just({}), st.lists(OUTCOMES, min_size=1, max_size=2))
DECISIONS = st.sampled_from([None, None, "no_referral", "recheck", "refer", "refer_urgently"])
VISITS = st.tuples(st.dictionaries(st.sampled_from(PLACES), SITES, min_size=1), DECISIONS)
# By days ago, and always with a visit today.
HISTORIES = st.fixed_dictionaries({0: VISITS}, optional=dict.fromkeys([4, 16, 90], VISITS))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    opened, _ = Store.create(tmp_path_factory.mktemp("histories"), keystore=SoftKeystore())
    with opened, opened._vault.database.transaction(write=True):  # one wait for the disk
        yield opened


def photograph(store, exam_id, site_id, outcome):
    store.add_result(exam_id, store.add_pair(exam_id, site_id, PHOTO).id, assessment(outcome))


def enter(store, patient, history, order=sorted):
    for ago in order(history):
        sites, action = history[ago]
        exam = store.start_exam(patient.id, at=days_ago(ago), red_flags=RedFlags.all_no())
        for place in order(sites):
            site = store.add_site(exam.id, place, **sites[place][0])
            for outcome in order(sites[place][1]):
                photograph(store, exam.id, site.id, outcome)
        if action:
            store.decide(exam.id, action, "the clinician's reason")


def todays(store, patient):
    return store.recommendation(store.exams(patient.id)[-1].id).advice


def pressure(advice):
    """A photo that was asked for may of course end the asking, so those steps count alike."""
    asks_for_a_photo = advice in (Advice.RETAKE, Advice.NOT_ASSESSED)
    return -(Advice.RECHECK if asks_for_a_photo else advice).rank


@pytest.mark.slow
@settings(max_examples=150)
@given(HISTORIES, st.data())
def test_nothing_that_is_added_makes_the_advice_less_pressing(store, history, data):
    patient = enrol(store)
    enter(store, patient, history, lambda keys: sorted(keys, reverse=True))
    for _ in range(3):
        was = todays(store, patient)
        exam = data.draw(st.sampled_from(store.exams(patient.id)))
        site = data.draw(st.sampled_from(exam.sites))
        match data.draw(
            st.sampled_from(["photo", "lesion", "visit", "biopsy", "review", "flag", "referral"])
        ):
            case "photo":
                outcome = data.draw(OUTCOMES)
                photograph(store, exam.id, site.id, outcome)
                if was in (Advice.RETAKE, Advice.NOT_ASSESSED) and outcome == "no_referral":
                    continue
            case "lesion":
                store.add_site(exam.id, data.draw(st.sampled_from(PLACES)), **data.draw(FINDINGS))
            case "visit":
                seen = {data.draw(st.sampled_from(PLACES)): (data.draw(FINDINGS), [data.draw(OUTCOMES)])}
                enter(store, patient, {data.draw(st.sampled_from([2, 10, 30])): (seen, data.draw(DECISIONS))})
            case "biopsy" if site.histopathology == "not_recorded":
                store.update_site(exam.id, site.id, histopathology=data.draw(st.sampled_from(Histopathology)))
            case "review" if not site.reviews:
                category = data.draw(st.sampled_from([None, *Category]))
                store.sync.add_review(Review(exam_id=exam.id, site_id=site.id, category=category))
            case "flag":
                store.update_exam(exam.id, red_flags=exam.red_flags.replace(numbness="yes"))
            case "referral" if exam.referral:
                store.update_referral(exam.id, status="attended")
        assert pressure(todays(store, patient)) >= pressure(was)


@pytest.mark.slow
@settings(max_examples=80)
@given(HISTORIES, st.randoms(use_true_random=False))
def test_the_order_of_entry_does_not_matter(store, history, chance):
    in_order, shuffled = enrol(store), enrol(store)
    enter(store, in_order, history, lambda keys: sorted(keys, reverse=True))
    enter(store, shuffled, history, lambda keys: chance.sample(list(keys), len(keys)))
    advice = [[store.recommendation(e.id).advice for e in store.exams(p.id)] for p in (in_order, shuffled)]
    assert advice[0] == advice[1]


@given(HISTORIES)
def test_nobody_is_cleared_with_a_referral_open_or_a_lesion_not_seen_to_heal(store, history):
    patient = enrol(store)
    enter(store, patient, history, lambda keys: sorted(keys, reverse=True))
    last_said = {}
    for ago in sorted(history, reverse=True):
        last_said |= {place: said["impression"] for place, (said, _) in history[ago][0].items() if said}
    referred = any(action in ("refer", "refer_urgently") for ago, (_, action) in history.items() if ago)
    if referred:
        assert todays(store, patient).refers
    if set(last_said.values()) - {"normal"}:
        assert todays(store, patient) is not Advice.NOTHING_FOUND


@pytest.mark.parametrize(
    ("impression", "outcome", "news"),
    [("normal", "refer", "a flagged photo"), ("traumatic_ulcer", "no_referral", "a biopsy")],
)
def test_news_of_a_first_visit_reopens_a_second_even_after_a_third(store, impression, outcome, news):
    patient, healthy = enrol(store), ({"impression": "normal"}, ["no_referral"])
    history = {
        90: ({"lip": healthy, "hard_palate": healthy}, "no_referral"),
        4: ({"lip": ({"impression": impression}, [outcome])}, "recheck"),
        0: ({"hard_palate": healthy}, "no_referral"),
    }
    enter(store, patient, history, lambda keys: sorted(keys, reverse=True))
    first, second, _ = store.exams(patient.id)
    lip, palate = first.sites

    def reopened():
        open_matters = follow_up.follow_ups(patient, store.exams(patient.id))
        return any((each.kind, each.exam.id) == ("reconsider", second.id) for each in open_matters)

    assert not reopened()
    if news == "a biopsy":
        store.update_site(first.id, palate.id, histopathology=Histopathology.SEVERE_DYSPLASIA)
    else:
        photograph(store, first.id, lip.id, "refer")
    assert reopened()


def test_the_follow_ups_of_many_healthy_visits_read_the_past_once(store, monkeypatch):
    patient, read = enrol(store), []
    enter(store, patient, dict.fromkeys(range(12), ({"lip": ({"impression": "normal"}, [])}, "no_referral")))
    monkeypatch.setattr(
        follow_up, "recommend", lambda exam, past: read.extend(past) or rule.recommend(exam, past)
    )
    assert not list(follow_up.follow_ups(patient, store.exams(patient.id)))
    assert len(read) == 12
