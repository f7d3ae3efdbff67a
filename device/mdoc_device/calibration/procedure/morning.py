"""The morning check: one pair of photos of the blank card, compared with the calibration."""

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc_device.calibration.measures.light.card import MorningCheck, compare, read_card
from mdoc_device.calibration.procedure.board import refuse_other_board
from mdoc_device.calibration.profile import Profile, Standing
from mdoc_device.camera import Camera, Exposure, Shot
from mdoc_device.capture import capture_pair
from mdoc_device.illuminator import Illuminator


def check_against(profile: Profile | None, camera: Camera, led: Illuminator) -> MorningCheck:
    """Photograph the card in both lights, and return how far it has changed since `profile` was made."""
    if profile is None or profile.card is None:
        raise MdocError(tr("no calibration of this light and camera has measured the card: calibrate them"))
    if profile.failed:
        raise MdocError(Standing.FAILED.text)
    refuse_other_board(led.status().serial_number, profile.device)
    camera.set_zoom(profile.limits.zoom)
    pair = capture_pair(camera, led)
    details = pair.details
    profile.check_lens(details.lens)
    if pair.problems:
        raise MdocError(tr("the room is too bright: darken it, and check again"))
    af = Shot(pair.af or b"", details.af_exposure or Exposure())
    return compare(read_card(Shot(pair.wl), af, details.room_light or 0), profile.card, profile.limits)
