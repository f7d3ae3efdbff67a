"""A calibration's evidence as a folder of files, each named after its check."""

import re
from collections.abc import Sequence
from pathlib import Path

from mdoc.errors import MdocError
from mdoc.files import write_atomically
from mdoc.photo import PHOTO_SUFFIXES, Photo
from mdoc.tables import write_table
from mdoc_device.calibration.measures.light.irradiance import COLUMNS, read_readings
from mdoc_device.calibration.measures.measurement import Check
from mdoc_device.calibration.procedure.evidence import DARK, CalibrationEvidence
from mdoc_device.calibration.profile import Identity

# The checks that take a series of photos, and what the number that ends each name means.
SERIES = {
    Check.SCALE: "its zoom, as in scale_3.jpg",
    Check.DEPTH: "its offset in mm, as in depth_-3.jpg and depth_3.jpg",
}


def read_folder(folder: Path) -> tuple[CalibrationEvidence, list[Path]]:
    """Return the evidence in a folder, and the files whose names are those of no check."""
    files: dict[str, list[Path]] = {}
    for path in sorted(each for each in folder.iterdir() if not each.name.startswith(".")):
        files.setdefault(_role(path), []).append(path)
    evidence, unknown = CalibrationEvidence(), files.pop("", [])
    for role, paths in files.items():
        if role in SERIES:
            evidence.series[Check(role)] = {**by_number(paths, Check(role))}
        elif len(paths) > 1:
            raise MdocError(f"{folder} has both {paths[0].name} and {paths[1].name}: remove one")
        elif role == Check.IRRADIANCE:
            evidence.readings = read_readings(paths[0])
        else:
            evidence.photos[role] = paths[0]
    return evidence, unknown


def write_folder(folder: Path, evidence: CalibrationEvidence) -> None:
    """Write the evidence. Any earlier evidence is removed, so that the two are never mixed."""
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in filter(_role, list(folder.iterdir())):
        earlier.unlink()
    for name, source in _photos(evidence).items():
        if isinstance(source, bytes):
            write_atomically(folder / f"{name}.jpg", source)
    if evidence.readings:
        rows = [(reading.brightness, reading.mw_cm2) for reading in evidence.readings]
        write_table(folder / f"{Check.IRRADIANCE}.csv", COLUMNS, rows)


def identify(
    evidence: CalibrationEvidence, operator: str, serial_number: str | None, phone: str | None
) -> Identity:
    """Return the identity of a calibration from saved photos. Their EXIF may name the phone."""
    marks = {(photo.camera, photo.simulated) for photo in map(Photo.open, _photos(evidence).values())}
    cameras = sorted({camera for camera, _ in marks if camera})
    if len(cameras) > 1:
        raise MdocError(f"the photos are from {' and '.join(cameras)}: keep one phone's")
    if not phone and not cameras:
        raise MdocError("the photos do not name their camera: pass --phone")
    if not serial_number:
        raise MdocError("photos do not say which light they are of: pass --serial-number")
    simulated = any(mark for _, mark in marks)
    return Identity(device=serial_number, phone=phone or cameras[0], operator=operator, simulated=simulated)


def photos_in(paths: Sequence[Path], check: Check) -> list[Path]:
    """Return the photos among these files and folders.

    If a folder has photos that are named after the check, its other photos are left out.
    """
    found = []
    for path in paths:
        inside = sorted(each for each in path.glob("[!.]*") if each.suffix.lower() in PHOTO_SUFFIXES)
        named = [each for each in inside if _role(each) == check]
        found += (named or inside) if path.is_dir() else [path]
    if not found:
        raise MdocError("there is no photo to measure: name the photos, or their folder")
    return found


def number_in(path: Path) -> float | None:
    """Return the number that ends a file's name. A dash is a minus, unless it joins it to a word."""
    found = re.search(
        r"((?<![a-z\d])-)?\d+([.,]\d+)?(?=\s*(mm|x)?$)", path.stem.lower().replace("\u2212", "-")
    )
    return float(found[0].replace(",", ".")) if found else None


def by_number(paths: list[Path], check: Check) -> dict[float, Path]:
    """Return the photos of a series by the zoom or the offset that ends each name."""
    remedy = f"end each name with {SERIES[check]}"
    numbered: dict[float, Path] = {}
    for path in paths:
        number = number_in(path)
        if number is None:
            raise MdocError(f"{path} has no number: {remedy}")
        if number in numbered:
            raise MdocError(f"{path} and {numbered[number].name} are both at {number:g}: {remedy}")
        numbered[number] = path
    dashed = [path for path in paths if re.search(r"[a-z]-[\d.,]+\s*(mm)?$", path.stem.lower())]
    if check is Check.DEPTH and 0 < len(dashed) < len(paths) and min(numbered) >= 0:
        raise MdocError(f"{dashed[0]}: the dash may be a minus or not: {remedy}")
    return numbered


def _role(path: Path) -> str:
    """Return the check that a file is named after, or DARK, or "" for any other file."""
    name, suffix = re.sub(r"[ -]", "_", path.stem.lower()), path.suffix.lower()
    role = next((check for check in SERIES if name.startswith(check)), name)
    suffixes = (".csv", ".xlsx") if role == Check.IRRADIANCE else PHOTO_SUFFIXES
    return role if role in {*Check, DARK} and suffix in suffixes else ""


def _photos(evidence: CalibrationEvidence) -> dict[str, bytes | Path]:
    return evidence.photos | {
        f"{check}_{number:g}": source
        for check, series in evidence.series.items()
        for number, source in series.items()
    }
