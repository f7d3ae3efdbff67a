"""Textures: of a photo, and of rounded corners, which are white so that any colour can tint them."""

from functools import cache

import cv2
import numpy as np
from kivy.graphics.texture import Texture
from numpy.typing import NDArray

_OVERSAMPLING = 4  # shapes are drawn this many times too large, and averaged down


def texture_of(pixels: NDArray[np.uint8], reuse: Texture | None = None) -> Texture:
    """Return an RGB or RGBA array as a texture, written into `reuse` if that has the right size."""
    height, width, channels = pixels.shape
    layout = "rgba"[:channels]
    if reuse is None or tuple(reuse.size) != (width, height):
        reuse = Texture.create(size=(width, height), colorfmt=layout)
        reuse.flip_vertical()
    reuse.blit_buffer(pixels.tobytes(), colorfmt=layout, bufferfmt="ubyte")
    return reuse


def _white(coverage: NDArray[np.uint8]) -> Texture:
    alpha = cv2.resize(
        coverage, None, fx=1 / _OVERSAMPLING, fy=1 / _OVERSAMPLING, interpolation=cv2.INTER_AREA
    )
    return texture_of(np.dstack([np.full((*alpha.shape, 3), 255), alpha]).astype(np.uint8))


def _distances(radius: int) -> NDArray[np.float64]:
    """Return each pixel's distance from the middle two rows and columns, which a BorderImage stretches."""
    offsets = (
        np.abs(np.arange((radius + 1) * 2 * _OVERSAMPLING) + 0.5 - (radius + 1) * _OVERSAMPLING)
        / _OVERSAMPLING
        - 1
    )
    return np.asarray(np.hypot(*np.meshgrid(offsets.clip(0), offsets.clip(0))))


@cache
def corners(radius: int, stroke: int = 0) -> Texture:
    """Return a texture that stretches to any rounded rectangle: filled or, with `stroke`, only its edge."""
    distances = _distances(radius)
    return _white(
        ((distances <= radius) & (distances >= (radius - stroke if stroke else 0))).astype(np.uint8) * 255
    )


@cache
def notches(radius: int) -> Texture:
    """Return a texture of the four corners outside a rounded rectangle, to paint over those of a photo."""
    return _white((_distances(radius) > radius).astype(np.uint8) * 255)
