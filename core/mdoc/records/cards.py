"""An index card for each patient, so that a search need not decrypt and parse whole records."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import NamedTuple, Self

from mdoc.records.schema import Patient, dialled

_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_PHONE_DIGITS = 9  # the last ones, which are the same with or without a country code


class Card(NamedTuple):
    """A patient's particulars, without case, accents or punctuation."""

    name: str
    chart_number: str
    born: str  # an ISO date, or a year
    study_codes: str  # with spaces between
    health_id: str = ""
    phone: str = ""
    other: str = ""  # the address, and what merged records were called and numbered

    @classmethod
    def of(cls, patient: Patient) -> Self:
        merged = [cls.of(each) for each in patient.merged]
        known_as = [text for each in merged for text in (each.name, each.chart_number, each.health_id)]
        return cls(
            name=_plain(patient.name),
            chart_number=_plain_without_spaces(patient.chart_number),
            born=str(patient.birth_date or patient.birth_year or ""),
            study_codes=" ".join(map(_plain_without_spaces, patient.study_codes)),
            health_id=_plain_without_spaces(patient.health_id),
            phone=dialled(patient.phone),
            other=" ".join([_plain(patient.address), *known_as, *(each.phone for each in merged)]).strip(),
        )

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return cls(*stored.decode().split("\t"))

    def to_bytes(self) -> bytes:
        return "\t".join(self).encode()

    @property
    def codes(self) -> list[str]:
        """The study codes as they are written."""
        return [f"{code[:4]}-{code[4:8]}-{code[8:]}".upper() for code in self.study_codes.split()]

    @property
    def sorted_name(self) -> str:
        return " ".join(sorted(self.name.split()))

    def same_phone(self, other: "Card") -> bool:
        return bool(self.phone) and self.phone[-_PHONE_DIGITS:] == other.phone[-_PHONE_DIGITS:]


def matching(cards: Iterable[tuple[str, Card]], text: str) -> Iterator[str]:
    """Yield the ids of the patients whom a search for `text` finds.

    Either each word is part of a name, number or address, or the whole text is a study code or birth date.
    """
    words, code, born = _plain(text).split(), _plain_without_spaces(text), text.strip()
    for patient_id, card in cards:
        searched = f"{card.name} {card.chart_number} {card.health_id} {card.phone} {card.other}"
        has_code = code in card.study_codes and code in card.study_codes.split()
        if has_code or born == card.born or all(map(searched.__contains__, words)):
            yield patient_id


def resembling(cards: Iterable[tuple[str, Card]], new: Card) -> Iterator[str]:
    """Yield the ids of the patients who may be the same person as `new`.

    They have the same chart number, health id or name (in any word order), or they have a similar name and
    the same birth date or phone.
    """
    name = new.sorted_name
    for patient_id, card in cards:
        if (
            (new.chart_number and new.chart_number == card.chart_number)
            or (new.health_id and new.health_id == card.health_id)
            or (len(name) == len(card.name) and name == card.sorted_name)
            or (((len(new.born) > 4 and new.born == card.born) or new.same_phone(card)) and _alike(new, card))
        ):
            yield patient_id


def _alike(one: Card, other: Card) -> bool:
    """Return whether the two names share a word, allowing for a typing error."""
    return any(get_close_matches(word, other.name.split(), cutoff=0.8) for word in one.name.split())


def _plain(text: str) -> str:
    """Return the text without case, accents or apostrophes, and with one space between words."""
    letters = unicodedata.normalize("NFKD", text.casefold()).translate(_UNACCENTED)
    letters = re.sub("[\u0300-\u036f'\u2019\u02bc]", "", letters)
    return " ".join("".join(" " if unicodedata.category(c)[0] in "PZ" else c for c in letters).split())


def _plain_without_spaces(text: str) -> str:
    return _plain(text).replace(" ", "")
