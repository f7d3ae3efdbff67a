"""The technician's procedure, on the app's camera and light."""

from datetime import date
from typing import cast

from mdoc.errors import BadField, MdocError
from mdoc.language import tr
from mdoc_app.hosts.documents import ChosenFile
from mdoc_app.hosts.host import Host
from mdoc_app.hosts.rig import Rig
from mdoc_device.calibration.measures.light.card import MorningCheck
from mdoc_device.calibration.measures.light.irradiance import typed_reading
from mdoc_device.calibration.measures.measurement import Check, Measurement
from mdoc_device.calibration.measures.usaf.numbering import TargetHint
from mdoc_device.calibration.procedure.morning import check_against
from mdoc_device.calibration.procedure.simulated import SimulatedBench
from mdoc_device.calibration.procedure.steps import Procedure
from mdoc_device.calibration.profile import Profile
from mdoc_device.camera import Camera


class _CameraOf:
    """Forwards to the rig's current camera, which is replaced after the app has been in the background."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig

    def __getattr__(self, name: str) -> object:
        with self._rig.camera() as camera:
            return getattr(camera, name)


class GuidedCalibration:
    """A calibration in progress. Its methods block. In a simulation it runs on a simulated bench."""

    def __init__(
        self,
        host: Host,
        operator: str,
        serial_number: str = "",
        meter: str = "",
        meter_calibrated: date | None = None,
    ) -> None:
        self.rig = rig = host.rig
        self._bench = bench = SimulatedBench(board=host.simulation.board) if host.simulation else None
        if bench:
            self.rig = Rig(lambda: bench.camera, bench.led, rig.profiles, rig.phone)
            self.procedure = bench.procedure(operator)
        else:
            camera = cast(Camera, _CameraOf(rig))
            self.procedure = Procedure(
                camera,
                rig.led,
                operator,
                phone=rig.phone,
                serial_number=serial_number or None,
                meter=meter,
                meter_calibrated=meter_calibrated,
            )
        self.rig.zoom = self.procedure.limits.zoom

    def shine(self) -> str:
        """Light the LED for the power meter. In a simulation, return the meter's reading."""
        with self.rig.camera() as camera:
            camera.dark_frame()  # puts out the live view's torch, which the meter would count
            self.procedure.shine()
        return self._bench.meter() if self._bench else ""

    @property
    def needs_numbering(self) -> bool:
        """Without a measured scale, only the technician can tell which USAF bars are in view."""
        step, procedure = self.procedure.step, self.procedure
        first_photo = (
            step is not None and step.check in (Check.RESOLUTION, Check.DEPTH) and not step.offset_mm
        )
        return first_photo and Check.SCALE not in procedure.results

    def number_target(self, group: str, element: str) -> None:
        try:
            hint = TargetHint(int(group), int(element))
        except ValueError:
            hint = None
        if hint is None or hint.group not in range(-2, 10) or hint.element not in range(1, 7):
            raise BadField(
                "element",
                tr("type the group (-2 to 9) and the element (1 to 6) of the largest bars wholly in view"),
            )
        self.procedure.hint = hint

    def run(self, reading: str = "") -> Measurement | None:
        if self.procedure.step and self.procedure.step.asks_reading:
            try:
                typed_reading(reading)
            except MdocError as error:
                raise BadField("reading", str(error)) from error
        with self.rig.camera():
            return self.procedure.run(reading)

    def finish(self) -> Profile:
        profile = self.procedure.profile()
        self.rig.profiles.add(profile)
        return profile


def morning_check(host: Host) -> list[MorningCheck]:
    """Check the light on the blank card, and return every check since its calibration, this one last."""
    rig = host.rig
    profile = rig.profiles.in_force(rig.led.status().serial_number, rig.phone)
    if host.simulation:
        check = check_against(profile, SimulatedBench(board=host.simulation.board).camera, rig.led)
    else:
        rig.release_camera()  # a camera that is opened anew has none of the last exam's adjustments
        try:
            with rig.camera() as camera:
                check = check_against(profile, camera, rig.led)
        finally:
            rig.release_camera()
    assert profile
    rig.profiles.add_morning(profile, check)
    return rig.profiles.mornings(profile)


def import_profile(host: Host, document: ChosenFile) -> None:
    profile = Profile.read(document.read())
    if profile.phone != host.rig.phone:
        raise MdocError(
            tr(
                '{name} is for "{phone}", and this is "{this}"',
                name=document.name,
                phone=profile.phone,
                this=host.rig.phone,
            )
        )
    if profile.simulated and not host.simulation:
        raise MdocError(
            tr("{name} was measured on the simulator: calibrate the real device", name=document.name)
        )
    host.rig.profiles.add(profile)
