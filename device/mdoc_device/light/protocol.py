"""The frames on the wire, and the limits that the firmware enforces: see docs/reference/protocol.md."""

import re
from binascii import crc_hqx
from dataclasses import dataclass
from typing import Self

from mdoc_device.faults import Fault

VERSION = 1
BAUD = 115_200
MAX_BRIGHTNESS = 500
MAX_LEASE_MS = 500
MAX_STRETCH_MS = 5_000
MAX_MINUTE_MS = 15_000
CUT_OFF_C, RESUME_C = 60, 50
CUT_OFF_MV, RESUME_MV = 6_600, 7_000
SERIAL_NUMBER = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]{0,15}")

_FRAME = re.compile(rb"\$(?P<body>(?P<tag>[0-9A-F]{2}) (?P<text>[ -#%-)+-~]+))\*(?P<crc>[0-9A-F]{4})\r?\n")


def frame(tag: int, text: str) -> bytes:
    """Return the line that carries a request or a reply, with its tag and checksum."""
    body = f"{tag:02X} {text}".encode("ascii")
    return b"$%s*%04X\n" % (body, crc_hqx(body, 0xFFFF))


class FrameReader:
    """Picks whole, undamaged frames out of a stream of bytes."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[tuple[int, str]]:
        """Add bytes, and return the tag and text of each frame that they complete."""
        data = self._unfinished + data
        self._unfinished = data[data.rfind(b"\n") + 1 :][-128:]  # no frame is longer
        return [
            (int(found["tag"], 16), found["text"].decode("ascii"))
            for found in _FRAME.finditer(data)
            if crc_hqx(found["body"], 0xFFFF) == int(found["crc"], 16)
        ]


@dataclass(frozen=True)
class BoardStatus:
    """What the board reports in each reply."""

    brightness: int  # now; 0 is dark
    fault: Fault | None  # what would keep it from being used on a patient now
    ended: str  # why it last went dark: BOOT, OFF, LEASE or a fault's name; "-" while lit
    battery_v: float
    temperature_c: int
    budget_s: float  # how long it may stay on from now
    calibrated_brightness: int | None
    serial_number: str | None

    @classmethod
    def parse(cls, text: str) -> Self:
        brightness, fault, ended, battery_mv, temperature_c, budget_ms, calibrated, serial = text.split()
        return cls(
            brightness=int(brightness),
            fault=None if fault == "-" else Fault[fault],
            ended=ended,
            battery_v=int(battery_mv) / 1000,
            temperature_c=int(temperature_c),
            budget_s=int(budget_ms) / 1000,
            calibrated_brightness=int(calibrated) or None,
            serial_number=None if serial == "-" else serial,
        )
