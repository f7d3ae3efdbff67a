"""Whether an outline or a mask was drawn after or before its photo's EXIF rotation."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

import numpy as np
from PIL import ExifTags, Image, ImageOps

from mdoc.photo import Photo, Pixels
from mdoc.scoring.mask import read_mask


class DrawingFrame(StrEnum):
    UPRIGHT = "upright"  # after the photo's EXIF rotation, as current tools show it
    STORED = "stored"  # before it, as older tools did


@dataclass(frozen=True)
class Geometry:
    """A photo's upright size and its EXIF orientation."""

    size: tuple[int, int]
    orientation: int

    @classmethod
    def of(cls, photo: Path) -> Self:
        size = Photo.open(photo).size
        with Image.open(photo) as image:
            return cls(size, image.getexif().get(ExifTags.Base.Orientation, 1))

    def size_in(self, frame: DrawingFrame) -> tuple[int, int]:
        width, height = self.size
        return (
            (height, width)
            if frame is DrawingFrame.STORED and self.orientation in (5, 6, 7, 8)
            else self.size
        )

    def turn_upright(self, stored: Image.Image) -> Image.Image:
        """Turn a picture that was drawn in the stored frame, as the photo is turned."""
        stored.getexif()[ExifTags.Base.Orientation] = self.orientation
        return ImageOps.exif_transpose(stored)


def turned_mask(mask: Path, photo: Path) -> Pixels:
    """Read a mask that was drawn before its photo's EXIF rotation, and return it upright."""
    return np.asarray(Geometry.of(photo).turn_upright(Image.fromarray(read_mask_file(mask))))


def read_mask_file(path: Path) -> Pixels:
    """Read a mask as 0 and 255, without checking it against a photo."""
    file = Photo.open(path)
    return read_mask(file, file)
