import re

import lifelines
import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import multivariate_logrank_test, proportional_hazard_test
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from mdoc_training.cohort.model.file import load_model
from mdoc_training.cohort.model.trained import make_model
from mdoc_training.cohort.nomogram.bayes import Posterior, sample_posterior
from mdoc_training.cohort.nomogram.chart import lay_out, nomogram_plot, total_points
from mdoc_training.cohort.nomogram.optimism import correct_for_optimism
from mdoc_training.cohort.nomogram.stepwise import CoxDesign, fit_stepwise
from mdoc_training.cohort.survival.cox import RiskSets
from tests.training.cohort.tables import clinic, load, metrics, save, synthetic

pytestmark = pytest.mark.filterwarnings("ignore:Starting with pandas version 4")  # in lifelines
FOLLOW_UP = "--time", "months", "--event", "cancer", "--predictors", "all", "--resamples", 20


def test_points_read_off_the_nomogram_give_the_models_own_risk():
    cohort = load(clinic(600), "months")
    model = make_model(cohort, *fit_stepwise(cohort), "", (36, 60, 120))
    rulers = {ruler.name: ruler.ticks for ruler in lay_out(model)}

    def read(ruler, position):
        return np.interp(position, *zip(*((at, float(label)) for at, label in rulers[ruler]), strict=True))

    def place(ruler, label):
        if label in (labels := {text: at for at, text in rulers[ruler]}):
            return labels[label]
        return np.interp(float(label), [float(text) for text in labels], list(labels.values()))

    values, checked = cohort.with_predictors([p.name for p in model.predictors]).values[:50], 0
    for row, risks in zip(values, model.risks(values), strict=True):
        points = sum(
            read("Points", place(p.name, p.show(v))) for p, v in zip(model.predictors, row, strict=True)
        )
        below = place("Total points", points)
        for name, risk in zip(model.risk_names, risks, strict=True):
            positions, labels = zip(*rulers[name.capitalize()], strict=True)
            if positions[0] <= below <= positions[-1]:
                printed = np.log(-np.log1p([-float(label[:-1]) / 100 for label in labels]))
                assert -np.expm1(-np.exp(np.interp(below, positions, printed))) == pytest.approx(
                    risk, abs=1e-4
                )
                checked += 1
    assert checked > 120
    assert rulers["Risk by time 120"][0][0] < 5  # the patients with the fewest points get a risk too


def test_no_tick_of_a_crowded_ruler_touches_a_label_and_no_two_labels_touch():
    columns = clinic(900)
    sites = [
        f"{name} {side}"
        for name in ("Oropharynx", "Lip and oral cavity", "Larynx", "Nose")
        for side in "ABCD"
    ]
    columns["site"] = [sites[i % 16] for i in range(900)]
    cohort = load(columns, "months")
    design = CoxDesign(cohort)
    figure = nomogram_plot(make_model(cohort, *design.model(design.full()), "", (60,)))
    figure.draw_without_rendering()
    (axes,) = figure.axes
    boxes = [text.get_window_extent() for text in axes.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)
    paths = [line.get_transform().transform_path(line.get_path()) for line in axes.lines]
    assert not any(path.intersects_bbox(box, filled=False) for path in paths for box in boxes)


def test_the_title_names_the_event_and_not_its_column():
    columns = clinic()
    columns["Status"] = [["Alive", "Dead"][event] for event in columns.pop("cancer")]
    cohort = load(columns, "months", outcome="Status")
    figure = nomogram_plot(make_model(cohort, *fit_stepwise(cohort), "", (60,)))
    assert figure.axes[0].get_title("left") == "Risk of death"


