"""The plots that several cohort reports have: the spread over folds, and SHAP."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import rankdata

from mdoc_training.cohort.model import CohortModel
from mdoc_training.evaluation.metrics import Floats
from mdoc_training.evaluation.plots import COLOURS, GREY, new_figure


def shorten(text: str, length: int = 44) -> str:
    return text if len(text) <= length else text[: length - 1] + "\u2026"


def spread_plot(names: Sequence[str], folds: Sequence[Floats], measure: str) -> Figure:
    """Each model's figure in each fold, with their mean."""
    figure, axes = new_figure(f"{measure} in each fold", size=(9, 1.1 + 0.24 * len(names)))
    for y, values in enumerate(folds):
        axes.plot(values, np.full(len(values), y), "o", color=COLOURS[0], alpha=0.45, markersize=4)
        axes.plot(values.mean(), y, "|", color=COLOURS[1], markersize=11, markeredgewidth=2)
    axes.set_yticks(range(len(names)), [shorten(name, 80) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    return figure


def shap_plot(model: CohortModel, values: Floats, shares: Floats, shown: Sequence[int]) -> Figure:
    figure = Figure(figsize=(9, 1.3 + 0.3 * len(shown)), layout="constrained")
    bars, dots = figure.subplots(1, 2, sharey=True, width_ratios=(1, 2))
    labels = []
    for y, i in enumerate(shown):
        predictor, column, share = model.predictors[i], values[:, i], 100 * shares[:, i]
        label, shade = predictor.name, rankdata(column) / len(column)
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
    typical, (shares,) = model.explain(values[None])
    order = np.argsort(-np.abs(shares))
    labels = [
        shorten(f"{model.predictors[i].name}: {model.predictors[i].show(values[i])}") for i in order[:9]
    ]
    steps = list(100 * shares[order[:9]])
    if len(order) > 9:
        labels.append("all others")
        steps.append(100 * shares[order[9:]].sum())
    ends = 100 * typical + np.cumsum(steps)
    figure, axes = new_figure(
        f"Risk, %: from the typical {typical:.1%} to this patient's {ends[-1]:.1f}%",
        size=(9, 1.3 + 0.3 * len(steps)),
    )
    drawn = axes.barh(
        range(len(steps)), steps, 0.6, ends - steps, color=[COLOURS[int(step > 0)] for step in steps]
    )
    axes.bar_label(drawn, fmt="{:+.1f}", padding=3)
    axes.axvline(100 * typical, color=GREY, linestyle=":", linewidth=1)
    axes.use_sticky_edges = False
    axes.margins(x=0.08)
    axes.set_yticks(range(len(steps)), labels)
    axes.set_ylim(len(steps) - 0.5, -0.5)
    return figure
