"""Find the table in a CSV file or a workbook: its separator, its sheet, its header and its last row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from mdoc.errors import MdocError
from mdoc.tables.table import Record, Table, name_key

ALL_SHEETS = "*"
MAX_BYTES = 50_000_000
MAX_CELLS = 10_000_000
_HEADER_WITHIN = 50  # rows that are not empty
_UNIT = re.compile(r"-*|[(\[]\D*[)\]]")  # a row of them may follow the header
_INVISIBLE = "\ufeff\u200b\u200e\u200f"


def read_table(
    source: Path | bytes, *, name: str = "", sheet: str | None = None, expect: Collection[str] = ()
) -> Table:
    """Read a CSV file or an Excel workbook.

    `expect` names columns that help to find the header and the sheet; none of them is required.
    `sheet=ALL_SHEETS` stacks the sheets that have the same columns. `name` is for messages.
    """
    if isinstance(source, Path):
        name = name or source.name
        with source.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    name = name or "the table"
    if len(source) > MAX_BYTES:
        raise MdocError(f"{name} is over {MAX_BYTES // 10**6} MB: keep only the rows and columns you need")
    if source.startswith(b"\xd0\xcf\x11\xe0"):
        raise MdocError(f"{name} is an old or password-protected workbook: save it as plain .xlsx or CSV")
    expected = {name_key(column) for column in expect}
    if source.startswith(b"PK\x03\x04"):
        from mdoc.tables.workbook import read_sheets  # openpyxl is slow to import

        sheets = read_sheets(source, name, MAX_CELLS)
        tables = {title: _table(name, rows, expected, title) for title, rows in sheets.items()}
        table = _choose(name, tables, sheet, expected)
    else:
        table = _table(name, _csv_rows(source, name), expected)
    if not table.records:
        raise MdocError(f"{name} has no rows of data under a header")
    return table


def _csv_rows(data: bytes, name: str) -> list[list[str]]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MdocError(f'{name}, row {line}: not UTF-8 text: save it as "CSV UTF-8" or .xlsx') from None

    def split(separator: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)

    def regularity(separator: str) -> tuple[int, int]:
        filled = islice(filter(any, split(separator)), _HEADER_WITHIN)
        widths = Counter(len(row) for row in filled if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    try:
        rows = list(split(max(",;\t|", key=regularity)))
    except csv.Error as error:
        raise MdocError(f"{name} is not a table ({error}): look for a quote that is not closed") from None
    if text.count('"') % 2:  # a stray quote that opens a cell swallows every row below it
        for number, row in enumerate(rows, 1):
            if any("\n" in cell or "\r" in cell for cell in row):
                raise MdocError(f"{name}, row {number}: a quote is not closed: close or remove it")
    return rows


def _clean(cell: str) -> str:
    cell = cell.strip().strip(_INVISIBLE).strip()
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell  # as csv_bytes protects text


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def _table(name: str, grid: Iterable[Sequence[str]], expected: set[str], sheet: str = "") -> Table:
    rows = [Record(number, tuple(map(_clean, row)), sheet) for number, row in enumerate(grid, 1) if any(row)]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        return Table(name, (), ())
    start, end = _header_position(rows[:_HEADER_WITHIN], expected), len(rows)
    header = rows[start].cells
    while end > start + 1 and _is_footnote(rows[end - 1].cells, header):
        end -= 1
    first = start + 1 + (end > start + 1 and all(map(_UNIT.fullmatch, rows[start + 1].cells)))
    notes = [" ".join(filter(None, row.cells)) for row in rows[:start] + rows[start + 1 : first] + rows[end:]]
    table = Table(name, (), (), tuple(notes), tuple(rows[end:]))
    body = [row for row in rows[first:end] if row.cells != header]  # pasted lists repeat the header
    for row in body:
        if not sheet and any(row.cells[len(header) :]):
            raise MdocError(
                f"{table.where(row)} has more cells than the header: quote any cell that holds the separator"
            )
    used = sorted({i for row in (rows[start], *body) for i, cell in enumerate(row.cells) if cell})
    if len(used) * len(body) > MAX_CELLS:
        raise MdocError(f"{name} has over {MAX_CELLS:,} cells: keep only the rows and columns you need")

    def pick(cells: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(cells[i] if i < len(cells) else "" for i in used)

    columns = (
        " ".join(cell.split()) or f"column {i + 1}" for i, cell in zip(used, pick(header), strict=True)
    )
    records = (Record(row.number, pick(row.cells), sheet) for row in body)
    return replace(table, columns=tuple(columns), records=tuple(records))


def _header_position(rows: list[Record], expected: set[str]) -> int:
    """The first row that names the most expected columns, or else the first that is about as full as any."""
    full = max(2, sorted(_filled(row.cells) for row in rows)[-2:][0])  # the fullest may hold stray cells
    merits = [
        (len(expected.intersection(map(name_key, row.cells))), _filled(row.cells) >= 0.75 * full)
        for row in rows
    ]
    return merits.index(max(merits))


def _is_footnote(cells: tuple[str, ...], header: tuple[str, ...]) -> bool:
    first = next(filter(None, cells))
    file_name = re.search(r"\.\w{3,4}$", first)
    sentence = _filled(cells) == 1 and _filled(header) > 1 and " " in first and not file_name
    return sentence or name_key(first).rstrip(":") in ("total", "totals", "grandtotal")


def _choose(name: str, tables: dict[str, Table], sheet: str | None, expected: set[str]) -> Table:
    if sheet not in (None, ALL_SHEETS):
        for title, table in tables.items():
            if name_key(title) == name_key(sheet or ""):
                return table
        raise MdocError(f'{name} has no sheet "{sheet}": it has {", ".join(tables)}')
    keys = {title: set(map(name_key, table.columns)) for title, table in tables.items() if table.records}
    if not keys:
        return Table(name, (), ())
    main = max(keys, key=lambda t: (len(keys[t] & expected), len(keys[t]) * len(tables[t].records)))
    alike = [title for title in keys if 2 * len(keys[title] & keys[main]) > len(keys[title] | keys[main])]
    if len(alike) > 1 and sheet is None:
        raise MdocError(f"{name}: the sheets {', '.join(alike)} hold the same kind of table: choose one")
    columns = tables[main].columns
    records: list[Record] = []
    for title in alike:
        part = replace(tables[title], name=f"{name}, sheet {title}")
        if part.columns == columns:
            records += part.records
            continue
        for column in part.columns:
            replace(tables[main], name=f"{name}, sheet {main}").index(column)
        order = [part.index(column) for column in columns]
        records += (replace(row, cells=tuple(row.cells[i] for i in order)) for row in part.records)
    notes = [note for title in alike for note in tables[title].notes]
    notes += [f"the sheet {title}" for title in keys if title not in alike]
    footnotes = tuple(row for title in alike for row in tables[title].footnotes)
    return Table(name, columns, tuple(records), tuple(dict.fromkeys(notes)), footnotes)
