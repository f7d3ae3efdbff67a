"""`mdoc calibrate`: the whole procedure, or one measurement of saved photos."""

import json
from contextlib import closing, nullcontext
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from cyclopts.validators import Number

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite, write_atomically
from mdoc.scoring.decision import Light
from mdoc_device.calibration.measures.light.irradiance import measure_irradiance, read_readings
from mdoc_device.calibration.measures.light.paper import measure_evenness, measure_leak, measure_room_light
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, Measurement
from mdoc_device.calibration.measures.optics.depth import measure_depth
from mdoc_device.calibration.measures.optics.mtf import measure_mtf
from mdoc_device.calibration.measures.optics.resolution import measure_resolution
from mdoc_device.calibration.measures.optics.scale import PITCH_MM, measure_scale
from mdoc_device.calibration.measures.usaf.numbering import TargetHint
from mdoc_device.calibration.procedure import folder, session
from mdoc_device.calibration.procedure.evidence import CalibrationEvidence
from mdoc_device.calibration.procedure.morning import check_against
from mdoc_device.calibration.procedure.simulated import Flaw, SimulatedBench
from mdoc_device.calibration.procedure.steps import Procedure
from mdoc_device.calibration.profile import Profile, Profiles
from mdoc_device.command import PortName, Simulate
from mdoc_device.illuminator import checked_serial_number
from mdoc_device.serial_port import usb_illuminator
from mdoc_device.stand_in import StandInBoard
from mdoc_device.webcam import Webcam

app = App(name="calibrate", help="Measure a device, and certify it.")

NOT_PASSED = 3  # the exit status of a procedure that failed or is incomplete

LimitsFile = Annotated[Path | None, Parameter(name="--limits", help="A TOML file of limits to change.")]
AsJson = Annotated[bool, Parameter(name="--json", help="Print one JSON object.")]
Overwrite = Annotated[bool, Parameter(help="Replace what is already there.")]
UmPerPx = Annotated[
    float | None,
    Parameter(help="The pixel size, from `mdoc calibrate scale`.", validator=Number(gt=1e-3, lt=1e5)),
]


@Parameter(name="*")
@dataclass(frozen=True)
class Numbering(TargetHint):
    """What numbers the elements of a USAF target.

    Parameters
    ----------
    group
        The USAF group of the largest element that is wholly in view.
    element
        Its element, if the picture cannot tell.
    """

    group: Annotated[int | None, Parameter(validator=Number(gte=-7, lte=11))] = None
    element: Annotated[int | None, Parameter(validator=Number(gte=1, lte=6))] = None
    um_per_px: UmPerPx = None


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
        print(json.dumps(result.model_dump(mode="json")) if self.as_json else result.report)


_PLAIN, _UNNUMBERED = Output(), Numbering()


