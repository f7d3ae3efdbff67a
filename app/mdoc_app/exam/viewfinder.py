"""The live view: frames, what is wrong with them, whether the hand is steady, and the state of the light."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc.errors import MdocError
from mdoc.scoring.crop import resize
from mdoc.scoring.decision import Reason
from mdoc.scoring.quality import preview_problems
from mdoc_app.hosts.rig import LightState, Rig
from mdoc_device.camera import Frame

FRAME_S = 1 / 15
LIGHT_S = 1.0
STEADY_S = 1.0
STEADY_DRIFT = 0.04  # of the frame's side
_SIDE = 96
_MIN_CORRELATION = 0.2  # the phase correlation's peak, below which two frames show different things


class Steadiness:
    """A view is steady once it has stayed good, and near where it was, for a second."""

    def __init__(self) -> None:
        self._reference: NDArray[np.float32] | None = None
        self._since = 0.0
        self._window = cv2.createHanningWindow((_SIDE, _SIDE), cv2.CV_32F)

    def update(self, frame: Frame, good: bool, now: float) -> bool:
        grey = resize(frame, _SIDE, _SIDE)[..., 1].astype(np.float32)
        grey = (grey - grey.mean()) * np.asarray(self._window)
        if good and self._reference is not None:
            shift, correlation = cv2.phaseCorrelate(self._reference, grey)
            if correlation > _MIN_CORRELATION and math.hypot(*shift) < STEADY_DRIFT * _SIDE:
                return now - self._since >= STEADY_S
        self._reference, self._since = grey if good else None, now
        return False


@dataclass(frozen=True)
class LiveFrame:
    """A frame of the live view, with what is wrong with it."""

    frame: Frame
    problems: tuple[Reason, ...]
    steady: bool
    light_left_s: float | None = None  # given only for a frame in fluorescence


class Viewfinder:
    """Reads the camera and the light, each on its own thread, so that neither can stall the other."""

    def __init__(
        self,
        rig: Rig,
        on_frame: Callable[[LiveFrame | MdocError], None],
        on_light: Callable[[LightState], None] = lambda _: None,
    ) -> None:
        self._rig, self._on_frame, self._on_light = rig, on_frame, on_light
        self._stopped = threading.Event()
        self._fluorescing = threading.Event()
        self._watchers: list[threading.Thread] = []

    @property
    def running(self) -> bool:
        return bool(self._watchers) and not self._stopped.is_set()

    def start(self) -> None:
        """Start, or start again, so that the steady second of hands-free counts from now."""
        self.stop()
        self._stopped = stopped = threading.Event()
        self._watchers.append(
            threading.Thread(target=self._watch, args=[stopped], name="preview", daemon=True)
        )
        self._watchers[-1].start()
        threading.Thread(target=self._poll, args=[stopped], name="light", daemon=True).start()

    def stop(self) -> None:
        self._fluorescing.clear()
        self._stopped.set()

    def look_in_fluorescence(self, on: bool) -> None:
        """Switch the live view to fluorescence. It goes back to white light when the dose is used up."""
        if on:
            self._fluorescing.set()
        else:
            self._fluorescing.clear()

    def join(self) -> None:
        """Wait after `stop` for the last frame, which could still reopen the camera and light its torch."""
        for watcher in self._watchers:
            watcher.join()

    def _watch(self, stopped: threading.Event) -> None:
        steadiness, pause = Steadiness(), 0.0
        while not stopped.wait(pause):
            if self._fluorescing.is_set():
                self._sweep(stopped)
                steadiness = Steadiness()
                continue
            began = time.monotonic()
            try:
                frame = self._rig.preview()
            except MdocError as error:
                self._on_frame(error)
                pause = LIGHT_S
                continue
            problems = preview_problems(frame)
            self._on_frame(LiveFrame(frame, problems, steadiness.update(frame, not problems, began)))
            pause = max(FRAME_S - (time.monotonic() - began), FRAME_S / 4)

    def _sweep(self, stopped: threading.Event) -> None:
        def show(frame: Frame, left_s: float) -> None:
            self._on_frame(LiveFrame(frame, (), False, left_s))
            stopped.wait(FRAME_S / 2)

        with suppress(MdocError):  # the state of the light, or the next frame, says what is wrong
            self._rig.sweep(lambda: self._fluorescing.is_set() and not stopped.is_set(), show)
        self._fluorescing.clear()

    def _poll(self, stopped: threading.Event) -> None:
        pause = 0.0
        while not stopped.wait(pause):
            self._on_light(self._rig.light())
            pause = LIGHT_S
