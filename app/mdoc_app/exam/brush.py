"""Painting on the outline of the mucosa."""

from collections import deque
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.photo import Photo, Pixels
from mdoc.scoring.crop import resize
from mdoc.scoring.mask import binary

_SIDE = 640  # the long side that it works at
_WIDTH = 0.11  # of the short side: about a fingertip
_UNDO_STEPS = 30


class Brush:
    """A mask over a photo, which strokes add to or erase from."""

    def __init__(self, photo: Photo, mask: Pixels) -> None:
        width, height = (max(1, round(side * _SIDE / max(photo.size))) for side in photo.size)
        self.adding = True
        self._photo = resize(photo.pixels(min(width, height)), width, height)
        self._dimmed = cv2.convertScaleAbs(self._photo, alpha=0.35)
        self._mask = binary(resize(mask, width, height))
        self._before: deque[Pixels] = deque(maxlen=_UNDO_STEPS)

    def begin(self) -> None:
        """Start a stroke, which `undo` takes back as a whole."""
        self._before.append(self._mask.copy())

    def stroke(self, start: NDArray[np.float64], end: NDArray[np.float64]) -> None:
        """Points are fractions of the photo's width and height."""
        ends = (np.array([start, end]) * self._mask.shape[::-1]).round().astype(int).tolist()
        cv2.line(
            self._mask,
            ends[0],
            ends[1],
            (255 if self.adding else 0,),
            max(1, round(_WIDTH * min(self._mask.shape))),
        )

    def undo(self) -> None:
        if self._before:
            self._mask = self._before.pop()

    def picture(self) -> Pixels:
        shown = cv2.copyTo(self._photo, self._mask, self._dimmed.copy())
        edges, _ = cv2.findContours(self._mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_L1)
        return cast(Pixels, cv2.drawContours(shown, edges, -1, (255, 255, 255), 2, cv2.LINE_AA))

    def finished(self) -> Pixels:
        """Return the mask. An empty one is an error."""
        if not self._mask.any():
            raise MdocError(tr("nothing is outlined: paint over the mucosa"))
        return self._mask.copy()
