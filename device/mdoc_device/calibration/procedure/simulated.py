"""A bench for `--simulate`: a device with known optics, and a technician who sets up each step."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from enum import StrEnum
from typing import get_args

import cv2
import numpy as np

from mdoc.photo import encode_jpeg
from mdoc.scoring.decision import Light
from mdoc_device.calibration.measures.grey import Plane
from mdoc_device.calibration.measures.light.card import CardReading, read_card
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check
from mdoc_device.calibration.measures.optics.scale import PITCH_MM
from mdoc_device.calibration.measures.usaf.numbering import bar_um
from mdoc_device.calibration.procedure.steps import Procedure, Step
from mdoc_device.camera import DEFAULT_ZOOM, Frame, Shot
from mdoc_device.illuminator import Illuminator
from mdoc_device.simulated_camera import PREVIEW_SIZE, SimulatedCamera
from mdoc_device.simulator.scene import FIELD_MM, add_noise
from mdoc_device.stand_in import NOMINAL_BRIGHTNESS, StandInBoard

SIZE = (1224, 1640)  # half a phone's size; a bar and a gap of 44 um still span four pixels
_DISTANCE_MM = 100
_BLUR_UM, _DEFOCUSED_BLUR_UM, _BLUR_UM_PER_MM = 24.0, 55.0, 4.2
_FINE = 3  # samples to a pixel, when bars are drawn
_PAPER_WL, _INK, _PAPER_AF = (214, 210, 202), 0.22, (70, 150, 200)


class Flaw(StrEnum):
    """Something that is wrong with the simulated device, and that a check should find."""

    DEFOCUSED = "defocused"
    DIM = "dim"
    LEAKY = "leaky"
    UNEVEN = "uneven"
    ROOM_LIGHT = "room_light"


class SimulatedBench:
    """A camera, a light and a power meter. The camera sees the target that the step asks for."""

    def __init__(
        self, flaws: Collection[Flaw] = (), board: StandInBoard | None = None, size: tuple[int, int] = SIZE
    ) -> None:
        self.flaws = frozenset(flaws)
        self.board = board or StandInBoard(calibrated_brightness=None)
        self.led = Illuminator(self.board.open)
        room = 0.08 if Flaw.ROOM_LIGHT in self.flaws else 0
        # Automatic exposure makes the paper as bright at any brightness of the LED.
        self.camera = SimulatedCamera(
            self, lambda: NOMINAL_BRIGHTNESS if self.board.brightness else 0, room_light=room, size=size
        )
        if Flaw.DIM in self.flaws:
            self.camera.af_exposure = replace(self.camera.af_exposure, iso=1900)
        self.step: Callable[[], Step | None] = lambda: None  # the one that the bench is set up for
        self._shone_at = 0
        self._random = np.random.default_rng(0)

    def procedure(
        self, operator: str, limits: Limits | None = None, checks: Collection[Check] = tuple(Check)
    ) -> Procedure:
        """Return a calibration of this bench."""
        procedure = Procedure(
            self.camera, self.led, operator, meter="simulated", limits=limits, checks=checks, wait=self._wait
        )
        self.step = lambda: procedure.step
        return procedure

    def card(self) -> CardReading:
        """Return how the blank paper looks, without lighting the LED."""
        wl, af = (encode_jpeg(self.view(light, DEFAULT_ZOOM, PREVIEW_SIZE)) for light in get_args(Light))
        return read_card(Shot(wl), Shot(af, self.camera.af_exposure))

    def meter(self) -> str:
        """Return the meter's reading from when the LED was last on."""
        share = self._shone_at / NOMINAL_BRIGHTNESS
        # An LED gives less light for each step as it is driven harder.
        truth = (4.2 if Flaw.DIM in self.flaws else 10) * share * (1.06 - 0.06 * share)
        return f"{truth * self._random.normal(1, 0.002):.2f}"

    def view(self, light: Light, zoom: float, size: tuple[int, int]) -> Frame:
        step = self.step()
        check, offset = (step.check, step.offset_mm) if step else (None, 0)
        px_per_mm = min(size) * zoom / FIELD_MM * _DISTANCE_MM / (_DISTANCE_MM + offset)
        x, y = (np.linspace(-side / 2, side / 2, side, dtype=np.float32) / px_per_mm for side in size)
        y = y[:, None]
        paper = np.ones(size[::-1], np.float32)
        if check is Check.SCALE:
            paper -= (1 - _INK) * _dots(x, y, px_per_mm)
        elif check in (Check.RESOLUTION, Check.MTF, Check.DEPTH):
            paper -= (1 - _INK) * _usaf(size, px_per_mm, 5 if check is Check.MTF else 1)
        in_focus = _DEFOCUSED_BLUR_UM if Flaw.DEFOCUSED in self.flaws else _BLUR_UM
        sigma = math.hypot(in_focus, _BLUR_UM_PER_MM * offset) * px_per_mm / 1000
        paper = np.asarray(cv2.GaussianBlur(paper, (0, 0), sigma), np.float32)

        beam_x = 9 if light == "af" and Flaw.UNEVEN in self.flaws else 0.6
        paper *= 1 / (1 + np.minimum((x - beam_x) ** 2 + y**2, 2000) / (3200 if light == "af" else 6000))
        if light == "af" and Flaw.UNEVEN in self.flaws:
            paper *= paper
        colour = _PAPER_AF if light == "af" else _PAPER_WL
        picture = np.asarray(
            cv2.merge([cv2.convertScaleAbs(paper, alpha=level) for level in colour]), np.uint8
        )
        if check is Check.LEAK and light == "af":
            picture[(np.abs(x) < 6) & (np.abs(y) < 6)] = (
                (60, 12, 135) if Flaw.LEAKY in self.flaws else (9, 12, 22)
            )
        return add_noise(picture, 1.5, self._random)

    def _wait(self, seconds: float) -> None:
        if self.board.brightness:
            self._shone_at = self.board.brightness
        else:
            self.board.run_for(seconds)


