"""A webcam or a USB intraoral camera, through OpenCV. It has no flash, and its zoom is a crop."""

import time
from typing import cast

import cv2

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.photo import encode_jpeg
from mdoc_device.camera import MIN_ZOOM, Exposure, Frame, Shot, checked_zoom

# The driver queues up to four old frames, one is in transit, and one was half exposed when the light changed.
STALE_FRAMES = 6
SETTLE_S = 0.5  # for automatic exposure
_PREVIEW_SIDE = 480


class Webcam:
    """A `Camera` for the computer's camera with this index."""

    simulated = False

    def __init__(self, index: int = 0) -> None:
        self.name = f"camera {index}"
        self.zoom = MIN_ZOOM
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # it reports each backend it tries
        self._capture = cv2.VideoCapture(index)
        if not self._capture.isOpened():
            raise MdocError(
                tr(
                    "{name} will not open: plug it in, close any program that uses it, or choose another",
                    name=self.name,
                )
            )
        # Most cameras give their largest size only as MJPEG. Asked for too much, they give what they have.
        self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, 10_000)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, 10_000)

    def set_zoom(self, zoom: float) -> None:
        self.zoom = checked_zoom(zoom)

    def hold_focus(self, held: bool) -> None:
        obeyed = self._capture.set(cv2.CAP_PROP_AUTOFOCUS, 0 if held else 1)
        if held and not obeyed and self._capture.get(cv2.CAP_PROP_AUTOFOCUS) > 0:
            raise MdocError(
                tr("{name} will not hold its focus: switch autofocus off in its own software", name=self.name)
            )

    def preview(self) -> Frame:
        frame = self._read()
        scale = min(_PREVIEW_SIDE / min(frame.shape[:2]), 1)
        return cast(Frame, cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))

    def photograph(self, *, flash: bool) -> Shot:
        self._discard_old_frames(SETTLE_S)
        return Shot(encode_jpeg(self._read(), quality=95), self._exposure())

    def dark_frame(self) -> Frame:
        """OpenCV cannot hold the exposure, so this is taken at once. Any drift overstates the room light."""
        self._discard_old_frames(0)
        return self.preview()

    def close(self) -> None:
        self._capture.release()

    def _discard_old_frames(self, at_least_s: float) -> None:
        until = time.monotonic() + at_least_s
        discarded = 0
        while discarded < STALE_FRAMES or time.monotonic() < until:
            self._check(self._capture.grab())
            discarded += 1

    def _read(self) -> Frame:
        delivered, bgr = self._capture.read()
        self._check(delivered)
        top, left = (int(side * (1 - 1 / self.zoom) / 2) for side in bgr.shape[:2])
        middle = bgr[top : bgr.shape[0] - top, left : bgr.shape[1] - left]
        return cast(Frame, cv2.cvtColor(middle, cv2.COLOR_BGR2RGB))

    def _check(self, delivered: bool) -> None:
        if not delivered:
            raise MdocError(
                tr("{name} stopped sending pictures: check its cable, and try again", name=self.name)
            )

    def _exposure(self) -> Exposure:
        value = self._capture.get(cv2.CAP_PROP_EXPOSURE)
        match self._capture.getBackendName():
            case "V4L2" if value > 0:
                return Exposure(time_s=value / 10_000)
            case "DSHOW" | "MSMF" if value < -1:  # a power of two; -1 also stands for "unknown"
                return Exposure(time_s=2**value)
        return Exposure()
