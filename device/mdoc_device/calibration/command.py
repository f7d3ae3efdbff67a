"""`mdoc calibrate`: the whole procedure, or one measurement of saved photos."""

import json
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators

from mdoc.decision import Light
from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite, write_atomically
from mdoc.photo import PHOTO_SUFFIXES
from mdoc_device.calibration import session
from mdoc_device.calibration.depth import measure_depth
from mdoc_device.calibration.evidence import OFFSET, ZOOM, by_number, number_in
from mdoc_device.calibration.irradiance import measure_irradiance, read_readings
from mdoc_device.calibration.lighting import measure_evenness, measure_leak, measure_room_light
from mdoc_device.calibration.limits import Limits
from mdoc_device.calibration.measurement import Check, Measurement
from mdoc_device.calibration.mtf import measure_mtf
from mdoc_device.calibration.numbering import Hint
from mdoc_device.calibration.procedure import Procedure
from mdoc_device.calibration.profile import Profiles
from mdoc_device.calibration.resolution import measure_resolution
from mdoc_device.calibration.scale import PITCH_MM, measure_scale
from mdoc_device.calibration.simulated import Flaw, SimulatedBench
from mdoc_device.command import PortName, Simulate
from mdoc_device.illuminator import checked_serial_number
from mdoc_device.serial_port import usb_illuminator
from mdoc_device.webcam import Webcam

app = App(name="calibrate", help="Measure a device, and certify it.")

NOT_PASSED = 3  # the exit status of a procedure that failed or is incomplete

LimitsFile = Annotated[Path | None, Parameter(name="--limits", help="A TOML file of limits to change.")]
AsJson = Annotated[bool, Parameter(name="--json", help="Print one JSON object.")]
Overwrite = Annotated[bool, Parameter(help="Replace what is already there.")]
Group = Annotated[
    int | None,
    Parameter(
        help="The USAF group of the largest element that is wholly in view.",
        validator=validators.Number(gte=-7, lte=11),
    ),
]
ElementNumber = Annotated[
    int | None,
    Parameter(help="Its element, if the picture cannot tell.", validator=validators.Number(gte=1, lte=6)),
]
UmPerPx = Annotated[
    float | None,
    Parameter(
        help="The pixel size, from `mdoc calibrate scale`.", validator=validators.Number(gt=1e-3, lt=1e5)
    ),
]


@Parameter(name="*")
@dataclass
class Output:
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
        print(json.dumps(result.model_dump(mode="json")) if self.as_json else session.report(result))


_PLAIN = Output()


@app.default
@app.command
def run(
    *,
    out: Path = Path("calibration"),
    operator: str = "",
    photos: Path | None = None,
    phone: str | None = None,
    serial_number: str | None = None,
    port: PortName = None,
    camera: int = 0,
    only: tuple[Check, ...] = (),
    group: Group = None,
    element: ElementNumber = None,
    simulate: Simulate = False,
    flaw: tuple[Flaw, ...] = (),
    font: Path | None = None,
    limits_file: LimitsFile = None,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
) -> int:
    """Go through every check, and write a profile and a certificate. The exit status is 3 unless it passed.

    Parameters
    ----------
    out
        The folder for profile.json, certificate.pdf and the photos.
    operator
        Who signs the certificate.
    photos
        A folder of saved photos and readings, in place of the camera and the light.
    phone
        What the profile is tied to. By default, the camera's own name.
    serial_number
        The board's. Needed with --photos, and for a board that has none yet.
    camera
        Which of the computer's cameras to use.
    only
        Do just this check, and leave the profile in force as it is. May be repeated.
    flaw
        With --simulate, what is wrong with the device. May be repeated.
    font
        A font file, for names in other scripts than Latin, Greek and Cyrillic.
    """
    from mdoc_device.calibration.certificate import certificate, verdict_of  # fpdf2 is slow to load

    limits, checks, hint = Limits.read(limits_file), only or tuple(Check), Hint(group, element)
    operator = operator.strip() or ("simulator" if simulate else "")
    if not operator:
        raise MdocError("the certificate needs a name: pass --operator, or try --simulate")
    if (flaw and not simulate) or (photos and simulate):
        raise MdocError("--flaw needs --simulate, and --photos rules it out: drop one")
    for name in ("profile.json", "certificate.pdf", *(() if photos else ("photos",))):
        refuse_to_overwrite(out / name, overwrite)
    serial_number = serial_number and checked_serial_number(serial_number)

    evidence = None
    if photos:
        profile = session.measure_folder(photos, operator, serial_number, phone, limits, checks, hint)
    else:
        out.mkdir(parents=True, exist_ok=True)  # fail before ten minutes of work, not after
        if simulate:
            bench = SimulatedBench(flaw)
            procedure = bench.procedure(operator, limits, checks)
            procedure.hint = hint
            session.run_unattended(procedure, bench.meter)
        else:
            blind = set(checks) == {Check.IRRADIANCE}
            with usb_illuminator(port) as led, nullcontext() if blind else closing(Webcam(camera)) as webcam:
                procedure = Procedure(
                    webcam,
                    led,
                    operator,
                    phone=phone,
                    serial_number=serial_number,
                    limits=limits,
                    checks=checks,
                    hint=hint,
                )
                certificate(procedure.profile(), font)  # a name that it cannot print is better found now
                session.guide(procedure)
        profile, evidence = procedure.profile(), procedure.evidence
    if not profile.results:
        raise MdocError("every check was skipped, so there is nothing to certify")

    (out / "certificate.pdf").unlink(missing_ok=True)  # an earlier one must never sit beside this profile
    if evidence:
        evidence.write(out / "photos")
    write_atomically(out / "profile.json", profile.to_bytes())
    if not profile.simulated and not only:
        Profiles().add(profile)
    write_atomically(out / "certificate.pdf", certificate(profile, font))
    if as_json:
        print(json.dumps(profile.model_dump(mode="json", exclude={"af_gains"}, serialize_as_any=True)))
    else:
        print(*map(session.report, profile.results), ". ".join(verdict_of(profile)), sep="\n")
        print(out / "profile.json", out / "certificate.pdf", sep="\n")
    return NOT_PASSED if profile.failed or set(profile.skipped) & set(checks) else 0


