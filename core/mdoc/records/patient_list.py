"""Import a patient list from CSV or Excel: `preview` reads it, and `Store.add_patients` saves it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from difflib import SequenceMatcher
from pathlib import Path

from mdoc.errors import BadField, MdocError
from mdoc.language import tr
from mdoc.records.cards import Card
from mdoc.records.charts import naming_bad_fields
from mdoc.records.patients import new_patient
from mdoc.records.schema import Patient
from mdoc.records.store import Store
from mdoc.records.terms import Gender
from mdoc.tables import Table, is_missing, looks_like_date, name_key, read_dates, read_table

MAX_PATIENTS = 100_000

# The headers of each field, the surest first.
_HEADERS = {
    "first_name": "first name, given name, given names, forename, forenames",
    "middle_name": "middle name, middle names",
    "last_name": "last name, surname, family name, apellido, apellidos",
    "name": "name, full name, patient name, patient's name, name of patient, nombre, नाम, patient",
    "birth_date": "birth date, date of birth, dob, d.o.b, d.o.b., born, birthday, "
    "fecha de nacimiento, जन्म तिथि",
    "birth_year": "birth year, year of birth, yob",
    "age": "age, age in years, edad, उम्र, आयु",
    "gender": "gender, sex, sexo, लिंग",
    "chart_number": "chart number, chart no, chart no., chart, mrn, patient id, patient number, patient no, "
    "patient no., record number, file number, file no, file no., opd no, opd no., uhid",
    "health_id": "health id, abha, abha id, abha number, nhs number, nhs no, national id",
    "phone": "mobile, mobile number, mobile no, mobile no., mobile phone, cell, cell phone, phone, "
    "phone number, phone no, phone no., telephone, tel, contact number, contact no, contact no., "
    "teléfono, मोबाइल, फ़ोन",
    "address": "address, home address, dirección, पता",
    "village": "village, town, city, गाँव",
}
_GENDERS = {
    **dict.fromkeys(("f", "female", "woman", "mujer", "femenino", "महिला"), Gender.FEMALE),
    **dict.fromkeys(("m", "male", "man", "hombre", "masculino", "पुरुष"), Gender.MALE),
    **dict.fromkeys(("o", "x", "other", "transgender", "non-binary"), Gender.OTHER),
}


@dataclass(frozen=True)
class SkippedRow:
    """A row of the list that adds no patient."""

    where: str  # the file and the row
    name: str
    why: str


@dataclass(frozen=True)
class Preview:
    """What importing a list would do, row by row."""

    new: tuple[Patient, ...]
    known: tuple[SkippedRow, ...]  # in the store already, or higher up in the list
    refused: tuple[SkippedRow, ...]
    columns: Mapping[str, str]  # each field that was found, and its header
    ignored: tuple[str, ...]  # the other headers


def preview(store: Store, source: Path | bytes, name: str = "") -> Preview:
    """Read a patient list and compare it with the store, changing nothing. `name` is used in messages."""
    spellings = {field: headers.split(", ") for field, headers in _HEADERS.items()}
    table = read_table(source, name=name, expect=[each for some in spellings.values() for each in some])
    if len(table.records) > MAX_PATIENTS:
        raise MdocError(tr("{file} has over {limit} rows: split it", file=table.name, limit=MAX_PATIENTS))
    columns = _columns(table, spellings)
    dates = _birth_dates(table, columns.get("birth_date"))
    cells = {field: table.column(header) for field, header in columns.items()}
    genders = _gender_spellings(cells.get("gender", ()))
    people = _People(store.index_cards())
    new, known, refused = [], [], []
    for position, record in enumerate(table.records):
        row = {field: each[position] for field, each in cells.items() if not is_missing(each[position])}
        try:
            with naming_bad_fields():
                patient = new_patient(_fields(row, dates, genders))
            is_new = people.add(Card.of(patient))
        except BadField as error:
            why = f"{columns.get(error.field, error.field)}: {error.message}"
            refused.append(SkippedRow(table.where(record), _name(row), why))
            continue
        if is_new:
            new.append(patient)
        else:
            known.append(SkippedRow(table.where(record), patient.name, tr("already listed")))
    for record in table.footnotes:
        why = tr("taken for a footnote: if it is a patient, fill in another of its cells")
        refused.append(SkippedRow(table.where(record), " ".join(filter(None, record.cells)), why))
    ignored = tuple(header for header in table.columns if header not in columns.values())
    return Preview(tuple(new), tuple(known), tuple(refused), columns, ignored)


def _columns(table: Table, spellings: Mapping[str, list[str]]) -> dict[str, str]:
    """Return the header that holds each field. A remark in brackets, as in "Age (years)", is ignored."""
    headers = {name_key(re.sub(r"\(.*\)|[:*]", "", header)): header for header in reversed(table.columns)}
    columns = {}
    for field, options in spellings.items():
        if header := next((headers[key] for key in map(name_key, options) if key in headers), None):
            columns[field] = header
    if not columns.keys() & {"name", "first_name", "last_name"}:
        raise MdocError(tr('{file} has no column of names: give it the header "Name"', file=table.name))
    return columns


def _birth_dates(table: Table, header: str | None) -> dict[str, date | None]:
    """Return the date for each cell that looks like one. Any other cell will refuse only its own row."""
    if header is None:
        return {}
    position = table.index(header)
    dated = replace(
        table, records=tuple(row for row in table.records if looks_like_date(row.cells[position]))
    )
    return dict(zip(dated.column(header), read_dates(dated, header), strict=True))


def _name(row: Mapping[str, str]) -> str:
    name, last = row.get("name", ""), row.get("last_name", "")
    if name and _words(last) <= _words(name):
        return name
    return " ".join(filter(None, (row.get("first_name", name), row.get("middle_name"), last)))


def _words(name: str) -> set[str]:
    return set(name.casefold().replace(",", " ").split())


def _gender_spellings(cells: Iterable[str]) -> Mapping[str, Gender]:
    """Return the gender for each spelling. Beside H for hombre, M stands for mujer."""
    if "h" in map(str.casefold, cells):
        return _GENDERS | {"h": Gender.MALE, "m": Gender.FEMALE}
    return _GENDERS


def _fields(
    row: Mapping[str, str], dates: Mapping[str, date | None], genders: Mapping[str, Gender]
) -> dict[str, object]:
    """Return one row's arguments for `new_patient`."""
    row = {field: _digits_as_typed(field, cell) for field, cell in row.items()}
    fields: dict[str, object] = {key: row[key] for key in Patient.model_fields.keys() & row.keys()}
    born = row.get("birth_date", "")
    if born.isdecimal() and len(born) == 4:
        fields["birth_year"] = born
    elif born and born not in dates:
        raise BadField("birth_date", tr("write the date like 1961-03-17"))
    return fields | {
        "name": _name(row),
        "birth_date": dates.get(born),
        "age": re.sub(r"(?i)\s*(y|yrs?|years?)\.?$", "", row["age"]) if "age" in row else None,
        "gender": genders.get(row.get("gender", "").casefold(), Gender.NOT_RECORDED),
        "address": ", ".join(row[part] for part in ("address", "village") if part in row),
    }


