"""Find the columns that give the outcome away."""

import numpy as np

from mdoc.stats.metrics import Bools, Floats, auc
from mdoc_training.cohort.reading.columns import Predictor

# No fact known beforehand separates patients so well. One measurement of a biopsy can reach 0.97.
_NUMBER_AUC = 0.98
_CATEGORY_AUC = 0.95
_CORRELATION = 0.98  # with the time of the event
_UNUSUAL = 0.8  # an AUC or a correlation that is enough for a warning
_CHANCE = 1e-6  # a pattern less likely than this is no accident


def gives_away(predictor: Predictor, values: Floats, event: Bools, time: Floats) -> str | None:
    """Return how a column gives the outcome away, if it does."""
    least_auc = _CATEGORY_AUC if predictor.levels else _NUMBER_AUC
    if how := _predicts_strongly(predictor, values, event, time, least_auc, _CORRELATION):
        return how
    if event.all():
        return None
    known = ~np.isnan(values)
    if max(auc(event, known), auc(event, ~known)) >= _CATEGORY_AUC:
        return "it is filled in for one outcome only"
    # Look for values that only cases have, such as a cancer's stage that was recorded for most cancers.
    level = np.where(known, values + 1 if predictor.levels else 1, 0).astype(int)
    sizes, events = np.bincount(level), np.bincount(level, event)
    pure = ((events == sizes) & (sizes >= 3))[level]
    for marked in (pure, known):
        count = marked.sum()
        if event[marked].all() and 2 * count >= event.sum() and event.mean() ** count < _CHANCE:
            return "it has values that only patients with the outcome have"
    return None


def nearly_gives_away(predictor: Predictor, values: Floats, event: Bools, time: Floats) -> str | None:
    """Return the evidence, if a column predicts the outcome better than baseline facts usually do."""
    return _predicts_strongly(predictor, values, event, time, _UNUSUAL, _UNUSUAL)


def _predicts_strongly(
    predictor: Predictor,
    values: Floats,
    event: Bools,
    time: Floats,
    least_auc: float,
    least_correlation: float,
) -> str | None:
    """Return the evidence, if a column's AUC or its correlation with the event times reaches the limit."""
    known = ~np.isnan(values)
    timed = known & event
    if not predictor.levels and timed.sum() >= 10 and np.ptp(time[timed]) and np.ptp(values[timed]):
        from scipy.stats import spearmanr  # slow to import

        correlation = abs(spearmanr(values[timed], time[timed]).statistic)
        if correlation >= least_correlation:
            return f"correlation {correlation:.2f} with the time of the event"
    area = _auc_alone(predictor, values, event)
    return f"AUC {area:.2f} alone" if area >= least_auc else None


def _auc_alone(predictor: Predictor, values: Floats, event: Bools) -> float:
    """Return the AUC of this column by itself, or NaN if it has too many gaps or levels to tell."""
    known = ~np.isnan(values)
    if not predictor.levels:
        return 0.5 + abs(auc(event[known], values[known]) - 0.5) if known.mean() > 0.5 else np.nan
    level = np.where(known, values + 1, 0).astype(int)
    sizes, events = np.bincount(level), np.bincount(level, event)
    if len(sizes) > min(event.sum(), (~event).sum()):  # so many levels fit any outcome by chance
        return np.nan
    return auc(event, events[level] / sizes[level])
