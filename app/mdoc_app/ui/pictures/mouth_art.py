"""The drawing of an open mouth, as the dentist faces it: the patient's right is on the left."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc.language import N_
from mdoc.records.terms import Anatomy, Jaw, Side
from mdoc_app.exam.places import MouthPlace

WIDTH, HEIGHT = 328, 520  # dp on a small phone, where the regions' middles lie 48 dp apart
MIDDLE = WIDTH / 2
Outline = NDArray[np.float64]


@dataclass(frozen=True)
class MouthRegion:
    place: MouthPlace
    label: str
    middle: tuple[float, float]
    colour: int
    outline: Outline


def _smooth(points: Outline) -> Outline:
    """Cut the corners of a closed polygon until it is a curve. A repeated point stays sharp."""
    for _ in range(4):
        following = np.roll(points, -1, axis=0)
        points = np.stack([3 * points + following, points + 3 * following], axis=1).reshape(-1, 2) / 4
    return points


def _points(text: str) -> Outline:
    return np.array(text.split(), float).reshape(-1, 2)


def _whole(half: str) -> Outline:
    """Return a symmetric outline. `half` lists x y pairs down one side, with x from the midline."""
    side = _points(half)
    return _smooth(np.vstack([side, side[::-1] * (-1, 1)]) + np.array([MIDDLE, 0]))


def _single(place: MouthPlace, label: str, y: float, colour: int, half: str) -> list[MouthRegion]:
    return [MouthRegion(place, label, (MIDDLE, y), colour, _whole(half))]


def _pair(anatomy: Anatomy, label: str, x: float, y: float, colour: int, outline: str) -> list[MouthRegion]:
    curve = _smooth(_points(outline))
    return [
        MouthRegion(
            MouthPlace(anatomy, side), label, (MIDDLE + sign * x, y), colour, curve * (sign, 1) + (MIDDLE, 0)
        )
        for side, sign in ((Side.RIGHT, -1), (Side.LEFT, 1))
    ]


_LIP, _CHEEK, _GUM, _PALATE, _TONGUE, _UNDER = 0x8F4558, 0x6B3345, 0x9A5667, 0x85495C, 0xA04F63, 0x7A3B52
_UPPER, _LOWER = Jaw.UPPER, Jaw.LOWER

# From back to front.
REGIONS = (
    *_single(
        MouthPlace(Anatomy.LIP, jaw=_UPPER),
        N_("Upper lip"),
        27,
        _LIP,
        "0 12 0 12 30 -1 100 30 158 130 164 262 164 262",
    ),
    *_single(
        MouthPlace(Anatomy.LIP, jaw=_LOWER),
        N_("Lower lip"),
        496,
        _LIP,
        "164 262 164 262 160 390 108 490 36 519",
    ),
    *_pair(
        Anatomy.BUCCAL_MUCOSA,
        N_("Buccal"),
        128,
        290,
        _CHEEK,
        "0 48 0 48 80 52 146 140 158 262 148 384 84 470 0 474 0 474",
    ),
    *_single(
        MouthPlace(Anatomy.GINGIVA, jaw=_UPPER), N_("Gingiva"), 75, _GUM, "34 48 92 84 114 160 112 226 60 226"
    ),
    *_single(
        MouthPlace(Anatomy.GINGIVA, jaw=_LOWER),
        N_("Gingiva"),
        448,
        _GUM,
        "60 246 104 246 106 350 90 436 34 474",
    ),
    *_single(
        MouthPlace(Anatomy.SOFT_PALATE),
        N_("Soft palate"),
        192,
        _UNDER,
        "60 150 76 170 76 246 60 244 46 206 14 208 9 234",
    ),
    *_single(
        MouthPlace(Anatomy.HARD_PALATE), N_("Hard palate"), 144, _PALATE, "22 112 56 128 72 170 72 170 30 168"
    ),
    *_single(MouthPlace(Anatomy.FLOOR_OF_MOUTH), N_("Floor"), 392, _CHEEK, "74 290 74 340 58 392 22 410"),
    *_single(
        MouthPlace(Anatomy.VENTRAL_TONGUE), N_("Ventral tongue"), 344, _UNDER, "72 290 66 336 44 362 14 368"
    ),
    *_pair(
        Anatomy.LATERAL_TONGUE,
        N_("Lateral"),
        53,
        284,
        _LIP,
        "0 247 0 247 44 240 80 252 82 290 52 322 0 330 0 330",
    ),
    *_single(MouthPlace(Anatomy.DORSAL_TONGUE), N_("Dorsal"), 284, _TONGUE, "14 244 32 240 27 296 14 329"),
    *_pair(
        Anatomy.RETROMOLAR_TRIGONE,
        N_("Retro-\nmolar"),
        100,
        234,
        _PALATE,
        "74 214 110 206 130 232 116 260 84 256 70 240",
    ),
)
_THROAT = _whole("60 196 70 250 40 260")
_ARCHES = ((87, -112, 213, 1.42), (88, 152, 270, 1.34))  # half width, depth, y of its ends, half angle


def region_at(x: float, y: float) -> MouthRegion | None:
    for region in reversed(REGIONS):
        if cv2.pointPolygonTest(region.outline.astype(np.float32), (x, y), False) >= 0:
            return region
    return None


def _teeth() -> list[Outline]:
    teeth = []
    for half_width, depth, y, reach in _ARCHES:
        angles = np.linspace(-reach, reach, 400)
        arch = np.stack([MIDDLE + half_width * np.sin(angles), y + depth * np.cos(angles)], axis=1)
        along = np.cumsum(np.hypot(*np.gradient(arch, axis=0).T))
        widths = np.array([26, 26, 19, 19, 18, 17, 20, 20, 17, 18, 19, 19, 26, 26], float)
        widths *= along[-1] / widths.sum()
        for end, width in zip(np.cumsum(widths), widths, strict=True):
            index = np.searchsorted(along, end - width / 2)
            dx, dy = (step := arch[index + 1] - arch[index - 1]) / np.hypot(*step)
            crown = _smooth(_points("-1 -.6 -1 .6 -.6 1 .6 1 1 .6 1 -.6 .6 -1 -.6 -1")) * (
                width / 2,
                width * 0.42,
            )
            teeth.append(crown @ np.array([[dx, dy], [-dy, dx]]) + arch[index])
    return teeth


def painting(scale: int, ground: tuple[int, ...]) -> NDArray[np.uint8]:
    """Return the drawing at `scale` pixels to the dp, on the RGB colour `ground`."""
    sheet = np.full((HEIGHT * scale, WIDTH * scale, 3), ground, np.uint8)
    shapes = [(region.outline, region.colour) for region in REGIONS]
    shapes.insert(6, (_THROAT, 0x25101A))
    for outline, colour in [*shapes, *((tooth, 0xDDD8CF) for tooth in _teeth())]:
        points = [(outline * scale * 16).round().astype(np.int32)]
        cv2.fillPoly(sheet, points, tuple(colour.to_bytes(3)), cv2.LINE_AA, shift=4)
        cv2.polylines(sheet, points, True, (0x40, 0x1C, 0x2A), scale, cv2.LINE_AA, shift=4)
    return sheet
