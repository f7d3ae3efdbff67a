import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from mdoc.cli import main
from mdoc.photo import Photo, encode_jpeg
from mdoc_device.calibration.procedure.folder import number_in
from mdoc_device.calibration.procedure.simulated import SimulatedBench
from mdoc_device.calibration.profile import Profile, Profiles

SAVED = ["--operator", "Zoë <b>", "--serial-number", "MD-1", "--phone", "phone 1"]


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    out = tmp_path_factory.mktemp("calibration")
    assert main(["calibrate", "--simulate", "--out", str(out)]) == 0
    return out


def text_of(pdf):
    text = subprocess.run(["pdftotext", "-layout", pdf, "-"], capture_output=True, check=True).stdout
    return " ".join(text.decode().split())


@pytest.mark.slow
def test_the_simulated_device_is_certified_with_its_true_figures(simulated):
    profile = Profile.read(simulated / "profile.json")
    values = {figure.name: figure.value for result in profile.results for figure in result.figures}
    assert (profile.verdict, profile.simulated) == ("passed", True)
    assert values["Short side at 3x"] == pytest.approx(25, rel=0.01)
    assert values["MTF50 on the target"] == pytest.approx(0.1874 / 0.0247, rel=0.03)  # 24 um, and the pixel
    assert 297 <= profile.brightness <= 300
    text = text_of(simulated / "certificate.pdf")
    for expected in ("SIMULATED", "Passed", "SIM-0001", profile.id, "at most 44 µm", "Limits used"):
        assert expected in text
    assert "incomplete" not in text.lower()


@pytest.mark.slow
def test_the_saved_photos_give_the_same_figures_again(simulated, tmp_path):
    assert (
        main(["calibrate", "run", "--photos", str(simulated / "photos"), "--out", str(tmp_path), *SAVED]) == 0
    )
    first, again = (Profile.read(folder / "profile.json") for folder in (simulated, tmp_path))
    assert again.results == first.results
    assert again.simulated
    assert Profiles().in_force("MD-1", "phone 1") is None  # a simulated profile is never in force


@pytest.mark.slow
def test_a_skipped_check_and_changed_limits_are_on_the_certificate(simulated, tmp_path, capsys):
    photos = tmp_path / "saved"
    photos.mkdir()
    (photos / "WL evenness.JPG").write_bytes(
        encode_jpeg(Photo.open(simulated / "photos/wl_evenness.jpg").pixels())
    )
    shutil.copy(simulated / "photos/leak.jpg", photos / "laek.jpg")
    (tmp_path / "limits.toml").write_text("evenness = 0.75")
    options = [
        "--photos",
        str(photos),
        "--out",
        str(tmp_path),
        "--limits",
        str(tmp_path / "limits.toml"),
        *SAVED,
    ]
    assert main(["calibrate", *options, "--json"]) == 3
    printed = capsys.readouterr()
    assert json.loads(printed.out)["verdict"] == "incomplete"
    assert "laek.jpg is left out" in printed.err
    text = text_of(tmp_path / "certificate.pdf")
    for expected in ("is incomplete", "Excitation leak skipped", "at least 75 %", "0.75 0.6", "Zoë <b>"):
        assert expected in text
    assert Profiles().in_force("MD-1", "phone 1").verdict == "incomplete"
    assert main(["calibrate", *options]) == 1
    assert "--overwrite" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "key", "value"),
    [
        ("resolution resolution.jpg --group 0", "resolution_um", 33),
        ("mtf mtf.jpg", "mtf50", 0.155),
        ("scale scale_6.jpg", "um_per_px", 10.2),
        ("depth depth_-6.jpg depth_0.jpg depth_6.jpg --um-per-px 20.4", "passed", False),
        ("evenness af_evenness.jpg --light af", "evenness", 0.78),
        ("leak leak.jpg", "passed", True),
        ("room-light room_light.jpg dark.jpg", "room_light", 0),
        ("irradiance irradiance.csv", "brightness", 300),
    ],
)
def test_each_measurement_prints_json_and_draws_a_picture(
    simulated, tmp_path, monkeypatch, capsys, arguments, key, value
):
    monkeypatch.chdir(simulated / "photos")
    assert main(["calibrate", *arguments.split(), "--json", "--picture", str(tmp_path / "seen.jpg")]) == 0
    result = json.loads(capsys.readouterr().out)
    assert float(result[key]) == pytest.approx(float(value), rel=0.1)
    assert all(figure["unit"] for figure in result["figures"])
    assert Photo.open(tmp_path / "seen.jpg").pixels().std() > 10


