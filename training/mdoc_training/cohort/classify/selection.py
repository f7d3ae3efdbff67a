"""Select predictors from the training rows, before oversampling. A category's levels stay or go together."""

import warnings
from itertools import compress
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression

from mdoc.errors import MdocError
from mdoc.stats.metrics import Floats
from mdoc_training.cohort.model.encoding import Encoding
from mdoc_training.cohort.reading.columns import headers
from mdoc_training.cohort.reading.patients import Cohort

SELECTIONS = {"all": "all predictors", "boruta": "Boruta", "sffs": "SFFS"}
_MOST = 15  # predictors that SFFS goes up to


def select(method: str, cohort: Cohort, seed: int) -> frozenset[str]:
    """Return the names that one of SELECTIONS chooses, or those of a subset in the study file."""
    if method not in SELECTIONS:
        named = headers(cohort.table, cohort.study.subsets[method])
        if named.isdisjoint(cohort.names):
            raise MdocError(
                f"no column of the subset {method} is among the predictors: change the study file"
            )
        return frozenset(named)
    if method == "all" or len(cohort.names) == 1:
        return frozenset(cohort.names)
    encoding = Encoding.fit(cohort.predictors, cohort.values)
    return frozenset((_boruta if method == "boruta" else _sffs)(cohort, encoding, seed))


def _boruta(cohort: Cohort, encoding: Encoding, seed: int) -> list[str]:
    from boruta import BorutaPy

    forest = RandomForestClassifier(max_depth=4, min_samples_leaf=10, class_weight="balanced")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # it takes medians of empty lists
        boruta = BorutaPy(forest, n_estimators=30, max_iter=16, random_state=seed)
        boruta.fit(encoding.impute(cohort.values), cohort.event)
    chosen = boruta.support_ | boruta.support_weak_
    return list(compress(cohort.names, chosen if chosen.any() else boruta.ranking_ == boruta.ranking_.min()))


def _minus_aic(fitted: Any, features: Floats, event: Floats) -> float:
    error = np.mean(np.square(features @ fitted.coef_ + fitted.intercept_ - event))
    return float(-len(event) * np.log(error + 1e-12) - 2 * fitted.rank_)


def _sffs(cohort: Cohort, encoding: Encoding, seed: int) -> list[str]:
    """Floating forward selection, by the AIC of a linear discriminant: one least-squares fit a subset."""
    from mlxtend.feature_selection import SequentialFeatureSelector

    search = SequentialFeatureSelector(
        LinearRegression(),
        k_features=(1, min(_MOST, len(cohort.names))),
        floating=True,
        scoring=_minus_aic,
        cv=0,
        feature_groups=[list(span) for span in encoding.spans],
    ).fit(encoding.features(cohort.values), cohort.event.astype(float))
    return list(compress(cohort.names, [span.start in search.k_feature_idx_ for span in encoding.spans]))
