"""Practice without hardware or patients: a stand-in light and a simulated camera."""

import zlib
from pathlib import Path

from mdoc.records.schema import Observation, Patient, now
from mdoc_app.hosts.rig import Rig
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, Measurement
from mdoc_device.calibration.procedure.simulated import SimulatedBench
from mdoc_device.calibration.profile import Identity, Profile, Profiles
from mdoc_device.camera import MAX_ZOOM, MIN_ZOOM
from mdoc_device.illuminator import Illuminator
from mdoc_device.simulated_camera import Mouth, SimulatedCamera
from mdoc_device.simulator import Finding, Scene
from mdoc_device.simulator.scene import FIELD_MM
from mdoc_device.stand_in import NOMINAL_BRIGHTNESS, StandInBoard

PHOTO_SIZE = (1224, 1640)
_SERIAL_NUMBER = "SIM-0001"


def _as_designed() -> Profile:
    """Return a passing profile without measurements, since the simulated device is exact."""
    identity = Identity(
        device=_SERIAL_NUMBER, phone=SimulatedCamera.name, operator="The simulator", simulated=True
    )
    results = {check: Measurement(check=check, figures=()) for check in Check}
    profile = Profile.of(identity, Limits(), results, SimulatedBench().card())
    fields = tuple((zoom, FIELD_MM / zoom) for zoom in (MIN_ZOOM, MAX_ZOOM))
    return profile.model_copy(update={"brightness": NOMINAL_BRIGHTNESS, "short_sides_mm": fields})


class Simulation:
    def __init__(self, folder: Path) -> None:
        profiles = Profiles(folder / "calibration")
        profile = profiles.in_force(_SERIAL_NUMBER, SimulatedCamera.name)
        if profile is None or profile.due < now().date():
            profiles.add(profile := _as_designed())
        self.board = StandInBoard(_SERIAL_NUMBER, profile.brightness)
        self.camera = SimulatedCamera(Mouth(Scene(0)), self._light, size=PHOTO_SIZE)
        self.rig = Rig(lambda: self.camera, Illuminator(self.board.open), profiles, self.camera.name)

    def aim(self, patient: Patient, site: Observation) -> None:
        """Point the camera at a patient's site, which looks the same at every visit."""
        seed = zlib.crc32(f"{patient.name} {'/'.join(site.place)}".encode())
        self.camera.subject = Mouth(Scene(seed, Finding.__members__.get(patient.chart_number.upper())))

    def _light(self) -> float:
        """Return the LED's brightness as a camera's automatic exposure would even it out."""
        return NOMINAL_BRIGHTNESS if self.board.brightness else 0