def _digits_as_typed(field: str, cell: str) -> str:
    """Undo a spreadsheet's 12.0 for a phone or chart number, and refuse its 1.2E+09."""
    if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", cell):
        raise BadField(field, tr("the spreadsheet has rounded it: format the column as text, and save again"))
    return re.sub(r"^(\d+)[.,]0$", r"\1", cell)


class _People:
    """The patients seen so far, indexed by number and by name so that a row is compared with only a few."""

    def __init__(self, cards: Iterable[Card]) -> None:
        self._by_number: dict[tuple[str, str], Card] = {}
        self._by_name: defaultdict[str, list[Card]] = defaultdict(list)
        for card in cards:
            self._remember(card)

    def add(self, card: Card) -> bool:
        """Remember the person and return True, or return False if they are known already."""
        for key in _numbers(card):
            if holder := self._by_number.get(key):
                if not _same_name(card, holder):
                    raise BadField(key[0], tr("a patient of another name has this number"))
                return False
        if any(_same_person(card, namesake) for namesake in self._by_name[card.sorted_name]):
            return False
        self._remember(card)
        return True

    def _remember(self, card: Card) -> None:
        self._by_number.update(dict.fromkeys(_numbers(card), card))
        self._by_name[card.sorted_name].append(card)


def _numbers(card: Card) -> list[tuple[str, str]]:
    return [(field, number) for field in ("health_id", "chart_number") if (number := getattr(card, field))]


def _same_name(one: Card, other: Card) -> bool:
    """Return whether two names match, allowing for a typing error or a middle name.

    A shared surname is not enough, since a family may share a chart number.
    """
    words, theirs = set(one.name.split()), set(other.name.split())
    if words <= theirs or theirs <= words or one.name in other.other:
        return True
    only_here, only_there = (" ".join(sorted(each)) for each in (words - theirs, theirs - words))
    return SequenceMatcher(None, only_here, only_there).ratio() >= 0.8


def _same_person(one: Card, namesake: Card) -> bool:
    """Return whether two namesakes have the same birth date or, lacking that, nothing tells them apart."""
    if len(one.born) > 4 and len(namesake.born) > 4:
        return one.born == namesake.born
    if one.born and namesake.born and abs(int(one.born[:4]) - int(namesake.born[:4])) > 1:  # ages are rough
        return False
    if dict(_numbers(one)).keys() & dict(_numbers(namesake)).keys():  # equal ones were found before
        return False
    if one.phone and namesake.phone:
        return one.same_phone(namesake)
    return one.other in namesake.other or namesake.other in one.other
