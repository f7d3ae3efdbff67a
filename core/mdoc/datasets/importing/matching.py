"""Finding a photo from the name that a tool or a table, perhaps on another machine, gave it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from mdoc.datasets.importing.layout import PLAIN_FOLDERS
from mdoc.datasets.manifest import file_key
from mdoc.datasets.pairs import is_af, without_lights
from mdoc.errors import MdocError

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's


class PhotoIndex:
    """The photos of an import, by every name that a tool or a table may have for them.

    A photo may be named with or without its suffix. A white-light one may go by its pair's name too.
    """

    def __init__(self, root: Path, photos: Iterable[Path]) -> None:
        self._root = root
        self._named: dict[tuple[str, str], list[Path]] = defaultdict(list)  # by any folder, or "", and name
        self._folders: dict[Path, set[str]] = {}
        self._sized: dict[tuple[str, int], set[Path]] = defaultdict(set)  # by name and size in bytes
        self._white: set[Path] = set()
        for photo in photos:
            self._folders[photo] = set(self._folders_of(photo))
            if photo.is_file():
                self._sized[_key(photo.name), photo.stat().st_size].add(photo)
            names = {photo.name, photo.stem}
            if not is_af("/".join([*reversed(self._folders_of(photo)), photo.stem])):
                self._white.add(photo)
                names |= {without_lights(photo.stem).strip("_-. "), ""}  # "": the only photo in its folder
            for folder in {"", *self._folders[photo]}:
                for name in set(map(_key, names)):
                    self._named[folder, name].append(photo)
        self._known = set().union(*self._folders.values())

    def _folders_of(self, file: Path) -> list[str]:
        """Return a file's informative folders below the source, the innermost first."""
        folder = file.parent.relative_to(self._root) if file.is_relative_to(self._root) else file.parent
        return _informative(folder.parts)

    def has_name(self, recorded: str) -> bool:
        """Whether any photo has the file name that this path ends in."""
        name = _key(PureWindowsPath(recorded).name)
        return bool(name) and ("", name) in self._named

    def folder_is_known(self, recorded: str) -> bool | None:
        """Whether any photo lies in a folder named as this path's last; None if it has no folder."""
        folders, _ = self._read(recorded)
        return folders[0] in self._known if folders else None

    def _read(self, recorded: str) -> tuple[list[str], str]:
        """Return a recorded path's informative folders, the innermost first, and its file name."""
        path = PureWindowsPath(recorded)  # which takes either slash
        name = _key(path.name)
        if ("", name) not in self._named and _UPLOAD_PREFIX.match(name):
            return [], _UPLOAD_PREFIX.sub("", name)  # and its folders are the tool's own
        return _informative(path.parent.parts), name

    def find(self, recorded: str, file: Path, file_size: int | None = None) -> Path | None:
        """Return the photo that `file` calls `recorded`, or None.

        The photo must lie in the folders that `recorded` names or, if it names none, in those of `file`. So a
        photo of the same name in another class or patient does not match. If the tool recorded the photo's
        `file_size`, a match of name and size outweighs the folders.
        """
        folders, name = self._read(recorded)
        needed = [*takewhile(self._known.__contains__, folders)]
        if not needed and file.is_relative_to(self._root):
            needed = [folder for folder in self._folders_of(file) if folder in self._known]
        near = min((self._named.get((folder, name), []) for folder in ("", *needed)), key=len)
        photos = [photo for photo in near if self._folders[photo].issuperset(needed)]
        if file_size and (same := self._sized.get((name, file_size))):
            photos = sorted(same.intersection(photos) or same)
        hints = {*folders, *self._folders_of(file)}

        def fit(photo: Path) -> tuple[bool, int, int, bool]:
            """Rank a photo by its name, its folders, its nearness to `file`, and last its light."""
            exact = name in (_key(photo.name), _key(photo.stem))
            shared = sum(takewhile(bool, map(str.__eq__, photo.parts, file.parts)))
            white = name != _key(photo.name) and photo in self._white
            return exact, len(hints & self._folders[photo]), shared, white

        ranked = sorted(photos, key=fit, reverse=True)
        if len(ranked) > 1 and fit(ranked[0]) == fit(ranked[1]):
            raise MdocError(
                f"{file}: {recorded or 'its photo'} may be {ranked[0]} or {ranked[1]}: rename one"
            )
        return ranked[0] if ranked else None


def _informative(folders: tuple[str, ...]) -> list[str]:
    return [key for key in map(_key, reversed(folders)) if key not in PLAIN_FOLDERS and key != ".."]


def _key(name: str) -> str:
    return file_key(name).replace(" ", "_")  # as Label Studio stores an upload
