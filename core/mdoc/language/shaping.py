"""Measure and draw text in any script, for the screen and for pages alike.

HarfBuzz does the shaping. A computer has it as `uharfbuzz`. The phone has no build of that, and uses the
copy inside Kivy's text library.
"""

from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Protocol

from PIL import Image

from mdoc.language.runs import Shaped, TextRun, printable, runs


class Shaper(Protocol):
    def advance(self, run: TextRun, size: int, bold: bool) -> float: ...
    def draw(self, run: TextRun, size: int, bold: bool) -> Shaped: ...


@lru_cache(maxsize=4096)
def advance(run: TextRun, size: int, bold: bool) -> float:
    """Return the width of a run in pixels, at `size` pixels to the em."""
    return _shaper().advance(run, size, bold)


@lru_cache(maxsize=1024)
def draw(run: TextRun, size: int, bold: bool) -> Shaped:
    """Return the ink of a run, at `size` pixels to the em."""
    return _shaper().draw(run, size, bold)


def line_width(line: str, size: int, bold: bool) -> float:
    """Return the width in pixels of a line that may mix scripts."""
    return sum(advance(run, size, bold) for run in runs(printable(line)))


def paint_line(
    mask: Image.Image, line: str, start: tuple[float, int], size: int, bold: bool, ink: int
) -> None:
    """Draw a line onto a grey image, from `start` on its baseline."""
    x, baseline = start
    for run in runs(printable(line)):
        shaped = draw(run, size, bold)
        mask.paste(ink, (round(x) + shaped.left, baseline + shaped.top), shaped.mask)
        x += advance(run, size, bold)


@cache
def _shaper() -> Shaper:
    if find_spec("uharfbuzz"):
        from mdoc.language import harfbuzz

        return harfbuzz
    from mdoc.language import sdl

    return sdl
