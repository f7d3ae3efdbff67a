"""The procedure at the terminal: with a technician, or unattended on the simulated bench."""

import sys
from collections.abc import Callable
from contextlib import closing

from mdoc.errors import MdocError
from mdoc_device.calibration.procedure.steps import Procedure, Step


def tell(text: str) -> None:
    print(text, file=sys.stderr)


def guide(procedure: Procedure) -> None:
    """Ask the technician for each step. If the input ends or they press Ctrl-C, the rest is skipped."""
    with closing(procedure):
        try:
            while step := procedure.step:
                tell(f"\n[{step.number}/{step.count}] {step.check.text}\n{step.instruction}")
                try:
                    _take_step(procedure, step)
                except MdocError as error:
                    tell(f"mdoc: {error}")
        except (EOFError, KeyboardInterrupt):
            tell("\nThe remaining checks are skipped.")


def _ask(question: str) -> str:
    print(f"{question}: ", end="", file=sys.stderr, flush=True)
    return input().strip().lower()


def _take_step(procedure: Procedure, step: Step) -> None:
    if _ask("Enter when ready, or s to skip this check") in ("s", "skip"):
        procedure.skip()
        return
    reading = ""
    while step.asks_reading and not reading:
        procedure.shine()
        reading = _ask("mW/cm², or Enter to light it again")
    if result := procedure.run(reading):
        tell(result.report)
        if not result.passed and _ask("Enter to go on, or r to repeat this check") in ("r", "repeat"):
            procedure.repeat(result.check)


def run_unattended(procedure: Procedure, meter: Callable[[], str]) -> None:
    """Do every step without asking. `meter` returns the power meter's reading."""
    while step := procedure.step:
        if step.asks_reading:
            procedure.shine()
        if result := procedure.run(meter() if step.asks_reading else ""):
            tell(f"[{step.number}/{step.count}] {result.check.text}")
