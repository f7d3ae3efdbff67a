"""Which subgroups a report gives its results for."""

import numpy as np

from mdoc.stats.metrics import Bools, Floats
from mdoc.tables import Table, is_missing, try_numbers
from mdoc_training.cohort.reading.hints import MAX_GRADES, header_words
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reading.study import value_key
from mdoc_training.report.subgroups import divide

_USUAL = {"age", "sex", "gender", "ethnicity", "race"}
_MOST_USUAL = 4


def subgroups_of(cohort: Cohort) -> dict[str, dict[str, Bools]]:
    """Return the rows of each subgroup, by column and then by value.

    The columns are the study's `subgroups`, or else age, sex and the like, or else the first two predictors.
    Stacked sheets, and groups as few as hospitals, are subgroups too.
    """
    table, study = cohort.table, cohort.study
    usual = [
        name
        for name in table.columns
        if _USUAL & set(header_words(name).split()) and name not in table.repeated_columns
    ]
    names = list(study.subgroups or usual[:_MOST_USUAL] or cohort.names[:2])
    if study.group and cohort.groups is not None and cohort.bootstrap_groups is None:
        names.append(study.group)
    columns = {study.rule_for(name).label or name: _values(table, name) for name in names}
    columns.setdefault("sheet", [record.sheet for record in table.records])
    divided = {name: divide(cells, cohort.bootstrap_groups) for name, cells in columns.items()}
    return {name: subgroups for name, subgroups in divided.items() if len(subgroups) > 1}


def _values(table: Table, name: str) -> list[str] | Floats:
    """Return measurements as numbers, with NaN for a cell such as "about 60". Return others as text."""
    numbers = [number if isinstance(number, float) else np.nan for number in try_numbers(table, name)]
    known = [number for number in numbers if not np.isnan(number)]
    if len(set(known)) > MAX_GRADES and 2 * len(known) > len(numbers):
        return np.array(numbers)
    return _one_spelling(table.column(name))


def _one_spelling(cells: list[str]) -> list[str]:
    """Return the cells with one spelling for each value, such as "Male" and "male", and "NA" emptied."""
    spellings: dict[str, str] = {}
    tidy = {
        cell: spellings.setdefault(value_key(cell), cell)
        for cell in dict.fromkeys(cells)
        if not is_missing(cell)
    }
    return [tidy.get(cell, "") for cell in cells]
