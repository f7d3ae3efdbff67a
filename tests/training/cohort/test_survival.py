"""Our estimates on tied, censored data, against lifelines and scikit-survival; then the command."""

import lifelines
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import cumulative_dynamic_auc, integrated_brier_score
from sksurv.util import Surv

from mdoc.stats.metrics import net_benefit
from mdoc_training.cohort.model.file import load_model
from mdoc_training.cohort.reporting.report import CohortReport
from mdoc_training.cohort.survival import deep
from mdoc_training.cohort.survival.cox import RiskSets, fit_cox
from mdoc_training.cohort.survival.horizons import choose_horizons
from mdoc_training.cohort.survival.incidence import observed_risk, outcome_weights
from mdoc_training.cohort.survival.measures import SurvivalScores, concordance, score
from mdoc_training.cohort.survival.models import Candidate, ComparedModel, choose, fit_curves
from tests.training.cohort.tables import KNOWN, clinic, load, metrics, save

pytestmark = pytest.mark.filterwarnings("ignore:Starting with pandas version 4")  # in lifelines


@pytest.fixture(scope="module")
def tied():
    cohort = load(clinic(600), "months")
    return cohort.values, np.ceil(cohort.time / 6), cohort.event


def test_cox_matches_two_other_libraries(tied):
    x, time, event = tied
    fit = fit_cox(RiskSets(time, event), x, 0)
    theirs = lifelines.CoxPHFitter().fit(pd.DataFrame(x).assign(t=time, e=event), "t", "e")
    np.testing.assert_allclose(fit.coefficients, theirs.params_, atol=1e-4)
    np.testing.assert_allclose(fit.covariance, theirs.variance_matrix_, atol=1e-6)
    third = CoxPHSurvivalAnalysis(ties="efron").fit(x, Surv.from_arrays(event, time))
    np.testing.assert_allclose(fit.coefficients, third.coef_, atol=1e-5)
    times, hazard = RiskSets(time, event).baseline(x @ fit.coefficients)
    np.testing.assert_allclose(hazard.cumsum(), third.cum_baseline_hazard_(times), rtol=1e-3)


def test_kaplan_meier_matches_lifelines_and_stops_with_follow_up(tied):
    _, time, event = tied
    theirs = lifelines.KaplanMeierFitter().fit(time, event)
    ours = 1 - observed_risk(time, event, np.zeros_like(event), theirs.timeline)
    np.testing.assert_allclose(ours[0], theirs.survival_function_.iloc[:, 0])
    np.testing.assert_allclose(ours[:0:-1].T, theirs.confidence_interval_, atol=1e-6)
    assert np.isnan(observed_risk(time, event, np.zeros_like(event), np.array([time.max() + 1]))).all()


def test_c_index_matches_lifelines(tied):
    x, time, event = tied
    for risk in x.T:
        assert concordance(time, event, risk) == pytest.approx(
            lifelines.utils.concordance_index(time, -risk, event)
        )


@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.booleans(), st.lists(st.integers(0, 2), min_size=4, max_size=4)),
        min_size=1,
    )
)
def test_the_time_dependent_c_index_is_its_definition(rows):
    time, event, risk = map(np.array, zip(*rows, strict=True))
    pairs = [
        (np.sign(r[t] - s[t]) + 1) / 2
        for t, e, r in rows
        for u, f, s in rows
        if e and (u > t or (u == t and not f))
    ]
    assert concordance(time, event, risk, np.arange(4)) == pytest.approx(
        np.mean(pairs or np.nan), nan_ok=True
    )


def test_the_integrated_brier_score_matches_scikit_survival():
    columns = clinic()
    columns["months"] = (columns["months"] * np.random.default_rng(0).uniform(0.9, 1, 300)).tolist()
    columns["months"][0], columns["cancer"][0] = 0, 0
    cohort = load(columns, "months")
    encoding, curves = fit_curves(Candidate("cox"), cohort, 0)
    features, truth = encoding.features(cohort.values), Surv.from_arrays(cohort.event, cohort.time)
    grid = np.linspace(0, np.quantile(cohort.time, 0.95), 500)
    expected = integrated_brier_score(truth, truth, curves.survival(features, grid), grid)
    assert score(encoding, curves, cohort).integrated_brier == pytest.approx(expected, rel=0.01)


def test_the_net_benefit_of_treating_all_follows_kaplan_meier(tied):
    _, time, event = tied
    cases, weights = outcome_weights(time, event, np.zeros_like(event), np.array([10]))
    risk = 1 - lifelines.KaplanMeierFitter().fit(time, event).predict(10)
    benefit = net_benefit(cases[:, 0], np.ones(600), np.array([0.2]), weights[:, 0])
    assert benefit == pytest.approx(risk - (1 - risk) / 4)


