"""Drawing ovals, and blending one picture over another."""

import cv2
import numpy as np

from mdoc.photo import Pixels


def fill_oval(
    plane: Pixels, centre: np.ndarray, size: np.ndarray, angle: float = 0, level: int = 255
) -> None:
    cv2.ellipse(plane, (centre.tolist(), size.tolist(), angle), level, cv2.FILLED)


def softened(shape: Pixels, sigma: float) -> Pixels:
    """Blur a mask's edge."""
    return np.asarray(cv2.GaussianBlur(shape, (0, 0), sigma), np.uint8)


def over(below: Pixels, above: Pixels, share: Pixels) -> Pixels:
    """Blend `above` over `below`. `share` is its opacity at each pixel, from 0 to 255."""
    alpha = share.astype(np.float32) / 255
    return np.asarray(cv2.blendLinear(above, below, alpha, 1 - alpha), np.uint8)
