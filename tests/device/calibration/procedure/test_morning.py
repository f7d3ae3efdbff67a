"""The morning check, on a bench whose light has changed by a known amount."""

from dataclasses import replace

import numpy as np
import pytest

from mdoc.cli import main
from mdoc.errors import MdocError
from mdoc.language import speaking
from mdoc_device.calibration.measures.measurement import Check
from mdoc_device.calibration.procedure.morning import check_against
from mdoc_device.calibration.procedure.simulated import Flaw, SimulatedBench
from mdoc_device.calibration.profile import Profile, Profiles, Standing
from mdoc_device.camera import Exposure
from mdoc_device.simulated_camera import SimulatedCamera
from mdoc_device.stand_in import NOMINAL_BRIGHTNESS, StandInBoard
from tests.device.calibration.test_profile import FORMAT_1, FORMAT_2

CERTIFIED = Profile.read(FORMAT_2)


def bench(*flaws):
    return SimulatedBench(flaws, StandInBoard(), size=(240, 320))


@pytest.mark.parametrize(("output", "passed"), [(1, True), (0.9, True), (0.75, False), (1.25, False)])
@pytest.mark.parametrize("evened_out", [True, False])
def test_the_output_is_found_whether_or_not_the_exposure_evens_it_out(output, passed, evened_out):
    made = bench()
    seen = NOMINAL_BRIGHTNESS * (1 if evened_out else output)
    camera = SimulatedCamera(made, lambda: seen * bool(made.board.brightness), size=(240, 320))
    if evened_out:
        camera.af_exposure = replace(camera.af_exposure, time_s=camera.af_exposure.time_s / output)
    check = check_against(CERTIFIED, camera, made.led)
    assert (check.figures[0].value, check.passed) == (pytest.approx(100 * output, abs=2), passed)
    assert made.board.brightness == 0


def test_a_change_of_colour_fails_and_stands_until_a_check_passes(tmp_path, monkeypatch):
    made, profiles = bench(), Profiles(tmp_path)
    view = made.view
    for tint, failing in ((1.5, 1, 0.9), [1, 2]), ((1, 1, 1), []):
        monkeypatch.setattr(
            made, "view", lambda *given, tint=tint: np.uint8((view(*given) * tint).clip(0, 245))
        )
        check = check_against(CERTIFIED, made.camera, made.led)
        assert [at for at, figure in enumerate(check.figures) if not figure.passed] == failing
        profiles.add_morning(CERTIFIED, check)
        standing = Standing.of(CERTIFIED, CERTIFIED.brightness, profiles.mornings(CERTIFIED))
        assert (standing is Standing.DRIFTED) == bool(failing)
    assert [each.passed for each in profiles.mornings(CERTIFIED)] == [False, True]


def test_it_needs_a_dark_room_and_a_calibration_that_saw_the_card():
    made = bench()
    for profile in None, Profile.read(FORMAT_1):
        with pytest.raises(MdocError, match="calibrate them"):
            check_against(profile, made.camera, made.led)
    made.camera.room_light = 0.3
    with pytest.raises(MdocError, match="too bright"):
        check_against(CERTIFIED, made.camera, made.led)


def test_another_boards_profile_or_a_failed_one_is_no_standard_to_pass():
    other = SimulatedBench(board=StandInBoard("MD-2"), size=(240, 320))
    with pytest.raises(MdocError, match="this board is MD-2, not SIM-0001"):
        check_against(CERTIFIED, other.camera, other.led)
    made = bench(Flaw.UNEVEN)
    procedure = made.procedure("A technician", checks=[Check.WL_EVENNESS, Check.AF_EVENNESS])
    while procedure.step:
        procedure.run()
    with pytest.raises(MdocError, match="calibration failed"):
        check_against(procedure.profile(), made.camera, made.led)


@pytest.fixture
def plugged_in(monkeypatch):
    """A bench in place of the USB port and the webcam."""
    made = bench()
    monkeypatch.setattr("mdoc_device.calibration.command.certify.usb_illuminator", lambda port: made.led)
    monkeypatch.setattr("mdoc_device.calibration.command.certify.Webcam", lambda index: made.camera)
    return made


def test_a_light_that_failed_this_morning_takes_no_fluorescence_photo(
    plugged_in, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("mdoc_device.capture_command.usb_illuminator", lambda port: plugged_in.led)
    monkeypatch.setattr("mdoc_device.capture_command.Webcam", lambda index: plugged_in.camera)
    Profiles().add(CERTIFIED)
    usual, capture = plugged_in.camera.af_exposure, ["device", "capture", "--out", str(tmp_path / "pair")]
    plugged_in.camera.af_exposure = replace(usual, iso=2 * usual.iso)
    assert (main(["calibrate", "morning"]), main(capture)) == (3, 1)
    assert "failed its last morning check" in capsys.readouterr().err
    plugged_in.camera.af_exposure = usual
    assert (main(["calibrate", "morning"]), main(capture)) == (0, 0)


def test_a_real_light_is_not_checked_against_a_simulated_profile(plugged_in, capsys):
    plugged_in.camera.simulated = False
    assert main(["calibrate", "morning", "--profile", str(FORMAT_2)]) == 1
    assert "measured on the simulator" in capsys.readouterr().err


def test_an_output_that_was_not_measured_is_not_called_as_certified(plugged_in, capsys):
    plugged_in.camera.af_exposure = Exposure()
    assert main(["calibrate", "morning", "--profile", str(FORMAT_2)]) == 0
    assert "The output was not checked" in capsys.readouterr().out


def test_the_command_says_when_to_calibrate_again(capsys):
    command = ["calibrate", "morning", "--simulate", "--profile", str(FORMAT_2)]
    assert (main(command), main([*command, "--flaw", Flaw.DIM])) == (0, 3)
    assert "42 % (FAIL: limit 85 to 115 %)" in capsys.readouterr().out


def test_a_profile_is_in_english_whatever_the_technician_reads():
    with speaking("es"):
        procedure = bench().procedure("A technician", checks=[Check.WL_EVENNESS])
        shown, kept = procedure.run(), procedure.profile().results[0]
    assert kept.figures[0].name == "Least light, of the most" != shown.figures[0].name


def test_the_command_takes_the_folder_of_a_calibration_for_its_profile(tmp_path, capsys):
    (tmp_path / "profile.json").write_bytes(FORMAT_2.read_bytes())
    assert main(["calibrate", "morning", "--simulate", "--profile", str(tmp_path)]) == 0
    assert "As certified." in capsys.readouterr().out
