"""Write laid-out pages as a PDF."""

import io
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from fpdf import FPDF
from fpdf.enums import TextMode
from PIL import Image

from mdoc import __version__
from mdoc.language import shaping
from mdoc.language.fonts import BOLD, REGULAR
from mdoc.pdf.blank_font import write_blank_font
from mdoc.pdf.marks import BLACK, POINT, Dot, Mark, Picture, Rectangle, Words

_BLANK = "blank"  # the family of the invisible text
_PIXELS_PER_POINT = 8  # of shaped text: 576 dpi, as sharp as an office printer

logging.getLogger("fontTools").setLevel(logging.ERROR)  # it would log each letter of a name that it embeds


def write(pages: Sequence[Sequence[Mark]], size: tuple[float, float], title: str) -> bytes:
    """Return a PDF of the pages. `size` is the paper's, in millimetres."""
    pdf = FPDF(format=size)
    pdf.set_title(title)
    pdf.set_creator(f"mDOC {__version__}")
    pdf.alias_nb_pages("")  # or {nb} in a user's note would turn into the number of pages
    with ExitStack() as files:
        if text := "".join(words.run.text for marks in pages for words in _shaped(marks)):
            path = Path(files.enter_context(TemporaryDirectory()), "blank.ttf")  # fpdf2 takes only a path
            write_blank_font(path, text)
            pdf.add_font(_BLANK, "", path)
        for marks in pages:
            pdf.add_page()
            for mark in marks:
                _place(pdf, mark)
            for _, line in groupby(_shaped(marks), key=lambda words: (words.baseline, words.style)):
                _show_shaped(pdf, list(line))
        return bytes(pdf.output())


def _shaped(marks: Sequence[Mark]) -> list[Words]:
    return [mark for mark in marks if isinstance(mark, Words) and not mark.run.plain]


def _place(pdf: FPDF, mark: Mark) -> None:
    match mark:
        case Words(x, baseline, _, run, style) if run.plain:
            _set_font(pdf, BOLD if style.bold else REGULAR, style.size)
            pdf.set_text_color(*style.colour)
            pdf.text(x, baseline, run.text)
        case Words():
            _make_searchable(pdf, mark)
        case Rectangle(x, y, width, height, colour):
            pdf.set_fill_color(*colour)
            pdf.rect(x, y, width, height, style="F")
        case Dot(x, y, radius):
            pdf.set_fill_color(*BLACK)
            pdf.circle(x, y, radius, style="F")
        case Picture(x, y, width, height, file):
            pdf.image(io.BytesIO(file), x, y, width, height)


def _show_shaped(pdf: FPDF, line: Sequence[Words]) -> None:
    """Place shaped text as a picture: fpdf2 shapes only with `uharfbuzz`, which the phone lacks."""
    style, pixel = line[0].style, POINT / _PIXELS_PER_POINT
    size = round(style.size * _PIXELS_PER_POINT)
    ink = Image.new("L", (round(pdf.w / pixel), 3 * size))  # the baseline is two thirds down
    for words in line:
        mask, left, top = shaping.draw(words.run, size, style.bold)
        ink.paste(255, (round(words.x / pixel) + left, 2 * size + top), mask)
    if bounds := ink.getbbox():
        ink = ink.crop(bounds)
        image = Image.new("RGBA", ink.size, style.colour)
        image.putalpha(ink)
        pdf.image(
            image, bounds[0] * pixel, line[0].baseline + (bounds[1] - 2 * size) * pixel, ink.width * pixel
        )


def _make_searchable(pdf: FPDF, words: Words) -> None:
    """Put invisible text under the picture of shaped text, so that it can be searched for and copied."""
    x, baseline, width, run, style = words
    text = run.text[::-1] if run.right_to_left else run.text
    pdf.set_font(_BLANK, "", style.size)
    stretch = 100 * width / (pdf.get_string_width(text) or 1)
    with pdf.local_context(text_mode=TextMode.INVISIBLE):
        pdf.set_stretching(stretch or 100)
        pdf.text(x, baseline, text)


def _set_font(pdf: FPDF, path: Path, size: float) -> None:
    family = str(path).lower()
    if family not in pdf.fonts:
        pdf.add_font(family, "", path)
    pdf.set_font(family, "", size)
