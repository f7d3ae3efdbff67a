"""An import takes labels from folders, tables and outlines, and stops where one is in doubt."""

import json

import pytest

from mdoc.datasets.splits import Split
from mdoc.tables import read_table
from tests.core.datasets.importing.exports import BOX, coco, labelme, overlap, photo, polygon, run, via


def photos(tmp_path, names):
    for seed, name in enumerate(names.split()):
        photo(tmp_path / f"in/{name}.jpg", seed)


def write(tmp_path, name, content):
    (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def labels(rows):
    return {row.wl.stem: row.label for row in rows}


@pytest.mark.parametrize("healthy", ["non-cancer", "NON_CANCER", "normal", "0_healthy"])
def test_the_collections_own_name_is_no_label(tmp_path, healthy):
    photos(tmp_path, f"OralCancer/cancer/a OralCancer/{healthy}/b")
    assert labels(run(tmp_path)) == {"a": "refer_suspicious", "b": "no_referral"}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("OralCancer/cancer/a OralCancer/fine/b", "1 photos in OralCancer/fine"),
        ("cancer/sick/a cancer/fine/b", "2 photos in cancer/fine, cancer/sick"),
        ("cancer/0/a cancer/1/b", "2 photos in cancer/0, cancer/1"),
        ("OralCancer/images/a OralCancer/images/b", "2 photos in OralCancer"),
        ("cancer/p1/a cancer/healthy-side/b normal/c", "1 photos in cancer/healthy-side"),
        ("normal/cancer/a", "give opposite labels"),
    ],
)
def test_a_folder_that_may_be_another_class_stops_the_import(tmp_path, capsys, names, message):
    photos(tmp_path, names)
    assert run(tmp_path) is None
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_place_in_the_mouth_is_no_patient(tmp_path, capsys):
    photos(tmp_path, "cancer/tongue/a cancer/tongue/b normal/Hard_palate/p7/c")
    rows = run(tmp_path)
    assert [row.anatomy for row in rows] == ["tongue", "tongue", "Hard_palate"]
    assert (len({row.patient for row in rows}), rows[2].patient) == (3, "p7")
    assert "taken as patients: p7" in capsys.readouterr().err


@pytest.mark.parametrize(("last", "side"), [("train", Split.HOLDOUT), ("test", Split.TRAIN)])
def test_a_validation_folder_is_held_out_or_the_user_is_told(tmp_path, capsys, last, side):
    photos(tmp_path, f"train/refer/a valid/refer/b {last}/refer/c")
    assert run(tmp_path)[-1].split is side
    assert ("are trained on" in capsys.readouterr().err) == (side is Split.TRAIN)


def test_every_file_is_accounted_for(tmp_path, capsys):
    photos(tmp_path, "cancer/a cancer/blurred/b normal/c")
    for name in "cancer/d.dng", "notes.txt", "budget.csv", "settings.json":
        write(tmp_path, name, '"something"')
    write(tmp_path, "b.json", labelme({"points": BOX}) | {"imagePath": "b.jpg"})
    assert list(labels(run(tmp_path, "--label", "blurred=skip"))) == ["a", "c"]
    log, said = read_table(tmp_path / "out/import-log.csv"), capsys.readouterr().err
    files = {path.relative_to(tmp_path / "in").as_posix() for path in tmp_path.glob("in/**/*.*")}
    left_out = {record.cells[0] for record in log.records if record.cells[1].startswith("left out")}
    assert (set(log.column("file")), files - left_out) == (files, {"cancer/a.jpg", "normal/c.jpg"})
    assert all(name in said for name in left_out - {"b.json"})


def outlines_of(*names):
    images = [{"id": n, "file_name": name} for n, name in enumerate(names)]
    return coco(*({"image_id": n, "bbox": [20, 10, 50, 30]} for n in range(len(names))), images=images)


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("all.json", outlines_of("cancer/002.jpg")),
        ("all.json", outlines_of("C:\\study\\cancer\\p1\\002.jpg")),
        ("all.json", outlines_of("cancer/p1/001.jpg", "cancer/p9/002.jpg")),
        ("all.json", outlines_of("images/0a1b2c3d-002.jpg", "images/9a1b2c3d-002.jpg")),
        ("cancer/p1/002.json", labelme({"points": BOX}) | {"imagePath": "002.jpg"}),
        ("labels/cancer/002.txt", "0 0.5 0.5 0.5 0.5"),
    ],
)
def test_the_outline_of_a_missing_photo_goes_to_no_other(tmp_path, capsys, file, content):
    photos(tmp_path, "cancer/p1/001 normal/p1/002")
    write(tmp_path, file, content)
    healthy = run(tmp_path)[1]
    assert (healthy.wl_mask, healthy.lesion_mask) == (None, None)
    assert "annotated photos" in capsys.readouterr().err


