"""The paper's preparation: mask the mucosa, crop to its box, resize. Training and scoring both call this."""

from dataclasses import dataclass
from typing import cast

import cv2

from mdoc.photo import Photo, Pixels
from mdoc.scoring.mask import Box, binary, bounding_box, steady_box

SIDE = 224
FRAME_SIDE = 300  # every step decodes the frame at least this large, so one decode usually serves them all
SEARCH_SIDE = 2 * SIDE  # where the outline is yet to be found: it may span only half of the frame


@dataclass(frozen=True)
class Crop:
    """The square that is cut from a photo for the networks, and where in the frame it lies."""

    view: Pixels  # all that is inside the box
    mask: Pixels  # 255 on mucosa, and less where that is in doubt
    box: Box

    @property
    def image(self) -> Pixels:
        """What the network sees: black outside the mucosa."""
        return masked(self.view, self.mask)


def masked(image: Pixels, mask: Pixels) -> Pixels:
    return cast(Pixels, cv2.multiply(image, cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB), scale=1 / 255))


def resize(image: Pixels, width: int, height: int) -> Pixels:
    """Resize without aliasing. Halving first is as clean as one area resize, and several times as quick."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        half = image.shape[1] // 2, image.shape[0] // 2
        image = cast(
            Pixels, cv2.resize(image[: 2 * half[1], : 2 * half[0]], half, interpolation=cv2.INTER_AREA)
        )
    steep = image.shape[1] > 2 * width or image.shape[0] > 2 * height
    method = cv2.INTER_AREA if steep else cv2.INTER_LINEAR
    return cast(Pixels, cv2.resize(image, (width, height), interpolation=method))


def prepare(photo: Photo, mask: Pixels, side: int = SIDE) -> Crop:
    """Crop to the mask's bounding box."""
    box = bounding_box(mask)
    return Crop(view_of(photo, box, side, side), mask_in(mask, box, side, side), box)


def prepare_steadily(photo: Photo, certainty: Pixels, side: int = SIDE) -> Crop:
    """Crop to an automatic outline, such that a slight change in the photo hardly changes the crop."""
    box = steady_box(certainty)
    return Crop(view_of(photo, box, side, side), resize(box.cut(certainty), side, side), box)


def view_of(photo: Photo, box: Box, width: int, height: int) -> Pixels:
    """The photo inside `box` at this size, decoded no larger than that needs."""
    across, down = box.size_in(photo)
    pixels = photo.pixels(max(FRAME_SIDE, min(photo.size) * max(width / across, height / down)))
    return resize(box.cut(pixels), width, height)


def mask_in(mask: Pixels, box: Box, width: int, height: int) -> Pixels:
    """The mask inside `box` at this size."""
    return binary(resize(box.cut(mask), width, height))
