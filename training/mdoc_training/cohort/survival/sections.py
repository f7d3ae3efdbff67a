"""Horizons, and the parts that the survival and the nomogram reports share."""

from collections.abc import Sequence
from dataclasses import asdict, astuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from mdoc.errors import MdocError
from mdoc_training.cohort.model import CohortModel
from mdoc_training.cohort.outcomes import PER_YEAR
from mdoc_training.cohort.patients import Cohort, Ints
from mdoc_training.cohort.report import Report
from mdoc_training.cohort.survival.curves import Curves, show_time
from mdoc_training.cohort.survival.measures import (
    Scores,
    calibration_groups,
    concordance_estimate,
    kaplan_meier,
    outcome_weights,
    score,
)
from mdoc_training.evaluation.inference import Estimate
from mdoc_training.evaluation.metrics import Bools, Floats
from mdoc_training.evaluation.page import show
from mdoc_training.evaluation.plots import GREY, new_figure

MEASURES = ("c-index", "time-dependent c", "integrated Brier")  # in the order of Scores
_YEARS = (3, 5, 10, 20)


def choose_horizons(page: Report, training: Cohort, asked: Sequence[str]) -> tuple[float, ...]:
    """Times within the training rows' follow-up. One that the user asks for beyond it is an error."""
    time, unit = training.time, training.study.unit
    first, last = time[training.event].min(), time.max()
    too_early = f"before the first event, at {first:g} {unit or ''}".rstrip()
    too_late = f"outside follow-up, which ends at {last:g} {unit or ''}".rstrip()
    try:
        horizons = sorted({float(text) for text in asked})
    except ValueError:
        raise MdocError(
            f"--horizons takes numbers in the table's unit of time, not {', '.join(asked)}"
        ) from None
    for horizon in horizons:
        if not first <= horizon <= last:
            why = too_early if horizon < first else too_late
            raise MdocError(f"{training.table.name}: the horizon {horizon:g} is {why}: change --horizons")
    if len(horizons) > 6:
        raise MdocError("--horizons takes at most 6 times")
    if not asked and unit:
        usual = [years * PER_YEAR[unit] for years in _YEARS]
        horizons = [horizon for horizon in usual if first <= horizon < last]
        dropped = {
            too_early: [at for at in usual if at < first],
            too_late: [at for at in usual if at >= last],
        }
        for why, times in dropped.items():
            if times:
                page.note(f"No risk is given at {', '.join(show_time(at, unit) for at in times)}: {why}.")
    if not horizons:
        quartiles = np.quantile(time[training.event], [0.25, 0.5, 0.75])
        horizons = sorted({float(np.clip(float(f"{quartile:.2g}"), first, last)) for quartile in quartiles})
        page.note(
            "The horizons are about the quartiles of the event times."
            + " Pass --unit to get years." * (not unit)
        )
    for horizon in horizons:
        if (followed := (time >= horizon).sum()) < 10:
            page.doubt(
                f"The risk by {show_time(horizon, unit)} is rough: only {followed} of the training patients "
                "stayed in follow-up so long."
            )
    return tuple(horizons)


def note_unused_folds(page: Report, folds: Ints, scored: Sequence[Scores]) -> None:
    if unused := folds.max() + 1 - len(scored):
        page.note(f"{unused} of the folds had no event to rank, and are not in the means.")


def spreads(folds: Sequence[Scores]) -> list[str]:
    """The mean (SD) of each of MEASURES."""
    columns = np.array([astuple(scores) for scores in folds]).T
    return [f"{c.mean():.3f}" + (f" ({c.std(ddof=1):.3f})" if len(c) > 1 else "") for c in columns]


