"""The calibration as a list of steps, which the command line and the app both drive."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date

from mdoc.errors import MdocError
from mdoc.language import ENGLISH, N_, current, speaking, tr
from mdoc.photo import encode_jpeg
from mdoc_device.calibration.measures.light.card import read_card
from mdoc_device.calibration.measures.light.irradiance import (
    Irradiance,
    MeterReading,
    next_brightness,
    refuse_implausible,
    typed_reading,
)
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, Measurement
from mdoc_device.calibration.measures.optics.resolution import measure_resolution
from mdoc_device.calibration.measures.usaf.numbering import TargetHint
from mdoc_device.calibration.procedure.board import BoardUnderTest
from mdoc_device.calibration.procedure.evidence import DARK, CalibrationEvidence
from mdoc_device.calibration.profile import Identity, Profile
from mdoc_device.camera import MAX_ZOOM, MIN_ZOOM, Camera, Shot
from mdoc_device.illuminator import Illuminator

# Shares of the working distance. Sharpness reaches further behind the focus than before it.
_OFFSETS = (0, -0.03, -0.06, -0.15, -0.3, 0.03, 0.06, 0.15, 0.3, 0.45)

_EYE_WARNING = N_("The violet light comes on, perhaps after a minute's rest: wear eye protection.")
_FLUORESCENCE = (Check.ROOM_LIGHT, Check.AF_EVENNESS, Check.LEAK)
_INSTRUCTIONS = {
    Check.SCALE: N_(
        "Lay the printed dot grid flat, {distance:g} mm from the camera and square on to it. "
        "A photo is taken at each zoom."
    ),
    Check.RESOLUTION: N_("Put the USAF 1951 target at {distance:g} mm, with its finest bars in the middle."),
    Check.MTF: N_("Turn the USAF target by about 5 degrees, so that its edges slant."),
    Check.DEPTH: N_(
        "Put the USAF target at {position:g} mm. The focus is held from the first of these photos."
    ),
    Check.WL_EVENNESS: N_(
        "Fill the picture with blank office paper at {distance:g} mm. "
        "Keep it afterwards: it is the card for the morning check."
    ),
    Check.IRRADIANCE: N_(
        "Put the power meter's sensor in the middle of the beam at {distance:g} mm, "
        "set to 405 nm. Read its mW/cm² while the light is at brightness {brightness}."
    ),
    Check.ROOM_LIGHT: N_("Put the blank paper back, and darken the room as for an exam."),
    Check.AF_EVENNESS: N_("Leave the blank paper in place, with the room dark."),
    Check.LEAK: N_(
        "Lay a 12 mm square of aluminium foil, dull side up, on the paper, in the middle of the picture."
    ),
}


@dataclass(frozen=True)
class Step:
    """One thing for the technician to set up. A check may take several steps."""

    check: Check
    instruction: str
    number: int  # of its check, from 1
    count: int
    offset_mm: float = 0.0  # of the target, from the working distance
    brightness: int | None = None  # at which a reading is wanted

    @property
    def asks_reading(self) -> bool:
        return self.brightness is not None


class Procedure:
    """A calibration in progress. Show `step` to the technician, then call `run` or `skip`.

    Its methods block. After an MdocError, `step` says what to do next.
    """

    def __init__(
        self,
        camera: Camera | None,
        led: Illuminator,
        operator: str,
        *,
        phone: str | None = None,
        serial_number: str | None = None,
        meter: str = "",
        meter_calibrated: date | None = None,
        limits: Limits | None = None,
        checks: Collection[Check] = tuple(Check),
        wait: Callable[[float], None] = time.sleep,
    ) -> None:
        if not operator.strip():
            raise MdocError(tr("the certificate needs the operator's name: give yours"))
        self._board = BoardUnderTest(led, serial_number, wait)
        self.identity = Identity(
            device=self._board.serial_number,
            phone=phone or (camera.name if camera else "none"),
            operator=operator.strip(),
            firmware=led.firmware,
            simulated=camera is not None and camera.simulated,
            meter=meter.strip(),
            meter_calibrated=meter_calibrated,
        )
        self.limits, self.hint = limits or Limits(), TargetHint()
        self.evidence = CalibrationEvidence()
        self.results = self.evidence.results
        self._given_camera = camera
        self._checks = [check for check in Check if check in checks]
        self._waiting = list(self._checks)
        self._shone_at: int | None = None
        self._shots: dict[Check, Shot] = {}  # the last for each check
        if camera:
            camera.set_zoom(self.limits.zoom)

    @property
    def _camera(self) -> Camera:
        if self._given_camera is None:
            raise MdocError(tr("only the irradiance can be measured without a camera: skip this check"))
        return self._given_camera

    @property
    def step(self) -> Step | None:
        """The step to do now, or None when the calibration is finished."""
        if not self._waiting:
            return None
        check, distance = self._waiting[0], self.limits.distance_mm
        offset, brightness = 0.0, None
        if check is Check.DEPTH:
            offset = round(distance * _OFFSETS[len(self.evidence.series.get(check, ()))], 0)
        if check is Check.IRRADIANCE:
            brightness = next_brightness(self.evidence.readings, self.limits.irradiance_mw_cm2)
        text = tr(_INSTRUCTIONS[check], distance=distance, position=distance + offset, brightness=brightness)
        if check in (Check.IRRADIANCE, *_FLUORESCENCE):
            text = f"{text} {tr(_EYE_WARNING)}"
        return Step(check, text, self._checks.index(check) + 1, len(self._checks), offset, brightness)

    def shine(self) -> None:
        """Light the LED long enough to read the meter."""
        brightness = self._current().brightness
        if brightness is None:
            raise MdocError(tr("this step takes no reading"))
        self._board.shine(brightness)
        self._shone_at = brightness

    def run(self, reading: str = "") -> Measurement | None:
        """Do the step, and return its check's result, or None if the check has more steps."""
        step = self._current()
        check = step.check
        if not self._gather(step, reading):
            return None
        try:
            result = self.evidence.measure(check, self.limits, self.hint)
            if isinstance(result, Irradiance):  # a light that failed must not reach a patient
                self._board.store_brightness(result.brightness if result.passed else None)
        except MdocError:
            self._drop(check)
            raise
        self._waiting.remove(check)
        return result

    def skip(self) -> None:
        check = self._current().check
        self._drop(check)
        self._waiting.remove(check)

    def repeat(self, check: Check) -> None:
        """Forget a check's result, and do it next. A check that is half done starts again after it."""
        for each in (check, *self._waiting[:1]):
            self._drop(each)
        self._waiting = [check, *(each for each in self._waiting if each is not check)]

    def close(self) -> None:
        """Drop a check that is half done, which releases the camera's focus."""
        if self._waiting:
            self._drop(self._waiting[0])

    def profile(self) -> Profile:
        """Return the profile of the checks so far.

        A profile is in English, so results that were shown in another language are measured again.
        """
        shown_in = current()
        with speaking(ENGLISH):
            for check in Check:
                if shown_in != ENGLISH and check in self.results:
                    self.evidence.measure(check, self.limits, self.hint)
        card, on_card = None, (Check.WL_EVENNESS, Check.AF_EVENNESS)
        if all(check in self.results for check in on_card):
            card = read_card(self._shots[Check.WL_EVENNESS], self._shots[Check.AF_EVENNESS])
        return Profile.of(self.identity, self.limits, self.results, card)

    def _current(self) -> Step:
        if (step := self.step) is None:
            raise MdocError(tr("the calibration is finished"))
        return step

    def _drop(self, check: Check) -> None:
        if check is Check.DEPTH and self.evidence.has(check):
            self._camera.hold_focus(False)
        self.evidence.forget(check)
        self._shone_at = None

    def _gather(self, step: Step, reading: str) -> bool:
        """Add the step's photos or reading to the evidence, and say whether the check now has it all."""
        if step.brightness is not None:
            return self._take_reading(step.brightness, reading)
        if step.check is Check.DEPTH:
            return self._take_depth(step.offset_mm)
        if step.check is Check.SCALE:
            self._take_zooms()
        elif step.check in _FLUORESCENCE:
            self._take_fluorescence(step.check)
        else:
            self.evidence.photos[step.check] = self._photograph(step.check)
        return True

    def _photograph(self, check: Check) -> bytes:
        self._shots[check] = shot = self._camera.photograph(flash=check not in _FLUORESCENCE)
        self._require_same_lens(shot.lens)
        return shot.jpeg

    def _require_same_lens(self, lens: str) -> None:
        """Raise if the phone changed lens: a profile holds only for the lens of its first photo."""
        if self.identity.lens not in ("", lens):
            raise MdocError(tr("the phone changed to another lens by itself: take this photo again"))
        self.identity = self.identity.model_copy(update={"lens": lens})

    def _take_zooms(self) -> None:
        """Take a photo at each zoom, and leave out those for which the phone used another lens."""
        shots: dict[float, Shot] = {}
        try:
            for zoom in sorted({*map(float, range(int(MIN_ZOOM), int(MAX_ZOOM) + 1)), self.limits.zoom}):
                self._camera.set_zoom(zoom)
                shots[self._camera.zoom] = self._camera.photograph(flash=True)
        finally:
            self._camera.set_zoom(self.limits.zoom)
        lens = shots[self._camera.zoom].lens
        self._require_same_lens(lens)
        self.evidence.series[Check.SCALE] = {
            zoom: shot.jpeg for zoom, shot in shots.items() if shot.lens == lens
        }

    def _take_depth(self, offset_mm: float) -> bool:
        photo = self._photograph(Check.DEPTH)
        if not self.evidence.has(Check.DEPTH):  # find a bad set-up now, and not after ten photos
            measure_resolution(photo, self.limits, self.evidence.numbering(self.limits, self.hint))
            self._camera.hold_focus(True)
        series = self.evidence.series.setdefault(Check.DEPTH, {})
        series[offset_mm] = photo
        if len(series) < len(_OFFSETS):
            return False
        self._camera.hold_focus(False)
        return True

    def _take_reading(self, brightness: int, text: str) -> bool:
        if self._shone_at != brightness:
            raise MdocError(
                tr("the light has not been on at this brightness yet: switch it on, and read the meter")
            )
        readings = [*self.evidence.readings, MeterReading(brightness=brightness, mw_cm2=typed_reading(text))]
        self._shone_at = None
        try:
            refuse_implausible(readings)
        except MdocError:
            del self.evidence.readings[-1:]  # the mistake may be in either of the last two
            raise
        # Leave the board uncalibrated until the check passes: its old brightness may now be too bright.
        self._board.store_brightness(None)
        self.evidence.readings = readings
        return next_brightness(readings, self.limits.irradiance_mw_cm2) is None

    def _take_fluorescence(self, check: Check) -> None:
        light = self.results.get(Check.IRRADIANCE)
        if isinstance(light, Irradiance):
            brightness = light.brightness
        else:
            brightness = self._board.status().calibrated_brightness
        if brightness is None:
            raise MdocError(tr("no safe brightness is known for this light: measure its irradiance first"))
        with self._board.on(brightness):
            photo = self._photograph(check)
        if check is Check.ROOM_LIGHT:
            dark = self._camera.dark_frame()
            self.evidence.photos[DARK] = encode_jpeg(dark, self._camera.simulated, quality=98)
        self.evidence.photos[check] = photo
