"""Synthetic faces and hands, since training photos are cropped closely and show few skin tones."""

from functools import cache

import cv2
import numpy as np
from matplotlib.cbook import get_sample_data
from numpy.typing import NDArray
from skimage.data import astronaut

from mdoc.photo import Photo, Pixels
from mdoc_training.classifier.photos.painting import fill_oval, over, softened

Plane = NDArray[np.float32]


def _skin_tone(rng: np.random.Generator) -> np.ndarray:
    """Return a random skin colour as RGB of 0 to 1, from dark to pale and from sallow to flushed."""
    return np.cumprod([rng.triangular(0.35, 0.85, 0.95), rng.uniform(0.58, 0.9), rng.uniform(0.78, 1.08)])


@cache
def _portraits() -> list[Pixels]:
    """Return two public-domain faces. Their lips are painted out, since lips may count as mucosa."""
    admiral = Photo.open(str(get_sample_data("grace_hopper.jpg", asfileobj=False))).pixels(512)
    faces = []
    for face, lips in (
        (astronaut()[70:200, 160:290], ((64, 77), (54, 24), 0)),  # type: ignore[no-untyped-call]
        (admiral[170:380, 160:370], ((106, 107), (90, 30), 0)),
    ):
        hole = cv2.ellipse(np.zeros(face.shape[:2], np.uint8), lips, 255, cv2.FILLED)
        faces.append(np.asarray(cv2.inpaint(face, hole, 5, cv2.INPAINT_TELEA), np.uint8))
    return faces


