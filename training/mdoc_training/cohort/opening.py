"""Turn a command's files and options into its cohort and, with --external, a second cohort."""

from dataclasses import replace
from pathlib import Path

from mdoc.errors import MdocError
from mdoc.tables import Table, name_key
from mdoc_training.cohort.options import (
    ClassifyOptions,
    ColumnOptions,
    SurvivalOptions,
    TrainingOptions,
    split_commas,
)
from mdoc_training.cohort.reading.draft import write_draft
from mdoc_training.cohort.reading.lesions import with_lesion_columns
from mdoc_training.cohort.reading.loading import load_cohort, load_external
from mdoc_training.cohort.reading.outcomes import PER_YEAR, find_outcome, time_unit
from mdoc_training.cohort.reading.patients import Cohort, Question, read_outcome
from mdoc_training.cohort.reading.study import MODELS_WITH_A_GRID, StudyFile, check_choices

Cohorts = tuple[Cohort, Cohort | None]  # the cohort to learn from, and any external one


def read_study(path: Path | None, **settings: object) -> StudyFile:
    """Return the study file's settings, with those that were given as options in place of its own."""
    study = StudyFile.read(path)
    check_choices("model for a grid", study.grid, MODELS_WITH_A_GRID)
    return study.model_copy(update={name: value for name, value in settings.items() if value})


def open_table(
    path: Path, options: ColumnOptions, expect: tuple[str, ...] = (), **settings: object
) -> tuple[Table, StudyFile]:
    """Return the recoded table and its study. `expect` names columns that help to find the header row."""
    study = read_study(
        options.study,
        sheet=options.sheet,
        yes=split_commas(options.yes),
        predictors=split_commas(options.predictors),
        **settings,
    )
    leave_out, keep = (
        study.leave_out + split_commas(options.leave_out),
        study.keep + split_commas(options.keep),
    )
    study = study.model_copy(update={"leave_out": leave_out, "keep": keep})
    return _tidied(_open_strictly(path, study, expect), study)


def open_other_table(
    path: Path, trained: StudyFile, own: StudyFile | None, expect: tuple[str, ...]
) -> tuple[Table, StudyFile]:
    """Open a table of other patients, by the training table's rules and any study file of its own."""
    if own is None:
        study = trained.model_copy(update={"sheet": "*" if trained.sheet == "*" else None})
        return _tidied(study.open(path, expect=expect), study)
    # The training table's rules carry over for predictors, as in `predict`, but not for outcomes.
    outcomes = {name_key(c) for o in (*expect, *trained.outcomes) for c in find_outcome(trained, o).columns}
    rules = {name: rule for name, rule in trained.columns.items() if name_key(name) not in outcomes}
    return _tidied(
        _open_strictly(path, own, expect), own.laid_over(trained.model_copy(update={"columns": rules}))
    )


def open_external(
    options: TrainingOptions, study: StudyFile, expect: tuple[str, ...]
) -> tuple[Table, StudyFile] | None:
    """Return the table of `--external` and its study, or None without that option."""
    if options.external is None:
        return None
    own = StudyFile.read(options.external_study) if options.external_study else None
    return open_other_table(options.external, study, own, expect)


def _open_strictly(path: Path, study: StudyFile, expect: tuple[str, ...]) -> Table:
    """Open the table, and raise MdocError if the study has rules for a column that it lacks.

    Otherwise a misspelt name would leave that column's codes, such as 999, to be read as values.
    """
    table = study.open(path, expect=expect)
    for name in study.absent_columns(table):
        table.index(study.columns[name].source or name)
    return table


def _tidied(table: Table, study: StudyFile) -> tuple[Table, StudyFile]:
    study = with_lesion_columns(study, table)
    return study.tidy(table), study


