"""Write tables in which text stays text: a spreadsheet never runs a cell as a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from mdoc.files import write_atomically
from mdoc.tables.cells import looks_like_number


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A workbook if the name ends in .xlsx, and CSV otherwise."""
    encode = xlsx_bytes if path.suffix.lower() == ".xlsx" else csv_bytes
    write_atomically(path, encode(columns, rows))


def csv_bytes(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8, with the byte-order mark that Excel needs if any letter is not ASCII."""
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
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Table")

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        value = ILLEGAL_CHARACTERS_RE.sub(" ", value)
        if not value.startswith(("=", "#")):  # only these would become a formula or an error
            return value or None
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"
        return text

    for row in chain([columns], rows):
        sheet.append([cell(value) for value in row])
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()
