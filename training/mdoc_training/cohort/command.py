"""`mdoc cohort`. Each command imports its own libraries, so that the others start quickly."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Literal

from cyclopts import App

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite
from mdoc_training.cohort.options import FollowUp, Reading, Training, listed

app = App(name="cohort", help="Risk models from patient tables.")


@app.command
def simulate(table: Path, *, patients: int = 716, seed: int = 0, overwrite: bool = False) -> None:
    """Write a synthetic cohort of oral lesions, with known risk factors.

    Args:
        table: The CSV or .xlsx file to write.
        patients: How many rows.
        seed: The same seed gives the same cohort.
        overwrite: Replace the file.
    """
    from mdoc.tables import write_table
    from mdoc_training.cohort.patients import MAX_ROWS
    from mdoc_training.cohort.synthetic import synthetic_cohort

    if not 1 <= patients <= MAX_ROWS or seed < 0:
        raise MdocError(f"--patients must be from 1 to {MAX_ROWS:,}, and --seed 0 or more")
    refuse_to_overwrite(table, overwrite)
    write_table(table, *synthetic_cohort(patients, seed))
    print(f"{table}: {patients:,} synthetic patients")


@app.command
def describe(
    table: Path,
    *,
    outcome: str | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    reading: Reading = Reading(),  # noqa: B008 (it is frozen)
) -> None:
    """Print the cohort table.

    Args:
        table: A CSV file or Excel workbook with a row for each patient.
        outcome: A yes/no column to compare the patients by.
        out: A CSV or .xlsx file to write it to as well.
        overwrite: Replace that file.
    """
    from mdoc.tables import write_table
    from mdoc_training.cohort.describe import describe_table

    if out:
        refuse_to_overwrite(out, overwrite)
    columns, rows, notes = describe_table(*reading.open(table, listed(outcome)), outcome)
    widths = [max(map(len, cells)) for cells in zip(columns, *rows, strict=True)]
    for name, *cells in (columns, *rows):
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    print(*notes, sep="\n", file=sys.stderr)
    if out:
        write_table(out, columns, rows)


@app.command
def classify(
    table: Path,
    *,
    outcome: str | None = None,
    preset: Literal["default", "leukoplakia", "lichenoid", "radiotherapy"] = "default",
    models: str | None = None,
    imbalance: str | None = None,
    impute: str | None = None,
    select: str | None = None,
    grid: bool = False,
    folds: int | None = None,
    explain: int | None = None,
    training: Training,
) -> None:
    """Compare classifiers for a yes/no outcome, and save the best with its report.

    Args:
        table: A CSV file or Excel workbook with a row for each patient.
        outcome: The outcome's column. Without it, each outcome of the study file, in a folder of its own.
        preset: A paper's comparison: Adeoye et al. 2023, Li et al., or Gangil et al. 2022.
        models: Any of logistic, linear-svm, rbf-svm, tree, forest, boosting, knn, lda, mlp, xgboost,
            ann, sann.
        imbalance: Any of none, weights, random, smote, borderline, svm-smote, adasyn.
        impute: Any of mean, knn, mice.
        select: Any of all, boruta, sffs, or the study file's subsets.
        grid: Search each model's settings in a preset that otherwise fixes them.
        folds: The number of folds: 5, or the paper's.
        explain: The spreadsheet row of the patient to explain. By default, the one at highest risk.
    """
    with training.running():
        from mdoc_training.cohort.classify import run
        from mdoc_training.cohort.classify.plans import PRESETS
        from mdoc_training.cohort.patients import load_cohort, load_external

        expect = (outcome,) if outcome else ()
        tidied, study = training.open(table, expect, group=training.group)
        outcomes = expect or tuple(study.outcomes)
        if not outcomes:
            raise MdocError("name the outcome's column with --outcome, or list outcomes in a study file")
        choices = {"model": models, "imbalance": imbalance, "imputer": impute, "selection": select}
        plan = PRESETS[preset].adjusted({axis: listed(text) for axis, text in choices.items()}, grid, study)
        plan = plan if folds is None else replace(plan, folds=folds)
        other = training.open_external(study, expect)
        jobs = {}
        for name in outcomes:  # every outcome is read before the first is fitted
            cohort = load_cohort(tidied, study, name, after_follow_up=training.after_follow_up)
            external = None
            if other and (outcome or name in other[1].outcomes or other[0].find(name) is not None):
                external = load_external(*other, cohort)
            elif other:
                cohort = replace(cohort, notes=(*cohort.notes, f"{other[0].name} does not record {name}."))
            folder = training.out if len(outcomes) == 1 else training.out / re.sub(r"\W", "-", name)
            if folder in jobs:
                raise MdocError(f"two outcomes would share the folder {folder}: rename {name}")
            jobs[folder] = cohort, external
        for folder, (cohort, external) in jobs.items():
            print(run.classify(cohort, plan, folder, external, training.seed, explain), flush=True)


@app.command
def survival(table: Path, *, options: FollowUp, models: str = "cox,forest,deepsurv,coxtime,deephit") -> None:
    """Compare time-to-event models, and save the best with its report.

    Args:
        table: A CSV file or Excel workbook with a row for each patient.
        models: Any of cox, forest, deepsurv, coxtime, deephit.
    """
    with options.running():
        from mdoc_training.cohort.survival.run import run_survival

        print(run_survival(*options.cohorts(table), listed(models), options))


@app.command
def nomogram(table: Path, *, options: FollowUp, models: str = "cox,bayes", resamples: int = 200) -> None:
    """Fit stepwise and Bayesian Cox regressions, and draw and validate a nomogram.

    Args:
        table: A CSV file or Excel workbook with a row for each patient.
        models: Any of cox (stepwise) and bayes. The nomogram is that of cox, unless bayes stands alone.
        resamples: How often the bootstrap repeats the selection and the fit.
    """
    with options.running():
        from mdoc_training.cohort.nomogram.run import run_nomogram

        print(run_nomogram(*options.cohorts(table), listed(models), resamples, options))


@app.command
def predict(
    model: Path,
    table: Path,
    *,
    out: Path | None = None,
    study: Path | None = None,
    sheet: str | None = None,
    overwrite: bool = False,
) -> int:
    """Write a table back with each patient's risks. The status is 1 if a row could get none.

    Args:
        model: A saved model, or the folder of its run.
        table: A CSV file or Excel workbook with the model's predictors.
        out: The CSV or .xlsx file to write. Without it, CSV goes to standard output.
        study: A study file, if this table's headers or codes differ from the training table's.
        sheet: The workbook's sheet, or "*" to stack them all.
        overwrite: Replace that file.
    """
    from mdoc.tables import csv_bytes, write_table
    from mdoc_training.cohort.model_file import load_model
    from mdoc_training.cohort.predict import predict_table
    from mdoc_training.cohort.study import Study

    if out:
        refuse_to_overwrite(out, overwrite)
    loaded = load_model(model)
    own, trained = Study.read(study), loaded.card.study
    rules = own.over(trained).model_copy(update={"sheet": sheet or own.sheet, "yes": trained.yes + own.yes})
    opened = rules.open(table, expect=tuple(predictor.name for predictor in loaded.predictors))
    result = predict_table(loaded, opened, rules)
    if out:
        write_table(out, result.columns, result.rows)
    else:
        sys.stdout.buffer.write(csv_bytes(result.columns, result.rows))
    summary = (
        f"{len(result.rows) - len(result.refused):,} of {len(result.rows):,} rows got a risk; "
        f"{result.marked:,} of them have a caution in {result.columns[-1]}."
    )
    skipped = [f"Not read as data: {note}" for note in opened.notes]
    skipped += (f'{study} has rules for "{name}", which {opened.name} lacks.' for name in own.unused(opened))
    print(*loaded.card.warnings, *skipped, *result.refused[:50], summary, sep="\n", file=sys.stderr)
    return int(bool(result.refused))


@app.command
def serve(model: Path, *, port: int = 8050) -> None:
    """Open a risk calculator for a saved model, on this computer only.

    Args:
        model: A saved model, or the folder of its run.
        port: The port on 127.0.0.1; 0 takes any free one.
    """
    from mdoc_training.cohort.calculator import serve_calculator

    serve_calculator(model, port)
