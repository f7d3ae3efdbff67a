"""A photo's luminance, as stored, for the measurements of geometry and sharpness."""

import math
from typing import NoReturn

import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.photo import Photo, PhotoSource

Plane = NDArray[np.float32]
Floats = NDArray[np.float64]

CLIPPED = 253.5 / 255
_LUMINANCE = np.array([[0.213, 0.715, 0.072]], np.float32)  # ISO 12233's weights
_SMALLEST_PX = 32
_STRIP = 32  # rows


class GreyPhoto:
    """A photo's luminance, as `values` from 0 to 1. A 16-bit grey file keeps its precision."""

    def __init__(self, source: PhotoSource) -> None:
        photo = Photo.open(source)
        self.name = photo.name
        self.width, self.height = photo.size
        if min(photo.size) < _SMALLEST_PX:
            self.refuse(
                tr(
                    "{width}x{height} pixels is too small to measure: use the whole photo",
                    width=self.width,
                    height=self.height,
                )
            )
        samples = np.asarray(photo.as_stored())
        if samples.dtype not in (np.uint8, np.uint16):
            samples = photo.pixels()
        self._samples = samples
        self._full = 255 if samples.dtype == np.uint8 else 65535
        values = np.empty(samples.shape[:2], np.float32)
        for top in range(0, len(values), _STRIP):  # all three colours as floats would take thrice the memory
            strip = samples[top : top + _STRIP].astype(np.float32)
            values[top : top + _STRIP] = cv2.transform(strip, _LUMINANCE) if strip.ndim == 3 else strip
        values *= 1 / self._full
        self.values: Plane = values
        self._pyramid: list[Plane] = [values]

    def refuse(self, cause: str) -> NoReturn:
        """Raise an error that names the photo."""
        raise MdocError(f"{self.name}: {tr(cause)}")

    def halved(self, times: int) -> Plane:
        """Return the photo halved in size so many times. Its (x, y) is the photo's (x, y) * 2**times."""
        while len(self._pyramid) <= times:
            self._pyramid.append(np.asarray(cv2.pyrDown(self._pyramid[-1]), np.float32))
        return self._pyramid[times]

    def halvings_to(self, long_side: int) -> int:
        """Return how often to halve the photo for its long side to be no longer than this."""
        return max(0, math.ceil(math.log2(max(self.width, self.height) / long_side)))

    def clipped_share(self, left: int, top: int, right: int, bottom: int) -> float:
        """Return the share of a box's pixels that are overexposed in any channel."""
        box = self._samples[max(top, 0) : bottom, max(left, 0) : right]
        burnt = box >= CLIPPED * self._full
        return float((burnt.any(axis=2) if burnt.ndim == 3 else burnt).mean())


def stretched(plane: np.ndarray) -> NDArray[np.uint8]:
    """Return the plane as bytes, with its darkest value at 0 and its brightest at 255."""
    return np.asarray(cv2.normalize(plane, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), np.uint8)
