"""One capture: the white-light photo, the fluorescence photo, and a dark frame that detects room light."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.photo import Photo
from mdoc.records.schema import Device
from mdoc.scoring.decision import Light, Reason
from mdoc_device.camera import Camera, Exposure, Frame
from mdoc_device.faults import DeviceError
from mdoc_device.illuminator import Illuminator
from mdoc_device.srgb import to_light

MAX_ROOM_LIGHT = 0.1  # provisional: chosen without real AF photos
_SAMPLES = 64  # along the short side
_BLACK = 1e-3
OnPhoto = Callable[[Light, Photo], object]


class CaptureDetails(BaseModel):
    """How a pair was taken. The LED's fields are None if there is only a white-light photo."""

    model_config = ConfigDict(frozen=True)

    taken_at: datetime
    camera: str
    simulated: bool
    zoom: float
    lens: str = ""  # which of a phone's lenses
    wl_exposure: Exposure
    af_exposure: Exposure | None = None
    device: str | None = None  # the light's serial number
    firmware: str | None = None
    brightness: int | None = None
    room_light: float | None = None

    def for_record(self, calibration_profile: str = "") -> Device:
        """Return the details that the exam store keeps with a pair."""
        return Device(
            camera=f"{self.camera}, lens {self.lens}" if self.lens else self.camera,
            zoom=self.zoom,
            light=self.device or "",
            firmware=self.firmware or "",
            calibration_profile=calibration_profile,
        )


@dataclass(frozen=True)
class CapturedPair:
    """The white-light and the fluorescence photo of one capture."""

    wl: bytes = field(repr=False)  # JPEG, as the camera made it
    af: bytes | None = field(repr=False)
    details: CaptureDetails

    @property
    def problems(self) -> tuple[Reason, ...]:
        """The reasons to retake that were found during the capture, and not by scoring."""
        return (Reason.ROOM_LIGHT,) if (self.details.room_light or 0) > MAX_ROOM_LIGHT else ()


def capture_pair(
    camera: Camera, led: Illuminator | None, on_photo: OnPhoto = lambda *_: None
) -> CapturedPair:
    """Take the white-light photo and, if there is an `led`, the fluorescence one.

    The LED is off afterwards, whatever happened. `on_photo` is called with each photo as soon as it is
    taken, so that the caller can start to decode it.
    """
    if led and (fault := led.status().fault):
        raise DeviceError(fault, led.port)
    wl = camera.photograph(flash=True)
    details = CaptureDetails(
        taken_at=datetime.now(UTC),
        camera=camera.name,
        simulated=camera.simulated,
        zoom=camera.zoom,
        lens=wl.lens,
        wl_exposure=wl.exposure,
    )
    on_photo("wl", Photo.open(wl.jpeg))
    if led is None:
        return CapturedPair(wl.jpeg, None, details)
    with ThreadPoolExecutor(1) as decoder:  # decodes while we wait for the board and the camera
        with led.on() as status:
            af = camera.photograph(flash=False)
            photo = Photo.open(af.jpeg)
            decoder.submit(photo.pixels, _SAMPLES)
        dark = camera.dark_frame()
    if af.lens != wl.lens:
        raise MdocError(tr("the phone changed lens between the photos: set the zoom back, and try again"))
    on_photo("af", photo)
    fluorescence = {
        "af_exposure": af.exposure,
        "device": status.serial_number,
        "firmware": led.firmware,
        "brightness": status.brightness,
        "room_light": round(room_light(dark, photo), 3),
    }
    return CapturedPair(wl.jpeg, af.jpeg, details.model_copy(update=fluorescence))


def room_light(dark: Frame, af: Photo) -> float:
    """Return the share of the AF photo's light that is there without the LED."""
    stray = _mean_light(dark)
    return stray / max(_mean_light(af.pixels(_SAMPLES)), stray, _BLACK)


def _mean_light(frame: Frame) -> float:
    step = max(min(frame.shape[:2]) // _SAMPLES, 1)
    return float(to_light(frame[::step, ::step]).mean())
