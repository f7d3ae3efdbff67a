"""Measuring a lesion on its photo."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mdoc.errors import BadField
from mdoc.language import tr

_SHORTEST_REFERENCE = 0.05  # of the photo's width: below this, a finger's error would swamp the scale


@dataclass
class Span:
    """A line on a photo. Its two ends are in fractions of the photo's width and height."""

    ends: NDArray[np.float64]
    placed: bool = False  # whether the user has moved an end yet

    def length(self, size: tuple[int, int]) -> float:
        """Return its length in widths of a photo of `size`."""
        return float(np.hypot(*(self.ends[1] - self.ends[0]) * (1, size[1] / size[0])))


def width_by_reference(reference: Span, known_mm: float | None, size: tuple[int, int]) -> float:
    """Return the width that the photo spans, in mm, from something in it whose length is known."""
    if not known_mm or known_mm <= 0:
        raise BadField("known_mm", tr("type the length of the thing that you marked"))
    if not reference.placed or reference.length(size) < _SHORTEST_REFERENCE:
        raise BadField("known_mm", tr("drag the two marks to the ends of that thing, well apart"))
    return known_mm / reference.length(size)
