"""Read outcomes in the codes that users write (0/1, words, several columns), and the times to them."""

import re
from itertools import compress

import numpy as np

from mdoc.errors import MdocError
from mdoc.stats.metrics import Floats
from mdoc.tables import Table, read_dates, read_numbers
from mdoc_training.cohort.reading.columns import NO, YES, count_values, headers, name_rows
from mdoc_training.cohort.reading.hints import header_words, looks_like_dates
from mdoc_training.cohort.reading.study import OutcomeRule, StudyFile, Unit, value_key

COMPETING = 2.0
ALL_OTHERS = "*"  # among the competing events: every value that is neither yes nor no
_CODED = re.compile(r"(?P<code>\d): ?(?P<label>[^\W\d].*)")
_DEATH = {"dead", "died", "death", "deceased"}
_EVENT = YES | _DEATH | {"event", "malignant", "recurrence", "relapse", "cancer"}
_NO_EVENT = NO | {"censored", "alive", "living", "none", "benign", "no event", "no recurrence", "no cancer"}
_OPPOSITE = {"censored", "censor", "censoring", "cens", "cnsr", "alive", "survived", "free"}  # in a header
# Words in a header that do not say what the event is, or that name its absence.
_VAGUE = _OPPOSITE | {"status", "state", "outcome", "event", "endpoint", "result", "label", "class", "target"}
_VAGUE |= {"y", "e", "delta", "survival", "os", "dss", "dfs", "pfs", "rfs"}
PER_YEAR: dict[Unit, float] = {"days": 365.25, "weeks": 365.25 / 7, "months": 12, "years": 1}


def find_outcome(study: StudyFile, name: str) -> OutcomeRule:
    """Return the study's rule for this outcome. If it has none, the outcome is the column of this name."""
    outcome = _listed_outcome(study, name)
    return outcome.model_copy(
        update={"yes": outcome.yes or study.yes, "competing": outcome.competing or study.competing}
    )


def _listed_outcome(study: StudyFile, name: str) -> OutcomeRule:
    outcome = next(
        (o for key, o in study.outcomes.items() if key.casefold() == name.casefold()), OutcomeRule()
    )
    return outcome.model_copy(update={"columns": outcome.columns or (name,)})


def competing_outcomes(table: Table, study: StudyFile, outcome: OutcomeRule) -> dict[str, OutcomeRule]:
    """Return those entries of `competing` that name another column or outcome, rather than a value."""
    values = (
        {_code(cell) for column in outcome.columns for cell in set(table.column(column))}
        if outcome.competing
        else set()
    )
    named = {name: _listed_outcome(study, name) for name in outcome.competing if _code(name) not in values}
    return {name: other for name, other in named.items() if table.find(other.columns[0]) is not None}


def read_events(table: Table, study: StudyFile, outcome: OutcomeRule, notes: list[str]) -> Floats:
    """Return each row's outcome: 1 for the event, 0 for none, COMPETING, or NaN if it is missing."""
    columns = np.array([_read_column(table, column, outcome, notes) for column in outcome.columns])
    events = np.where((columns == 1).any(axis=0), 1.0, columns.max(axis=0))
    for name, other in competing_outcomes(table, study, outcome).items():
        refuse_ambiguous_header(table, other)
        had_it = read_events(table, study, other.model_copy(update={"competing": ()}), []) == 1
        events[had_it & (events == 0)] = COMPETING
        notes.append(f"The competing event is {name}, in those without the event.")
    if outcome.between:
        dates = zip(*(read_dates(table, column) for column in outcome.between), strict=True)
        early = [
            i for i, (start, day) in enumerate(dates) if events[i] == 1 and start and day and day < start
        ]
        if early:
            events[early] = 0
            notes.append(
                f"{len(early)} events dated before {outcome.between[0]} do not count: "
                f"{name_rows(table, early)}."
            )
    return events


def _code(cell: str) -> str:
    """Return the key by which an outcome's values are compared. For cBioPortal's "1:DECEASED" it is "1"."""
    match = _CODED.fullmatch(cell)
    return match["code"] if match else value_key(cell)


