"""Yes/no outcomes, from their table to their reports and saved models."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mdoc.errors import MdocError
from mdoc_training.cohort.classify import sections
from mdoc_training.cohort.classify.plans import PRESETS, Plan
from mdoc_training.cohort.classify.search import CrossValidation, search
from mdoc_training.cohort.folds import assign_folds
from mdoc_training.cohort.model.trained import CohortModel, make_model
from mdoc_training.cohort.opening import open_outcomes
from mdoc_training.cohort.options import ClassifyOptions, split_commas
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reporting.report import print_progress
from mdoc_training.cohort.reporting.training import TrainingReport

_SVM_ROWS = 20_000  # the limit, since an SVM's time grows with the square of the rows


def run_classify(table: Path, options: ClassifyOptions) -> Iterator[str]:
    """Write each outcome's report and model, and yield a one-line summary of it.

    All outcomes are read first, so that a fault in the last one is reported before any fit.
    """
    outcomes = open_outcomes(table, options)
    jobs = {}
    for name, cohorts in outcomes.items():
        folder = options.out if len(outcomes) == 1 else options.out / re.sub(r"\W", "-", name)
        if folder in jobs:
            raise MdocError(f"two outcomes would share the folder {folder}: rename {name}")
        jobs[folder] = cohorts
    for folder, (cohort, external) in jobs.items():
        yield _classify(cohort, external, options).finish(folder)


def _classify(cohort: Cohort, external: Cohort | None, options: ClassifyOptions) -> TrainingReport:
    plan, row, rule = _plan(cohort, options), _find_row(cohort, options.explain), cohort.study.rule
    if rule and not sections.has_rule(cohort, rule):
        raise MdocError(
            f"{cohort.table.name}: no row has {rule.column} {' or '.join(rule.positive)}: change the rule"
        )
    folds = assign_folds(cohort, plan.folds, options.seed)
    page = TrainingReport(f"Risk of {cohort.outcome}", cohort, external)
    validation = CrossValidation(cohort, folds, options.seed)
    for note in plan.notes:
        page.note(note)
    found = search(validation, plan, print_progress)
    encoding, head = validation.final(found.chosen)
    model = make_model(cohort, encoding, head, str(found.chosen))
    for note in sorted(validation.notes):
        page.note(note)

    sections.how_chosen(page, found, head.threshold)
    nested = sections.performance(page, "Nested", cohort, found.risk, found.positive)
    page.set_chosen(model, str(found.chosen), *sections.headline(nested, "nested cross-validation"))
    page.metrics |= nested
    page.metrics |= {"model": found.chosen.model, "recipe": str(found.chosen)}
    page.metrics |= {"threshold": head.threshold, "selected": model.names}
    if rule:
        page.metrics["rule"] = sections.against_rule(page, cohort, rule, found.positive)
    sections.subgroups(page, cohort, found.risk, found.positive)

    def fit_on(names: list[str]) -> CohortModel:
        reduced = CrossValidation(cohort.with_predictors(names), folds, options.seed)
        return make_model(cohort, *reduced.final(found.chosen), str(found.chosen))

    if external:
        sections.external_performance(page, page.begin_external(external, fit_on), external, rule)
    page.metrics["leaderboard"] = sections.leaderboard(page, found, folds)
    page.explain(model, row)
    return page


def _plan(cohort: Cohort, options: ClassifyOptions) -> Plan:
    choices = {
        "model": split_commas(options.models),
        "imbalance": split_commas(options.imbalance),
        "imputer": split_commas(options.impute),
        "selection": split_commas(options.select),
    }
    plan = PRESETS[options.preset].adjusted(choices, options.grid, cohort.study)
    has_svm = any("rbf-svm" in stage.model or "svm-smote" in stage.imbalance for stage in plan.stages)
    if has_svm and len(cohort) > _SVM_ROWS:
        raise MdocError(
            f"rbf-svm and svm-smote take at most {_SVM_ROWS:,} rows: change --models or --imbalance"
        )
    return plan if options.folds is None else replace(plan, folds=options.folds)


def _find_row(cohort: Cohort, number: int | None) -> int | None:
    """Return the position in the cohort of the row that a spreadsheet shows under this number."""
    numbers = [record.number for record in cohort.table.records]
    if number is not None and number not in numbers:
        raise MdocError(
            f"{cohort.table.name} has no patient with a known outcome in row {number}: change --explain"
        )
    return None if number is None else numbers.index(number)
