"""Which group and element each set of bars is. The printed numerals are not read.

An element's `number` is 6 * group + element - 1, so that its bars are 500 / 2**(number / 6) um wide.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

from mdoc.errors import MdocError
from mdoc.language import N_, tr
from mdoc_device.calibration.measures.usaf.search import Element, Target

# Where the step to the next element leaves the column, by number modulo 12. On the standard target the first
# element of an even group stands apart; on others each group is one column.
_STANDARD, _COLUMNS = {0, 5, 11}, {5, 11}


@dataclass(frozen=True)
class TargetHint:
    """What tells the elements' numbers: the largest whole element in view, or the pixel size."""

    group: int | None = None
    element: int | None = None
    um_per_px: float | None = None


def bar_um(number: float) -> float:
    """Return the width of the bars of the element with this number."""
    return 500 / math.pow(2, number / 6)


def name_of(number: int) -> str:
    return f"group {number // 6} element {number % 6 + 1}"


def number_of_largest(target: Target, resolved: list[Element], hint: TargetHint, photo: str) -> int:
    """Return the number of the largest element that was found.

    The target's layout repeats every 12 elements, so it gives that number modulo 12 at best (the `phases`).
    The hint must settle the rest.
    """
    largest = target.elements[0]
    steps = [
        (first.rank - largest.rank, not target.follows(first, second))
        for first, second in pairwise(resolved)
        if second.rank == first.rank + 1
    ]
    standard, columns = (
        {phase for phase in range(12) if all(((phase + at) % 12 in breaks) == jump for at, jump in steps)}
        for breaks in (_STANDARD, _COLUMNS)
    )
    phases = standard | columns or set(range(12))

    if hint.group is not None and hint.element is not None:
        return 6 * hint.group + hint.element - 1
    if hint.group is not None:
        numbers = [n for n in range(6 * hint.group, 6 * hint.group + 6) if n % 12 in phases]
        if len(numbers) == 1:
            return numbers[0]
        if numbers:
            raise MdocError(
                tr(
                    "{photo}: too little of the target is in view to count its elements: give the "
                    "element as well (--element)",
                    photo=photo,
                )
            )
        raise MdocError(
            tr(
                "{photo}: the largest whole element in view is {phases}, so not of group "
                "{group}: check the group",
                photo=photo,
                phases=_described(phases),
                group=hint.group,
            )
        )
    if hint.um_per_px is not None:
        estimate = 6 * math.log2(1000 / (largest.pitch_px * hint.um_per_px))
        number = min((n for n in range(-60, 120) if n % 12 in phases), key=lambda n: abs(n - estimate))
        if abs(number - estimate) > 1.5:
            raise MdocError(
                tr(
                    "{photo}: the bars do not fit a scale of {um_per_px:.1f} µm/px: use the same "
                    "zoom and distance as for the dot grid",
                    photo=photo,
                    um_per_px=hint.um_per_px,
                )
            )
        return number
    raise MdocError(
        tr(
            "{photo}: {elements} elements were found, but the picture cannot tell their "
            "group: give the group (--group) of the largest whole one, which is {phases}, or "
            "the scale",
            photo=photo,
            elements=len(target.elements),
            phases=_described(phases),
        )
    )


def _described(phases: set[int]) -> str:
    elements, parities = {phase % 6 + 1 for phase in phases}, {phase // 6 for phase in phases}
    element = tr("element {number}", number=min(elements)) if len(elements) == 1 else tr("an element")
    if len(parities) > 1:
        return tr("{element} of some group", element=element)
    return tr(
        N_("{element} of an odd group") if 1 in parities else N_("{element} of an even group"),
        element=element,
    )
