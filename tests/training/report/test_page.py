import re

import numpy as np
import pytest

from mdoc.stats.intervals import Estimate
from mdoc_training.report.checklists import Topic, add_stard, add_tripod_ai
from mdoc_training.report.page import ReportPage
from mdoc_training.report.subgroups import Measure, add_subgroups, divide
from tests.training.report.printing import assert_prints_whole


@pytest.mark.slow
def test_wide_tables_print_whole_on_a4(tmp_path):
    page = ReportPage("Wide")
    for count in 4, 9, 30:
        columns = ["Model", *(f"Sensitivity{n}" for n in range(count))]
        row = [Estimate(n, count, 1000) for n in range(count)]
        page.table("Figures.", columns, [["logistic, " * 9, *row], ["a_long_header_" * 12, *row]])
    page.table("Capitals.", [f"WOMEN_{n}_MAMMOGRAM" for n in range(12)], [range(12)])
    page.write(tmp_path, {})
    assert_prints_whole(tmp_path / "report.html")


def rows_of(page):
    rows = (re.findall(r"<td[^>]*>(.*?)</td>", row) for row in page.html().split("<tr>"))
    return {row[0]: row[-1] for row in rows if row}


def test_a_checklist_points_only_to_what_the_report_has():
    page = ReportPage("Validation")
    page.section("Results")
    page.covers(Topic.PERFORMANCE, Topic.FLOW, Topic.SPLITS)
    add_tripod_ai(page, developed=False)
    where = rows_of(page)
    assert len(where) == 52
    assert where["23a"] == "Results."
    assert where["20a"].startswith("Results. The author must add")
    assert where["12a"].startswith("Does not apply")
    assert where["11"] == where["17"] == "The author must supply it."


def test_stard_has_its_thirty_items():
    add_stard(page := ReportPage("Validation"))
    assert {int(number.rstrip("ab")) for number in rows_of(page)} == set(range(1, 31))


def sizes(subgroups):
    return [(name, among.sum()) for name, among in subgroups.items()]


def test_measurements_are_cut_into_thirds_and_codes_are_not():
    thirds = [("up to 3.5", 3), ("over 3.5 to 6.5", 3), ("over 6.5", 3), ("not given", 1)]
    assert sizes(divide([*(f"{n},5" for n in range(1, 10)), "NA"])) == thirds
    assert sizes(divide(np.r_[np.arange(1.5, 10), np.nan])) == thirds
    assert sizes(divide(np.array([1.0, 2, np.nan] * 2))) == [("1", 2), ("2", 2), ("not given", 2)]


def test_a_value_that_only_one_patient_has_is_not_named():
    cells, patients = ["f", "f", "Mrs Rao", "Mrs Rao", "", ""], [1, 2, 3, 3, 4, 5]
    page = ReportPage("Subgroups")
    columns = {"sex": divide(cells, patients)}
    found = add_subgroups(page, columns, [Measure("rows", "Rows")], lambda among: {"rows": among.sum()})
    assert found == {"sex": {name: {"rows": 2} for name in ("f", "all others", "not given")}}
    assert "Rao" not in page.html()


def test_no_column_of_a_wide_table_is_left_in_a_table_of_its_own():
    for count in range(2, 20):
        page = ReportPage("Wide")
        page.table("Figures.", ["Model", *["Sensitivity"] * count], [["Cox", *range(count)]])
        widths = [table.count("<td") - 1 for table in page.html().split("<table")[1:]]
        assert sum(widths) == count
        assert min(widths) > 1
