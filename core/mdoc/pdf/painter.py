"""Draw a laid-out page as a picture, for a preview or a messaging app. It needs no PDF reader."""

import io
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageOps

from mdoc.language import shaping
from mdoc.pdf.marks import BLACK, POINT, WHITE, Dot, Mark, Picture, Rectangle, Words

_PEN = 8  # in the units of a signature, whose pad is 1,000 wide


def paint(marks: Sequence[Mark], size: tuple[float, float], width_px: int) -> Image.Image:
    """Return a picture of a page. `size` is the paper's, in millimetres."""
    scale = width_px / size[0]

    def pixels(*millimetres: float) -> tuple[int, ...]:
        return tuple(round(each * scale) for each in millimetres)

    page = Image.new("RGB", (width_px, round(size[1] * scale)), WHITE)
    pen = ImageDraw.Draw(page)
    for mark in marks:
        match mark:
            case Words():
                _words(page, mark, scale)
            case Rectangle(x, y, width, height, colour):
                pen.rectangle(pixels(x, y, x + width, y + height), colour)
            case Dot(x, y, radius):
                pen.circle(pixels(x, y), radius * scale, BLACK)
            case Picture(x, y, width, height, file):
                photo = Image.open(io.BytesIO(file)).convert("RGB")
                page.paste(photo.resize(pixels(width, height)), pixels(x, y))  # type: ignore[arg-type]
    return page


def signature(strokes: Sequence[Sequence[tuple[int, int]]]) -> bytes:
    """Return lines drawn with a finger as a PNG, cut to their bounds."""
    xs, ys = zip(*(point for stroke in strokes for point in stroke), strict=True)
    ink = Image.new("L", (max(xs) + 2 * _PEN, max(ys) + 2 * _PEN))
    pen, file = ImageDraw.Draw(ink), io.BytesIO()
    for stroke in filter(None, strokes):
        points = [(x + _PEN, y + _PEN) for x, y in stroke]
        pen.circle(points[0], _PEN / 2, 255)  # all there is of a dot
        pen.line(points, 255, _PEN, "curve")
    ImageOps.invert(ImageOps.expand(ink.crop(ink.getbbox()), 3 * _PEN)).save(file, "PNG")
    return file.getvalue()


def _words(page: Image.Image, words: Words, scale: float) -> None:
    x, baseline, width, run, style = words
    size = round(style.size * POINT * scale)
    mask, left, top = shaping.draw(run, size, style.bold)
    # Fonts come in whole sizes, so stretch the run to the width that the layout gave it.
    stretch = width * scale / (shaping.advance(run, size, style.bold) or 1)
    mask = mask.resize((round(mask.width * stretch) or mask.width, mask.height), Image.Resampling.LANCZOS)
    page.paste(style.colour, (round(x * scale + left * stretch), round(baseline * scale) + top), mask)
