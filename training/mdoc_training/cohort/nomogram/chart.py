"""The nomogram: a Cox model as rulers, on which points are read and added by hand."""

import io
import math
import textwrap
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator
from scipy.optimize import isotonic_regression

from mdoc.scoring.decision import DISCLAIMER
from mdoc.stats.metrics import Floats
from mdoc_training.cohort.model.curves import SurvivalCurves
from mdoc_training.cohort.model.trained import CohortModel
from mdoc_training.cohort.reporting.plots import shorten

# The risks to label on a ruler, in order of preference. Each is used if there is room for it.
_RISKS = (0.5, 0.1, 0.9, 0.3, 0.7, 0.01, 0.05, 0.2, 0.99, 0.4, 0.6, 0.8, 0.02, 0.95, 0.005)
_HOW = "Read each predictor's points off the top ruler, add them, and read the risks below the total."
_CHARACTER = 0.95  # the width of a character, in hundredths of the full ruler
_GAP = 0.8  # between labels
_LEFT, _RIGHT = -12, 110  # the margins within which labels may stand
Ticks = list[tuple[float, str]]  # each a position from 0 to 100, and a label


@dataclass(frozen=True)
class Ruler:
    """One line of the nomogram."""

    name: str
    ticks: Ticks


def _round_numbers(low: float, high: float, count: int) -> Floats:
    ticks = np.asarray(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high))
    return ticks[(ticks >= low) & (ticks <= high)]


def _effects(model: CohortModel) -> tuple[list[Floats], float]:
    """Return the log hazard at each predictor's levels or two ends, and the log hazard of one point."""
    encoding, effects = model.encoding, []
    for i, (predictor, span) in enumerate(zip(model.predictors, encoding.spans, strict=True)):
        ends = (
            np.arange(len(predictor.levels))
            if predictor.levels
            else np.array([predictor.low, predictor.high])
        )
        rows = np.tile(encoding.typical, (len(ends), 1))
        rows[:, i] = ends
        effects.append(encoding.expand(rows)[:, span] @ model.head.estimator[span])
    return effects, max(float(max(map(np.ptp, effects))), 1e-9) / 100


def total_points(model: CohortModel, values: Floats) -> Floats:
    effects, per_point = _effects(model)
    score = model.encoding.features(values) @ model.head.estimator
    return np.asarray((score - sum(effect.min() for effect in effects)) / per_point).round(6)


def lay_out(model: CohortModel) -> list[Ruler]:
    """Return the rulers: points, each predictor, total points, and the risk at each horizon."""
    curves = model.head
    assert isinstance(curves, SurvivalCurves)
    effects, per_point = _effects(model)
    rulers = [Ruler("Points", [(points, str(points)) for points in range(0, 101, 10)])]
    for predictor, effect in zip(model.predictors, effects, strict=True):
        points = (effect - effect.min()) / per_point
        ticks = list(zip(points.tolist(), predictor.levels, strict=False))
        if not predictor.levels:
            low, high = predictor.low, predictor.high
            inner = _round_numbers(low, high, max(1, int(np.ptp(points) / 7)))
            values = np.r_[
                low, inner[np.minimum(inner - low, high - inner) / (high - low) * np.ptp(points) > 3], high
            ]
            ticks = [
                (float(np.interp(value, [low, high], points)), predictor.show(value)) for value in values
            ]
        rulers.append(Ruler(predictor.title, ticks))

    most = max(sum(map(np.ptp, effects)) / per_point, 1)
    steps = np.asarray(MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(0, most))
    rulers.append(Ruler("Total points", [(100 * total / steps[-1], f"{total:g}") for total in steps]))
    floor = sum(effect.min() for effect in effects)  # the log relative hazard at 0 points
    for name, horizon in zip(model.risk_names, model.card.horizons, strict=True):
        hazard = curves.baseline[curves.times <= horizon].sum()
        ends = -np.expm1(-hazard * np.exp(floor + np.array([0, 0.5, 1]) * steps[-1] * per_point))
        ticks = []
        for risk in (*_RISKS, np.clip(np.ceil(1000 * ends[0]), 1, 999) / 1000):  # last, the risk at 0 points
            position = 100 * (np.log(-np.log1p(-risk) / hazard) - floor) / per_point / steps[-1]
            if 0 <= position <= 100 and all(abs(position - other) > 4.5 for other, _ in ticks):
                ticks.append((position, f"{100 * risk:g}%"))
        if len(ticks) < 2:  # a weak model spans no two round risks
            ticks = [(position, f"{risk:.1%}") for position, risk in zip((0, 50, 100), ends, strict=True)]
        rulers.append(Ruler(name.capitalize(), sorted(ticks)))
    return rulers


