"""The manual's examples that need hardware, taken from their pages and run on the firmware in simavr."""

import re
import shlex

import pytest

from mdoc.cli import main
from mdoc_device.calibration.measures.measurement import Check
from mdoc_device.calibration.procedure.simulated import SIZE, SimulatedBench
from mdoc_device.calibration.procedure.steps import Step
from mdoc_device.calibration.profile import Profiles, Standing
from mdoc_device.light.protocol import MAX_BRIGHTNESS
from mdoc_device.serial_port import usb_illuminator
from mdoc_device.simulated_camera import SimulatedCamera
from mdoc_device.stand_in import NOMINAL_BRIGHTNESS
from tests.device.simavr import BOOTLOADERS, SimulatedNano
from tests.manual import blocks

pytestmark = pytest.mark.slow

GUIDE = "docs/guides/technician.md"
MW_CM2_PER_STEP = 0.045


def arguments(page, start):
    """Of the page's one command that starts so."""
    lines = (line for language, text in blocks(page) if language == "sh" for line in text.splitlines())
    (command,) = (line for line in lines if line.startswith(start))
    return shlex.split(command, comments=True)[1:]


def mean_brightness(before, after):
    lit = after.enable_high - before.enable_high
    return MAX_BRIGHTNESS * (after.pwm_high - before.pwm_high) / lit


@pytest.mark.parametrize("bootloader", BOOTLOADERS)
def test_flashing_gives_an_empty_board_the_firmware_and_keeps_its_calibration(
    bootloader, plug_in, ready_to_flash, capsys
):
    with SimulatedNano("OLD", 123, bootloader, firmware=None) as nano:
        plug_in(nano.port)
        ready_to_flash(nano)
        assert main(arguments(GUIDE, "mdoc device flash")) == 0
        assert capsys.readouterr().out == f"{nano.port}  MD-0001, firmware 1.0.0: ready\n"
        assert nano.pins.last_high == 0


def test_the_script_for_setting_the_voltage_lights_an_uncalibrated_board_fully(plug_in):
    (script,) = (text for language, text in blocks("hardware/README.md") if language == "python")
    with SimulatedNano("MD-0001", None) as nano:
        plug_in(nano.port)
        before = nano.pins
        exec(script, {})
        assert mean_brightness(before, nano.pins) == pytest.approx(MAX_BRIGHTNESS, rel=0.01)
        assert nano.brightness == 0


class Technician:
    """Stands in for the keyboard. Sets up what the screen asks for, and reads a meter on the LED's pins."""

    def __init__(self, nano, capsys):
        self.nano, self.capsys = nano, capsys
        self.step, self.readings, self.pins = None, [], nano.pins

    def readline(self):
        screen = self.capsys.readouterr().err
        assert not re.search("mdoc:|FAIL", screen), screen
        before, self.pins = self.pins, self.nano.run_for(1)  # the board's time passes only when it is let
        if asked := re.search(r"\[(\d)/9\] .*\n(.*)", screen):
            number, distance = int(asked[1]), re.search(r"at (\d+) mm", asked[2])
            offset = int(distance[1]) - 100 if distance else 0
            self.step = Step(list(Check)[number - 1], asked[2], number, 9, offset)
            return "\n"
        self.readings.append(MW_CM2_PER_STEP * mean_brightness(before, self.pins))
        return f"{self.readings[-1]:.2f}\n"


def test_calibrating_at_the_terminal_certifies_the_board_within_the_ceiling(
    plug_in, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    with SimulatedNano("MD-0001", None) as nano:
        plug_in(nano.port)
        technician, bench = Technician(nano, capsys), SimulatedBench()
        bench.step = lambda: technician.step
        camera = SimulatedCamera(bench, lambda: NOMINAL_BRIGHTNESS * bool(nano.brightness), size=SIZE)
        camera.simulated = False
        monkeypatch.setattr("mdoc_device.calibration.command.certify.Webcam", lambda index: camera)
        monkeypatch.setattr("sys.stdin", technician)
        assert main(arguments(GUIDE, "mdoc calibrate --operator")) == 0
        assert nano.brightness == 0
        with usb_illuminator() as led:
            stored = led.status().calibrated_brightness
    assert max(technician.readings) <= 10
    assert MW_CM2_PER_STEP * stored == pytest.approx(9.95, abs=0.05)
    profile = Profiles().in_force("MD-0001", camera.name)
    assert (profile.operator, Standing.of(profile, stored)) == ("Your name", Standing.VALID)
    written = {path.name for path in (tmp_path / "calibration").iterdir()}
    assert written == {"profile.json", "certificate.pdf", "photos"}
