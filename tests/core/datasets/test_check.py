import shutil

import pytest
from PIL import ExifTags, Image, ImageEnhance, ImageOps

from mdoc.cli import main
from mdoc.datasets.check import check_dataset
from mdoc.datasets.lookalikes import among_fingerprints
from mdoc.datasets.manifest import read_dataset
from mdoc.errors import MdocError
from tests.core.datasets.pictures import make_rows, picture, save_rows


def problems(folder, rows):
    return check_dataset(save_rows(folder, rows)).lines()


def test_a_clean_dataset_passes_and_gets_a_contact_sheet(tmp_path, capsys):
    save_rows(tmp_path, make_rows(tmp_path, 20))
    assert main(["dataset", "check", str(tmp_path), "--out", str(tmp_path / "out")]) == 0
    assert "rows: 20, sites: 20, patients: 20, errors: 0, warnings: 0" in capsys.readouterr().out
    with Image.open(tmp_path / "out/contact-sheet-1.jpg") as sheet:
        red, green, _ = sheet.crop((20, 40, 110, 100)).resize((1, 1)).getpixel((0, 0))
        assert red > green > 60  # the first white-light photo


def test_a_last_row_that_is_skipped_as_a_footnote_is_a_warning(tmp_path, capsys):
    save_rows(tmp_path, make_rows(tmp_path, 4))
    with (tmp_path / "manifest.csv").open("a") as manifest:
        manifest.write("Note: two more patients are expected in May.\n")
    assert main(["dataset", "check", str(tmp_path), "--out", str(tmp_path / "out")]) == 0
    assert (
        'warning: row 6: "Note: two more patients are expected in May." was skipped'
        in capsys.readouterr().out
    )
    assert len(read_dataset(tmp_path).rows) == 4


def test_a_mask_over_a_sliver_of_the_photo_is_a_warning(tmp_path):
    rows = make_rows(tmp_path, 2)
    mask = Image.new("L", (160, 120))
    mask.paste(255, (10, 10, 40, 30))
    mask.save(tmp_path / "sliver.png")
    rows[0]["wl_mask"] = "sliver.png"
    assert problems(tmp_path, rows)[0].startswith("warning: row 2: the mask covers under 6%")


def test_every_problem_is_listed_at_once_by_row(tmp_path, capsys):
    rows = make_rows(tmp_path, 12)
    rows[0]["wl"] = "gone.jpg"
    (tmp_path / "1_af.jpg").write_bytes((tmp_path / "1_af.jpg").read_bytes()[:900])
    rows[2]["wl"], rows[2]["af"] = rows[2]["af"], rows[2]["wl"]
    Image.new("L", (160, 120)).save(tmp_path / "empty.png")
    Image.new("L", (120, 160), 255).save(tmp_path / "turned.png")
    rows[3]["wl_mask"], rows[4]["af_mask"] = "empty.png", "turned.png"
    rows[4]["lesion_mask"] = "empty.png"  # no fault: this site is healthy
    rows[5]["label"] = "refr"
    rows[7]["patient"] = "p6"
    shutil.copy(tmp_path / "8_wl.jpg", tmp_path / "9_wl.jpg")
    rows[10]["split"], rows[11]["split"], rows[11]["patient"], rows[11]["site"] = (
        "train",
        "test",
        "p10",
        "lip",
    )
    assert main(["dataset", "check", str(save_rows(tmp_path, rows)), "--out", str(tmp_path / "out")]) == 1
    errors = [line for line in capsys.readouterr().out.splitlines() if line.startswith("error")]
    starts = [
        "row 2: wl gone.jpg: No such file",
        "row 3: af 1_af.jpg: the file is damaged",
        "row 4: the wl and af photos are swapped",
        "row 5: wl_mask empty.png: the mask is empty",
        "row 6: af_mask turned.png: 120x160 is not the shape",
        'row 7: label "refr"',
        "rows 8, 9: one site has conflicting labels",
        'rows 10, 11: the same photo is under patients "p8" and "p9"',
        "rows 12, 13: one patient is on both sides",
    ]
    assert [line[7 : 7 + len(start)] for line, start in zip(errors, starts, strict=True)] == starts
    with pytest.raises(MdocError, match="errors listed above"):
        check_dataset(tmp_path).require_trainable()


COPIES = {
    "smaller": lambda image: image.resize((130, 98)),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.15),
    "mirrored": ImageOps.mirror,
    "upside down": lambda image: image.rotate(180),
    "turned": lambda image: image.rotate(90, expand=True),
    "trimmed": lambda image: image.crop((16, 4, 158, 112)),
}


@pytest.mark.parametrize("change", COPIES)
def test_an_edited_copy_under_another_patient_is_found(tmp_path, change):
    rows = make_rows(tmp_path, 6)
    COPIES[change](picture(0)).save(tmp_path / "4_wl.jpg", quality=70)
    (line,) = problems(tmp_path, rows)
    assert line.startswith('error: rows 2, 6: nearly the same photo is under patients "p0" and "p4"')


@pytest.mark.parametrize("change", [change for change in COPIES if change != "trimmed"])
def test_a_fingerprint_knows_an_edited_copy(tmp_path, change):
    rows = make_rows(tmp_path, 4)
    COPIES[change](picture(0)).save(tmp_path / "1_wl.jpg", quality=70)
    files = check_dataset(save_rows(tmp_path, rows)).files
    known, *others = (files[tmp_path / row["wl"]].fingerprint for row in rows)
    assert among_fingerprints(others, [known]) == [True, False, False]


