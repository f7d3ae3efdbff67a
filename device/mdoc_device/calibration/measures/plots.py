"""The picture of a measurement: a photo and a plot side by side, drawn with OpenCV, which the phone has."""

import math
from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mdoc.photo import Pixels, encode_jpeg
from mdoc_device.calibration.measures.grey import GreyPhoto, stretched

SIDE = 600
Colour = tuple[int, int, int]
INK, MUTED, GRID = (30, 30, 35), (130, 135, 145), (228, 230, 234)
BLUE, ORANGE = (0, 114, 200), (235, 110, 0)  # told apart with any colour vision
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])

_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Panel:
    """One part of a picture, with its own coordinates: a point is drawn at `origin + point * scale`."""

    def __init__(self, width: int = SIDE) -> None:
        self.pixels: Pixels = np.full((SIDE, width, 3), 255, np.uint8)
        self.origin, self.scale = np.zeros(2), np.ones(2)

    def line(self, points: ArrayLike, colour: Colour, width: int = 2, closed: bool = False) -> None:
        cv2.polylines(self.pixels, [self._place(points, 16)], closed, colour, width, cv2.LINE_AA, 4)

    def dots(self, points: ArrayLike, colour: Colour, radius: int = 5) -> None:
        for x, y in self._place(points).tolist():
            cv2.circle(self.pixels, (x, y), radius, colour, -1, cv2.LINE_AA)

    def label(
        self,
        text: str,
        point: ArrayLike,
        colour: Colour = INK,
        align: Literal["left", "centre", "right"] = "centre",
        nudge: tuple[int, int] = (0, 0),
        size: float = 0.55,
    ) -> None:
        """Write ASCII text on a white background, so that it can be read on a photo."""
        (width, height), _ = cv2.getTextSize(text, _FONT, size, 1)
        x, y = (self._place(point)[0] + nudge).tolist()
        x, y = x - {"left": 0, "centre": width // 2, "right": width}[align], y + height // 2 - 2
        cv2.rectangle(self.pixels, (x - 2, y - height + 1), (x + width + 1, y + 3), (255, 255, 255), -1)
        cv2.putText(self.pixels, text, (x, y), _FONT, size, colour, 1, cv2.LINE_AA)

    def _place(self, points: ArrayLike, times: int = 1) -> NDArray[np.int32]:
        placed = np.reshape(points, (-1, 2)) * self.scale + self.origin
        return np.asarray(np.rint(placed * times), np.int32)


def photo_panel(image: Pixels, corner: ArrayLike = (0, 0), reduction: float = 1) -> Panel:
    """Return a panel that shows a photo, and whose coordinates are the photo's pixels.

    `image` may be a part of the photo that starts at `corner`, and `reduction` times smaller.
    """
    panel = Panel()
    zoom = (SIDE - 16) / max(image.shape[:2])
    width, height = (max(round(side * zoom), 1) for side in image.shape[1::-1])
    shown = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    left, top = (SIDE - width) // 2, (SIDE - height) // 2
    panel.pixels[top : top + height, left : left + width] = np.atleast_3d(shown)
    panel.scale = np.full(2, zoom / reduction)
    panel.origin = np.add((left, top), (zoom - 1) / 2) - np.asarray(corner) * panel.scale
    return panel


def grey_panel(grey: GreyPhoto) -> Panel:
    times = grey.halvings_to(2 * SIDE)
    return photo_panel(stretched(grey.halved(times)), reduction=2**times)


def plot_panel(
    x_label: str, x_range: tuple[float, float], y_label: str, y_range: tuple[float, float], width: int = SIDE
) -> Panel:
    """Return a panel with labelled axes and a grid, whose coordinates are those of the axes."""
    panel = Panel(width)
    panel.label(y_label, (14, 20), align="left")
    panel.label(x_label, (width / 2 + 20, SIDE - 18))
    (left, right), (bottom, top) = x_range, y_range
    panel.scale = np.array([(width - 95) / (right - left), (110 - SIDE) / (top - bottom)])
    panel.origin = np.array([65, SIDE - 62]) - panel.scale * (left, bottom)
    for x in _ticks(left, right):
        panel.line([(x, bottom), (x, top)], GRID, 1)
        panel.label(f"{x:g}", (x, bottom), MUTED, nudge=(0, 17))
    for y in _ticks(bottom, top):
        panel.line([(left, y), (right, y)], GRID, 1)
        panel.label(f"{y:g}", (left, y), MUTED, "right", (-8, 0))
    panel.line([(left, top), (left, bottom), (right, bottom)], MUTED, 1)
    return panel


def picture(*panels: Panel) -> bytes:
    """Return the panels side by side, as a JPEG."""
    return encode_jpeg(np.hstack([panel.pixels for panel in panels]), quality=88)


def _ticks(low: float, high: float) -> list[float]:
    """Return four ticks or more, in steps of 1, 2 or 5 times a power of ten."""
    widest = (high - low) / 4
    power = 10.0 ** math.floor(math.log10(widest))
    step = max(each * power for each in (1, 2, 5) if each * power <= widest * (1 + 1e-9))
    return [round(n * step, 9) for n in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
