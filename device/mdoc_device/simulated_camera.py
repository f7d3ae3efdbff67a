"""A camera that looks at a simulated subject, lit by its flash, the LED and the room."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from mdoc.photo import encode_jpeg
from mdoc.scoring.decision import Light
from mdoc_device import simulator
from mdoc_device.camera import DEFAULT_ZOOM, Adjustment, Exposure, Frame, Shot, checked_zoom
from mdoc_device.srgb import from_light, to_light
from mdoc_device.stand_in import NOMINAL_BRIGHTNESS

PREVIEW_SIZE = (360, 482)
_DARK_FRAME_SIZE = (96, 128)
_FLASH_EXPOSURE = Exposure(time_s=1 / 100, iso=50)
_DIM_EXPOSURE = Exposure(time_s=1 / 25, iso=800)


class Subject(Protocol):
    """What a simulated camera looks at: a mouth, or the calibration bench."""

    def view(self, light: Light, zoom: float, size: tuple[int, int]) -> Frame:
        """Return the well-exposed picture in that light alone. `size` is (width, height)."""


class Mouth:
    """A scene of the simulator, seen from a hand that shakes a little between frames."""

    def __init__(self, scene: simulator.Scene) -> None:
        self.scene = scene
        self.defocus_mm = 0.0
        self._take = 0

    def view(self, light: Light, zoom: float, size: tuple[int, int]) -> Frame:
        if light == "wl":  # an AF view belongs to the same moment as the WL view before it
            self._take += 1
        source = simulator.Light.FLASH if light == "wl" else simulator.Light.LED
        return self.scene.render(source, size, zoom, self._take, self.defocus_mm).pixels


class SimulatedCamera:
    """A `Camera` that photographs a simulated subject.

    `led` returns the LED's present brightness. `room_light` is the share of a well-exposed white-light
    picture that the room adds to a photo without flash: 0 is a dark room, and 0.3 spoils the fluorescence.
    `subject` and `room_light` may be changed at any time.
    """

    name = "mDOC simulator"
    simulated = True

    def __init__(
        self,
        subject: Subject,
        led: Callable[[], float],
        *,
        room_light: float = 0.0,
        size: tuple[int, int] = simulator.FULL_SIZE,
    ) -> None:
        self.subject = subject
        self.room_light = room_light
        self.zoom = DEFAULT_ZOOM
        self.adjustment = Adjustment()
        self.af_exposure = _DIM_EXPOSURE
        self._led = led
        self._size = size

    def set_zoom(self, zoom: float) -> None:
        self.zoom = checked_zoom(zoom)

    def adjust(self, adjustment: Adjustment) -> None:
        self.adjustment = adjustment

    def hold_focus(self, held: bool) -> None:
        """It has no autofocus: blur is up to the subject."""

    def preview(self) -> Frame:
        return self._expose(PREVIEW_SIZE, flash=True)

    def photograph(self, *, flash: bool) -> Shot:
        jpeg = encode_jpeg(self._expose(self._size, flash=flash), simulated=True)
        return Shot(jpeg, _FLASH_EXPOSURE if flash else self.af_exposure)

    def dark_frame(self) -> Frame:
        return self._expose(PREVIEW_SIZE if self._led() else _DARK_FRAME_SIZE, flash=False)

    def close(self) -> None:
        pass

    def _expose(self, size: tuple[int, int], *, flash: bool) -> Frame:
        amounts: dict[Light, float] = {
            "wl": 2**self.adjustment.stops if flash else self.room_light,
            "af": self._led() / NOMINAL_BRIGHTNESS,
        }
        views = [
            (self.subject.view(light, self.zoom, size), amount) for light, amount in amounts.items() if amount
        ]
        if len(views) == 1 and views[0][1] == 1:
            return views[0][0]
        light = np.zeros((size[1], size[0], 3), np.float32)
        for view, amount in views:
            light += amount * to_light(view)
        return from_light(light)