def test_via_tells_photos_of_one_name_apart_by_their_sizes(tmp_path):
    photos(tmp_path, "refer/p1/a refer/p2/a")
    export = via("a.jpg", polygon(BOX))
    export["_via_img_metadata"]["a.jpg1"]["size"] = (tmp_path / "in/refer/p2/a.jpg").stat().st_size
    write(tmp_path, "refer/p1/all.json", export)
    assert [bool(row.wl_mask) for row in run(tmp_path)] == [False, True]


def classes(**names):
    """A COCO file with a box of each class that is listed for each photo."""
    kinds = sorted({kind for own in names.values() for kind in own.split()})
    items = (
        {"image_id": name, "category_id": kinds.index(kind), "bbox": [20, 10, 50, 30]}
        for name, own in names.items()
        for kind in own.split()
    )
    images = [{"id": name, "file_name": f"{name}.jpg"} for name in names]
    return coco(*items, images=images, categories=[{"id": n, "name": kind} for n, kind in enumerate(kinds)])


def test_coco_categories_give_the_gravest_label_and_nothing_is_guessed(tmp_path, capsys):
    photos(tmp_path, "train/a train/b train/c train/d")
    write(tmp_path, "train/all.json", classes(a="normal cancer", b="normal", c="normal ulcer", d=""))
    assert run(tmp_path) is None
    assert 'the outlines\' "ulcer"' in capsys.readouterr().err
    assert run(tmp_path, "--label", "ulcer=refer_other") is None
    assert "train/d.jpg" in capsys.readouterr().err
    rows = run(tmp_path, "--label", "ulcer=refer_other", "--unlabelled", "skip")
    assert labels(rows) == {"a": "refer_suspicious", "b": "no_referral", "c": "refer_other"}
    assert [(row.wl_mask, bool(row.lesion_mask)) for row in rows] == [
        (None, True),
        (None, False),
        (None, True),
    ]


def test_an_outline_that_contradicts_its_folder_stops_the_import(tmp_path, capsys):
    photos(tmp_path, "cancer/a normal/b")
    write(tmp_path, "all.json", classes(a="cancer", b="leukoplakia"))
    assert run(tmp_path) is None
    assert 'normal/b.jpg: the folder "normal" means no_referral and' in capsys.readouterr().err


def test_healthy_beside_lesion_is_the_rest_of_the_mucosa(tmp_path):
    photos(tmp_path, "cancer/a normal/b")
    write(tmp_path, "all.json", classes(a="healthy lesion", b="healthy"))
    assert [(row.refers, bool(row.wl_mask)) for row in run(tmp_path)] == [(True, True), (False, True)]


@pytest.mark.parametrize(
    ("file", "names"),
    [
        ("data.yaml", "nc: 2\nnames: ['healthy', 'leukoplakia']"),
        ("data.yaml", "names:\n  0: healthy\n  1: leukoplakia"),
        ("classes.txt", "healthy\r\nleukoplakia\r\n"),
    ],
)
def test_yolo_gives_labels_boxes_and_polygons(tmp_path, file, names):
    photos(tmp_path, "train/images/a_jpg.rf.01 train/images/a_jpg.rf.02 valid/images/b valid/images/c")
    write(tmp_path, file, names)
    write(tmp_path, "train/labels/a_jpg.rf.01.txt", f"1 {45 / 160} {25 / 120} {50 / 160} {30 / 120}\n")
    write(tmp_path, "train/labels/a_jpg.rf.02.txt", "1 " + " ".join(f"{x / 160} {y / 120}" for x, y in BOX))
    write(tmp_path, "valid/labels/b.txt", "0 0.5 0.5 0.2 0.2")
    write(tmp_path, "valid/labels/c.txt", "")
    assert run(tmp_path) is None
    rows = run(tmp_path, "--unlabelled", "no_referral")
    assert [(row.refers, row.split) for row in rows] == [(True, "train")] * 2 + [(False, "holdout")] * 2
    assert min(overlap(row.lesion_mask) for row in rows[:2]) > 0.93
    assert rows[0].patient == rows[1].patient


@pytest.mark.parametrize("line", ["0 45 25 50 30", "0 0.5 0.5", "7 0.5 0.5 0.1 0.1", "0 nan 0.5 0.1 0.1"])
def test_a_bad_yolo_line_is_named(tmp_path, capsys, line):
    photos(tmp_path, "images/a")
    write(tmp_path, "classes.txt", "cancer")
    write(tmp_path, "labels/a.txt", f"0 0.5 0.5 0.1 0.1\n{line}")
    assert run(tmp_path) is None
    assert "a.txt, line 2" in capsys.readouterr().err


