"""Resolution: the finest element of a USAF 1951 target that is resolved in both directions."""

from dataclasses import dataclass
from itertools import takewhile
from statistics import median

import numpy as np

from mdoc.language import N_, tr
from mdoc.photo import PhotoSource
from mdoc_device.calibration.measures import plots
from mdoc_device.calibration.measures.grey import GreyPhoto, stretched
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, Figure, FrozenModel, Measurement
from mdoc_device.calibration.measures.usaf.numbering import TargetHint, bar_um, name_of, number_of_largest
from mdoc_device.calibration.measures.usaf.search import ACROSS, Element, Target, find_target

NO_TARGET = N_("no USAF 1951 target is in view: show at least one whole element, in focus")


class ElementSeen(FrozenModel):
    """One element of the target that was found in the photo."""

    group: int
    element: int
    bar_um: float
    dips: tuple[float, ...]  # between the bars, in each direction, as a share of their height
    resolved: bool
    centre_px: tuple[float, float]


class Resolution(Measurement):
    group: int
    element: int
    resolution_um: float  # the width of that element's bars
    line_pairs_per_mm: float
    finer_than_view: bool  # even the smallest element in view is resolved
    um_per_px: float
    elements: tuple[ElementSeen, ...]


@dataclass(frozen=True)
class TargetReading:
    """The elements of a target that were found, which of them are resolved, and their numbers."""

    target: Target
    resolved: list[Element]  # up to the first that is not: bars that reappear beyond it are spurious
    first_number: int

    def number(self, element: Element) -> int:
        """Return an element's number, which is 6 * group + element - 1."""
        return self.first_number + element.rank - self.target.elements[0].rank

    @property
    def finest(self) -> int:
        return self.number(self.resolved[-1])

    @property
    def resolution_um(self) -> float:
        """The finest resolved bar's width, to two figures: the paper's 44 µm stands for 44.2."""
        return float(f"{bar_um(self.finest):.2g}")

    @property
    def finer_than_view(self) -> bool:
        return self.resolved[-1] is self.target.elements[-1]

    @property
    def um_per_px(self) -> float:
        return median(2 * bar_um(self.number(each)) / each.pitch_px for each in self.resolved)


def read_target(grey: GreyPhoto, limits: Limits, hint: TargetHint) -> TargetReading | None:
    """Find and number the target's elements. Return None if none is resolved."""
    target = find_target(grey, limits.resolved_dip)
    if target is None:
        return None
    resolved = list(takewhile(lambda each: min(each.dips) >= limits.resolved_dip, target.elements))
    for element in resolved[-8:]:
        for centre in element.centres:
            reach = 0.85 * element.pitch_px
            if grey.clipped_share(*(centre - reach).astype(int), *(centre + reach + 1).astype(int)) > 0.15:
                grey.refuse(
                    tr("the highlights are clipped: lower the exposure until the white is light grey")
                )
    return TargetReading(target, resolved, number_of_largest(target, resolved, hint, grey.name))


def measure_resolution(photo: PhotoSource, limits: Limits, hint: TargetHint) -> Resolution:
    """Measure the finest resolved element in a photo of the target."""
    grey = GreyPhoto(photo)
    reading = read_target(grey, limits, hint)
    if reading is None:
        grey.refuse(NO_TARGET)
    width_um = bar_um(reading.finest)
    figure = Figure(
        name=tr("Finest resolved bar"),
        value=reading.resolution_um,
        unit="µm",
        most=limits.resolution_um,
        bound="finer than" if reading.finer_than_view else None,
    )
    finest = f"{name_of(reading.finest)} ({500 / width_um:.3g} line pairs/mm)"
    notes = [
        tr(
            "Resolved in both directions down to {finest}; {elements} elements found.",
            finest=finest,
            elements=len(reading.target.elements),
        )
    ]
    if reading.finer_than_view:
        notes.append(tr("The limit is finer than the smallest element in view."))
        if not figure.passed:
            notes.append(
                tr(
                    "That cannot show {resolution_um:g} µm: bring finer groups into view.",
                    resolution_um=limits.resolution_um,
                )
            )
    return Resolution(
        check=Check.RESOLUTION,
        figures=(figure,),
        notes=tuple(notes),
        picture=plots.picture(target_panel(grey, reading), _profile_panel(reading)),
        group=reading.finest // 6,
        element=reading.finest % 6 + 1,
        resolution_um=round(width_um, 2),
        line_pairs_per_mm=round(500 / width_um, 2),
        finer_than_view=reading.finer_than_view,
        um_per_px=round(reading.um_per_px, 3),
        elements=tuple(
            ElementSeen(
                group=reading.number(each) // 6,
                element=reading.number(each) % 6 + 1,
                bar_um=round(bar_um(reading.number(each)), 2),
                dips=tuple(round(dip, 3) for dip in each.dips),
                resolved=index < len(reading.resolved),
                centre_px=each.centre.round(1).tolist(),
            )
            for index, each in enumerate(reading.target.elements)
        ),
    )


def _style(reading: TargetReading, element: Element) -> tuple[str, plots.Colour]:
    number = reading.number(element)
    return f"{number // 6}-{number % 6 + 1}", plots.BLUE if number <= reading.finest else plots.ORANGE


def target_panel(grey: GreyPhoto, reading: TargetReading) -> plots.Panel:
    """Return a panel of the finest elements, outlined in blue where they are resolved."""
    elements = reading.target.elements
    corners = plots.SQUARE @ reading.target.axes
    outlines = [each.centres[:, None] + 1.45 * each.pitch_px * corners for each in elements]
    points = np.reshape(outlines[-20:], (-1, 2))
    margin = 0.08 * np.ptp(points, axis=0).max()
    left, top = np.maximum(points.min(axis=0) - margin, 0).astype(int)
    right, bottom = (points.max(axis=0) + margin).astype(int)
    panel = plots.photo_panel(stretched(grey.values[top:bottom, left:right]), (left, top))
    for element, sets in list(zip(elements, outlines, strict=True))[-20:]:
        name, colour = _style(reading, element)
        for outline in sets:
            panel.line(outline, colour, 1, closed=True)
        if element.pitch_px * panel.scale[0] > 11:
            panel.label(name, element.centre, colour, size=0.45)
    return panel


def _profile_panel(reading: TargetReading) -> plots.Panel:
    panel = plots.Panel()
    panel.label("Profiles across the bars, in both directions, and their dips", (10, 20), align="left")
    for row, element in enumerate(reading.target.elements[-7:]):
        name, colour = _style(reading, element)
        base = 112 + 78 * row
        panel.label(name, (14, base - 42), colour, "left")
        panel.label(
            f"{bar_um(reading.number(element)):.3g} um", (14, base - 18), plots.MUTED, "left", size=0.5
        )
        for left, profile, dip in zip((105, 350), element.profiles, element.dips, strict=True):
            panel.line([(left, base), (left + 180, base)], plots.GRID, 1)
            panel.line(np.column_stack([left + 45 * (ACROSS + 2), base - 62 * profile.clip(0, 1.1)]), colour)
            panel.label(f"{dip:.0%}", (left + 186, base - 30), plots.MUTED, "left", size=0.5)
    return panel
