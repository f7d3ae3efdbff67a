"""A run is told its predictors. Without them it writes a draft of the study file, and guesses none."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from mdoc.errors import MdocError
from mdoc_training.cohort.reading.draft import draft_study
from mdoc_training.cohort.reading.study import StudyFile
from tests.training.cohort.tables import clinic, load, metrics, save, synthetic


def with_later_columns():
    columns, random = clinic(), np.random.default_rng(5)
    event = np.array(columns["cancer"])
    return columns | {
        "Disease-free interval": (60 - 30 * event + random.normal(0, 18, 300)).round().tolist(),
        "5-FU": random.choice(["yes", "no"], 300).tolist(),
        "tumour volume": random.integers(10_000, 50_000, 300).tolist(),
        'nodes, "positive"': random.choice([0, 1, 2, 3, 5, 98], 300).tolist(),
    }


def line_of(draft, name):
    return next(line for line in draft.splitlines() if f'"{name}' in line)


@pytest.mark.parametrize("command", ["classify", "survival", "nomogram"])
def test_without_predictors_a_run_stops_and_writes_only_a_draft(tmp_path, cohort_command, command):
    question = ["--outcome", "cancer"] if command == "classify" else ["--time", "months", "--event", "cancer"]
    table = save(tmp_path / "t.csv", clinic())
    printed = cohort_command(command, table, *question, "--out", tmp_path / "run", status=1)
    assert f"--study {tmp_path / 'run-study.toml'}" in printed.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run-study.toml", "t.csv"]


@pytest.mark.slow
def test_the_draft_is_edited_into_a_study_and_is_never_overwritten(tmp_path, cohort_command):
    (tmp_path / "own.toml").write_text('[columns.age]\nunit = "years"\n')
    run = (
        "classify",
        save(tmp_path / "t.csv", with_later_columns()),
        "--outcome",
        "cancer",
        "--out",
        tmp_path / "run",
    )
    cohort_command(*run, "--study", tmp_path / "own.toml", status=1)
    draft = tmp_path / "run-study.toml"
    assert "chooses no predictor" in cohort_command(*run, "--study", draft, status=1).err
    edited = re.sub(r'# (?="(age|5-FU|tumour|nodes)|\[columns."nodes|missing =)', "", draft.read_text())
    draft.write_text(edited)
    assert "run-study-2.toml" in cohort_command(*run, status=1).err
    assert draft.read_text() == edited
    assert StudyFile.read(draft).columns["age"].unit == "years"
    cohort_command(*run, "--study", draft, "--models", "lda")
    assert metrics(tmp_path / "run")["predictors"] == ["age", "5-FU", "tumour volume", 'nodes, "positive"']
    assert not any("98" in warning for warning in metrics(tmp_path / "run")["warnings"])


def test_the_draft_says_what_each_column_is_and_what_it_looks_like():
    columns = with_later_columns() | {"serial": list(range(300)), "grade": [1, 2, 3] * 100}
    columns |= {
        "size": ["big", *range(299)],
        "HPV": ["Yes, negative", "Yes, positive"] * 150,
        "biopsy": [["benign", "malignant"][e] for e in columns["cancer"]],
    }
    columns["age"][:3] = ["", "NA", ""]
    draft = draft_study(load(columns, predictors=["age"]))
    expected = {
        "age": "3 missing",
        "site": "3 categories (cheek, gum, tongue)",
        "HPV": '2 categories ("Yes, negative", "Yes, positive")',
        "serial": "looks like an id",
        "Disease-free": "may give the outcome away",
        "biopsy": "gives the outcome away",
        "nodes": 'number, 0 to 98; none missing; CHECK: 98 may mean "unknown"',
        "grade": "codes for categories",
        "size": '"big" is not a number',
    }
    for name, words in expected.items():
        assert words in line_of(draft, name)
    assert not any("CHECK" in line_of(draft, name) for name in ("age", "5-FU", "tumour volume"))


@pytest.mark.parametrize("living", [None, 0, 9999])
@pytest.mark.parametrize(
    "spell",
    [
        *(f"{{:{form}}}".format for form in ("%Y%m%d", "%Y", "%y%m%d", "%F")),
        lambda day: (day - datetime(1899, 12, 30, tzinfo=UTC)) / timedelta(days=1),  # Excel
        lambda day: (day - datetime(1960, 1, 1, tzinfo=UTC)).days,  # SAS and Stata
        lambda day: int(day.timestamp()),
    ],
)
def test_the_draft_knows_a_date_by_its_values(spell, living):
    start = datetime(2008, 3, 14, tzinfo=UTC)
    days = (start + timedelta(days=days) for days in np.random.default_rng(0).uniform(0, 4000, 300))
    ended = [spell(day) if living is None or i % 3 == 0 else living for i, day in enumerate(days)]
    assert "looks like a date" in line_of(
        draft_study(load(clinic() | {"ended": ended}, predictors=["age"])), "ended"
    )


def test_a_named_column_is_used_whatever_it_looks_like():
    columns = with_later_columns() | {
        "year": [2010, 2011, 2012] * 100,
        "rare test": ["", "", 1, "", "", 2] * 50,
    }
    named = ["5-FU", "tumour volume", "year", "rare test"]
    cohort = load(columns, predictors=named)
    assert (cohort.names, cohort.warnings) == (named, ())
    with pytest.raises(MdocError, match="patient is text with too many different values"):
        load(columns, predictors=["age", "patient"])


@pytest.mark.slow
def test_all_stops_at_a_strong_column_from_follow_up_but_not_for_a_header_alone(tmp_path, cohort_command):
    columns = with_later_columns() | {"earlier recurrence": ["no", "no", "yes"] * 100}
    del columns['nodes, "positive"']
    run = "classify", save(tmp_path / "t.csv", columns), "--outcome", "cancer", "--predictors", "all"
    run += "--models", "lda", "--out", tmp_path / "run"
    error = cohort_command(*run, status=1).err
    assert all(name in error for name in ("months", "Disease-free interval", "earlier recurrence"))
    assert not any(name in error for name in ("5-FU", "volume"))
    assert "Disease-free" in cohort_command(*run, "--leave-out", "months", status=1).err
    assert not (tmp_path / "run").exists()
    run += "--leave-out", "months,disease-free interval"
    cohort_command(*run)
    assert "earlier recurrence" in metrics(tmp_path / "run")["warnings"][0]
    cohort_command(*run, "--keep", "earlier recurrence", "--overwrite")
    result = metrics(tmp_path / "run")
    assert result["predictors"][4:] == ["5-FU", "tumour volume", "earlier recurrence"]
    assert result["warnings"] == []


def test_all_warns_of_an_id_and_of_a_column_that_tells_unusually_much():
    columns = clinic() | {"serial": list(range(300)), "marker": with_later_columns()["Disease-free interval"]}
    (warning,) = load(columns).warnings
    assert re.search(r"serial \(looks like an id\), marker \(AUC 0.[89]", warning)


def test_a_code_for_unknown_is_never_taken_for_a_measurement_unasked():
    columns, named = clinic() | {"nodes": [0, 1, 2, 3, 5, 98] * 50}, ["age", "nodes"]
    with pytest.raises(MdocError, match='98 in nodes may mean "unknown"'):
        load(columns, predictors=named)
    assert load(columns, predictors=named, missing=["98"]).predictors[1].high == 5
    assert load(columns, predictors=named, keep=["nodes"]).predictors[1].high == 98


def test_a_known_layout_brings_its_list_and_takes_no_other_column():
    columns = synthetic(400) | {"later": [0, 1] * 200}
    assert len(load(columns).names) == 22
    assert set(load(columns, predictors="all").names) - set(load(columns).names) == {"later"}


def test_a_known_layouts_charlson_index_may_be_9():
    cohort = load(synthetic(400) | {"charlson_index": [9] + [0, 1, 2] * 133})
    assert cohort.predictors[cohort.names.index("charlson_index")].high == 9
