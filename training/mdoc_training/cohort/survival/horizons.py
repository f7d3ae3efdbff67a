"""The times for which a model gives risks."""

from collections.abc import Sequence

import numpy as np

from mdoc.errors import MdocError
from mdoc_training.cohort.model.curves import show_time
from mdoc_training.cohort.reading.outcomes import PER_YEAR
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reporting.training import TrainingReport

_YEARS = (3, 5, 10, 20)


def choose_horizons(page: TrainingReport, training: Cohort, asked: Sequence[str]) -> tuple[float, ...]:
    """Return the times to give risks for. Raise MdocError if one that was asked for is outside follow-up."""
    time, unit = training.time, training.study.unit
    first, last = time[training.event].min(), time.max()
    too_early = f"before the first event, at {first:g} {unit or ''}".rstrip()
    too_late = f"outside follow-up, which ends at {last:g} {unit or ''}".rstrip()
    try:
        horizons = sorted({float(text) for text in asked})
    except ValueError:
        raise MdocError(
            f"--horizons takes numbers in the table's unit of time, not {', '.join(asked)}"
        ) from None
    for horizon in horizons:
        if not first <= horizon <= last:
            why = too_early if horizon < first else too_late
            raise MdocError(f"{training.table.name}: the horizon {horizon:g} is {why}: change --horizons")
    if len(horizons) > 6:
        raise MdocError("--horizons takes at most 6 times")
    if not asked and unit:
        usual = [years * PER_YEAR[unit] for years in _YEARS]
        horizons = [horizon for horizon in usual if first <= horizon < last]
        dropped = {
            too_early: [at for at in usual if at < first],
            too_late: [at for at in usual if at >= last],
        }
        for why, times in dropped.items():
            if times:
                page.note(f"No risk is given at {', '.join(show_time(at, unit) for at in times)}: {why}.")
    if not horizons:
        quartiles = np.quantile(time[training.event], [0.25, 0.5, 0.75])
        horizons = sorted({float(np.clip(float(f"{quartile:.2g}"), first, last)) for quartile in quartiles})
        note = "The horizons are about the quartiles of the event times."
        page.note(note if unit else f"{note} Pass --unit to get years.")
    for horizon in horizons:
        if (followed := (time >= horizon).sum()) < 10:
            page.warn(
                f"The risk by {show_time(horizon, unit)} is rough: only {followed} of the training patients "
                "stayed in follow-up so long."
            )
    return tuple(horizons)
