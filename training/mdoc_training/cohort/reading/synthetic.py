"""A synthetic cohort: the marginals of Adeoye et al. (2021), the hazard ratios of Li et al."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from mdoc_training.cohort.reading.lesions import PREDICTORS
from mdoc_training.cohort.reading.patients import SYNTHETIC

_GRADES = ("mild", "moderate", "severe")
# Li's red lesions are erosive ones here, and their "multiple sites" are three or more lesions.
HAZARD_RATIOS = {
    "lichenoid_subtype": (("erosive",), 2.391),
    "tongue": (("yes",), 4.722),
    "lesions": (("three or more",), 2.916),
    "dysplasia": (_GRADES, 4.210),
    "dysplasia_at_follow_up": (_GRADES, 11.850),
}
# Patients of 716, in the order of each predictor's codes.
_COUNTS = {
    "sex": (401, 315),
    "smokes_or_drinks": (469, 247),
    "habit_continued": (14, 167, 66),  # of those who smoke or drink
    "earlier_cancer": (21, 46, 23, 626),
    "hypertension": (505, 211),
    "diabetes": (605, 111),
    "hyperlipidaemia": (594, 122),
    "autoimmune_disease": (674, 42),
    "hepatitis": (69, 647),
    "lesion": (389, 327),
    "lichenoid_subtype": (100, 142, 85, 0),  # of lichenoid lesions
    "tongue": (471, 245),
    "buccal_or_labial": (309, 407),
    "retromolar": (690, 26),
    "gingiva": (628, 88),
    "palate": (693, 23),
    "lesions": (469, 210, 37),
    "ulcer": (488, 228),
    "induration": (669, 47),
    "treatment": (221, 195, 300),
    "recurrence": (179, 42, 0),  # after surgery
    "dysplasia": (641, 34, 27, 7, 7),
    "dysplasia_at_follow_up": (658, 11, 15, 24, 8),
}
_CANCERS = 76 / 716


def synthetic_cohort(patients: int, seed: int) -> tuple[list[str], list[tuple[object, ...]]]:
    """Return headers and rows. Predictors are independent, except where one applies only given another."""
    random = np.random.default_rng(seed)
    drawn: dict[str, NDArray[np.generic]] = {
        name: random.choice(list(PREDICTORS[name].values()), patients, p=np.divide(counts, sum(counts)))
        for name, counts in _COUNTS.items()
    }
    for name, given, value, otherwise in (
        ("habit_continued", "smokes_or_drinks", "yes", "not applicable"),
        ("lichenoid_subtype", "lesion", "lichenoid", "not applicable"),
        ("recurrence", "treatment", "surgery", "no surgery"),
    ):
        drawn[name] = np.where(drawn[given] == value, drawn[name], otherwise)
    times = random.choice([1, 2, 3, 4], patients, p=np.divide([30, 7, 4, 1], 42))
    drawn["recurrences"] = np.where(drawn["recurrence"] == "yes", times, 0)
    drawn["age"] = random.normal(58, 13.3, patients).clip(18, 89).round().astype(int)  # quartiles 49 and 67
    drawn["charlson_index"] = random.negative_binomial(1.02, 0.615, patients)  # mean 0.64, SD 1.02

    hazard = np.ones(patients)
    for name, (levels, ratio) in HAZARD_RATIOS.items():
        hazard[np.isin(drawn[name], levels)] *= ratio
    followed = 18 + 246 * random.beta(0.8, 1.7, patients)  # months: at least 18, and a few beyond 20 years
    rate = brentq(lambda rate: np.mean(-np.expm1(-rate * hazard * followed)) - _CANCERS, 0, 1)
    onset = random.exponential(1 / (rate * hazard))
    columns = {
        "patient": [f"SYNTHETIC-{number:05}" for number in range(1, patients + 1)],
        SYNTHETIC: ["yes"] * patients,
        **{name: drawn[name].tolist() for name in PREDICTORS},
        "months": np.minimum(onset, followed).round(1).tolist(),
        "cancer": (onset <= followed).astype(int).tolist(),
    }
    return list(columns), list(zip(*columns.values(), strict=True))
