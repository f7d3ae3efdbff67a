import json

import numpy as np
import pytest

from mdoc.datasets.importing.options import ImportOptions
from mdoc.datasets.importing.run import import_dataset
from mdoc.datasets.splits import Split
from mdoc.records.terms import Category
from tests.core.datasets.importing.exports import (
    BOX,
    HEIGHT,
    STORE,
    TRUTH,
    WIDTH,
    coco,
    imported,
    labelme,
    overlap,
    photo,
    png,
    polygon,
    run,
    via,
)
from tests.core.datasets.pictures import make_rows, save_rows

RUNS = [20 * HEIGHT + 10, *[30, 90] * 49, 30, 80 + 90 * HEIGHT]
FORMATS = {
    "VIA project": via("a.jpg", polygon(BOX), {"name": "point", "cx": 1, "cy": 1}),
    "VIA export": via("A.JPG", {"name": "rect", "x": 20, "y": 10, "width": 50, "height": 30})[
        "_via_img_metadata"
    ],
    "VIA 1": {"a.jpg1": {"filename": "a.jpg", "regions": {"0": {"shape_attributes": polygon(BOX)}}}},
    "LabelMe polygon": labelme({"points": BOX}),
    "LabelMe rectangle": labelme({"shape_type": "rectangle", "points": [BOX[2], BOX[0]]}),
    "LabelMe mask": labelme(
        {"shape_type": "mask", "points": [BOX[0], [69, 39]], "mask": png(np.ones((30, 50), np.uint8))}
    ),
    "LabelMe on a half-size copy": labelme({"points": (np.array(BOX) / 2).tolist()}, size=(80, 60)),
    "COCO polygon": coco({"segmentation": [np.ravel(BOX).tolist()]}),
    "COCO turned box": coco({"segmentation": [], "bbox": [30, 0, 30, 50], "attributes": {"rotation": 90}}),
    "COCO runs": coco({"segmentation": {"size": [HEIGHT, WIDTH], "counts": RUNS}}),
    "Label Studio": coco(
        {"segmentation": [np.ravel(BOX).tolist()]},
        name="images\\1\\0a1b2c3d-a.jpg",
        info={"contributor": "Label Studio"},
    ),
}


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("name", FORMATS)
def test_an_outline_lands_on_the_upright_photo(tmp_path, name, orientation):
    assert overlap(imported(tmp_path, FORMATS[name], orientation=orientation).wl_mask) > 0.93


def test_compressed_runs_give_what_pycocotools_encoded(tmp_path):
    truth = TRUTH.copy()
    truth[15:, 30:33] = False
    text = "Z[2n0j2000000000000000000WOi00000i0WO00000000000000000000000"
    runs = {"size": [HEIGHT, WIDTH], "counts": text + "000000000000000000000000000000000000000000000000Va:"}
    assert overlap(imported(tmp_path, coco({"segmentation": runs})).wl_mask, truth) == 1


def test_an_ellipse_turns_as_via_shows_it(tmp_path):
    y, x = np.mgrid[:HEIGHT, :WIDTH] - np.array([60, 80])[:, None, None]
    truth = ((x + y) / 50) ** 2 + ((x - y) / 20) ** 2 <= 2  # long from top left to bottom right
    shape = {"name": "ellipse", "cx": 80, "cy": 60, "rx": 50, "ry": 20, "theta": np.pi / 4}
    assert overlap(imported(tmp_path, via("a.jpg", shape)).wl_mask, truth) > 0.93


@pytest.mark.parametrize(
    ("orientation", "options"),
    [(5, []), (6, []), (8, []), (2, ["--frame", "stored"]), (3, ["--frame", "stored"])],
)
def test_an_outline_drawn_before_rotation_is_turned_with_the_photo(tmp_path, orientation, options):
    stored = STORE[orientation](TRUTH)
    y, x = np.nonzero(stored)
    box = {"bbox": [int(x.min()), int(y.min()), int(np.ptp(x)), int(np.ptp(y))]}
    row = imported(tmp_path, coco(box, size=stored.shape[::-1]), *options, orientation=orientation)
    assert overlap(row.wl_mask) == 1


@pytest.mark.parametrize("shape", ["polygon", "box"])
def test_label_studio_records_the_stored_size_for_an_upright_outline(tmp_path, shape):
    corners = np.array(BOX) / (WIDTH, HEIGHT) * (HEIGHT, WIDTH)
    item = {
        "segmentation": [corners.ravel().tolist()] if shape == "polygon" else [],
        "bbox": [*corners[0], *(corners[2] - corners[0])],
    }
    annotation = coco(item, size=(HEIGHT, WIDTH), info={"contributor": "Label Studio"})
    assert overlap(imported(tmp_path, annotation, orientation=6).wl_mask) > 0.9


