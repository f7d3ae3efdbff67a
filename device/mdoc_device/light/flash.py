"""Writing the firmware to a Nano with avrdude, whichever of the two bootloaders it has."""

import shutil
import subprocess
import time
from contextlib import closing
from pathlib import Path

from mdoc.errors import MdocError
from mdoc_device.faults import DeviceError, Fault
from mdoc_device.serial_port import SerialTransport

FIRMWARE = Path(__file__).with_name("firmware.hex")
BOOTLOADER_BAUDS = (115_200, 57_600)  # Optiboot, then the old bootloader of most clones
SYNC_TIMEOUT_S = 1.0
RESET_S = 0.3
_GET_SYNC, _IN_SYNC = b"0 ", b"\x14\x10"  # STK500


def avrdude_command(port: str, baud: int, firmware: Path) -> list[str]:
    board = ["-p", "m328p", "-c", "arduino", "-P", port, "-b", str(baud)]
    return ["avrdude", *board, "-D", "-U", f"flash:w:{firmware}:i"]


def write_firmware(port: str, firmware: Path) -> None:
    """Write the firmware and verify it. The EEPROM, and so the calibration, is left as it is."""
    with firmware.open("rb") as file:
        if file.read(1) != b":":
            raise MdocError(f"{firmware} is not an Intel HEX file: give the .hex that make firmware builds")
    if shutil.which("avrdude") is None:
        raise MdocError(
            "flashing needs avrdude on the PATH: install it with apt install avrdude, brew install avrdude "
            "or winget install avrdude"
        )
    command = avrdude_command(port, _bootloader_baud(port), firmware)
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        errors = dict.fromkeys(line.strip() for line in result.stderr.splitlines() if "error" in line.lower())
        raise MdocError(
            f"{port}: flashing failed ({'; '.join(errors) or f'status {result.returncode}'}): "
            "check the cable and the file, and flash again before the light is used"
        )


def _bootloader_baud(port: str) -> int:
    """Find the bootloader's speed. avrdude would take most of a minute to give up on a wrong one."""
    for baud in BOOTLOADER_BAUDS * 2:
        with closing(SerialTransport(port, baud)) as transport:  # opening resets the board
            time.sleep(RESET_S)
            try:
                transport.write(_GET_SYNC)
                answer = transport.read(SYNC_TIMEOUT_S)
                if len(answer) == 1:
                    answer += transport.read(SYNC_TIMEOUT_S)
            except OSError as error:
                raise DeviceError(Fault.UNPLUGGED, port) from error
            if answer.endswith(_IN_SYNC):
                return baud
    raise MdocError(f"{port}: no Arduino bootloader answered: check that this is a Nano with an ATmega328P")
