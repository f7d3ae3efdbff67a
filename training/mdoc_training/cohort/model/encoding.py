"""Impute, one-hot encode and scale, with what was learned from the training rows alone."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mdoc.stats.metrics import Floats
from mdoc_training.cohort.reading.columns import Predictor
from mdoc_training.cohort.reading.patients import Cohort

IMPUTERS = {"mean": "mean or mode", "knn": "kNN imputation", "mice": "MICE"}
_DONORS = 5000  # rows that kNN imputation searches, so that its time does not grow with their square


@dataclass(frozen=True)
class Encoding:
    """Turns a cohort's values into a model's features.

    Values have a column for each predictor. Features have a column for each level of a category, and a single
    one for a number or a category of two levels.
    """

    predictors: tuple[Predictor, ...]
    typical: Floats  # the mean of a number, the mode of a category
    scale: Floats
    imputer: Any = None  # scikit-learn's, fitted to features. With None, a gap gets the typical value

    @classmethod
    def fit(cls, predictors: tuple[Predictor, ...], values: Floats, method: str = "mean") -> Self:
        typical, scale = np.zeros(len(predictors)), np.ones(len(predictors))
        for i, predictor in enumerate(predictors):
            known = values[~np.isnan(values[:, i]), i]
            if known.size and predictor.levels:
                typical[i] = np.bincount(known.astype(int)).argmax()
            elif known.size:
                typical[i], scale[i] = known.mean(), known.std() if np.ptp(known) else 1
        encoding = cls(predictors, typical, scale)
        if method == "mean":
            return encoding
        from sklearn.experimental import enable_iterative_imputer  # noqa: F401
        from sklearn.impute import IterativeImputer, KNNImputer

        imputer = IterativeImputer(max_iter=4, skip_complete=True, keep_empty_features=True, random_state=0)
        if method == "knn":
            imputer = KNNImputer(keep_empty_features=True)
            if len(values) > _DONORS:
                values = np.random.default_rng(0).choice(values, _DONORS, replace=False)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Early stopping criterion")  # four rounds, by design
            return replace(encoding, imputer=imputer.fit(encoding.expand(values)))

    @cached_property
    def spans(self) -> list[range]:
        """The feature columns of each predictor."""
        widths = [len(p.levels) if len(p.levels) > 2 else 1 for p in self.predictors]
        return [range(end - width, end) for width, end in zip(widths, np.cumsum(widths), strict=True)]

    def expand(self, values: Floats) -> Floats:
        """Return the one-hot encoded and scaled features. Missing values stay NaN."""
        features = np.empty((len(values), self.spans[-1].stop))
        for i, (predictor, span) in enumerate(zip(self.predictors, self.spans, strict=True)):
            column = values[:, i, None]
            if len(span) > 1:
                column = np.where(np.isnan(column), np.nan, column == np.arange(len(span)))
            elif not predictor.levels:
                column = ((column - self.typical[i]) / self.scale[i]).clip(-1e6, 1e6)  # within float32
            features[:, span.start : span.stop] = column
        return features

    def collapse(self, features: Floats) -> Floats:
        """Undo `expand`. A blend of levels, as from an imputer, becomes the strongest level."""
        values = np.empty((len(features), len(self.predictors)))
        for i, (predictor, span) in enumerate(zip(self.predictors, self.spans, strict=True)):
            if len(span) > 1:
                values[:, i] = features[:, span].argmax(axis=1)
            elif predictor.levels:
                values[:, i] = features[:, span.start] > 0.5
            else:
                values[:, i] = features[:, span.start] * self.scale[i] + self.typical[i]
        return values

    def impute(self, values: Floats) -> Floats:
        gaps = np.isnan(values)
        complete = np.where(gaps, self.typical, values)
        if self.imputer is not None and (rows := gaps.any(axis=1)).any():
            guesses = self.collapse(self.imputer.transform(self.expand(values[rows])))
            complete[rows] = np.where(gaps[rows], guesses, values[rows])
        return complete

    def features(self, values: Floats) -> Floats:
        return self.expand(self.impute(values))

    def features_of(self, cohort: Cohort) -> Floats:
        """Return the features of a cohort, which may have more predictors than this encoding uses."""
        return self.features(cohort.values_of(self.predictors))
