import itertools
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from mdoc.errors import MdocError
from mdoc_app.exam.viewfinder import Steadiness
from mdoc_app.hosts.calibration import GuidedCalibration, import_profile, morning_check
from mdoc_app.hosts.documents import ChosenFile
from mdoc_app.hosts.host import Host
from mdoc_device.calibration.measures.measurement import Check
from mdoc_device.calibration.procedure.simulated import SIZE, Flaw, SimulatedBench
from mdoc_device.calibration.profile import Standing
from mdoc_device.simulator import Light, Scene


def test_the_simulation_opens_with_a_calibrated_light(rig):
    assert (rig.light().usable, rig.light().warning) == (True, None)


def test_a_light_that_failed_its_morning_check_takes_no_fluorescence_photo(rig, simulated_host):
    (check,) = morning_check(simulated_host)
    dim = check.figures[0].model_copy(update={"value": 10})
    failed = check.model_copy(update={"figures": (dim, *check.figures[1:])})
    rig.profiles.add_morning(rig.light().profile, failed)
    assert rig.light().warning.title == "White light only"
    with pytest.raises(MdocError):
        rig.capture(True)


def test_a_light_that_is_fit_is_used_and_a_missing_calibration_is_told(rig):
    rig.phone = "another phone"
    light = rig.light()
    assert light.usable
    assert "no calibration" in light.warning.text


@pytest.mark.parametrize(
    ("change", "told"),
    [({"plugged_in": False}, "plug"), ({"battery_v": 6.0}, "battery"), ({"temperature_c": 70}, "overheated")],
)
def test_an_unfit_light_means_white_light_alone_and_says_why(rig, simulation, change, told):
    vars(simulation.board).update(change)
    simulation.board.run_for(0.2)
    light = rig.light()
    assert (light.usable, light.warning.title) == (False, "White light only")
    assert told in light.warning.text.lower()


def test_an_uncalibrated_light_is_never_lit(rig):
    rig.led.store_brightness(None)
    assert "not calibrated" in rig.light().warning.text
    with pytest.raises(MdocError):
        rig.capture(True)


@pytest.mark.slow
def test_a_light_that_failed_a_check_is_never_lit_and_the_photo_records_that_profile(rig, simulation):
    bench = SimulatedBench([Flaw.LEAKY], simulation.board)
    procedure = bench.procedure("Simulated technician", checks=[Check.LEAK])
    assert not procedure.run().passed
    rig.profiles.add(profile := procedure.profile())
    with pytest.raises(MdocError, match="calibration failed"):
        rig.capture(True)
    pair, device = rig.capture(False)
    assert pair.af is None
    assert rig.profile_of(device).id == profile.id


def test_a_damaged_profile_counts_as_a_failed_one(rig):
    (rig.profiles.folder / "cut.json").write_text("{")
    assert not rig.light().usable
    assert "cut.json" in rig.light().warning.text


@pytest.mark.slow
def test_a_simulated_calibration_is_not_imported_for_real_patients(simulated_host, rig, tmp_path):
    (path,) = rig.profiles.folder.iterdir()
    document = ChosenFile("profile.json", partial(path.open, "rb"))
    import_profile(simulated_host, document)
    with pytest.raises(MdocError, match="measured on the simulator"):
        import_profile(Host(tmp_path, rig), document)


def test_without_a_scale_the_technician_numbers_the_usaf_target(simulated_host):
    calibration = GuidedCalibration(simulated_host, "Simulated technician")
    calibration.procedure.skip()
    assert calibration.needs_numbering
    for typed in ("0", "7"), ("", "1"), ("0.5", "1"):
        with pytest.raises(MdocError, match="type the group"):
            calibration.number_target(*typed)
    calibration.number_target("0", "1")
    assert calibration.run().um_per_px == pytest.approx(25_000 / min(SIZE), rel=0.02)


def test_a_calibration_with_a_skipped_check_is_incomplete(simulated_host, rig):
    calibration = GuidedCalibration(simulated_host, "Simulated technician")
    while step := calibration.procedure.step:
        calibration.run(calibration.shine()) if step.asks_reading else calibration.procedure.skip()
    calibration.finish()
    assert rig.light().standing is Standing.INCOMPLETE


