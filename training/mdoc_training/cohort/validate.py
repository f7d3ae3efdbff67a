"""Test a saved model on other patients. Nothing is fitted, and the model is not changed."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mdoc.errors import MdocError
from mdoc.tables import name_key
from mdoc_training.cohort.classify import sections as classifier_sections
from mdoc_training.cohort.model.calibrated import CalibratedClassifier
from mdoc_training.cohort.model.file import load_model, model_path
from mdoc_training.cohort.model.trained import CohortModel
from mdoc_training.cohort.opening import in_training_unit, open_other_table, read_study
from mdoc_training.cohort.options import ValidateOptions, split_commas
from mdoc_training.cohort.reading.loading import load_external
from mdoc_training.cohort.reading.outcomes import find_outcome
from mdoc_training.cohort.reading.patients import Cohort, Question
from mdoc_training.cohort.reading.study import StudyFile
from mdoc_training.cohort.reporting.report import CohortReport
from mdoc_training.cohort.survival import sections as survival_sections
from mdoc_training.report.checklists import Topic


def run_validate(path: Path, table: Path, options: ValidateOptions) -> str:
    """Write the report, and return a one-line summary of the result."""
    if model_path(options.out).is_file():
        raise MdocError(f"{options.out} holds a model and its own report: give --out another folder")
    model = load_model(path)
    card, cohort = model.card, _open(model, table, options)
    page = CohortReport(f"Validation: risk of {card.outcome}", cohort)
    for warning in card.warnings:
        page.warn(warning)
    part, about = "External", card.method
    if cohort.fingerprint(model.predictors) == card.fingerprint:
        part, about = "Apparent", f"{card.method}, on the patients that it was made from"
        page.warn(
            "These are the patients that the model was made from, so this is no validation and its figures "
            "are too high."
        )
    _add_model(page, model, model_path(path).name)
    page.section("Performance")
    if isinstance(model.head, CalibratedClassifier):
        risk = model.risks(cohort.values)[:, 0]
        positive = risk >= model.head.threshold
        page.text(f"A risk of {model.head.threshold:.1%} or more counts as high, as it was set in training.")
        figures = classifier_sections.performance(page, part, cohort, risk, positive)
        page.show_headline(about, *classifier_sections.headline(figures, cohort.table.name))
        page.metrics |= {**figures, "threshold": model.head.threshold}
        classifier_sections.subgroups(page, cohort, risk, positive)
    else:
        c_index, page.metrics = survival_sections.performance(page, part, model, cohort)
        page.show_headline(about, ("c-index", cohort.table.name, c_index))
        survival_sections.subgroups(page, "Results", model, cohort)
    return page.write_out(options.out, card, developed=False)


def _open(model: CohortModel, path: Path, options: ValidateOptions) -> Cohort:
    trained, question = model.card.study, _question(model, options)
    own = read_study(
        options.study,
        sheet=options.sheet,
        yes=split_commas(options.yes),
        unit=options.unit,
        competing=split_commas(options.competing),
        subgroups=split_commas(options.subgroups),
    )
    own = _with_outcome(own, model, question)
    table, study = open_other_table(path, trained, own, (question.outcome, *model.names))
    model.refuse_if_synthetic(table)
    for name in study.subgroups:
        table.index(name)
    cohort = load_external(table, study, question, model.predictors)
    if lacking := [name for name in model.names if name not in cohort.names]:
        raise MdocError(
            f"{table.name} lacks values for the model's {', '.join(lacking)}: map its headers with --study, "
            "or train with --external, which fits the model again on the predictors that the table has"
        )
    if question.time:
        cohort = in_training_unit(cohort, trained, model.card.question.time if model.card.question else None)
    return replace(cohort, outcome=model.card.outcome)


def _question(model: CohortModel, options: ValidateOptions) -> Question:
    """Return the outcome and time columns: those in the options, or else those of the training table."""
    saved, timed = model.card.question or Question(""), bool(model.card.horizons)
    outcome, time = options.outcome or saved.outcome, options.time or saved.time
    if options.time and not timed:
        raise MdocError("this model predicts a yes/no outcome, and takes no --time")
    if not outcome or (timed and not time):
        raise MdocError(
            "this model does not record its outcome's column: pass "
            f"{'--time and --event' if timed else '--outcome'}"
        )
    return Question(outcome, time)


def _with_outcome(own: StudyFile, model: CohortModel, question: Question) -> StudyFile:
    """Return the table's study, with the training table's codes for the outcome unless it has its own."""
    trained, saved, name = model.card.study, model.card.question, name_key(question.outcome)
    if own.yes or name in map(name_key, own.outcomes) or (saved and name_key(saved.outcome) != name):
        return own
    outcome = find_outcome(trained, question.outcome)
    outcome = outcome.model_copy(update={"competing": own.competing or outcome.competing})
    outcomes = trained.outcomes | own.outcomes | {saved.outcome if saved else question.outcome: outcome}
    return own.laid_over(trained).model_copy(update={"yes": trained.yes, "outcomes": outcomes})


def _add_model(page: CohortReport, model: CohortModel, file_name: str) -> None:
    card = model.card
    page.section("The model")
    page.covers(Topic.MODEL, Topic.TRAINING_DATA)
    page.text(f"{card.method}, from {file_name}, used as it was saved. It was trained on {card.trained_on}.")
    if card.validation:
        page.table(
            "Its figures when it was made.", ("Measure", "Value (95% interval)"), card.validation.items()
        )
    rows = [
        (predictor.title, predictor.span, int(np.sum((column < predictor.low) | (column > predictor.high))))
        for predictor, column in zip(model.predictors, page.cohort.values.T, strict=True)
        if not predictor.levels
    ]
    if rows:
        page.table("The ranges that it knows.", ("Predictor", "In training", "Rows outside it here"), rows)
