"""A model of the board in Python, for `--simulate` and for tests.

One suite of contract tests runs on this and on the real firmware, so that they behave alike.
"""

import re
import threading
from collections import deque
from typing import Self

from mdoc_device.faults import DeviceError, Fault
from mdoc_device.light import protocol

NOMINAL_BRIGHTNESS = 300


class StandInBoard:
    """A `Transport` with a simulated board behind it. Its time passes only in `run_for`."""

    name = "simulator"

    def __init__(
        self, serial_number: str | None = "SIM-0001", calibrated_brightness: int | None = NOMINAL_BRIGHTNESS
    ) -> None:
        self.battery_v = 8.0
        self.temperature_c = 25.0
        self.plugged_in = True
        self.brightness = 0  # what the LED is doing now
        self._serial_number = serial_number or "-"
        self._calibrated = calibrated_brightness or 0
        self._ended = "BOOT"
        self._now_ms = self._lease_ms = self._stretch_ms = 0
        self._lit_at_ms: deque[int] = deque()
        self._hot = self._flat = self._resting = False
        self._reader = protocol.FrameReader()
        self._replies = b""
        self._lock = threading.Lock()

    def open(self) -> Self:
        if not self.plugged_in:
            raise DeviceError(Fault.NOT_FOUND)
        return self

    def write(self, data: bytes) -> None:
        if not self.plugged_in:
            self._darken("BOOT")  # USB is what powers the Nano
            raise OSError("unplugged")
        with self._lock:
            for tag, request in self._reader.feed(data):
                self._check_limits()
                self._replies += protocol.frame(tag, self._obey(request))

    def read(self, timeout_s: float) -> bytes:
        with self._lock:
            replies, self._replies = self._replies, b""
        return replies

    def close(self) -> None:
        self._replies = b""

    def run_for(self, seconds: float) -> None:
        """Let the board's time pass, which uses up the lease and the allowed on-time."""
        with self._lock:
            for _ in range(round(seconds * 1000)):
                self._now_ms += 1
                self._lease_ms -= 1
                self._stretch_ms = self._stretch_ms + 1 if self.brightness else max(self._stretch_ms - 1, 0)
                if self.brightness:
                    self._lit_at_ms.append(self._now_ms)
                if self._lit_at_ms and self._lit_at_ms[0] <= self._now_ms - 60_000:
                    self._lit_at_ms.popleft()
                self._check_limits()

    @property
    def _budget_ms(self) -> int:
        return min(protocol.MAX_STRETCH_MS - self._stretch_ms, protocol.MAX_MINUTE_MS - len(self._lit_at_ms))

    @property
    def _cut_off(self) -> str | None:
        limits = {"SENSOR": not -20 < self.temperature_c < 125, "HOT": self._hot}
        limits |= {"BATTERY": self._flat, "RESTING": self._resting}
        return next((name for name, reached in limits.items() if reached), None)

    def _check_limits(self) -> None:
        self._hot = self.temperature_c >= (protocol.RESUME_C if self._hot else protocol.CUT_OFF_C)
        self._flat = self.battery_v * 1000 < (protocol.RESUME_MV if self._flat else protocol.CUT_OFF_MV)
        self._resting = self._budget_ms < (protocol.MAX_STRETCH_MS if self._resting else 1)
        if self.brightness and (self._cut_off or self._lease_ms <= 0):
            self._darken(self._cut_off or "LEASE")

    def _darken(self, reason: str) -> None:
        if self.brightness:
            self.brightness, self._ended = 0, reason

    def _obey(self, request: str) -> str:
        refusal = None
        match request.split(" "):
            case ["ID"]:
                return f"OK mDOC {protocol.VERSION} stand-in"
            case ["STATUS"]:
                pass
            case ["OFF"]:
                self._darken("OFF")
            case ["ON", lease] if _within(lease, 1, protocol.MAX_LEASE_MS):
                refusal = self._light(int(lease), self._calibrated)
            case ["TEST", lease, brightness] if _within(lease, 1, protocol.MAX_LEASE_MS) and _within(
                brightness, 1, protocol.MAX_BRIGHTNESS
            ):
                refusal = self._light(int(lease), int(brightness))
            case ["KEEP", lease] if _within(lease, 1, protocol.MAX_LEASE_MS):
                self._lease_ms = int(lease)
            case ["BRIGHTNESS", brightness] if _within(brightness, 0, protocol.MAX_BRIGHTNESS):
                self._darken("STORE")
                self._calibrated = int(brightness)
            case ["SERIAL", serial_number] if protocol.SERIAL_NUMBER.fullmatch(serial_number):
                self._darken("STORE")
                self._serial_number = serial_number
            case _:
                refusal = "REQUEST"
        if refusal:
            self._darken(refusal)
            return f"NO {refusal}"
        return (
            f"OK {self.brightness} {self._refusal(self._calibrated) or '-'} {self._ended} "
            f"{round(self.battery_v * 1000)} {round(self.temperature_c)} {self._budget_ms} "
            f"{self._calibrated} {self._serial_number}"
        )

    def _refusal(self, brightness: int) -> str | None:
        return self._cut_off or (None if brightness else "UNCALIBRATED")

    def _light(self, lease_ms: int, brightness: int) -> str | None:
        refusal = self._refusal(brightness)
        if not refusal:
            self.brightness, self._lease_ms, self._ended = brightness, lease_ms, "-"
        return refusal


def _within(word: str, lowest: int, highest: int) -> bool:
    return bool(re.fullmatch(r"\d{1,4}", word)) and lowest <= int(word) <= highest
