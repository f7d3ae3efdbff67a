"""A survival study, from its cohort to its report and saved model."""

from collections.abc import Sequence
from dataclasses import asdict, astuple
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mdoc_training.cohort.folds import assign_folds, read_split
from mdoc_training.cohort.model.file import SUFFIX
from mdoc_training.cohort.model.trained import CohortModel, make_model
from mdoc_training.cohort.opening import open_follow_up
from mdoc_training.cohort.options import SurvivalOptions, split_commas
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reporting.report import print_progress
from mdoc_training.cohort.reporting.training import TrainingReport
from mdoc_training.cohort.survival import sections
from mdoc_training.cohort.survival.horizons import choose_horizons
from mdoc_training.cohort.survival.incidence import observed_risk
from mdoc_training.cohort.survival.measures import score
from mdoc_training.cohort.survival.models import ComparedModel, candidates, choose, compare, fit_curves
from mdoc_training.report.checklists import Topic
from mdoc_training.report.plots import COLOURS, new_figure


def run_survival(table: Path, names: Sequence[str], options: SurvivalOptions) -> str:
    """Choose a model on the training rows, test it on the rest, and return a one-line summary."""
    cohort, external = open_follow_up(table, options)
    tried, seed = candidates(names, cohort.study.grid, options.impute), options.seed
    held_out = read_split(cohort, options.split) if options.split else assign_folds(cohort, 5, seed) == 0
    training, test = cohort.rows(~held_out), cohort.rows(held_out)
    fold = assign_folds(training, options.folds, seed)
    page = TrainingReport(f"Time to {cohort.outcome}", cohort, external)
    at = choose_horizons(page, training, split_commas(options.horizons))
    print_progress(
        f"Cross-validating on {fold.max() + 1} folds of {len(training):,} rows: {'; '.join(map(str, tried))}"
    )
    entries = compare(tried, training, fold, seed)
    best = choose(entries)
    sections.note_unused_folds(page, fold, best.folds)

    model = make_model(training, best.encoding, best.curves, str(best.candidate), at)
    page.section("The chosen model")
    merit = "had" if best is entries[0] else "is the simplest model, and came within a standard error of"
    page.text(
        f"{best.candidate} {merit} the best c-index in cross-validation of the {len(training):,} training "
        f"rows, to which it was then fitted. It is saved as model{SUFFIX}. The holdout had no part in either "
        "step."
    )
    page.covers(Topic.MODEL, Topic.MODEL_BUILDING, Topic.SPLITS, Topic.THRESHOLDS)
    sections.explain_competing(page)
    c_index, page.metrics = sections.performance(page, "Holdout", model, test)
    caption = "The predicted curves of up to 100 holdout patients, and what was observed."
    page.figure("curves", _curves_plot(best, test), caption)
    page.set_chosen(model, str(best.candidate), ("c-index", "holdout", c_index))
    sections.subgroups(page, "Results on the holdout", model, test)
    page.metrics |= {"model": best.candidate.kind, "leaderboard": _leaderboard(page, entries, test)}

    def fit_on(names: list[str]) -> CohortModel:
        fit = fit_curves(best.candidate, training.with_predictors(names), seed)
        return make_model(training, *fit, str(best.candidate), at)

    if external:
        tested, before = page.begin_external(external, fit_on), {}
        if tested is not model:
            c_index, before["holdout"] = sections.performance(page, "Holdout, before external", tested, test)
            page.record("c-index", "holdout", c_index)
        c_index, measures = sections.performance(page, "External", tested, external)
        page.end_external(external, "c-index", c_index, {**measures, **before})
    page.explain(model)
    return page.finish(options.out)


def _leaderboard(
    page: TrainingReport, entries: Sequence[ComparedModel], test: Cohort
) -> list[dict[str, object]]:
    rows = []
    board: list[dict[str, object]] = []
    for entry in entries:
        holdout = score(entry.encoding, entry.curves, test)
        rows.append(
            [
                str(entry.candidate),
                *sections.spreads(entry.folds),
                *(f"{figure:.3f}" for figure in astuple(holdout)),
            ]
        )
        board.append(
            {"model": entry.candidate.kind, **asdict(holdout), "folds": [asdict(s) for s in entry.folds]}
        )
    page.section("Leaderboard")
    page.table(
        "Mean \u00b1 SD over the folds of the training rows, which sets the order, and then on the holdout.",
        ["Model", *(f"{part} {name}" for part in ("Folds:", "Holdout:") for name in sections.MEASURES)],
        rows,
    )
    page.stability("c-index", {str(e.candidate): np.array([s.c_index for s in e.folds]) for e in entries})
    return board


def _curves_plot(entry: ComparedModel, test: Cohort) -> Figure:
    figure, axes = new_figure(sections.time_label(test), sections.curve_label(test))
    at = np.linspace(0, entry.curves.last, 120)
    curves = entry.curves.survival(entry.encoding.features(test.values[:: 1 + (len(test) - 1) // 100]), at)
    axes.plot(at, sections.as_plotted(test, 1 - curves.T), color=COLOURS[0], alpha=0.2, linewidth=0.7)
    observed = sections.as_plotted(test, observed_risk(test.time, test.event, test.competing, at)[0])
    axes.step(at, observed, where="post", color=COLOURS[1], label=sections.estimator_name(test))
    axes.set(xlim=(0, at[-1]), ylim=(0, 1.02))
    axes.legend(loc="upper left" if test.competing.any() else "lower left")
    return figure
