"""On features drawn from Gaussians, where fresh lesions and healthy photos can be drawn to test with."""

import numpy as np
import pytest
from scipy.special import expit

from mdoc.scoring.decision import Thresholds
from mdoc_training.adapt.correction import HeadAdapter, HeadOutputs
from mdoc_training.adapt.lesions import LesionSpread

WIDTH = 40
LIMITS = Thresholds(no_referral=expit(-1), refer=expit(1), screening=expit(3))
HEAD = 1.5 * np.eye(WIDTH)[0]


def draw(count, refers, random):
    """The clinic's healthy mouths pass for lesions on the first feature, and differ from them on others."""
    features = random.normal(size=(count, WIDTH)) + (np.eye(WIDTH)[0] * 2 if refers else np.arange(WIDTH) > 9)
    return HeadOutputs(features @ HEAD, features, np.full(count, refers), np.arange(count))


@pytest.fixture
def lesions():
    known = draw(2000, True, np.random.default_rng(0))
    return LesionSpread.of(known.features, known.log_odds)


def test_the_summary_predicts_how_a_correction_spreads_further_lesions(lesions):
    random = np.random.default_rng(1)
    fresh, correction = draw(5000, True, random), random.normal(size=WIDTH) / 4
    expected = (fresh.log_odds + fresh.features @ correction).std()
    assert lesions.spread_with(correction) == pytest.approx(expected, rel=0.05)
    assert lesions.corrected(correction).spread_with(0 * correction) == pytest.approx(expected, rel=0.05)


def test_healthy_photos_alone_end_the_false_referrals_and_lose_no_lesion(lesions):
    random = np.random.default_rng(2)
    correction = HeadAdapter(LIMITS, lesions)(draw(60, False, random))
    healthy, sick = draw(5000, False, random), draw(5000, True, random)
    limits = correction.thresholds
    assert np.mean(expit(healthy.log_odds) >= LIMITS.refer) > 0.2
    assert np.mean(expit(correction.log_odds(healthy)) >= limits.refer) < 0.05
    cleared_before = np.mean(expit(healthy.log_odds) < LIMITS.no_referral)
    assert np.mean(expit(correction.log_odds(healthy)) < limits.no_referral) > 1.5 * cleared_before
    assert np.mean(expit(correction.log_odds(sick)) >= limits.refer) > 0.8
    cleared = np.mean(expit(correction.log_odds(sick)) < limits.no_referral)
    assert cleared <= np.mean(expit(sick.log_odds) < LIMITS.no_referral)


def test_a_model_with_no_summary_of_its_lesions_only_refers_less():
    correction = HeadAdapter(LIMITS, None)(draw(60, False, np.random.default_rng(3)))
    assert not correction.weights.any()
    assert correction.thresholds.no_referral == LIMITS.no_referral
    assert correction.thresholds.refer > LIMITS.refer


def test_lesions_among_the_healthy_photos_do_not_lift_the_thresholds_over_the_others(lesions):
    random = np.random.default_rng(4)
    photos = draw(60, False, random)
    photos.features[:4] = draw(4, True, random).features + 2 * np.eye(WIDTH)[0]
    photos.log_odds[:] = photos.features @ HEAD
    correction = HeadAdapter(LIMITS, lesions)(photos)
    assert np.mean(expit(correction.log_odds(draw(5000, True, random))) >= correction.thresholds.refer) > 0.7
    assert correction.thresholds.screening < expit(4)
