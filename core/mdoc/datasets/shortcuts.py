"""Traits such as photo size or camera that predict the label. A network learns them, and fails elsewhere."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from mdoc.datasets.inspection import RowInspection
from mdoc.datasets.manifest import DatasetProblem

_AUC = 0.7
# How far above chance an AUC must be. It is strict because several traits are tried.
_STANDARD_ERRORS = 3
CLOSENESS = "framing (the share of the photo that is mucosa)"


def shortcut_warnings(shortcuts: Mapping[str, float]) -> Iterator[DatasetProblem]:
    remedy = "a model may learn that and not the tissue, so photograph every class alike"
    for trait, auc in shortcuts.items():
        text = f"{trait} alone predicts the label (AUC {max(auc, 1 - auc):.2f}): {remedy}"
        yield DatasetProblem((), text, is_error=False)


def find_shortcuts(inspections: Sequence[RowInspection]) -> dict[str, float]:
    """Return the AUC of each trait that predicts the label. Under 0.5, sites to refer have less of it."""
    seen = [found for found in inspections if found.photos and found.row.label]
    refers = np.array([found.row.refers for found in seen], dtype=bool)
    photos = [next(iter(found.photos.values())) for found in seen]
    coverage = [next(iter(found.coverage.values()), np.nan) for found in seen]
    traits = {
        "photo size": [photo.size[0] * photo.size[1] for photo in photos],
        "framing (width to height)": [photo.size[0] / photo.size[1] for photo in photos],
        CLOSENESS: coverage,
        "the camera": _referral_rates([photo.camera for photo in photos], refers.tolist()),
        "having a mask": [bool(found.row.wl_mask or found.row.af_mask) for found in seen],
        "having both photos": [len(found.photos) for found in seen],
    }
    aucs = {
        trait: _significant_auc(np.array(values, dtype=float), refers) for trait, values in traits.items()
    }
    return {trait: auc for trait, auc in aucs.items() if auc is not None}


def _significant_auc(values: NDArray[np.float64], refers: NDArray[np.bool_]) -> float | None:
    """Return the AUC, or None if it is near chance. Its variance is Mann and Whitney's, with ties."""
    known = np.isfinite(values)
    cases, controls = values[known & refers], np.sort(values[known & ~refers])
    if not (len(cases) and len(controls)):
        return None
    wins = sum(np.searchsorted(controls, cases, side).mean() for side in ("left", "right")) / 2
    auc = float(wins / len(controls))
    _, ties = np.unique(values[known], return_counts=True)
    variance = (1 - np.sum((ties / ties.sum()) ** 3)) * known.sum() / (12 * len(cases) * len(controls))
    strength = max(auc, 1 - auc)
    return auc if strength >= _AUC and strength - 0.5 >= _STANDARD_ERRORS * np.sqrt(variance) else None


def _referral_rates(kinds: Sequence[str], refers: Sequence[bool]) -> list[float]:
    """Return the referral rate of each photo's kind. Rare kinds are pooled, or they would overfit."""
    counts = Counter(kinds)
    pooled = [kind if counts[kind] >= 8 else None for kind in kinds]
    sizes, referred = Counter(pooled), Counter(k for k, refer in zip(pooled, refers, strict=True) if refer)
    return [referred[kind] / sizes[kind] for kind in pooled]