def test_outlines_with_several_names_need_a_choice(tmp_path, capsys):
    shapes = [{"label": "Cheek ", "points": BOX}, {"label": "teeth", "points": [[0, 60], [90, 60], [9, 99]]}]
    annotation = labelme(*shapes, {"label": "lesion", "points": BOX})
    assert imported(tmp_path, annotation) is None
    assert '"cheek", "teeth"' in capsys.readouterr().err
    (row,) = run(tmp_path, "--mucosa", "cheek")
    assert min(overlap(row.wl_mask), overlap(row.lesion_mask)) > 0.93


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (labelme({"points": BOX}, size=(500, 100)), "do not fit that photo"),
        (via("a.jpg", polygon([[0, 0], [900, 0], [0, 900]])), "do not fit that photo"),
        (via("b.jpg", polygon(BOX)), "not found: b.jpg"),
        (coco({"segmentation": {"size": [HEIGHT, WIDTH], "counts": [WIDTH * HEIGHT]}}), "is empty"),
        (coco(), "outlines.json lists 1 photos and no outline"),
        (via("a.jpg", {"name": "point", "cx": 1, "cy": 1}), "encloses nothing"),
        (via("a.jpg", *(polygon([[x, 9], [x + 9, 9], [x, 18]]) for x in (5, 70, 140))), "cover under 6%"),
        ([1, 2], "were not read"),
    ],
)
def test_an_outline_that_cannot_be_used_is_named(tmp_path, capsys, annotation, message):
    assert imported(tmp_path, annotation).wl_mask is None
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "annotation",
    [
        {"shapes": [{}]},
        coco({"segmentation": {"size": [9, 9], "counts": [5]}}),
        labelme({"points": "x"}),
        coco({"image_id": 5, "bbox": [1, 1, 9, 9]}),
        via("a.jpg", {"name": "blob"}),
    ],
)
def test_a_broken_file_stops_the_import(tmp_path, capsys, annotation):
    assert imported(tmp_path, annotation) is None
    assert "outlines.json is not valid" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_smart_om_gives_clean_photos_with_their_patients_and_outlines(tmp_path):
    name = "SMITA00024-1_R_LB.JPG"
    photo(tmp_path / "in/03. OPMD/01. Unannotated/03. Left buccal mucosa" / name)
    photo(tmp_path / "in/01. Normal/01. Unannotated/01. Dorsal tongue/SMITA00024_W_DT.jpeg", 1)
    photo(tmp_path / "in/01. Normal/01. Unannotated/01. Dorsal tongue/8 - DT.jpg", 2)
    for level, points in (
        ("02. Region", BOX),
        ("03. Full", [[0, 0], [99, 0], [0, 99]]),
        ("04. Lesion", BOX[:3]),
    ):
        folder = tmp_path / f"in/03. OPMD/{level} annotation"
        photo(folder / "03. Left buccal mucosa" / name, 3)
        (folder / "a.json").write_text(json.dumps(via(name, polygon(points))))
    rows = run(tmp_path)
    assert [(row.patient, row.anatomy, row.label) for row in rows] == [
        ("8", "Dorsal tongue", Category.NO_REFERRAL),
        ("SMITA00024", "Dorsal tongue", Category.NO_REFERRAL),
        ("SMITA00024", "Left buccal mucosa", Category.REFER_SUSPICIOUS),
    ]
    assert overlap(rows[2].wl_mask) > 0.93
    assert overlap(rows[2].lesion_mask) == pytest.approx(0.5, abs=0.05)


def test_class_folders_give_pairs_patients_and_splits(tmp_path, capsys):
    for seed, name in enumerate(
        ["train/Healthy/p1/lip_WL", "train/Healthy/p1/lip_AF", "test/ulcers/p2/wl/1", "test/ulcers/p2/af/1"]
    ):
        photo(tmp_path / f"in/{name}.jpg", seed)
    assert run(tmp_path) is None
    assert "photos in ulcers" in capsys.readouterr().err
    rows = run(tmp_path, "--label", "ulcers=refer_other")
    assert [(row.patient, row.label, row.split, row.wl.name, row.af.parent.name) for row in rows] == [
        ("p2", Category.REFER_OTHER, Split.HOLDOUT, "1.jpg", "af"),
        ("p1", Category.NO_REFERRAL, Split.TRAIN, "lip_WL.jpg", "p1"),
    ]
    assert run(tmp_path, "--label", "ulcers=refer") is None  # the first result is not overwritten


def test_without_ids_copies_share_a_patient_and_the_user_is_told(tmp_path, capsys):
    for name, seed in ("07_a", 0), ("08_a", 0), ("08_b", 1):
        photo(tmp_path / f"in/refer/{name}.jpg", seed)
    first, second, third = (row.patient for row in run(tmp_path))
    assert first == second != third
    assert "name no patient" in capsys.readouterr().err
    rows = run(tmp_path, "--overwrite", "--pattern", r"(?P<patient>\d+)_(?P<site>\w)")
    assert [row.site_key for row in rows] == [("07", "a", ""), ("08", "a", ""), ("08", "b", "")]


def test_a_manifest_gets_its_masks(tmp_path):
    save_rows(tmp_path / "in", make_rows(tmp_path / "in", 2))
    (tmp_path / "result.json").write_text(json.dumps(via("1_af.jpg", polygon(BOX))))
    first, second = run(tmp_path, "--annotations", str(tmp_path / "result.json"))
    assert (first.af_mask, second.wl_mask, second.patient) == (None, None, "p1")
    assert overlap(second.af_mask) > 0.93


