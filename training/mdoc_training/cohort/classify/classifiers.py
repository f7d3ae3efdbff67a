"""The classifiers, each with the settings that a grid search tries. The first of them is its default."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from mdoc.stats.metrics import Bools, Floats
from mdoc_training.cohort.reading.study import Setting


def _xgboost() -> Any:
    from xgboost import XGBClassifier

    return XGBClassifier(n_estimators=80, learning_rate=0.08, min_child_weight=3, max_bin=64, n_jobs=1)


@dataclass(frozen=True)
class Classifier:
    """A kind of classifier: its name in reports, how to make one, and its grid of settings."""

    title: str
    make: Callable[[], Any] | None  # None for the two networks
    grid: Mapping[str, tuple[Setting, ...]] = field(default_factory=dict)


CLASSIFIERS = {
    "logistic": Classifier(
        "Logistic regression", partial(LogisticRegression, max_iter=500), {"C": (0.3, 0.03, 3.0)}
    ),
    "linear-svm": Classifier("Linear SVM", partial(LinearSVC, dual=False), {"C": (0.1, 0.01, 1.0)}),
    "rbf-svm": Classifier("RBF SVM", SVC, {"C": (1.0, 0.1)}),
    "tree": Classifier(
        "Decision tree", partial(DecisionTreeClassifier, min_samples_leaf=10), {"max_depth": (5, 3, 8)}
    ),
    "forest": Classifier("Random forest", RandomForestClassifier, {"min_samples_leaf": (5, 20)}),
    "boosting": Classifier("Gradient boosting", GradientBoostingClassifier, {"max_depth": (2, 3)}),
    "knn": Classifier("kNN", partial(KNeighborsClassifier, algorithm="brute"), {"n_neighbors": (15, 45)}),
    "lda": Classifier("LDA", partial(LinearDiscriminantAnalysis, solver="lsqr"), {"shrinkage": (0.05, 0.5)}),
    "mlp": Classifier(
        "MLP", partial(MLPClassifier, (64,), early_stopping=True), {"learning_rate_init": (0.01, 0.001)}
    ),
    "xgboost": Classifier("XGBoost", _xgboost, {"max_depth": (2, 4)}),
    "ann": Classifier("ANN", None, {"width": (10, 32)}),
    "sann": Classifier("SANN", None, {"width": (10, 32)}),
}
# Weights would move these two models' scores without reordering them, and calibration would undo it.
_UNWEIGHTED = ("knn", "lda")


def make_estimator(name: str, settings: Mapping[str, Setting], seed: int) -> Any:
    make = CLASSIFIERS[name].make
    assert make is not None
    estimator = make().set_params(**settings)
    return estimator if name in _UNWEIGHTED else estimator.set_params(random_state=seed)


def fit_classifier(
    name: str, settings: Mapping[str, Any], features: Floats, event: Bools, weights: Floats | None, seed: int
) -> Any:
    if CLASSIFIERS[name].make is None:
        from mdoc_training.cohort.classify.attention import fit_network  # torch is slow to import

        weights = np.ones(len(event)) if weights is None else weights
        return fit_network(features, event, weights, seed, name == "sann", **settings)
    estimator = make_estimator(name, settings, seed)
    if name == "knn":
        estimator.n_neighbors = min(estimator.n_neighbors, len(event) // 2)
    if name == "mlp" and min(event.sum(), (~event).sum()) < 20:
        estimator.early_stopping = False  # its tenth of the rows would hold too few events
    options = {} if weights is None or name in _UNWEIGHTED else {"sample_weight": weights}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a poor fit shows in its cross-validated AUC
        return estimator.fit(features, event.astype(int), **options)
