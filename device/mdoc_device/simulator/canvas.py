"""A raster over the scene. Everything is drawn in millimetres, so it is the same at any size and zoom."""

import functools
import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.floating[Any]]  # float32, though NumPy's types lose track of that
Matrix = NDArray[np.float64]

_TILE = 256


def ramp(values: Plane, start: float, end: float) -> Plane:
    """0 at `start`, rising smoothly to 1 at `end`. `end` may be the lower of the two."""
    t = values - start
    t *= 1 / (end - start)
    t.clip(0, 1, out=t)
    eased = t * t
    t *= -2
    t += 3
    t *= eased
    return t


def mix(under: Plane, over: Plane | float, opacity: Plane) -> Plane:
    """Blend `over` onto `under`, by an opacity from 0 to 1."""
    mixed = over - under
    mixed *= opacity
    mixed += under
    return mixed


def similarity(scale: float, turn: float = 0.0, x: float = 0.0, y: float = 0.0) -> Matrix:
    """The 3x3 matrix that scales, turns by `turn` radians and then moves."""
    cos, sin = scale * math.cos(turn), scale * math.sin(turn)
    return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])


def centred(size: tuple[int, int]) -> Matrix:
    """Return the matrix that moves the origin from the top left pixel to the picture's centre."""
    return similarity(1, 0, (1 - size[0]) / 2, (1 - size[1]) / 2)


def resample(source: NDArray[np.uint8], to_source: Matrix, size: tuple[int, int]) -> NDArray[np.uint8]:
    """Return a picture of this size, whose pixels `to_source` maps to places in the source."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(source, to_source[:2], size, flags=flags, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(moved, np.uint8)


@functools.cache
def _tile() -> Plane:
    return np.random.default_rng(0).standard_normal((_TILE, _TILE), dtype=np.float32)


class Canvas:
    """The pixel grid that a scene is painted on. `x` and `y` give each pixel's place, in mm.

    Its methods draw on `random`, so a seed gives the same scene only if they are called in the same order.
    """

    def __init__(self, size: tuple[int, int], to_mm: Matrix, random: np.random.Generator) -> None:
        self.size, self.to_mm, self.random = size, to_mm, random
        self.pixel_mm = math.hypot(to_mm[0, 0], to_mm[1, 0])
        columns = np.arange(size[0], dtype=np.float32)
        rows = np.arange(size[1], dtype=np.float32)[:, None]
        (a, b, c), (d, e, f) = to_mm[:2].tolist()
        self.x: Plane = a * columns + (b * rows + c)
        self.y: Plane = d * columns + (e * rows + f)

    def between(self, low: float, high: float) -> float:
        """Return a random number in this range."""
        return float(self.random.uniform(low, high))

    def blank(self) -> Plane:
        return np.zeros(self.x.shape, np.float32)

    def edge(self, distance_mm: Plane, softness_mm: float = 0.06) -> Plane:
        """1 where the distance is positive, with a border no sharper than the raster can hold."""
        half = max(softness_mm, self.pixel_mm)
        return ramp(distance_mm, -half, half)

    def blur(self, plane: Plane, sigma_mm: float) -> Plane:
        sigma = sigma_mm / self.pixel_mm
        taps = 2 * math.ceil(2.2 * sigma) + 1
        return np.asarray(cv2.GaussianBlur(plane, (taps, taps), sigma), np.float32)

    def noise(self, cell_mm: float, stretch: float = 1.0, turn: float | None = None) -> Plane:
        """Smooth noise of about unit spread, whose blobs are `cell_mm` wide and `stretch` times as long."""
        angle, x, y = self.between(0, math.tau), self.between(0, _TILE), self.between(0, _TILE)
        to_tile = (
            similarity(1, 0.5, x, y)
            @ np.diag([1 / stretch, 1, 1])
            @ similarity(1 / cell_mm, angle if turn is None else turn)
            @ self.to_mm
        )
        # Sampling the tile is slow and resizing is cheap, so sample only as finely as the blobs need.
        cell_px = cell_mm / self.pixel_mm
        step = max(1, min(int(cell_px / 2.5), 32))
        width, height = self.size
        coarse = cv2.warpAffine(
            _tile(),
            (to_tile @ similarity(step, 0, (step - 1) / 2, (step - 1) / 2))[:2],
            (-(-width // step), -(-height // step)),
            flags=(cv2.INTER_CUBIC if step > 1 else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_WRAP,
        )
        if step == 1:  # blobs smaller than a pixel average out
            return np.asarray(coarse, np.float32) * (1.2 * min(cell_px, 1.0))
        fine = cv2.resize(coarse, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
        return np.asarray(fine[:height, :width], np.float32)

    def lines(self, paths_mm: Matrix, width_mm: float) -> Plane:
        """Soft strokes, of height about 1, along paths given as (path, point, xy)."""
        to_pixels = np.linalg.inv(self.to_mm)
        paths = paths_mm @ to_pixels[:2, :2].T + to_pixels[:2, 2]
        seen = ((paths > -8) & (paths < np.add(self.size, 8))).all(axis=2).any(axis=1)
        ink = np.zeros(self.size[::-1], np.uint8)
        cv2.polylines(ink, list((paths[seen] * 16).astype(np.int32)), False, 255, 1, cv2.LINE_AA, 4)
        return self.blur(ink * np.float32(width_mm / self.pixel_mm / 330), width_mm / 2.5)
