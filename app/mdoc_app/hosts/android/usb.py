"""The light's serial port, through usb-serial-for-android."""

from contextlib import AbstractContextManager, suppress
from typing import Any

from mdoc_app.hosts.android import java
from mdoc_device.faults import DeviceError, Fault
from mdoc_device.light.protocol import BAUD

_WRITE_TIMEOUT_MS = 500
_BUFFER = 1024  # a whole number of USB packets, or the library drops bytes
_FLAG_MUTABLE = 1 << 25  # pyjnius looks a constant up on the phone, which lacks this one before Android 12


def _plugged_in() -> AbstractContextManager[None]:
    return java.failing_as(OSError, "the USB port is gone")


class UsbTransport:
    name = "USB"

    def __init__(self, port: Any, connection: object) -> None:
        self._port = port
        try:
            with _plugged_in():
                port.open(connection)
                port.setParameters(BAUD, 8, 1, 0)  # data bits, stop bits, no parity
        except OSError:
            self.close()
            raise

    def write(self, data: bytes) -> None:
        with _plugged_in():
            self._port.write(data, _WRITE_TIMEOUT_MS)

    def read(self, timeout_s: float) -> bytes:
        buffer = bytearray(_BUFFER)
        with _plugged_in():
            length = self._port.read(buffer, max(1, round(1000 * timeout_s)))  # 0 would wait for ever
        return bytes(buffer[:length])

    def close(self) -> None:
        with suppress(OSError), _plugged_in():
            self._port.close()


class UsbPorts:
    """Finds the light, and asks for permission once each time it is plugged in. The app then retries."""

    def __init__(self) -> None:
        self._manager = java.service(java.Activity.USB_SERVICE, java.UsbManager)
        self._asked = ""

    def open(self) -> UsbTransport:
        with _plugged_in():
            drivers = java.UsbSerialProber.getDefaultProber().findAllDrivers(self._manager)
            if drivers.size() != 1:
                self._asked = ""
                raise DeviceError(Fault.SEVERAL if drivers.size() else Fault.NOT_FOUND)
            driver = drivers.get(0)
            device = driver.getDevice()
            if not self._manager.hasPermission(device):
                if self._asked != device.getDeviceName():
                    self._asked = device.getDeviceName()
                    intent = java.Intent("org.mdoc.USB_PERMISSION").setPackage(java.activity.getPackageName())
                    reply = java.PendingIntent.getBroadcast(java.activity, 0, intent, _FLAG_MUTABLE)
                    self._manager.requestPermission(device, reply or java.NULL)
                raise DeviceError(Fault.NO_PERMISSION)
            connection = self._manager.openDevice(device)
            if connection is None:
                raise DeviceError(Fault.BUSY)
            return UsbTransport(driver.getPorts().get(0), connection)
