"""The shaper on a computer."""

from functools import cache
from pathlib import Path

import uharfbuzz as hb
from PIL import Image

from mdoc.language.runs import Shaped, TextRun


def advance(run: TextRun, size: int, bold: bool) -> float:
    font, glyphs = _shape(run, bold)
    return float(sum(place.x_advance for place in glyphs.glyph_positions or ()) * size / font.face.upem)


def draw(run: TextRun, size: int, bold: bool) -> Shaped:
    font, glyphs = _shape(run, bold)
    raster, scale, pen = hb.RasterDraw(), size / font.face.upem, 0
    for glyph, place in zip(glyphs.glyph_infos, glyphs.glyph_positions or (), strict=True):
        # Upside down, since HarfBuzz stores the bottom row first and Pillow the top row.
        raster.transform = scale, 0, 0, -scale, (pen + place.x_offset) * scale, -place.y_offset * scale
        raster.draw_glyph(font, glyph.codepoint)
        pen += place.x_advance
    image = raster.render()
    if image is None or not image.extents.width:  # only spaces
        return Shaped(Image.new("L", (1, 1)), 0, 0)
    left, top, width, height, stride = image.extents
    return Shaped(Image.frombytes("L", (width, height), image.buffer, "raw", "L", stride), left, top)


def _shape(run: TextRun, bold: bool) -> tuple[hb.Font, hb.Buffer]:
    font, glyphs = _font(run.font.bold if bold else run.font.regular), hb.Buffer()
    glyphs.add_str(run.text)
    glyphs.script, glyphs.direction = run.script, "rtl" if run.right_to_left else "ltr"
    hb.shape(font, glyphs)
    return font, glyphs


@cache
def _font(path: Path) -> hb.Font:
    return hb.Font(hb.Face(hb.Blob.from_file_path(path)))
