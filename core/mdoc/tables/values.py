"""A column as numbers or dates. What a cell leaves open, its neighbours settle, or it is refused."""

from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import date
from typing import TypeVar

from mdoc.errors import MdocError
from mdoc.tables.cells import date_readings, is_missing, number_readings, settled
from mdoc.tables.table import Record, Table

_Value = TypeVar("_Value")
_NO_NUMBER = "is not a number"
_WHICH_MARK = "may have a decimal comma or a thousands mark: use a point, and no thousands marks"
_NO_DATE = "is not a date with a four-digit year: write it like 2024-01-31"
_WHICH_ORDER = "may have the day or the month first: write it like 2024-01-31"


def read_numbers(table: Table, column: str, missing: Collection[str] = ()) -> list[float | None]:
    """A column's numbers, with a decimal point or comma. None where a cell is missing, or among `missing`."""
    cells = set(table.column(column)).difference(missing)
    readings = {cell: number_readings(cell) for cell in cells if not is_missing(cell)}
    numbers = {cell: next(iter(reading.values())) for cell, reading in readings.items() if reading}
    # Beside 45%, a bare 45 may be as much, or a hundred times more. Beside -1, (2) may be a guess at 2.
    signs = {cell: "%" in cell for cell, number in numbers.items() if number}
    _refuse_mixed(table, column, signs, "write % in every cell or in none")
    leading = {cell: cell.startswith(("-", "\u2212")) for cell, number in numbers.items() if number < 0}
    _refuse_mixed(table, column, leading, "write all that is negative in one way")
    in_column = settled(readings.values())

    def decimal_mark(record: Record, cell: str) -> str | None:
        marks = in_column or table.decimal_marks
        if "." in cell and marks != {","}:
            return "."
        if "." in cell and record.sheet:  # typed with a thousands mark, or a number of the workbook's own
            return "." if in_column else None
        return _only(marks)

    return list(_values(table, column, readings, decimal_mark, _NO_NUMBER, _WHICH_MARK))


def read_dates(table: Table, column: str) -> list[date | None]:
    """A column's dates, and None where a cell is missing. Day and month come in one order throughout."""
    readings = {cell: date_readings(cell) for cell in set(table.column(column)) if not is_missing(cell)}
    order = _only(settled(readings.values()) - {"named"})
    return list(_values(table, column, readings, lambda *_: order, _NO_DATE, _WHICH_ORDER))


def _only(conventions: set[str]) -> str | None:
    return next(iter(conventions)) if len(conventions) == 1 else None


def _values(
    table: Table,
    column: str,
    readings: Mapping[str, Mapping[str, _Value]],
    settle: Callable[[Record, str], str | None],
    unreadable: str,
    ambiguous: str,
) -> Iterator[_Value | None]:
    """Each row's value. `settle` names the convention for a cell whose readings differ, if it can."""
    for record, cell in zip(table.records, table.column(column), strict=True):
        reading = readings.get(cell)
        if reading is None:
            yield None
        elif len(values := set(reading.values())) == 1:
            yield values.pop()
        elif reading and (convention := settle(record, cell)):
            yield reading[convention]
        else:
            cause = ambiguous if reading else unreadable
            raise MdocError(f'{table.where(record)}: {column} "{cell}" {cause}')


def _refuse_mixed(table: Table, column: str, marked: Mapping[str, bool], remedy: str) -> None:
    """If only some of these cells have a mark, name the first of the rarer kind."""
    if len(set(marked.values())) < 2:
        return
    rows = list(zip(table.records, table.column(column), strict=True))
    kinds = ([row for row in rows if marked.get(row[1]) is mark] for mark in (False, True))
    (record, odd), (_, usual) = (kind[0] for kind in sorted(kinds, key=len))
    raise MdocError(f'{table.where(record)}: {column} "{odd}" stands among values like "{usual}": {remedy}')
