"""`mdoc device`: list, query and flash the light, or capture a pair."""

import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from mdoc_device.faults import DeviceError, Fault
from mdoc_device.illuminator import Illuminator, checked_serial_number
from mdoc_device.light.flash import BOOTLOADER_BAUDS, FIRMWARE, avrdude_command, write_firmware
from mdoc_device.serial_port import find_ports, only_port, usb_illuminator
from mdoc_device.stand_in import StandInBoard

app = App(name="device", help="List, query and flash the light, or capture a pair.")
# By name, so that the other commands need not wait for OpenCV to load.
app.command(
    "mdoc_device.capture_command:capture",
    name="capture",
    help="Take one pair. The LED comes on: wear eye protection.",
)

PortName = Annotated[
    str | None, Parameter(help="The serial port. By default, the one light that is plugged in.")
]
Simulate = Annotated[bool, Parameter(help="Use the simulator in place of the hardware.")]


@app.command(name="list")
def list_boards(*, simulate: Simulate = False) -> None:
    """List the ports that could be a Nano, and what answers on each."""
    if simulate:
        print(f"{StandInBoard.name}  {_description_or_fault(Illuminator(StandInBoard().open))}")
        return
    ports = find_ports()
    if not ports:
        print(Fault.NOT_FOUND.text, file=sys.stderr)
    for port in ports:
        print(f"{port.name}  {port.bridge}  {_description_or_fault(usb_illuminator(port.name))}")


@app.command
def status(
    *,
    port: PortName = None,
    simulate: Simulate = False,
    as_json: Annotated[bool, Parameter(name="--json", help="Print one JSON object.")] = False,
) -> int:
    """Show the light's state. The exit status is 1 unless it can be used on a patient now."""
    with Illuminator(StandInBoard().open) if simulate else usb_illuminator(port) as led:
        state = led.status()
    if as_json:
        fault = state.fault.name.lower() if state.fault else None
        print(json.dumps({"port": led.port, "firmware": led.firmware, **asdict(state), "fault": fault}))
    else:
        brightness = state.calibrated_brightness
        lines = {
            "Port": led.port,
            "Serial number": state.serial_number or "none",
            "Firmware": led.firmware,
            "Calibration": f"brightness {brightness}" if brightness else "none",
            "Battery": f"{state.battery_v:.1f} V",
            "Heat sink": f"{state.temperature_c} C",
            "Ready": f"no, {state.fault.text}" if state.fault else f"yes, for {state.budget_s:.1f} s",
        }
        print("\n".join(f"{name:15}{value}" for name, value in lines.items()))
    return 1 if state.fault else 0


@app.command
def flash(
    *,
    port: PortName = None,
    serial_number: str | None = None,
    firmware: Annotated[Path, Parameter(show_default=False)] = FIRMWARE,
    simulate: Annotated[bool, Parameter(help="Only print the avrdude command.")] = False,
) -> None:
    """Write the firmware to a Nano with avrdude. Its serial number and calibration are kept.

    Parameters
    ----------
    serial_number
        Give the board this serial number: up to 16 letters, digits and hyphens.
    firmware
        A .hex file, in place of the firmware that comes with mDOC.
    """
    if serial_number is not None:
        checked_serial_number(serial_number)
    if simulate:
        print(shlex.join(avrdude_command(port or StandInBoard.name, BOOTLOADER_BAUDS[0], firmware)))
        return
    port = port or only_port([found.name for found in find_ports()])
    print(f"Flashing {port}", file=sys.stderr)
    write_firmware(port, firmware)
    with usb_illuminator(port) as led:
        if serial_number is not None:
            led.store_serial_number(serial_number)
        print(f"{port}  {_describe(led)}")


def _describe(led: Illuminator) -> str:
    state = led.status()
    readiness = state.fault.text if state.fault else "ready"
    return f"{state.serial_number or 'no serial number'}, firmware {led.firmware}: {readiness}"


def _description_or_fault(led: Illuminator) -> str:
    try:
        with led:
            return _describe(led)
    except DeviceError as error:
        return error.fault.text
