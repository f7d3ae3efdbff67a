"""The last visit's photo, faint over the live view, so that a recheck is photographed from the same place."""

from typing import Self, cast

import cv2
import numpy as np
from PIL import Image, ImageOps

from mdoc.photo import Pixels
from mdoc.records.schema import Site
from mdoc.records.store import Store
from mdoc_app.exam.photos import PairPhotos

_SIDE = 480  # about a live frame's
_OPACITY = 0.4


class Ghost:
    """An earlier photo, which `over` blends into a live frame."""

    def __init__(self, pixels: Pixels, zoom: float | None) -> None:
        self.zoom = zoom  # at which it was taken, if that is known
        self._photo, self._fitted = Image.fromarray(pixels), pixels

    @classmethod
    def of_site(cls, store: Store, site: Site) -> Self:
        photos = PairPhotos.of_site(store, site)
        return cls(photos.wl.pixels(_SIDE), photos.pair.device.zoom)

    def over(self, frame: Pixels) -> Pixels:
        if self._fitted.shape != frame.shape:
            size = frame.shape[1], frame.shape[0]
            self._fitted = np.asarray(ImageOps.fit(self._photo, size, Image.Resampling.BILINEAR))
        return cast(Pixels, cv2.addWeighted(frame, 1 - _OPACITY, self._fitted, _OPACITY, 0))