@pytest.mark.slow
def test_a_simulated_check_without_the_scale_takes_the_group(tmp_path):
    assert (
        main(["calibrate", "--simulate", "--only", "resolution", "--group", "0", "--out", str(tmp_path)]) == 0
    )


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("depth_-3", -3),
        ("depth_3", 3),
        ("-2.5mm", -2.5),
        ("z +2,5 mm", 2.5),
        ("scale-3x", 3),
        ("depth", None),
    ],
)
def test_the_number_in_a_files_name(name, number):
    assert number_in(Path(f"{name}.jpg")) == number


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--operator"),
        ("--operator A --flaw dim", "--flaw needs --simulate"),
        ("--operator A --photos .", "nothing to measure"),
        ("mtf missing.jpg", "missing.jpg"),
        ("depth . --group 0", "no photo"),
        ("depth a.jpg b.jpg --group 0", "offset in mm"),
        ("depth depth-3.jpg depth3.jpg --group 0", "both at 3"),
        ("depth depth-3.jpg depth0.jpg depth+5.jpg --group 0", "the dash may be a minus"),
        ("scale a.jpg --zoom 0", "out of range"),
        ("target page.png", "end its name with .pdf"),
    ],
)
def test_a_wrong_call_says_what_to_change(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(["calibrate", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.fixture
def bench(monkeypatch):
    """A simulated bench, in place of the USB port."""
    bench = SimulatedBench(size=(306, 410))
    monkeypatch.setattr("mdoc_device.calibration.command.certify.usb_illuminator", lambda port: bench.led)
    return bench


@pytest.mark.slow
def test_the_irradiance_alone_needs_no_camera(bench, tmp_path, monkeypatch):
    monkeypatch.setattr("mdoc_device.calibration.procedure.board._SHINE_S", 0)
    monkeypatch.setattr("sys.stdin", io.StringIO("\n14\n\n"))
    assert main(["calibrate", "--operator", "A", "--only", "irradiance", "--out", str(tmp_path)]) == 3
    assert Profile.read(tmp_path / "profile.json").failed == ("irradiance",)


@pytest.fixture
def card(tmp_path):
    """The options that measure a folder with one photo, of paper that is lit a little less to one side."""
    light = np.broadcast_to(np.linspace(180, 200, 300)[:, None], (400, 300, 3))
    (tmp_path / "wl_evenness.jpg").write_bytes(encode_jpeg(light.astype(np.uint8)))
    return ["calibrate", "--photos", str(tmp_path), "--out", str(tmp_path / "out"), "--overwrite", *SAVED]


def test_one_check_alone_comes_into_force_only_if_it_fails(card, tmp_path):
    assert main([*card, "--only", "wl-evenness"]) == 0
    assert Profiles().in_force("MD-1", "phone 1") is None
    (tmp_path / "strict.toml").write_text("evenness = 0.95")
    assert main([*card, "--only", "wl-evenness", "--limits", str(tmp_path / "strict.toml")]) == 3
    assert Profiles().in_force("MD-1", "phone 1").verdict == "failed"


def test_no_profile_comes_into_force_without_its_certificate(card, tmp_path, capsys):
    assert main([*card, "--font", __file__]) == 1
    assert "font" in capsys.readouterr().err
    assert Profiles().in_force("MD-1", "phone 1") is None
    assert not (tmp_path / "out").exists()


def test_two_photos_for_one_check_are_refused(card, tmp_path, capsys):
    shutil.copy(tmp_path / "wl_evenness.jpg", tmp_path / "WL evenness.jpeg")
    assert main(card) == 1
    assert "both WL evenness.jpeg and wl_evenness.jpg" in capsys.readouterr().err


def test_overwriting_removes_all_the_earlier_evidence_and_nothing_else(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for name in ("Resolution.PNG", "irradiance.xlsx", "depth_3.jpg", "leaky filter.jpg", "darkroom.jpg"):
        (photos / name).touch()
    assert (
        main(["calibrate", "--simulate", "--only", "wl-evenness", "--out", str(tmp_path), "--overwrite"]) == 0
    )
    assert {path.name for path in photos.iterdir()} == {"wl_evenness.jpg", "leaky filter.jpg", "darkroom.jpg"}
