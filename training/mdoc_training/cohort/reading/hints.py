"""Guess from a column's header and values what it holds. No guess chooses or drops a predictor."""

import re
from collections import Counter

import numpy as np

from mdoc.stats.metrics import Floats
from mdoc.tables import looks_like_date, looks_like_number

MAX_GRADES = 6  # a column with no more different values may be a grade, whatever its header
_WHO = "patient|subject|participant|person|case|record|chart|study|sample|row"
_ID = re.compile(
    rf"({_WHO})? ?(id|no|nr|num|number|#|code|name|index)?|mrn|pid|(first|last|sur|full) ?name"
    r"|(hospital|nhs|mrn|file|phone) ?(no|number|#)|.+ (id|identifier|barcode)"
)
_FOLLOW_UP = re.compile(
    r"\b(follow ?up|(?<!5 )fu|(time|days) to(?! birth)|recurrences?|relapse|progression|death|died|vital"
    r"|survival|event|(disease|tumou?r|cancer) (free|status)|os|dss|dfs|pfs|rfs)\b"
    r"|^(time|days|weeks|months|years)$"
)
_YEAR, _MONTH, _DAY = r"(19|20)\d\d", "(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
# 2019, 201903, 20190314 and 201903141530; 14032019 and 3142019; 190314.
_CALENDAR = re.compile(rf"{_YEAR}({_MONTH}({_DAY}\d{{0,6}})?)?|[0-3]?\d{_DAY}{_YEAR}|\d\d{_MONTH}{_DAY}")
# Days, as Excel, SAS, Stata and R count them; or seconds, as Unix and SPSS do.
_ELAPSED = re.compile(r"[1-4]\d{4}|1\d{9,12}")
_PLACEHOLDER = re.compile(r"-?(0+|1|8+|9+)")  # such as the year of death of the living
_UNKNOWN_CODE = re.compile(r"-?(9+|9+[5-8]|88+|77+)|-[1-8]")


def header_words(name: str) -> str:
    """Return a header as lower-case words: "PatientID" and "patient_id" both give "patient id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def looks_like_id(name: str, counts: Counter[str]) -> bool:
    """Whether a column has a header such as "patient no", or holds serial numbers."""
    if _ID.fullmatch(header_words(name)) and header_words(name) and len(counts) > MAX_GRADES:
        return True
    if len(counts) < max(30, counts.total()) or not all(cell.isdecimal() for cell in counts):
        return False
    serial = [float(cell) for cell in counts]  # whole numbers, all different
    return serial == sorted(serial) or max(serial) - min(serial) < 1.5 * len(serial)


def looks_like_dates(name: str, counts: Counter[str]) -> bool:
    """Whether a column seems to hold dates, in words or as numbers."""
    if 2 * sum(map(looks_like_date, counts)) >= len(counts) > 0 or {"date", "dob"} & set(
        header_words(name).split()
    ):
        return True
    numbers: Counter[str] = Counter()
    for cell, rows in counts.items():
        whole = re.sub(r"[.,]\d+$", "", cell)  # a fraction is the time of day
        if looks_like_number(whole) and not _PLACEHOLDER.fullmatch(whole):
            numbers[whole] += rows
    dates = set(filter(_CALENDAR.fullmatch, numbers))
    elapsed = sorted(filter(_ELAPSED.fullmatch, numbers), key=int)
    if elapsed and int(elapsed[-1]) < 1.5 * int(elapsed[0]):  # a measurement spreads more widely
        dates.update(elapsed)
    return len(dates) > 1 and sum(numbers[date] for date in dates) >= 0.9 * numbers.total()


def named_like_follow_up(name: str) -> bool:
    """Whether a header has a word such as "recurrence", "survival" or "time to"."""
    return bool(_FOLLOW_UP.search(header_words(name)))


def warning_signs(name: str, counts: Counter[str]) -> list[str]:
    """Return a phrase for each sign that a column is an id, a date or a result of follow-up."""
    signs = {
        "looks like an id": looks_like_id(name, counts),
        "looks like a date": looks_like_dates(name, counts),
        "is named like a result of follow-up": named_like_follow_up(name),
    }
    return [sign for sign, seen in signs.items() if seen]


def unknown_codes(numbers: Floats) -> list[str]:
    """Return values such as 98, 999 and -1 that lie far from all the others, and so may mean "unknown"."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    is_code = np.array([bool(_UNKNOWN_CODE.fullmatch(f"{value:g}")) for value in distinct], dtype=bool)
    others = distinct[~is_code]
    if others.size < 2:
        return []
    above = distinct > others.max() + max(np.ptp(others) / 2, 3)
    below = (distinct < 0) & (others.min() >= 0)
    return [f"{value:g}" for value in distinct[is_code & (above | below)]]


def looks_like_category_codes(numbers: Floats) -> bool:
    """Whether a column of numbers holds only a few small whole ones, as a coded site or stage does."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    return len(distinct) <= 12 and bool(np.isin(distinct, range(13)).all())
