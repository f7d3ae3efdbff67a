"""Imputation, rebalancing, selection and SHAP, each against a known truth."""

import numpy as np
import pytest

from mdoc_training.cohort.classify.classifiers import CLASSIFIERS
from mdoc_training.cohort.classify.plans import PRESETS, ClassifierRecipe
from mdoc_training.cohort.classify.rebalance import rebalance
from mdoc_training.cohort.classify.selection import select
from mdoc_training.cohort.model.encoding import Encoding
from mdoc_training.cohort.model.shapley import make_background, shapley_values
from mdoc_training.cohort.reading.study import MODELS_WITH_A_GRID
from mdoc_training.cohort.survival.models import SETTINGS
from tests.training.cohort.tables import clinic, load, synthetic


@pytest.mark.parametrize(("method", "error"), [("knn", 3), ("mice", 1)])
def test_imputers_recover_a_gap_from_the_other_columns(method, error):
    columns = clinic()
    cohort = load(columns | {"twin": [2 * age for age in columns["age"]]})
    values = cohort.values.copy()
    values[:30, 0] = values[30:40, 2] = np.nan
    complete = Encoding.fit(cohort.predictors, values, method).impute(values)
    assert np.abs(complete - cohort.values)[:30, 0].mean() < error
    assert set(complete[:, 2]) == {0, 1, 2}


def test_knn_imputation_searches_a_sample_from_the_whole_of_a_large_table(monkeypatch):
    monkeypatch.setattr("mdoc_training.cohort.model.encoding._DONORS", 100)
    columns = clinic()
    ages = sorted(columns["age"])
    cohort = load(columns | {"age": ages, "twin": ages}).with_predictors(["age", "twin"])
    encoding = Encoding.fit(cohort.predictors, cohort.values, "knn")
    assert len(encoding.imputer._fit_X) == 100
    assert encoding.impute(np.array([[np.nan, 70]]))[0, 0] == pytest.approx(70, abs=2)


def test_gaps_are_filled_with_the_training_rows_mean_and_mode():
    cohort = load(clinic())
    (filled,) = Encoding.fit(cohort.predictors, cohort.values[:100]).impute(np.full((1, 4), np.nan))
    assert filled[0] == pytest.approx(np.mean(clinic()["age"][:100]))
    assert cohort.predictors[2].show(filled[2]) == "cheek"


@pytest.mark.parametrize("method", ["random", "smote", "borderline", "svm-smote", "adasyn"])
@pytest.mark.parametrize("kept", [["age", "red", "site"], ["age", "noise"], ["red", "site"]])
def test_oversampling_evens_the_classes_with_possible_patients(method, kept):
    cohort = load(clinic()).with_predictors(kept)
    encoding = Encoding.fit(cohort.predictors, cohort.values)
    rows = rebalance(method, encoding, encoding.features(cohort.values), cohort.event, 0)
    assert (~rows.event).sum() == (~cohort.event).sum()
    assert rows.event.mean() == pytest.approx(0.5, abs=0.1)
    if "site" in kept:
        assert set(rows.features[:, -4:].flat) == {0, 1}
        assert (rows.features[:, -3:].sum(axis=1) == 1).all()


def test_class_weights_even_the_classes():
    cohort = load(clinic())
    rows = rebalance("weights", None, cohort.values, cohort.event, 0)
    assert rows.weights[rows.event].sum() == pytest.approx(rows.weights[~rows.event].sum())


def test_adasyn_falls_back_and_says_so_when_the_classes_do_not_meet():
    cohort = load(clinic()).with_predictors(["age"])
    encoding = Encoding.fit(cohort.predictors, cohort.values)
    rows = rebalance("adasyn", encoding, cohort.values + 1000 * cohort.event[:, None], cohort.event, 0)
    assert rows.fell_back
    assert rows.event.mean() == 0.5


@pytest.mark.slow
@pytest.mark.parametrize("method", ["boruta", "sffs"])
def test_selection_keeps_the_risk_factors_and_drops_noise(method):
    noise = {f"noise{i}": np.random.default_rng(i).normal(size=1000).tolist() for i in range(1, 5)}
    chosen = select(method, load(clinic(1000, effect=1.5) | noise), 0)
    assert {"age", "red", "site"} <= chosen
    assert len(chosen) <= 5


def test_the_leukoplakia_preset_is_46_models():
    plan = PRESETS["leukoplakia"].adjusted({}, False, study := load(synthetic(300)).study)
    assert (len(set(plan.stages[0].recipes(ClassifierRecipe(), study))), plan.folds) == (46, 10)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
def test_shap_values_match_the_shap_librarys_exact_ones():
    import shap

    def risk(x):
        return 1 / (1 + np.exp(-(x[:, 0] + x[:, 1] * x[:, 2] - 0.5 * x[:, 3])))

    values = np.random.default_rng(0).normal(size=(200, 5))
    values[:, 1] = values[:, 1] > 0
    background = make_background(values)
    ours = shapley_values(risk, values[:5], background, rounds=32)
    exact = shap.KernelExplainer(risk, background).shap_values(
        values[:5], nsamples=30, l1_reg=False, silent=True
    )
    np.testing.assert_allclose(ours, exact, atol=0.006)
    np.testing.assert_allclose(ours.sum(axis=1), risk(values[:5]) - risk(background).mean())
    assert not (background[:, None] == values).all(axis=2).any()


def test_a_study_may_give_a_grid_for_every_model():
    assert set(MODELS_WITH_A_GRID) == {*CLASSIFIERS, *SETTINGS}
