"""Our model-made labels for the Oral Images Dataset (Chandrashekar et al. 2021).

A row of oral-photos-labels.csv names a photo, its group of look-alikes, what it looks like, boxes whose
ellipses mark the lesion (left top right bottom), and points on each kind of surface (x y), in percent of the
frame.
"""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc.photo import Pixels
from mdoc.tables import read_table


class VisualLabel(StrEnum):
    # In the set's `benign` folder:
    HEALTHY = "healthy"
    BENIGN = "benign"  # a growth or ulcer, which the paper would refer for other reasons
    UNCLEAR = "unclear"  # neither plainly healthy nor plainly a lesion
    # In its `malignant` folder:
    CANCER = "cancer"  # a mass or an ulcer
    WHITE = "white"  # a white or lichenoid lesion
    SUBTLE = "subtle"  # a red or pigmented change, or none that could be seen
    OUTSIDE = "outside"  # the skin of the face, with no mucosa in view


@dataclass(frozen=True)
class LabelledPhoto:
    photo: str
    group: str
    look: VisualLabel
    boxes: NDArray[np.float64]
    points: tuple[NDArray[np.float64], ...]  # on mucosa, teeth, skin and other things

    def lesion(self, width: int, height: int, scale: float = 1) -> Pixels:
        """Return the lesion mask at this size, with each ellipse scaled by `scale`."""
        mask = np.zeros((height, width), np.uint8)
        for left, top, right, bottom in self.boxes * [width, height, width, height]:
            centre = (left + right) / 2, (top + bottom) / 2
            cv2.ellipse(mask, (centre, (scale * (right - left), scale * (bottom - top)), 0), 255, cv2.FILLED)
        return mask


def read_labels() -> list[LabelledPhoto]:
    def fractions(text: str, columns: int) -> NDArray[np.float64]:
        return np.array([int(n) / 100 for n in text.split()], np.float64).reshape(-1, columns)

    table = read_table(Path(__file__).with_name("oral-photos-labels.csv"))
    return [
        LabelledPhoto(
            photo, group, VisualLabel(look), fractions(boxes, 4), tuple(fractions(p, 2) for p in points)
        )
        for photo, group, look, boxes, *points in (record.cells for record in table.records)
    ]
