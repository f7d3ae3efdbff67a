"""The audit of a dataset: everything that would spoil a study, found in one pass."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mdoc.datasets.contact_sheet import SheetEntry, draw_sheets
from mdoc.datasets.duplicates import find_duplicates
from mdoc.datasets.inspection import CropCollector, FileFacts, RowInspection, inspect_row
from mdoc.datasets.lookalikes import among_fingerprints
from mdoc.datasets.manifest import Dataset, DatasetProblem, Row, parse_manifest
from mdoc.datasets.shortcuts import CLOSENESS, find_shortcuts, shortcut_warnings
from mdoc.datasets.work import for_each_row
from mdoc.errors import MdocError
from mdoc.scoring.bundle import TrainedOn
from mdoc.scoring.quality import MIN_MUCOSA


@dataclass(frozen=True)
class Audit:
    """What the check of a dataset found."""

    dataset: Dataset
    problems: tuple[DatasetProblem, ...]
    files: Mapping[Path, FileFacts]  # each photo and mask that could be read
    groups: Mapping[str, str]  # each patient's group; those who may be one person share a group
    sheets: tuple[bytes, ...] = ()  # the contact sheet's pages, as JPEG
    lesions_closer: bool = False  # whether they were photographed from closer than healthy tissue

    @property
    def errors(self) -> list[DatasetProblem]:
        return [problem for problem in self.problems if problem.is_error]

    @property
    def simulated(self) -> bool:
        return any(facts.simulated for facts in self.files.values())

    def rows_trained_on(self, trained_on: TrainedOn) -> list[Row]:
        """Return the rows with a photo that a model learned from, or a resized or re-saved copy."""
        photos = [(row, self.files[path]) for row in self.dataset.rows for path in (row.wl, row.af) if path]
        copies = among_fingerprints([facts.fingerprint for _, facts in photos], trained_on.photo_fingerprints)
        hashes = set(trained_on.photo_sha256)
        seen = (
            row for (row, facts), copy in zip(photos, copies, strict=True) if copy or facts.sha256 in hashes
        )
        return list(dict.fromkeys(seen))

    def lines(self) -> list[str]:
        return [f"{'error' if problem.is_error else 'warning'}: {problem}" for problem in self.problems]

    def require_no_errors(self) -> None:
        """Print every problem, and raise if any is an error."""
        for line in self.lines():
            print(line, file=sys.stderr)
        if self.errors:
            raise MdocError(
                f"{self.dataset.manifest}: put right the errors listed above ({len(self.errors)})"
            )

    def require_trainable(self) -> None:
        """As `require_no_errors`, and also raise unless the dataset has both classes."""
        self.require_no_errors()
        if len({row.refers for row in self.dataset.rows}) < 2:
            raise MdocError(f"{self.dataset.manifest}: training needs both sites to refer and sites not to")


def check_dataset(
    path: Path | str,
    with_sheets: bool = False,
    for_training: bool = True,
    collector: CropCollector | None = None,
) -> Audit:
    """Read every row's files, and return all the problems.

    Unless `for_training`, a problem that only matters across a split is a warning.
    """
    dataset, problems = parse_manifest(Path(path), for_training=for_training)
    inspect = partial(inspect_row, with_tiles=with_sheets, collector=collector)
    inspections = list(for_each_row("Checking", inspect, dataset.rows))
    duplicates, groups = find_duplicates(inspections, for_training)
    shortcuts = find_shortcuts(inspections)
    problems += (problem for found in inspections for problem in found.problems)
    problems += _contradictions(dataset.rows, for_training)
    problems += duplicates
    problems += _dataset_warnings(inspections)
    problems += shortcut_warnings(shortcuts)
    folder = f"{dataset.folder}{os.sep}"
    problems = [replace(problem, text=problem.text.replace(folder, "")) for problem in problems]
    problems.sort(key=lambda problem: (not problem.is_error, not problem.rows, problem.rows))
    return Audit(
        dataset,
        tuple(problems),
        files={path: facts for found in inspections for path, facts in found.files.items()},
        groups=groups,
        sheets=_sheets(inspections, problems) if with_sheets else (),
        lesions_closer=shortcuts.get(CLOSENESS, 0.5) > 0.5,
    )


def _disagreeing(
    rows: Iterable[Row], key: Callable[[Row], Hashable], value: Callable[[Row], Hashable]
) -> Iterator[list[Row]]:
    """Yield each set of rows that share a key and differ in a value."""
    sets = defaultdict(list)
    for row in rows:
        if value(row):
            sets[key(row)].append(row)
    return (found for found in sets.values() if len(set(map(value, found))) > 1)


def _contradictions(rows: Sequence[Row], for_training: bool) -> Iterator[DatasetProblem]:
    rows = [row for row in rows if row.patient and row.site]
    for found in _disagreeing(rows, lambda row: row.site_key, lambda row: row.label):
        labels = ", ".join(sorted({str(row.label) for row in found}))
        yield DatasetProblem.of(
            found, f"one site has conflicting labels ({labels}): choose one, or give visits"
        )
    for found in _disagreeing(rows, lambda row: row.patient, lambda row: row.split):
        yield DatasetProblem.of(
            found, "one patient is on both sides of the split: move them to one", for_training
        )


def _dataset_warnings(inspections: Sequence[RowInspection]) -> Iterator[DatasetProblem]:
    if len({found.row.refers for found in inspections if found.row.label}) == 1:
        text = "all sites are of one class: that will do for mdoc adapt, but not for training or an AUC"
        yield DatasetProblem((), text, is_error=False)
    scant = [
        found.row
        for found in inspections
        if any(
            getattr(found.row, f"{light}_mask") and share < MIN_MUCOSA
            for light, share in found.coverage.items()
        )
    ]
    if scant:
        text = f"the mask covers under {MIN_MUCOSA:.0%} of the photo: outline all the mucosa, or leave it out"
        yield DatasetProblem.of(scant, text, is_error=False)
    simulated = [found.row for found in inspections if any(f.simulated for f in found.photos.values())]
    if 0 < len(simulated) < sum(bool(found.photos) for found in inspections):
        text = "these photos are simulated and others are not, so all results will be marked as simulated"
        yield DatasetProblem.of(simulated, text, is_error=False)


def _sheets(inspections: Sequence[RowInspection], problems: Iterable[DatasetProblem]) -> tuple[bytes, ...]:
    flagged = {number for problem in problems if problem.is_error for number in problem.rows}
    entries = [
        SheetEntry(
            f"{found.row.number}  {found.row.label or '?'}",
            list(found.tiles.values()),
            found.row.number in flagged,
        )
        for found in sorted(inspections, key=lambda found: found.row.label or "")
    ]
    return tuple(draw_sheets(entries))
