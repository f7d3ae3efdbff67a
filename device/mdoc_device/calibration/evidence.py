"""The photos and readings of one calibration, under the names that they have in a folder.

The live procedure and a folder of saved photos both come here to be measured.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from mdoc.errors import MdocError
from mdoc.files import write_atomically
from mdoc.photo import PHOTO_SUFFIXES, Photo
from mdoc.tables import write_table
from mdoc_device.calibration.depth import measure_depth
from mdoc_device.calibration.irradiance import COLUMNS, Reading, measure_irradiance, read_readings
from mdoc_device.calibration.lighting import measure_evenness, measure_leak, measure_room_light
from mdoc_device.calibration.limits import Limits
from mdoc_device.calibration.measurement import Check, Measurement
from mdoc_device.calibration.mtf import measure_mtf
from mdoc_device.calibration.numbering import Hint
from mdoc_device.calibration.resolution import measure_resolution
from mdoc_device.calibration.scale import measure_scale

DARK = "dark"  # the room-light photo's partner, with the LED off
OFFSET = "its offset in mm, as in depth_-3.jpg and depth_3.jpg"
ZOOM = "its zoom, as in scale_3.jpg"
_NUMBERED = (Check.SCALE, Check.DEPTH)  # scale_3 is at zoom 3, and depth_-6 is 6 mm nearer the camera


def number_in(path: Path) -> float | None:
    """The number that ends a file's name. A dash is its sign, unless it joins the number to a word."""
    found = re.search(
        r"((?<![a-z\d])-)?\d+([.,]\d+)?(?=\s*(mm|x)?$)", path.stem.lower().replace("\u2212", "-")
    )
    return float(found[0].replace(",", ".")) if found else None


def by_number(paths: list[Path], meaning: str) -> dict[float, Path]:
    numbered: dict[float, Path] = {}
    for path in paths:
        number = number_in(path)
        if number is None:
            raise MdocError(f"{path}: end the file's name with {meaning}")
        if number in numbered:
            raise MdocError(
                f"{path} and {numbered[number].name} are both at {number:g}: end each name with {meaning}"
            )
        numbered[number] = path
    dashed = [path for path in paths if re.search(r"[a-z]-[\d.,]+\s*(mm)?$", path.stem.lower())]
    if meaning is OFFSET and 0 < len(dashed) < len(paths) and min(numbered) >= 0:
        raise MdocError(f"{dashed[0]}: the dash may be a minus or not: end each name with {meaning}")
    return numbered


@dataclass
class Evidence:
    """Photos are kept as files or their bytes, and decoded one at a time."""

    photos: dict[str, bytes | Path] = field(default_factory=dict)
    series: dict[Check, dict[float, bytes | Path]] = field(default_factory=dict)
    readings: list[Reading] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> tuple[Self, list[Path]]:
        """What a folder holds, and the files in it that have no known name."""
        evidence, unknown = cls(), []
        numbered: dict[Check, list[Path]] = {}
        for path in sorted(each for each in folder.iterdir() if not each.name.startswith(".")):
            name, suffix = re.sub(r"[ -]", "_", path.stem.lower()), path.suffix.lower()
            series = next((check for check in _NUMBERED if name.startswith(check)), None)
            if name == Check.IRRADIANCE and suffix in (".csv", ".xlsx"):
                if evidence.readings:
                    raise MdocError(f"{folder} has two tables of irradiance: remove one")
                evidence.readings = read_readings(path)
            elif suffix in PHOTO_SUFFIXES and series:
                numbered.setdefault(series, []).append(path)
            elif suffix in PHOTO_SUFFIXES and name in {*Check, DARK} - {Check.IRRADIANCE}:
                if evidence.photos.setdefault(name, path) != path:
                    raise MdocError(f"{folder} has two photos named {name}: remove one")
            else:
                unknown.append(path)
        for check, paths in numbered.items():
            evidence.series[check] = {**by_number(paths, ZOOM if check is Check.SCALE else OFFSET)}
        return evidence, unknown

    def write(self, folder: Path) -> None:
        """In place of any earlier evidence there, which must never be measured together with this."""
        for name in (*Check, DARK):
            for earlier in (*folder.glob(f"{name}*.jpg"), *folder.glob(f"{name}.csv")):
                earlier.unlink()
        for name, source in self._named():
            if isinstance(source, bytes):
                write_atomically(folder / f"{name}.jpg", source)
        if self.readings:
            rows = [(reading.brightness, reading.mw_cm2) for reading in self.readings]
            write_table(folder / f"{Check.IRRADIANCE}.csv", COLUMNS, rows)

    def headers(self) -> Iterator[Photo]:
        return (Photo.open(source, name) for name, source in self._named())

    def has(self, check: Check) -> bool:
        return bool(self.readings) if check is Check.IRRADIANCE else check in {*self.photos, *self.series}

    def forget(self, check: Check) -> None:
        self.photos.pop(check, None)
        self.series.pop(check, None)
        if check is Check.ROOM_LIGHT:
            self.photos.pop(DARK, None)
        if check is Check.IRRADIANCE:
            self.readings = []

    def measure(self, check: Check, limits: Limits, hint: Hint) -> Measurement:
        match check:
            case Check.SCALE:
                return measure_scale(self.series[check], limits)
            case Check.RESOLUTION:
                return measure_resolution(self.photos[check], limits, hint)
            case Check.MTF:
                return measure_mtf(self.photos[check], limits, hint.um_per_px)
            case Check.DEPTH:
                return measure_depth(self.series[check], limits, hint)
            case Check.WL_EVENNESS | Check.AF_EVENNESS:
                return measure_evenness(
                    self.photos[check], "wl" if check is Check.WL_EVENNESS else "af", limits
                )
            case Check.IRRADIANCE:
                return measure_irradiance(self.readings, limits)
            case Check.ROOM_LIGHT:
                if DARK not in self.photos:
                    raise MdocError(
                        f"{check} needs a photo named {DARK}: take it with the LED off, at the same exposure"
                    )
                return measure_room_light(self.photos[check], self.photos[DARK], limits)
            case Check.LEAK:
                return measure_leak(self.photos[check], limits)

    def _named(self) -> Iterator[tuple[str, bytes | Path]]:
        yield from self.photos.items()
        for check, photos in self.series.items():
            yield from ((f"{check}_{number:g}", source) for number, source in photos.items())