def _read_column(table: Table, column: str, outcome: OutcomeRule, notes: list[str]) -> list[float]:
    cells = table.column(column)
    counts = count_values(cells)
    by_label = {value_key(match["label"]): match["code"] for match in map(_CODED.fullmatch, counts) if match}
    yes, no, competing = (
        {by_label.get(value_key(word), _code(word)) for word in values}
        for values in (outcome.yes, outcome.no, outcome.competing)
    )
    keys = set(map(_code, counts))
    if not yes and not competing and keys == {"1", "2"}:
        raise MdocError(
            f"{table.name}: {column} is coded 1 and 2: say which is the event with --yes 2 or --yes 1"
        )
    if yes & keys and not no and not competing and len(keys - yes) == 1:
        no = keys - yes
    meaning = dict.fromkeys(keys, COMPETING) if ALL_OTHERS in competing else {}
    if not yes & keys & _NO_EVENT:  # if the user calls a word such as "alive" the event, assume no word
        # Once the user has named the event, a "1" may mean anything.
        meaning |= dict.fromkeys(_NO_EVENT, 0.0) | dict.fromkeys(YES - {"1"} if yes & keys else _EVENT, 1.0)
    meaning |= dict.fromkeys(no, 0.0) | dict.fromkeys(competing, COMPETING) | dict.fromkeys(yes, 1.0)
    events = {cell: meaning.get(_code(cell), np.nan) for cell in set(cells)}
    for record, cell in zip(table.records, cells, strict=True):
        if cell in counts and np.isnan(events[cell]):
            raise MdocError(
                f'{table.where(record)}: {column} "{cell}" is neither yes nor no: correct it, name the event '
                "with --yes and other causes with --competing, or list the outcome's values in the study file"
            )
    for kind, code in (("event", 1), ("competing event", COMPETING)):
        if named := sorted(f'"{cell}"' for cell, event in events.items() if event == code):
            notes.append(f"The {kind} is {' or '.join(named)} under {column}.")
    return [events[cell] for cell in cells]


def name_event(table: Table, name: str, outcome: OutcomeRule, events: Floats) -> str:
    """Return the words that follow "Risk of" in a title.

    The header does not always serve: "Status" says nothing, and "alive" would say the opposite.
    """
    if outcome.label or outcome.columns != (name,):  # the study file has named it
        return outcome.label or name
    cells = sorted(set(compress(table.column(name), events == 1)))
    keys = {value_key(_CODED.sub(r"\g<label>", cell)) for cell in cells}
    if keys <= _DEATH and not (events == COMPETING).any():  # with competing events, it is one kind of death
        return "death"
    affirmed = all(key in YES or (key.isdecimal() and key not in NO) for key in keys)
    has_causes = any(
        _code(cell) not in _NO_EVENT for cell in compress(table.column(name), events == COMPETING)
    )
    if affirmed and not has_causes and _VAGUE.isdisjoint(header_words(name).split()):
        return name
    more = " and others" if len(cells) > 3 else ""
    return f"the event ({name} = {' or '.join(cells[:3]) or 'empty'}{more})"


def refuse_ambiguous_header(table: Table, outcome: OutcomeRule) -> None:
    """Raise MdocError for a header such as "censored", under which 1 may mean that there was no event."""
    for column in outcome.columns:
        keys = set(map(value_key, count_values(table.column(column))))
        named = keys & set(map(value_key, outcome.yes))
        if _OPPOSITE.intersection(header_words(column).split()) and keys & YES and not named:
            raise MdocError(
                f'{table.name}: "{min(keys & YES)}" under {column} may mean that there was no event: '
                "name the event's value with --yes"
            )


def time_columns(table: Table, time: str) -> list[str]:
    """Return the columns in `--time`. There can be several: TCGA has one each for the dead and living."""
    return [time] if table.find(time) is not None else [name.strip() for name in time.split(",")]


def read_times(table: Table, time: str, study: StudyFile) -> Floats:
    """Return each row's time, from the first of the time columns that it fills in."""
    times = np.full(len(table.records), np.nan)
    for column in time_columns(table, time):
        times = np.where(np.isnan(times), _read_time_column(table, column, study), times)
    return times


def _read_time_column(table: Table, column: str, study: StudyFile) -> Floats:
    # Only the values count here: "months from the date of surgery" is a length of time.
    if looks_like_dates("", count_values(table.column(column))) and not headers(table, [column]) & headers(
        table, study.keep
    ):
        raise MdocError(
            f"{table.name}: {column} holds dates: give --time a column with the length of follow-up, or name "
            "this one in --keep if it is that"
        )
    times = np.array(read_numbers(table, column), dtype=float)
    if (times < 0).any():
        row = int(np.argmax(times < 0))
        raise MdocError(f"{table.where(table.records[row])}: {column} {times[row]:g} is negative: correct it")
    return times


def time_unit(study: StudyFile, column: str) -> Unit | None:
    """Return the study's unit, or the one in the column's name. It is never guessed from the values."""
    named = [unit for unit in PER_YEAR if unit in header_words(column).split()]
    return study.unit or (named[0] if len(named) == 1 else None)
