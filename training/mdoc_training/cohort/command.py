"""`mdoc cohort`. Each command imports its own libraries, so that the others start quickly."""

import sys
from pathlib import Path

from cyclopts import App

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite
from mdoc_training.cohort.options import (
    ClassifyOptions,
    ColumnOptions,
    SurvivalOptions,
    ValidateOptions,
    split_commas,
)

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
    from mdoc_training.cohort.reading.patients import MAX_ROWS
    from mdoc_training.cohort.reading.synthetic import synthetic_cohort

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
    reading: ColumnOptions = ColumnOptions(),  # noqa: B008 (it is frozen)
) -> None:
    """Print the cohort table.

    Args:
        table: A CSV file or Excel workbook with a row for each patient.
        outcome: A yes/no column to compare the patients by.
        out: A CSV or .xlsx file to write it to as well.
        overwrite: Replace that file.
    """
    from mdoc.tables import write_table
    from mdoc_training.cohort.opening import open_table
    from mdoc_training.cohort.reporting.describe import describe_table

    if out:
        refuse_to_overwrite(out, overwrite)
    columns, rows, notes = describe_table(*open_table(table, reading, split_commas(outcome)), outcome)
    widths = [max(map(len, cells)) for cells in zip(columns, *rows, strict=True)]
    for name, *cells in (columns, *rows):
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    print(*notes, sep="\n", file=sys.stderr)
    if out:
        write_table(out, columns, rows)


@app.command
def classify(table: Path, *, options: ClassifyOptions) -> None:
    """Compare classifiers for a yes/no outcome, and save the best with its report.

    Args:
        table: A CSV file or Excel workbook with a row for each patient.
    """
    with options.running():
        from mdoc_training.cohort.classify.run import run_classify

        for line in run_classify(table, options):
            print(line, flush=True)


@app.command
def survival(
    table: Path, *, options: SurvivalOptions, models: str = "cox,forest,deepsurv,coxtime,deephit"
) -> None:
    """Compare time-to-event models, and save the best with its report.

    Args:
        table: A CSV file or Excel workbook with a row for each patient.
        models: Any of cox, forest, deepsurv, coxtime, deephit.
    """
    with options.running():
        from mdoc_training.cohort.survival.run import run_survival

        print(run_survival(table, split_commas(models), options))


@app.command
def nomogram(
    table: Path, *, options: SurvivalOptions, models: str = "cox,bayes", resamples: int = 200
) -> None:
    """Fit stepwise and Bayesian Cox regressions, and draw and validate a nomogram.

    Args:
        table: A CSV file or Excel workbook with a row for each patient.
        models: Any of cox (stepwise) and bayes. The nomogram is that of cox, unless bayes stands alone.
        resamples: How often the bootstrap repeats the selection and the fit.
    """
    with options.running():
        from mdoc_training.cohort.nomogram.run import run_nomogram

        print(run_nomogram(table, split_commas(models), resamples, options))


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
    from mdoc.files import write_atomically
    from mdoc.tables.reader import read_bytes
    from mdoc_training.cohort.model.file import load_model
    from mdoc_training.cohort.predict.table import predict_table
    from mdoc_training.cohort.reading.study import StudyFile

    if out:
        refuse_to_overwrite(out, overwrite)
    result = predict_table(load_model(model), read_bytes(table), table.name, StudyFile.read(study), sheet)
    if out:
        write_atomically(out, result.as_xlsx() if out.suffix.lower() == ".xlsx" else result.as_csv())
    else:
        sys.stdout.buffer.write(result.as_csv())
    print(*result.warnings, *result.notes, *result.refused[:50], result.summary, sep="\n", file=sys.stderr)
    return 1 if result.refused else 0


@app.command
def validate(model: Path, table: Path, *, options: ValidateOptions) -> None:
    """Test a saved model on other patients, with calibration and subgroups.

    Args:
        model: A saved model, or the folder of its run.
        table: A CSV file or Excel workbook with the model's predictors, and the outcome.
    """
    options.check_out()
    from mdoc_training.cohort.validate import run_validate

    print(run_validate(model, table, options))


@app.command
def serve(model: Path, *, port: int = 8050) -> None:
    """Open a risk calculator for a saved model, on this computer only.

    Args:
        model: A saved model, or the folder of its run.
        port: The port on 127.0.0.1; 0 takes any free one.
    """
    from mdoc_training.cohort.calculator import serve_calculator

    serve_calculator(model, port)
