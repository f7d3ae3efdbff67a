"""Break text into lines of a given width."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

from PIL import ImageFont

from mdoc.language import shaping
from mdoc.language.fonts import BOLD, REGULAR, Font
from mdoc.language.runs import TextRun, is_plain, reads_from_the_right, runs
from mdoc.pdf.marks import POINT, Style

_MEASURING_SIZE = 256  # pixels to the em, so that rounding to whole pixels does not matter
_VIRAMA = 9  # the combining class of the sign that joins two consonants


class TextLine(NamedTuple):
    text: str
    from_the_right: bool = False  # the direction of its paragraph


def wrap(text: str, width: float, style: Style, font: Font | None) -> list[TextLine]:
    """Break `printable` text at spaces, and between letters only in a word that is wider than a line."""

    def measure(part: str) -> float:
        return sum(run_width(run, style) for run in runs(part, font))

    lines = []
    for paragraph in text.split("\n"):
        line, used, from_the_right = "", 0.0, reads_from_the_right(paragraph)
        for word in re.findall(" *[^ ]+", paragraph):
            for part in [word] if measure(word) <= width else _syllables(word):
                if line and used + measure(part) > width:
                    lines.append(TextLine(line, from_the_right))
                    line, used, part = "", 0.0, part.lstrip(" ")
                line, used = line + part, used + measure(part)
        lines.append(TextLine(line, from_the_right))
    return lines


def line_height(line: str, style: Style) -> float:
    """Return a line's height in millimetres. Indic and Thai marks need more than Latin letters do."""
    return style.size * POINT * (1.32 if is_plain(line) else 1.5)


def run_width(run: TextRun, style: Style) -> float:
    """Return a run's width in millimetres."""
    if run.plain:
        pixels = sum(_letter_width(letter, style.bold) for letter in run.text)
    else:
        pixels = shaping.advance(run, _MEASURING_SIZE, style.bold)
    return pixels / _MEASURING_SIZE * style.size * POINT


def _syllables(word: str) -> list[str]:
    """Split a word where a line may end without parting a letter from its marks."""
    parts = [word[0]]
    for letter in word[1:]:
        joined = unicodedata.combining(parts[-1][-1]) == _VIRAMA or parts[-1][-1] == "\u200d"
        if joined or unicodedata.category(letter) in ("Mn", "Mc", "Cf"):
            parts[-1] += letter
        else:
            parts.append(letter)
    return parts


@lru_cache(maxsize=4096)
def _letter_width(letter: str, bold: bool) -> float:
    """A PDF sets plain text letter by letter, without kerning."""
    return _roboto(bold).getlength(letter)


@cache
def _roboto(bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(BOLD if bold else REGULAR, _MEASURING_SIZE)
