"""Rows that may show one photo or one person, which would leak across a split."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from mdoc.datasets.inspection import RowInspection
from mdoc.datasets.lookalikes import SAME_PHOTO, find_lookalikes
from mdoc.datasets.manifest import DatasetProblem, Row
from mdoc.datasets.splits import Split


def find_duplicates(
    inspections: Sequence[RowInspection], for_training: bool = True
) -> tuple[list[DatasetProblem], dict[str, str]]:
    """Return the problems, and each patient's group. Those who may be one person share a group."""
    rows = [found.row for found in inspections]
    problems, links = [], []
    for (i, j), likeness in _alike(inspections).items():
        if rows[i].patient != rows[j].patient:
            problems.append(_under_two_patients(rows[i], rows[j], likeness, for_training))
            links.append((rows[i], rows[j]))
        elif problem := _under_one_patient(inspections[i], inspections[j], likeness):
            problems.append(problem)
    for similar in _similar_ids(rows):
        ids = " and ".join(f'"{patient}"' for patient in sorted({row.patient for row in similar}))
        problems.append(
            DatasetProblem.of(similar, f"{ids} may be one patient: check the ids", is_error=False)
        )
        links += ((similar[0], row) for row in similar)
    return problems, _groups(rows, links)


def _alike(inspections: Sequence[RowInspection]) -> dict[tuple[int, int], float]:
    """Return the likeness of each similar pair of rows, by their positions. 1 means the same file."""
    pairs: dict[tuple[int, int], float] = {}
    for light in ("wl", "af"):
        seen = [i for i, found in enumerate(inspections) if light in found.thumbs]
        thumbs = [inspections[i].thumbs[light] for i in seen]
        owners = [f"{inspections[i].row.patient} {inspections[i].row.label}" for i in seen]
        for (first, second), likeness in find_lookalikes(thumbs, owners).items():
            pair = seen[first], seen[second]
            pairs[pair] = max(likeness, pairs.get(pair, 0))
    first_use: dict[str, int] = {}
    for i, found in enumerate(inspections):
        for facts in found.photos.values():
            if (first := first_use.setdefault(facts.sha256, i)) != i:
                pairs[first, i] = 1.0
    return pairs


def _same(likeness: float) -> str:
    return "the same photo" if likeness == 1 else "nearly the same photo"


def _under_two_patients(first: Row, second: Row, likeness: float, for_training: bool) -> DatasetProblem:
    who = f'patients "{first.patient}" and "{second.patient}"'
    if likeness < SAME_PHOTO:
        text = f"the photos of {who} look alike: if it is one person, use one id"
        return DatasetProblem.of((first, second), text, is_error=False)
    text = f"{_same(likeness)} is under {who}: remove one, or give both one id"
    return DatasetProblem.of((first, second), text, is_error=for_training or first.label != second.label)


def _under_one_patient(one: RowInspection, other: RowInspection, likeness: float) -> DatasetProblem | None:
    if likeness < SAME_PHOTO:
        return None
    first, second = rows = one.row, other.row
    outlined_apart = _masks(one) != _masks(other)  # one photo may show two sites
    if first.label and second.label and first.label != second.label and first.site_key != second.site_key:
        remedy = "check that each mask outlines its own site" if outlined_apart else "choose one"
        text = f"{_same(likeness)} has conflicting labels ({first.label}, {second.label}): {remedy}"
        return DatasetProblem.of(rows, text, is_error=not outlined_apart)
    if likeness == 1 and first.label == second.label and not outlined_apart:
        return DatasetProblem.of(rows, "the same photo is listed twice: remove one", is_error=False)
    return None


def _masks(found: RowInspection) -> list[object]:
    """Return what identifies each of a row's masks: its hash or, if it could not be read, its path."""
    paths = found.row.wl_mask, found.row.af_mask
    return [found.files[path].sha256 if path and path in found.files else path for path in paths]


def _similar_ids(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Yield each set of rows whose patient ids differ only in leading zeros, spaces or punctuation."""
    sets = defaultdict(list)
    for row in rows:
        if parts := re.findall(r"[^\W\d_]+|[1-9]\d*|0(?!\d)", row.patient.casefold()):
            sets[tuple(parts)].append(row)
    return (found for found in sets.values() if len({row.patient for row in found}) > 1)


def _groups(rows: Iterable[Row], links: Iterable[tuple[Row, Row]]) -> dict[str, str]:
    members = {row.patient: {row.patient} for row in rows}
    for first, second in links:
        if (first.split is Split.HOLDOUT) == (second.split is Split.HOLDOUT):  # never across the user's split
            joined = members[first.patient] | members[second.patient]
            members.update(dict.fromkeys(joined, joined))
    return {patient: min(group) for patient, group in members.items()}
