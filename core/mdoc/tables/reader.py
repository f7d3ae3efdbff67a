"""Read a CSV file, whatever its separator, or the sheets of a workbook that hold the table."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.tables.layout import HEADER_WITHIN, find_table
from mdoc.tables.table import Table, TableRow, name_key

ALL_SHEETS = "*"
MAX_BYTES = 50_000_000


class SeveralSheets(MdocError):
    """Several sheets hold the same kind of table. A command can add its sheet option to the message."""


def read_table(
    source: Path | bytes, *, name: str = "", sheet: str | None = None, expect: Collection[str] = ()
) -> Table:
    """Read a CSV file or an Excel workbook.

    `expect` names columns that help to find the header and the sheet; none of them is required.
    `sheet=ALL_SHEETS` stacks the sheets that have the same columns. `name` is for messages.
    """
    if isinstance(source, Path):
        name = name or source.name
        source = read_bytes(source)
    name = name or "the table"
    if len(source) > MAX_BYTES:
        raise MdocError(
            tr(
                "{file} is over {most} MB: keep only the rows and columns you need",
                file=name,
                most=MAX_BYTES // 10**6,
            )
        )
    if source.startswith(b"\xd0\xcf\x11\xe0"):
        raise MdocError(
            tr("{file} is an old or password-protected workbook: save it as plain .xlsx or CSV", file=name)
        )
    expected = {name_key(column) for column in expect}
    if source.startswith(b"PK\x03\x04"):
        from mdoc.tables.workbook import read_sheets  # openpyxl is slow to import

        sheets = read_sheets(source, name)
        tables = {title: find_table(name, rows, expected, title) for title, rows in sheets.items()}
        table = _choose_sheet(name, tables, sheet, expected)
    else:
        table = find_table(name, _csv_rows(source, name), expected)
    if not table.records:
        raise MdocError(tr("{file} has no rows of data under a header", file=name))
    return table


def read_bytes(path: Path) -> bytes:
    """Return a file's bytes. Of a file that is too large, read just enough for `read_table` to refuse it."""
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _csv_rows(data: bytes, name: str) -> list[list[str]]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MdocError(
            tr('{file}, row {row}: not UTF-8 text: save it as "CSV UTF-8" or .xlsx', file=name, row=line)
        ) from None

    def split(separator: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)

    def regularity(separator: str) -> tuple[int, int]:
        filled = islice(filter(any, split(separator)), HEADER_WITHIN)
        widths = Counter(len(row) for row in filled if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    try:
        rows = list(split(max(",;\t|", key=regularity)))
    except csv.Error as error:
        raise MdocError(
            tr("{file} is not a table ({error}): look for a quote that is not closed", file=name, error=error)
        ) from None
    if text.count('"') % 2:  # a stray quote that opens a cell swallows every row below it
        for number, row in enumerate(rows, 1):
            if any("\n" in cell or "\r" in cell for cell in row):
                raise MdocError(
                    tr("{file}, row {row}: a quote is not closed: close or remove it", file=name, row=number)
                )
    return rows


def _choose_sheet(name: str, tables: dict[str, Table], sheet: str | None, expected: set[str]) -> Table:
    """Return the named sheet, or else the one with the most expected columns and then the most cells."""
    if sheet is not None and sheet != ALL_SHEETS:
        for title, table in tables.items():
            if name_key(title) == name_key(sheet):
                return table
        raise MdocError(f'{name} has no sheet "{sheet}": it has {", ".join(tables)}')
    keys = {title: set(map(name_key, table.columns)) for title, table in tables.items() if table.records}
    if not keys:
        return Table(name, (), ())
    main = max(keys, key=lambda t: (len(keys[t] & expected), len(keys[t]) * len(tables[t].records)))
    alike = [title for title in keys if 2 * len(keys[title] & keys[main]) > len(keys[title] | keys[main])]
    if len(alike) > 1 and sheet is None:
        raise SeveralSheets(
            tr(
                "{file}: the sheets {sheets} hold the same kind of table: choose one",
                file=name,
                sheets=", ".join(alike),
            )
        )
    parts = {title: replace(tables[title], name=f"{name}, sheet {title}") for title in alike}
    records = [row for part in parts.values() for row in _in_order_of(parts[main], part)]
    notes = [note for part in parts.values() for note in part.notes]
    notes += [f"the sheet {title}" for title in keys if title not in alike]
    footnotes = [row for part in parts.values() for row in part.footnotes]
    headers = tuple(row for part in parts.values() for row in part.headers)
    return Table(
        name, parts[main].columns, tuple(records), tuple(dict.fromkeys(notes)), tuple(footnotes), headers
    )


def _in_order_of(main: Table, part: Table) -> Iterable[TableRow]:
    """Return a sheet's rows in the column order of `main`. A column that either lacks is an error."""
    if part.columns == main.columns:
        return part.records
    for column in part.columns:
        main.index(column)
    order = [part.index(column) for column in main.columns]
    return (replace(row, cells=tuple(row.cells[i] for i in order)) for row in part.records)