TABLE = "Image,Patient ID,Diagnosis,Age\na.jpg,007,OSCC,61\nb.jpg,008,Normal,35\nz.jpg,009,Normal,44\n"


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("in", TABLE),
        ("in/labels.csv", TABLE),
        ("in", "Our photos\n\n" + TABLE.replace(",", ";").replace(".jpg", "")),
        ("in", TABLE.replace("a.jpg", "C:\\study\\images\\A.JPG")),
    ],
)
def test_a_table_gives_labels_patients_and_its_other_columns(tmp_path, capsys, source, text):
    photos(tmp_path, "cancer/images/a cancer/images/b")
    write(tmp_path, "labels.csv", text)
    assert [(row.patient, row.refers, row.other_columns) for row in run(tmp_path, source=source)] == [
        ("007", True, {"Age": "61"}),
        ("008", False, {"Age": "35"}),
    ]
    assert "1 photos in a table were not found: z" in capsys.readouterr().err


def test_a_column_of_ones_for_each_class_gives_labels(tmp_path):
    photos(tmp_path, "a b")
    write(tmp_path, "_classes.csv", "filename, cancer, normal\na.jpg, 1, 0\nb.jpg, 0, 1\n")
    assert labels(run(tmp_path)) == {"a": "refer_suspicious", "b": "no_referral"}


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        ("id,label\na,1\nb,0", 'the table\'s "1", "0"', "--label 1=refer --label 0=no_referral"),
        ("id,class,diagnosis\na,refer,x\nb,normal,y", "may each be the label", "--label-column class"),
        ("id,finding\na,refer\nb,normal", "--label-column", "--label-column Finding"),
        ("id,label\na,refer\nb,", "such as b.jpg", "--unlabelled no_referral"),
        ("id,label\na,refer\nb,normal\nb,refer", "another label or patient", None),
    ],
)
def test_a_table_that_leaves_a_label_in_doubt_stops_the_import(tmp_path, capsys, text, message, options):
    photos(tmp_path, "a b")
    write(tmp_path, "labels.csv", text)
    assert run(tmp_path) is None
    assert message in capsys.readouterr().err
    if options:
        assert labels(run(tmp_path, *options.split())) == {"a": "refer", "b": "no_referral"}


def test_a_table_that_cannot_be_read_does_not_leave_its_photos_to_the_fallback_label(tmp_path, capsys):
    photos(tmp_path, "a b")
    (tmp_path / "in/labels.csv").write_text("image,label,note\na.jpg,cancer,lésion\n", "cp1252")
    assert run(tmp_path, "--unlabelled", "no_referral") is None
    assert "UTF-8" in capsys.readouterr().err


@pytest.mark.parametrize("layout", ["{split}/normal/{name}", "normal/{split}/{name}"])
def test_a_test_folder_is_held_out_however_it_is_spelt(tmp_path, layout):
    splits = {"a": "Training_Set", "b": "TestData", "c": "test-images", "d": "contest"}
    photos(tmp_path, " ".join(layout.format(split=split, name=name) for name, split in splits.items()))
    rows = {row.wl.stem: row for row in run(tmp_path)}
    assert [rows[name].split for name in splits] == [Split.TRAIN, Split.HOLDOUT, Split.HOLDOUT, None]
    assert rows["b"].patient != "TestData"


def test_a_rows_number_is_not_taken_for_a_numbered_photo(tmp_path, capsys):
    photos(tmp_path, "1 2 3")
    rows = "1,3,oscc\n2,1,healthy\n3,2,healthy\n"
    write(tmp_path, "labels.csv", f"no,id,diagnosis\n{rows}")
    assert run(tmp_path) is None
    assert "no and id may each name the photo" in capsys.readouterr().err
    write(tmp_path, "labels.csv", f"no,image id,diagnosis\n{rows}")
    assert labels(run(tmp_path)) == {"1": "no_referral", "2": "no_referral", "3": "refer_suspicious"}


def test_a_label_that_clears_its_own_rows_carcinoma_stops_the_import(tmp_path, capsys):
    photos(tmp_path, "a b")
    write(tmp_path, "labels.csv", "image,label,diagnosis\na.jpg,refer_other,benign\nb.jpg,normal,carcinoma\n")
    assert run(tmp_path) is None
    assert 'row 3: label is "normal", but diagnosis is "carcinoma"' in capsys.readouterr().err
    assert labels(run(tmp_path, "--label-column", "label")) == {"a": "refer_other", "b": "no_referral"}


def test_a_lesion_on_a_photo_that_is_not_referred_is_named(tmp_path, capsys):
    photos(tmp_path, "normal/a cancer/b")
    write(tmp_path, "classes.txt", "lesion")
    for name in "normal/a", "cancer/b":
        write(tmp_path, f"{name}.txt", "0 .5 .5 .2 .2")
    run(tmp_path)
    assert "1 photos labelled no_referral have a lesion outlined: normal/a.jpg" in capsys.readouterr().err
