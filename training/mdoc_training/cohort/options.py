"""The options that the commands share, and the cohorts that they lead to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cyclopts import Parameter

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite
from mdoc.tables import Table, name_key

if TYPE_CHECKING:
    from mdoc_training.cohort.patients import Cohort
    from mdoc_training.cohort.study import Study


def listed(text: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.strip() for part in (text or "").split(",") if part.strip()))


def _require_columns(study: "Study", table: Table) -> None:
    """A misspelt name would leave a column's codes, such as 999, to be read as they stand."""
    for name in study.unused(table):
        table.index(study.columns[name].source or name)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Reading:
    study: Path | None = None
    """A TOML study file: column types, recodings, outcomes and more. See docs/cohort.md."""
    sheet: str | None = None
    """The workbook's sheet, or "*" to stack them all."""
    yes: str | None = None
    """The outcome's values that mean the event, with commas between."""
    leave_out: str | None = None
    """Columns not to predict from, with commas between."""

    def open(self, path: Path, expect: tuple[str, ...], **settings: object) -> tuple[Table, "Study"]:
        """The tidied table, and the study file with the options laid over it."""
        from mdoc_training.cohort.lesions import with_lesion_columns
        from mdoc_training.cohort.study import Study, check_choices

        study = Study.read(self.study)
        settings |= {
            "sheet": self.sheet,
            "yes": listed(self.yes),
            "leave_out": study.leave_out + listed(self.leave_out),
        }
        if study.grid:
            from mdoc_training.cohort.classify.classifiers import CLASSIFIERS
            from mdoc_training.cohort.survival.models import SETTINGS

            check_choices("model for a grid", study.grid, [*CLASSIFIERS, *SETTINGS])
        study = study.model_copy(update={name: value for name, value in settings.items() if value})
        table = study.open(path, expect=expect)
        _require_columns(study, table)
        study = with_lesion_columns(study, table)
        return study.tidy(table), study


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Training(Reading):
    out: Path
    """The folder for report.html, metrics.json and the model."""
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
    overwrite: bool = False
    """Replace the results in --out."""

    @contextmanager
    def running(self) -> Iterator[None]:
        from mdoc_training.cluster import on_cluster

        if not 0 <= self.seed < 2**31:
            raise MdocError("--seed must be from 0 to 2147483647")
        if self.out.is_file():
            raise MdocError(f"{self.out} is a file: give --out a folder")
        refuse_to_overwrite(self.out, self.overwrite)
        with on_cluster(self.cluster):
            yield

    def open_external(self, study: "Study", expect: tuple[str, ...]) -> tuple[Table, "Study"] | None:
        from mdoc_training.cohort.lesions import with_lesion_columns
        from mdoc_training.cohort.outcomes import find_outcome
        from mdoc_training.cohort.study import Study

        if self.external is None:
            return None
        if self.external_study:
            own = Study.read(self.external_study)
            table = own.open(self.external, expect=expect)
            _require_columns(own, table)
            # Its predictors are read as predict would read them. Its outcomes have codes of their own.
            outcomes = {
                name_key(c) for o in (*expect, *study.outcomes) for c in find_outcome(study, o).columns
            }
            rules = {name: rule for name, rule in study.columns.items() if name_key(name) not in outcomes}
            study = own.over(study.model_copy(update={"columns": rules}))
        else:
            study = study.model_copy(update={"sheet": "*" if study.sheet == "*" else None})
            table = study.open(self.external, expect=expect)
        study = with_lesion_columns(study, table)
        return study.tidy(table), study


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class FollowUp(Training):
    time: str
    """The column with the time to the event, or to the end of follow-up."""
    event: str
    """The column that says whether the event came."""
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

    def cohorts(self, path: Path) -> tuple["Cohort", "Cohort | None"]:
        """The cohort with its times, and the external one with its times in the same unit."""
        from mdoc_training.cohort.outcomes import PER_YEAR, time_unit
        from mdoc_training.cohort.patients import load_cohort, load_external

        time, event = self.time, self.event
        table, study = self.open(path, (time, event), group=self.group, unit=self.unit)
        study = study.model_copy(update={"unit": time_unit(study, time)})
        cohort = load_cohort(table, study, event, time, self.split, self.after_follow_up)
        if not cohort.time.any():
            raise MdocError(f"{table.name}: every {time} is 0: check --time")
        if not (opened := self.open_external(study, (time, event))):
            return cohort, None
        external, theirs = load_external(*opened, cohort, time), opened[1].unit
        if theirs and not study.unit:
            raise MdocError(
                f"{external.table.name} is in {theirs}: give the unit of {table.name} with --unit"
            )
        if theirs and study.unit:
            external = replace(external, time=external.time * (PER_YEAR[study.unit] / PER_YEAR[theirs]))
        return cohort, external
