"""SHAP values by sampling orders of the predictors (Strumbelj and Kononenko), for any model.

A category counts as one predictor, however many levels it has. A patient's values add up to their risk.
"""

from collections.abc import Callable

import numpy as np

from mdoc.stats.metrics import Floats

_BACKGROUND = 32  # patients
_CELLS = 4_000_000  # values that are built at a time, to bound memory


def make_background(complete: Floats) -> Floats:
    """Return made-up patients with each predictor's distribution, so that no real ones are saved."""
    quantiles = (np.arange(_BACKGROUND) + 0.5) / _BACKGROUND
    return np.random.default_rng(0).permuted(
        np.quantile(complete, quantiles, axis=0, method="nearest"), axis=0
    )


def shapley_values(
    risk: Callable[[Floats], Floats], patients: Floats, background: Floats, rounds: int = 1
) -> Floats:
    """Return each predictor's share of the gap between a patient's risk and the background's mean."""
    background = np.tile(background, (rounds, 1))
    walks, count = background.shape
    turn = np.random.default_rng(0).permuted(np.tile(np.arange(count), (walks, 1)), axis=1)
    turn[1::2] = count - 1 - turn[::2][: walks // 2]  # every other order is the last one reversed
    switched = turn[:, None, :] < np.arange(count + 1)[:, None]  # walk, step, predictor
    shares = []
    for batch in np.array_split(patients, min(len(patients), 1 + len(patients) * switched.size // _CELLS)):
        rows = np.where(switched, batch[:, None, None], background[:, None])
        changed = np.ones(rows.shape[:3], dtype=bool)
        changed[:, :, 1:] = (rows[:, :, 1:] != rows[:, :, :-1]).any(axis=3)  # most steps change nothing
        risks = risk(rows[changed])[changed.cumsum() - 1].reshape(changed.shape)
        shares.append(np.take_along_axis(np.diff(risks), turn[None], axis=2).mean(axis=1))
    return np.concatenate(shares)
