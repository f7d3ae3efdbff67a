"""The plots that all reports share, in one style. They avoid pyplot, so no window opens."""

from collections.abc import Mapping
from typing import NamedTuple

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mdoc.stats.metrics import Bools, Floats, net_benefit, roc_curve, weighted_auc

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
GREY = "#7b8794"

matplotlib.rcParams.update(
    {
        "axes.edgecolor": GREY,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "font.size": 9.5,
        "grid.color": "#e9edf1",
        "legend.edgecolor": "none",
        "legend.fontsize": 8.5,
        "lines.linewidth": 1.8,
        "svg.hashsalt": "mdoc",  # the same figure gives the same file
        "text.parse_math": False,  # a $ in a user's column name stays a $
    }
)


class Scored(NamedTuple):
    """The labels and scores that one curve is drawn from."""

    truth: Bools
    score: Floats
    weights: Floats | None = None  # of each row, to allow for censoring


def new_figure(
    xlabel: str = "", ylabel: str = "", size: tuple[float, float] = (4.6, 4.0)
) -> tuple[Figure, Axes]:
    """Return a figure of this size in inches. Two of the default size fit side by side in a report."""
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.add_subplot(xlabel=xlabel, ylabel=ylabel)


def _square(xlabel: str, ylabel: str, top: float = 1) -> tuple[Figure, Axes]:
    figure, axes = new_figure(xlabel, ylabel)
    axes.plot([0, top], [0, top], color=GREY, linestyle=":", linewidth=1)
    axes.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
    return figure, axes


def roc_plot(curves: Mapping[str, Scored], points: Mapping[str, tuple[float, float]] | None = None) -> Figure:
    """Plot ROC curves. `points` marks operating points, each as (sensitivity, specificity)."""
    figure, axes = _square("1 - specificity", "Sensitivity")
    for name, scored in curves.items():
        axes.plot(*roc_curve(*scored)[:2], label=f"{name}, AUC {weighted_auc(*scored):.2f}")
    for name, (sensitivity, specificity) in (points or {}).items():
        axes.plot(1 - specificity, sensitivity, "o", color="black", fillstyle="none", label=name)
    axes.legend(loc="lower right")
    return figure


def calibration_plot(
    curves: Mapping[str, Floats], xlabel: str = "Mean predicted risk", ylabel: str = "Observed risk"
) -> Figure:
    """Plot calibration. A curve has rows of predicted risk, observed risk and perhaps its two limits."""
    highest = max(np.nanmax(rows[:2]) for rows in curves.values())
    figure, axes = _square(xlabel, ylabel, min(1.0, 1.25 * highest + 0.02))
    for name, (predicted, observed, *limits) in curves.items():
        (line,) = axes.plot(predicted, observed, "o-", markersize=4, label=name)
        if limits:
            axes.vlines(predicted, *limits, color=line.get_color(), alpha=0.4, linewidth=1.2)
    axes.legend(loc="best")
    return figure


def decision_plot(curves: Mapping[str, Scored], action: str = "Treat") -> Figure:
    """Plot decision curves: each model's net benefit, beside acting on everyone and on no one."""
    figure, axes = new_figure("Threshold probability", "Net benefit")
    share = max(0.01, *(np.average(truth, weights=weights) for truth, _, weights in curves.values()))
    thresholds = np.linspace(0.01, 0.5 if share < 0.3 else 0.9, 80)
    for name, (truth, score, weights) in curves.items():
        (line,) = axes.plot(thresholds, net_benefit(truth, score, thresholds, weights), label=name)
        everyone = net_benefit(truth, np.ones(len(truth)), thresholds, weights)
        axes.plot(thresholds, everyone, "--", color=line.get_color(), linewidth=0.9)
    axes.plot([], "--", color=GREY, linewidth=0.9, label=f"{action} all")
    axes.axhline(0, color="black", linewidth=1, label=f"{action} none")
    axes.set(xlim=(0, thresholds[-1]), ylim=(-0.15 * share, 1.1 * share))
    axes.legend(loc="best")
    return figure