@app.command
def resolution(
    image: Path,
    /,
    *,
    group: Group = None,
    element: ElementNumber = None,
    um_per_px: UmPerPx = None,
    output: Output = _PLAIN,
) -> None:
    """The finest resolved element of a USAF 1951 target. Give --group or --um-per-px."""
    output.show(measure_resolution(image, output.limits, Hint(group, element, um_per_px)))


@app.command
def mtf(image: Path, /, *, um_per_px: UmPerPx = None, output: Output = _PLAIN) -> None:
    """The ISO 12233 MTF of each slanted edge in a photo, and their median."""
    output.show(measure_mtf(image, output.limits, um_per_px))


@app.command
def scale(
    *images: Path, zoom: float | None = None, pitch_mm: float = PITCH_MM, output: Output = _PLAIN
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
    paths, limits = _photos_in(images, Check.SCALE), output.limits
    if len(paths) > 1 and zoom is not None:
        raise MdocError(f"--zoom is for a single photo: end each name with {ZOOM}")
    if len(paths) == 1:
        named = number_in(paths[0]) if paths[0].name.lower().startswith(Check.SCALE) else None
        photos = {next(each for each in (zoom, named, limits.zoom) if each is not None): paths[0]}
    else:
        photos = by_number(paths, ZOOM)
    output.show(measure_scale(photos, limits, pitch_mm))


@app.command
def depth(
    *images: Path,
    group: Group = None,
    element: ElementNumber = None,
    um_per_px: UmPerPx = None,
    output: Output = _PLAIN,
) -> None:
    """Depth of field, from photos of a USAF target that moves while the focus is held.

    Parameters
    ----------
    images
        Photos, or their folder. Each name ends with its mm from the working distance: depth_-3.jpg is nearer.
    """
    photos = by_number(_photos_in(images, Check.DEPTH), OFFSET)
    output.show(measure_depth(photos, output.limits, Hint(group, element, um_per_px)))


@app.command
def irradiance(
    table: Path, /, *, store: bool = False, port: PortName = None, output: Output = _PLAIN
) -> None:
    """Fit saved power-meter readings. To step the LED and type them, use `run --only irradiance`.

    Parameters
    ----------
    table
        CSV or xlsx, with the columns brightness and irradiance (mW/cm2).
    store
        Keep the brightness in the Nano. If the check fails, the Nano is left uncalibrated.
    """
    result = measure_irradiance(read_readings(table), output.limits)
    if store:
        with usb_illuminator(port) as led:
            led.store_brightness(result.brightness if result.passed else None)
    output.show(result)


@app.command
def evenness(image: Path, /, *, light: Light = "wl", output: Output = _PLAIN) -> None:
    """How evenly a light (wl or af) falls on blank paper, and the flat field that corrects it."""
    output.show(measure_evenness(image, light, output.limits))


@app.command
def leak(image: Path, /, *, output: Output = _PLAIN) -> None:
    """Excitation that gets through the filter, from an AF photo of foil in the middle of blank paper."""
    output.show(measure_leak(image, output.limits))


@app.command
def room_light(lit: Path, dark: Path, /, *, output: Output = _PLAIN) -> None:
    """Room light, from two photos of blank paper at one exposure: with the LED on, and off."""
    output.show(measure_room_light(lit, dark, output.limits))


@app.command
def target(out: Path = Path("mdoc-target.pdf"), *, overwrite: Overwrite = False) -> None:
    """Write the page to print, as a PDF."""
    from mdoc_device.calibration.target import printable_target  # fpdf2 is slow to load

    if out.suffix.lower() != ".pdf":
        raise MdocError(f"{out}: the target is a PDF, which prints at a known size: end its name with .pdf")
    refuse_to_overwrite(out, overwrite)
    write_atomically(out, printable_target())
    print(out)


@app.command(name="limits")
def write_limits(out: Path = Path("limits.toml"), *, overwrite: Overwrite = False) -> None:
    """Write the default limits, as a TOML file to edit and pass to --limits."""
    refuse_to_overwrite(out, overwrite)
    lines = (f"{name} = {value}  # {meaning}\n" for name, meaning, value in Limits().described())
    write_atomically(out, "".join(lines).replace("µ", "u").replace("²", "2").encode())  # safe in any editor
    print(out)


def _photos_in(paths: tuple[Path, ...], check: Check) -> list[Path]:
    """A folder stands for its photos, or for those named after the check if it has any."""
    found = []
    for path in paths:
        inside = sorted(each for each in path.glob("[!.]*") if each.suffix.lower() in PHOTO_SUFFIXES)
        named = [each for each in inside if each.name.lower().startswith(check)]
        found += (named or inside) if path.is_dir() else [path]
    if not found:
        raise MdocError("there is no photo to measure: name the photos, or their folder")
    return found