def _spread(ticks: Ticks) -> Floats:
    """Return the centres of a line's labels: and as near their ticks as possible, and not touching."""
    positions = np.array([position for position, _ in ticks])
    widths = np.array([_CHARACTER * len(label) + _GAP for _, label in ticks])
    packed = widths.cumsum() - widths / 2  # their centres, if they stood side by side from 0
    shifts = isotonic_regression(positions - packed).x.clip(_LEFT, _RIGHT - widths.sum())
    return np.asarray(packed + shifts)


def _lines_of_labels(ticks: Ticks) -> list[Ticks]:
    """Divide a ruler's labels among lines: one if they all fit at their ticks, or else two or more."""
    width = sum(_CHARACTER * len(label) + _GAP for _, label in ticks)
    count = math.ceil(width / (0.75 * (_RIGHT - _LEFT)))
    if count == 1 and not np.allclose(_spread(ticks), [position for position, _ in ticks]):
        count = 2
    return [ticks[start::count] for start in range(min(count, len(ticks)))]


def _draw_ruler(axes: Axes, ruler: Ruler, top: float, scale: bool) -> float:
    """Draw a ruler, and return the height at which the next starts, in lines of text.

    A label that had to move aside is joined to its tick by a slanted line. Two lines of labels share a ruler,
    above and below it, so that no tick passes a label. More lines get a further ruler.
    """
    ticks = sorted((position, shorten(label, 26)) for position, label in ruler.ticks)
    name = textwrap.fill(shorten(ruler.name, 46), 24)
    y = top
    for number, line in enumerate(_lines_of_labels(ticks)):
        positions, centres = np.array([position for position, _ in line]), _spread(line)
        reach = 0.45 if np.allclose(centres, positions) else 1.3
        side = 1 if number % 2 else -1  # y grows downwards
        if side < 0:
            y = top + 1.15 + reach
            axes.plot([ticks[0][0], ticks[-1][0]], [y, y], color="black", linewidth=0.9)
            axes.text(-37, y, name, va="center", fontsize=9, weight="bold" if scale else "normal")
        for (position, label), centre in zip(line, centres, strict=True):
            axes.plot(
                [position, position, centre],
                y + side * np.array([0, 0.4, reach]),
                color="black",
                linewidth=0.6,
            )
            axes.text(centre, y + side * (reach + 0.6), label, ha="center", va="center", size=8)
        top = y + 1.1 if side < 0 else y + 1.65 + reach
    if scale:
        axes.vlines(np.linspace(0, 100, 5 * len(ticks) - 4), y, y - 0.25, color="black", linewidth=0.4)
    return top


def nomogram_plot(model: CohortModel) -> Figure:
    figure = Figure(layout=ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1))
    axes = figure.add_subplot()
    rulers, top, total = lay_out(model), 1.5, len(model.predictors) + 1
    for i, ruler in enumerate(rulers):
        if i == total:
            axes.vlines(range(0, 101, 10), 3.1, top - 0.6, color="#dde3ea", linewidth=0.5, zorder=0)
            top += 1
        top = _draw_ruler(axes, ruler, top, i in (0, total))
    axes.set(xlim=(-38, _RIGHT), ylim=(top, 0))
    axes.set_axis_off()
    title = f"Risk of {shorten(model.card.outcome, 70)}" + (" (synthetic)" if model.card.synthetic else "")
    axes.set_title(title, loc="left", size=11, weight="bold")
    axes.text(-38, 0, _HOW, va="top", size=8)
    figure.set_size_inches(10, 0.75 + 0.165 * top)
    return figure


def nomogram_pdf(model: CohortModel) -> bytes:
    """Return the nomogram as a PDF. It is read without the report, so it has the figures and warnings."""
    figure, card = nomogram_plot(model), model.card
    measured = "".join(f" {name}: {value}." for name, value in card.validation.items())
    paragraphs = [
        card.meaning,
        *card.warnings,
        f"{card.method}. Trained on {card.trained_on}.{measured}",
        DISCLAIMER,
    ]
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 160)]
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8)
    figure.set_figheight(figure.get_figheight() + 0.15 * len(lines))
    pdf = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals refuse Type 3 fonts
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return pdf.getvalue()
