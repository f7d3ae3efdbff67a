"""A mouth made from a seed, and the photos that a hand-held phone takes of it."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc.photo import encode_jpeg
from mdoc_device.simulator.anatomy import ANATOMIES, Surface, paint_lips, paint_mouth
from mdoc_device.simulator.canvas import Canvas, Matrix, Plane, centred, resample, similarity
from mdoc_device.simulator.findings import Finding, draw_finding, paint_finding
from mdoc_device.simulator.lighting import Light, illuminate

Size = tuple[int, int]  # width, height
SMALL_SIZE = (448, 600)
FULL_SIZE = (2448, 3280)

FIELD_MM = 75.0  # the short side at zoom 1, which makes the paper's 25 mm at zoom 3
_MARGIN = 1.09  # painted beyond the frame, for the hand to shake into
_FINEST_PX = 900  # on the short side; larger photos are enlarged from this
_NOISE = {Light.FLASH: 3.0, Light.LED: 3.4, Light.ROOM: 4.0}  # grey levels


@dataclass(frozen=True)
class SimulatedShot:
    """A photo and the truth about it. The masks are 0 or 255, in this photo's frame."""

    pixels: NDArray[np.uint8]
    mucosa: NDArray[np.uint8]
    lesion: NDArray[np.uint8]
    to_mm: Matrix  # 3x3, from a pixel to its place in the scene

    def jpeg(self) -> bytes:
        return encode_jpeg(self.pixels, simulated=True)

    def affine_to(self, other: "SimulatedShot") -> Matrix:
        """The 2x3 matrix that takes (x, y, 1) here to the same tissue in another shot of the scene."""
        return np.asarray(np.linalg.solve(other.to_mm, self.to_mm)[:2], np.float64)


@dataclass(frozen=True)
class ShotPair:
    """A white-light and a fluorescence photo of one scene."""

    wl: SimulatedShot
    af: SimulatedShot

    @property
    def wl_to_af(self) -> Matrix:
        return self.wl.affine_to(self.af)


@dataclass(frozen=True)
class _View:
    """The scene as painted for one size and zoom. A live preview shows the same view again and again."""

    key: tuple[Size, float]
    canvas: Canvas
    surface: Surface
    masks: tuple[NDArray[np.uint8], NDArray[np.uint8]]
    lit: dict[Light, NDArray[np.uint8]]


class Scene:
    """One site of one mouth. The seed fixes the mouth, whatever the finding."""

    def __init__(self, seed: int, finding: Finding | None = None) -> None:
        self.seed = seed
        random = self._random(0)
        self._anatomy = ANATOMIES[random.integers(len(ANATOMIES))]
        self._roll = random.normal(0, 0.3) + random.choice(4, p=[0.55, 0.1, 0.25, 0.1]) * math.pi / 2
        self._view: _View | None = None
        self.anatomy = self._anatomy.name
        self.finding = finding or draw_finding(random)

    def render(
        self, light: Light, size: Size = SMALL_SIZE, zoom: float = 3.0, take: int = 0, defocus: float = 0.0
    ) -> SimulatedShot:
        """Photograph the scene in one light.

        Each `take` has its own hand shake and noise. `defocus` is a blur's sigma, in mm of tissue.
        """
        if not 1 <= zoom <= 10:
            raise ValueError(f"the zoom is {zoom}: it runs from 1 to 10")
        view = self._view = self._paint(size, zoom)
        number = list(Light).index(light)
        if light not in view.lit:
            view.lit[light] = illuminate(view.canvas, view.surface, light, self._random(2, number))
        picture = view.lit[light]
        if defocus:
            picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), defocus / view.canvas.pixel_mm), np.uint8)

        random = self._random(3, number, take)
        field_mm = FIELD_MM / zoom
        grow, turn, x, y = random.uniform(-1, 1, 4) * (0.012, 0.018, 0.025 * field_mm, 0.025 * field_mm)
        to_mm = similarity((1 + grow) * field_mm / min(size), self._roll + turn, x, y) @ centred(size)
        to_canvas = np.asarray(np.linalg.solve(view.canvas.to_mm, to_mm), np.float64)
        pixels = add_noise(resample(picture, to_canvas, size), _NOISE[light], random)
        mucosa, lesion = (
            np.asarray(
                cv2.threshold(resample(mask, to_canvas, size), 127, 255, cv2.THRESH_BINARY)[1], np.uint8
            )
            for mask in view.masks
        )
        return SimulatedShot(pixels, mucosa, lesion, to_mm)

    def pair(self, size: Size = SMALL_SIZE, take: int = 0) -> ShotPair:
        wl, af = (self.render(light, size, take=take) for light in (Light.FLASH, Light.LED))
        return ShotPair(wl, af)

    def _random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([*stream, self.seed])

    def _paint(self, size: Size, zoom: float) -> _View:
        view = self._view
        if view is not None and view.key == (size, zoom):
            return view
        short_px = min(*size, _FINEST_PX)
        width, height = (round(side * _MARGIN * short_px / min(size)) for side in size)
        to_mm = similarity(FIELD_MM / zoom / short_px, self._roll) @ centred((width, height))
        canvas = Canvas((width, height), to_mm, self._random(1))
        surface = paint_mouth(canvas, self._anatomy)
        lesion = paint_finding(canvas, surface, self.finding)
        paint_lips(canvas, surface)
        return _View((size, zoom), canvas, surface, (_bytes(surface.mucosa), _bytes(lesion)), {})


def _bytes(plane: Plane) -> NDArray[np.uint8]:
    return np.asarray(cv2.convertScaleAbs(plane, alpha=255), np.uint8)


@functools.cache
def _grain(sigma: float) -> NDArray[np.int8]:
    """Sensor noise as a phone leaves it: mostly in brightness, a little in colour."""
    random = np.random.default_rng(1)
    shape = (331, 347)
    grain = random.standard_normal((*shape, 1), np.float32) + 0.4 * random.standard_normal(
        (*shape, 3), np.float32
    )
    return np.rint(grain * sigma).astype(np.int8)


def add_noise(picture: NDArray[np.uint8], sigma: float, random: np.random.Generator) -> NDArray[np.uint8]:
    """Return the picture with sensor noise of `sigma` grey levels."""
    height, width = picture.shape[:2]
    grain = _grain(sigma)
    rows, columns = grain.shape[:2]
    grain = np.roll(grain, random.integers((rows, columns)), axis=(0, 1))
    grain = np.tile(grain, (-(-height // rows), -(-width // columns), 1))[:height, :width]
    return np.asarray(cv2.add(picture, grain, dtype=cv2.CV_8U), np.uint8)
