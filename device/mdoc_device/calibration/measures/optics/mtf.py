"""Sharpness: the modulation transfer function of a chart's slanted edges."""

from typing import Literal

import numpy as np

from mdoc.language import tr
from mdoc.photo import PhotoSource
from mdoc_device.calibration.measures import plots
from mdoc_device.calibration.measures.grey import Floats, GreyPhoto
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, Figure, FrozenModel, Measurement
from mdoc_device.calibration.measures.optics.edges import FREQUENCIES, Edge, find_edges

_TO_NYQUIST = FREQUENCIES <= 0.5


class EdgeMtf(FrozenModel):
    """The modulation transfer function of one edge."""

    mtf50: float
    orientation: Literal["vertical", "horizontal"]
    slant_degrees: float
    ends_px: tuple[tuple[float, float], ...]
    mtf: tuple[float, ...]


class Mtf(Measurement):
    mtf50: float  # cycles per pixel: the median of the edges'
    mtf50_per_mm: float | None
    frequencies: tuple[float, ...]  # cycles per pixel, up to Nyquist
    mtf: tuple[float, ...]  # the median of the edges'
    edges: tuple[EdgeMtf, ...]


def measure_mtf(photo: PhotoSource, limits: Limits, um_per_px: float | None = None) -> Mtf:
    """Measure each slanted edge in the photo, and judge the median of their MTF50."""
    grey = GreyPhoto(photo)
    found = [edge for edge in find_edges(grey) if edge.response.min() < 0.5]
    if not found:
        grey.refuse(tr("the edge is sharper than pixels can measure: use a photo, at the size it was taken"))
    edges = tuple(
        EdgeMtf(
            mtf50=_mtf50(edge.response),
            orientation="vertical" if edge.upright else "horizontal",
            slant_degrees=round(edge.slant, 2),
            ends_px=edge.ends.round(1).tolist(),
            mtf=edge.response[_TO_NYQUIST].round(4).tolist(),
        )
        for edge in found
    )
    mtf50 = round(float(np.median([edge.mtf50 for edge in edges])), 4)
    curve = np.median([edge.mtf for edge in edges], axis=0)
    per_mm = round(mtf50 * 1000 / um_per_px, 2) if um_per_px else None
    figures = [
        Figure(name="MTF50", value=mtf50, unit="cycles/px", least=None if per_mm else limits.mtf50_per_px)
    ]
    if per_mm:
        figures.append(
            Figure(name=tr("MTF50 on the target"), value=per_mm, unit="cycles/mm", least=limits.mtf50_per_mm)
        )
    each = ", ".join(f"{edge.mtf50:.3f}" for edge in edges)
    note = tr("The median of {edges} edges: {each}.", edges=len(edges), each=each)
    return Mtf(
        check=Check.MTF,
        figures=tuple(figures),
        notes=(note,) if len(edges) > 1 else (),
        picture=_picture(grey, found, curve, mtf50),
        mtf50=mtf50,
        mtf50_per_mm=per_mm,
        frequencies=FREQUENCIES[_TO_NYQUIST].round(4).tolist(),
        mtf=curve.round(4).tolist(),
        edges=edges,
    )


def _mtf50(response: Floats) -> float:
    """Return the frequency at which the response first falls to a half."""
    below = int(np.argmax(response < 0.5))
    pair = [below, below - 1]
    return round(float(np.interp(0.5, response[pair], FREQUENCIES[pair])), 4)


def _picture(grey: GreyPhoto, edges: list[Edge], curve: Floats, mtf50: float) -> bytes:
    photo = plots.grey_panel(grey)
    top = max(1.05, *(float(edge.response[_TO_NYQUIST].max()) for edge in edges))
    plot = plots.plot_panel("cycles per pixel", (0, 0.5), "MTF of each edge, and their median", (0, top))
    for number, edge in enumerate(edges, 1):
        across = np.array([edge.reach_px, 0] if edge.upright else [0, edge.reach_px])
        outline = np.vstack([edge.ends - across, (edge.ends + across)[::-1]])
        photo.line(outline.clip(0, (grey.width - 1, grey.height - 1)), plots.ORANGE, closed=True)
        photo.label(str(number), edge.ends.mean(axis=0))
        plot.line(np.column_stack([FREQUENCIES, edge.response])[_TO_NYQUIST], plots.MUTED, 1)
    plot.line(np.column_stack([FREQUENCIES[_TO_NYQUIST], curve]), plots.BLUE)
    if mtf50 <= 0.5:
        plot.dots([(mtf50, 0.5)], plots.ORANGE)
    plot.label(f"MTF50 {mtf50:.3f}", (min(mtf50, 0.36), 0.5), plots.ORANGE, "left", (14, -14))
    return plots.picture(photo, plot)
