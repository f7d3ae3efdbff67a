"""Read a column as numbers or dates. An ambiguous cell is read as the others are, or else refused."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from mdoc.errors import MdocError
from mdoc.tables.cells import date_readings, is_missing, number_readings, settled
from mdoc.tables.table import Table, TableRow

_Value = TypeVar("_Value")
_NO_NUMBER = "is not a number"
_WHICH_MARK = "may have a decimal comma or a thousands mark: use a point, and no thousands marks"
_NO_DATE = "is not a date with a four-digit year: write it like 2024-01-31"
_WHICH_ORDER = "may have the day or the month first: write it like 2024-01-31"


@dataclass(frozen=True)
class Unreadable:
    """Stands for a cell that could not be read. `cause` is worded to follow the cell's text."""

    cause: str


def read_numbers(table: Table, column: str, missing: Collection[str] = ()) -> list[float | None]:
    """Return a column's numbers, with None for a cell that is missing or among `missing`.

    The decimal mark may be a point or a comma. An unreadable cell raises an error that names it.
    """
    cells, numbers = table.column(column), try_numbers(table, column, missing)
    # In a column that also holds 45%, a bare 45 could mean 0.45 or 45.
    has_sign = {
        cell: "%" in cell for cell, n in zip(cells, numbers, strict=True) if isinstance(n, float) and n
    }
    odd = _odd_ones_out(cells, has_sign, "write % in every cell or in none")
    return _refuse_unreadable(
        table, column, [odd.get(cell, n) for cell, n in zip(cells, numbers, strict=True)]
    )


def try_numbers(table: Table, column: str, missing: Collection[str] = ()) -> list[float | Unreadable | None]:
    """Like `read_numbers`, but return `Unreadable` for a bad cell, and allow % in only some cells."""
    cells = table.column(column)
    readings = {
        cell: number_readings(cell) for cell in set(cells).difference(missing) if not is_missing(cell)
    }
    in_column = settled(readings.values())

    def decimal_mark(record: TableRow, cell: str) -> str | None:
        marks = in_column or table.decimal_marks
        if "." in cell and marks != {","}:
            return "."
        if "." in cell and record.sheet:  # typed with a thousands mark, or a number of the workbook's own
            return "." if in_column else None
        return _only(marks)

    # In a column that also holds -1, a (2) could mean -2 or an uncertain 2.
    negative = [cell for cell, reading in readings.items() if min(reading.values(), default=0) < 0]
    has_minus = {cell: cell.startswith(("-", "\u2212")) for cell in negative}
    odd = _odd_ones_out(cells, has_minus, "write all that is negative in one way")
    numbers = _values(table, column, readings, decimal_mark, _NO_NUMBER, _WHICH_MARK)
    return [odd.get(cell, number) for cell, number in zip(cells, numbers, strict=True)]


def read_dates(table: Table, column: str) -> list[date | None]:
    """Return a column's dates, with None for a missing cell. An unreadable cell raises an error."""
    readings = {cell: date_readings(cell) for cell in set(table.column(column)) if not is_missing(cell)}
    order = _only(settled(readings.values()) - {"named"})
    return _refuse_unreadable(
        table, column, _values(table, column, readings, lambda *_: order, _NO_DATE, _WHICH_ORDER)
    )


def _only(conventions: set[str]) -> str | None:
    return next(iter(conventions)) if len(conventions) == 1 else None


def _values(
    table: Table,
    column: str,
    readings: Mapping[str, Mapping[str, _Value]],
    settle: Callable[[TableRow, str], str | None],
    unreadable: str,
    ambiguous: str,
) -> list[_Value | Unreadable | None]:
    """Return each row's value. `settle` names the convention for an ambiguous cell, if it can."""

    def value(record: TableRow, cell: str) -> _Value | Unreadable | None:
        reading = readings.get(cell)
        if reading is None:
            return None
        if len(values := set(reading.values())) == 1:
            return values.pop()
        if reading and (convention := settle(record, cell)):
            return reading[convention]
        return Unreadable(ambiguous if reading else unreadable)

    return list(map(value, table.records, table.column(column)))


def _odd_ones_out(cells: Sequence[str], marked: Mapping[str, bool], remedy: str) -> dict[str, Unreadable]:
    """If only some of the cells in `marked` have a mark, return those of the rarer kind."""
    kinds = Counter(marked[cell] for cell in cells if cell in marked)
    if len(kinds) < 2:
        return {}
    rarer = kinds[True] < kinds[False]
    usual = next(cell for cell in cells if marked.get(cell) is (not rarer))
    cause = Unreadable(f'stands among values like "{usual}": {remedy}')
    return {cell: cause for cell, mark in marked.items() if mark is rarer}


def _refuse_unreadable(
    table: Table, column: str, values: Sequence[_Value | Unreadable | None]
) -> list[_Value | None]:
    """Return the values, or raise an error that names the first unreadable cell."""
    for record, cell, value in zip(table.records, table.column(column), values, strict=True):
        if isinstance(value, Unreadable):
            raise MdocError(f'{table.where(record)}: {column} "{cell}" {value.cause}')
    return [value for value in values if not isinstance(value, Unreadable)]
