import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdoc.errors import MdocError
from mdoc.tables import csv_bytes, read_dates, read_numbers, read_table


def table(*cells, other="1"):
    return read_table(csv_bytes(["x", "y"], [[cell, other] for cell in cells]), name="t.csv", expect=["x"])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5", "-2", "", "N/A", "1e3", ".5", "\u22123"], [1.5, -2, None, None, 1000, 0.5, -3]),
        (["\uff16\uff11\uff0e\uff13"], [61.3]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1,5", "1.234"], [1.5, 1234]),
        (["1.5", "1,234"], [1.5, 1234]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1.234,5", "1 234,5", "0,123"], [1234.5, 1234.5, 0.123]),
        (["1,234,567", "1'234.5"], [1234567, 1234.5]),
        (["12%", "0", "", "45 %"], [0.12, 0, None, 0.45]),
        (["(1.2)", "3.5", "(1,234.5)"], [-1.2, 3.5, -1234.5]),
        (["1.2-", "3.5", "1,234.5 -", "-"], [-1.2, 3.5, -1234.5, None]),
        (["(12,5%)", "45%"], [-0.125, 0.45]),
    ],
)
def test_numbers_in_any_spelling(cells, numbers):
    assert read_numbers(table(*cells), "x") == numbers


def test_another_column_may_settle_the_decimal_mark():
    assert read_numbers(table("1,234", other="0,5"), "x") == [1.234]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_that_python_prints_reads_back(number):
    assert read_numbers(table(number), "x") == [number]


@pytest.mark.parametrize(
    "cell", ["1,234", ">50", "inf", "1e999", "1_000", "1.2.3", "TBD", "(-1)", "(1", "()", "4-", "-1.2-", ".-"]
)
def test_what_is_not_plainly_a_number_is_named(cell):
    with pytest.raises(MdocError, match=re.escape(f't.csv, row 3: x "{cell}"')):
        read_numbers(table("1", cell), "x")


@pytest.mark.parametrize("cells", [["45%", "45", "12%"], ["45", "45%", "12"]])
def test_a_column_that_mixes_percentages_and_bare_numbers_names_the_odd_row(cells):
    with pytest.raises(MdocError, match=f't.csv, row 3: x "{cells[1]}" .* write % in every cell'):
        read_numbers(table(*cells), "x")


def test_brackets_are_no_minus_sign_in_a_column_that_has_one():
    with pytest.raises(MdocError, match=r'row 3: x "\(2\)" stands among values like "-1"'):
        read_numbers(table("-1", "(2)", "-3"), "x")


def test_the_caller_may_name_more_words_for_missing():
    assert read_numbers(table("TBD", "2"), "x", missing=["TBD"]) == [None, 2]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "2024/1/31",
        "31.01.2024",
        "1/31/2024",
        "31-Jan-2024",
        "January 31st, 2024",
        "2024-01-31T09:30:00Z",
    ],
)
def test_dates_in_any_spelling(cell):
    assert read_dates(table(cell, ""), "x") == [date(2024, 1, 31), None]


def test_a_column_settles_whether_the_day_comes_first():
    assert read_dates(table("01/02/2024", "13/02/2024"), "x")[0] == date(2024, 2, 1)
    assert read_dates(table("01/02/2024", "02/13/2024"), "x")[0] == date(2024, 1, 2)


@pytest.mark.parametrize(
    "cells", [["01/02/2024"], ["01/02/2024", "13/02/2024", "02/13/2024"], ["31/01/24"], ["2024-02-30"]]
)
def test_a_doubtful_date_is_named(cells):
    with pytest.raises(MdocError, match="row 2"):
        read_dates(table(*cells), "x")
