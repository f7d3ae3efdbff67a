"""Depth of field: how far a USAF target can move, with the focus held, and still show its bars."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.photo import PhotoSource
from mdoc_device.calibration.measures import plots
from mdoc_device.calibration.measures.grey import GreyPhoto
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, Figure, FrozenModel, Measurement
from mdoc_device.calibration.measures.optics.resolution import NO_TARGET, read_target, target_panel
from mdoc_device.calibration.measures.usaf.numbering import TargetHint


class Position(FrozenModel):
    """The resolution at one distance of the focus series."""

    offset_mm: float  # from the working distance; positive is further from the camera
    resolution_um: float | None  # None: no element is resolved
    finer_than_view: bool = False


class Depth(Measurement):
    series: tuple[Position, ...]


class _Span(NamedTuple):
    """The range of offsets in which a feature is resolved. `open_ended` means that it may reach further."""

    near: float
    far: float
    open_ended: bool


def measure_depth(photos: Mapping[float, PhotoSource], limits: Limits, hint: TargetHint) -> Depth:
    """Measure the depth of field from photos of the target, keyed by their offset in mm.

    `hint` describes the photo that is nearest to the working distance.
    """
    if len(photos) < 3:
        raise MdocError(
            tr(
                "a focus series needs three photos or more, not {count}: add some to each side",
                count=len(photos),
            )
        )
    if min(photos) <= -limits.distance_mm:
        raise MdocError(
            tr(
                "an offset of {offset:g} mm is behind the camera: count from the working distance",
                offset=min(photos),
            )
        )
    middle = min(photos, key=abs)
    grey = GreyPhoto(photos[middle])
    sharp = read_target(grey, limits, hint)
    if sharp is None:
        grey.refuse(NO_TARGET)
    panel = target_panel(grey, sharp)
    del grey  # one photo in memory at a time

    series = []
    for offset in sorted(photos):
        # The target looks smaller as it moves away.
        scale = TargetHint(
            um_per_px=sharp.um_per_px * (limits.distance_mm + offset) / (limits.distance_mm + middle)
        )
        reading = sharp if offset == middle else read_target(GreyPhoto(photos[offset]), limits, scale)
        series.append(
            Position(
                offset_mm=offset,
                resolution_um=reading.resolution_um if reading else None,
                finer_than_view=reading is not None and reading.finer_than_view,
            )
        )

    widths = [position.resolution_um or np.inf for position in series]
    travel = max(photos) - min(photos)
    if travel > 0.5 * limits.distance_mm and max(widths) < 2.5 * min(widths) and not sharp.finer_than_view:
        raise MdocError(
            tr(
                "the target is still sharp after {travel:g} mm, so the camera refocused: lock its focus",
                travel=travel,
            )
        )

    spans = {feature: span for feature, _ in limits.depth_um_mm if (span := _span(series, feature))}
    figures = [_figure(feature, least, spans.get(feature)) for feature, least in limits.depth_um_mm]
    short = any(figure.bound and not figure.passed for figure in figures)
    note = tr("The series stops short of a limit: add photos, with the fine bars in view.")
    return Depth(
        check=Check.DEPTH,
        figures=tuple(figures),
        notes=(note,) if short else (),
        picture=plots.picture(panel, _plot(series, spans)),
        series=tuple(series),
    )


def _figure(feature_um: float, least_mm: float, span: _Span | None) -> Figure:
    return Figure(
        name=tr("Depth for {feature_um:g} µm", feature_um=feature_um),
        value=round(span.far - span.near, 1) if span else None,
        unit="mm",
        least=least_mm,
        bound="at least" if span and span.open_ended else None,
    )


def _span(series: list[Position], feature_um: float) -> _Span | None:
    """Return the unbroken range around the sharpest photo in which bars of this width are resolved."""
    widths = [position.resolution_um or np.inf for position in series]
    best = min(range(len(series)), key=lambda index: (widths[index], abs(series[index].offset_mm)))
    if widths[best] > feature_um:
        return None
    ends, open_ended = [], False
    for step in (-1, 1):
        last = best
        while 0 <= last + step < len(series) and widths[last + step] <= feature_um:
            last += step
        inside = series[last].offset_mm
        beyond = series[last + step] if 0 <= last + step < len(series) else None
        if beyond is None or beyond.resolution_um is None or beyond.finer_than_view:
            ends.append(inside)
            open_ended = True
        else:
            ends.append(
                float(np.interp(feature_um, (widths[last], beyond.resolution_um), (inside, beyond.offset_mm)))
            )
    return _Span(ends[0], ends[1], open_ended)


def _plot(series: list[Position], spans: Mapping[float, _Span]) -> plots.Panel:
    points = [(each.offset_mm, each.resolution_um) for each in series if each.resolution_um]
    top = 1.12 * max(*(width for _, width in points), *spans, 1)
    near, far = series[0].offset_mm, series[-1].offset_mm
    plot = plots.plot_panel(
        "mm from the working distance", (near - 2, far + 2), "Finest resolved bar, um", (0, top)
    )
    for feature, (start, end, _) in spans.items():
        plot.line([(start, feature), (end, feature)], plots.ORANGE, 3)
        plot.label(f"{feature:g} um", ((start + end) / 2, feature), plots.ORANGE, nudge=(0, -13))
    plot.line(points, plots.BLUE, 1)
    plot.dots(points, plots.BLUE)
    return plot
