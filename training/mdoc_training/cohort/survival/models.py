"""The five survival models, and their comparison on the training rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from mdoc.errors import MdocError
from mdoc.stats.metrics import Bools, Floats, Ints
from mdoc_training.cohort.model.curves import SurvivalCurves, SurvivalKind
from mdoc_training.cohort.model.encoding import IMPUTERS, Encoding
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reading.study import Setting, check_choices
from mdoc_training.cohort.survival.cox import RiskSets, fit_cox
from mdoc_training.cohort.survival.incidence import times_without_competing
from mdoc_training.cohort.survival.intervals import Intervals
from mdoc_training.cohort.survival.measures import SurvivalScores, score

Fit = Callable[[Cohort], tuple[Encoding, SurvivalCurves]]
TITLES: dict[SurvivalKind, str] = {
    "cox": "Cox",
    "forest": "Random survival forest",
    "deepsurv": "DeepSurv",
    "coxtime": "Cox-Time",
    "deephit": "DeepHit",
}
# What a study's grid may set. Its "forest" is the classifier's too, so the survival forest has another name.
SETTINGS = {"cox": ["penalty"], "survival-forest": ["trees", "leaf"]}
SETTINGS |= {name: ["layers", "width"] for name in ("deepsurv", "coxtime", "deephit")}


@dataclass(frozen=True)
class Candidate:
    """A survival model to try, with its settings."""

    kind: SurvivalKind
    settings: tuple[tuple[str, Setting], ...] = ()
    imputer: str = "mean"

    def __str__(self) -> str:
        settings = ", ".join(f"{name} {value}" for name, value in self.settings)
        title = f"{TITLES[self.kind]} ({settings})" if settings else TITLES[self.kind]
        return title if self.imputer == "mean" else f"{title}, {IMPUTERS[self.imputer]}"


def candidates(
    names: Sequence[str], grids: Mapping[str, Mapping[str, Sequence[Setting]]], imputer: str
) -> list[Candidate]:
    """Return each named model at each combination of the settings in the study file's grids."""
    check_choices("model", names or [""], TITLES)
    found = []
    for kind in (kind for kind in TITLES if kind in names):
        key = "survival-forest" if kind == "forest" else kind
        grid = grids.get(key, {})
        check_choices(f"setting of {key}", grid, SETTINGS[key])
        allowed = int | float if kind == "cox" else int
        if not all(all(isinstance(v, allowed) and float(v) > 0 for v in values) for values in grid.values()):
            raise MdocError(
                f"the study's grid for {key} needs positive numbers, and whole ones except for penalty"
            )
        found += [
            Candidate(kind, tuple(zip(grid, values, strict=True)), imputer)
            for values in product(*grid.values())
        ]
    return found


def _cox(features: Floats, cohort: Cohort, penalty: float = 1.0) -> SurvivalCurves:
    """The light ridge penalty keeps the fit finite with collinear columns and rare categories."""
    risk_sets = RiskSets(cohort.time, cohort.event, cohort.competing)
    coefficients = fit_cox(risk_sets, features, penalty).coefficients
    return SurvivalCurves(
        "cox", coefficients, *risk_sets.baseline(features @ coefficients), float(cohort.time.max())
    )


def _forest(
    features: Floats, time: Floats, event: Bools, seed: int, trees: int = 100, leaf: int = 15
) -> SurvivalCurves:
    """Fit a random survival forest to 30 intervals. On exact times its curves would fill the memory."""
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv

    intervals = Intervals.of(time, event, 30)
    forest = RandomSurvivalForest(
        trees, min_samples_leaf=leaf, max_samples=min(len(time), 3000), random_state=seed
    )
    forest.fit(features, Surv.from_arrays(event, intervals.reached))
    return SurvivalCurves("forest", forest, intervals.ends, np.empty(0), float(time.max()))


def fit_curves(candidate: Candidate, cohort: Cohort, seed: int) -> tuple[Encoding, SurvivalCurves]:
    encoding = Encoding.fit(cohort.predictors, cohort.values, candidate.imputer)
    features = encoding.features(cohort.values)
    settings: dict[str, Any] = dict(candidate.settings)
    if candidate.kind == "cox":
        return encoding, _cox(features, cohort, **settings)
    data = features, times_without_competing(cohort.time, cohort.event, cohort.competing, seed), cohort.event
    if candidate.kind == "forest":
        return encoding, _forest(*data, seed, **settings)
    from mdoc_training.cohort.survival.deep import fit_deep  # torch is slow to import

    return encoding, fit_deep(candidate.kind, *data, seed, **settings)


def _fold(fit: Fit, training: Cohort, test: Cohort) -> SurvivalScores:
    if training.event.sum() < 2:
        raise MdocError(
            f"{training.table.name}: nearly all patients with {training.outcome} are in one group, which "
            "leaves a training fold too few: group by a finer column"
        )
    return score(*fit(training), test)


def cross_validate(fits: Sequence[Fit], training: Cohort, folds: Ints) -> list[list[SurvivalScores]]:
    """Return the scores of each way of fitting, in the folds that have events to rank."""
    no_cells, count = training.without_cells(), folds.max() + 1
    parts = [(no_cells.rows(folds != fold), no_cells.rows(folds == fold)) for fold in range(count)]
    scores = Parallel(n_jobs=-1)(delayed(_fold)(fit, *part) for fit in fits for part in parts)
    usable = [
        [s for s in scores[i : i + count] if not np.isnan(s.c_index)] for i in range(0, len(scores), count)
    ]
    if not all(usable):
        raise MdocError(
            f"{training.table.name}: no patient is followed past an event, so none can be ranked: check "
            "--time"
        )
    return usable


@dataclass(frozen=True)
class ComparedModel:
    """A candidate with its cross-validated scores, and its fit to all training rows."""

    candidate: Candidate
    folds: list[SurvivalScores]  # of those that have events to rank
    encoding: Encoding  # fitted, like the curves, to all training rows
    curves: SurvivalCurves


def choose(ranked: Sequence[ComparedModel]) -> ComparedModel:
    """Return the best model, or Cox if that is within a standard error: a simple model holds up better."""
    best = np.array([scores.c_index for scores in ranked[0].folds])
    error = best.std(ddof=1) / np.sqrt(len(best)) if len(best) > 1 else np.inf
    for entry in ranked:
        if entry.candidate.kind == "cox" and np.mean([s.c_index for s in entry.folds]) >= best.mean() - error:
            return entry
    return ranked[0]


def compare(tried: Sequence[Candidate], training: Cohort, folds: Ints, seed: int) -> list[ComparedModel]:
    """Return each kind of model at its best settings, best cross-validated c-index first."""
    scores = cross_validate([partial(fit_curves, c, seed=seed) for c in tried], training, folds)
    usable, no_cells = dict(zip(tried, scores, strict=True)), training.without_cells()
    best: dict[SurvivalKind, Candidate] = {}
    for candidate in sorted(tried, key=lambda c: -np.mean([s.c_index for s in usable[c]])):
        best.setdefault(candidate.kind, candidate)
    fits = Parallel(n_jobs=-1)(delayed(fit_curves)(candidate, no_cells, seed) for candidate in best.values())
    return [
        ComparedModel(candidate, usable[candidate], *fit)
        for candidate, fit in zip(best.values(), fits, strict=True)
    ]
