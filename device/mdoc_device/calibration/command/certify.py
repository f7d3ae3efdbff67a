"""`mdoc calibrate` itself, which certifies a device, and `mdoc calibrate morning`."""

import json
from contextlib import closing, nullcontext
from datetime import date
from pathlib import Path

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite, write_atomically
from mdoc_device.calibration.command.options import (
    NOT_NUMBERED,
    AsJson,
    LimitsFile,
    Numbering,
    Overwrite,
)
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check
from mdoc_device.calibration.procedure import folder, terminal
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

NOT_PASSED = 3  # the exit status of a procedure that failed or is incomplete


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
    hint: Numbering = NOT_NUMBERED,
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
    if flaw and not simulate:
        raise MdocError("--flaw needs --simulate: add it, or leave out --flaw")
    if photos and simulate:
        raise MdocError("--photos cannot be used with --simulate: leave out one")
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
            terminal.run_unattended(procedure, bench.meter)
        else:
            needs_camera = set(checks) != {Check.IRRADIANCE}
            with (
                usb_illuminator(port) as led,
                closing(Webcam(camera)) if needs_camera else nullcontext() as webcam,
            ):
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
                certificate(procedure.profile(), font)  # fail now if no font can print a name
                terminal.guide(procedure)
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
    if not profile.simulated and (profile.failed or not only):  # passing one check certifies nothing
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
        terminal.tell(f"{path} is left out: its name is that of no check")
    if not any(map(evidence.has, checks)):
        raise MdocError(
            f"{photos} has nothing to measure: name the photos after their checks, as in resolution.jpg"
        )
    return evidence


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
        A profile.json to compare with, or its folder. By default the one in force, which keeps the result.
    camera
        Which of the computer's cameras to use.
    flaw
        With --simulate, what is wrong with the device. May be repeated.
    """
    if flaw and not simulate:
        raise MdocError("--flaw needs --simulate: add it, or leave out --flaw")
    if simulate and not profile:
        raise MdocError("--simulate needs --profile: give the profile.json of `mdoc calibrate --simulate`")
    if profile and profile.is_dir():
        profile /= "profile.json"
    certified = Profile.read(profile) if profile else None
    if simulate:
        bench = SimulatedBench(flaw, StandInBoard())
        check = check_against(certified, bench.camera, bench.led)
    else:
        with usb_illuminator(port) as led, closing(Webcam(camera)) as webcam:
            certified = certified or Profiles().in_force(led.status().serial_number, webcam.name)
            if certified and certified.simulated and not webcam.simulated:
                raise MdocError(f"{profile} was measured on the simulator: give this light's own profile")
            check = check_against(certified, webcam, led)
        if certified and not profile:
            Profiles().add_morning(certified, check)
    print(*(figure.text for figure in check.figures if figure.value is not None), sep="\n")
    if not check.passed:
        print("The light has changed: calibrate it again.")
        return NOT_PASSED
    if check.figures[0].value is None:
        print("The colours are as certified. The output was not checked: the camera reports no exposure.")
    else:
        print("As certified.")
    return 0