def _load(table: Table, study: StudyFile, question: Question, options: TrainingOptions) -> Cohort:
    """Return the cohort. If no predictors are named, write a draft study file and raise MdocError."""
    for name in study.subgroups:
        table.index(name)  # report a misspelt name now, rather than after the fits
    if study.predictors:
        return load_cohort(table, study, question, options.after_follow_up)
    if "predictors" in study.model_fields_set:
        raise MdocError(
            f"{options.study} chooses no predictor: remove the # before each column that was known at the "
            "start"
        )
    draft = write_draft(read_outcome(table, study, question), options.out, options.study)
    raise MdocError(
        f"{table.name}: say which columns were known at the start: pass --predictors A,B,C, or choose "
        f"them in the draft just written and pass --study {draft}. If all were, pass --predictors all"
    )


def _load_other(table: Table, study: StudyFile, training: Cohort) -> Cohort:
    """Return the cohort of `--external`, unless it is the training cohort over again."""
    external = load_external(table, study, replace(training.question, split=None), training.predictors)
    if external.fingerprint(external.predictors) == training.fingerprint(external.predictors):
        raise MdocError(
            f"{table.name} holds the same patients as {training.table.name}: give --external others"
        )
    return external


def open_outcomes(path: Path, options: ClassifyOptions) -> dict[str, Cohorts]:
    """Return the cohorts of the outcome in `--outcome`, or else of each outcome in the study file."""
    asked = (options.outcome,) if options.outcome else ()
    table, study = open_table(
        path, options, asked, group=options.group, subgroups=split_commas(options.subgroups)
    )
    if not (asked or study.outcomes):
        raise MdocError("name the outcome's column with --outcome, or list outcomes in a study file")
    other = open_external(options, study, asked)
    outcomes = {}
    for name in asked or study.outcomes:
        cohort, external = _load(table, study, Question(name), options), None
        if other and (asked or name in other[1].outcomes or other[0].find(name) is not None):
            external = _load_other(*other, cohort)
        elif other:
            cohort = replace(cohort, notes=(*cohort.notes, f"{other[0].name} does not record {name}."))
        outcomes[name] = cohort, external
    return outcomes


def open_follow_up(path: Path, options: SurvivalOptions) -> Cohorts:
    """Return the cohort with its follow-up times, and any external cohort with times in the same unit."""
    time, event = options.time, options.event
    table, study = open_table(
        path,
        options,
        (time, event),
        group=options.group,
        unit=options.unit,
        subgroups=split_commas(options.subgroups),
        competing=split_commas(options.competing),
    )
    study = study.model_copy(update={"unit": time_unit(study, time)})
    cohort = _load(table, study, Question(event, time, options.split), options)
    if not cohort.time.any():
        raise MdocError(f"{table.name}: every {time} is 0: check --time")
    if not (other := open_external(options, study, (time, event))):
        return cohort, None
    return cohort, in_training_unit(_load_other(*other, cohort), study, time)


def in_training_unit(cohort: Cohort, trained: StudyFile, trained_time: str | None) -> Cohort:
    """Return other patients with their times converted to the unit of the training table.

    The two tables are taken to share a unit only if their time columns have the same header.
    """
    header, unit = _header(cohort.study, cohort.question.time or ""), trained.unit
    same_header = name_key(header) == name_key(_header(trained, trained_time or ""))
    theirs = (cohort.study.unit or unit) if same_header else time_unit(cohort.study, header)
    if theirs is None and unit is not None:
        raise MdocError(
            f"{cohort.table.name}: the model's times are in {unit}, and the unit of {header} is not known: "
            "give it as unit in this table's study file, or to validate as --unit"
        )
    if theirs is None:
        return cohort
    if unit is None:
        raise MdocError(
            f"{cohort.table.name} is in {theirs}, and the training table's unit is not known: train with "
            "--unit"
        )
    study = cohort.study.model_copy(update={"unit": unit})
    return replace(cohort, study=study, time=cohort.time * (PER_YEAR[unit] / PER_YEAR[theirs]))


def _header(study: StudyFile, column: str) -> str:
    return study.rule_for(column).source or column