def test_one_photo_cannot_have_two_labels_unless_two_sites_are_outlined_in_it(tmp_path):
    rows = make_rows(tmp_path, 2)
    rows.append(rows[0] | {"site": "lip", "label": "refer"})
    assert "rows 2, 4: the same photo has conflicting labels" in problems(tmp_path, rows)[0]
    Image.new("L", (160, 120), 255).save(tmp_path / "lip.png")
    rows[2]["wl_mask"] = "lip.png"
    (line,) = problems(tmp_path, rows)
    assert line.startswith("warning: rows 2, 4: the same photo has conflicting labels")
    rows[0]["wl_mask"] = shutil.copy(tmp_path / "lip.png", tmp_path / "copy.png").name
    (line,) = problems(tmp_path, rows)
    assert line.startswith("error: rows 2, 4: the same photo has conflicting labels")


def test_ids_that_a_spreadsheet_may_have_parted_stay_on_one_side(tmp_path):
    rows = make_rows(tmp_path, 6)
    for row, patient in zip(rows, ["007", "7", "70", "P-10", "p10", "p100"], strict=True):
        row["patient"] = patient
    audit = check_dataset(save_rows(tmp_path, rows))
    assert audit.groups == {
        "007": "007",
        "7": "007",
        "70": "70",
        "P-10": "P-10",
        "p10": "P-10",
        "p100": "p100",
    }
    assert (len(audit.problems), audit.errors) == (2, [])


@pytest.mark.parametrize("trait", ["photo size", "the camera", "framing (the share"])
def test_a_shortcut_to_the_label_is_a_warning(tmp_path, trait):
    rows = make_rows(tmp_path, 24)
    for i, row in enumerate(rows):
        exif = Image.Exif()
        exif[ExifTags.Base.Model] = "AB"[i % 2 if trait == "the camera" else i // 2 % 2]
        size = (200, 150) if trait == "photo size" and i % 2 else (160, 120)
        picture(i, size=size).save(tmp_path / row["wl"], exif=exif)
        mask = Image.new("L", (160, 120))
        mask.paste(255, (0, 0, 60 if trait.startswith("framing") and i % 2 else 150, 100))
        row["wl_mask"] = f"{i}.png"
        mask.save(tmp_path / row["wl_mask"])
    (line,) = problems(tmp_path, rows)
    assert line.startswith(f"warning: {trait}")
    assert "(AUC 1.00)" in line


def test_one_class_can_be_evaluated_but_not_trained_on(tmp_path):
    audit = check_dataset(save_rows(tmp_path, make_rows(tmp_path, 4)[::2]))
    audit.require_no_errors()
    with pytest.raises(MdocError, match="training needs both"):
        audit.require_trainable()


@pytest.mark.slow
def test_real_photos_pass_with_their_known_shortcut(real_data):
    audit = check_dataset(real_data / "oral-photos")
    assert audit.errors == []
    assert any("photo size alone predicts the label (AUC 0.76)" in line for line in audit.lines())


def test_a_mask_that_hides_the_lesion_is_an_error(tmp_path):
    rows = make_rows(tmp_path, 4)
    for name, box in ("left", (0, 0, 80, 120)), ("right", (70, 0, 160, 120)), ("spot", (20, 20, 40, 40)):
        mask = Image.new("L", (160, 120))
        mask.paste(255, box)
        mask.save(tmp_path / f"{name}.png")
    rows[1] |= {"wl_mask": "left.png", "lesion_mask": "spot.png"}
    rows[3] |= {"wl_mask": "right.png", "lesion_mask": "spot.png"}
    (line,) = problems(tmp_path, rows)
    assert line.startswith("error: row 5: wl_mask blacks out most of the lesion")


def test_an_empty_split_cell_does_not_part_one_person(tmp_path):
    rows = make_rows(tmp_path, 2)
    rows[0] |= {"patient": "007", "split": "train"}
    rows[1] |= {"patient": "7"}
    assert set(check_dataset(save_rows(tmp_path, rows)).groups.values()) == {"007"}


def test_a_name_is_found_however_its_accents_are_stored(tmp_path):
    rows = make_rows(tmp_path, 2)
    (tmp_path / rows[0]["wl"]).rename(tmp_path / "le\u0300vre.jpg")
    rows[0]["wl"] = "l\u00e8vre.jpg"
    assert problems(tmp_path, rows) == []


def test_the_default_contact_sheet_is_for_its_user_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert main(["dataset", "check", str(save_rows(tmp_path, make_rows(tmp_path, 2)))]) == 0
    (sheet,) = tmp_path.glob("cache/**/*.jpg")
    assert not sheet.parent.stat().st_mode & 0o077


def test_only_its_own_contact_sheets_are_replaced_and_only_when_asked(tmp_path):
    command = ["dataset", "check", str(save_rows(tmp_path, make_rows(tmp_path, 2))), "--out", str(tmp_path)]
    for name in "2", "for-the-paper":
        (tmp_path / f"contact-sheet-{name}.jpg").touch()
    assert (main(command), main([*command, "--overwrite"])) == (1, 0)
    left = {file.stem for file in tmp_path.glob("contact*")}
    assert left == {"contact-sheet-1", "contact-sheet-for-the-paper"}
