"""Irradiance: raise the LED towards its target from below, and fit the power meter's readings."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
from numpy.polynomial import Polynomial

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.tables import read_numbers, read_table
from mdoc_device.calibration.measures import plots
from mdoc_device.calibration.measures.grey import Floats
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, Figure, FrozenModel, Measurement
from mdoc_device.light.protocol import MAX_BRIGHTNESS

COLUMNS = ("brightness", "irradiance")
_WITH_UNIT = ("irradiance (mW/cm2)", "irradiance [mW/cm2]", "mW/cm2")
FIRST_BRIGHTNESS = 50  # the dimmest at which the driver is linear
_CLOSE = 0.02  # the ramp ends this near to the target, and the fit is trusted this far past the last reading
_MOST_MISFIT_PERCENT = 3.0
_NOTHING_MW_CM2, _ABSURD_MW_CM2 = 0.05, 1e6
_LEAST_POWER = 0.3  # an LED's light grows about as the first power of its duty cycle


class MeterReading(FrozenModel):
    brightness: int
    mw_cm2: float


class Irradiance(Measurement):
    brightness: int | None  # the highest that stays within the target
    irradiance_mw_cm2: float | None  # there, by the fit
    readings: tuple[MeterReading, ...]


def typed_reading(text: str) -> float:
    """Return the mW/cm² that the technician typed, with a decimal point or comma."""
    try:
        value = float(text.replace(",", ".").replace("_", " "))  # Python alone reads 1_6 as 16
    except ValueError:
        value = math.nan
    if not 0 <= value < _ABSURD_MW_CM2:
        raise MdocError(
            tr(
                '"{text}" is no reading: type the meter\'s mW/cm² as a number, such as 1.65',
                text=text.strip()[:40],
            )
        )
    return value


def read_readings(path: Path) -> list[MeterReading]:
    """Read a table of meter readings, and sort them by brightness."""
    table = read_table(path, expect=(*COLUMNS, *_WITH_UNIT))
    column = next((name for name in _WITH_UNIT if table.find(name) is not None), COLUMNS[1])
    levels, values = read_numbers(table, COLUMNS[0]), read_numbers(table, column)
    readings = []
    for record, brightness, value in zip(table.records, levels, values, strict=True):
        if brightness is None or brightness not in range(MAX_BRIGHTNESS + 1):
            raise MdocError(
                f"{table.where(record)}: brightness must be a whole number from 0 to {MAX_BRIGHTNESS}"
            )
        if value is None or not 0 <= value < _ABSURD_MW_CM2:
            raise MdocError(f"{table.where(record)}: irradiance must be the meter's mW/cm², 0 or more")
        readings.append(MeterReading(brightness=int(brightness), mw_cm2=value))
    return sorted(readings, key=lambda reading: (reading.brightness, reading.mw_cm2))


def refuse_implausible(readings: Sequence[MeterReading]) -> None:
    """Raise if the readings fall, hardly rise, or show no light. They are in order of brightness."""
    for lower, higher in pairwise(readings):
        # A meter's own flicker may outweigh a step of a few counts.
        flicker = 0.01 if higher.brightness < 1.03 * lower.brightness else 0
        if higher.mw_cm2 < (1 - flicker) * lower.mw_cm2:
            raise MdocError(
                tr(
                    "the reading falls from {first:g} to {second:g} mW/cm² as the brightness "
                    "rises from {low} to {high}: check the typing, the meter's range "
                    "and its place in the beam, and take both again",
                    first=lower.mw_cm2,
                    second=higher.mw_cm2,
                    low=lower.brightness,
                    high=higher.brightness,
                )
            )
    if readings[-1].brightness >= FIRST_BRIGHTNESS and readings[-1].mw_cm2 < _NOTHING_MW_CM2:
        raise MdocError(
            tr("the meter sees almost no light: put its sensor in the beam, set it to 405 nm and mW/cm²")
        )
    # A meter at the top of its range would let the LED be raised far past the ceiling.
    levels = {each.brightness: each.mw_cm2 for each in readings if each.brightness >= FIRST_BRIGHTNESS}
    for low, high in combinations(levels, 2):
        if high >= 1.1 * low and levels[high] < levels[low] * (high / low) ** _LEAST_POWER:
            raise MdocError(
                tr(
                    "the reading hardly rises, from {first:g} to {second:g} mW/cm², as the brightness "
                    "goes from {low} to {high}: give the meter a higher range, and darken the "
                    "room",
                    first=levels[low],
                    second=levels[high],
                    low=low,
                    high=high,
                )
            )


def next_brightness(readings: Sequence[MeterReading], target: float) -> int | None:
    """Return the brightness for the next reading, or None if there are enough.

    A step at most doubles the brightness, and aims at three quarters of the way that is left to the target.
    """
    if not readings:
        return FIRST_BRIGHTNESS
    last = readings[-1]
    if last.mw_cm2 >= (1 - _CLOSE) * target or last.brightness == MAX_BRIGHTNESS:
        return None
    # Assume the steepest growth that the readings allow. With only one, that is the square of the brightness.
    power = 2.0
    earlier = [each for each in readings if 0 < each.brightness <= 0.85 * last.brightness and each.mw_cm2]
    if earlier:
        base = earlier[-1]
        power = max(1, math.log(last.mw_cm2 / base.mw_cm2) / math.log(last.brightness / base.brightness))
    aim = last.mw_cm2 + 0.75 * (target - last.mw_cm2)
    growth = min(2, (aim / max(last.mw_cm2, _NOTHING_MW_CM2)) ** (1 / power))
    brightness = min(math.floor(last.brightness * growth), MAX_BRIGHTNESS)
    return brightness if brightness > last.brightness else None


def measure_irradiance(readings: Sequence[MeterReading], limits: Limits) -> Irradiance:
    """Fit the readings, and find the highest brightness that stays within the target."""
    refuse_implausible(readings)
    target = limits.irradiance_mw_cm2
    least = round(target * (1 - limits.irradiance_tolerance), 3)
    if readings[-1].mw_cm2 < least and (more := next_brightness(readings, target)):
        raise MdocError(
            tr(
                "the readings stop at {mw_cm2:g} mW/cm²: go on with brightness {more}",
                mw_cm2=readings[-1].mw_cm2,
                more=more,
            )
        )
    levels, values = np.array([(each.brightness, each.mw_cm2) for each in readings]).T
    distinct = len(set(levels))
    if distinct < 3 and values[-1] <= target and (values[0] < least or levels[0] > FIRST_BRIGHTNESS):
        raise MdocError(tr("a fit needs readings at three brightnesses or more: add some at lower ones"))

    fit = brightness = irradiance = misfit = None
    if distinct >= 3:
        fit = Polynomial.fit(levels, values, min(2, distinct - 2))
        misfit = round(float(100 * np.abs(fit(levels) - values).max() / target), 1)
        if brightness := _highest_within(target, levels, values, fit):
            irradiance = math.floor(100 * float(fit(brightness))) / 100

    figures = (
        Figure(name=tr("Irradiance, fitted"), value=irradiance, unit="mW/cm²", least=least, most=target),
        Figure(name=tr("Worst misfit of a reading"), value=misfit, unit="%", most=_MOST_MISFIT_PERCENT),
    )
    if brightness is None:
        note = tr("The light reaches its ceiling too soon: check the meter's unit and the driver's current.")
    elif not figures[1].passed:
        note = tr("The readings lie on no smooth curve: fix the meter in place, and repeat them.")
    elif not figures[0].passed:
        note = tr(
            "Brightness {brightness} gives too little light: check the LED, its lenses and the battery.",
            brightness=brightness,
        )
    else:
        note = tr(
            "The brightness for patients is {brightness} of {max_brightness}.",
            brightness=brightness,
            max_brightness=MAX_BRIGHTNESS,
        )
    return Irradiance(
        check=Check.IRRADIANCE,
        figures=figures,
        notes=(note,),
        picture=_picture(target, levels, values, fit),
        brightness=brightness,
        irradiance_mw_cm2=irradiance,
        readings=tuple(readings),
    )


def _highest_within(target: float, levels: Floats, values: Floats, fit: Polynomial) -> int | None:
    """Return the highest brightness that neither the fit nor the readings put over the target."""
    tried = np.arange(max(int(levels[0]), 1), min(int(levels[-1] * (1 + _CLOSE)), MAX_BRIGHTNESS) + 1)
    over = (fit(tried) > target) | (np.interp(tried, levels, values) > target)
    over |= (tried > levels[-1]) & (values[-1] * tried > target * levels[-1])
    safe = tried[~np.logical_or.accumulate(over)]
    return int(safe[-1]) if safe.size else None


def _picture(target: float, levels: Floats, values: Floats, fit: Polynomial | None) -> bytes:
    right, top = 1.1 * max(levels[-1], 1), 1.15 * max(target, values.max())
    plot = plots.plot_panel("brightness", (0, right), "Irradiance, mW/cm2", (0, top), 2 * plots.SIDE)
    plot.line([(0, target), (right, target)], plots.ORANGE, 1)
    plot.label("ceiling", (0, target), plots.ORANGE, "left", (12, -13))
    if fit is not None:
        plot.line(np.column_stack(fit.linspace()), plots.BLUE, 1)
    plot.dots(np.column_stack([levels, values]), plots.BLUE)
    return plots.picture(plot)
