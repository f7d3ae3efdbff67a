"""A head's three thresholds, set on the out-of-fold photos."""

import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from scipy.special import expit, stdtrit

from mdoc.datasets.manifest import Row
from mdoc.scoring.decision import Thresholds
from mdoc.stats.metrics import Floats, threshold_for_sensitivity, youden_threshold

SENSITIVITY = 0.96  # the share of lesions' views that must not be cleared
SPECIFICITY = 0.96  # the share of healthy views that must not be referred
# An exam has ten photos or more, and another clinic's photos score higher, so this is well over 99%. It is
# higher still for the branches alone, whose scores drift further from one clinic to the next.
SCREENING_SPECIFICITY = 0.997
SMALL_SCREENING_SPECIFICITY = 0.999
_SMALLEST_POPULATION = 30  # a population with this many healthy photos must meet the specificities itself


def set_thresholds(
    log_odds: Mapping[int, Floats], rows: Mapping[int, Row], robust: bool, large: bool = False
) -> Thresholds:
    """Return the thresholds. `log_odds` holds those of each view of each row, by row number."""
    cases = [views for number, views in log_odds.items() if rows[number].refers]
    healthy = {number: views for number, views in log_odds.items() if not rows[number].refers}
    by_population = defaultdict(list)
    for number, views in healthy.items():
        by_population[rows[number].population].append(views)
    populations = [own for own in by_population.values() if len(own) >= _SMALLEST_POPULATION]

    # Many easy photos from one source must not hide those from another.
    groups = [np.array(group) for group in (list(healthy.values()), *populations)]
    sensitive = clearing_limit(np.array(cases))
    if robust:
        specific = float(expit(max(np.quantile(group, SPECIFICITY, method="higher") for group in groups)))
        sensitive, refer = sorted((sensitive, specific))  # where the labels separate, the gap is `uncertain`
    else:
        truth = np.repeat([True, False], [np.size(cases), np.size(list(healthy.values()))])
        refer = min(1, youden_threshold(truth, expit(np.ravel([*cases, *healthy.values()]))))
    share = SCREENING_SPECIFICITY if large else SMALL_SCREENING_SPECIFICITY
    screening = max(refer, *(float(expit(-_lower_limit(-group, share))) for group in groups))
    return Thresholds(no_referral=min(sensitive, refer, 0.5), refer=refer, screening=screening)


def for_last_fit(thresholds: Thresholds, learned_cases: Floats) -> Thresholds:
    """Lower `no_referral` if the final fit would clear too many of the lesions that it was trained on.

    `learned_cases` are their log-odds, which should be higher than those of any fold's unseen lesions. After
    a short training they may not be, because each fit has then stopped at another point.
    """
    limit = min(thresholds.no_referral, clearing_limit(learned_cases[:, None]))
    return thresholds.model_copy(update={"no_referral": limit})


def clearing_limit(cases: Floats) -> float:
    """Return the score that SENSITIVITY of new lesions should reach, from log-odds as photos x views."""
    return float(expit(_lower_limit(cases, SENSITIVITY)))


def _lower_limit(log_odds: Floats, share: float) -> float:
    """Return the log-odds that `share` of new photos should reach. `log_odds` is photos x views."""
    photos, values = len(log_odds), log_odds.ravel()
    limit = threshold_for_sensitivity(np.ones(len(values)), values, share)
    if photos * (1 - share) < 1:  # too few photos to show that tail, so use Student's prediction limit
        margin = stdtrit(photos - 1, share) * math.sqrt(1 + 1 / photos)
        limit = min(limit, values.mean() - margin * values.std(ddof=1))
    return float(limit)
