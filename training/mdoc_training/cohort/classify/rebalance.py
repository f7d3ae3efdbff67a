"""Oversample or weight a rare outcome, in the training rows only. A made-up row never blends two levels."""

from dataclasses import dataclass

import numpy as np

from mdoc.stats.metrics import Bools, Floats
from mdoc_training.cohort.model.encoding import Encoding

IMBALANCES = {
    "none": "no rebalancing",
    "weights": "class weights",
    "random": "random oversampling",
    "smote": "SMOTE",
    "borderline": "Borderline-SMOTE",
    "svm-smote": "SVM-SMOTE",
    "adasyn": "ADASYN",
}
BALANCED = 0.4  # classes as even as this are not oversampled


@dataclass(frozen=True)
class Rebalanced:
    """The training rows after oversampling, or with their class weights."""

    features: Floats
    event: Bools
    weights: Floats | None = None
    fell_back: bool = False  # the method could make no rows, so plain SMOTE was used


def rebalance(method: str, encoding: Encoding, features: Floats, event: Bools, seed: int) -> Rebalanced:
    rarer = int(min(event.sum(), (~event).sum()))
    if method == "weights":
        return Rebalanced(features, event, 0.5 / np.where(event, event.mean(), 1 - event.mean()))
    if method == "none" or rarer >= BALANCED * len(event):
        return Rebalanced(features, event)
    from imblearn import over_sampling

    if method == "random":
        return Rebalanced(*over_sampling.RandomOverSampler(random_state=seed).fit_resample(features, event))
    near, around = min(5, rarer - 1), min(10, len(event) - 1)
    category = np.array([bool(predictor.levels) for predictor in encoding.predictors])
    if method == "smote" and category.any():
        centre = np.where(category, 0, encoding.typical)
        codes = (encoding.collapse(features) - centre) / encoding.scale
        if category.all():
            sampler = over_sampling.SMOTEN(k_neighbors=near, random_state=seed)
        else:
            sampler = over_sampling.SMOTENC(
                np.flatnonzero(category).tolist(), k_neighbors=near, random_state=seed
            )
        codes, more = sampler.fit_resample(codes, event)
        return Rebalanced(encoding.expand(codes * encoding.scale + centre), more)
    sampler = {
        "smote": over_sampling.SMOTE(k_neighbors=near),
        "borderline": over_sampling.BorderlineSMOTE(k_neighbors=near, m_neighbors=around),
        "svm-smote": over_sampling.SVMSMOTE(k_neighbors=near, m_neighbors=around),
        "adasyn": over_sampling.ADASYN(n_neighbors=near),
    }[method].set_params(random_state=seed)
    try:
        blends, more = sampler.fit_resample(features, event)
    except (ValueError, RuntimeError):  # how these three say that the classes have no border
        more = event
    if len(more) == len(event):
        plain = rebalance("smote", encoding, features, event, seed)
        return Rebalanced(plain.features, plain.event, fell_back=True)
    return Rebalanced(encoding.expand(encoding.collapse(blends)), more)
