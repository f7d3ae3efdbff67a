"""Field of view and pixel size, from the printed grid of dots."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from mdoc.errors import MdocError
from mdoc.language import N_, tr
from mdoc.photo import PhotoSource
from mdoc_device.calibration.measures import plots
from mdoc_device.calibration.measures.grey import Floats, GreyPhoto, stretched
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, Figure, FrozenModel, Measurement
from mdoc_device.camera import checked_zoom

PITCH_MM = 2.0  # the dots are half as wide
_FEWEST_DOTS = 9
_MOST_SCALE_DIFFERENCE = 0.025  # between two directions; a tilt of about 13 degrees gives this
_NO_GRID = N_("no dot grid is in view: fill the picture with the grid from `mdoc calibrate target`, in focus")


class FieldAtZoom(FrozenModel):
    zoom: float
    um_per_px: float  # at the centre
    field_mm: tuple[float, float]  # the short side, and the long one
    dots: int


class Scale(Measurement):
    um_per_px: float  # at the specified zoom, if that was measured; else at the nearest
    field_mm: tuple[float, float]
    views: tuple[FieldAtZoom, ...]


def measure_scale(photos: Mapping[float, PhotoSource], limits: Limits, pitch_mm: float = PITCH_MM) -> Scale:
    """Measure the field of view from photos of the dot grid, keyed by their zoom.

    The photo that is nearest to the specified zoom is the one held to the limits.
    """
    if not 0 < pitch_mm < math.inf:
        raise MdocError(
            tr(
                "a pitch of {pitch_mm:g} mm cannot be: give the distance between neighbouring dots",
                pitch_mm=pitch_mm,
            )
        )
    for zoom in photos:
        checked_zoom(zoom)
    judged = min(photos, key=lambda zoom: abs(zoom - limits.zoom))
    main, panel = _view(GreyPhoto(photos[judged]), judged, pitch_mm)
    views, notes = [main], []
    for zoom in sorted(photos.keys() - {judged}):
        try:
            views.append(_view(GreyPhoto(photos[zoom]), zoom, pitch_mm)[0])
        except MdocError as error:
            notes.append(tr("Zoom {zoom:g} was not measured: {error}.", zoom=zoom, error=error))
    views.sort(key=lambda view: view.zoom)
    if len(views) > 1:
        each = (
            f"{v.zoom:g}x {v.field_mm[0]:.1f} x {v.field_mm[1]:.1f} mm, {v.um_per_px:.2f} µm/px"
            for v in views
        )
        notes.insert(0, f"{'; '.join(each)}.")

    figures = [
        Figure(
            name=tr(name, zoom=judged),
            value=measured,
            unit="mm",
            least=round(wanted * limits.zoom / judged * (1 - limits.field_tolerance), 2),
            most=round(wanted * limits.zoom / judged * (1 + limits.field_tolerance), 2),
        )
        for name, measured, wanted in zip(
            (N_("Short side at {zoom:g}x"), N_("Long side at {zoom:g}x")),
            main.field_mm,
            sorted(limits.field_mm),
            strict=True,
        )
    ]
    return Scale(
        check=Check.SCALE,
        figures=(
            *figures,
            Figure(name=tr("Pixel size at {zoom:g}x", zoom=judged), value=main.um_per_px, unit="µm/px"),
        ),
        notes=tuple(notes),
        picture=plots.picture(panel, _plot(views)),
        um_per_px=main.um_per_px,
        field_mm=main.field_mm,
        views=tuple(views),
    )


def _view(grey: GreyPhoto, zoom: float, pitch_mm: float) -> tuple[FieldAtZoom, plots.Panel]:
    middle = np.array([grey.width - 1, grey.height - 1]) / 2
    dots, to_photo = _fit_grid(grey, _dots(grey) - middle)
    # The most and the least grid steps that one pixel spans, in any direction, at the picture's centre.
    to_grid = np.linalg.inv(to_photo)
    to_grid /= to_grid[2, 2]
    most, least = np.linalg.svd(to_grid[:2, :2] - np.outer(to_grid[:2, 2], to_grid[2, :2]), compute_uv=False)
    if most / least > 1 + _MOST_SCALE_DIFFERENCE:
        grey.refuse(tr("the grid is tilted: lay it flat, square on to the camera"))
    mm_per_px = pitch_mm * math.sqrt(most * least)
    short, long = sorted(round(side * mm_per_px, 2) for side in (grey.width, grey.height))
    panel = plots.grey_panel(grey)
    panel.dots(dots + middle, plots.ORANGE, radius=max(1, min(4, round(0.12 * panel.scale[0] / most))))
    view = FieldAtZoom(
        zoom=zoom, um_per_px=round(1000 * mm_per_px, 3), field_mm=(short, long), dots=len(dots)
    )
    return view, panel


def _dots(grey: GreyPhoto) -> Floats:
    """Return the centres of the round, dark marks of the commonest size that lie wholly in view."""
    times = grey.halvings_to(1700)
    image = grey.halved(times)
    # The paper's brightness at each place, from a window that is wider than any dot.
    coarse = cv2.resize(image, (64, 64), interpolation=cv2.INTER_AREA)
    paper = cv2.blur(cv2.dilate(coarse, np.ones((15, 15), np.uint8)), (15, 15))
    even = stretched(cv2.blur(image, (3, 3)) / (cv2.resize(paper, image.shape[::-1]) + 1e-3))
    ink = cv2.threshold(even, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    _, _, boxes, centres = cv2.connectedComponentsWithStats(ink)
    left, top, width, height, area = np.asarray(boxes, np.float64)[1:].T
    whole = (left > 0) & (top > 0) & (left + width < image.shape[1]) & (top + height < image.shape[0])
    round_ = (
        whole
        & (area >= 12)
        & (np.abs(area / (width * height) - np.pi / 4) < 0.14)
        & (np.abs(width / height - 1) < 0.35)
    )
    if round_.sum() < _FEWEST_DOTS:
        grey.refuse(_NO_GRID)
    areas = np.sort(area[round_])
    usual = areas[np.searchsorted(areas.cumsum(), areas.sum() / 2)]  # weighted by area, to ignore specks
    return np.asarray(centres[1:][round_ & (np.abs(np.log(area / usual)) < 0.5)] * 2**times, np.float64)


def _fit_grid(grey: GreyPhoto, dots: Floats) -> tuple[Floats, Floats]:
    """Return the dots that lie on the grid, and the homography from grid steps to the photo."""
    dots = dots[np.argsort(np.hypot(*dots.T))][:3000]
    if len(dots) < _FEWEST_DOTS:
        grey.refuse(_NO_GRID)
    # A first guess at the grid's step, from the nearest neighbours of the central dots, as complex numbers.
    points = dots[:25] @ (1, 1j)
    steps = points[:, None] - points + np.diag(np.full(len(points), 1e9))
    nearest = steps[np.arange(len(points)), np.abs(steps).argmin(axis=1)]
    step = np.median(np.abs(nearest)) * np.exp(1j * np.angle(((nearest / np.abs(nearest)) ** 4).mean()) / 4)
    to_photo = np.array([[step.real, -step.imag, dots[0, 0]], [step.imag, step.real, dots[0, 1]], [0, 0, 1]])
    count = 12
    while True:  # refit on ever more dots, so that tilt and distortion cannot put one in the wrong row
        places = cv2.perspectiveTransform(dots[None, :count], np.linalg.inv(to_photo))[0]
        on_grid = np.abs(places - np.rint(places)).max(axis=1) < (0.25 if count == 12 else 0.15)
        fitted = (
            cv2.findHomography(np.rint(places[on_grid]), dots[:count][on_grid])[0]
            if on_grid.sum() >= _FEWEST_DOTS
            else None
        )
        if fitted is None or on_grid.mean() < 0.7 or abs(np.linalg.det(fitted)) < 1:
            grey.refuse(_NO_GRID)
        to_photo = np.asarray(fitted, np.float64)
        if count >= len(dots):
            return dots[on_grid], to_photo
        count *= 3


def _plot(views: list[FieldAtZoom]) -> plots.Panel:
    top = 1.12 * max(view.field_mm[1] for view in views)
    plot = plots.plot_panel(
        "zoom", (0, views[-1].zoom + 1), "Field of view, mm: long side and short side", (0, top)
    )
    for side, colour in enumerate((plots.BLUE, plots.ORANGE)):
        points = [(view.zoom, view.field_mm[side]) for view in views]
        plot.line(points, colour, 1)
        plot.dots(points, colour)
    return plot
