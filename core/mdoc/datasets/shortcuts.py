"""Ways to tell the label without looking at the tissue. A network finds them, and fails where they end."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mdoc.datasets.inspection import Inspection
from mdoc.datasets.manifest import Problem

_AUC = 0.7
# Above chance: several traits are tried, and a false alarm would teach users to ignore it.
_STANDARD_ERRORS = 3
_CLOSENESS = "framing (the share of the photo that is mucosa)"


def shortcut_warnings(shortcuts: Mapping[str, float]) -> Iterator[Problem]:
    remedy = "a model may learn that and not the tissue, so photograph every class alike"
    for trait, auc in shortcuts.items():
        yield Problem(
            (), f"{trait} alone predicts the label (AUC {max(auc, 1 - auc):.2f}): {remedy}", spoils=False
        )


def lesions_are_closer(shortcuts: Mapping[str, float]) -> bool:
    return shortcuts.get(_CLOSENESS, 0.5) > 0.5


def find_shortcuts(inspections: Sequence[Inspection]) -> Iterator[tuple[str, float]]:
    """Each telling trait with its AUC, which is under 0.5 where the sites to refer have less of it."""
    seen = [found for found in inspections if found.photos and found.row.label]
    refers = np.array([found.row.refers for found in seen], dtype=bool)
    photos = [next(iter(found.photos.values())) for found in seen]
    coverage = [next(iter(found.coverage.values()), np.nan) for found in seen]
    traits = {
        "photo size": [photo.size[0] * photo.size[1] for photo in photos],
        "framing (width to height)": [photo.size[0] / photo.size[1] for photo in photos],
        _CLOSENESS: coverage,
        "the camera": _referral_rates([photo.camera for photo in photos], refers.tolist()),
        "having a mask": [bool(found.row.wl_mask or found.row.af_mask) for found in seen],
        "having both photos": [len(found.photos) for found in seen],
    }
    for trait, listed in traits.items():
        values = np.array(listed, dtype=float)
        known = np.isfinite(values)
        cases, controls = values[known & refers], np.sort(values[known & ~refers])
        if not (len(cases) and len(controls)):
            continue
        wins = sum(np.searchsorted(controls, cases, side).mean() for side in ("left", "right")) / 2
        auc = 0.5 + abs(wins / len(controls) - 0.5)
        _, ties = np.unique(values[known], return_counts=True)
        variance = (1 - np.sum((ties / ties.sum()) ** 3)) * known.sum() / (12 * len(cases) * len(controls))
        if auc >= _AUC and auc - 0.5 >= _STANDARD_ERRORS * np.sqrt(variance):
            yield trait, float(wins / len(controls))


def _referral_rates(kinds: Sequence[str], refers: Sequence[bool]) -> list[float]:
    """How often each photo's kind is referred. Rare kinds are pooled, since they would fit any label."""
    counts = Counter(kinds)
    pooled = [kind if counts[kind] >= 8 else None for kind in kinds]
    sizes, referred = Counter(pooled), Counter(k for k, refer in zip(pooled, refers, strict=True) if refer)
    return [referred[kind] / sizes[kind] for kind in pooled]
