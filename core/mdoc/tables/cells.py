"""Read one cell of text as a missing value, a number or a date, under each convention that fits it."""

import math
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date

_MISSING = {"", "-", "--", "\u2013", "\u2014", ".", "?"}
_MISSING |= {"na", "n/a", "n.a.", "#n/a", "nan", "null", "missing"}
# As TCGA writes them.
_MISSING |= {
    "[not available]",
    "[not applicable]",
    "[not evaluated]",
    "[unknown]",
    "[discrepancy]",
    "[pending]",
}
# The minus sign, and the full-width point. NFKC would also turn 10² into 102.
_SIGNS = str.maketrans("\u2212\uff0e", "-.")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group}'\u2019\s]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})[-/., ]+(\d{1,2}|[a-z]{3,9})[-/., ]+(\d{1,4})(?:[t, ]+\d\d?:\d\d.{0,20})?"
)


def is_missing(text: str) -> bool:
    """Return whether a cell says that there is no value."""
    return text.casefold() in _MISSING


def looks_like_number(text: str) -> bool:
    return bool(number_readings(text))


def looks_like_date(text: str) -> bool:
    return bool(date_readings(text))


def settled(readings: Iterable[Collection[str]]) -> set[str]:
    """Return the conventions of the cells that can be read in only one way."""
    return {convention for reading in readings if len(reading) == 1 for convention in reading}


def number_readings(text: str) -> dict[str, float]:
    """Return the cell's value under each decimal mark that fits. (1.2) and 1.2- are negative."""
    text = text.translate(_SIGNS)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1].strip()
    elif text.endswith("-") and ("." in text or "," in text):  # a plain 4- or 60- is a grade or an age band
        text = "-" + text[:-1].rstrip()
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    values = {
        mark: float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(mark, ".")) / scale
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def date_readings(text: str) -> dict[str, date]:
    """Return the cell's date under "day first" and "month first", or under "named" if its order is clear."""
    match = _DATE.fullmatch(re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.casefold()))
    if not match:
        return {}
    a, b, c = match.groups()
    if a.isalpha():
        orders = {"named": (c, a, b)}
    elif len(a) == 4:
        orders = {"named": (a, b, c)}
    elif b.isalpha():
        orders = {"named": (c, b, a)}
    else:
        orders = {"day first": (c, b, a), "month first": (c, a, b)}
    dates = {}
    for order, (year, month, day) in orders.items():
        if len(year) == 4:
            with suppress(ValueError):
                number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
                dates[order] = date(int(year), number, int(day))
    return dates