@pytest.mark.slow
def test_the_planted_hazard_ratios_are_recovered():
    cohort = load(synthetic(20_000), "months", after_follow_up=True)
    design = CoxDesign(cohort)
    coefficients = design.coefficients(design.backward())
    planted = {
        ("lichenoid_subtype", "erosive"): 2.391,
        ("tongue", "yes"): 4.722,
        ("lesions", "three or more"): 2.916,
    }
    planted |= {("dysplasia", "mild"): 4.21, ("dysplasia_at_follow_up", "severe"): 11.85, ("ulcer", "yes"): 1}
    for (name, level), ratio in planted.items():
        i, rows = cohort.names.index(name), np.tile(design.encoding.typical, (2, 1))
        rows[1, i] = cohort.predictors[i].levels.index(level)
        assert np.exp(np.diff(design.encoding.features(rows) @ coefficients)) == pytest.approx(
            ratio, rel=0.15
        )


def test_the_test_of_proportional_hazards_matches_lifelines_and_finds_crossing_hazards():
    random, columns = np.random.default_rng(0), clinic(400)
    shape = np.where(np.array(columns["red"]) == "yes", 0.6, 2.5)
    columns["months"] = (50 * random.weibull(shape)).tolist()
    columns["cancer"] = (random.random(400) < 0.7).astype(int).tolist()
    cohort = load(columns, "months").with_predictors(["age", "red"])
    design = CoxDesign(cohort)
    ps, overall = design.proportional_hazards(design.full())
    frame = pd.DataFrame(cohort.values).assign(t=cohort.time, e=cohort.event)
    theirs = proportional_hazard_test(lifelines.CoxPHFitter().fit(frame, "t", "e"), frame, "rank")
    np.testing.assert_allclose(list(ps.values()), theirs.p_value, rtol=0.01)
    assert max(ps[1], overall) < 0.001 < ps[0]


@pytest.mark.slow
def test_the_posterior_matches_numerical_integration_where_it_is_skewed():
    time, event = np.arange(30.0), np.arange(30) % 3 == 0
    x = np.isin(np.arange(30), [10, 20, 25, 28])[:, None].astype(float)  # none of the four has an event
    grid = np.linspace(-12, 6, 2000)
    likelihood = sum(grid * x[i] - np.log(np.exp(x[i:] * grid).sum(axis=0)) for i in np.flatnonzero(event))
    density = np.exp(likelihood - grid**2 / (2 * 2.5**2))
    expected = np.interp([0.025, 0.5, 0.975], density.cumsum() / density.sum(), grid)
    posterior = sample_posterior(RiskSets(time, event), x, 0)
    np.testing.assert_allclose(np.quantile(posterior.draws, [0.025, 0.5, 0.975]), expected, atol=0.25)
    assert posterior.converged
    assert not Posterior(posterior.draws + np.arange(8)[:, None], 0.5).converged


@pytest.mark.slow
def test_the_bootstrap_takes_off_what_selection_gained_from_noise():
    noise = {f"noise{i}": np.random.default_rng(i + 1).normal(size=300).tolist() for i in range(30)}
    cohort = load(clinic(effect=0) | noise, "months")
    corrected = correct_for_optimism(fit_stepwise, cohort, np.array([60]), 30, 0)
    assert corrected.apparent > 0.6
    assert corrected.c_index.low < 0.5 < corrected.c_index.high
    assert sum(0 < share < 1 for share in corrected.selected.values()) > 20


