"""Lay out headings, paragraphs, tables and pictures down the pages of a document."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from PIL import Image

from mdoc.language import current, fonts, speaking, tr
from mdoc.language.runs import MISSING, printable, runs
from mdoc.pdf import painter
from mdoc.pdf.lines import TextLine, line_height, run_width, wrap
from mdoc.pdf.marks import (
    AMBER,
    INK,
    MUTED,
    PAPER_SIZES,
    POINT,
    RULE,
    WASH,
    WHITE,
    Colour,
    Mark,
    Paper,
    Picture,
    Rectangle,
    Style,
    Words,
)

Align: TypeAlias = Literal["left", "centre", "right"]

_MARGIN, _FOOT, _GAP, _HAIRLINE = 16, 19, 3, 0.2  # millimetres
_FOOTER = Style(7.5, colour=MUTED)


class Cell(NamedTuple):
    """Text in one of the columns of a row."""

    text: str
    width: float
    style: Style


class Document:
    """Each call adds a block below the last, and starts a new page when one is full.

    Text in any script is set in the system's fonts, or in `font` where that has it. Lengths are millimetres,
    and `size` is the body text's, in points.
    """

    def __init__(
        self,
        title: str,
        footer: str = "",
        simulated: bool = False,
        font: Path | None = None,
        paper: Paper = "A4",
        size: float = 9.5,
    ) -> None:
        self.title, self.footer, self.size = title, footer, size
        self._simulated, self._language = simulated, current()
        self._font = fonts.load(font) if font else None
        self.page_width, self.page_height = PAPER_SIZES[paper]
        self.left, self.width = float(_MARGIN), self.page_width - 2 * _MARGIN  # of the current column
        self.pages: list[list[Mark]] = [[]]
        self.page, self.y = 0, float(_MARGIN)
        self._sidebar_end = self.page, self.y
        self._appended: dict[int, Document] = {}  # by page: the document whose header and footer it has

    def can_print(self, text: str) -> bool:
        """Return whether the fonts have every letter of `text`. One that they lack prints as a stand-in."""
        return MISSING not in printable(text, self._font)

    def append(self, other: "Document") -> None:
        """Put another document's pages after these."""
        for marks in other.pages:
            self._appended[len(self.pages)] = other
            self.pages.append(marks)

    def add(self, *marks: Mark) -> None:
        self.pages[self.page] += marks

    def add_page(self) -> None:
        self.page, self.y = self.page + 1, _MARGIN
        if self.page == len(self.pages):
            self.pages.append([])

    def ln(self, height: float) -> None:
        """Leave a gap."""
        self.y += height

    def make_room(self, height: float) -> None:
        """Start a new page unless `height` is left on this one."""
        if self.y + height > self.page_height - _FOOT and self.y > _MARGIN:
            self.add_page()

    @contextmanager
    def sidebar(self, width: float) -> Iterator[None]:
        """Set the block's content at the right edge. What follows stands beside it, until `full_width`."""
        start, left, whole = (self.page, self.y), self.left, self.width
        self.left, self.width = left + whole - width, width
        yield
        self._sidebar_end = self.page, self.y
        (self.page, self.y), self.left, self.width = start, left, whole - width - 2 * _GAP

    def full_width(self) -> None:
        """Go on below the sidebar and what stands beside it."""
        self.page, self.y = max((self.page, self.y), self._sidebar_end)
        self.width = self.page_width - 2 * _MARGIN

    def headline(self, text: str, sub: str = "") -> None:
        self.row([Cell(text, self.width, Style(18, bold=True))])
        if sub:
            self.paragraph(sub, muted=True)
        self.ln(1)

    def heading(self, text: str, room: float = 12) -> None:
        """Set a heading. It moves to the next page unless `room` is left for what follows."""
        self.make_room(room + 10)
        self.ln(2.5)
        self.row([Cell(text, self.width, Style(self.size + 1.5, bold=True))])
        self.rule()
        self.ln(1.5)

    def paragraph(self, text: str, bold: bool = False, muted: bool = False) -> None:
        self.row([Cell(text, self.width, Style(self.size, bold, MUTED if muted else INK))])
        self.ln(1)

    def facts(self, rows: Sequence[tuple[str, str]], label_width: float = 40) -> None:
        """Set labels beside their values. A row without a value is left out."""
        for label, value in rows:
            if value:
                name = Cell(label, label_width, Style(self.size, colour=MUTED))
                self.row([name, Cell(value, self.width - label_width, Style(self.size))])
                self.ln(0.6)

    def grid(
        self, header: Sequence[str], rows: Sequence[Sequence[str]], widths: Sequence[float] | None = None
    ) -> None:
        """Set a table. `widths` are relative."""
        shares = widths or [1] * len(header)
        widths = [share * (self.width - _GAP) / sum(shares) for share in shares]
        self.make_room(16)
        for texts, bold in (header, True), *((row, False) for row in rows):
            style = Style(self.size - 0.5, bold)
            cells = [Cell(text, width, style) for text, width in zip(texts, widths, strict=True)]
            self.row(cells, WASH if bold else None, pad=(_GAP / 2, 0.9))
            self.rule()
        self.ln(2)

    def banner(self, title: str, text: str = "", colour: Colour = INK) -> None:
        """Set a title on a coloured bar, and any text in a grey box under it."""
        self.make_room(24)
        self.row([Cell(title, self.width - 6, Style(self.size + 3, True, WHITE))], colour, pad=(3, 1.6))
        if text:
            self.row([Cell(text, self.width - 6, Style(self.size + 0.5))], WASH, pad=(3, 1.6))
        self.ln(2)

    def rule(self) -> None:
        self.add(Rectangle(self.left, self.y, self.width, _HAIRLINE, RULE))
        self.ln(_HAIRLINE)

    def row(
        self, cells: Sequence[Cell], fill: Colour | None = None, pad: tuple[float, float] = (0, 0)
    ) -> None:
        """Set texts side by side, line by line, so that a long one goes on over the page."""
        gutter = _GAP if cells[1:] else 0
        columns = [self._wrap(cell.text, cell.width - gutter, cell.style) for cell in cells]
        lefts = list(accumulate((cell.width for cell in cells), initial=self.left + pad[0]))
        levels = list(zip_longest(*columns, fillvalue=TextLine("")))
        for number, lines in enumerate(levels, 1):
            height = max(line_height(line.text, cell.style) for line, cell in zip(lines, cells, strict=True))
            above, below = pad[1] if number == 1 else 0, pad[1] if number == len(levels) else 0
            self.make_room(above + height + below)
            if fill:  # a little over, or a PDF reader shows seams between the lines
                self.add(Rectangle(self.left, self.y - 0.1, self.width, above + height + below + 0.1, fill))
            for line, left, cell in zip(lines, lefts, cells, strict=False):
                middle = self.y + above + height / 2
                if line.from_the_right:
                    self.add(*self._line(line, left + cell.width - gutter, middle, cell.style, "right"))
                else:
                    self.add(*self._line(line, left, middle, cell.style))
            self.ln(above + height + below)

    def pictures(
        self, pictures: Sequence[tuple[str, bytes | None]], columns: int = 3, tallest: float = 70
    ) -> None:
        """Set captioned pictures, in rows of one height. For a missing picture, only its caption is set."""
        present = [(caption, file) for caption, file in pictures if file]
        if absent := [caption for caption, file in pictures if not file]:
            self.paragraph("; ".join(absent), muted=True)
        for start in range(0, len(present), columns):
            row = present[start : start + columns]
            aspects = [_aspect(file) for _, file in row]
            height = min(tallest, (self.width - _GAP * (len(row) - 1)) / sum(aspects))
            self.make_room(height + 9)
            left, captions = self.left, []
            for (caption, file), aspect in zip(row, aspects, strict=True):
                self.add(Picture(left, self.y, aspect * height, height, file))
                room_for_caption = min(40, self.width / len(row) - _GAP)
                step = max(aspect * height, room_for_caption) + _GAP
                captions.append(Cell(caption, min(step, self.width), Style(8, colour=MUTED)))
                left += step
            self.ln(height + 0.8)
            self.row(captions)
            self.ln(1.5)

    def signature(self, strokes: Sequence[Sequence[tuple[int, int]]], height: float = 14) -> None:
        """Set a signature on a line. With no strokes, the line is left to be signed by hand."""
        self.make_room(height + 8)
        if any(strokes):
            picture = painter.signature(strokes)
            width = min(self.width, height * _aspect(picture))
            tall = width / _aspect(picture)
            self.add(Picture(self.left, self.y + height - tall, width, tall, picture))
        self.ln(height)
        self.rule()
        self.ln(0.8)

    def to_bytes(self) -> bytes:
        """Return the PDF."""
        from mdoc.pdf.writer import write  # slow to import, and a preview does without

        pages = [self._framed(page) for page in range(len(self.pages))]
        return write(pages, (self.page_width, self.page_height), self.title)

    def to_image(self, page: int, width_px: int) -> Image.Image:
        """Return a picture of one page, counted from 0."""
        return painter.paint(self._framed(page), (self.page_width, self.page_height), width_px)

    def _framed(self, page: int) -> list[Mark]:
        """Return a page's marks with its header and footer."""
        return [*self.pages[page], *self._appended.get(page, self)._frame(page + 1, len(self.pages))]

    def _frame(self, page: int, pages: int) -> Iterator[Mark]:
        with speaking(self._language):
            warning = TextLine(tr("SIMULATED: not a real patient or measurement"))
            count = TextLine(tr("Page {page} of {pages}", page=page, pages=pages))
        top, width = self.page_height - 16, self.page_width - 2 * _MARGIN
        if self._simulated:
            yield Rectangle(0, 6, self.page_width, 7, AMBER)
            yield from self._line(warning, self.page_width / 2, 9.5, Style(9, True, WHITE), "centre")
        if self.footer:
            yield Rectangle(_MARGIN, top, width, _HAIRLINE, RULE)
        for number, line in enumerate(self._wrap(self.footer, width - 22, _FOOTER)):
            yield from self._line(line, _MARGIN, top + 2.8 + 3.5 * number, _FOOTER)
        if pages > 1:
            yield from self._line(count, _MARGIN + width, top + 2.8, _FOOTER, "right")

    def _wrap(self, text: str, width: float, style: Style) -> list[TextLine]:
        return wrap(printable(text, self._font), width, style, self._font)

    def _line(
        self, line: TextLine, x: float, middle: float, style: Style, align: Align = "left"
    ) -> list[Words]:
        parts = runs(line.text, self._font, line.from_the_right) if line.text else ()
        widths = [run_width(run, style) for run in parts]
        lefts = accumulate(widths, initial=x - sum(widths) * {"left": 0, "centre": 0.5, "right": 1}[align])
        baseline = middle + 0.33 * style.size * POINT
        return [
            Words(left, baseline, width, run, style)
            for left, width, run in zip(lefts, widths, parts, strict=False)
        ]


def _aspect(file: bytes) -> float:
    width, height = Image.open(io.BytesIO(file)).size
    return width / height
