"""The light during a calibration. It must stay the same board, and it rests before each exposure."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc_device.faults import DeviceError, Fault
from mdoc_device.illuminator import Illuminator
from mdoc_device.light.protocol import BoardStatus

_SHINE_S, _LONGEST_REST_S = 3.0, 65


def refuse_other_board(own: str | None, expected: str | None) -> None:
    """Raise if the board's serial number and the expected one are both known, and differ."""
    if own and expected and own != expected:
        raise MdocError(
            tr(
                "this board is {own}, not {serial_number}: plug in the right one",
                own=own,
                serial_number=expected,
            )
        )


class BoardUnderTest:
    def __init__(self, led: Illuminator, serial_number: str | None, wait: Callable[[float], None]) -> None:
        """`serial_number` is stored on a board that has none, and must match on one that has."""
        own = led.status().serial_number
        refuse_other_board(own, serial_number)
        if not own and serial_number:
            own = led.store_serial_number(serial_number).serial_number
        if not own:
            raise MdocError(tr("the board has no serial number to tie a profile to: give it one"))
        self.serial_number = own
        self._led, self._wait = led, wait

    def status(self) -> BoardStatus:
        """Return the status, or raise if another board was plugged in.

        The link reconnects by itself, and a brightness that is safe on one board may be too much on another.
        """
        status = self._led.status()
        if status.serial_number != self.serial_number:
            raise MdocError(
                tr(
                    "this is no longer board {serial_number}: plug that one in again",
                    serial_number=self.serial_number,
                )
            )
        return status

    def store_brightness(self, brightness: int | None) -> None:
        if self.status().calibrated_brightness != brightness:
            self._led.store_brightness(brightness)

    def shine(self, brightness: int) -> None:
        """Light the LED for long enough to read the meter."""
        with self.on(brightness):
            self._wait(_SHINE_S)

    def on(self, brightness: int) -> AbstractContextManager[BoardStatus]:
        """Wait until the firmware will allow a whole exposure, then return a block that lights the LED."""
        for _ in range(_LONGEST_REST_S):
            status = self.status()
            if self._led.barred:  # the app has gone to the background
                raise DeviceError(Fault.INTERRUPTED, self._led.port)
            if status.budget_s >= _SHINE_S + 1 and status.fault is not Fault.RESTING:
                return self._led.on_for_calibration(brightness)
            self._wait(1)
        raise DeviceError(Fault.RESTING, self._led.port)