def test_a_lesion_outlined_apart_from_the_mucosa_is_not_blacked_out(tmp_path):
    around = [[70, 10], [150, 10], [150, 100], [70, 100]]
    row = imported(tmp_path, labelme({"points": around}, {"label": "lesion", "points": BOX}))
    truth = TRUTH.copy()
    truth[10:100, 70:150] = True
    assert overlap(row.wl_mask, truth) > 0.95


@pytest.mark.parametrize("folder", ["cancer/cancer", "cancer/train", "refer/suspicious"])
def test_neither_a_second_class_folder_nor_a_split_is_a_patient_nor_a_mask_a_photo(tmp_path, folder):
    for seed, name in enumerate(["p1/a.jpg", "p2/a.jpg", "p2/a_mask.png"]):
        photo(tmp_path / "in" / folder / name, seed)
    assert [(row.patient, row.label) for row in run(tmp_path)] == [
        (patient, Category.REFER_SUSPICIOUS) for patient in ("p1", "p2")
    ]


def test_photos_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for seed in 1, 2:
        photo(tmp_path / f"in/refer/p{seed}/a.jpg", seed)
    (tmp_path / "in/outlines/p2").mkdir(parents=True)
    annotation = labelme({"points": BOX}) | {"imagePath": "a.jpg"}
    (tmp_path / "in/outlines/p2/a.json").write_text(json.dumps(annotation))
    assert [bool(row.wl_mask) for row in run(tmp_path)] == [False, True]


def test_linked_folders_are_followed_but_not_in_circles_and_a_broken_link_is_named(tmp_path, capsys):
    photo(tmp_path / "in/normal/p1/a.jpg")
    photo(tmp_path / "disk/lesions/p2/a.jpg", seed=1)
    (tmp_path / "in/cancer").symlink_to(tmp_path / "disk/lesions")
    (tmp_path / "disk/lesions/p2/study").symlink_to(tmp_path / "in")
    (tmp_path / "in/normal/home").symlink_to(tmp_path)
    assert [(row.patient, row.refers, row.wl.is_file()) for row in run(tmp_path)] == [
        ("p2", True, True),
        ("p1", False, True),
    ]
    (tmp_path / "disk").rename(tmp_path / "unplugged")
    assert run(tmp_path, "--overwrite") is None
    assert "cancer is a link that leads nowhere" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "bening=refer_other"], 'no photos are in a folder named "bening"'),
        (["--label", "benign=referr"], '"referr" is not a label'),
        (["--label", "refer"], "--label takes NAME=LABEL"),
        (["--unlabelled", "helthy"], '"helthy" is not a label'),
        (["--lesion", "ulcre"], '--lesion matches no outline: they are named "ulcer"'),
        (["--pattern", "(?P<who>.)"], "--pattern needs a group"),
    ],
)
def test_a_mistyped_option_stops_the_import(tmp_path, capsys, options, message):
    photo(tmp_path / "in/benign/a.jpg")
    (tmp_path / "in/a.json").write_text(json.dumps(labelme({"label": "ulcer", "points": BOX})))
    assert run(tmp_path, *options) is None
    assert message in capsys.readouterr().err
    (row,) = run(tmp_path, "--label", "Benign=Refer other", "--lesion", "Ulcer")
    assert (row.label, row.wl_mask, row.lesion_mask.is_file()) == (Category.REFER_OTHER, None, True)


@pytest.mark.parametrize("options", [["--label", "benign=refer"], ["--pattern", "(?P<patient>.)"]])
def test_options_for_class_folders_are_not_ignored_beside_a_manifest(tmp_path, capsys, options):
    save_rows(tmp_path / "in", make_rows(tmp_path / "in", 2))
    assert run(tmp_path, *options) is None
    assert "manifest.csv gives the labels and patients" in capsys.readouterr().err


def test_an_import_that_is_stopped_leaves_no_manifest_with_unchecked_patients(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    photo(tmp_path / "in/refer/a.jpg")
    monkeypatch.setattr("mdoc.datasets.work.in_parallel", interrupt)
    with pytest.raises(KeyboardInterrupt):
        import_dataset(tmp_path / "in", tmp_path / "out", ImportOptions())
    assert not (tmp_path / "out/manifest.csv").exists()


def test_an_option_takes_the_same_names_for_a_label_as_a_folder_does(tmp_path):
    photo(tmp_path / "in/sick/a.jpg")
    (row,) = run(tmp_path, "--label", "sick=Oral cancer")
    assert row.label == Category.REFER_SUSPICIOUS
    (row,) = run(tmp_path, "--unlabelled", "healthy", "--overwrite")
    assert row.label == Category.NO_REFERRAL


def test_the_files_that_windows_leaves_in_a_folder_bring_no_warning(tmp_path, capsys):
    photo(tmp_path / "in/benign/a.jpg")
    for name in "Thumbs.db", "desktop.ini", "notes.doc":
        (tmp_path / "in/benign" / name).touch()
    assert len(run(tmp_path)) == 1
    assert "that this import reads: benign/notes.doc\n" in capsys.readouterr().err
