"""Write tables in which text stays text: a spreadsheet never runs a cell as a formula."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from mdoc.files import write_atomically
from mdoc.tables.cells import looks_like_number
from mdoc.tables.table import TableRow

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # a workbook cannot hold them


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a workbook if the name ends in .xlsx, and otherwise a CSV file."""
    encode = xlsx_bytes if path.suffix.lower() == ".xlsx" else csv_bytes
    write_atomically(path, encode(columns, rows))


def csv_bytes(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Return a CSV file in UTF-8, with the byte-order mark that Excel needs if any letter is not ASCII."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_protect, row) for row in chain([columns], rows))
    text = buffer.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _protect(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip()
    formula = len(text) > 1 and text[0] in "=+-@" and not looks_like_number(text)
    return f"'{text}" if formula else value


def xlsx_bytes(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Return a workbook of one sheet."""
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Table")
    for row in chain([columns], rows):
        sheet.append(
            [_fill(WriteOnlyCell(sheet), value) if isinstance(value, str) else value for value in row]
        )
    return _saved(workbook)


def extend_workbook(data: bytes, added: Mapping[TableRow, Sequence[object]], notes: Sequence[str]) -> bytes:
    """Return the workbook with cells added to the right of these rows, and with the notes on a new sheet.

    Its own cells keep their sheet, place, type and format. A formula becomes the value that it showed.
    """
    from openpyxl import load_workbook  # slow to import

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and drop-downs
        workbook = load_workbook(io.BytesIO(data), data_only=True)
    widths = {title: _used_width(workbook[title]) for title in {record.sheet for record in added}}
    for record, values in added.items():
        for column, value in enumerate(values, widths[record.sheet] + 1):
            cell = _fill(workbook[record.sheet].cell(record.number, column), value)
            cell.number_format = "General"  # an empty cell may be formatted as a date
    sheet = workbook.create_sheet("Notes")
    for number, note in enumerate(notes, 1):
        _fill(sheet.cell(number, 1), note)
    return _saved(workbook)


def _used_width(sheet: Any) -> int:
    """The last column that holds a value or is part of a merged cell. Formatting alone does not count."""
    filled = (cell.column for row in sheet.iter_rows() for cell in row if cell.value is not None)
    return int(max(chain(filled, (merged.max_col for merged in sheet.merged_cells.ranges))))


def _fill(cell: Any, value: object) -> Any:
    """Put the value into an openpyxl cell, so that text never becomes a formula or an error."""
    cell.value = _CONTROL_CHARACTERS.sub(" ", value) or None if isinstance(value, str) else value
    if isinstance(cell.value, str):
        cell.data_type = "s"
    return cell


def _saved(workbook: Any) -> bytes:
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()