def test_deepsurvs_loss_and_slope_are_those_of_the_partial_likelihood(tied):
    _, time, event = tied
    order = np.argsort(-time)
    time, event, rows = time[order], event[order], torch.arange(0, 600, 3)
    scores = torch.randn(600, 1, generator=torch.Generator().manual_seed(0), requires_grad=True)
    ours = deep._deepsurv_loss(scores, torch.tensor(time), torch.tensor(event).float())(
        torch.nn.Identity(), rows
    )
    own, time, event = scores[::3, 0], time[::3], event[::3]
    terms = [own[torch.tensor(time >= time[i])].logsumexp(0) - own[i] for i in np.flatnonzero(event)]
    expected = torch.stack(terms).mean()
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, scores) for loss in (ours, expected)))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["deepsurv", "coxtime", "deephit"])
def test_batches_without_events_give_no_nan(kind):
    random = np.random.default_rng(0)
    x, time, event = random.normal(size=(600, 3)), random.uniform(0, 9, 600), np.arange(600) < 4
    time[0] = 0
    state = torch.get_rng_state()
    curves = deep.fit_deep(kind, x, time, event, 0).survival(x, np.array([0, 4, 8]))
    assert ((curves >= 0) & (curves <= 1)).all()
    assert curves[:, 2].mean() > 0.9
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.slow
def test_survival_chooses_on_training_rows_and_validates_on_the_rest(tmp_path, cohort_command):
    columns, other = clinic(400), clinic(seed=1)
    columns |= {"split": ["train"] * 300 + ["Test"] * 100, "twin": columns["age"], "same": [1] * 400}
    columns["site"] = ["lip", "", *columns["site"][2:]]
    other["months"] = [round(months * 365.25 / 12) for months in other["months"]]
    (tmp_path / "days.toml").write_text('unit = "days"')
    arguments = (
        "--time",
        "months",
        "--event",
        "cancer",
        *("--split", "split", "--predictors", "all"),
        "--models",
        "cox,deephit",
        "--folds",
        3,
    )
    printed = cohort_command(
        *("survival", save(tmp_path / "t.csv", columns), *arguments, "--out", tmp_path / "run"),
        *("--external", save(tmp_path / "o.csv", other), "--external-study", tmp_path / "days.toml"),
    )
    result, model = metrics(tmp_path / "run"), load_model(tmp_path / "run")
    cohort = load(columns, "months", leave_out=["split"])
    test = cohort.rows(np.arange(400) >= 300)
    ranking = model.head.ranking(model.encoding.features(test.values))
    assert result["c_index"] == pytest.approx(
        lifelines.utils.concordance_index(test.time, -ranking, test.event)
    )
    truth = Surv.from_arrays(test.event, test.time)
    (area,), _ = cumulative_dynamic_auc(truth, truth, model.risks(test.values)[:, 1], [60])
    assert result["horizons"][1]["auc"] == pytest.approx(area, abs=0.003)
    assert [len(entry["folds"]) for entry in result["leaderboard"]] == [3, 3]
    assert "No risk is given at 20 years" in printed.err
    assert result["external"]["predictors"] == ["age", "red", "site", "noise"]
    five_years = result["external"]["horizons"][1]
    assert five_years["observed"] == pytest.approx(five_years["predicted"], abs=0.08)
    assert "null" not in (tmp_path / "run/metrics.json").read_text()

    columns["cancer"][300:] = columns["cancer"][:299:-1]
    cohort_command("survival", save(tmp_path / "t.csv", columns), *arguments, "--out", tmp_path / "again")
    np.testing.assert_array_equal(load_model(tmp_path / "again").risks(test.values), model.risks(test.values))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--horizons", "60,400"], "horizon 400 is outside follow-up"),
        (["--horizons", "0,60"], "horizon 0 is before the first event"),
        (["--horizons", "5y"], "takes numbers"),
        (["--models", "weibull"], 'no model "weibull"'),
        (["--split", "site"], "row 2: site"),
        (["--folds", 100], "too few for 100 folds"),
    ],
)
def test_a_bad_option_is_named(tmp_path, cohort_command, options, message):
    arguments = (
        save(tmp_path / "t.csv", clinic()),
        "--time",
        "months",
        "--event",
        "cancer",
        *KNOWN,
        "--out",
        tmp_path / "run",
    )
    assert message in cohort_command("survival", *arguments, *options, status=1).err


def test_a_dropped_horizon_is_called_too_early_or_too_late():
    columns = clinic()
    columns["months"] = np.clip(columns["months"], 40, 130)
    cohort = load(columns, "months", unit="months")
    page = CohortReport("Time to cancer", cohort)
    assert choose_horizons(page, cohort, ()) == (60, 120)
    assert page.notes[-2:] == [
        "No risk is given at 3 years: before the first event, at 40 months.",
        "No risk is given at 20 years: outside follow-up, which ends at 130 months.",
    ]


@pytest.mark.parametrize(("cox", "chosen"), [(0.69, "cox"), (0.68, "forest")])
def test_cox_is_kept_unless_another_model_beats_it_by_a_standard_error(cox, chosen):
    folds = {"forest": [0.68, 0.70, 0.72], "cox": [cox] * 3}  # a standard error of 0.0115
    ranked = [
        ComparedModel(Candidate(kind), [SurvivalScores(c, c, 0) for c in own], None, None)
        for kind, own in folds.items()
    ]
    assert choose(ranked).candidate.kind == chosen
