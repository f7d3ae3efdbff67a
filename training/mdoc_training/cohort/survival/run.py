"""A survival study, from its cohort to its report and saved model."""

from collections.abc import Sequence
from dataclasses import asdict, astuple

import numpy as np
from matplotlib.figure import Figure

from mdoc_training.cohort.folds import assign_folds, read_split
from mdoc_training.cohort.model import make_model
from mdoc_training.cohort.options import FollowUp, listed
from mdoc_training.cohort.patients import Cohort
from mdoc_training.cohort.plots import spread_plot
from mdoc_training.cohort.report import Report, say
from mdoc_training.cohort.survival.measures import kaplan_meier, score
from mdoc_training.cohort.survival.models import Entry, candidates, compare, fit_curves
from mdoc_training.cohort.survival.sections import (
    MEASURES,
    choose_horizons,
    note_unused_folds,
    spreads,
    time_label,
    validate,
)
from mdoc_training.evaluation.page import show
from mdoc_training.evaluation.plots import COLOURS, new_figure


def run_survival(cohort: Cohort, external: Cohort | None, names: Sequence[str], options: FollowUp) -> str:
    """Choose on the training rows, test on the rest, and give the result in a line."""
    tried, seed = candidates(names, cohort.study.grid, options.impute), options.seed
    held_out = read_split(cohort, options.split) if options.split else assign_folds(cohort, 5, seed) == 0
    training, test = cohort.rows(~held_out), cohort.rows(held_out)
    fold = assign_folds(training, options.folds, seed)
    page = Report(f"Time to {cohort.outcome}", cohort, external)
    at = choose_horizons(page, training, listed(options.horizons))
    say(f"Cross-validating on {fold.max() + 1} folds of {len(training):,} rows: {'; '.join(map(str, tried))}")
    entries = compare(tried, training, fold, seed)
    best = entries[0]
    note_unused_folds(page, fold, best.folds)

    model = make_model(training, best.encoding, best.curves, str(best.candidate), at)
    page.section("The chosen model")
    page.text(
        f"{best.candidate} had the best c-index in cross-validation of the {len(training):,} training rows, "
        "to which it was then fitted. The holdout had no part in either."
    )
    c_index, metrics = validate(page, "Holdout", model, test)
    page.figure(
        "curves",
        _curves_plot(best, test),
        "The predicted curves of up to 100 holdout patients, and what was observed.",
    )
    page.estimates({"c-index": c_index})
    card = {"c-index, holdout": show(c_index)}
    models = {"model": (model, card)}
    metrics |= {"model": best.candidate.kind, "leaderboard": _leaderboard(page, entries, test)}
    line = f"{cohort.outcome}: c-index {c_index:.3f}, {best.candidate}"

    if external:
        tested, extra = model, {}
        if page.begin_external(model, external):
            reduced = training.only(external.names)
            tested = make_model(reduced, *fit_curves(best.candidate, reduced, seed), str(best.candidate), at)
            again, extra["holdout"] = validate(page, "Holdout, before external", tested, test)
            card = {"c-index, holdout": show(again)}
            models["model-reduced"] = tested, card
        outside, measures = validate(page, "External", tested, external)
        metrics["external"] = {**measures, **extra, "predictors": external.names}
        card[f"c-index, {external.table.name}"] = show(outside)
        line += f"; external c-index {outside:.3f}"
    metrics["shap"] = page.explain(model)
    page.finish(options.out, metrics, models)
    return line


def _leaderboard(page: Report, entries: Sequence[Entry], test: Cohort) -> list[dict[str, object]]:
    rows = []
    listed: list[dict[str, object]] = []
    for entry in entries:
        holdout = score(entry.curves, entry.encoding.features(test.values), test.time, test.event)
        rows.append(
            [str(entry.candidate), *spreads(entry.folds), *(f"{figure:.3f}" for figure in astuple(holdout))]
        )
        listed.append(
            {"model": entry.candidate.kind, **asdict(holdout), "folds": [asdict(s) for s in entry.folds]}
        )
    page.section("Leaderboard")
    page.table(
        "Mean (SD) over the folds of the training rows, which sets the order, and then on the holdout.",
        ["Model", *(f"{part} {name}" for part in ("Folds:", "Holdout:") for name in MEASURES)],
        rows,
    )
    spread = [np.array([scores.c_index for scores in entry.folds]) for entry in entries]
    page.figure(
        "folds",
        spread_plot([row[0] for row in rows], spread, "c-index"),
        "Stability across folds. The bar is their mean.",
    )
    return listed


def _curves_plot(entry: Entry, test: Cohort) -> Figure:
    figure, axes = new_figure(time_label(test), f"Share without {test.outcome}")
    at = np.linspace(0, entry.curves.last, 120)
    curves = entry.curves.survival(entry.encoding.features(test.values[:: 1 + (len(test) - 1) // 100]), at)
    axes.plot(at, curves.T, color=COLOURS[0], alpha=0.2, linewidth=0.7)
    axes.step(
        at, kaplan_meier(test.time, test.event, at)[0], where="post", color=COLOURS[1], label="Kaplan-Meier"
    )
    axes.set(xlim=(0, at[-1]), ylim=(0, 1.02))
    axes.legend(loc="lower left")
    return figure
