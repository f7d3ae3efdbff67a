"""A column as numbers or dates. What a cell leaves open, its neighbours settle, or it is refused."""

from collections.abc import Collection, Mapping
from datetime import date

from mdoc.errors import MdocError
from mdoc.tables.cells import date_readings, is_missing, number_readings, settled
from mdoc.tables.table import Record, Table

_AMBIGUOUS = "may have a decimal comma or a thousands mark: use a point, and no thousands marks"


def read_numbers(table: Table, column: str, missing: Collection[str] = ()) -> list[float | None]:
    """A column's numbers, with a decimal point or comma, and None where a cell is missing."""
    cells = table.column(column)
    readings = {cell: number_readings(cell) for cell in set(cells) if not is_missing(cell, missing)}
    numbers = {cell: next(iter(reading.values())) for cell, reading in readings.items() if reading}
    # Beside 45%, a bare 45 may be as much, or a hundred times more. Beside -1, (2) may be a guess at 2.
    signs = {cell: "%" in cell for cell, number in numbers.items() if number}
    _refuse_mixed(table, column, signs, "write % in every cell or in none")
    leading = {cell: cell.startswith(("-", "\u2212")) for cell, number in numbers.items() if number < 0}
    _refuse_mixed(table, column, leading, "write all that is negative in one way")
    marks = own = settled(readings.values())
    if not marks and any(len(set(reading.values())) > 1 for reading in readings.values()):
        marks = table.decimal_marks

    def read(record: Record, cell: str) -> float | None:
        if cell not in readings:
            return None
        reading = readings[cell]
        if len(set(reading.values())) == 1:
            return next(iter(reading.values()))
        either = bool(record.sheet) and "." in cell  # a workbook's own numbers always use "."
        if reading and "." in cell and (marks != {","} or (either and own)):
            return reading["."]
        if reading and len(marks) == 1 and not either:
            return reading[next(iter(marks))]
        cause = _AMBIGUOUS if reading else "is not a number"
        raise MdocError(f'{table.where(record)}: {column} "{cell}" {cause}')

    return [read(record, cell) for record, cell in zip(table.records, cells, strict=True)]


def read_dates(table: Table, column: str, missing: Collection[str] = ()) -> list[date | None]:
    """A column's dates, and None where a cell is missing. Day and month come in one order throughout."""
    cells = table.column(column)
    readings = {cell: date_readings(cell) for cell in set(cells) if not is_missing(cell, missing)}
    orders = settled(readings.values()) - {"named"}

    def read(record: Record, cell: str) -> date | None:
        if cell not in readings:
            return None
        reading = readings[cell]
        if len(set(reading.values())) == 1:
            return next(iter(reading.values()))
        if reading and len(orders) == 1:
            return reading[next(iter(orders))]
        cause = "may have the day or the month first" if reading else "is not a date with a four-digit year"
        raise MdocError(f'{table.where(record)}: {column} "{cell}" {cause}: write it like 2024-01-31')

    return [read(record, cell) for record, cell in zip(table.records, cells, strict=True)]


def _refuse_mixed(table: Table, column: str, marked: Mapping[str, bool], remedy: str) -> None:
    """If only some of these cells have a mark, name the first of the rarer kind."""
    if len(set(marked.values())) < 2:
        return
    rows = list(zip(table.records, table.column(column), strict=True))
    kinds = ([row for row in rows if marked.get(row[1]) is mark] for mark in (False, True))
    (record, odd), (_, usual) = (kind[0] for kind in sorted(kinds, key=len))
    raise MdocError(f'{table.where(record)}: {column} "{odd}" stands among values like "{usual}": {remedy}')
