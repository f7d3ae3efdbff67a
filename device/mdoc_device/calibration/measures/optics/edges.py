"""Finding the slanted edges in a chart, and the frequency response of each, after ISO 12233."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import combinations

import cv2
import numpy as np

from mdoc.language import N_
from mdoc_device.calibration.measures.grey import Floats, GreyPhoto, Plane, stretched

FREQUENCIES = np.linspace(0, 1, 201)  # cycles per pixel, across the edge
LEAST_SLANT, MOST_SLANT = 1.5, 42.0  # degrees; outside them, the rows do not sample the edge finely
_MOST_EDGES, _MOST_TRIED = 12, 60
_REACH_PX = 96  # to each side of the edge, if the chart is plain that far
_LEAST_STEP = 0.05
_LONG_PX, _LONG_SHARE = 150, 0.5  # of the photo's short side; an edge of either length can stand alone
_SAME_SLANT = 1.0  # degrees


class EdgeFault(Enum):
    """Why an edge cannot be used. If there are several reasons, the user is told the first listed."""

    CLIPPED = N_("the highlights are clipped: lower the exposure until the bright side is light grey")
    CRUSHED = N_("the shadows are clipped: raise the exposure, or use a chart with less contrast")
    SQUARE = N_("the edge is too close to vertical or horizontal: turn the chart by about 5 degrees")
    DIAGONAL = N_("the edge is too close to 45 degrees: turn the chart until it leans by about 5")
    NO_EDGE = N_("no slanted edge is in view: move closer to a chart's long, straight edge with plain sides")


@dataclass(frozen=True)
class Edge:
    """A slanted edge in a photo, and its frequency response."""

    ends: Floats  # two points, as (x, y)
    reach_px: float
    upright: bool
    slant: float  # degrees from the nearer axis
    response: Floats  # at FREQUENCIES


def find_edges(grey: GreyPhoto) -> list[Edge]:
    """Return the usable edges, the longest first. If there is none, raise an error that says why."""
    edges: list[Edge] = []
    faults = {EdgeFault.NO_EDGE}
    first = grey.halvings_to(900)
    for times in range(first, first + 3):  # a soft or noisy edge shows only in a smaller copy
        for ends in _segments(grey, times):
            if any(_overlap(ends, edge) for edge in edges):
                continue
            found = _measure(grey, ends)
            if isinstance(found, EdgeFault):
                faults.add(found)
            elif not any(_overlap(found.ends, edge) for edge in edges):
                edges.append(found)
            if len(edges) >= _MOST_EDGES:
                break
        if _are_a_chart(edges, grey):
            break
    else:
        grey.refuse(next(fault for fault in EdgeFault if fault in faults).value)
    return edges


def _are_a_chart(edges: list[Edge], grey: GreyPhoto) -> bool:
    """Whether there is one long edge, or two that lean alike. A tooth or a lip has only short ones."""
    long_px = min(_LONG_PX, _LONG_SHARE * min(grey.width, grey.height))
    return any(math.dist(*edge.ends) >= long_px for edge in edges) or any(
        abs(one.slant - other.slant) < _SAME_SLANT for one, other in combinations(edges, 2)
    )


def _segments(grey: GreyPhoto, times: int) -> Iterator[Floats]:
    """Yield the ends of the longest straight lines in the photo, halved so many times."""
    found = cv2.createLineSegmentDetector().detect(stretched(grey.halved(times)))[0]
    if found is None:
        return
    segments = np.reshape(found, (-1, 2, 2)).astype(np.float64) * 2**times
    lengths = np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1)
    for index in np.argsort(-lengths)[:_MOST_TRIED]:
        if lengths[index] >= max(36, 8 * 2**times):
            yield segments[index]


def _overlap(ends: Floats, edge: Edge) -> bool:
    """Whether a segment's middle lies on an edge that has been measured."""
    along = edge.ends[1] - edge.ends[0]
    length = math.hypot(*along)
    x, y = ends.mean(axis=0) - edge.ends.mean(axis=0)
    return bool(
        abs(x * along[1] - y * along[0]) < edge.reach_px / 2 * length
        and abs(x * along[0] + y * along[1]) < 0.6 * length**2
    )


