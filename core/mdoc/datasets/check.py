"""The audit of a dataset: everything that would spoil a study, found in one pass."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mdoc.datasets.contact_sheet import Entry, draw_sheets
from mdoc.datasets.inspection import FileFacts, Inspection, Keeper, inspect_row
from mdoc.datasets.lookalikes import SAME_PHOTO, find_lookalikes
from mdoc.datasets.manifest import Dataset, Problem, Row, Split, parse_manifest
from mdoc.datasets.shortcuts import find_shortcuts, lesions_are_closer, shortcut_warnings
from mdoc.datasets.work import for_each_row
from mdoc.errors import MdocError


@dataclass(frozen=True)
class Audit:
    dataset: Dataset
    problems: tuple[Problem, ...]
    files: Mapping[Path, FileFacts]  # each photo and mask that could be read
    groups: Mapping[str, str]  # by patient. Those who may be one person share a group: never split one.
    sheets: tuple[bytes, ...] = ()  # the contact sheet's pages, as JPEG
    lesions_closer: bool = False  # whether they were photographed from closer than healthy tissue

    @property
    def faults(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.spoils]

    @property
    def simulated(self) -> bool:
        return any(facts.simulated for facts in self.files.values())

    def lines(self) -> list[str]:
        return [f"{'error' if problem.spoils else 'warning'}: {problem}" for problem in self.problems]

    def require_sound(self) -> None:
        """Tell the user of every problem, and stop if one would spoil a study."""
        for line in self.lines():
            print(line, file=sys.stderr)
        if self.faults:
            raise MdocError(
                f"{self.dataset.manifest}: put right the errors listed above ({len(self.faults)})"
            )

    def require_trainable(self) -> None:
        self.require_sound()
        if len({row.refers for row in self.dataset.rows}) < 2:
            raise MdocError(f"{self.dataset.manifest}: training needs both sites to refer and sites not to")


def check_dataset(
    path: Path | str, with_sheets: bool = False, for_training: bool = True, keeper: Keeper | None = None
) -> Audit:
    """Unless `for_training`, what could only leak across a split is a warning."""
    dataset, problems = parse_manifest(Path(path))
    inspect = partial(inspect_row, with_tiles=with_sheets, keeper=keeper)
    inspections = list(for_each_row("Checking", inspect, dataset.rows))
    problems += (problem for found in inspections for problem in found.problems)
    problems += _contradictions(dataset.rows, for_training)
    files = {path: facts for found in inspections for path, facts in found.files.items()}
    links = []
    for (first, second), likeness in _lookalikes(inspections).items():
        if problem := _judge_pair(first, second, likeness, files, for_training):
            problems.append(problem)
            links.append((first, second))
    for rows in _disagreeing(dataset.rows, lambda row: _loose_id(row.patient), lambda row: row.patient):
        ids = " and ".join(f'"{patient}"' for patient in sorted({row.patient for row in rows}))
        problems.append(Problem(_numbers(rows), f"{ids} may be one patient: check the ids", spoils=False))
        links += ((rows[0], row) for row in rows)
    problems += _oddities(inspections)
    shortcuts = dict(find_shortcuts(inspections))
    problems += shortcut_warnings(shortcuts)
    folder = f"{dataset.folder}{os.sep}"
    problems = [replace(problem, text=problem.text.replace(folder, "")) for problem in problems]
    problems.sort(key=lambda problem: (not problem.spoils, not problem.rows, problem.rows))
    sheets = _sheets(inspections, problems) if with_sheets else ()
    return Audit(
        dataset, tuple(problems), files, _groups(dataset.rows, links), sheets, lesions_are_closer(shortcuts)
    )


def _numbers(rows: Iterable[Row]) -> tuple[int, ...]:
    return tuple(row.number for row in rows)


def _loose_id(patient: str) -> str:
    """Without what spreadsheets and typists drop: leading zeros, spaces, and marks next to a letter."""
    return " ".join(re.findall(r"[^\W\d_]+|[1-9]\d*|0(?!\d)", patient.casefold())) or patient


def _disagreeing(
    rows: Iterable[Row], key: Callable[[Row], Hashable], value: Callable[[Row], Hashable]
) -> Iterator[list[Row]]:
    """Each set of rows that share a key and differ in a value."""
    sets = defaultdict(list)
    for row in rows:
        if value(row):
            sets[key(row)].append(row)
    return (found for found in sets.values() if len(set(map(value, found))) > 1)


def _contradictions(rows: Sequence[Row], for_training: bool) -> Iterator[Problem]:
    rows = [row for row in rows if row.patient and row.site]
    for found in _disagreeing(rows, lambda row: row.site_key, lambda row: row.label):
        labels = ", ".join(sorted({str(row.label) for row in found}))
        yield Problem(
            _numbers(found), f"one site has conflicting labels ({labels}): choose one, or give visits"
        )
    for found in _disagreeing(rows, lambda row: row.patient, lambda row: row.split):
        yield Problem(
            _numbers(found), "one patient is on both sides of the split: move them to one", for_training
        )


def _lookalikes(inspections: Sequence[Inspection]) -> dict[tuple[Row, Row], float]:
    pairs: dict[tuple[Row, Row], float] = {}
    for light in ("wl", "af"):
        seen = [found for found in inspections if light in found.thumbs]
        owners = [f"{found.row.patient} {found.row.label}" for found in seen]
        for (i, j), likeness in find_lookalikes([f.thumbs[light] for f in seen], owners).items():
            pair = seen[i].row, seen[j].row
            pairs[pair] = max(likeness, pairs.get(pair, 0))
    first_use: dict[str, Row] = {}
    for found in inspections:
        for facts in found.photos.values():
            if (first := first_use.setdefault(facts.sha256, found.row)) is not found.row:
                pairs[first, found.row] = 1.0
    return pairs


def _judge_pair(
    first: Row, second: Row, likeness: float, files: Mapping[Path, FileFacts], for_training: bool
) -> Problem | None:
    rows = first.number, second.number
    same = "the same photo" if likeness == 1 else "nearly the same photo"
    if first.patient != second.patient:
        who = f'patients "{first.patient}" and "{second.patient}"'
        if likeness >= SAME_PHOTO:
            spoils = for_training or first.label != second.label
            return Problem(rows, f"{same} is under {who}: remove one, or give both one id", spoils)
        return Problem(rows, f"the photos of {who} look alike: if it is one person, use one id", spoils=False)
    # One photo may show two sites, each with its own outline.
    outlined_apart = any(
        files[a].sha256 != files[b].sha256 if a and b and a in files and b in files else a != b
        for a, b in ((first.wl_mask, second.wl_mask), (first.af_mask, second.af_mask))
    )
    if likeness < SAME_PHOTO:
        return None
    if first.label and second.label and first.label != second.label and first.site_key != second.site_key:
        remedy = "check that each mask outlines its own site" if outlined_apart else "choose one"
        text = f"{same} has conflicting labels ({first.label}, {second.label}): {remedy}"
        return Problem(rows, text, spoils=not outlined_apart)
    if likeness == 1 and first.label == second.label and not outlined_apart:
        return Problem(rows, "the same photo is listed twice: remove one", spoils=False)
    return None


def _oddities(inspections: Sequence[Inspection]) -> Iterator[Problem]:
    if len({found.row.refers for found in inspections if found.row.label}) == 1:
        yield Problem((), "all sites are on one side, so there can be no training and no AUC", spoils=False)
    simulated = [found.row for found in inspections if any(f.simulated for f in found.photos.values())]
    if 0 < len(simulated) < sum(bool(found.photos) for found in inspections):
        text = "these photos are simulated and others are not, so all results will be marked as simulated"
        yield Problem(_numbers(simulated), text, spoils=False)


def _groups(rows: Iterable[Row], links: Iterable[tuple[Row, Row]]) -> dict[str, str]:
    members = {row.patient: {row.patient} for row in rows}
    for first, second in links:
        if (first.split is Split.HOLDOUT) == (second.split is Split.HOLDOUT):  # the user's split stands
            joined = members[first.patient] | members[second.patient]
            members.update(dict.fromkeys(joined, joined))
    return {patient: min(group) for patient, group in members.items()}


def _sheets(inspections: Sequence[Inspection], problems: Iterable[Problem]) -> tuple[bytes, ...]:
    flagged = {number for problem in problems if problem.spoils for number in problem.rows}
    entries = [
        Entry(
            f"{found.row.number}  {found.row.label or '?'}",
            list(found.tiles.values()),
            found.row.number in flagged,
        )
        for found in sorted(inspections, key=lambda found: found.row.label or "")
    ]
    return tuple(draw_sheets(entries))
