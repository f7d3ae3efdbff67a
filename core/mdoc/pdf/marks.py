"""What can stand on a page. Places and lengths are in millimetres, from the top left corner."""

from typing import Literal, NamedTuple, TypeAlias

from mdoc.language.runs import TextRun

Colour: TypeAlias = tuple[int, int, int]
Paper: TypeAlias = Literal["A4", "Letter"]

PAPER_SIZES: dict[Paper, tuple[float, float]] = {"A4": (210, 297), "Letter": (215.9, 279.4)}
POINT = 25.4 / 72

BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)
INK: Colour = (24, 33, 47)
MUTED: Colour = (92, 103, 120)
RULE: Colour = (208, 214, 222)
WASH: Colour = (243, 245, 248)
RED: Colour = (176, 32, 40)
AMBER: Colour = (150, 90, 0)
GREEN: Colour = (20, 110, 84)


class Style(NamedTuple):
    size: float  # points
    bold: bool = False
    colour: Colour = INK


class Words(NamedTuple):
    """One run of text, placed on its baseline."""

    x: float
    baseline: float
    width: float
    run: TextRun
    style: Style


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: Colour


class Dot(NamedTuple):
    x: float
    y: float
    radius: float


class Picture(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    file: bytes  # a JPEG or PNG


Mark: TypeAlias = Words | Rectangle | Dot | Picture
