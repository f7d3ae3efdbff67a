"""pyserial on real ptys."""

import os
from pathlib import Path

import pytest

from mdoc.cli import main
from mdoc_device import link
from mdoc_device.faults import DeviceError, Fault
from mdoc_device.serial_port import Port, find_ports, usb_illuminator
from tests.device.simavr import SimulatedNano

FTDI, CH340, MODEM = (0x0403, 0x6001), (0x1A86, 0x7523), (0x12D1, 0x1001)
NOBODY = 65534


@pytest.fixture
def silent_port():
    ends = os.openpty()
    yield os.ttyname(ends[1])
    for end in ends:
        os.close(end)


def refusal(port=None):
    with usb_illuminator(port) as led, pytest.raises(DeviceError) as caught:
        led.status()
    return caught.value


def test_both_usb_bridges_are_found_and_nothing_else(plug_in):
    for name, ids in {"COM10": CH340, "COM1": (None, None), "COM3": FTDI, "COM4": MODEM}.items():
        plug_in(name, ids)
    assert find_ports() == [Port("COM3", "FTDI FT232R"), Port("COM10", "CH340")]


def test_nothing_plugged_in(plug_in, tmp_path, capsys):
    assert refusal().fault is refusal(str(tmp_path / "ttyUSB0")).fault is Fault.NOT_FOUND
    assert main(["device", "list"]) == 0
    assert capsys.readouterr() == ("", f"{Fault.NOT_FOUND.text}\n")


def test_a_file_that_is_no_port(tmp_path):
    (tmp_path / "notes").write_text("kept")
    assert refusal(str(tmp_path / "notes")).fault is Fault.OTHER_DEVICE
    assert (tmp_path / "notes").read_text() == "kept"


def test_another_device(silent_port, monkeypatch):
    monkeypatch.setattr(link, "GREETING_TRIES", 1)
    assert str(refusal(silent_port)) == f"{silent_port}: {Fault.OTHER_DEVICE.text}"


def test_a_port_without_permission(silent_port):
    Path(silent_port).chmod(0)
    user = os.geteuid()
    os.seteuid(user or NOBODY)  # root may open anything
    try:
        assert refusal(silent_port).fault is Fault.NO_PERMISSION
    finally:
        os.seteuid(user)


@pytest.mark.slow
def test_a_busy_port():
    with SimulatedNano() as nano, usb_illuminator(nano.port) as first:
        first.status()
        assert refusal(nano.port).fault is Fault.BUSY


@pytest.mark.slow
def test_a_light_that_is_unplugged_mid_exposure_is_found_again_under_a_new_name(plug_in):
    with SimulatedNano("MD-1") as before, SimulatedNano("MD-1") as after, usb_illuminator() as led:
        unlist = plug_in(before.port, FTDI)
        with pytest.raises(DeviceError) as caught, led.on():
            before.unplug()
        assert caught.value.fault is Fault.UNPLUGGED
        unlist()
        plug_in(after.port, FTDI)
        with led.on():
            assert after.brightness
        assert (led.port, after.brightness) == (after.port, 0)


@pytest.mark.slow
def test_the_light_is_picked_out_from_other_boards_but_not_from_other_lights(plug_in, silent_port, capsys):
    with SimulatedNano("MD-1") as first, SimulatedNano(None, None) as second:
        unlist = plug_in(silent_port, FTDI)
        plug_in(first.port, CH340)
        with usb_illuminator() as led:
            assert led.status().serial_number == "MD-1"
        unlist()
        plug_in(second.port, FTDI)
        assert refusal().fault is Fault.SEVERAL
        assert main(["device", "list"]) == 0
        assert set(capsys.readouterr().out.splitlines()) == {
            f"{first.port}  CH340  MD-1, firmware 1.0.0: ready",
            f"{second.port}  FTDI FT232R  no serial number, firmware 1.0.0: {Fault.UNCALIBRATED.text}",
        }