def group_count(event: Bools) -> int:
    return int(np.clip(event.sum() // 15, 2, 5))


def calibration_plot(
    labels: Sequence[str], predicted: Floats, observed: Floats, limits: Floats | None = None
) -> Figure:
    figure, axes = new_figure("Mean predicted risk", "Observed risk (Kaplan-Meier)")
    for i, label in enumerate(labels):
        (line,) = axes.plot(predicted[i], observed[i], "o-", markersize=4, label=label)
        if limits is not None:
            axes.vlines(predicted[i], *limits[:, i], color=line.get_color(), alpha=0.4, linewidth=1.2)
    top = min(1.0, 1.15 * np.nanmax([predicted, observed]) + 0.02)
    axes.plot([0, top], [0, top], color=GREY, linestyle=":", linewidth=1)
    axes.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
    axes.legend(loc="lower right")
    return figure


def net_benefit(cases: Bools, weights: Floats, risk: Floats, thresholds: Floats) -> Floats:
    treated = (risk >= thresholds[:, None]) * weights
    return np.asarray((treated @ cases - treated @ ~cases * thresholds / (1 - thresholds)) / len(risk))


def _decision_plot(labels: Sequence[str], cases: Bools, weights: Floats, risks: Floats) -> Figure:
    figure, axes = new_figure("Threshold probability", "Net benefit")
    share = (cases * weights).mean(axis=0).max()
    thresholds = np.linspace(0.01, 0.5 if share < 0.3 else 0.9, 80)
    for label, case, weight, risk in zip(labels, cases.T, weights.T, risks.T, strict=True):
        (line,) = axes.plot(thresholds, net_benefit(case, weight, risk, thresholds), label=label)
        everyone = net_benefit(case, weight, np.ones(len(risk)), thresholds)
        axes.plot(thresholds, everyone, "--", color=line.get_color(), linewidth=0.9)
    axes.axhline(0, color="black", linewidth=1)
    axes.set(xlim=(0, thresholds[-1]), ylim=(-0.15 * share, 1.1 * share))
    axes.legend(loc="upper right")
    return figure


def validate(page: Report, name: str, model: CohortModel, test: Cohort) -> tuple[Estimate, dict[str, object]]:
    """Tables and curves of the model on these patients. Gives Harrell's c-index, and all the measures."""
    curves, time, event = model.head, test.time, test.event
    assert isinstance(curves, Curves)
    values = test.values_of(model.predictors)
    features = model.encoding.features(values)
    scores = score(curves, features, time, event)
    if np.isnan(scores.c_index):
        raise MdocError(
            f"{test.table.name}: no {name.lower()} patient is followed past an event: more are needed"
        )
    c_index = concordance_estimate(time, event, curves.ranking(features), test.resampled)
    page.table(
        f"{name}: {len(test):,} rows, {event.sum():,} events.",
        ("Harrell's c-index (95% interval)", "Time-dependent c-index", "Integrated Brier score"),
        [[show(figure, ".3f") for figure in (c_index, scores.c_index_td, scores.integrated_brier)]],
    )
    at = np.array(model.card.horizons)
    labels = np.array([show_time(horizon, model.card.study.unit) for horizon in at])
    usable = (at >= time[event].min()) & (at < time.max())
    if not usable.all():
        page.text(
            f"These patients cannot test {', '.join(labels[~usable])}: they have no event by then, or nobody "
            "followed longer."
        )
    horizons = []
    if usable.any():
        at, names, risks = at[usable], labels[usable].tolist(), model.risks(values)[:, usable]
        cases, weights = outcome_weights(time, event, at)
        observed = 1 - kaplan_meier(time, event, at)[0]
        roc, axes = new_figure("1 - specificity", "Sensitivity")
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
        rows = []
        for i, label in enumerate(names):
            false, true, _ = roc_curve(cases[:, i], risks[:, i], sample_weight=weights[:, i])
            area, followed, mean = float(auc(false, true)), int((time > at[i]).sum()), risks[:, i].mean()
            axes.plot(false, true, label=f"{label}, AUC {area:.2f}")
            horizons.append({"time": at[i], "auc": area, "predicted": mean, "observed": observed[i]})
            rows.append((label, cases[:, i].sum(), followed, area, f"{mean:.1%}", f"{observed[i]:.1%}"))
        axes.legend(loc="lower right")
        page.table(
            "At each horizon.",
            ("Horizon", "Events", "Still followed", "AUC", "Predicted risk", "Observed risk"),
            rows,
        )
        page.figure(f"roc-{name}", roc, "Time-dependent ROC curves, weighted for censoring.")
        predicted, seen = calibration_groups(time, event, risks, at, group_count(event))
        page.figure(
            f"calibration-{name}",
            calibration_plot(names, predicted, seen[0], seen[1:]),
            "Calibration in groups of equal size, with 95% intervals. A group with no follow-up to a "
            "horizon has no point.",
        )
        page.figure(
            f"decision-{name}",
            _decision_plot(names, cases, weights, risks),
            "Decision curves. Dashed: treat all. Black: treat none.",
        )
    return c_index, {**asdict(scores), "c_index": c_index, "horizons": horizons, "test_rows": len(test)}


def time_label(cohort: Cohort) -> str:
    return (cohort.study.unit or "time").capitalize()
