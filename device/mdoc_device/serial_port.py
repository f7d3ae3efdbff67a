"""Finding and opening the light's USB serial port, with pyserial."""

import errno
from contextlib import suppress
from dataclasses import dataclass

import serial
from serial.tools import list_ports

from mdoc_device.faults import DeviceError, Fault
from mdoc_device.illuminator import Illuminator
from mdoc_device.light.protocol import BAUD

# The USB bridges that Nanos carry, by vendor and product id.
BRIDGES = {(0x0403, 0x6001): "FTDI FT232R", (0x1A86, 0x7523): "CH340"}
_WRITE_TIMEOUT_S = 2


@dataclass(frozen=True)
class Port:
    name: str
    bridge: str


def find_ports() -> list[Port]:
    """Return every port whose USB bridge is one that Nanos have. No port is opened."""
    return [
        Port(port.device, bridge)
        for port in sorted(list_ports.comports())
        if (bridge := BRIDGES.get((port.vid or 0, port.pid or 0)))
    ]


def find_light() -> str:
    """Return the port of the only board or, if there are several, of the only one that is a light."""
    names = [port.name for port in find_ports()]
    return only_port([name for name in names if len(names) == 1 or _could_be_a_light(name)])


def only_port(names: list[str]) -> str:
    """Return the one name, or raise if there is none or several."""
    if not names:
        raise DeviceError(Fault.NOT_FOUND)
    if len(names) > 1:
        raise DeviceError(Fault.SEVERAL, ", ".join(names))
    return names[0]


def usb_illuminator(port: str | None = None) -> Illuminator:
    """Return the light on a USB port.

    Without a port, each connection searches anew, since a replugged board may get another name.
    """
    return Illuminator(lambda: SerialTransport(port or find_light()))


class SerialTransport:
    """A `link.Transport` over a serial port."""

    def __init__(self, name: str, baud: int = BAUD) -> None:
        self.name = name
        try:
            self._port = serial.Serial(name, baud, write_timeout=_WRITE_TIMEOUT_S, exclusive=True)
        except OSError as error:
            raise DeviceError(_why_it_will_not_open(error), name) from error
        # An FTDI bridge otherwise holds each reply back for up to 16 ms. Only Linux can be asked not to.
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._port.set_low_latency_mode(True)

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def read(self, timeout_s: float) -> bytes:
        waiting = self._port.in_waiting
        if not waiting and self._port.timeout != timeout_s:
            self._port.timeout = timeout_s
        return self._port.read(waiting or 1)

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()


def _could_be_a_light(name: str) -> bool:
    try:
        with usb_illuminator(name) as led:
            led.status()
    except DeviceError as error:
        return error.fault is not Fault.OTHER_DEVICE
    return True


def _why_it_will_not_open(error: OSError) -> Fault:
    # On Windows, pyserial gives only the text of the error, and a port in use is "access denied".
    if error.errno in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return Fault.BUSY
    if error.errno in (errno.EACCES, errno.EPERM):
        return Fault.NO_PERMISSION
    if error.errno in (errno.ENOENT, errno.ENODEV, errno.ENXIO) or "FileNotFoundError" in str(error):
        return Fault.NOT_FOUND
    return Fault.OTHER_DEVICE
