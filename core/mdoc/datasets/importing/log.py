"""The log of an import: what became of every file, and of every outline that was not used."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from mdoc.tables import write_table

LOG_NAME = "import-log.csv"
_MOST_NAMED = 8


def some(names: Iterable[object]) -> str:
    """Return the first few names as one text, for a message."""
    distinct = [" ".join(str(name).split()) for name in dict.fromkeys(names)]
    more = f" and {len(distinct) - _MOST_NAMED} more" if len(distinct) > _MOST_NAMED else ""
    return ", ".join(distinct[:_MOST_NAMED]) + more


def tell(text: str) -> None:
    print(text, file=sys.stderr)


class ImportLog:
    """Collects what became of each file, for import-log.csv and for the warnings at the end."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._entries: dict[Path, list[str]] = defaultdict(list)
        self._warnings: dict[str, list[str]] = defaultdict(list)  # the names under each

    def name(self, file: Path) -> str:
        """Return a file's name for messages: relative to the source folder, if it is in there."""
        return (file.relative_to(self._root) if file.is_relative_to(self._root) else file).as_posix()

    def used(self, file: Path, how: str) -> None:
        self._entries[file].append(how)

    def left_out(self, file: Path, warning: str, what: str = "") -> None:
        """Record that a file, or `what` in it, was left out. `warning` is worded to follow a count."""
        self._warnings[warning].append(what or self.name(file))
        self._entries[file].append(f"left out ({warning})" + (f": {what}" if what else ""))

    def account_for(self, files: Iterable[Path], warning: str) -> None:
        """Record as left out each of these files that has no entry yet."""
        for file in files:
            if file not in self._entries:
                self.left_out(file, warning)

    def tell_warnings(self) -> None:
        for warning, names in self._warnings.items():
            tell(f"warning: {len(names)} {warning}: {some(sorted(names))}")

    def write(self, folder: Path) -> None:
        rows = [(self.name(file), text) for file, texts in sorted(self._entries.items()) for text in texts]
        write_table(folder / LOG_NAME, ["file", "result"], rows)