@pytest.mark.parametrize("during_flash", [True, False])
def test_going_to_the_background_leaves_the_led_dark(rig, simulation, monkeypatch, during_flash):
    photograph, lit_afterwards, leaving = simulation.camera.photograph, [], []

    def leave_midway(flash):
        if flash == during_flash:
            leaving.append(rig.leave())
            while simulation.board.brightness:
                leaving[0].join(0.005)
        if leaving:
            lit_afterwards.append(simulation.board.brightness)
        return photograph(flash=flash)

    monkeypatch.setattr(simulation.camera, "photograph", leave_midway)
    with pytest.raises(MdocError):
        rig.capture(True)
    leaving[0].join()
    with pytest.raises(MdocError, match="background"):
        rig.capture(True)
    assert lit_afterwards == [0]


@pytest.mark.parametrize("step", ["_open_camera", "set_zoom"])
def test_going_to_the_background_as_the_camera_gets_ready_takes_no_photo(rig, simulation, monkeypatch, step):
    owner = rig if step == "_open_camera" else simulation.camera
    carry_on, leaving = getattr(owner, step), []

    def leave_midway(*given):
        leaving.append(rig.leave())
        return carry_on(*given)

    monkeypatch.setattr(owner, step, leave_midway)
    monkeypatch.setattr(simulation.camera, "photograph", lambda flash: pytest.fail("a photo was taken"))
    with pytest.raises(MdocError, match="background"):
        rig.capture(True)
    leaving[0].join()


def test_wherever_a_capture_is_when_the_app_leaves_the_led_is_not_lit_afterwards(
    rig, simulation, monkeypatch
):
    """The app leaves before each line in turn, up to the request to the board."""
    board, small = simulation.board, simulation.camera.photograph(flash=True)
    monkeypatch.setattr(simulation.camera, "photograph", lambda flash: small)
    write, lines, lit = board.write, 0, []
    monkeypatch.setattr(board, "write", lambda data: (write(data), lit.append(board.brightness)))

    def trace(frame, event, _):
        nonlocal lines
        if Path(frame.f_code.co_filename).name not in ("rig.py", "capture.py", "illuminator.py"):
            return None
        if frame.f_code.co_name == "_refuse_if_stopped" and lines > 0:
            lines = 0  # the last look before the request: from here on, the app stays
        if (lines := lines - 1) == 0:
            rig.led.barred = rig.in_background = True  # as `leave` does; its OFF may come any time later
        return trace

    for at in itertools.count(1):
        lines, before = at, sys.gettrace()
        rig.come_back()
        sys.settrace(trace)
        try:
            with suppress(MdocError):
                rig.capture(True)
        finally:
            sys.settrace(before)
        if not rig.in_background:
            break
        assert not any(lit), at
    assert at > 50
    assert any(lit)


@pytest.mark.parametrize(
    ("pixels_a_frame", "sharp", "fires_at"), [(0, True, 10), (4, True, None), (0, False, None)]
)
def test_hands_free_waits_for_a_second_of_a_steady_sharp_view(pixels_a_frame, sharp, fires_at):
    view, steadiness = Scene(3).render(Light.FLASH).pixels, Steadiness()
    frames = (np.ascontiguousarray(view[100:400, n * pixels_a_frame :][:, :300]) for n in range(30))
    steady = [steadiness.update(frame, sharp, n / 10) for n, frame in enumerate(frames)]
    assert next((n for n, each in enumerate(steady) if each), None) == fires_at


@pytest.mark.slow
def test_a_sweep_is_lit_only_while_wanted_and_leaves_light_for_a_photo(rig, simulation):
    lit = []
    rig.sweep(lambda: len(lit) < 2, lambda *_: lit.append(simulation.board.brightness > 0))
    assert (lit, simulation.board.brightness) == ([True, True], 0)
    rig.sweep(lambda: True, lambda *_: None)  # a finger that never lifts
    assert simulation.board.brightness == 0
    assert rig.light().fault is None
