"""Where the white-light frame lies in the autofluorescence one, since the hand moves between the two.

A transform is a 3 x 3 matrix on fractions of a frame, so it holds at every resolution.
"""

from typing import TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc.photo import Photo, Pixels
from mdoc.scoring.crop import FRAME_SIDE, resize
from mdoc.scoring.mask import Box

Transform: TypeAlias = NDArray[np.floating]

STILL: Transform = np.eye(3)
MAX_MOVE = 0.15  # of the frame, at any corner

_SIDE = 192
_WINDOW = cv2.createHanningWindow((_SIDE // 2, _SIDE // 2), cv2.CV_32F) ** 0.5
_GRID = np.mgrid[16 : _SIDE - 15 : 16, 16 : _SIDE - 15 : 16].reshape(2, -1).T.astype(np.float32, order="C")
_MIN_AGREEING = 14


def landmarks(photo: Photo) -> Pixels:
    """A small grey image of the fine detail, for `align`.

    It is made from the green channel. Blood absorbs green, so vessels show there under both lights.
    """
    green = cv2.log(
        resize(cast(Pixels, cv2.extractChannel(photo.pixels(FRAME_SIDE), 1)), _SIDE, _SIDE) + np.float32(12)
    )
    detail = cv2.GaussianBlur(green, (5, 5), 0.9) - cv2.blur(green, (9, 9))
    even = detail / (cv2.blur(np.abs(detail), (13, 13)) + 0.002)
    return cast(Pixels, np.clip(even * 45 + 128, 0, 255).astype(np.uint8))


def align(wl: Pixels, af: Pixels) -> Transform | None:
    """Return the transform between two photos' landmarks, or None if they do not show the same tissue."""
    halves = (resize(image, _SIDE // 2, _SIDE // 2).astype(np.float32) - 128 for image in (wl, af))
    shift, _ = cv2.phaseCorrelate(*halves, _WINDOW)  # type: ignore[call-overload]
    for start in (2 * np.array(shift, np.float32), np.zeros(2, np.float32)):
        found, tracked, _ = cv2.calcOpticalFlowPyrLK(
            wl,
            af,
            _GRID,
            _GRID + start,
            winSize=(16, 16),
            maxLevel=1,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        # A point on featureless tissue stays where it started, so keep only those whose patches match.
        matching = [bool(ok) and _alike(wl, a, af, b) for ok, a, b in zip(tracked, _GRID, found, strict=True)]
        if sum(matching) >= _MIN_AGREEING:
            here, there = _GRID[matching], found[matching]
            affine, _ = cv2.estimateAffine2D(here, there, method=cv2.LMEDS)
            if affine is None:
                continue
            misses = np.linalg.norm(here @ affine[:, :2].T + affine[:, 2] - there, axis=1)
            if (misses < 1).sum() >= _MIN_AGREEING:
                to_frame = _pixels_to_frame(_SIDE, _SIDE, Box())
                return np.asarray(to_frame @ np.vstack([affine, [0, 0, 1]]) @ np.linalg.inv(to_frame))
    return None


def _alike(wl: Pixels, here: NDArray[np.float32], af: Pixels, there: NDArray[np.float32]) -> bool:
    a, b = (cv2.getRectSubPix(image, (16, 16), point.tolist()) for image, point in ((wl, here), (af, there)))
    return bool(cv2.matchTemplate(a, b, cv2.TM_CCOEFF_NORMED).item() > 0.5)


def moved_too_far(transform: Transform) -> bool:
    corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 1, 1]])
    return bool(np.abs(transform @ corners - corners).max() > MAX_MOVE)


def carry(
    image: np.ndarray, box: Box, transform: Transform, target: Box, width: int, height: int
) -> np.ndarray:
    """Redraw `image`, which fills `box` of one frame, to fill `target` of the other."""
    source = _pixels_to_frame(image.shape[1], image.shape[0], box)
    matrix = np.linalg.inv(_pixels_to_frame(width, height, target)) @ transform @ source
    return cv2.warpAffine(image, matrix[:2], (width, height), borderMode=cv2.BORDER_REPLICATE)


def _pixels_to_frame(width: int, height: int, box: Box) -> Transform:
    across, down = (box.right - box.left) / width, (box.bottom - box.top) / height
    return np.array([[across, 0, box.left + across / 2], [0, down, box.top + down / 2], [0, 0, 1]])
