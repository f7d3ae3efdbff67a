"""Dividing patients into subgroups, and the report's section on a model's results in each."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mdoc.errors import MdocError
from mdoc.stats.metrics import Bools, Floats
from mdoc.tables import Table, TableRow, is_missing, read_numbers
from mdoc_training.report.checklists import Topic
from mdoc_training.report.page import ReportPage, show

Subgroups = Mapping[str, Bools]  # which rows are in each, by its name
_MOST_NAMES = 15
_MOST_CODES = 6  # a column with more different numbers than this is a measurement, and is cut into thirds
_NOT_GIVEN = "not given"
_POOLED = "all others"


class Measure(NamedTuple):
    """A column of the subgroup tables."""

    key: str  # in what the measuring function returns, and in metrics.json
    heading: str
    spec: str = ".2f"


def divide(cells: Sequence[str] | Floats, patients: ArrayLike | None = None) -> dict[str, Bools]:
    """Divide rows into subgroups by a column of text, or of numbers with NaN for a gap.

    Measurements are cut into thirds. Rare values are pooled, since free text that only one patient has may
    name them.
    """
    numbers = _as_numbers(cells)
    if len(np.unique(numbers[np.isfinite(numbers)])) > _MOST_CODES:
        return _thirds(numbers)
    texts = (cell if isinstance(cell, str) else f"{cell:g}" for cell in cells)
    names = [_NOT_GIVEN if text in ("", "nan") else text for text in texts]
    who = range(len(names)) if patients is None else np.asarray(patients).tolist()
    sizes = Counter(name for name, _ in sorted(set(zip(names, who, strict=True))))
    common = {name for name, size in sizes.most_common(_MOST_NAMES) if size > 1}
    pooled = np.array([name if name in common else _POOLED for name in names])
    order = sorted(set(pooled.tolist()), key=lambda name: (name in (_NOT_GIVEN, _POOLED), name))
    return {name: pooled == name for name in order}


def _as_numbers(cells: Sequence[str] | Floats) -> Floats:
    """Return the column's numbers, or an empty array unless every cell is a number or a gap."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    if not texts:
        return np.asarray(cells, float)
    records = tuple(TableRow(0, ("" if is_missing(text) else text,)) for text in texts)
    with suppress(MdocError):
        return np.array(read_numbers(Table("", ("cells",), records), "cells"), float)
    return np.empty(0)


def _thirds(numbers: Floats) -> dict[str, Bools]:
    cuts = np.unique(np.nanquantile(numbers, [1 / 3, 2 / 3], method="lower"))
    bands = {f"up to {cuts[0]:g}": numbers <= cuts[0]}
    bands |= {f"over {a:g} to {b:g}": (numbers > a) & (numbers <= b) for a, b in pairwise(cuts)}
    bands |= {f"over {cuts[-1]:g}": numbers > cuts[-1], _NOT_GIVEN: np.isnan(numbers)}
    return {name: among for name, among in bands.items() if among.any()}


def add_subgroups(
    page: ReportPage,
    columns: Mapping[str, Subgroups],
    measures: Sequence[Measure],
    measure: Callable[[Bools], Mapping[str, object]],
    caption: str = "Results",
) -> dict[str, dict[str, Mapping[str, object]]]:
    """Add a section with a table for each column, and return what `measure` gave, by column and subgroup."""
    if columns:
        page.section("Subgroups")
        page.covers(Topic.SUBGROUPS)
        page.text("Subgroups are small, and among many one will differ by chance: read the intervals.")
    results = {}
    for title, subgroups in columns.items():
        results[title] = found = {name: measure(among) for name, among in subgroups.items() if among.any()}
        rows = [[name, *(show(figures[m.key], m.spec) for m in measures)] for name, figures in found.items()]
        page.table(f"{caption} by {title}.", [title, *(m.heading for m in measures)], rows)
    return results
