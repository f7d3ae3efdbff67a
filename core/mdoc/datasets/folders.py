"""Listing the files in a user's folder."""

from collections.abc import Iterator
from pathlib import Path

_HIDDEN = (
    ".",
    "__MACOSX",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
    "Thumbs.db",
    "desktop.ini",
)


def visible_files(folder: Path) -> list[Path]:
    """Return the relative path of every file below a folder, except hidden and system files.

    Links to folders are followed. A broken link is listed.
    """

    def walk(inside: Path, above: frozenset[Path]) -> Iterator[Path]:
        real = inside.resolve()
        if real in above:  # a link back up
            return
        for path in inside.iterdir():
            if path.name.startswith(_HIDDEN):
                continue
            if path.is_dir():
                yield from walk(path, above | {real, *real.parents})
            elif path.is_file() or path.is_symlink():
                yield path.relative_to(folder)

    return sorted(walk(folder, frozenset())) if folder.is_dir() else []
