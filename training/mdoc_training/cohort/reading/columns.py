"""Decide whether a column is a number or a category, and read its cells as numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from mdoc.errors import MdocError
from mdoc.stats.metrics import Floats
from mdoc.tables import Table, Unreadable, is_missing, looks_like_number, read_numbers, try_numbers
from mdoc_training.cohort.reading.hints import MAX_GRADES
from mdoc_training.cohort.reading.study import StudyFile, value_key

YES = frozenset({"1", "yes", "y", "true", "present", "positive"})
NO = frozenset({"0", "no", "n", "false", "absent", "negative"})
MAX_LEVELS = 100
CONSTANT = "one value or none"  # a reason for leaving a column out


class Predictor(BaseModel, frozen=True):
    """A number with its range in training, or a category with its levels.

    A category's value is stored as a code: the position of its level in `levels`.
    """

    name: str
    levels: tuple[str, ...] = ()
    low: float = 0
    high: float = 0
    rare: tuple[str, ...] = ()  # levels that few training patients had
    percent: bool = False  # the table wrote it with %, so that 0.45 stands for 45%
    label: str = ""
    unit: str = ""

    @property
    def title(self) -> str:
        """The name that a clinician sees: the label or column name, with the unit."""
        name = self.label or self.name
        return f"{name} ({self.unit})" if self.unit else name

    @property
    def span(self) -> str:
        """The training range as text, such as "22 to 92"."""
        return f"{self.show(self.low)} to {self.show(self.high)}"

    def show(self, code: float) -> str:
        """Return a stored value as text: a category's level, or a rounded number."""
        if self.levels:
            return self.levels[int(code)]
        number = np.format_float_positional(
            100 * code if self.percent else code, 4, fractional=False, trim="-"
        )
        return f"{number}%" if self.percent else number

    def is_far_outside(self, number: float) -> bool:
        """Whether a value is so far from the training range that it is likely a slip or in another unit.

        Measurements have a longer tail upwards, so more is allowed above the range than below it.
        """
        width = self.high - self.low
        return number < 0 <= self.low or not self.low - width / 5 <= number <= self.high + width / 2


@dataclass(frozen=True)
class BadCell:
    """A cell that cannot be used as a predictor's value."""

    row: int  # position among the table's records
    predictor: Predictor
    cause: str  # begins with the cell's text

    def __str__(self) -> str:
        return f"{self.predictor.name} {self.cause}"


def headers(table: Table, names: Iterable[str]) -> set[str]:
    """Return these columns' names as the table spells them. Raise MdocError if it lacks one."""
    return {table.columns[table.index(name)] for name in names}


def name_rows(table: Table, rows: Iterable[int]) -> str:
    """Return text for a message, such as "rows 4, 9 and 12 more"."""
    records = [table.records[row] for row in rows]
    several = table.records[0].sheet != table.records[-1].sheet
    names = [f"{r.number} of {r.sheet}" if several else str(r.number) for r in records[:20]]
    more = f" and {len(records) - 20} more" if len(records) > 20 else ""
    return f"{'rows' if len(records) > 1 else 'row'} {', '.join(names)}{more}"


def count_values(cells: Iterable[str]) -> Counter[str]:
    """Count each value in a column, without the missing cells. "-" is a value if there is also a "+"."""
    counts = Counter(cells)
    return Counter({c: n for c, n in counts.items() if not is_missing(c) or (c == "-" and "+" in counts)})