def _measure(grey: GreyPhoto, ends: Floats) -> Edge | EdgeFault:
    """Locate the edge along a segment exactly, and return its response, or why it cannot be used."""
    upright = bool(np.ptp(ends[:, 1]) >= np.ptp(ends[:, 0]))
    values, ends = (grey.values, ends) if upright else (grey.values.T, ends[:, ::-1])
    (x0, y0), (x1, y1) = ends[np.argsort(ends[:, 1])]
    # Trim each end, which may be a corner of the chart, unless it lies at the photo's border.
    trim = 4 + 0.08 * (y1 - y0)
    top = y0 + trim if y0 > 4 else y0
    bottom = y1 - trim if y1 < len(values) - 5 else y1
    spare = max(bottom - top - 600, 0) / 2
    rows = np.arange(max(math.ceil(top + spare), 0), min(math.floor(bottom - spare) + 1, len(values)))
    guess = x0 + (x1 - x0) * (rows - y0) / (y1 - y0)
    inside = (guess > 8) & (guess < values.shape[1] - 9)
    rows, guess = rows[inside], guess[inside]
    if len(rows) < 32:
        return EdgeFault.NO_EDGE

    columns = np.rint(guess).astype(int)[:, None] + np.arange(-_REACH_PX, _REACH_PX + 1)
    seen = (columns >= 0) & (columns < values.shape[1])
    strip = values[rows[:, None], columns.clip(0, values.shape[1] - 1)]
    plain = _plain_reach(strip, seen)
    # Any outline is straight for a few widths of its blur. A chart's edge must be straight for ten.
    if plain is None or len(rows) < min(10 * plain[1], 0.7 * len(values)):
        return EdgeFault.NO_EDGE
    reach, rise = plain
    centre = _trace(strip, columns, rows, guess, min(reach, 4 + 2 * rise))
    if centre is None:
        return EdgeFault.NO_EDGE

    slope = (centre[-1] - centre[0]) / (rows[-1] - rows[0])
    slant = math.degrees(math.atan(abs(slope)))
    distance = (columns - centre[:, None]) / math.hypot(1, slope)
    seen &= np.abs(columns - centre[:, None]) <= reach
    found = np.array([(centre[0], rows[0]), (centre[-1], rows[-1])])
    found = found if upright else found[:, ::-1]
    left, top, right, bottom = np.concatenate([found.min(axis=0) - 6, found.max(axis=0) + 7]).astype(int)
    if slant < LEAST_SLANT or abs(centre[-1] - centre[0]) < 1.5:
        return EdgeFault.SQUARE
    if slant > MOST_SLANT:
        return EdgeFault.DIAGONAL
    if grey.clipped_share(left, top, right, bottom) > 0.1:
        return EdgeFault.CLIPPED
    if (strip[seen] <= 0).mean() > 0.15:
        return EdgeFault.CRUSHED
    return Edge(found, reach, upright, slant, _response(distance[seen], strip[seen], rise))


