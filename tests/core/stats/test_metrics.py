from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import calibration, metrics

from mdoc.stats import intervals
from mdoc.stats import metrics as ours


@st.composite
def cases(draw):
    """Truths and scores, with both classes and many ties."""
    pairs = draw(st.lists(st.tuples(st.booleans(), st.integers(0, 10)), min_size=2, max_size=40))
    truth, score = np.array(pairs).T
    truth[:2] = 0, 1
    return truth.astype(bool), score / 10


@given(cases())
def test_ranking_and_calibration_match_scikit_learn(case):
    assert ours.auc(*case) == pytest.approx(metrics.roc_auc_score(*case))
    assert ours.brier(*case) == pytest.approx(metrics.brier_score_loss(*case))
    np.testing.assert_allclose(ours.roc_curve(*case), metrics.roc_curve(*case, drop_intermediate=False))
    weights = np.arange(1.0, len(case[0]) + 1)
    assert ours.weighted_auc(*case, weights) == pytest.approx(
        metrics.roc_auc_score(*case, sample_weight=weights)
    )


@given(cases())
def test_no_threshold_beats_youdens(case):
    truth, score = case

    def index(threshold):
        return metrics.balanced_accuracy_score(truth, score >= threshold)

    assert index(ours.youden_threshold(truth, score)) == pytest.approx(max(map(index, set(score))))


@given(cases())
def test_a_threshold_for_a_sensitivity_is_the_highest_that_reaches_it(case):
    truth, score = case
    threshold = ours.threshold_for_sensitivity(truth, score, 0.9)
    assert (score[truth] >= threshold).mean() >= 0.9 > (score[truth] > threshold).mean()


def test_the_holdout_of_mitbander_et_al():
    truth, positive = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [31, 2, 6, 23], axis=1)
    found = ours.Confusion.of(truth, positive)
    assert (
        f"{found.sensitivity:.1%} {found.specificity:.1%} {found.precision:.2f} {found.f1:.2f}"
        == "93.9% 79.3% 0.84 0.89"
    )
    assert found.npv == metrics.precision_score(truth, positive, pos_label=0)
    assert found.accuracy == metrics.accuracy_score(truth, positive)
    assert ours.net_benefit(truth == 1, positive, np.array([0.2])) == pytest.approx((31 - 6 / 4) / 62)


def test_calibration_bins_match_scikit_learn():
    random = np.random.default_rng(0)
    score = random.random(300)
    truth = random.random(300) < score
    mean, observed, low, high = intervals.calibration_bins(truth, score)
    expected = calibration.calibration_curve(truth, score, n_bins=10, strategy="quantile")
    np.testing.assert_allclose((observed, mean), expected)
    limits = stats.binomtest(round(30 * observed[4]), 30).proportion_ci(method="wilson")
    assert (low[4], high[4]) == pytest.approx(limits)


def test_what_is_undefined_is_nan_and_a_missing_score_is_refused():
    assert np.isnan(
        [ours.auc([1, 1], [0.2, 0.3]), ours.auc([], []), ours.Confusion(0, 0, 0, 4).precision]
    ).all()
    with pytest.raises(ValueError, match="finite"):
        ours.auc([0, 1], [0.5, np.nan])


def scored(seed, count=120, gap=1.0):
    random = np.random.default_rng(seed)
    truth = random.random(count) < 0.5
    return truth, random.normal(size=count) + gap * truth


def test_the_aucs_interval_matches_scipys_bootstrap():
    truth, score = scored(0)

    def mann_whitney(cases, controls, axis):
        return stats.mannwhitneyu(cases, controls, axis=axis).statistic / (truth.sum() * (~truth).sum())

    expected = stats.bootstrap(
        (score[truth], score[~truth]), mann_whitney, n_resamples=2000, method="percentile", rng=0
    )
    found = intervals.auc_estimate(truth, score)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.012)


