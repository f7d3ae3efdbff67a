"""A column as numbers or dates. What a cell leaves open, its neighbours settle, or it is refused."""

from collections.abc import Collection
from datetime import date

from mdoc.errors import MdocError
from mdoc.tables.cells import date_readings, is_missing, number_readings, settled
from mdoc.tables.table import Record, Table

_AMBIGUOUS = "may have a decimal comma or a thousands mark: use a point, and no thousands marks"


def read_numbers(table: Table, column: str, missing: Collection[str] = ()) -> list[float | None]:
    """A column's numbers, with a decimal point or comma, and None where a cell is missing."""
    cells = table.column(column)
    readings = {cell: number_readings(cell) for cell in set(cells) if not is_missing(cell, missing)}
    _refuse_mixed_percentages(table, column, {cell for cell in readings if any(readings[cell].values())})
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


def _refuse_mixed_percentages(table: Table, column: str, numbers: Collection[str]) -> None:
    """Beside 45%, a bare 45 may be as much, or a hundred times more."""
    if len({cell.endswith("%") for cell in numbers}) < 2:
        return
    rows = [row for row in zip(table.records, table.column(column), strict=True) if row[1] in numbers]
    kinds = ([row for row in rows if row[1].endswith("%") is signed] for signed in (False, True))
    (record, odd), (_, usual) = (kind[0] for kind in sorted(kinds, key=len))
    raise MdocError(
        f'{table.where(record)}: {column} "{odd}" stands among values like "{usual}": '
        "write % in every cell or in none"
    )
