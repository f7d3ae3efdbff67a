"""The options of the commands."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite


def split_commas(text: str | None) -> tuple[str, ...]:
    """Split an option's value at its commas. A value that contains a comma must be in double quotes."""
    parts = next(csv.reader([" ".join((text or "").splitlines())], skipinitialspace=True))
    return tuple(dict.fromkeys(part.strip() for part in parts if part.strip()))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TableOptions:
    study: Path | None = None
    """A TOML study file: column types, recodings, outcomes and more. See docs/reference/cohort.md."""
    sheet: str | None = None
    """The workbook's sheet, or "*" to stack them all."""
    yes: str | None = None
    """The outcome's values that mean the event, with commas between."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ColumnOptions(TableOptions):
    predictors: str | None = None
    """The columns that were known at the start, with commas between, or "all"."""
    leave_out: str | None = None
    """Columns not to predict from, with commas between."""
    keep: str | None = None
    """Columns that are right and were known at the start, whatever the checks say."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ReportOptions(TableOptions):
    out: Path
    """The folder for report.html, metrics.json and any model."""
    subgroups: str | None = None
    """Columns to give the results by, with commas between. By default, age and sex."""
    overwrite: bool = False
    """Replace the results in --out."""

    def check_out(self) -> None:
        """Raise MdocError if the results could not be written to `--out`, or would overwrite others."""
        if self.out.is_file():
            raise MdocError(f"{self.out} is a file: give --out a folder")
        refuse_to_overwrite(self.out, self.overwrite)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ValidateOptions(ReportOptions):
    outcome: Annotated[str | None, Parameter(alias="--event")] = None
    """The outcome's column, if it is not named as in the training table."""
    time: str | None = None
    """The column with the time, if it is not named as in the training table."""
    competing: str | None = None
    """The competing events, if they are not coded as in the training table."""
    unit: Literal["days", "weeks", "months", "years"] | None = None
    """The unit of this table's times, if it is not the model's and the column's name lacks it."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TrainingOptions(ColumnOptions, ReportOptions):
    external: Path | None = None
    """A table of other patients to validate on."""
    external_study: Path | None = None
    """The study file of that table, if its headers or codes differ."""
    group: str | None = None
    """A patient or hospital column whose rows stay on one side of every split."""
    after_follow_up: bool = False
    """Also use the predictors that are known only after follow-up. The report says so."""
    seed: int = 0
    """Sets the splits and every other random choice."""
    cluster: str | None = None
    """The address of a Dask scheduler to run the fits on."""

    @contextmanager
    def running(self) -> Iterator[None]:
        """Check the seed and `--out`, then run the block's fits on the cluster, if one was named."""
        from mdoc_training.cluster import on_cluster

        if not 0 <= self.seed < 2**31:
            raise MdocError("--seed must be from 0 to 2147483647")
        self.check_out()
        with on_cluster(self.cluster):
            yield


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(TrainingOptions):
    outcome: str | None = None
    """The outcome's column. Without it, each outcome of the study file, in a folder of its own."""
    preset: Literal["default", "leukoplakia", "lichenoid", "radiotherapy"] = "default"
    """A paper's comparison: Adeoye et al. 2023, Li et al., or Gangil et al. 2022."""
    models: str | None = None
    """Any of logistic, linear-svm, rbf-svm, tree, forest, boosting, knn, lda, mlp, xgboost, ann, sann."""
    imbalance: str | None = None
    """Any of none, weights, random, smote, borderline, svm-smote, adasyn."""
    impute: str | None = None
    """Any of mean, knn, mice."""
    select: str | None = None
    """Any of all, boruta, sffs, or the study file's subsets."""
    grid: bool = False
    """Search each model's settings in a preset that otherwise fixes them."""
    folds: int | None = None
    """The number of folds: 5, or the paper's."""
    explain: int | None = None
    """The spreadsheet row of the patient to explain. By default, the one at highest risk."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SurvivalOptions(TrainingOptions):
    time: str
    """The column with the time to the event, or to the end of follow-up. Of several, the first filled in."""
    event: str
    """The column that says whether the event came."""
    competing: str | None = None
    """Competing events, such as other deaths: values of --event ("*" for all others), or a column."""
    split: str | None = None
    """A column that says train or test. Without it, survival holds out a fifth, and nomogram none."""
    unit: Literal["days", "weeks", "months", "years"] | None = None
    """The unit of the times, unless the column's name has it."""
    horizons: str | None = None
    """The times to give risks for, in that unit. By default 3, 5, 10 and 20 years."""
    folds: int = 5
    """The number of folds of the training rows."""
    impute: Literal["mean", "knn", "mice"] = "mean"
    """How gaps are filled."""