@pytest.mark.slow
def test_the_command_matches_lifelines_despite_collinear_and_eventless_columns(tmp_path, cohort_command):
    columns = clinic(500)
    rare = ["yes" if i % 40 == 0 and not event else "no" for i, event in enumerate(columns["cancer"])]
    table = save(tmp_path / "t.csv", columns | {"rare": rare, "twin": [2 * age for age in columns["age"]]})
    other = {name: cells for name, cells in clinic(seed=1).items() if name != "red"}
    options = *FOLLOW_UP, "--out", tmp_path / "run", "--external", save(tmp_path / "o.csv", other)
    printed = cohort_command("nomogram", table, *options)
    result = metrics(tmp_path / "run")
    assert result["selected"] == ["age", "red", "site"]
    assert "Collinear" in printed.err
    frame = pd.DataFrame(columns)
    theirs = lifelines.CoxPHFitter().fit(frame, "months", "cancer", formula="age + red + site").summary
    ratios = result["hazard_ratios"]
    assert ratios["age, per 10"] == pytest.approx(theirs["exp(coef)"]["age"] ** 10, rel=1e-4)
    limits = theirs.loc["site[T.tongue]", ["exp(coef) lower 95%", "exp(coef) upper 95%"]]
    assert ratios["site: tongue against cheek_interval"] == pytest.approx(list(limits), rel=1e-4)
    assert result["bayesian"]["hazard_ratios"]["red: yes against no"] == pytest.approx(
        ratios["red: yes against no"], rel=0.05
    )
    gum = theirs.loc["site[T.gum]"]  # a level's p is its own, and not the joint one of the site
    row = re.search(r"site: gum against cheek(.*?)</tr>", (tmp_path / "run/report.html").read_text(), re.S)
    assert gum["p"] > 0.01
    assert f"{gum['p']:.3f}" in row[1]
    assert np.mean([fold["c_index"] for fold in result["folds"]]) == pytest.approx(
        result["c_index"], abs=0.03
    )
    assert 0.01 < result["univariate"]["rare: yes against no"] < 1
    assert 0.7 < result["c_index"] < result["apparent"]["c_index"]
    assert result["external"]["c_index"] > 0.65

    points = total_points(
        load_model(tmp_path / "run"), load(columns).with_predictors(result["selected"]).values
    )
    groups = np.searchsorted(result["risk_groups"]["cuts"], points)
    expected = multivariate_logrank_test(frame["months"], groups, frame["cancer"]).p_value
    assert result["risk_groups"]["log_rank_p"] == pytest.approx(expected, rel=1e-6, abs=0)
    assert (tmp_path / "run/nomogram.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_it_takes_the_options_of_survival_and_leaves_nothing_of_an_earlier_run(tmp_path, cohort_command):
    columns = clinic() | {"split": ["train"] * 220 + ["test"] * 80}
    columns["age"][::15] = [""] * 20
    (tmp_path / "run/figures").mkdir(parents=True)
    for name in (
        "report-shareable.html",
        "figures/traces.svg",
        "figures/roc-apparent.svg",
        "figures/my-holdout.svg",
    ):
        (tmp_path / "run" / name).write_text("earlier")
    arguments = save(tmp_path / "t.csv", columns), *FOLLOW_UP, "--out", tmp_path / "run", "--overwrite"
    options = "--folds", 3, "--impute", "knn", "--split", "split", "--horizons", "60,126"
    cohort_command("nomogram", *arguments, *options, "--models", "cox")
    result, model = metrics(tmp_path / "run"), load_model(tmp_path / "run")
    assert (len(result["folds"]), "bayesian" in result, result["holdout"]["test_rows"]) == (3, False, 80)
    assert model.encoding.imputer is not None
    assert any("The risk by 126 months is rough" in warning for warning in model.card.warnings)
    left = [file.name for file in (tmp_path / "run").rglob("*.*") if file.read_bytes() == b"earlier"]
    assert left == ["my-holdout.svg"]
    shown = ["The event is" in file.read_text() for file in sorted((tmp_path / "run").glob("*.html"))]
    assert shown == [False, True]  # notes that quote the table are not in the shareable report
    assert "cox, bayes" in cohort_command("nomogram", *arguments, "--models", "forest", status=1).err


def test_the_bayesian_nomogram_is_cox_under_the_prior():
    cohort = load(clinic(150), "months")
    encoding, curves = fit_stepwise(cohort.with_predictors(["age", "red"]), bayesian=True)
    features, truth = encoding.features(cohort.values[:, :2]), Surv.from_arrays(cohort.event, cohort.time)
    theirs = CoxPHSurvivalAnalysis(alpha=1 / 2.5**2, ties="efron").fit(features, truth)
    np.testing.assert_allclose(curves.estimator, theirs.coef_, atol=1e-5)
