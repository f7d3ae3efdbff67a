"""The one rule by which file names pair a white-light photo with an autofluorescence one."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

_LIGHT = re.compile(r"(?<![^\W_])(wl|af)(?![^\W_])", re.IGNORECASE)  # as a word of its own


class FilePair(NamedTuple):
    """The photos of one site. Either may be missing, but not both."""

    wl: Path | None
    af: Path | None

    @property
    def photo(self) -> Path:
        """The white-light photo, or else the other."""
        photo = self.wl or self.af
        assert photo
        return photo


def without_lights(text: str) -> str:
    """Return the text without the words `wl` and `af`."""
    return _LIGHT.sub("", text)


def is_af(path: str) -> bool:
    """Whether the last of the words `wl` and `af` in a path is `af`."""
    return _LIGHT.findall(path.casefold())[-1:] == ["af"]


def pair_up(photos: Iterable[Path], root: Path = Path()) -> list[FilePair]:
    """Pair photos whose paths below `root` differ only in the words `wl` and `af`, keeping their order.

    The words may be in a file's name or a folder's, and the last one counts. A photo with neither is in
    white light. Letter case and the suffix do not matter.
    """
    order = {photo: place for place, photo in enumerate(photos)}
    sites: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for photo in order:
        path = photo.relative_to(root).with_suffix("").as_posix().casefold()
        wl, af = sites[_LIGHT.sub("*", path)]
        (af if is_af(path) else wl).append(photo)
    pairs: list[FilePair] = []
    for wl, af in sites.values():  # a site may have been saved twice, as in a_wl.jpg and a_wl.png
        suffixes = {photo.suffix for photo in wl} & {photo.suffix for photo in af}
        lights = (sorted(own, key=lambda p: (p.suffix not in suffixes, p.suffix)) for own in (wl, af))
        pairs += (FilePair(*both) for both in zip_longest(*lights))
    return sorted(pairs, key=lambda pair: order[pair.photo])
