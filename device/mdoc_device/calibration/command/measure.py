"""The `mdoc calibrate` commands that make one measurement from saved photos or readings."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite, write_atomically
from mdoc.scoring.decision import Light
from mdoc_device.calibration.command.options import (
    NOT_NUMBERED,
    AsJson,
    LimitsFile,
    Numbering,
    Overwrite,
    UmPerPx,
)
from mdoc_device.calibration.measures.light.irradiance import measure_irradiance, read_readings
from mdoc_device.calibration.measures.light.paper import measure_evenness, measure_leak, measure_room_light
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, Measurement
from mdoc_device.calibration.measures.optics.depth import measure_depth
from mdoc_device.calibration.measures.optics.mtf import measure_mtf
from mdoc_device.calibration.measures.optics.resolution import measure_resolution
from mdoc_device.calibration.measures.optics.scale import PITCH_MM, measure_scale
from mdoc_device.calibration.procedure import folder


@Parameter(name="*")
@dataclass
class Output:
    """The options of a single measurement: its limits, and how to show the result."""

    limits_file: LimitsFile = None
    as_json: AsJson = False
    picture: Annotated[Path | None, Parameter(help="Write the picture of what was measured, as JPEG.")] = None
    overwrite: Overwrite = False

    @property
    def limits(self) -> Limits:
        return Limits.read(self.limits_file)

    def show(self, result: Measurement) -> None:
        if self.picture:
            if self.picture.suffix.lower() not in (".jpg", ".jpeg"):
                raise MdocError(f"{self.picture}: the picture is a JPEG: end its name with .jpg")
            refuse_to_overwrite(self.picture, self.overwrite)
            write_atomically(self.picture, result.picture)
        print(json.dumps(result.model_dump(mode="json")) if self.as_json else result.report)


_TEXT_ONLY = Output()


def resolution(image: Path, /, *, hint: Numbering = NOT_NUMBERED, output: Output = _TEXT_ONLY) -> None:
    """The finest resolved element of a USAF 1951 target. Give --group or --um-per-px."""
    output.show(measure_resolution(image, output.limits, hint))


def mtf(image: Path, /, *, um_per_px: UmPerPx = None, output: Output = _TEXT_ONLY) -> None:
    """The ISO 12233 MTF of each slanted edge in a photo, and their median."""
    output.show(measure_mtf(image, output.limits, um_per_px))


def scale(
    *images: Path, zoom: float | None = None, pitch_mm: float = PITCH_MM, output: Output = _TEXT_ONLY
) -> None:
    """Field of view and pixel size, from photos of the printed dot grid.

    Parameters
    ----------
    images
        One photo, or several whose names end with their zoom, as in scale_3.jpg.
    zoom
        Of a single photo. By default the zoom in a name like scale_5.jpg, or else the specified one.
    pitch_mm
        The distance between the dots, if the page was not printed at actual size.
    """
    paths, limits = folder.photos_in(images, Check.SCALE), output.limits
    if len(paths) > 1 and zoom is not None:
        raise MdocError(f"--zoom is for a single photo: end each name with {folder.SERIES[Check.SCALE]}")
    if len(paths) == 1:
        if zoom is None and paths[0].name.lower().startswith(Check.SCALE):
            zoom = folder.number_in(paths[0])
        photos = {limits.zoom if zoom is None else zoom: paths[0]}
    else:
        photos = folder.by_number(paths, Check.SCALE)
    output.show(measure_scale(photos, limits, pitch_mm))


def depth(*images: Path, hint: Numbering = NOT_NUMBERED, output: Output = _TEXT_ONLY) -> None:
    """Depth of field, from photos of a USAF target that moves while the focus is held.

    Parameters
    ----------
    images
        Photos, or their folder. Each name ends with its mm from the working distance: depth_-3.jpg is nearer.
    """
    photos = folder.by_number(folder.photos_in(images, Check.DEPTH), Check.DEPTH)
    output.show(measure_depth(photos, output.limits, hint))


def irradiance(table: Path, /, *, output: Output = _TEXT_ONLY) -> None:
    """Fit saved power-meter readings. To step the LED and store its brightness, use `run --only irradiance`.

    Parameters
    ----------
    table
        CSV or xlsx, with the columns brightness and irradiance (mW/cm2).
    """
    output.show(measure_irradiance(read_readings(table), output.limits))


def evenness(image: Path, /, *, light: Light = "wl", output: Output = _TEXT_ONLY) -> None:
    """How evenly a light (wl or af) falls on blank paper, and the flat field that corrects it."""
    output.show(measure_evenness(image, light, output.limits))


def leak(image: Path, /, *, output: Output = _TEXT_ONLY) -> None:
    """Excitation that gets through the filter, from an AF photo of foil in the middle of blank paper."""
    output.show(measure_leak(image, output.limits))


def room_light(lit: Path, dark: Path, /, *, output: Output = _TEXT_ONLY) -> None:
    """Room light, from two photos of blank paper at one exposure: with the LED on, and off."""
    output.show(measure_room_light(lit, dark, output.limits))