def infer_predictor(table: Table, name: str, study: StudyFile, notes: list[str]) -> Predictor | str:
    """Return the column as a number or a category, or else the reason why it can be neither."""
    cells = table.column(name)
    counts = count_values(cells)
    rule = study.rule_for(name)
    declared, keys = rule.type, set(map(value_key, counts))
    if len(keys) < 2:
        return CONSTANT
    numbers = {cell for cell in counts if looks_like_number(cell)}
    text = next((row for row, cell in enumerate(cells) if cell in counts and cell not in numbers), None)
    if declared is None and 2 * sum(counts[cell] for cell in numbers) > counts.total():
        if len(numbers) > MAX_GRADES or (text is None and len(keys) > 2):
            declared = "number"
        elif text is not None:  # a grade, such as 1, 2, "3 or more"
            notes.append(
                f'{name} is read as categories, since {name_rows(table, [text])} has "{cells[text]}".'
            )
    if declared == "number":
        if text is not None:
            raise MdocError(
                f'{table.where(table.records[text])}: {name} "{cells[text]}" is not a number: correct it, or '
                'in the study file recode it, list it under missing, or give the column type = "category"'
            )
        values = [value for value in read_numbers(table, name) if value is not None]
        if odd := [row for row, cell in enumerate(cells) if cell in numbers and cell.endswith((")", "-"))]:
            notes.append(
                f'{name} is read as negative where it is like "{cells[odd[0]]}": {name_rows(table, odd)}.'
            )
        percent = any("%" in cell for cell in numbers)
        return Predictor(
            name=name, low=min(values), high=max(values), percent=percent, label=rule.label, unit=rule.unit
        )
    if len(keys) > MAX_LEVELS or (declared is None and len(keys) > max(20, counts.total() / 2)):
        return "text with too many different values for categories"
    return Predictor(name=name, levels=_levels(counts, _yes(study)), label=rule.label, unit=rule.unit)


def _levels(counts: Counter[str], yes: frozenset[str]) -> tuple[str, ...]:
    """Return a category's levels, each in its commonest spelling. Numbers sort by size, and yes is last."""
    keys = set(map(value_key, counts))
    if keys <= yes | NO and keys - NO and keys - yes and len(keys) > 2:
        return "no", "yes"
    spelling = {value_key(cell): " ".join(cell.split()) for cell, _ in reversed(counts.most_common())}
    order = sorted(keys, key=lambda key: (key in yes - {"1"}, re.sub(r"\d+", lambda m: m[0].zfill(9), key)))
    return tuple(unicodedata.normalize("NFC", spelling[key]) for key in order)


def read_values(
    table: Table, predictors: Sequence[Predictor], study: StudyFile
) -> tuple[Floats, list[BadCell]]:
    """Return the predictors' values, with a row for each patient, and the cells that cannot be used.

    A value is NaN where its cell is missing or cannot be used.
    """
    values = np.full((len(table.records), len(predictors)), np.nan)
    bad = []
    for position, predictor in enumerate(predictors):
        cells = table.column(predictor.name)
        found = _read_levels(cells, predictor, study) if predictor.levels else _read_numbers(table, predictor)
        for row, value in enumerate(found):
            if isinstance(value, Unreadable):
                bad.append(BadCell(row, predictor, f'"{cells[row]}" {value.cause}'))
            elif value is not None:
                values[row, position] = value
    return values, bad


def _read_levels(cells: list[str], predictor: Predictor, study: StudyFile) -> list[float | Unreadable | None]:
    codes = _codes(predictor, study)
    unseen = Unreadable(f"was not seen in training ({', '.join(predictor.levels[:12])})")
    found = {cell: codes.get(value_key(cell), None if is_missing(cell) else unseen) for cell in set(cells)}
    return [found[cell] for cell in cells]


def _read_numbers(table: Table, predictor: Predictor) -> list[float | Unreadable | None]:
    # A workbook holds 45% as 0.45, so a column of small numbers may be one of percentages too.
    takes_percent = predictor.percent or max(-predictor.low, predictor.high) <= 2
    not_percent = Unreadable("is a percentage, and the training values were not")
    far = Unreadable(f"is far outside the training range, {f'{predictor.span} {predictor.unit}'.strip()}")

    def checked(cell: str, number: float | Unreadable | None) -> float | Unreadable | None:
        if not isinstance(number, float):
            return number
        if "%" in cell and not takes_percent:
            return not_percent
        return far if predictor.is_far_outside(number) else number

    return list(map(checked, table.column(predictor.name), try_numbers(table, predictor.name)))


def _yes(study: StudyFile) -> frozenset[str]:
    """Return the words that mean yes in a predictor. A number in the study's `yes` is for outcomes only."""
    return YES.union(value_key(word) for word in study.yes if not looks_like_number(word))


def _codes(predictor: Predictor, study: StudyFile) -> dict[str, float]:
    """Return the code of each level. A yes/no predictor accepts every word for yes and for no."""
    codes = {value_key(level): float(code) for code, level in enumerate(predictor.levels)}
    yes = _yes(study)
    if len(codes) == 2 and codes.keys() & yes and codes.keys() & (NO - yes):
        return {word: code for key, code in codes.items() for word in (yes if key in yes else NO - yes)}
    return codes
