"""The time that mDOC adds to a capture, and the time of the commands that run on the simulator."""

import statistics
import tempfile
import time

from benchmarks.cost import cost
from benchmarks.table import print_paragraph, print_table
from mdoc_device.camera import Frame, Shot
from mdoc_device.capture import capture_pair
from mdoc_device.illuminator import Illuminator
from mdoc_device.light.protocol import BAUD
from mdoc_device.serial_port import SerialTransport
from mdoc_device.simulated_camera import Mouth, SimulatedCamera
from mdoc_device.simulator import Scene
from mdoc_device.stand_in import NOMINAL_BRIGHTNESS
from tests.device.simavr import SimulatedNano

PAIRS = 50
SIZES = ((720, 1280), (2448, 3280), (3000, 4000))
COMMANDS = ("demo", "simulate study --patients 4", "simulate study --patients 40")


class InstantCamera(SimulatedCamera):
    """Hands over ready-made photos at once."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.brightness = 0
        super().__init__(Mouth(Scene(1)), lambda: self.brightness, room_light=0.01, size=size)
        self._dark, self._wl = super().dark_frame(), super().photograph(flash=True)
        self.brightness = NOMINAL_BRIGHTNESS
        self._af = super().photograph(flash=False)

    def photograph(self, *, flash: bool) -> Shot:
        return self._wl if flash else self._af

    def dark_frame(self) -> Frame:
        return self._dark


class CountingTransport(SerialTransport):
    bytes_moved = 0

    def write(self, data: bytes) -> None:
        self.bytes_moved += len(data)
        super().write(data)

    def read(self, timeout_s: float) -> bytes:
        data = super().read(timeout_s)
        self.bytes_moved += len(data)
        return data


def capture_ms(camera: InstantCamera, led: Illuminator, transport: CountingTransport) -> float:
    """Time one capture. A pty is faster than a cable, so add the time that its bytes would take on one."""
    moved, start = transport.bytes_moved, time.perf_counter()
    capture_pair(camera, led)
    elapsed = time.perf_counter() - start
    return 1000 * (elapsed + (transport.bytes_moved - moved) * 10 / BAUD)


def capture_row(size: tuple[int, int]) -> list[str]:
    camera = InstantCamera(size)
    with SimulatedNano() as nano:
        transport = CountingTransport(nano.port)
        with Illuminator(lambda: transport) as led:
            capture_pair(camera, led)  # connects
            times = [capture_ms(camera, led, transport) for _ in range(PAIRS)]
    return [f"{size[0]} x {size[1]}", f"{statistics.median(times):.0f} ms", f"{max(times):.0f} ms"]


def command_row(command: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        return [f"`mdoc {command}`", cost(*command.split(), folder=folder)]


def main() -> None:
    print_paragraph(
        f"The time that mDOC adds to the camera's own, over {PAIRS} captures of a pair. The light is the "
        "real firmware in the simavr simulator, with the serial cable's delay added."
    )
    print_table(["Photo size", "Median", "Slowest"], map(capture_row, SIZES))
    print_paragraph("The commands that run on simulated mouths, from start to exit.")
    print_table(["Command", "Time and peak memory"], map(command_row, COMMANDS))


if __name__ == "__main__":
    main()
