import io

import pytest

from mdoc.errors import MdocError
from mdoc_device.calibration.measures.measurement import Check
from mdoc_device.calibration.procedure import terminal
from mdoc_device.calibration.procedure.simulated import Flaw, SimulatedBench
from mdoc_device.calibration.procedure.steps import Procedure
from mdoc_device.illuminator import Illuminator
from mdoc_device.light.protocol import frame
from mdoc_device.stand_in import StandInBoard

SMALL = (306, 410)
LIGHTS = (Check.WL_EVENNESS, Check.IRRADIANCE, Check.ROOM_LIGHT, Check.AF_EVENNESS, Check.LEAK)


def read(procedure, text):
    procedure.shine()
    return procedure.run(text)


@pytest.mark.parametrize(
    ("flaw", "checks"),
    [
        (Flaw.DIM, (Check.IRRADIANCE,)),
        (Flaw.LEAKY, (Check.LEAK,)),
        (Flaw.UNEVEN, (Check.AF_EVENNESS,)),
        (Flaw.ROOM_LIGHT, (Check.ROOM_LIGHT, Check.LEAK)),  # foil reflects the room as well
    ],
)
def test_a_flaw_in_the_light_fails_its_own_check(flaw, checks):
    bench = SimulatedBench([flaw], StandInBoard(), SMALL)
    procedure = bench.procedure("technician", checks=LIGHTS)
    terminal.run_unattended(procedure, bench.meter)
    assert procedure.profile().failed == checks
    assert (bench.led.status().calibrated_brightness is None) == (flaw is Flaw.DIM)


@pytest.mark.slow
def test_a_defocused_device_fails_the_checks_of_sharpness_alone():
    bench = SimulatedBench([Flaw.DEFOCUSED])
    procedure = bench.procedure("technician")
    terminal.run_unattended(procedure, bench.meter)
    assert procedure.profile().failed == (Check.RESOLUTION, Check.MTF, Check.DEPTH)


def tire(board):
    for _ in range(10):  # 4.5 s of the 5 s that it may shine at a stretch
        board.write(frame(1, "TEST 500 50"))
        board.run_for(0.45)
    board.write(frame(1, "OFF"))
    board.read(0)


def test_it_waits_for_a_light_that_must_rest():
    bench = SimulatedBench(size=SMALL)
    procedure = bench.procedure("technician", checks=[Check.IRRADIANCE])
    tire(bench.board)
    assert bench.led.status().budget_s < 1
    procedure.shine()
    assert bench.led.status().budget_s >= 4


def test_barring_it_during_the_rest_keeps_the_led_from_coming_on():
    board = StandInBoard()
    led = Illuminator(board.open)

    def wait(seconds):
        assert not board.brightness
        led.barred = True  # as the app does on going to the background
        board.run_for(seconds)

    tire(board)
    with pytest.raises(MdocError, match="went out"):
        Procedure(None, led, "technician", checks=[Check.IRRADIANCE], wait=wait).shine()


def test_a_ramp_that_is_given_up_does_not_leave_the_old_brightness_in_use():
    bench = SimulatedBench(board=StandInBoard(calibrated_brightness=300), size=SMALL)
    procedure = bench.procedure("technician", checks=[Check.IRRADIANCE, Check.LEAK])
    read(procedure, "4")  # at 50, so 300 would give 24 mW/cm2
    procedure.skip()
    assert bench.led.status().calibrated_brightness is None
    with pytest.raises(MdocError, match="no safe brightness"):
        procedure.run()


def test_the_ramp_takes_no_step_while_the_meter_sees_nothing():
    procedure = SimulatedBench(size=SMALL).procedure("technician", checks=[Check.IRRADIANCE])
    with pytest.raises(MdocError, match="almost no light"):
        read(procedure, "0.004")  # in W/cm2
    assert procedure.step.brightness == 50


def test_the_ramp_does_not_go_on_with_another_board():
    bench = SimulatedBench(board=StandInBoard(), size=SMALL)
    procedure = bench.procedure("technician", checks=[Check.IRRADIANCE])
    procedure.shine()
    bench.led.store_serial_number("MD-2")
    for action in (lambda: procedure.run("1.7"), procedure.shine):
        with pytest.raises(MdocError, match="no longer board SIM-0001"):
            action()
    assert bench.led.status().calibrated_brightness == 300


def test_a_falling_reading_takes_the_last_two_steps_again():
    procedure = SimulatedBench(size=SMALL).procedure("technician", checks=[Check.IRRADIANCE])
    with pytest.raises(MdocError, match="has not been on"):
        procedure.run("1.7")
    read(procedure, "1.7")
    second = procedure.step
    read(procedure, "8.3")  # for 3.3
    with pytest.raises(MdocError, match="falls"):
        read(procedure, "3.8")
    assert procedure.step == second


def test_a_light_over_the_ceiling_is_left_uncalibrated_and_is_not_lit_again():
    bench = SimulatedBench(board=StandInBoard(), size=SMALL)
    procedure = bench.procedure("technician", checks=[Check.IRRADIANCE, Check.LEAK])
    assert not read(procedure, "14").passed
    assert bench.led.status().calibrated_brightness is None
    with pytest.raises(MdocError, match="no safe brightness"):
        procedure.run()


@pytest.mark.slow
def test_the_focus_is_held_through_the_series_and_freed_on_leaving(monkeypatch):
    bench, held = SimulatedBench(), []
    monkeypatch.setattr(bench.camera, "hold_focus", held.append)
    procedure = bench.procedure("technician", checks=[Check.SCALE, Check.DEPTH])
    procedure.run()
    assert (held, bench.camera.zoom) == ([], 3)
    assert procedure.run() is procedure.run() is None
    assert held == [True]
    procedure.close()
    assert held == [True, False]


def test_a_profile_needs_an_operator_and_the_boards_serial_number():
    camera, led = SimulatedBench().camera, Illuminator(StandInBoard(serial_number=None).open)
    with pytest.raises(MdocError, match="operator"):
        Procedure(camera, led, " ")
    with pytest.raises(MdocError, match="no serial number"):
        Procedure(camera, led, "technician")
    assert Procedure(camera, led, "technician", serial_number="MD-7").profile().device == "MD-7"
    with pytest.raises(MdocError, match="is MD-7, not MD-8"):
        Procedure(camera, led, "technician", serial_number="MD-8")


def test_at_the_terminal_a_technician_can_mistype_repeat_skip_and_stop(monkeypatch, capsys):
    bench = SimulatedBench(size=SMALL)
    procedure = bench.procedure("technician", checks=LIGHTS)
    typed = [
        "",
        "",
        "oops",
        "",
        "",
        "14",
        "r",
        "S",
    ]  # WL; a mistyped reading; lit twice, too bright; again; skip
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed) + "\n"))
    terminal.guide(procedure)
    said = capsys.readouterr().err
    assert '"oops" is no reading' in said
    assert "Irradiance: FAIL" in said
    assert list(procedure.results) == [Check.WL_EVENNESS]
    assert procedure.profile().verdict == "incomplete"