@app.default
@app.command
def run(
    *,
    out: Path = Path("calibration"),
    operator: str = "",
    meter: str = "",
    meter_calibrated: date | None = None,
    photos: Path | None = None,
    phone: str | None = None,
    serial_number: str | None = None,
    port: PortName = None,
    camera: int = 0,
    only: tuple[Check, ...] = (),
    hint: Numbering = _UNNUMBERED,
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
    meter
        The power meter's make, model and serial number, for the certificate.
    meter_calibrated
        When that meter was last calibrated, as 2026-12-31.
    photos
        A folder of saved photos and readings, in place of the camera and the light.
    phone
        What the profile is tied to. By default, the camera's own name.
    serial_number
        The board's. Needed with --photos, and for a board that has none yet.
    camera
        Which of the computer's cameras to use.
    only
        Do just this check. The profile in force is replaced only if it fails. May be repeated.
    flaw
        With --simulate, what is wrong with the device. May be repeated.
    font
        A font file to prefer to the system's.
    """
    from mdoc_device.calibration.certificate import certificate, verdict_of  # fpdf2 is slow to load

    limits, checks = Limits.read(limits_file), only or tuple(Check)
    operator = operator.strip() or ("simulator" if simulate else "")
    if not operator:
        raise MdocError("the certificate needs a name: pass --operator, or try --simulate")
    if (flaw and not simulate) or (photos and simulate):
        raise MdocError("--flaw needs --simulate, and --photos rules it out: drop one")
    for name in ("profile.json", "certificate.pdf", *(() if photos else ("photos",))):
        refuse_to_overwrite(out / name, overwrite)
    serial_number = serial_number and checked_serial_number(serial_number)

    if photos:
        evidence = _saved_evidence(photos, checks)
        identity = folder.identify(evidence, operator, serial_number, phone)
        for check in Check:
            if check in checks and evidence.has(check):
                evidence.measure(check, limits, hint)
        profile = Profile.of(identity, limits, evidence.results)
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
                )
                procedure.hint = hint
                certificate(procedure.profile(), font)  # a name that it cannot print is better found now
                session.guide(procedure)
        evidence, profile = procedure.evidence, procedure.profile()
    if not evidence.results:
        raise MdocError("every check was skipped, so there is nothing to certify")

    profile = profile.model_copy(
        update={"meter": meter or profile.meter, "meter_calibrated": meter_calibrated}
    )
    pdf = certificate(profile, font)
    (out / "certificate.pdf").unlink(missing_ok=True)  # an earlier one must never sit beside this profile
    if not photos:
        folder.write_folder(out / "photos", evidence)
    write_atomically(out / "profile.json", profile.to_bytes())
    if not profile.simulated and (profile.failed or not only):
        Profiles().add(profile)
    write_atomically(out / "certificate.pdf", pdf)
    if as_json:
        print(json.dumps(profile.model_dump(mode="json", exclude={"af_gains"}, serialize_as_any=True)))
    else:
        print(*(result.report for result in profile.results), ". ".join(verdict_of(profile)), sep="\n")
        print(out / "profile.json", out / "certificate.pdf", sep="\n")
    return NOT_PASSED if profile.failed or set(profile.skipped) & set(checks) else 0


def _saved_evidence(photos: Path, checks: tuple[Check, ...]) -> CalibrationEvidence:
    evidence, unknown = folder.read_folder(photos)
    for path in unknown:
        session.tell(f"{path} is left out: its name is that of no check")
    if not any(map(evidence.has, checks)):
        raise MdocError(
            f"{photos} has nothing to measure: name the photos after their checks, as in resolution.jpg"
        )
    return evidence


@app.command
def morning(
    *,
    profile: Path | None = None,
    port: PortName = None,
    camera: int = 0,
    simulate: Simulate = False,
    flaw: tuple[Flaw, ...] = (),
) -> int:
    """Compare the light on the blank card with its calibration. The exit status is 3 if it has drifted.

    Parameters
    ----------
    profile
        A profile.json to compare with. By default the one in force, which then keeps the result.
    camera
        Which of the computer's cameras to use.
    flaw
        With --simulate, what is wrong with the device. May be repeated.
    """
    if (flaw and not simulate) or (simulate and not profile):
        raise MdocError("--flaw needs --simulate, which needs the --profile of `mdoc calibrate --simulate`")
    certified = Profile.read(profile) if profile else None
    if simulate:
        bench = SimulatedBench(flaw, StandInBoard())
        check = check_against(certified, bench.camera, bench.led)
    else:
        with usb_illuminator(port) as led, closing(Webcam(camera)) as webcam:
            certified = certified or Profiles().in_force(led.status().serial_number, webcam.name)
            check = check_against(certified, webcam, led)
        if certified and not profile:
            Profiles().add_morning(certified, check)
    print(*(figure.text for figure in check.figures), sep="\n")
    print("As certified." if check.passed else "The light has changed: calibrate it again.")
    return 0 if check.passed else NOT_PASSED


@app.command
def resolution(image: Path, /, *, hint: Numbering = _UNNUMBERED, output: Output = _PLAIN) -> None:
    """The finest resolved element of a USAF 1951 target. Give --group or --um-per-px."""
    output.show(measure_resolution(image, output.limits, hint))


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
    paths, limits = folder.photos_in(images, Check.SCALE), output.limits
    if len(paths) > 1 and zoom is not None:
        raise MdocError(f"--zoom is for a single photo: end each name with {folder.SERIES[Check.SCALE]}")
    if len(paths) == 1:
        named = folder.number_in(paths[0]) if paths[0].name.lower().startswith(Check.SCALE) else None
        photos = {next(each for each in (zoom, named, limits.zoom) if each is not None): paths[0]}
    else:
        photos = folder.by_number(paths, Check.SCALE)
    output.show(measure_scale(photos, limits, pitch_mm))


@app.command
def depth(*images: Path, hint: Numbering = _UNNUMBERED, output: Output = _PLAIN) -> None:
    """Depth of field, from photos of a USAF target that moves while the focus is held.

    Parameters
    ----------
    images
        Photos, or their folder. Each name ends with its mm from the working distance: depth_-3.jpg is nearer.
    """
    photos = folder.by_number(folder.photos_in(images, Check.DEPTH), Check.DEPTH)
    output.show(measure_depth(photos, output.limits, hint))


@app.command
def irradiance(table: Path, /, *, output: Output = _PLAIN) -> None:
    """Fit saved power-meter readings. To step the LED and store its brightness, use `run --only irradiance`.

    Parameters
    ----------
    table
        CSV or xlsx, with the columns brightness and irradiance (mW/cm2).
    """
    output.show(measure_irradiance(read_readings(table), output.limits))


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