def test_more_sites_of_the_same_patients_add_no_certainty():
    truth, score = scored(1, 40)
    copies = np.tile(truth, 5), np.tile(score, 5)
    alone = intervals.auc_estimate(truth, score)
    together = intervals.auc_estimate(*copies, np.tile(np.arange(40), 5))
    assert (together.low, together.high) == pytest.approx((alone.low, alone.high), abs=0.005)
    assert intervals.auc_estimate(*copies).low > alone.low + 0.05


def test_shuffled_labels_give_chance():
    truth, score = scored(2, 100, gap=3)
    random = np.random.default_rng(0)
    estimates = [intervals.auc_estimate(random.permutation(truth), score) for _ in range(40)]
    assert np.mean([estimate.value for estimate in estimates]) == pytest.approx(0.5, abs=0.03)
    assert sum(estimate.low < 0.5 < estimate.high for estimate in estimates) >= 35


def test_ten_of_ten_is_no_certainty():
    found = intervals.share_estimate(np.ones(10), np.ones(10))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(10, 10).proportion_ci(method="wilson"))
    assert intervals.share_estimate(np.ones(30), np.ones(30), np.arange(30) % 10) == found
    perfect = intervals.auc_estimate(np.arange(20) < 10, -np.arange(20))
    assert 0.7 < perfect.low < 0.9
    assert intervals.auc_estimate(np.arange(60) < 30, -np.arange(60), np.arange(60) // 3) == perfect


def test_the_interval_of_a_high_auc_in_a_small_study_holds_the_truth_19_times_in_20(monkeypatch):
    monkeypatch.setattr(intervals, "bootstrap", partial(intervals.bootstrap, resamples=100))
    truth = np.arange(40) < 20
    studies = np.random.default_rng(0).normal(size=(200, 40)) + truth * stats.norm.ppf(0.95) * 2**0.5
    found = [intervals.auc_estimate(truth, score) for score in studies]
    assert np.mean([e.low <= 0.95 <= e.high for e in found]) >= 0.95
    assert np.mean([e.high - e.low for e in found]) < 0.2


def test_the_paired_test_agrees_with_a_permutation_test():
    truth, first = scored(3)
    second = first + np.random.default_rng(9).normal(size=len(first))
    gain, p = intervals.compare_aucs(truth, first, second)
    ranks = stats.rankdata(first), stats.rankdata(second)

    def difference(a, b, axis):
        first, second = (
            stats.mannwhitneyu(x[..., truth], x[..., ~truth], axis=axis).statistic for x in (a, b)
        )
        return first - second

    expected = stats.permutation_test(ranks, difference, permutation_type="samples", n_resamples=2000, rng=0)
    assert gain.value == pytest.approx(
        metrics.roc_auc_score(truth, first) - metrics.roc_auc_score(truth, second)
    )
    assert p == pytest.approx(expected.pvalue, rel=0.25, abs=0.01)
    assert intervals.compare_aucs(truth, first, first)[1] == 1


def test_the_interval_of_a_paired_difference_holds_the_truth_though_a_patients_sites_agree():
    random, patients, held = np.random.default_rng(0), np.arange(30).repeat(3), 0
    for _ in range(40):
        change = random.choice([1, -1, 0], 30, p=[0.08, 0.02, 0.9]).repeat(3)
        found = intervals.compare_shares(change > 0, change < 0, patients)
        held += found.low <= 0.06 <= found.high
    assert held >= 38


def test_copies_of_a_patients_row_do_not_count_towards_the_sample_size():
    hit, everyone = np.arange(100) < 80, np.ones(300, bool)
    apart = intervals.rows_needed(hit, everyone[:100], 0.05)
    assert apart == pytest.approx(1.96**2 * 0.8 * 0.2 / 0.05**2, abs=3)  # Buderer's formula
    together = intervals.rows_needed(hit.repeat(3), everyone, 0.05, np.arange(100).repeat(3))
    assert together == pytest.approx(3 * apart, rel=0.2)
