"""The cells of an Excel workbook, as the text that they stand for."""

import io
import re
import warnings
import zipfile
from datetime import datetime, time

import openpyxl

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.tables.table import MAX_CELLS

MAX_UNPACKED_BYTES = 500_000_000


def read_sheets(data: bytes, name: str) -> dict[str, list[list[str]]]:
    """Return the rows of each visible sheet, by its title."""
    too_large = MdocError(
        tr("{file} is too large: keep only the sheets, rows and columns you need", file=name)
    )
    sheets: dict[str, list[list[str]]] = {}
    cells = 0
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise too_large
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and drop-downs
            for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                if sheet.sheet_state != "visible":
                    continue
                sheet.reset_dimensions()  # some programs record them wrongly
                rows = sheets[sheet.title] = []
                for row in sheet.iter_rows():
                    cells += len(row) + 1
                    if cells > MAX_CELLS:
                        raise too_large
                    rows.append(["" if c.value is None else _text(c.value, c.number_format) for c in row])
    except MdocError:
        raise
    except Exception as error:  # openpyxl lets its zip, XML and look-up errors through as they come
        raise MdocError(
            tr("{file} is damaged, or no Excel workbook: save it again as .xlsx or CSV", file=name)
        ) from error
    return sheets


def _text(value: object, number_format: str | None) -> str:
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if float(value).is_integer():
        padded = re.fullmatch("0+", number_format or "")  # an id that is shown as 007
        return str(int(value)).zfill(padded.end() if padded else 0)
    return repr(value)
