"""The clearest elements of a USAF 1951 target, found from the outlines of their bars."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from mdoc_device.calibration.measures.grey import Floats, GreyPhoto, stretched


def clear_elements(grey: GreyPhoto) -> Iterator[tuple[Floats, float, int]]:
    """Yield each likely element: the centres of its two sets of bars, their pitch and polarity.

    The polarity is 1 for bright bars on a dark ground, and -1 for dark bars.
    """
    first = grey.halvings_to(1000)
    for times in range(first, -1, -1):  # a small target shows only in a larger copy
        image = stretched(cv2.blur(grey.halved(times), (2, 2), anchor=(0, 0)))
        found = [
            element
            for level in (128, 80, 176, 40, 104, 152, 216)
            for element in _elements(_bars(image, level))
        ]
        # The largest are the surest, unless the photo's border cuts them.
        for centres, pitch, polarity in sorted(found, key=lambda each: -each[1])[:40]:
            yield (centres + 0.5) * 2**times, pitch * 2**times, polarity


def _bars(image: np.ndarray, level: int) -> list[tuple[float, ...]]:
    """Return the bar-shaped outlines at one threshold, each as x, y, length, direction and polarity."""
    binary = cv2.threshold(image, level, 255, cv2.THRESH_BINARY)[1]
    if np.count_nonzero(np.diff(binary[::16])) * 16 > 200_000:  # the threshold lies in the noise
        return []
    bars: list[tuple[float, ...]] = []
    contours = sorted(cv2.findContours(binary, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0], key=len)[-400:]
    for contour in contours:
        (x, y), (width, length), degrees = cv2.minAreaRect(contour)
        if width > length:
            width, length, degrees = length, width, degrees + 90
        area = cv2.contourArea(contour, oriented=True)  # a hole's outline runs the other way round
        if length > 7 and 2.5 < length / (width + 0.5) < 12 and abs(area) > 0.6 * width * length:
            bars.append((x, y, length, math.radians(degrees), 1 if area < 0 else -1))
    return bars


def _elements(bars: list[tuple[float, ...]]) -> Iterator[tuple[Floats, float, int]]:
    """Yield the elements among the bars.

    A middle bar is one with a similar bar on each side. An element has two middle bars, at right angles.
    """
    if len(bars) < 6:
        return
    table = np.array(bars)
    places, lengths, turns, polarities = table[:, :2], table[:, 2], table[:, 3], table[:, 4]
    offsets = places[None] - places[:, None]
    across = offsets[..., 0] * np.cos(turns)[:, None] + offsets[..., 1] * np.sin(turns)[:, None]
    across /= lengths[:, None]
    distances = np.linalg.norm(offsets, axis=2)
    alike = (np.abs(lengths / lengths[:, None] - 1) < 0.2) & (polarities == polarities[:, None])
    parallel = np.abs(np.cos(turns - turns[:, None]))
    beside = (
        alike
        & (parallel > 0.98)
        & (np.abs(np.abs(across) - 0.41) < 0.1)
        & (distances < 0.53 * lengths[:, None])
    )
    middles = np.flatnonzero((beside & (across > 0)).any(axis=1) & (beside & (across < 0)).any(axis=1))
    pitches = (distances * beside).sum(axis=1) / np.maximum(beside.sum(axis=1), 1)
    crossed = alike & (parallel < 0.15) & (np.abs(distances - 3.65 * pitches) < 0.95 * pitches)
    for one, other in middles[np.argwhere(np.triu(crossed[np.ix_(middles, middles)]))]:
        aligned = abs(across[one, other]) * lengths[one] / distances[one, other]
        if abs(pitches[one] / pitches[other] - 1) < 0.06 and not 0.1 < aligned < 0.995:
            # First the set whose bars stand across the line that joins the two.
            order = [one, other] if aligned > 0.5 else [other, one]
            yield places[order], float(pitches[order].mean()), int(polarities[one])
