"""A font without ink, for the invisible text that makes a PDF searchable.

The font that drew the text would do as well, but embedding a Chinese one takes longer than all the rest.
"""

from pathlib import Path

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

_EM = 1000
_BLOCK = 256  # characters


def write_blank_font(path: Path, text: str) -> None:
    """Write a font that has the characters of `text`.

    It has whole blocks of characters, so that the file does not spell out a patient's name.
    """
    starts = {ord(character) // _BLOCK * _BLOCK for character in text}
    glyphs = [".notdef", "blank"]
    font = FontBuilder(_EM)
    font.setupGlyphOrder(glyphs)
    font.setupCharacterMap({start + offset: "blank" for start in starts for offset in range(_BLOCK)})
    font.setupGlyf({name: TTGlyphPen(None).glyph() for name in glyphs})
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (_EM, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Blank", "styleName": "Regular", "fullName": "Blank"})
    font.setupPost()
    font.save(path)