def _plain_reach(strip: Plane, seen: np.ndarray) -> tuple[int, float] | None:
    """Return how far both sides of the edge are plain, and the width of its rise, in pixels.

    The answer is None if they are not plain for far enough.
    """
    smooth = np.asarray(cv2.blur(strip, (3, 9)), np.float32)
    profile, spread = np.median(smooth, axis=0), np.ptp(np.percentile(smooth, (3, 97), axis=0), axis=0)
    there = seen.mean(axis=0) > 0.5
    offsets = np.abs(np.arange(-_REACH_PX, _REACH_PX + 1))
    for reach in (_REACH_PX, 76, 60, 48, 38, 30, 24, 19, 15, 12):
        within = there & (offsets <= reach)
        level = profile[within]
        step = float(level[-1] - level[0])
        if abs(step) < _LEAST_STEP:
            continue
        share = (level - level[0]) / step
        rise = max(float(((share > 0.1) & (share < 0.9)).sum()), 2.0)
        tails = offsets[within] > rise + 2
        settled = np.abs(share - (np.flatnonzero(within) > _REACH_PX))[tails]
        ruled = np.ptp(share) > 1.8  # a drawn line: sharpening does not overshoot this much
        if ruled or min(offsets[within][[0, -1]]) < 1.6 * rise + 4:
            continue
        grain = max(2 * float(np.median(spread[within])), 0.1 * abs(step))
        if (
            settled.max() < 0.2
            and np.mean(settled) < 0.04
            and spread[within][tails].max() < min(grain, 0.45 * abs(step))
        ):
            return (reach if reach == _REACH_PX else max(int(0.85 * reach), int(1.6 * rise + 4))), rise
    return None


def _trace(strip: Plane, columns: np.ndarray, rows: np.ndarray, guess: Floats, reach: float) -> Floats | None:
    """Return the edge's column in each row, or None if it is not straight.

    It fits a parabola, which allows for lens distortion, to the centroids of each row's gradient.
    """
    gradient, between = np.diff(strip, axis=1), columns[:, :-1] + 0.5
    along = (rows - rows.mean()) / len(rows)
    centre = guess
    for _ in range(4):
        offset = between - centre[:, None]
        weighted = gradient * np.clip(1 - (offset / reach) ** 2, 0, 1) ** 2
        step = weighted.sum(axis=1).mean()
        if abs(step) < _LEAST_STEP / 2:
            return None
        centroids = centre + (weighted * offset).sum(axis=1) / step
        centre = np.polyval(np.polyfit(along, centroids, 2), along)
    # A chart's edge is straight, but for the noise from row to row and a slight bow from the lens.
    noise = np.diff(centroids).std()
    wobble = np.convolve(centroids - centre, np.full(9, 1 / 9), "valid").std()
    bow = abs(centre[len(rows) // 2] - (centre[0] + centre[-1]) / 2)
    most_bow = 0.1 + 0.003 * len(rows) + 8 * noise / math.sqrt(len(rows))
    return centre if wobble < 0.12 + 0.6 * noise and bow < most_bow else None


def _response(distance: Floats, values: Plane, rise: float) -> Floats:
    """Bin the pixels by their distance from the edge, and transform the slope of the profile that results.

    Bins are an eighth of a pixel wide on the edge, and widen away from it, which averages out the noise.
    Each bin is placed at its pixels' mean distance, so that the result holds at any slant.
    """
    core = 0.8 * rise + 1
    beyond = np.maximum(np.abs(distance) - core, 0)
    index = np.rint(np.sign(distance) * (8 * (np.abs(distance) - beyond) + 4 * np.log1p(2 * beyond)))
    index = (index - index.min()).astype(int)
    counts = np.bincount(index)
    used = counts > 0
    place, level = (np.bincount(index, each)[used] / counts[used] for each in (distance, values))
    widths, middles = np.diff(place), (place[1:] + place[:-1]) / 2
    # A Tukey window, since a slope far from the edge comes from the lighting and not from the lens.
    outwards = np.maximum(np.abs(middles) - core, 0) / max(np.abs(place).max() - core, 1)
    slopes = np.diff(level) * np.cos(outwards * np.pi / 2) ** 2
    frequency = FREQUENCIES[:, None]
    spectrum = np.abs((np.sinc(frequency * widths) * np.exp(-2j * np.pi * frequency * middles)) @ slopes)
    # Undo the blur of joining the bins with straight lines, and of the bins themselves.
    inner = widths[np.abs(middles) < core]
    joining = np.sinc(FREQUENCIES * math.sqrt((inner**3).sum() / inner.sum())) ** 2
    return np.asarray(
        spectrum / spectrum[0] / np.maximum(joining * np.sinc(FREQUENCIES / 8), 0.5), np.float64
    )
