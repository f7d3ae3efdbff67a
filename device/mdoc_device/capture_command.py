"""`mdoc device capture`: take one pair, and write it to a folder."""

import json
import sys
from contextlib import closing
from pathlib import Path

from cyclopts.types import NonNegativeInt

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite, write_atomically
from mdoc_device.calibration.profile import Profiles, Standing
from mdoc_device.capture import capture_pair
from mdoc_device.command import PortName, Simulate
from mdoc_device.illuminator import Illuminator
from mdoc_device.serial_port import usb_illuminator
from mdoc_device.simulated_camera import Mouth, SimulatedCamera
from mdoc_device.simulator import Scene
from mdoc_device.stand_in import StandInBoard
from mdoc_device.webcam import Webcam


def capture(
    *,
    out: Path,
    port: PortName = None,
    camera: NonNegativeInt = 0,
    zoom: float | None = None,
    wl_only: bool = False,
    simulate: Simulate = False,
    seed: NonNegativeInt = 0,
    overwrite: bool = False,
) -> int:
    """Take one pair. The LED comes on: wear eye protection.

    Parameters
    ----------
    out
        The folder for wl.jpg, af.jpg and capture.json.
    camera
        Which of the computer's cameras to use.
    zoom
        From 1 to 10. By default 1 for a webcam, and 3 in the simulator.
    wl_only
        Take the white-light photo alone, without the light.
    seed
        Which simulated mouth to photograph.
    overwrite
        Replace a capture that is already in the folder.
    """
    wl, af, details = (out / name for name in ("wl.jpg", "af.jpg", "capture.json"))
    for path in (wl, af, details):
        refuse_to_overwrite(path, overwrite)
    out.mkdir(parents=True, exist_ok=True)  # fail before the patient is exposed, not after
    board = StandInBoard()
    led = Illuminator(board.open) if simulate else usb_illuminator(port)
    source = SimulatedCamera(Mouth(Scene(seed)), lambda: board.brightness) if simulate else Webcam(camera)
    with led, closing(source):
        if zoom is not None:
            source.set_zoom(zoom)
        profile = None if simulate or wl_only else _profile_in_force(led, source.name)
        pair = capture_pair(source, None if wl_only else led)
    record = pair.details.model_dump(mode="json") | {"calibration_profile": profile}
    af.unlink(missing_ok=True)  # an earlier AF photo must never sit beside this WL one
    files = {wl: pair.wl, af: pair.af, details: f"{json.dumps(record, indent=2)}\n".encode()}
    for path, data in files.items():
        if data is not None:
            write_atomically(path, data)
            print(path)
    for problem in pair.problems:
        print(f"mdoc: {problem.text}", file=sys.stderr)
    return 1 if pair.problems else 0


def _profile_in_force(led: Illuminator, camera: str) -> str | None:
    """Return the profile's id. Raise if the light failed a check, and warn if it is otherwise not valid."""
    state = led.status()
    profile = Profiles().in_force(state.serial_number, camera)
    standing = Standing.of(profile, state.calibrated_brightness, Profiles().mornings(profile))
    if standing.failed:
        raise MdocError(f"{standing.text} Until then, pass --wl-only.")
    if standing is not Standing.VALID and not state.fault:
        print(standing.text, file=sys.stderr)
    return profile.id if profile else None
