"""Find the table in a grid of cells: its header, its rows, and the titles and footnotes around them."""

import re
from collections.abc import Iterable, Sequence

from mdoc.errors import MdocError
from mdoc.tables.table import MAX_CELLS, Record, Table, name_key

HEADER_WITHIN = 50  # rows that are not empty
_UNIT = re.compile(r"-*|[(\[]\D*[)\]]")  # a row of them may follow the header
_INVISIBLE = "\ufeff\u200b\u200e\u200f"


def find_table(name: str, grid: Iterable[Sequence[str]], expected: set[str], sheet: str = "") -> Table:
    """`expected` holds the keys of columns that would mark the header."""
    rows = [Record(number, tuple(map(_clean, row)), sheet) for number, row in enumerate(grid, 1) if any(row)]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        return Table(name, (), ())
    start = _header_position(rows[:HEADER_WITHIN], expected)
    skipped, header, body = rows[:start], rows[start].cells, rows[start + 1 :]
    end = len(body)
    while end and _is_footnote(body[end - 1].cells, header):
        end -= 1
    body, footnotes = body[:end], body[end:]
    if body and all(map(_UNIT.fullmatch, body[0].cells)):
        skipped.append(body.pop(0))
    body = [row for row in body if row.cells != header]  # pasted lists repeat the header
    for row in body:
        if not sheet and any(row.cells[len(header) :]):
            raise MdocError(
                f"{name}, row {row.number} has more cells than the header: "
                "quote any cell that holds the separator"
            )
    columns, records = _filled_columns(name, header, body)
    notes = tuple(" ".join(filter(None, row.cells)) for row in skipped + footnotes)
    return Table(name, columns, records, notes, tuple(footnotes))


def _clean(cell: str) -> str:
    cell = cell.strip().strip(_INVISIBLE).strip()
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell  # as csv_bytes protects text


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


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


def _filled_columns(
    name: str, header: tuple[str, ...], body: list[Record]
) -> tuple[tuple[str, ...], tuple[Record, ...]]:
    """The names and the rows, all of one length, without the columns that hold nothing at all."""
    grid = (header, *(row.cells for row in body))
    used = sorted({i for cells in grid for i, cell in enumerate(cells) if cell})
    if len(used) * len(body) > MAX_CELLS:
        raise MdocError(f"{name} has over {MAX_CELLS:,} cells: keep only the rows and columns you need")

    def pick(cells: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(cells[i] if i < len(cells) else "" for i in used)

    names = (" ".join(cell.split()) or f"column {i + 1}" for i, cell in zip(used, pick(header), strict=True))
    return tuple(names), tuple(Record(row.number, pick(row.cells), row.sheet) for row in body)
