from dataclasses import replace

import pytest

from mdoc.datasets.manifest import (
    DatasetProblem,
    Row,
    find_manifest,
    parse_manifest,
    read_dataset,
    write_manifest,
)
from mdoc.datasets.splits import Split
from mdoc.errors import MdocError
from mdoc.records.terms import Category
from mdoc.tables import write_table

CLEAN = """patient,site,wl,wl_mask,label,split
007,lip,photos/a.jpg,,refer_other,train
007,lip,photos/b.jpg,,refer_other,holdout
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in "ab":
        (tmp_path / f"photos/{name}.jpg").touch()
    return tmp_path


def expected(folder):
    first = Row(0, "007", "lip", wl=folder / "photos/a.jpg", label=Category.REFER_OTHER, split=Split.TRAIN)
    return [first, replace(first, wl=folder / "photos/b.jpg", split=Split.HOLDOUT)]


def read(folder):
    return [replace(row, number=0) for row in read_dataset(folder).rows]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffOur study;2024\n\n" + CLEAN.replace(",", " ; "),
        CLEAN.replace("patient,site,wl,wl_mask,label", "Patient,SITE,WL,WL mask,Label"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("photos/a.jpg", "Photos/A.JPG"),
        CLEAN.replace("refer_other", "Refer other").replace("holdout", "Test"),
        CLEAN.replace("lip,photos/b", "Lip,photos/b"),
        CLEAN.replace(",,", ",NA,"),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_typed(folder, text):
    (folder / "manifest.csv").write_text(text, encoding="utf-8")
    assert read(folder) == expected(folder)


def test_a_workbook_is_a_manifest_too(folder):
    header, *rows = (line.split(",") for line in CLEAN.splitlines())
    write_table(folder / "Manifest.xlsx", header, rows)
    assert read(folder) == expected(folder)
    (folder / "manifest.csv").write_text(CLEAN)
    with pytest.raises(MdocError, match="name the one to use"):
        read_dataset(folder)


def test_a_written_manifest_reads_back(folder):
    write_manifest(folder / "manifest.csv", expected(folder))
    assert read(folder) == expected(folder)
    assert "photos/a.jpg" in (folder / "manifest.csv").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "refer_other,holdout",
            "refr,holdout",
            'manifest.csv, row 3: label "refr" is not one of no_referral',
        ),
        ("007,lip,photos/a", ",lip,photos/a", "row 2: the patient is empty"),
        ("photos/b.jpg", "", "row 3: there is no photo"),
        ("holdout", "spare", 'row 3: split "spare"'),
        ("label", "diagnosis", 'no column "label"'),
    ],
)
def test_a_bad_cell_is_named(folder, old, new, message):
    (folder / "manifest.csv").write_text(CLEAN.replace(old, new))
    with pytest.raises(MdocError, match=message):
        read_dataset(folder)


def test_scoring_needs_only_the_photos(folder):
    assert find_manifest(folder) is None
    (folder / "manifest.csv").write_text("af\nphotos/a.jpg\n")
    assert read_dataset(folder, labelled=False).rows == (Row(2, "", "", af=folder / "photos/a.jpg"),)


def test_validation_patients_are_held_out_unless_there_is_a_test_set_and_then_it_is_said(folder):
    (folder / "manifest.csv").write_text(text := CLEAN.replace("holdout", "Validation"))
    assert read(folder) == expected(folder)
    (folder / "manifest.csv").write_text(text + "008,lip,photos/b.jpg,,refer,test\n")
    dataset, (warning,) = parse_manifest(folder, for_training=True)
    assert [row.split for row in dataset.rows] == [Split.TRAIN, Split.TRAIN, Split.HOLDOUT]
    assert "validation rows (1) are trained on" in warning.text


def test_a_problem_with_many_rows_names_them_as_ranges():
    rows = (*range(2, 60), 61, 62, 70, *range(72, 101))
    assert str(DatasetProblem(rows, "a fault", True)) == "rows 2 to 59, 61, 62, 70, 72 to 100: a fault"
