from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import norm

from mdoc.datasets.manifest import PlainLabel, Row
from mdoc.records.terms import Category
from mdoc.scoring.decision import Thresholds
from mdoc_training.classifier.branch.deployed import RANK
from mdoc_training.classifier.branch.network import FEATURES
from mdoc_training.classifier.heads.calibration import calibrate, calibrate_large
from mdoc_training.classifier.heads.thresholds import for_last_fit, set_thresholds
from mdoc_training.classifier.heads.uncertainty import FeatureSpace
from mdoc_training.classifier.large.fit import LargeFit
from mdoc_training.classifier.tasks import LightFit

REFERS = {number: number % 2 == 0 for number in range(8000)}
ROWS = {
    n: Row(n, str(n), "", label=PlainLabel.REFER if refers else Category.NO_REFERRAL)
    for n, refers in REFERS.items()
}


def gaussian_fit(separation, weight, seed):
    """The first feature is N(+-separation / 2, 1), so the true log-odds are `separation` times it."""
    features = np.zeros((len(REFERS), 1, FEATURES), np.float32)
    features[:, 0, 0] = np.random.default_rng(seed).normal(separation * (np.array([*REFERS.values()]) - 0.5))
    weights = weight * np.eye(FEATURES)[0]
    return LightFit({}, weights, 0, dict(enumerate(features[:200])), dict(enumerate(features[200:], 200)))


def test_an_overconfident_branch_is_calibrated_and_gets_the_promised_thresholds():
    fits = {"wl": gaussian_fit(2, weight=9, seed=0)}
    calibration = calibrate("wl", [fits], ROWS, robust=True)
    assert calibration.linear(fits, ROWS).weights["wl"][0] == pytest.approx(2, abs=0.1)
    assert calibration.thresholds.no_referral == pytest.approx(expit(2 * norm.ppf(0.04, 1)), abs=0.02)
    assert calibration.thresholds.refer == pytest.approx(expit(2 * norm.ppf(0.96, -1)), abs=0.03)
    assert norm.sf(logit(calibration.thresholds.screening) / 2, -1) < 0.01


def test_fusion_mutes_a_branch_that_knows_nothing():
    fits = {"wl": gaussian_fit(2, weight=2, seed=0), "af": gaussian_fit(0, weight=2, seed=1)}
    weights = calibrate("fused", [fits], ROWS, robust=True).linear(fits, ROWS).weights
    assert weights["wl"][0] == pytest.approx(2, abs=0.1)
    assert abs(weights["af"][0]) < 0.2


def test_novelty_and_variance_match_the_full_matrices_when_the_rank_suffices():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(FEATURES, RANK)))[0]
    features = rng.normal(size=(500, RANK)) * rng.uniform(1, 3, RANK) @ basis.T
    space, probes = FeatureSpace.of(features), rng.normal(size=(5, FEATURES))
    covariance = np.cov(features.T) + space.rest * np.eye(FEATURES)
    centred = probes - features.mean(axis=0)

    def form(matrix):
        return np.einsum("ni,ij,nj->n", centred, np.linalg.inv(matrix), centred)

    assert space.squares(probes) @ space.novelty_weights == pytest.approx(form(covariance))
    variance = space.squares(probes) @ space.variance_weights(np.zeros(500))
    assert variance == pytest.approx(form(np.trace(covariance) / 4 * np.eye(FEATURES) + 500 / 4 * covariance))


def test_a_last_fit_that_stands_lower_than_the_folds_does_not_clear_its_cases():
    calibration = calibrate("wl", [{"wl": gaussian_fit(2, weight=2, seed=0)}], ROWS, robust=True)
    rng = np.random.default_rng(0)
    assert for_last_fit(calibration.thresholds, rng.normal(4, 2, 500)) == calibration.thresholds
    learned, unseen = rng.normal(-1, 2, (2, 500))  # the folds' cases were around 2
    assert np.mean(expit(unseen) < calibration.thresholds.no_referral) > 0.25
    assert np.mean(expit(unseen) < for_last_fit(calibration.thresholds, learned).no_referral) < 0.06


def test_a_handful_of_cases_gives_a_threshold_that_holds_for_further_ones():
    """The lowest of 6 would clear one case in 7."""
    thresholds = Thresholds(no_referral=0.5, refer=0.5)
    studies = np.random.default_rng(0).normal(-6, 1, (400, 6))
    limits = [for_last_fit(thresholds, cases).no_referral for cases in studies]
    assert norm.cdf(logit(limits), -6).mean() == pytest.approx(0.04, abs=0.01)


def test_many_easy_healthy_photos_do_not_lower_the_thresholds_for_another_source():
    rng = np.random.default_rng(0)
    rows = {n: replace(row, population="easy" if n > 1600 else "hard") for n, row in ROWS.items()}
    centres = {n: 2 if row.refers else -6 if row.population == "easy" else 0 for n, row in rows.items()}
    limits = set_thresholds({n: rng.normal(centre, 1, 1) for n, centre in centres.items()}, rows, robust=True)
    assert norm.sf(logit(limits.refer)) == pytest.approx(0.04, abs=0.015)
    assert norm.sf(logit(limits.screening)) < 0.01


def test_with_the_large_model_the_log_odds_are_those_of_both_pieces_of_evidence():
    """Independent evidence adds: the branch's true log-odds are twice its feature, and so are the tower's."""
    other = gaussian_fit(2, weight=2, seed=1)
    terms = {n: 5 * views[:, 0] for n, views in {**other.learned, **other.validated}.items()}
    fits = {"wl": replace(gaussian_fit(2, weight=9, seed=0), large=LargeFit(None, terms, {}))}
    large = calibrate_large(calibrate("wl", [fits], ROWS, robust=True), [fits], ROWS)
    assert (large.branch_gains[0], 5 * large.large_gains[0]) == pytest.approx((1, 2), abs=0.2)
