"""The paper's quality rule, automatic: the tissue is in focus, and at least half of it is well lit.

The limits were set on real photos and on spoiled copies of them; docs/reference/scoring.md has the figures.
"""

import cv2
import numpy as np

from mdoc.photo import Pixels
from mdoc.scoring.crop import SIDE, Crop, resize
from mdoc.scoring.decision import Light, Reason
from mdoc.scoring.mask import Box, binary

MIN_MUCOSA = 0.06  # of the frame
MIN_PIXELS = 48  # across the outline

_HALF = SIDE // 2  # focus is judged here, where sensor noise and JPEG blocks cannot pass for detail
_DARK = {"wl": 55, "af": 25}  # the brightest channel
_BURNT = {"wl": ((250, 195, 0), (255, 255, 255)), "af": ((0, 250, 0), (255, 255, 255))}
_ANGLES = np.arange(24) * np.pi / 24
_DIRECTIONS = np.column_stack([np.cos(_ANGLES) ** 2, np.sin(2 * _ANGLES), np.sin(_ANGLES) ** 2])
_MAX_GLARE = 0.15
_MIN_TEXTURE = 0.008
_MIN_SHARPNESS = {"wl": 0.38, "af": 0.28}  # fluorescence scatters under the surface, so it is always softer


def problems(crop: Crop, light: Light) -> tuple[Reason, ...]:
    """What is wrong with the tissue in a crop. Bad light hides everything else, so it is named alone."""
    view, mask = resize(crop.view, _HALF, _HALF), binary(resize(crop.mask, _HALF, _HALF))
    area = cv2.countNonZero(mask)
    if not area:
        return (Reason.TOO_LITTLE_MUCOSA,)

    def share(low: tuple[int, int, int], high: tuple[int, int, int] = (255, 255, 255)) -> float:
        return cv2.countNonZero(cv2.bitwise_and(cv2.inRange(view, low, high), mask)) / area

    dark = share((0, 0, 0), (_DARK[light],) * 3)
    burnt = share(*_BURNT[light])
    if dark + burnt > 0.5:
        too_dark = Reason.TOO_DARK if light == "wl" else Reason.AF_TOO_DARK
        return (too_dark if dark > burnt else Reason.TOO_BRIGHT,)
    found = []
    if sharpness(view, mask) < _MIN_SHARPNESS[light]:
        found.append(Reason.BLURRED if light == "wl" else Reason.AF_BLURRED)
    if share((235, 235, 235)) > _MAX_GLARE:
        found.append(Reason.GLARE)
    red, green, blue, _ = cv2.mean(view, mask)
    if light == "wl" and max(red, green, blue) - min(red, green, blue) < 2:
        found.append(Reason.NO_COLOUR)
    if light == "af" and red > 0.9 * max(green, blue):
        found.append(Reason.ROOM_LIGHT)
    return tuple(found)


def sharpness(view: Pixels, mask: Pixels) -> float:
    """The share of the tissue's curvature that a slight blur takes away, in the direction that has least.

    An image that is blurred already loses little, whatever its contrast, and shake blurs one direction only.
    """
    grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY).astype(np.float32)
    near = cv2.dilate(mask, np.ones((5, 5), np.uint8))[2:-2, 2:-2] // 255  # the tissue's own edges count

    def curvature(image: np.ndarray) -> np.ndarray:
        orders = (2, 0), (1, 1), (0, 2)
        hessian = np.stack([(cv2.Sobel(image, -1, *order)[2:-2, 2:-2] * near).ravel() for order in orders])
        noise = 10 * cv2.countNonZero(near) + 1  # what rounding to 8 bits and a sensor add to smooth tissue
        return np.asarray(((_DIRECTIONS @ (hessian @ hessian.T)) * _DIRECTIONS).sum(axis=1) + noise)

    return float(1 - (curvature(cv2.GaussianBlur(grey, (7, 7), 1.2)) / curvature(grey)).max() ** 0.5)


def plain_as_skin(crop: Crop) -> bool:
    """Whether the crop lacks mucosa's vessels and gloss. The segmenter can take bare skin for mucosa."""
    green = cv2.log(resize(crop.view, _HALF, _HALF)[..., 1] + np.float32(20))
    texture = np.abs(green - cv2.GaussianBlur(green, (0, 0), 2))
    return bool(np.median(texture[resize(crop.mask, _HALF, _HALF) > 127]) < _MIN_TEXTURE)


def mostly_burnt(frame: Pixels) -> bool:
    """Whether over half of the frame is overexposed. The segmenter would take such tissue for teeth."""
    return cv2.countNonZero(cv2.inRange(frame[::4, ::4], *_BURNT["wl"])) > frame[::4, ::4, 0].size / 2


def looks_fluorescent(rgb: Pixels) -> bool:
    """Whether the picture is green or blue, as a mouth is under 405 nm. In white light it is red."""
    red, green, blue, _ = cv2.mean(rgb)
    return bool(red < 0.75 * max(green, blue))


def preview_problems(frame: Pixels) -> tuple[Reason, ...]:
    """Light, focus and glare in the middle of a white-light preview frame, without any network."""
    middle = Box(0.1, 0.1, 0.9, 0.9)
    return problems(
        Crop(resize(middle.cut(frame), SIDE, SIDE), np.full((SIDE, SIDE), 255, np.uint8), middle), "wl"
    )
