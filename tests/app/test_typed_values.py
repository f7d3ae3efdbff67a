"""Reading an age, a birth and a duration as they are typed."""

import pytest

from mdoc.errors import BadField
from mdoc.records.schema import now
from mdoc_app import typed

YEAR = now().year - 40


@pytest.mark.parametrize("born", [("", "", str(YEAR)), ("1", "1", str(YEAR))])
def test_an_age_that_disagrees_with_the_birth_is_refused_at_its_field(born):
    for age in "", "39", "40", "41":
        assert "age" not in typed.birth(age, *born)
    for age in "4", "38", "42", "forty":
        with pytest.raises(BadField) as refusal:
            typed.birth(age, *born)
        assert refusal.value.field == "age"


@pytest.mark.parametrize(
    ("text", "unit", "days"),
    [
        ("5", typed.DAY, 5),
        ("3", typed.WEEK, 21),
        ("1,5", typed.MONTH, 45),
        ("2", typed.YEAR, 730),
        ("", None, None),
    ],
)
def test_a_duration_is_stored_in_days(text, unit, days):
    assert typed.duration(text, unit, "for") == days


@pytest.mark.parametrize(("text", "unit"), [("3", None), ("200", typed.YEAR)])
def test_a_duration_without_a_unit_or_longer_than_a_life_is_refused(text, unit):
    with pytest.raises(BadField):
        typed.duration(text, unit, "for")


def test_a_stored_duration_survives_being_shown_and_saved_again():
    for days in None, *range(800):
        assert typed.duration(*typed.duration_as_typed(days), "for") == days
