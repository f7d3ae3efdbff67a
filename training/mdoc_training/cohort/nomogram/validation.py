"""The report's sections on how well the nomogram holds: bootstrap, folds and risk groups."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure
from scipy.special import chdtrc
from sksurv.compare import compare_survival
from sksurv.util import Surv

from mdoc.stats.metrics import Ints
from mdoc_training.cohort.model.trained import CohortModel
from mdoc_training.cohort.nomogram.chart import total_points
from mdoc_training.cohort.nomogram.optimism import CorrectedPerformance
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reporting.training import TrainingReport
from mdoc_training.cohort.survival.cox import RiskSets
from mdoc_training.cohort.survival.incidence import observed_risk
from mdoc_training.cohort.survival.measures import SurvivalScores
from mdoc_training.cohort.survival.sections import (
    MEASURES,
    as_plotted,
    curve_label,
    estimator_name,
    note_unused_folds,
    spreads,
    time_label,
)
from mdoc_training.report.checklists import Topic
from mdoc_training.report.page import show_p
from mdoc_training.report.plots import COLOURS, GREY, calibration_plot


def bootstrap(page: TrainingReport, model: CohortModel, corrected: CorrectedPerformance) -> dict[str, object]:
    """Add the optimism-corrected results and how often each predictor was selected. Return the figures."""
    page.section("Bootstrap and folds")
    page.covers(Topic.MODEL_BUILDING, Topic.SPLITS, Topic.PERFORMANCE)
    page.text(
        f"Imputation, selection and fit were repeated in {corrected.resamples} resamples. The c-index of "
        f"{corrected.apparent:.3f} on the model's own rows is {corrected.c_index:.3f} once their optimism is "
        "taken off."
    )
    page.figure(
        "calibration-corrected",
        calibration_plot(dict(zip(model.horizon_names, corrected.calibration, strict=True))),
        "Calibration, corrected for optimism. A group with no follow-up to a horizon has no point.",
    )
    often = sorted(corrected.selected.items(), key=lambda item: -item[1])
    page.table(
        "How often each predictor was selected.",
        ("Predictor", "In the nomogram", "Resamples"),
        [(name, "yes" if name in model.names else "no", f"{share:.0%}") for name, share in often],
    )
    predicted, observed = corrected.calibration.swapaxes(0, 1)
    return {
        "c_index_corrected": corrected.c_index,
        "calibration": {"horizons": model.card.horizons, "predicted": predicted, "observed": observed},
        "selected": model.names,
        "selected_in_resamples": corrected.selected,
    }


def cross_validation(
    page: TrainingReport, folds: Ints, scored: Sequence[SurvivalScores]
) -> list[dict[str, float]]:
    note_unused_folds(page, folds, scored)
    page.table(
        f"The same steps in {folds.max() + 1}-fold cross-validation of the training rows.",
        ("Measure", "Mean \u00b1 SD"),
        list(zip(MEASURES, spreads(scored), strict=True)),
    )
    return [asdict(scores) for scores in scored]


def risk_groups(
    page: TrainingReport, model: CohortModel, training: Cohort, cohort: Cohort, whose: str
) -> dict[str, object]:
    """Add the observed curves of up to three risk groups, which are cut by total points."""
    trained, points = (total_points(model, rows.values_of(model.predictors)) for rows in (training, cohort))
    cuts = np.unique(np.ceil(np.quantile(trained, [0.5, 0.85])))
    present, group = np.unique(np.searchsorted(cuts, points), return_inverse=True)
    bounds = [
        f"up to {cuts[0]:g}",
        *(f"over {a:g} to {b:g}" for a, b in pairwise(cuts)),
        f"over {cuts[-1]:g}",
    ]
    labels = [f"{bounds[i]} points" for i in present]
    p = _compare_groups(cohort, group) if len(present) > 1 else None
    page.section("Risk groups")
    page.figure(
        "kaplan-meier",
        _groups_plot(cohort, group, labels, p),
        f"{estimator_name(cohort)} curves with 95% bands, in {whose}. The cuts are near the 50th and 85th "
        "percentiles of the training rows' total points, and were not tuned.",
    )
    return {"cuts": cuts, "sizes": np.bincount(group), "log_rank_p": p}


def _compare_groups(cohort: Cohort, group: Ints) -> float:
    """The p of the log-rank test or, with competing events, of Fine and Gray's score test."""
    if not cohort.competing.any():
        return float(compare_survival(Surv.from_arrays(cohort.event, cohort.time), group)[1])
    indicators = np.eye(group.max() + 1)[group, 1:]
    risk_sets = RiskSets(cohort.time, cohort.event, cohort.competing)
    residuals, information = risk_sets.derivatives(indicators, np.zeros(group.max()))
    score = residuals.sum(axis=0)
    return float(chdtrc(len(score), score @ np.linalg.pinv(information) @ score))


def _groups_plot(cohort: Cohort, group: Ints, labels: Sequence[str], p: float | None) -> Figure:
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    axes, table = figure.subplots(2, sharex=True, height_ratios=(14, 1 + len(labels)))
    last = cohort.time.max()
    axes.set(xlim=(-0.05 * last, 1.02 * last), ylim=(0, 1.02), ylabel=curve_label(cohort))
    ticks = [tick for tick in axes.get_xticks() if 0 <= tick <= last]
    for y, (label, colour) in enumerate(zip(labels, (COLOURS[0], COLOURS[4], COLOURS[1]), strict=False)):
        time, event, competing = (
            cohort.time[group == y],
            cohort.event[group == y],
            cohort.competing[group == y],
        )
        at = np.unique(np.r_[0, np.quantile(time, np.linspace(0, 1, 1000), method="inverted_cdf")])
        curve, low, high = as_plotted(cohort, observed_risk(time, event, competing, at))
        axes.step(at, curve, where="post", color=colour, label=label)
        axes.fill_between(at, low, high, step="post", color=colour, alpha=0.15, linewidth=0)
        for tick in ticks:
            table.text(tick, y, f"{(time >= tick).sum():,}", ha="center", va="center", color=colour)
    test, corner = ("Fine-Gray", "upper left") if cohort.competing.any() else ("Log-rank", "lower left")
    axes.legend(loc=corner, title="One group only" if p is None else f"{test} p {show_p(p)}")
    table.set(xticks=ticks, xlabel=time_label(cohort), ylim=(len(labels) - 0.4, -0.6))
    table.set_yticks(range(len(labels)), labels)
    table.set_title("Number at risk", loc="left", fontsize=9, color=GREY)
    table.grid(False)
    return figure
