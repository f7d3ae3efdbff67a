import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression

from mdoc.stats.logistic import fit_logistic, sigmoid


def test_a_penalised_fit_with_more_columns_than_rows_is_that_of_scikit_learn():
    random = np.random.default_rng(0)
    columns, weights = random.normal(size=(40, 90)), random.uniform(0.5, 2, 40)
    truth = columns[:, 0] > 0
    theirs = LogisticRegression(C=0.2, fit_intercept=False, tol=1e-10, max_iter=1000)
    theirs.fit(columns, truth, sample_weight=weights)
    ours = fit_logistic(columns, truth, weights=weights, precision=np.eye(90) / 0.2)
    np.testing.assert_allclose(ours, theirs.coef_[0], atol=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_a_fit_within_limits_is_that_of_a_general_optimiser(seed):
    random = np.random.default_rng(seed)
    columns = random.normal(size=(80, 4)) + 2 * random.normal(size=(80, 1))  # correlated, as two lights are
    truth = random.random(80) < expit(columns @ random.normal(size=4))
    lowest = np.array([0.05, -0.5, 0, -np.inf])
    theirs = minimize(
        lambda c: c @ c / 2 - log_expit(np.where(truth, 1, -1) * (columns @ c)).sum(),
        np.ones(4),
        bounds=[(limit, None) for limit in lowest],
        tol=1e-13,
    )
    np.testing.assert_allclose(
        fit_logistic(columns, truth, precision=np.eye(4), lowest=lowest), theirs.x, atol=1e-4
    )


def test_sigmoid_takes_a_number_or_an_array_of_any_size():
    log_odds = np.array([-1e4, -3, 0, 2, 1e4])
    np.testing.assert_allclose(sigmoid(log_odds), expit(log_odds))
    assert type(sigmoid(np.float32(2))) is float
