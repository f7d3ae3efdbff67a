"""A table of text cells that remembers where each row came from."""

import difflib
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from mdoc.errors import MdocError
from mdoc.tables.cells import number_readings, settled

MAX_CELLS = 10_000_000


def name_key(name: str) -> str:
    """Return a name without case or word breaks, so that "WL mask", "wl_mask" and "wl-mask" are equal."""
    return re.sub(r"[\s_]+|(?<=\w)[-\u2013](?=\w)", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True, slots=True)
class TableRow:
    """One row of a table, and where it stood in the file."""

    number: int  # as a spreadsheet shows it
    cells: tuple[str, ...]  # one for each column, stripped; "" where empty
    sheet: str = ""


@dataclass(frozen=True)
class Table:
    """Named columns of text. `name` is the file's, for messages."""

    name: str
    columns: tuple[str, ...]
    records: tuple[TableRow, ...]
    notes: tuple[str, ...] = ()  # what was not read as data: titles, footnotes, other sheets
    footnotes: tuple[TableRow, ...] = ()  # the rows skipped at the end, with their cells as written
    headers: tuple[TableRow, ...] = ()  # the header row of each sheet that was read, as written

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks of the cells that can be read in only one way."""
        return settled(map(number_readings, {cell for record in self.records for cell in record.cells}))

    def find(self, column: str) -> int | None:
        """Return the position of a column, whatever its letter case and spacing, or None if it is absent."""
        key = name_key(column)
        found = [i for i, name in enumerate(self.columns) if name == column] or [
            i for i, name in enumerate(self.columns) if name_key(name) == key
        ]
        if len(found) > 1:
            raise MdocError(f'{self.name}: {len(found)} columns are named "{column}": rename all but one')
        return found[0] if found else None

    @property
    def repeated_columns(self) -> list[str]:
        """The names that stand over more than one column, and so cannot be asked for."""
        return [name for name, count in Counter(self.columns).items() if count > 1]

    def index(self, column: str) -> int:
        """Like `find`, but an absent column raises an error that suggests another."""
        position = self.find(column)
        if position is None:
            near = difflib.get_close_matches(column, self.columns, n=1)
            hint = f'did you mean "{near[0]}"?' if near else f"it has {', '.join(self.columns[:40])}"
            raise MdocError(f'{self.name} has no column "{column}": {hint}')
        return position

    def column(self, column: str) -> list[str]:
        position = self.index(column)
        return [record.cells[position] for record in self.records]

    def where(self, record: TableRow) -> str:
        """Return the file, sheet and number of a row, to begin a message with."""
        sheet = f", sheet {record.sheet}" if record.sheet else ""
        return f"{self.name}{sheet}, row {record.number}"
