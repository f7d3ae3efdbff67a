"""Nested cross-validation, in which no fit is made twice.

The folds form at most five blocks. Each block is scored by a recipe, a calibration and a threshold that
were chosen without it. A fit that leaves out blocks a and b serves both a's choice and b's, so the nesting
costs ten more fits a recipe.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression

from mdoc.errors import MdocError
from mdoc.stats.metrics import Bools, Floats, Ints, auc, youden_threshold
from mdoc_training.cohort.classify.classifiers import fit_classifier
from mdoc_training.cohort.classify.plans import ClassifierRecipe, Plan
from mdoc_training.cohort.classify.rebalance import IMBALANCES, Rebalanced, rebalance
from mdoc_training.cohort.classify.selection import select
from mdoc_training.cohort.model.calibrated import CalibratedClassifier, raw_score
from mdoc_training.cohort.model.encoding import Encoding
from mdoc_training.cohort.reading.patients import Cohort

LeftOut = frozenset[int]  # the folds that a fit leaves out
_BLOCKS = 5


@dataclass
class Fitter:
    """Fits recipes to one set of training rows, and caches the selections and encodings that they share."""

    cohort: Cohort
    seed: int
    selected: dict[str, frozenset[str]] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)
    _encoded: dict[tuple[frozenset[str], str], tuple[Encoding, Floats]] = field(default_factory=dict)
    _rebalanced: dict[tuple[frozenset[str], str, str], Rebalanced] = field(default_factory=dict)

    def fit(self, recipe: ClassifierRecipe) -> tuple[Encoding, Any]:
        cohort, event = self.cohort, self.cohort.event
        if min(event.sum(), (~event).sum()) < 2:
            raise MdocError(
                f"{cohort.table.name}: nearly all patients with (or without) {cohort.outcome} are in one or "
                "two groups, which leaves a training fold too few: group by a finer column"
            )
        if recipe.selection not in self.selected:
            self.selected[recipe.selection] = select(recipe.selection, cohort, self.seed)
        key = (self.selected[recipe.selection], recipe.imputer)
        if key not in self._encoded:
            part = cohort.with_predictors(key[0])
            encoding = Encoding.fit(part.predictors, part.values, recipe.imputer)
            self._encoded[key] = encoding, encoding.features(part.values)
        encoding, features = self._encoded[key]
        if (*key, recipe.imbalance) not in self._rebalanced:
            self._rebalanced[*key, recipe.imbalance] = rebalance(
                recipe.imbalance, encoding, features, event, self.seed
            )
        rows = self._rebalanced[*key, recipe.imbalance]
        if rows.fell_back:
            self.notes.add(
                f"{IMBALANCES[recipe.imbalance]} could make no rows in some folds, so SMOTE was used there."
            )
        settings = dict(recipe.settings)
        try:
            return encoding, fit_classifier(
                recipe.model, settings, rows.features, rows.event, rows.weights, self.seed
            )
        except (ValueError, TypeError) as error:
            if recipe.model not in cohort.study.grid:
                raise
            raise MdocError(f"the study's grid for {recipe.model}: {str(error).splitlines()[0]}") from None


def _score(
    fitter: Fitter, held_out: Floats, recipes: Sequence[ClassifierRecipe]
) -> tuple[list[Floats], dict[str, frozenset[str]], set[str]]:
    features: dict[int, Floats] = {}
    scores = []
    for recipe in recipes:
        encoding, estimator = fitter.fit(recipe)
        if id(encoding) not in features:
            used = [predictor in encoding.predictors for predictor in fitter.cohort.predictors]
            features[id(encoding)] = encoding.features(held_out[:, used])
        scores.append(raw_score(estimator, features[id(encoding)]))
    return scores, fitter.selected, fitter.notes


def calibrate(event: Bools, score: Floats, estimator: Any = None) -> CalibratedClassifier:
    """Fit Platt's scaling and Youden's threshold to the scores of patients whom the model had not seen."""
    centre, spread = score.mean(), score.std() or 1.0
    line = LogisticRegression().fit((score[:, None] - centre) / spread, event)
    slope, intercept = line.coef_.item(), line.intercept_.item()
    if slope < 1e-3:  # a model with no skill gives everyone the prevalence, rather than a reversed ranking
        slope, intercept = 1e-3, np.log(event.mean() / (1 - event.mean()))
    scaling = CalibratedClassifier(estimator, slope / spread, float(intercept - centre * slope / spread), 0.5)
    return replace(scaling, threshold=youden_threshold(event, scaling.risk_of_score(score)))


class CrossValidation:
    """The scores of recipes on the folds that they were not fitted on."""

    def __init__(self, cohort: Cohort, folds: Ints, seed: int) -> None:
        self.cohort, self.folds, self.seed = cohort, folds, seed
        self.single = [LeftOut([fold]) for fold in range(folds.max() + 1)]
        self.notes: set[str] = set()
        self._held_out = cache(lambda split: np.isin(folds, list(split)))
        self._scores: dict[tuple[LeftOut, ClassifierRecipe], Floats] = {}
        self._selected: dict[LeftOut, dict[str, frozenset[str]]] = defaultdict(dict)

    def run(self, wanted: Iterable[tuple[LeftOut, ClassifierRecipe]]) -> None:
        """Make those of the wanted fits that are not yet cached, with a parallel job for each split."""
        jobs: dict[LeftOut, list[ClassifierRecipe]] = defaultdict(list)
        for split, recipe in dict.fromkeys(wanted):
            if (split, recipe) not in self._scores:
                jobs[split].append(recipe)
        cohort = self.cohort.without_cells()
        results = Parallel(n_jobs=-1)(
            delayed(_score)(
                Fitter(cohort.rows(~self._held_out(split)), self.seed, self._selected[split]),
                cohort.values[self._held_out(split)],
                recipes,
            )
            for split, recipes in jobs.items()
        )
        for (split, recipes), (scores, selected, notes) in zip(jobs.items(), results, strict=True):
            self._scores.update(
                {(split, recipe): score for recipe, score in zip(recipes, scores, strict=True)}
            )
            self._selected[split] = selected
            self.notes |= notes

    def scores(self, recipe: ClassifierRecipe, splits: Iterable[LeftOut] | None = None) -> Floats:
        """Return each row's score from the fit among `splits` that left it out."""
        scores = np.full(len(self.folds), np.nan)
        for split in splits or self.single:
            scores[self._held_out(split)] = self._scores[split, recipe]
        return scores

    def final(self, recipe: ClassifierRecipe) -> tuple[Encoding, CalibratedClassifier]:
        """Return the recipe fitted to all rows, and calibrated on its cross-validated scores."""
        self.run((split, recipe) for split in self.single)
        encoding, estimator = Fitter(self.cohort, self.seed).fit(recipe)
        return encoding, calibrate(self.cohort.event, self.scores(recipe), estimator)


