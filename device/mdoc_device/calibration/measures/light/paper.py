"""What is measured on blank paper, in linear light: evenness, leak through the filter, and room light."""

import cv2
import numpy as np

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.photo import Photo, PhotoSource, Pixels
from mdoc.scoring.decision import Light
from mdoc_device.calibration.measures import plots
from mdoc_device.calibration.measures.grey import CLIPPED, Plane
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, Figure, Measurement
from mdoc_device.capture import room_light
from mdoc_device.srgb import to_light

_SHORT_SIDE, _CELL = 192, 8  # pixels of the working copy; a flat field has one gain for each cell
_DARKEST = 0.02  # about 40 of 255
_MOST_GAIN = 4.0
_MOST_TEXTURE = 0.07


class Evenness(Measurement):
    evenness: float  # the least light as a share of the most
    flat_field: tuple[tuple[tuple[float, float, float], ...], ...]  # RGB gains, by row and column


class Leak(Measurement):
    leak: float


class RoomLight(Measurement):
    room_light: float


def measure_evenness(source: PhotoSource, light: Light, limits: Limits) -> Evenness:
    """Measure how evenly a light falls, from a photo that is filled with plain paper."""
    pixels, lit = _plain_paper(Photo.open(source))
    rows, columns = (round(side / _CELL) for side in lit.shape[:2])
    cells = cv2.GaussianBlur(cv2.resize(lit, (columns, rows), interpolation=cv2.INTER_AREA), (3, 3), 0)
    level = cells.sum(axis=2) / cells.sum(axis=2).max()
    evenness = round(float(level.min()), 3)

    # A channel in which the paper is nearly black holds only noise, so it takes the gains of the total.
    faint = cells.mean(axis=(0, 1)) < _DARKEST / 2
    shape = np.where(faint, level[..., None], cells)
    centre = shape[rows // 2 - 1 : rows // 2 + 1, columns // 2 - 1 : columns // 2 + 1].mean(axis=(0, 1))
    gains = np.clip(centre / np.maximum(shape, 1e-6), 1 / _MOST_GAIN, _MOST_GAIN).astype(np.float64)
    least = 100 * limits.evenness
    return Evenness(
        check=Check.WL_EVENNESS if light == "wl" else Check.AF_EVENNESS,
        figures=(
            Figure(
                name=tr("Least light, of the most"), value=round(100 * evenness, 1), unit="%", least=least
            ),
        ),
        picture=plots.picture(plots.photo_panel(pixels), _light_map(level)),
        evenness=evenness,
        flat_field=gains.round(3).tolist(),
    )


def measure_leak(source: PhotoSource, limits: Limits) -> Leak:
    """Measure the excitation light that gets through the filter, from an AF photo of foil on paper.

    Foil does not fluoresce, so any light from it is the LED's own. The foil and the paper are in one photo,
    so the camera's automatic exposure cancels out.
    """
    photo = Photo.open(source)
    pixels, lit = _shrunk(photo)
    y, x = np.indices(lit.shape[:2]) - np.reshape(lit.shape[:2], (2, 1, 1)) / 2
    away = np.maximum(np.abs(x), np.abs(y)) / _SHORT_SIDE
    on_foil, on_paper = away < 0.1, (away > 0.38) & (away < 0.48)
    _refuse_bad_exposure(photo.name, pixels[on_paper], lit[on_paper])
    foil, paper = lit[on_foil].mean(axis=0), np.median(lit[on_paper], axis=0)
    leak = round(float(foil.sum() / paper.sum()), 4)
    all_paper = leak > 0.5 and np.abs(foil / foil.sum() - paper / paper.sum()).max() < 0.03
    if all_paper or np.percentile(_texture(lit)[on_paper], 95) > _MOST_TEXTURE:
        raise MdocError(
            tr(
                "{name}: no foil on paper is in view: put it in the middle, with blank paper all around",
                name=photo.name,
            )
        )

    panel = plots.photo_panel(pixels)
    middle = np.array(lit.shape[1::-1]) / 2
    for reach, colour in ((0.1, plots.ORANGE), (0.38, plots.INK), (0.48, plots.INK)):
        panel.line(middle + reach * _SHORT_SIDE * plots.SQUARE, colour, closed=True)
    across = 100 * lit[np.abs(y[:, 0]) < 0.1 * _SHORT_SIDE].sum(axis=2).mean(axis=0) / paper.sum()
    plot = plots.plot_panel(
        "% of the way across", (0, 100), "Light, as % of the paper's", (0, 1.1 * across.max())
    )
    plot.line([(0, 100 * limits.leak), (100, 100 * limits.leak)], plots.ORANGE, 1)
    plot.line(np.column_stack([np.linspace(0, 100, len(across)), across]), plots.BLUE)
    figure = _percent(tr("Light from foil, of that from paper"), leak, limits.leak)
    remedy = tr("Check that the room is dark, and the long-pass filter clean and seated.")
    return Leak(
        check=Check.LEAK,
        figures=(figure,),
        notes=() if figure.passed else (remedy,),
        picture=plots.picture(panel, plot),
        leak=leak,
    )


def measure_room_light(lit: PhotoSource, dark: PhotoSource, limits: Limits) -> RoomLight:
    """Measure room light, from two photos of paper at one exposure: with the LED on, and off."""
    photo = Photo.open(lit)
    with_led, without = _exposed_paper(photo)[0], _shrunk(Photo.open(dark))[0]
    share = round(room_light(without, photo), 4)
    panels = plots.photo_panel(with_led), plots.photo_panel(without)
    for panel, caption in zip(panels, ("LED on", "LED off"), strict=True):
        panel.label(caption, (6, 8), align="left")
    figure = _percent(tr("Room light in the AF photo"), share, limits.room_light)
    return RoomLight(
        check=Check.ROOM_LIGHT,
        figures=(figure,),
        notes=() if figure.passed else (tr("Switch off the lamps and screens, and shade the windows."),),
        picture=plots.picture(*panels),
        room_light=share,
    )


def paper_light(source: PhotoSource) -> Plane:
    """Return the mean red, green and blue light in the middle of a photo that plain paper fills."""
    lit = _plain_paper(Photo.open(source))[1]
    rows, columns = (side // 4 for side in lit.shape[:2])
    return np.asarray(lit[rows:-rows, columns:-columns].mean(axis=(0, 1)), np.float32)


def _percent(name: str, share: float, most: float) -> Figure:
    return Figure(name=name, value=round(100 * share, 2), unit="%", most=100 * most)


def _shrunk(photo: Photo) -> tuple[Pixels, Plane]:
    """Return a small copy of the photo, as sRGB and as linear light."""
    if max(photo.size) > 4 * min(photo.size):
        raise MdocError(
            tr(
                "{name}: {width}x{height} is only a strip: use the whole photo",
                name=photo.name,
                width=photo.size[0],
                height=photo.size[1],
            )
        )
    size = [round(side * _SHORT_SIDE / min(photo.size)) for side in photo.size]
    pixels = np.asarray(cv2.resize(photo.pixels(_SHORT_SIDE), size, interpolation=cv2.INTER_AREA), np.uint8)
    return pixels, to_light(pixels)


def _texture(lit: Plane) -> Plane:
    """Return how much each pixel differs from its surroundings, as a share. Uneven light gives little."""
    total = lit.sum(axis=2)
    around = cv2.GaussianBlur(total, (0, 0), 4)
    return np.asarray(np.abs(cv2.blur(total, (3, 3)) - around) / (around + 3 * _DARKEST), np.float32)


def _exposed_paper(photo: Photo) -> tuple[Pixels, Plane]:
    pixels, lit = _shrunk(photo)
    _refuse_bad_exposure(photo.name, pixels, lit)
    return pixels, lit


def _plain_paper(photo: Photo) -> tuple[Pixels, Plane]:
    pixels, lit = _exposed_paper(photo)
    if np.percentile(_texture(lit), 97) > _MOST_TEXTURE:
        raise MdocError(
            tr("{name}: the card is not plain: fill the whole picture with blank paper", name=photo.name)
        )
    return pixels, lit


def _refuse_bad_exposure(name: str, pixels: Pixels, lit: Plane) -> None:
    if (pixels.max(axis=-1) >= 255 * CLIPPED).mean() > 0.02:
        raise MdocError(
            tr("{name}: the highlights are clipped: lower the exposure, or use greyer paper", name=name)
        )
    if np.percentile(lit.max(axis=-1), 90) < _DARKEST:
        raise MdocError(
            tr(
                "{name}: the paper is too dark: check that the light is on, and use bright office paper",
                name=name,
            )
        )


def _light_map(level: np.ndarray) -> plots.Panel:
    shades = cv2.applyColorMap(cv2.convertScaleAbs(level, alpha=255), cv2.COLORMAP_VIRIDIS)
    panel = plots.photo_panel(np.ascontiguousarray(shades[..., ::-1], np.uint8))
    rows, columns = level.shape
    for row in np.linspace(1, rows - 2, 5).round().astype(int):
        for column in np.linspace(1, columns - 2, 5).round().astype(int):
            panel.label(f"{level[row, column]:.0%}", (column, row), size=0.5)
    return panel
