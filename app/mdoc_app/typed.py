"""Reading what was typed into a form. A wrong entry raises `BadField` with the key of its field."""

import math
import re
from datetime import date

from mdoc.errors import BadField
from mdoc.language import tr
from mdoc.records.schema import now
from mdoc.records.vault.keys import MIN_PASSPHRASE

DAY, WEEK, MONTH, YEAR = 1, 7, 30, 365  # in days
_MOST_YEARS = 100


def day_month_year(text: str, key: str) -> date:
    """Read a date as its field's hint asks for it: the day, the month and the full year, as numbers."""
    try:
        day, month, year = re.split(r"[\s./-]+", text.strip())
        if len(year) == 4:
            return date(int(year), int(month), int(day))
    except (ValueError, OverflowError):
        pass
    raise BadField(key, tr("type the day, the month and the full year, such as 31/12/2026"))


def birth(age: str, day: str, month: str, year: str) -> dict[str, date | int]:
    """Return the most exact of `birth_date`, `birth_year` and `age` that was given, as the store takes it."""
    if (age or not (day or month or year)) and not (age.isdecimal() and len(age) <= 3):
        raise BadField("age", tr("type the age in whole years, or the year of birth"))
    today = now().date()
    if day or month:  # three fields, so that no order of day and month has to be guessed
        born = day_month_year(f"{day} {month} {year}", "birth_date")
        _check_age(age, today.year - born.year - ((today.month, today.day) < (born.month, born.day)))
        return {"birth_date": born}
    if year:
        if not (len(year) == 4 and year.isdecimal()):
            raise BadField("birth_year", tr("type the year in full"))
        _check_age(age, today.year - int(year))
        return {"birth_year": int(year)}
    return {"age": int(age)}


def _check_age(typed_age: str, age_by_birth: int) -> None:
    """One year's difference is allowed: a birthday may lie ahead, and some count the year that has begun."""
    if typed_age and age_by_birth >= 0 and abs(int(typed_age) - age_by_birth) > 1:
        raise BadField(
            "age", tr("by the year of birth the age is {age}: correct one of the two", age=age_by_birth)
        )


def duration(text: str, days_in_unit: int | None, key: str) -> int | None:
    """Return a duration in days, or None for an empty field. No unit is assumed: 3 months are not 3 days."""
    count = number(text, key)
    if count is None:
        return None
    if days_in_unit is None:
        raise BadField(key, tr("choose days, weeks, months or years"))
    if count * days_in_unit > _MOST_YEARS * YEAR:
        raise BadField(key, tr("that is more than {years} years", years=_MOST_YEARS))
    return math.ceil(count * days_in_unit)


def duration_as_typed(days: int | None) -> tuple[str, int | None]:
    """Return a stored duration as a count and its unit, which is the largest that divides it."""
    if days is None:
        return "", None
    unit = next(unit for unit in (YEAR, MONTH, WEEK, DAY) if unit == DAY or (days and days % unit == 0))
    return str(days // unit), unit


def number(text: str, key: str) -> float | None:
    """Read a number with a decimal point or comma. Return None for an empty field."""
    if re.search(r"[.,]\d{3}", text):  # 1,000 days must not become one
        raise BadField(key, tr("type it without a thousands mark"))
    if text and not re.fullmatch(r"\d*[.,]?\d+", text):
        raise BadField(key, tr("type digits only, or leave it empty"))
    return float(text.replace(",", ".")) if text else None


def new_passphrase(first: str, second: str) -> str:
    if len(first) < MIN_PASSPHRASE:
        raise BadField("passphrase", tr("use at least {least} characters", least=MIN_PASSPHRASE))
    if first != second:
        raise BadField("passphrase_again", tr("the two passphrases differ: type them again"))
    return first