def real_face(side: int, rng: np.random.Generator) -> Pixels:
    """Return a random part of a portrait, turned, stretched and given another skin tone."""
    face, zoom = _portraits()[rng.integers(2)], rng.uniform(0.3, 0.8)
    centre = len(face) * (0.5 + rng.uniform(-0.5, 0.5, 2) * (1 - zoom))
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), side / len(face) / zoom)[:, :2]
    turn = turn * rng.uniform(0.8, 1.25, 2) * (rng.choice([-1, 1]), 1)
    warp = np.column_stack([turn, side / 2 - turn @ centre])
    part = cv2.warpAffine(face, warp, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    pores = _noise(rng, side, side // 2, 0.04) + _noise(rng, side, 4, 0.15)
    light = cv2.merge([1 + pores] * 3)
    return toned(np.asarray(cv2.multiply(part, light, dtype=cv2.CV_8U), np.uint8), None, rng)


def toned(view: Pixels, skin: Pixels | None, rng: np.random.Generator) -> Pixels:
    """Recolour a view so that the mask `skin` takes a random tone. It uses gamma, so teeth stay white."""
    gamma = np.log(_skin_tone(rng)) / np.log((np.array(cv2.mean(view, skin)[:3]) + 1) / 258)
    gamma *= np.clip(gamma.mean(), 0.3, 1.8) / gamma.mean()
    levels = 255 * np.linspace(0, 1, 256)[:, None, None] ** gamma
    return np.asarray(cv2.LUT(view, levels.astype(np.uint8)), np.uint8)


def drawn_face(backdrop: Pixels, rng: np.random.Generator) -> Pixels:
    """Draw a rounded surface of skin with bulges, creases and sheen, in front of `backdrop`."""
    side = len(backdrop)
    head = np.zeros((side, side), np.uint8)
    axes = side * rng.uniform(0.85, 2, 2)
    fill_oval(head, side * rng.uniform(0.35, 0.65, 2), axes, rng.uniform(0, 180))
    relief = 0.5 * _rounded(head, side / 2) + _noise(rng, side, 4, 0.09) + _noise(rng, side, 9, 0.02)
    shadows = np.zeros_like(head)
    for _ in range(rng.integers(6)):  # a nose, a fold, a nostril
        bulge, centre = np.zeros_like(head), rng.uniform(0, side, 2)
        fill_oval(bulge, centre, side * rng.uniform(0.1, (0.4, 1.1)), rng.uniform(0, 180))
        relief += cv2.GaussianBlur(_rounded(bulge, side / 8), (0, 0), rng.uniform(0.7, 4)) * rng.random() / 2
        if rng.random() < 0.3:
            fill_oval(shadows, centre, side * rng.uniform(0.02, 0.14, 2), rng.uniform(0, 180), 200)
    relief += _noise(rng, side, side // 2, 0.0012)
    blotches = np.exp(_noise(rng, side, 7, 0.1) + _noise(rng, side, 40, 0.04))
    colour = cv2.merge(
        [level * blotches**depth for level, depth in zip(_skin_tone(rng), (0.3, 1, 1), strict=True)]
    )
    face = _lit(relief, colour.astype(np.float32), rng)
    face = over(face, face // 5, softened(shadows, rng.uniform(1, 4)))
    return over(backdrop, face, softened(head, rng.uniform(0.7, 3)))


def drawn_hand(view: Pixels, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    """Draw a finger or a retractor that reaches in from the edge. Return the view and the mask of it."""
    side = len(view)
    angle, hidden = rng.uniform(0, 2 * np.pi), np.zeros((side, side), np.uint8)
    way = np.array([np.cos(angle), np.sin(angle)])
    tip = side * (0.5 + rng.uniform(0.2, 0.4) * way)
    end, width = tip + side * (way + rng.normal(0, 0.3, 2)), side * rng.uniform(0.1, 0.24)
    finger = rng.random() < 0.6
    cv2.line(hidden, tip.astype(int), end.astype(int), 255, round(width if finger else width / 4))
    fill_oval(hidden, tip, width * rng.uniform(0.6, 1, 2), rng.uniform(0, 180))
    pale = rng.uniform(0.65, 0.95) * rng.uniform(0.92, 1, 3)
    vivid = rng.permutation([rng.uniform(0.7, 1), rng.uniform(0.45, 0.8), rng.uniform(0, 0.3)])
    colour = (pale, vivid, _skin_tone(rng))[rng.integers(3 if finger else 2)]
    relief = _rounded(hidden, width / 2) + _noise(rng, side, 12, 0.012)
    drawn = _lit(relief, np.full(view.shape, colour, np.float32), rng)
    return over(view, drawn, softened(hidden, 1)), hidden


def _noise(rng: np.random.Generator, side: int, cells: int, spread: float) -> Plane:
    """Return smooth noise with `cells` bumps across, and a random standard deviation of up to `spread`."""
    coarse = rng.standard_normal((cells, cells), np.float32) * (spread * rng.random())
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def _rounded(shape: Pixels, radius: float) -> Plane:
    """Return a height map, in units of the picture's side, that rounds off the shape's edge."""
    inside = np.minimum(cv2.distanceTransform(shape, cv2.DIST_L2, 5), np.float32(radius))
    height = np.sqrt(inside * (2 * np.float32(radius) - inside)) / len(shape)
    return np.asarray(cv2.GaussianBlur(height, (0, 0), 1.5), np.float32)


def _lit(relief: Plane, colour: Plane, rng: np.random.Generator) -> Pixels:
    """Shade a surface as if lit from near the camera. Shadows are redder, as they are on skin."""
    down, across = np.gradient(relief * len(relief))
    x, y = rng.normal(0, 0.4, 2).tolist()
    facing = ((1 + x * across + y * down) / np.sqrt((1 + across**2 + down**2) * (1 + x**2 + y**2))).clip(0)
    shade = facing + rng.uniform(0.2, 1.2)
    shade /= shade.max()
    sheen = facing ** rng.uniform(10, 120) * rng.uniform(0, 0.25)
    redder = shade ** rng.uniform(1, 1.6)
    return np.asarray(
        cv2.convertScaleAbs(colour * cv2.merge([shade, redder, redder]) + cv2.merge([sheen] * 3), alpha=255),
        np.uint8,
    )