@dataclass(frozen=True)
class SearchResult:
    """The recipe that a search chose, and each row's risk from nested cross-validation."""

    chosen: ClassifierRecipe
    scores: Mapping[ClassifierRecipe, Floats]  # of every recipe that was compared on all rows
    winners: Sequence[ClassifierRecipe]  # chosen without each block in turn
    risk: Floats  # from a model, calibration and threshold that the row had no part in
    positive: Bools


def search(validation: CrossValidation, plan: Plan, progress: Callable[[str], None]) -> SearchResult:
    """Run the plan on all rows to choose a recipe, and again without each block to test that choice."""
    event, study = validation.cohort.event, validation.cohort.study
    count = len(validation.single)
    blocks = [LeftOut(range(start, count, _BLOCKS)) for start in range(min(count, _BLOCKS))]
    # Each choice is made from some fits, on some rows. The last one, on all rows, picks the model to save.
    splits = [[block | other for other in blocks if other != block] for block in blocks] + [validation.single]
    rows = [~np.isin(validation.folds, list(block)) for block in blocks] + [np.ones(len(event), dtype=bool)]
    best = [ClassifierRecipe()] * len(splits)
    compared: list[ClassifierRecipe] = []
    for number, stage in enumerate(plan.stages, 1):
        options = [list(stage.recipes(recipe, study)) for recipe in best]
        progress(f"Stage {number} of {len(plan.stages)}: {len(options[-1])} models on {count} folds, nested")
        validation.run(
            (s, r) for fits, recipes in zip(splits, options, strict=True) for s in fits for r in recipes
        )
        for i, recipes in enumerate(options):
            areas = [auc(event[rows[i]], validation.scores(recipe, splits[i])[rows[i]]) for recipe in recipes]
            best[i] = recipes[int(np.argmax(areas))]
        compared += options[-1]

    outer = [[LeftOut([fold]) for fold in block] for block in blocks]
    validation.run((split, best[i]) for i, fits in enumerate(outer) for split in fits)
    risk, positive = np.empty(len(event)), np.empty(len(event), dtype=bool)
    for i, fits in enumerate(outer):
        scaling = calibrate(event[rows[i]], validation.scores(best[i], splits[i])[rows[i]])
        risk[~rows[i]] = scaling.risk_of_score(validation.scores(best[i], fits)[~rows[i]])
        positive[~rows[i]] = risk[~rows[i]] >= scaling.threshold
    return SearchResult(
        best[-1], {recipe: validation.scores(recipe) for recipe in compared}, best[:-1], risk, positive
    )
