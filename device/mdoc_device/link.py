"""Requests and replies over any stream of bytes: waits out the reset, resends, times out and reconnects."""

import threading
import time
from collections.abc import Callable
from typing import Protocol

from mdoc_device.faults import DeviceError, Fault
from mdoc_device.light import protocol

RESEND_AFTER_S = 0.2
# Tries are counted, not seconds, so that a host which was suspended does not blame the board.
GREETING_TRIES = 20  # opening the port resets a Nano, and its bootloader takes up to 2 s
REQUEST_TRIES = 10


class Transport(Protocol):
    """An open port at 115200 baud, 8N1. A lost connection raises OSError."""

    @property
    def name(self) -> str: ...

    def write(self, data: bytes) -> None: ...

    def read(self, timeout_s: float) -> bytes:
        """Return the waiting bytes as soon as there are any, or nothing after the timeout."""

    def close(self) -> None: ...


class BoardLink:
    """The connection to the board, shared between threads. After a failure it opens the port anew."""

    def __init__(self, open_transport: Callable[[], Transport]) -> None:
        self._open_transport = open_transport
        self._transport: Transport | None = None
        self._lock = threading.RLock()
        self._tag = 0
        self.name = ""
        self.firmware = ""

    def ask(self, request: str, *, connect: bool = True, guard: Callable[[], None] = lambda: None) -> str:
        """Send a request, and return the board's reply.

        The port is opened if need be, unless `connect` is False. `guard` is called just before each sending,
        and may raise to withhold the request.
        """
        with self._lock:
            try:
                if self._transport is None:
                    if not connect:
                        raise DeviceError(Fault.UNPLUGGED, self.name)
                    self._transport = self._open_transport()
                    self.name = self._transport.name
                    self._greet(self._transport)
                return self._exchange(self._transport, request, REQUEST_TRIES, Fault.NO_ANSWER, guard)
            except OSError as error:
                self.close()
                raise DeviceError(Fault.UNPLUGGED, self.name) from error
            except DeviceError as error:
                if error.fault is not Fault.INTERRUPTED:
                    self.close()
                raise

    def close(self) -> None:
        with self._lock:
            transport, self._transport = self._transport, None
            if transport is not None:
                transport.close()

    def _greet(self, transport: Transport) -> None:
        match self._exchange(transport, "ID", GREETING_TRIES, Fault.OTHER_DEVICE).split():
            case ["OK", "mDOC", version, firmware, *_] if version.isdigit():
                self.firmware = firmware
            case _:
                raise DeviceError(Fault.OTHER_DEVICE, self.name)
        if int(version) != protocol.VERSION:
            older = int(version) < protocol.VERSION
            raise DeviceError(Fault.OLD_FIRMWARE if older else Fault.NEW_FIRMWARE, self.name)

    def _exchange(
        self,
        transport: Transport,
        request: str,
        tries: int,
        unanswered: Fault,
        guard: Callable[[], None] = lambda: None,
    ) -> str:
        """Send the request until it is answered. Every request is safe to repeat.

        The tag tells this request's reply from a late reply to an earlier one.
        """
        self._tag = (self._tag + 1) % 256
        reader = protocol.FrameReader()
        for _ in range(tries):
            guard()
            transport.write(protocol.frame(self._tag, request))
            deadline = time.monotonic() + RESEND_AFTER_S
            while data := transport.read(RESEND_AFTER_S):
                for tag, reply in reader.feed(data):
                    if tag == self._tag and reply.startswith(("OK ", "NO ")):
                        return reply
                if time.monotonic() > deadline:  # another device may never stop talking
                    break
        raise DeviceError(unanswered, self.name)
