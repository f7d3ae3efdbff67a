"""The parts that the survival and the nomogram reports share."""

from collections.abc import Sequence
from dataclasses import asdict, astuple

import numpy as np

from mdoc.errors import MdocError
from mdoc.stats.calibration import calibration_line
from mdoc.stats.intervals import Estimate
from mdoc.stats.metrics import Bools, Floats, Ints, weighted_auc
from mdoc_training.cohort.model.curves import SurvivalCurves
from mdoc_training.cohort.model.trained import CohortModel
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reporting.plots import shorten
from mdoc_training.cohort.reporting.report import CALIBRATION_LINE, CohortReport
from mdoc_training.cohort.reporting.subgroups import subgroups_of
from mdoc_training.cohort.reporting.training import TrainingReport
from mdoc_training.cohort.survival.incidence import observed_risk, outcome_weights
from mdoc_training.cohort.survival.measures import (
    SurvivalScores,
    calibration_groups,
    concordance_estimate,
    group_count,
    score,
)
from mdoc_training.report.checklists import Topic
from mdoc_training.report.page import show, show_spread
from mdoc_training.report.plots import Scored, calibration_plot, decision_plot, roc_plot
from mdoc_training.report.subgroups import Measure, add_subgroups

MEASURES = ("c-index", "time-dependent c", "integrated Brier")  # in the order of Scores


def note_unused_folds(page: TrainingReport, folds: Ints, scored: Sequence[SurvivalScores]) -> None:
    if unused := folds.max() + 1 - len(scored):
        page.note(f"{unused} of the folds had no event to rank, and are not in the means.")


def spreads(folds: Sequence[SurvivalScores]) -> list[str]:
    """Return the mean and SD over the folds of each of MEASURES, as text."""
    return [show_spread(values, ".3f") for values in zip(*map(astuple, folds), strict=True)]


def performance(
    page: CohortReport, name: str, model: CohortModel, test: Cohort
) -> tuple[Estimate, dict[str, object]]:
    """Add the model's tables and curves on these patients. Return its c-index, and all the measures."""
    assert isinstance(model.head, SurvivalCurves)
    page.covers(Topic.PERFORMANCE, Topic.STATISTICS, Topic.COUNTS)
    if model.card.competing and not test.competing.any():
        page.warn(
            f"The model allows for competing events, but none is recorded for the {name.lower()} patients of "
            f"{test.table.name}. If they had any, their observed risks are too high."
        )
    scores = score(model.encoding, model.head, test)
    if np.isnan(scores.c_index):
        raise MdocError(
            f"{test.table.name}: no {name.lower()} patient is followed past an event: more are needed"
        )
    c_index = concordance_estimate(test, model.head.ranking(model.encoding.features_of(test)))
    page.table(
        f"{name}: {len(test):,} rows, {test.event.sum():,} events. The interval is from resampling the "
        "patients.",
        ("Harrell's c-index (95% interval)", "Time-dependent c-index", "Integrated Brier score"),
        [[show(figure, ".3f") for figure in (c_index, scores.c_index_td, scores.integrated_brier)]],
    )
    horizons = _at_horizons(page, name, model, test)
    return c_index, {**asdict(scores), "c_index": c_index, "horizons": horizons, "test_rows": len(test)}


