"""A nomogram study, from its cohort to its report, chart and saved model."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from mdoc.errors import MdocError
from mdoc.files import write_atomically
from mdoc_training.cohort.folds import assign_folds, read_split
from mdoc_training.cohort.model.file import SUFFIX
from mdoc_training.cohort.model.trained import CohortModel, make_model
from mdoc_training.cohort.nomogram import ratios, validation
from mdoc_training.cohort.nomogram.chart import nomogram_pdf, nomogram_plot
from mdoc_training.cohort.nomogram.optimism import correct_for_optimism
from mdoc_training.cohort.nomogram.stepwise import CoxDesign, fit_stepwise
from mdoc_training.cohort.opening import open_follow_up
from mdoc_training.cohort.options import SurvivalOptions, split_commas
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reading.study import check_choices
from mdoc_training.cohort.reporting.report import print_progress
from mdoc_training.cohort.reporting.training import TrainingReport
from mdoc_training.cohort.survival.horizons import choose_horizons
from mdoc_training.cohort.survival.models import cross_validate
from mdoc_training.cohort.survival.sections import explain_competing, performance, subgroups
from mdoc_training.report.checklists import Topic

MAX_TERMS = 200
METHODS = {
    "cox": "{} regression with backward selection",
    "bayes": "Bayesian {} regression with backward selection, at the posterior's mode",
}


def run_nomogram(table: Path, names: Sequence[str], resamples: int, options: SurvivalOptions) -> str:
    """Write the report, nomogram.pdf and the model, and return a one-line summary."""
    check_choices("nomogram model", names or [""], METHODS)
    cohort, external = open_follow_up(table, options)
    kind, split, seed = "cox" if "cox" in names else "bayes", options.split, options.seed
    held_out = read_split(cohort, split) if split else np.zeros(len(cohort), dtype=bool)
    training = cohort.rows(~held_out)
    folds = assign_folds(training, options.folds, seed)
    _check_sizes(training, resamples)
    page = TrainingReport(f"Nomogram for {cohort.outcome}", cohort, external)
    at = choose_horizons(page, training, split_commas(options.horizons))
    fit = partial(fit_stepwise, imputer=options.impute, bayesian=kind == "bayes")
    print_progress(f"Repeating the selection in {folds.max() + 1} folds and {resamples} resamples")
    (scored,) = cross_validate([fit], training, folds)
    corrected = correct_for_optimism(fit, training, np.array(at), resamples, seed)
    method = METHODS[kind].format("Fine-Gray" if training.competing.any() else "Cox")

    def fit_on(predictors: list[str]) -> CohortModel:
        return make_model(training, *fit(training.with_predictors(predictors)), method, at)

    model = fit_on(training.names)
    page.section("Nomogram")
    page.figure("nomogram", nomogram_plot(model), f"{method}. It is saved as model{SUFFIX}.")
    page.covers(Topic.MODEL, Topic.MODEL_BUILDING, Topic.THRESHOLDS)
    explain_competing(page)
    design = CoxDesign(training, options.impute)
    final = design.backward()
    metrics = page.metrics = {"model": kind, **ratios.regressions(page, design, final)}
    if "bayes" in names:
        metrics["bayesian"] = ratios.bayesian(page, design, final, seed)
    metrics |= validation.bootstrap(page, model, corrected)
    metrics["folds"] = validation.cross_validation(page, folds, scored)

    test, part = (cohort.rows(held_out), "Holdout") if split else (training, "Apparent")
    whose = "the holdout" if split else "the model's own rows, where it looks better than it is"
    page.section("Discrimination and benefit")
    page.text(f"In {whose}.")
    c_index, metrics[part.lower()] = performance(page, part, model, test)
    subgroups(page, f"Results in {'the holdout' if split else 'the training rows'}", model, test)
    metrics["risk_groups"] = validation.risk_groups(page, model, training, test, whose)
    metrics["c_index"] = c_index if split else corrected.c_index
    headline = [("c-index", "holdout", c_index)] if split else []
    headline.append(("c-index", "bootstrap-corrected", corrected.c_index))
    page.set_chosen(model, f"from {', '.join(model.names)}", *headline)

    if external:
        tested = page.begin_external(external, fit_on)
        if tested is not model:
            page.figure("nomogram-external", nomogram_plot(tested), "The nomogram on those predictors.")
        page.end_external(external, "c-index", *performance(page, "External", tested, external))
    pdf = nomogram_pdf(page.with_warnings(model))
    line = page.finish(options.out)
    write_atomically(options.out / "nomogram.pdf", pdf)
    return line


def _check_sizes(training: Cohort, resamples: int) -> None:
    if not 10 <= resamples <= 10_000:
        raise MdocError("--resamples must be from 10 to 10,000")
    terms = sum(max(1, len(predictor.levels) - 1) for predictor in training.predictors)
    if terms > min(MAX_TERMS, len(training) // 2):
        raise MdocError(
            f"{training.table.name}: {terms} numbers and levels are too many for a stepwise regression, "
            f"which takes at most {MAX_TERMS} and one for every two rows: leave some predictors out"
        )
