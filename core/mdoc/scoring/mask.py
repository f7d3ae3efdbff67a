"""Masks: 2-D uint8 arrays that cover a photo's whole upright frame at any resolution, non-zero on mucosa."""

from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mdoc.errors import MdocError
from mdoc.photo import Photo, PhotoSource, Pixels

MaskSource: TypeAlias = "PhotoSource | NDArray[np.generic]"

WHOLE = np.full((8, 8), 255, np.uint8)

_WORKING_SIDE = 300  # a mask is thinned out until its outline is about this many pixels across
_SPREADS = 2.15  # standard deviations from the centre; an ellipse reaches 2
_SHAPE_TOLERANCE = 0.02
_JPEG_RIPPLE = 32  # the grey that lossy compression leaves beside an edge; in a PNG it would be a class


@dataclass(frozen=True)
class Box:
    """A part of the frame, in fractions of its width and height."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    def size_in(self, photo: Photo) -> tuple[float, float]:
        return (self.right - self.left) * photo.size[0], (self.bottom - self.top) * photo.size[1]

    def cut(self, image: np.ndarray) -> np.ndarray:
        """The part of `image` inside the box: at least one pixel."""
        height, width = image.shape[:2]
        left, top = min(round(self.left * width), width - 1), min(round(self.top * height), height - 1)
        right, bottom = round(self.right * width), round(self.bottom * height)
        return image[top : max(bottom, top + 1), left : max(right, left + 1)]


def bounding_box(mask: Pixels) -> Box:
    left, top, width, height = cv2.boundingRect(mask)
    rows, columns = mask.shape
    return Box(left / columns, top / rows, (left + width) / columns, (top + height) / rows)


def steady_box(certainty: Pixels) -> Box:
    """A box by the mucosa's centre and spread. Unlike the bounding box, no single row or island moves it."""
    moments = cv2.moments(certainty.astype(np.float32) ** 2)
    size = np.array(certainty.shape[::-1])
    centre = (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) / size
    reach = _SPREADS * np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / moments["m00"]) / size
    return Box(*np.clip([*(centre - reach), *(centre + reach)], 0, 1).tolist())


def binary(mask: Pixels) -> Pixels:
    """Back to 0 and 255 after resizing."""
    return np.asarray(cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY)[1], np.uint8)


def read_mask(source: MaskSource, photo: Photo) -> Pixels:
    """A user's mask for `photo` as 0 and 255, no finer than the model can use."""
    values: NDArray[np.generic] | Image.Image
    ripple = 0
    if not isinstance(source, np.ndarray):
        file = Photo.open(source, "the mask")
        name, values, (width, height) = file.name, file.as_stored(), file.size
        ripple = _JPEG_RIPPLE if file.lossy else 0
    elif source.ndim in (2, 3) and source.size:
        name, values, (height, width) = "the mask", source, source.shape[:2]
    else:
        raise MdocError(f"the mask: got an array of shape {source.shape}: pass a 2-D mask")
    if abs(height * photo.size[0] / photo.size[1] - width) > max(1, _SHAPE_TOLERANCE * width):
        raise MdocError(
            f"{name}: {width}x{height} is not the shape of {photo.name} ({photo.size[0]}x{photo.size[1]}): "
            "draw the mask on the upright photo. If it was drawn before EXIF rotation, pass --frame stored "
            "to mdoc score or mdoc dataset import"
        )
    step = max(1, min(height, width) // _WORKING_SIDE)
    mask = _from_levels(_thinned(values, step), ripple, name)
    if (finer := max(1, step * min(cv2.boundingRect(mask)[2:]) // (_WORKING_SIDE // 2))) < step:
        mask = _from_levels(_thinned(values, finer), ripple, name)
    if not cv2.countNonZero(mask):
        raise MdocError(f"{name}: the mask is empty: outline the mucosa in white, or leave the mask out")
    return mask


def _thinned(values: NDArray[np.generic] | Image.Image, step: int) -> NDArray[np.generic]:
    """The middle pixel of each step x step block. The others are never copied, which is most of the cost."""
    if isinstance(values, np.ndarray):
        return values[step // 2 :: step, step // 2 :: step]
    return np.asarray(
        values.resize((round(values.width / step), round(values.height / step)), Image.Resampling.NEAREST)
    )


def _from_levels(values: NDArray[np.generic], ripple: int, name: str) -> Pixels:
    """Return 0 and 255 for a mask whose mucosa is 255, 1, a class number or a colour, on black."""
    levels = np.ascontiguousarray(values if values.ndim == 2 else values[..., :3].max(axis=2))
    sample = levels[::4, ::4].ravel()
    # In a mask, the eight commonest levels cover most of the pixels.
    if levels.dtype == np.uint8 and np.sort(np.bincount(sample))[-8:].sum() < sample.size / 2:
        raise MdocError(f"{name}: this is a photo, not a mask: give the mucosa in white on black")
    inside = np.greater(levels, 0.5 if levels.max() <= 1 else ripple)
    rim = np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]])
    no_black = inside.all() and np.ptp(values.astype(float), axis=(0, 1)).max() > ripple
    mask = inside.view(np.uint8) * np.uint8(255)
    if no_black or (rim.all() and Box(0.4, 0.4, 0.6, 0.6).cut(mask).mean() < 128):
        raise MdocError(f"{name}: its background is not black: give the mucosa in white on black")
    return mask


def encode_mask(mask: Pixels) -> bytes:
    """The mask as a PNG of one bit a pixel."""
    return cv2.imencode(".png", mask, (cv2.IMWRITE_PNG_BILEVEL, 1))[1].tobytes()
