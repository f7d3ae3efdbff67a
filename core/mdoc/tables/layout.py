"""Find the table in a grid of cells: its header, its rows, and the titles and footnotes around them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.tables.cells import looks_like_number
from mdoc.tables.table import MAX_CELLS, Table, TableRow, name_key

HEADER_WITHIN = 50  # rows that are not empty
_UNIT = re.compile(r"-*|[(\[]\D*[)\]]")  # a row of them may follow the header
_INVISIBLE = "\ufeff\u200b\u200e\u200f"


def find_table(name: str, grid: Iterable[Sequence[str]], expected: set[str], sheet: str = "") -> Table:
    """Return the table in a grid. `expected` holds the `name_key`s of columns that mark its header."""
    rows = [
        TableRow(number, tuple(map(_clean, row)), sheet) for number, row in enumerate(grid, 1) if any(row)
    ]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        return Table(name, (), ())
    start = _count_comments(rows)
    start += _header_position(rows[start : start + HEADER_WITHIN], expected)
    skipped, header, body = rows[:start], rows[start].cells, rows[start + 1 :]
    names = header
    if extra := _count_tcga_headers(body):
        skipped, names, body = (
            skipped + body[:extra],
            _distinct_names(header, rows[:start] + body[:extra]),
            body[extra:],
        )
    end = len(body)
    while end and _is_footnote(body, end - 1, header):
        end -= 1
    body, footnotes = body[:end], body[end:]
    if body and all(map(_UNIT.fullmatch, body[0].cells)):
        skipped.append(body.pop(0))
    body = [row for row in body if row.cells != header]  # pasted lists repeat the header
    for row in body:
        if not sheet and any(row.cells[len(header) :]):
            raise MdocError(
                tr(
                    "{file}, row {row} has more cells than the header: "
                    "quote any cell that holds the separator",
                    file=name,
                    row=row.number,
                )
            )
    columns, records = _filled_columns(name, names, body)
    notes = tuple(" ".join(filter(None, row.cells)) for row in skipped + footnotes)
    return Table(name, columns, records, notes, tuple(footnotes), (rows[start],))


def _clean(cell: str) -> str:
    cell = cell.strip().strip(_INVISIBLE).strip()
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell  # as csv_bytes protects text


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def _count_comments(rows: list[TableRow]) -> int:
    """Count the comment rows that cBioPortal puts above its header.

    Each starts with # and fills several columns. One such row alone is a header whose first column is named
    #.
    """
    count = next((i for i, row in enumerate(rows) if not row.cells[0].startswith("#")), 0)
    wide = sum(_filled(row.cells) > 1 for row in rows[:count])
    return count if wide > 1 and not any(map(looks_like_number, rows[count].cells)) else 0


def _count_tcga_headers(body: list[TableRow]) -> int:
    """Count the extra header rows of a TCGA file: one of longer names, and one of CDE_IDs."""
    return next(
        (i for i, row in enumerate(body[:2], 1) if any(c.startswith("CDE_ID:") for c in row.cells)), 0
    )


def _distinct_names(header: tuple[str, ...], other_headers: list[TableRow]) -> tuple[str, ...]:
    """Return the header, adding to each repeated name its name in TCGA's other header, or its position."""
    wide = [row.cells for row in other_headers if len(row.cells) == len(header)]
    others = wide[-2] if len(wide) > 1 else header
    names, pairs = Counter(header), Counter(zip(header, others, strict=True))
    return tuple(
        name if names[name] == 1 else f"{name} ({other if pairs[name, other] == 1 else position})"
        for position, (name, other) in enumerate(zip(header, others, strict=True), 1)
    )


def _header_position(rows: list[TableRow], expected: set[str]) -> int:
    """Find the first row that names the most expected columns and is about as full as any other."""
    # Go by the second fullest row, since the fullest may hold stray cells.
    full = max(2, sorted(_filled(row.cells) for row in rows)[-2:][0])
    merits = [
        (len(expected.intersection(map(name_key, row.cells))), _filled(row.cells) >= 0.75 * full)
        for row in rows
    ]
    return merits.index(max(merits))


def _is_footnote(body: list[TableRow], position: int, header: tuple[str, ...]) -> bool:
    """Whether a row at the end is a total or a sentence, and not an unfinished row with only a name in it."""
    row = body[position]
    text = next(filter(None, row.cells))
    if name_key(text).rstrip(":") in ("total", "totals", "grandtotal"):
        return True
    is_file_name = re.search(r"\.\w{3,4}$", text)
    if _filled(row.cells) > 1 or _filled(header) < 2 or " " not in text or is_file_name:
        return False
    if re.search(r"[:=]|^\W|\w{3}\.$", text):
        return True
    column, above = row.cells.index(text), body[max(0, position - HEADER_WITHIN) : position]
    full_rows = [other for other in above if _filled(other.cells) > 1]
    most_words = max(
        (len("".join(other.cells[column : column + 1]).split()) for other in full_rows), default=0
    )
    # Empty rows were dropped, so they show as a jump in the row numbers.
    after_a_gap = False
    if full_rows:
        rows_kept = len(above) - above.index(full_rows[-1])
        after_a_gap = row.number - full_rows[-1].number > rows_kept
    return after_a_gap or len(text.split()) > most_words + 1


def _filled_columns(
    name: str, header: tuple[str, ...], body: list[TableRow]
) -> tuple[tuple[str, ...], tuple[TableRow, ...]]:
    """Return the column names and the rows, all of one length, without the columns that are empty."""
    grid = (header, *(row.cells for row in body))
    used = sorted({i for cells in grid for i, cell in enumerate(cells) if cell})
    if len(used) * len(body) > MAX_CELLS:
        raise MdocError(
            tr(
                "{file} has over {most:,} cells: keep only the rows and columns you need",
                file=name,
                most=MAX_CELLS,
            )
        )

    def pick(cells: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(cells[i] if i < len(cells) else "" for i in used)

    names = (" ".join(cell.split()) or f"column {i + 1}" for i, cell in zip(used, pick(header), strict=True))
    return tuple(names), tuple(TableRow(row.number, pick(row.cells), row.sheet) for row in body)
