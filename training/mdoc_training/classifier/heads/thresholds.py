"""The three thresholds of a head, from photos that its fits did not learn from."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import expit, stdtrit

from mdoc.datasets.manifest import Row
from mdoc.scoring.decision import Thresholds
from mdoc.stats.metrics import Floats, threshold_for_sensitivity, youden_threshold

SENSITIVITY = 0.96  # of what is not cleared: every kind of lesion, under changes of camera and framing
SPECIFICITY = 0.96  # of what is not referred
# An exam has ten photos or more, and another clinic's score higher, so the bar is well over 99 in 100. It is
# higher still for the branches alone, whose scores drift further from one clinic to the next.
SCREENING_SPECIFICITY = 0.997
SMALL_SCREENING_SPECIFICITY = 0.999
_SMALLEST_POPULATION = 30  # healthy photos, for a population to be held to the specificities by itself


def set_thresholds(
    log_odds: Mapping[int, Floats], rows: Mapping[int, Row], robust: bool, large: bool = False
) -> Thresholds:
    """`log_odds` holds those of each view of each row, by the row's number."""
    cases = [views for number, views in log_odds.items() if rows[number].refers]
    healthy = {number: views for number, views in log_odds.items() if not rows[number].refers}
    populations = [
        own
        for name in {rows[number].population for number in healthy}
        if len(own := [v for n, v in healthy.items() if rows[n].population == name]) >= _SMALLEST_POPULATION
    ]

    # Many easy photos from one source must not hide those from another.
    groups = [np.array(group) for group in (list(healthy.values()), *populations)]
    cautious = clearing_limit(np.array(cases))
    if robust:
        specific = float(expit(max(np.quantile(group, SPECIFICITY, method="higher") for group in groups)))
        cautious, refer = sorted((cautious, specific))  # where the labels separate, the gap is `uncertain`
    else:
        truth = np.repeat([True, False], [np.size(cases), np.size(list(healthy.values()))])
        refer = min(1, youden_threshold(truth, expit(np.ravel([*cases, *healthy.values()]))))
    share = SCREENING_SPECIFICITY if large else SMALL_SCREENING_SPECIFICITY
    screening = max(refer, *(float(expit(-_lower_limit(-group, share))) for group in groups))
    return Thresholds(no_referral=min(cautious, refer, 0.5), refer=refer, screening=screening)


def for_last_fit(thresholds: Thresholds, learned_cases: Floats) -> Thresholds:
    """For a fit that gives these log-odds to the photos to refer that it learned from.

    Those should score higher than any fold's unseen photos. After a short training they may not, since each
    fit then stands somewhere else, and the folds' threshold would clear them.
    """
    limit = min(thresholds.no_referral, clearing_limit(learned_cases[:, None]))
    return thresholds.model_copy(update={"no_referral": limit})


def clearing_limit(cases: Floats) -> float:
    """The score that SENSITIVITY of further photos to refer should reach. `cases` is photos x views."""
    return float(expit(_lower_limit(cases, SENSITIVITY)))


def _lower_limit(log_odds: Floats, share: float) -> float:
    """What `share` of further photos should reach, from the log-odds of some, as photos x views."""
    photos, values = len(log_odds), log_odds.ravel()
    limit = threshold_for_sensitivity(np.ones(len(values)), values, share)
    if photos * (1 - share) < 1:  # too few to have shown that tail: Student's prediction limit
        reach = stdtrit(photos - 1, share) * math.sqrt(1 + 1 / photos)
        limit = min(limit, values.mean() - reach * values.std(ddof=1))
    return float(limit)