def _dots(x: Plane, y: Plane, px_per_mm: float) -> Plane:
    cos, sin = math.cos(0.06), math.sin(0.06)
    u, v = (each / PITCH_MM for each in (cos * x + sin * y, cos * y - sin * x))
    from_centre = PITCH_MM * np.sqrt((u - np.rint(u)) ** 2 + (v - np.rint(v)) ** 2)
    return np.asarray(np.clip((PITCH_MM / 4 - from_centre) * px_per_mm + 0.5, 0, 1), np.float32)


def _usaf_boxes() -> Iterator[tuple[float, float, float, float]]:
    """Left, top, width and height in mm, for groups 0 to 5 in the standard layout, without the numerals."""
    left, top = -8.3, -7.0
    for even in (0, 12, 24):
        unit = bar_um(even) / 500
        yield left + 7.1 * unit, top, 2.23 * unit, 2.23 * unit
        for number in range(even, even + 12):
            bar = bar_um(number) / 1000
            if number - even in (0, 1, 6):
                y = top + 11.8 * unit if number == even else top
            on_left = 1 <= number - even <= 5
            lying, standing = (
                (left, left + 7 * bar)
                if on_left
                else (left + 14 * unit - 5 * bar, left + 14 * unit - 12 * bar)
            )
            for step in (0, 2 * bar, 4 * bar):
                yield lying, y + step, 5 * bar, bar
                yield standing + step, y, bar, 5 * bar
            y += 8.5 * bar
        left, top = left + 6.75 * unit, top + 5.3 * unit


def _usaf(size: tuple[int, int], px_per_mm: float, degrees: float) -> Plane:
    turn = cv2.getRotationMatrix2D((0, 0), degrees, px_per_mm * _FINE)[:, :2]
    ink = np.zeros((size[1] * _FINE, size[0] * _FINE), np.uint8)
    for left, top, width, height in _usaf_boxes():
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width, height) + (left, top)
        placed = corners @ turn.T + np.multiply(size, _FINE / 2)
        cv2.fillConvexPoly(ink, np.rint(placed * 256).astype(np.int32), 255, shift=8)
    return np.asarray(cv2.resize(ink, size, interpolation=cv2.INTER_AREA) / np.float32(255), np.float32)
