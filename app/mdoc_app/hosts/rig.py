"""The camera and the light together, with the calibration that is in force for the two."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from mdoc.errors import MdocError
from mdoc.language import N_, tr
from mdoc.records.schema import Device
from mdoc_app.wording import Message, Tone, sentence
from mdoc_device.calibration.profile import Profile, Profiles, Standing
from mdoc_device.camera import DEFAULT_ZOOM, Adjustable, Adjustment, Camera, Frame
from mdoc_device.capture import CapturedPair, OnPhoto, capture_pair
from mdoc_device.faults import DeviceError, Fault
from mdoc_device.illuminator import Illuminator
from mdoc_device.light.protocol import RESUME_MV, BoardStatus

_PHOTO_S = 1.5  # of light, kept back for a fluorescence photo
# These replace the messages that speak of the command line.
_FAULTS = {
    Fault.NO_PERMISSION: N_(
        "mDOC may not use the light's USB port: allow it when asked, or plug it in again."
    ),
    Fault.UNCALIBRATED: N_("The light is not calibrated: have a technician calibrate it, under Settings."),
    Fault.SEVERAL: N_("More than one light is plugged in: unplug the others."),
}


def explain(error: Exception) -> str:
    """Return an error as a sentence for the screen."""
    if isinstance(error, DeviceError):
        return sentence(tr(_FAULTS.get(error.fault) or error.fault.english))
    return sentence(error.strerror or error) if isinstance(error, OSError) else sentence(error)


@dataclass(frozen=True)
class LightState:
    """The light's status, and the calibration that is in force for it."""

    fault: Fault | None
    status: BoardStatus | None = None
    profile: Profile | None = None
    standing: Standing = Standing.MISSING
    damage: str = ""

    @property
    def usable(self) -> bool:
        """Whether it can take fluorescence photos, at once or after a short rest."""
        return self.fault in (None, Fault.RESTING) and not self.standing.failed

    @property
    def warning(self) -> Message | None:
        if not self.usable:
            why = explain(DeviceError(self.fault)) if self.fault else self.damage or tr(self.standing.text)
            return Message(Tone.CAUTION, tr("White light only"), why)
        if self.standing is not Standing.VALID:
            return Message(Tone.NEUTRAL, "", tr(self.standing.text))
        return None

    @property
    def summary(self) -> Message:
        if not self.usable or self.status is None:
            return Message(Tone.CAUTION, tr("LED off"))
        low = self.status.battery_v * 1000 < RESUME_MV
        state = tr("LED resting") if self.fault else tr("Battery low") if low else tr("LED ready")
        return Message(
            Tone.CAUTION if low or self.fault else Tone.GOOD,
            tr("{state} · {volts:.1f} V", state=state, volts=self.status.battery_v),
        )


class Rig:
    """The camera and the light. Any thread may call it, and the camera opens when first needed."""

    def __init__(
        self, open_camera: Callable[[], Camera], led: Illuminator, profiles: Profiles, phone: str
    ) -> None:
        self.led, self.profiles, self.phone = led, profiles, phone
        self.zoom, self.adjustment = DEFAULT_ZOOM, Adjustment()
        self.in_background = False  # from `leave` until `come_back`
        self._open_camera = open_camera
        self._camera: Camera | None = None
        self._profile: Profile | None = None
        self._set_to: object = None
        self._camera_lock = threading.RLock()

    @property
    def adjustable(self) -> bool:
        return isinstance(self._camera, Adjustable)

    def light(self) -> LightState:
        try:
            status = self.led.status()
        except DeviceError as error:
            self._profile = None
            return LightState(error.fault)
        try:
            self._profile = profile = self.profiles.in_force(status.serial_number, self.phone)
        except MdocError as error:  # a damaged profile counts as a failed one, which it may have been
            return LightState(status.fault, status, None, Standing.FAILED, explain(error))
        standing = Standing.of(profile, status.calibrated_brightness, self.profiles.mornings(profile))
        return LightState(status.fault, status, profile, standing)

    def profile_of(self, device: Device) -> Profile | None:
        """Return the calibration that was in force when a pair was taken."""
        with suppress(MdocError, OSError):  # it is on another phone, and the photo goes without a scale
            if device.calibration_profile:
                return Profile.read(self.profiles.folder / f"{device.calibration_profile}.json")
        return None

    @contextmanager
    def camera(self) -> Iterator[Camera]:
        """Open the camera if need be, and lend it to one thread at a time."""
        with self._camera_lock:
            self._check_in_front()
            self._camera = self._camera or self._open_camera()
            yield self._camera

    def preview(self) -> Frame:
        with self._set_up() as camera:
            return camera.preview()

    def sweep(self, wanted: Callable[[], bool], on_frame: Callable[[Frame, float], object]) -> None:
        """Light the LED while `wanted()`, and give each frame with the seconds of light that are left.

        It stops before the firmware's limit on dose, so that a photo can still be taken afterwards.
        """
        self._check_light()
        with self._set_up() as camera:
            camera.dark_frame()  # puts the torch out
            if not wanted():
                return
            with self.led.on() as status:
                end = time.monotonic() + status.budget_s - _PHOTO_S
                while wanted() and not self.in_background and (left_s := end - time.monotonic()) > 0:
                    on_frame(camera.dark_frame(), left_s)

    def capture(self, fluorescence: bool, on_photo: OnPhoto = lambda *_: None) -> tuple[CapturedPair, Device]:
        if fluorescence:
            self._check_light()
        with self._set_up() as camera:
            pair = capture_pair(camera, self.led if fluorescence else None, on_photo)
        profile, lens = self._profile, pair.details.lens
        if profile and fluorescence:  # another lens may have no filter in front of it
            profile.check_lens(lens)
        return pair, pair.details.for_record(profile.id if profile and profile.holds_for(lens) else "")

    def leave(self) -> threading.Thread:
        """Switch the LED and the camera off until `come_back`. Return the thread that does so."""

        def darken() -> None:
            self.led.off()
            self.release_camera()

        self.led.barred = self.in_background = True
        thread = threading.Thread(target=darken, name="LED off")
        thread.start()
        return thread

    def come_back(self) -> None:
        self.led.barred = self.in_background = False

    def release_camera(self) -> None:
        with self._camera_lock:
            camera, self._camera, self._set_to = self._camera, None, None
            if camera:
                camera.close()

    def _check_light(self) -> None:
        if not (light := self.light()).usable:
            raise DeviceError(light.fault) if light.fault else MdocError(tr(light.standing.text))

    def _check_in_front(self) -> None:
        if self.in_background:
            raise MdocError(tr("mDOC went to the background, so no photo was taken: try again"))

    @contextmanager
    def _set_up(self) -> Iterator[Camera]:
        with self.camera() as camera:
            try:
                zoom, adjustment = self.zoom, self.adjustment
                if (zoom, camera.zoom, adjustment) != self._set_to:  # a camera may fall short of the zoom
                    camera.set_zoom(zoom)
                    if isinstance(camera, Adjustable):
                        camera.adjust(adjustment)
                    self._set_to = zoom, camera.zoom, adjustment
                self._check_in_front()  # opening and zooming take a while
                yield camera
            except MdocError as error:
                if not isinstance(error, DeviceError):  # a camera that failed is opened anew
                    self.release_camera()
                raise
