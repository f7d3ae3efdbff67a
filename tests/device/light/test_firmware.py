"""The compiled firmware, judged by its pins, in simulated time."""

import hashlib
import random
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
import serial

from mdoc_device.faults import DeviceError, Fault
from mdoc_device.illuminator import Illuminator
from mdoc_device.light.flash import FIRMWARE
from mdoc_device.light.protocol import BAUD, frame
from mdoc_device.link import BoardLink
from tests.device.simavr import BOOTLOADERS, ROOT, SimulatedNano, eeprom_image

pytestmark = pytest.mark.slow

HOST = """
import sys
from mdoc_device.serial_port import usb_illuminator

with usb_illuminator(sys.argv[1]).on():
    print("lit", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def nano():
    with SimulatedNano() as nano:
        yield nano


@pytest.fixture
def link(nano, no_resending):
    with closing(BoardLink(nano.open)) as link:
        yield link


@pytest.fixture
def line(nano):
    with serial.Serial(nano.port, BAUD, timeout=120) as line:
        yield line


def test_led_goes_dark_when_the_host_is_killed_mid_exposure(nano):
    command = [sys.executable, "-c", HOST, nano.port]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as host:
        assert host.stdout.readline() == "lit\n"
        for _ in range(5):  # three leases long, so the host's renewals are what keep it on
            seen = nano.run_for(0.3).replies
            while nano.pins.replies == seen:
                assert host.poll() is None
                time.sleep(0.02)
        assert nano.brightness
        host.kill()
    killed = nano.pins.now
    assert 0.1 < nano.run_for(2).last_high - killed <= 0.5


def test_a_lease_is_over_within_its_500_ms(nano, link):
    link.ask("ON 500")
    assert 0.48 < nano.run_for(1).enable_high <= 0.5


def test_it_is_never_on_for_more_than_5_s_at_a_stretch_or_15_s_in_a_minute(nano, link):
    history = [nano.pins]
    while history[-1].now < 80:  # a host that takes all it can get
        link.ask("ON 500")
        history.append(nano.run_for(0.4))

    def most_light_within(seconds):
        spans = ((a, b) for a in history for b in history if 0 < b.now - a.now <= seconds)
        return max(b.enable_high - a.enable_high for a, b in spans)

    assert 4.9 < most_light_within(9) <= 5
    assert 14.9 < most_light_within(60) <= 15
    assert history[-1].enable_high > 19


@pytest.mark.usefixtures("patient_host")
@pytest.mark.parametrize("bootloader", BOOTLOADERS)
def test_reconnecting_does_not_end_a_rest(bootloader):
    with SimulatedNano(bootloader=bootloader) as nano, closing(BoardLink(nano.open)) as link:
        while link.ask("ON 500").startswith("OK"):
            nano.run_for(0.4)
        link.close()
        assert link.ask("ON 500") == "NO RESTING"


@pytest.mark.parametrize(
    ("sensor", "value"), [("temperature_c", 61), ("battery_v", 6.5), ("temperature_c", -80)]
)
def test_a_cut_off_takes_at_most_15_ms(nano, link, sensor, value):
    link.ask("ON 500")
    assert nano.brightness
    changed = nano.pins.now
    setattr(nano, sensor, value)
    assert nano.run_for(0.3).last_high - changed < 0.015


@pytest.mark.parametrize(("interrupts_off", "within_s"), [(False, 0.14), (True, 0.27)])
def test_led_goes_dark_when_the_main_loop_hangs(nano, link, interrupts_off, within_s):
    link.ask("ON 500")
    hung = nano.hang(interrupts_off).now
    assert 0.1 < nano.run_for(0.8).last_high - hung < within_s


def test_a_board_that_has_stalled_stays_dark_until_it_is_reset(nano, link):
    link.ask("ON 500")
    nano.hang()
    nano.run_for(0.5)
    nano.recover()
    assert link.ask("ON 500") == "NO WATCHDOG"
    nano.press_reset()
    assert link.ask("ON 500").startswith("OK 300 ")


def test_it_stays_dark_through_100_000_random_bytes(nano, line):
    line.write(random.Random(405).randbytes(100_000) + frame(1, "STATUS"))
    assert line.readline().startswith(b"$01 OK 0 - BOOT ")
    assert line.in_waiting == 0
    assert nano.pins.last_high == 0
    assert nano.pins.now > 100_000 * 10 / BAUD


def test_no_single_wrong_bit_in_a_request_lights_it(nano, line):
    whole = frame(1, "ON 500")
    for bit in range(8 * len(whole)):
        line.write((int.from_bytes(whole) ^ (1 << bit)).to_bytes(len(whole)))
    line.write(frame(2, "ID"))
    assert line.readline().startswith(b"$02 OK mDOC")
    assert nano.pins.last_high == 0
    line.write(whole)
    assert line.readline().startswith(b"$01 OK 300 ")


@pytest.mark.parametrize(
    "flood", [random.Random(1).randbytes(8_000), frame(2, "STATUS") * 500], ids=["noise", "requests"]
)
def test_a_flood_does_not_stretch_a_lease(nano, line, flood):
    line.write(frame(1, "ON 500") + flood)
    line.readline()
    assert 0.48 < nano.run_for(1).enable_high <= 0.5


def test_the_documented_dialogue_is_real(nano, line):
    dialogue = [
        text for text in (ROOT / "docs/reference/protocol.md").read_text().splitlines() if text[1:3] == " $"
    ]
    assert len(dialogue) >= 6
    for request, reply in zip(dialogue[::2], dialogue[1::2], strict=True):
        line.write(f"{request[2:]}\r\n".encode())
        answer, documented = line.readline().decode().split(), reply[2:].split()
        if len(documented) == 10:  # a status: its budget, and so its checksum, depend on the moment
            answer, documented = answer[:7], documented[:7]
        assert answer == documented


@pytest.mark.usefixtures("patient_host")
@pytest.mark.parametrize("bootloader", BOOTLOADERS)
def test_it_is_dark_at_power_up_and_through_reset_and_bootloader(bootloader):
    with SimulatedNano(bootloader=bootloader) as nano, closing(BoardLink(nano.open)) as link:
        link.ask("STATUS")
        assert nano.pins.now > 0.5  # the link waited for the bootloader
        assert nano.pins.last_high == 0
        link.ask("ON 500")
        pressed = nano.pins.now
        nano.press_reset()
        assert link.ask("STATUS").startswith("OK 0 - BOOT ")
        assert nano.pins.last_high <= pressed


@pytest.mark.parametrize("brightness", [50, 137, 250, 500])
def test_brightness_is_the_duty_cycle_of_a_20_khz_wave(nano, link, brightness):
    link.ask(f"TEST 500 {brightness}")
    before, after = nano.pins, nano.run_for(0.1)
    assert (after.pulses - before.pulses) / (after.now - before.now) == pytest.approx(20_000, rel=0.01)
    assert (after.pwm_high - before.pwm_high) / (after.now - before.now) == pytest.approx(
        brightness / 500, abs=0.003
    )


def test_a_new_board_is_uncalibrated_and_will_not_light_for_a_patient():
    with SimulatedNano(None, None) as nano, Illuminator(nano.open) as led:
        assert (led.status().serial_number, led.status().calibrated_brightness) == (None, None)
        with pytest.raises(DeviceError) as caught, led.on():
            pass
        assert caught.value.fault is Fault.UNCALIBRATED
        assert nano.pins.last_high == 0


def test_a_damaged_or_newer_eeprom_makes_the_board_uncalibrated(nano):
    whole = eeprom_image("MD-0007", 123)
    damaged = [whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in range(len(whole))]
    with Illuminator(nano.open) as led:
        for image in [*damaged, eeprom_image("MD-0007", 123, layout=2), eeprom_image("MD-0007", 501), whole]:
            nano.write_eeprom(image)
            nano.press_reset()
            kept = (led.status().serial_number, led.status().calibrated_brightness)
            assert kept == (("MD-0007", 123) if image is whole else (None, None))


def test_the_shipped_firmware_was_built_from_this_sketch():
    files = [*sorted((ROOT / "firmware/mdoc").iterdir()), ROOT / "device/mdoc_device/light" / FIRMWARE.name]
    recorded = (line.split() for line in files[-1].with_suffix(".sha256").read_text().splitlines())
    now = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    assert {Path(name).name: digest for digest, name in recorded} == now, "run make ship-firmware"
