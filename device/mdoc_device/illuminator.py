"""The 405 nm light. It can be lit only inside a `with` block, and only on a lease.

A lease is permission to stay on for half a second. A thread renews it, so the board goes dark by itself if
the host stops.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Self

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc_device.faults import DeviceError, Fault
from mdoc_device.light.protocol import MAX_BRIGHTNESS, MAX_LEASE_MS, SERIAL_NUMBER, BoardStatus
from mdoc_device.link import BoardLink, Transport

RENEW_EVERY_S = 0.1


class Illuminator:
    """The light. It connects when first used, and again after a failure. Any thread may call it."""

    def __init__(self, open_transport: Callable[[], Transport]) -> None:
        self._link = BoardLink(open_transport)
        self._exposing = threading.Lock()
        self._stop = threading.Event()
        self.barred = False  # while True, requests to light it are refused; call `off` to end one under way

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def port(self) -> str:
        """The port's name, or empty until it has connected."""
        return self._link.name

    @property
    def firmware(self) -> str:
        """The firmware's version, or empty until it has connected."""
        return self._link.firmware

    def status(self) -> BoardStatus:
        return self._ask("STATUS")

    def on(self) -> AbstractContextManager[BoardStatus]:
        """Light it at its calibrated brightness. The block raises at its end if the LED went out early."""
        return self._lease(f"ON {MAX_LEASE_MS}")

    def on_for_calibration(self, brightness: int) -> AbstractContextManager[BoardStatus]:
        """Like `on`, at any brightness and calibrated or not. For a power meter, never for a patient."""
        return self._lease(f"TEST {MAX_LEASE_MS} {_checked_brightness(brightness)}")

    def off(self) -> None:
        """End any exposure now. This never fails: a board that cannot be reached goes dark by itself."""
        self._stop.set()
        with suppress(DeviceError):
            self._ask("OFF", connect=False)

    def store_brightness(self, brightness: int | None) -> BoardStatus:
        """Keep the brightness that `on` uses in the board's EEPROM. None makes the board uncalibrated."""
        return self._ask(f"BRIGHTNESS {0 if brightness is None else _checked_brightness(brightness)}")

    def store_serial_number(self, serial_number: str) -> BoardStatus:
        return self._ask(f"SERIAL {checked_serial_number(serial_number)}")

    def close(self) -> None:
        self.off()
        self._link.close()

    @contextmanager
    def _lease(self, request: str) -> Iterator[BoardStatus]:
        with self._exposing:
            self._stop.clear()
            renewer = threading.Thread(target=self._renew, name="LED lease", daemon=True)
            try:
                status = self._ask(request, guard=self._refuse_if_stopped)
                renewer.start()
                self._refuse_if_stopped()
                yield status
                self._refuse_if_stopped()
            except BaseException:
                self.off()
                raise
            finally:
                self._stop.set()
                if renewer.is_alive():
                    renewer.join()
            # If the board names any reason but this OFF, the LED went out before the exposure was over.
            ended = self._ask("OFF", connect=False).ended
            if ended != "OFF":
                raise DeviceError(Fault.__members__.get(ended, Fault.INTERRUPTED), self.port)

    def _refuse_if_stopped(self) -> None:
        if self.barred or self._stop.is_set():
            raise DeviceError(Fault.INTERRUPTED, self.port)

    def _renew(self) -> None:
        with suppress(DeviceError):  # the end of the block finds out why, and reports it
            while not self._stop.wait(RENEW_EVERY_S):
                self._ask(f"KEEP {MAX_LEASE_MS}", connect=False)

    def _ask(
        self, request: str, *, connect: bool = True, guard: Callable[[], None] = lambda: None
    ) -> BoardStatus:
        verdict, _, text = self._link.ask(request, connect=connect, guard=guard).partition(" ")
        if verdict == "NO":  # if it does not know the request, its firmware is older than this program
            raise DeviceError(Fault.__members__.get(text, Fault.OLD_FIRMWARE), self.port)
        try:
            return BoardStatus.parse(text)
        except (KeyError, ValueError) as error:
            raise DeviceError(Fault.OTHER_DEVICE, self.port) from error


def checked_serial_number(text: str) -> str:
    """Return the text, or raise if the board cannot store it as a serial number."""
    if not SERIAL_NUMBER.fullmatch(text):
        raise MdocError(
            tr(
                '"{text}" cannot be a serial number: use up to 16 letters, digits and inner hyphens',
                text=text,
            )
        )
    return text


def _checked_brightness(brightness: int) -> int:
    if brightness not in range(1, MAX_BRIGHTNESS + 1):
        raise MdocError(f"brightness {brightness} is not a whole number from 1 to {MAX_BRIGHTNESS}")
    return int(brightness)
