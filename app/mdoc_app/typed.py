"""Reading what was typed into a form."""

import re
from datetime import date

from mdoc.errors import MdocError


def birth_date(day: str, month: str, year: str) -> date:
    """Three fields, so that no order of day and month has to be guessed."""
    try:
        if len(year) == 4:
            return date(int(year), int(month), int(day))
    except (ValueError, OverflowError):
        pass
    raise MdocError("that is not a birth date: type the day, the month and the full year as numbers")


def number(text: str, what: str) -> float | None:
    if re.search(r"[.,]\d{3}", text):  # 1,000 days must not become one
        raise MdocError(f"the {what} may have a thousands mark: type it without one")
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise MdocError(f"the {what} is not a number: type digits only, or leave it empty") from None


def new_passphrase(first: str, second: str) -> str:
    if first != second:
        raise MdocError("the two passphrases differ: type them again")
    return first
