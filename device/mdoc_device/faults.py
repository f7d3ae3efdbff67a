"""Everything that can keep the light from working, each with its own message."""

from enum import Enum

from mdoc.errors import MdocError
from mdoc.language import tr


class Fault(Enum):
    """A reason why the light cannot be used. Its value is the message, in English."""

    # Found by the host.
    NOT_FOUND = "no light was found: plug in its USB cable, and check that the cable carries data"
    SEVERAL = "more than one board is plugged in: unplug the others, or choose one with --port"
    UNPLUGGED = "the light is unplugged: push its USB cable in at both ends, and try again"
    BUSY = "another program is using the port: close it (a serial monitor, or a second mDOC), and try again"
    NO_PERMISSION = "no permission to use the port: on Linux, join the dialout group and log in again"
    OTHER_DEVICE = (
        "this is another device, or a board without mDOC firmware: choose another port, or flash it"
    )
    NO_ANSWER = "the light stopped answering: unplug it, plug it in again, and try again"
    OLD_FIRMWARE = "the light's firmware is too old: update it with mdoc device flash"
    NEW_FIRMWARE = "the light's firmware is newer than this program: update mDOC"
    INTERRUPTED = "the light went out during the exposure: try again"
    # Reported by the board, under these names.
    WATCHDOG = "the light's firmware stalled, and switched it off: unplug it, and plug it in again"
    SENSOR = "the light's temperature sensor is loose or shorted: have a technician check it"
    HOT = "the LED is overheated: let it cool for a few minutes"
    BATTERY = "the light's battery is flat or switched off: switch it on, or charge it"
    RESTING = "the light has been on as long as is safe: wait, at most a minute, and try again"
    UNCALIBRATED = "the light is not calibrated, so it cannot be used on a patient: run mdoc calibrate"

    def __init__(self, english: str) -> None:
        self.english = english  # the catalogues collect it from here

    @property
    def text(self) -> str:
        return tr(self.english)


class DeviceError(MdocError):
    """Raised for anything that goes wrong with the light. `fault` names the cause."""

    def __init__(self, fault: Fault, where: str = "") -> None:
        super().__init__(f"{where}: {fault.text}" if where else fault.text)
        self.fault = fault
