"""Split a line into runs, each of one font, script and direction, which is what a shaper takes."""

import unicodedata
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from fontTools.unicodedata import script as script_of
from PIL import Image

from mdoc.language.fonts import Font, font_for, roboto

MISSING = "\ufffd"  # stands for a letter that no font has
_JOINERS = "\u200c\u200d"  # part of the spelling in Persian and Indic scripts
_NO_SCRIPT = ("Zyyy", "Zinh")  # spaces, digits, punctuation and accents


class TextRun(NamedTuple):
    """A stretch of text in one font, script and direction."""

    text: str
    font: Font
    script: str  # ISO 15924, such as Deva
    right_to_left: bool

    @property
    def plain(self) -> bool:
        """Whether its letters can simply be set one after another, in Roboto."""
        return self.font is roboto() and not self.right_to_left and is_plain(self.text)


class Shaped(NamedTuple):
    """A run's ink as a grey mask, and where its top left corner lies from the start of the baseline."""

    mask: Image.Image
    left: int
    top: int  # negative: above the baseline


@lru_cache(maxsize=4096)
def is_plain(text: str) -> bool:
    """Return whether `text` is all in Roboto and needs no shaping."""
    return text.isascii() or all(
        each == "\n" or (roboto().has(each) and unicodedata.category(each) not in ("Mn", "Cf"))
        for each in text
    )


def printable(text: str, preferred: Font | None = None) -> str:
    """Return `text` with a stand-in for each character that no font has, and without invisible ones."""

    def stand_in(character: str) -> str:
        category = unicodedata.category(character)
        if character.isspace():
            return character if character in "\n\u00a0" else " "
        if category in ("Cc", "Cf") or "\ufe00" <= character <= "\ufe0f":  # as pasted text often holds
            return character if character in _JOINERS else ""
        if font_for(character, preferred):
            return character
        return f"[{unicodedata.name(character, 'symbol').lower()}]" if category[0] == "S" else MISSING

    if text.isascii() and text.isprintable():
        return text
    return "".join(map(stand_in, unicodedata.normalize("NFC", text)))


def reads_from_the_right(text: str) -> bool:
    """Return whether a paragraph begins and ends with a right-to-left letter.

    Unicode goes by the first letter alone, but then an Arabic name would turn round the English sentence
    that it begins.
    """
    letters = [kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL")]
    return bool(letters) and "L" not in (letters[0], letters[-1])


@lru_cache(maxsize=4096)
def runs(line: str, preferred: Font | None = None, from_the_right: bool | None = None) -> tuple[TextRun, ...]:
    """Return the runs of a `printable` line, from left to right.

    `from_the_right` is the direction of the line's paragraph. By default the line is a paragraph of its own.
    """
    if is_plain(line):
        return (TextRun(line, roboto(), "Latn", False),)
    found: list[TextRun] = []
    if from_the_right is None:
        from_the_right = reads_from_the_right(line)
    for text, right_to_left in _directions(line, from_the_right):
        parts = [
            TextRun("".join(each for each, _ in group), font, script, right_to_left)
            for (font, script), group in groupby(_styled(text, preferred), key=lambda pair: pair[1])
        ]
        found += reversed(parts) if right_to_left else parts
    return tuple(found)


def _styled(text: str, preferred: Font | None) -> list[tuple[str, tuple[Font, str]]]:
    """Give each character its font and script. A mark stays with its letter, or it could not be placed."""
    styled, font, script = [], roboto(), "Latn"
    for character in text:
        own = script_of(character)
        if character in _JOINERS:
            pass
        elif own not in _NO_SCRIPT:
            font = font if own == script and font.has(character) else font_for(character, preferred) or font
            script = own
        elif not font.has(character) or character.isascii():  # digits and spaces look alike throughout
            font = font_for(character, preferred) or font
            script = "Latn" if font is roboto() else script
        styled.append((character, (font, script)))
    return styled


def _directions(line: str, from_the_right: bool) -> list[tuple[str, bool]]:
    """Split a line where its direction changes, by the Unicode bidirectional algorithm.

    The parts come from left to right, each in reading order and with whether it reads from the right.
    """
    if {"R", "AL"}.isdisjoint(map(unicodedata.bidirectional, line)):
        return [(line, False)]
    from fpdf.bidi import BidiParagraph  # slow to import
    from fpdf.enums import TextDirection

    base = TextDirection.RTL if from_the_right else TextDirection.LTR
    characters = BidiParagraph(line, base, preserve_bn_chars=True).get_reordered_characters()
    parts = []
    for level, group in groupby(characters, key=lambda each: each.embedding_level):
        text, right_to_left = "".join(each.character for each in group), level % 2 == 1
        parts.append((text[::-1] if right_to_left else text, right_to_left))
    return parts
