"""The plots that several cohort reports have: the spread over folds, and SHAP."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import rankdata

from mdoc.stats.metrics import Floats
from mdoc_training.cohort.model.trained import CohortModel
from mdoc_training.report.plots import COLOURS, GREY, new_figure


def shorten(text: str, length: int = 44) -> str:
    return text if len(text) <= length else text[: length - 1] + "\u2026"


def row_figure(labels: Sequence[str], xlabel: str) -> tuple[Figure, Axes]:
    """Return a wide figure with a row for each label, from the top down."""
    figure, axes = new_figure(xlabel, size=(9, 1.1 + 0.28 * len(labels)))
    axes.set_yticks(range(len(labels)), [shorten(label, 70) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    return figure, axes


def spread_plot(folds: Mapping[str, Floats], measure: str) -> Figure:
    """Plot each model's result in each fold, with their mean."""
    figure, axes = row_figure(list(folds), f"{measure} in each fold")
    for y, values in enumerate(folds.values()):
        axes.plot(values, np.full(len(values), y), "o", color=COLOURS[0], alpha=0.45, markersize=4)
        axes.plot(values.mean(), y, "|", color=COLOURS[1], markersize=11, markeredgewidth=2)
    return figure


def shap_plot(model: CohortModel, values: Floats, shares: Floats, shown: Sequence[int]) -> Figure:
    """Plot the SHAP values of the predictors in `shown`: their mean size, and a dot for each patient."""
    figure = Figure(figsize=(9, 1.3 + 0.3 * len(shown)), layout="constrained")
    bars, dots = figure.subplots(1, 2, sharey=True, width_ratios=(1, 2))
    labels = []
    for y, i in enumerate(shown):
        predictor, column, share = model.predictors[i], values[:, i], 100 * shares[:, i]
        label, shade = predictor.title, rankdata(column) / len(column)
        if predictor.levels:
            worst = max(np.unique(column), key=lambda code: share[column == code].mean())
            label, shade = f"{label}: {predictor.show(worst)}", column == worst
        labels.append(shorten(label))
        bars.barh(y, np.abs(share).mean(), color=GREY, height=0.6)
        colours = np.outer(1 - shade, [0, 0.45, 0.7]) + np.outer(shade, [0.84, 0.37, 0])
        dots.scatter(
            share, y + np.random.default_rng(0).uniform(-0.28, 0.28, len(share)), 9, colours, alpha=0.7, lw=0
        )
    bars.set_yticks(range(len(shown)), labels)
    bars.set(ylim=(len(shown) - 0.5, -0.5), xlabel="Mean size, percentage points")
    dots.axvline(0, color="black", linewidth=0.8)
    dots.set_xlabel("Change in risk, percentage points")
    return figure


def patient_plot(model: CohortModel, values: Floats) -> Figure:
    """Plot the steps from the typical risk to one patient's, with a bar for each predictor."""
    typical, (shares,) = model.explain(values[None])
    order = np.argsort(-np.abs(shares))
    labels = np.array(model.describe(values))[order[:9]].tolist()
    steps = list(100 * shares[order[:9]])
    if len(order) > 9:
        labels.append("all others")
        steps.append(100 * shares[order[9:]].sum())
    ends = 100 * typical + np.cumsum(steps)
    figure, axes = row_figure(
        labels, f"Risk, %: from the typical {typical:.1%} to this patient's {ends[-1]:.1f}%"
    )
    drawn = axes.barh(
        range(len(steps)),
        steps,
        0.6,
        ends - steps,
        color=[COLOURS[1] if step > 0 else COLOURS[0] for step in steps],
    )
    axes.bar_label(drawn, fmt="{:+.1f}", padding=3)
    axes.axvline(100 * typical, color=GREY, linestyle=":", linewidth=1)
    axes.use_sticky_edges = False
    axes.margins(x=0.08)
    return figure
