from datetime import date

import pytest

from mdoc.errors import MdocError
from mdoc.records.patient_list import preview
from mdoc.records.schema import now
from mdoc.tables import xlsx_bytes
from tests.core.records.clinic import enrol

HEADER = ["Chart No.", "Patient Name", "DOB", "Age (years)", "Sex", "Mobile", "Village", "Balance"]
ROWS = [
    ["A-1", "Simulated Una", "17/03/1961", "", "F", "+91 98765 43210", "Rampur", "0"],
    ["A-2", "Simulated Dos", "02/03/1970", "", "male", "n/a", "", "12"],
    ["", "सिम्युलेटेड तीन", "", "45 yrs", "", "", "Rampur", ""],
    ["", "Simulated Four", "1955", "", "?", "", "", ""],
]


def csv(*rows, separator=","):
    return "\n".join(separator.join(row) for row in rows).encode()


@pytest.mark.parametrize(
    "file",
    [
        csv(HEADER, *ROWS),
        csv(["Patients, 2026"], [], [each.upper() for each in HEADER], *ROWS, [], separator=";"),
        xlsx_bytes(HEADER, ROWS),
    ],
    ids=["csv", "titled", "excel"],
)
def test_a_list_is_previewed_then_added_and_adds_nobody_a_second_time(store, file):
    listed = preview(store, file)
    assert (store.search(), listed.known, listed.refused, len(listed.ignored)) == ([], (), (), 1)
    assert [(p.birth_date, p.birth_year, p.gender, p.phone, p.address) for p in listed.new] == [
        (date(1961, 3, 17), None, "female", "+91 98765 43210", "Rampur"),
        (date(1970, 3, 2), None, "male", "", ""),
        (None, now().year - 45, "not_recorded", "", "Rampur"),
        (None, 1955, "not_recorded", "", ""),
    ]
    store.add_patients(listed.new)
    store.add_patients(listed.new)
    assert set(store.search()) == set(listed.new)
    again = preview(store, file)
    assert (again.new, len(again.known)) == ((), 4)


def test_namesakes_are_told_from_duplicates(store):
    enrol(store, "Simulated Patient", chart_number="")
    rows = [
        ("PATIENT Simulated", "1961-03-17", "", "", "known"),
        ("Simulated Patient", "1980-01-01", "", "", "new"),
        ("Simulated Twin", "1961-03-17", "", "", "new"),
        ("Simulated Kumar", "1975", "98765 43210", "", "new"),
        ("Simulated Kumar", "1976", "+91 9876543210", "", "known"),
        ("Simulated Kumar", "1975", "91234 56789", "", "new"),
        ("Simulated Devi", "1975", "", "Rampur", "new"),
        ("Simulated Devi", "1975", "", "Sitapur", "new"),
        ("Simulated Devi", "1975", "", "rampur", "known"),
    ]
    listed = preview(store, csv(["name", "born", "phone", "address", "truth"], *rows), "list.csv")
    known = [f"list.csv, row {number}" for number, row in enumerate(rows, 2) if row[-1] == "known"]
    assert ([row.where for row in listed.known], len(listed.new)) == (known, 6)


def test_a_bad_row_is_named_and_the_rest_are_taken(store):
    enrol(store, "Simulated Sibling", chart_number="7")
    listed = preview(
        store,
        csv(
            ["First name", "Surname", "Date of birth", "Age", "Chart"],
            ["Simulated", "Good", "1961-03-17", "", "1"],
            ["Simulated", "Date", "31/02/1961", "", "2"],
            ["Simulated", "Age", "", "450", "3"],
            ["", "", "1961-03-17", "", "4"],
            ["Simulated", "Number", "", "", "7"],
            ["Note: exported from the practice system on Monday."],
        ),
    )
    assert [each.name for each in listed.new] == ["Simulated Good"]
    starts = [
        "Date of birth: write",
        "Age: give",
        "name: a patient",
        "Chart: a patient of",
        "taken for a foot",
    ]
    assert [row.why[: len(start)] for row, start in zip(listed.refused, starts, strict=True)] == starts


def test_a_phone_number_that_a_spreadsheet_took_for_a_quantity_is_never_dialled_wrong(store):
    listed = preview(store, csv(["Name", "Phone"], ["Whole", "9876543210.0"], ["Rounded", "9.87654E+09"]))
    assert [each.phone for each in listed.new] == ["9876543210"]
    assert [(row.name, "rounded" in row.why) for row in listed.refused] == [("Rounded", True)]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (csv(["Code", "Age"], ["1", "45"]), "no column of names"),
        (csv(["Name", "DOB"], ["Simulated", "02/03/1970"]), "day or the month first"),
    ],
)
def test_a_list_that_cannot_be_understood_is_refused_whole(store, file, message):
    with pytest.raises(MdocError, match=message):
        preview(store, file)


def test_a_spanish_list_keeps_its_women_and_a_surname_that_is_part_of_the_first_name(store):
    listed = preview(
        store, csv(["Nombre", "Apellido", "Sexo"], ["Anabel", "Abel", "M"], ["Simulado", "Dos", "H"])
    )
    assert [(each.name, each.gender) for each in listed.new] == [
        ("Anabel Abel", "female"),
        ("Simulado Dos", "male"),
    ]