def _at_horizons(page: CohortReport, name: str, model: CohortModel, test: Cohort) -> list[dict[str, object]]:
    time, event, at = test.time, test.event, np.array(model.card.horizons)
    labels = np.array(model.horizon_names)
    usable = (at >= time[event].min()) & (at < time.max())
    if not usable.all():
        page.text(
            f"These patients cannot test {', '.join(labels[~usable])}: they have no event by then, or nobody "
            "followed longer."
        )
    if not usable.any():
        return []
    at, risks = at[usable], model.risks(test.values_of(model.predictors))[:, usable]
    cases, weights = outcome_weights(time, event, test.competing, at)
    curves = dict(zip(labels[usable], map(Scored, cases.T, risks.T, weights.T), strict=True))
    observed = observed_risk(time, event, test.competing, at)[0]
    horizons: list[dict[str, object]] = []
    rows = []
    for (label, scored), horizon, seen in zip(curves.items(), at, observed, strict=True):
        area, mean = float(weighted_auc(*scored)), scored.score.mean()
        line = calibration_line(scored.truth, scored.score, test.bootstrap_groups, scored.weights)
        figures = {"time": horizon, "auc": area, "predicted": mean, "observed": seen}
        horizons.append(figures | {"calibration_slope": line.slope, "calibration_intercept": line.intercept})
        counts = scored.truth.sum(), (time > horizon).sum()
        rows.append((label, *counts, area, f"{mean:.1%}", f"{seen:.1%}", line.slope, line.intercept))
    page.table(
        f"At each horizon. The observed risk is the {estimator_name(test)} estimate. {CALIBRATION_LINE}",
        (
            "Horizon",
            "Events",
            "Still followed",
            "AUC",
            "Predicted risk",
            "Observed risk",
            "Calibration slope",
            "Calibration intercept",
        ),
        rows,
    )
    page.figure(f"roc-{name}", roc_plot(curves), "Time-dependent ROC curves, weighted for censoring.")
    groups = calibration_groups(test, risks, at, group_count(event))
    page.figure(
        f"calibration-{name}",
        calibration_plot(dict(zip(curves, groups, strict=True))),
        "Calibration in groups of equal size, with 95% intervals. A group with no follow-up to a horizon has "
        "no point.",
    )
    page.figure(f"decision-{name}", decision_plot(curves), "Decision curves.")
    return horizons


def subgroups(page: CohortReport, caption: str, model: CohortModel, test: Cohort) -> None:
    """Add a table of each subgroup's c-index, and its predicted and observed risk at the middle horizon."""
    assert isinstance(model.head, SurvivalCurves)
    ranking = model.head.ranking(model.encoding.features_of(test))
    risk = model.risks(test.values_of(model.predictors))[:, model.explained_risk]
    at = np.array([model.card.horizons[model.explained_risk]])

    def measure(among: Bools) -> dict[str, object]:
        part = test.rows(among)
        return {
            "rows": len(part),
            "events": part.event.sum(),
            "c_index": concordance_estimate(part, ranking[among]),
            "predicted": risk[among].mean(),
            "observed": Estimate(*observed_risk(part.time, part.event, part.competing, at)[:, 0]),
        }

    name = model.risk_names[model.explained_risk]
    columns = [Measure("rows", "Rows"), Measure("events", "Events"), Measure("c_index", "c-index")]
    columns += [
        Measure("predicted", f"Predicted {name}", ".1%"),
        Measure("observed", f"Observed {name}", ".1%"),
    ]
    page.metrics["subgroups"] = add_subgroups(page, subgroups_of(test), columns, measure, caption)


def explain_competing(page: CohortReport) -> None:
    """Add a paragraph on whether the risks allow for competing events."""
    if page.cohort.competing.any():
        page.text(
            "The risks are cumulative incidences: a patient who has a competing event can no longer have the "
            "outcome. Cox regression takes Fine and Gray's form, so its ratios are of subdistribution "
            "hazards."
        )
    elif page.cohort.outcome != "death":
        page.text(
            "No competing event was named, so a death from another cause counts as the end of follow-up. "
            "Where such deaths are common the risks are too high: name them with --competing."
        )


def estimator_name(cohort: Cohort) -> str:
    return "Aalen-Johansen" if cohort.competing.any() else "Kaplan-Meier"


def as_plotted(cohort: Cohort, risk: Floats) -> Floats:
    """Return a risk as it is usually plotted: itself with competing events, and otherwise as survival."""
    return risk if cohort.competing.any() else 1 - risk


def curve_label(cohort: Cohort) -> str:
    return f"Share {'with' if cohort.competing.any() else 'without'} {shorten(cohort.outcome)}"


def time_label(cohort: Cohort) -> str:
    return (cohort.study.unit or "time").capitalize()
