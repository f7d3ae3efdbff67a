"""The real, compiled firmware in simavr, behind a pty. It offers what StandInBoard does, and the pins."""

import binascii
import fcntl
import functools
import math
import struct
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

from mdoc_device.light.protocol import MAX_BRIGHTNESS
from mdoc_device.serial_port import SerialTransport
from mdoc_device.stand_in import NOMINAL_BRIGHTNESS

ROOT = Path(__file__).parents[2]
FIRMWARE = ROOT / "build/firmware/mdoc.ino.hex"
_BOOTLOADERS = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders")
BOOTLOADERS = {
    "new": _BOOTLOADERS / "optiboot/optiboot_atmega328.hex",
    "old": _BOOTLOADERS / "atmega/ATmegaBOOT_168_atmega328.hex",
}
HZ = 16_000_000


@dataclass(frozen=True)
class Pins:
    """Times are in simulated seconds since power-up."""

    now: float
    last_high: float  # of either of the LED's two pins; 0 if neither ever was
    pwm_high: float  # in all
    enable_high: float
    pulses: int
    replies: int


def eeprom_image(serial_number, brightness, layout=1):
    """The layout of docs/reference/protocol.md. Boards in the field hold it, so it must stay readable."""
    body = struct.pack("<BH17s", layout, brightness or 0, (serial_number or "").encode())
    return body + struct.pack("<H", binascii.crc_hqx(body, 0xFFFF))


@functools.cache
def _build():
    with (ROOT / "make/device.mk").open() as rules:
        fcntl.flock(rules, fcntl.LOCK_EX)  # another test process may be building too
        subprocess.run(["make", "-s", "-f", rules.name, "firmware", "build/nano"], cwd=ROOT, check=True)


class SimulatedNano:
    def __init__(
        self,
        serial_number="SIM-0001",
        calibrated_brightness=NOMINAL_BRIGHTNESS,
        bootloader=None,
        firmware=FIRMWARE,
    ):
        _build()
        images = [image for image in (firmware, BOOTLOADERS.get(bootloader)) if image]
        self._process = subprocess.Popen(
            [ROOT / "build/nano", *images], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._lock = threading.Lock()
        self.port = self._process.stdout.readline().strip()
        if serial_number or calibrated_brightness:
            self.write_eeprom(eeprom_image(serial_number, calibrated_brightness))
        self._command("adc 1 1250")
        self.battery_v = 8.0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    def open(self):
        return SerialTransport(self.port)

    def unplug(self):
        with self._process:
            self._process.kill()

    def run_for(self, seconds):
        return self._command(f"run {round(seconds * 1000)}")

    @property
    def pins(self):
        return self.run_for(0)

    @property
    def brightness(self):
        """The duty cycle over the next millisecond."""
        before, after = self.pins, self.run_for(0.001)
        if after.enable_high == before.enable_high:
            assert after.pwm_high == before.pwm_high
            return 0
        return round(MAX_BRIGHTNESS * (after.pwm_high - before.pwm_high) / (after.now - before.now))

    def _set_battery(self, volts):
        self._sense(0, volts * 10 / (30 + 10))  # R2 / (R1 + R2)

    def _set_temperature(self, celsius):
        kilohms = 10 * math.exp(3950 * (1 / (celsius + 273.15) - 1 / 298.15))
        self._sense(1, 2.5 * kilohms / (kilohms + 10))

    battery_v = property(fset=_set_battery)
    temperature_c = property(fset=_set_temperature)

    def write_eeprom(self, image):
        for address, byte in enumerate(image):
            self._command(f"eeprom {address} {byte}")

    def press_reset(self):
        return self._command("reset")

    def lose_next(self, byte_count):
        return self._command(f"lose {byte_count}")

    def hang(self, interrupts_off=False):
        return self._command(f"hang {int(interrupts_off)}")

    def recover(self):
        """Let a hung main loop go on."""
        return self._command("recover")

    def _sense(self, channel, volts):
        self._command(f"adc {channel} {round(volts * 1000)}")
        self.run_for(0.015)  # the firmware measures every 10 ms

    def _command(self, line):
        with self._lock:
            print(line, file=self._process.stdin, flush=True)
            *cycles, pulses, replies = map(int, self._process.stdout.readline().split())
        return Pins(*(count / HZ for count in cycles), pulses, replies)
