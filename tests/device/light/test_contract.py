"""What every board promises: the Python stand-in, the firmware in simavr, and a real one.

With MDOC_TEST_PORT set, the suite also runs on the board at that port. ITS LED COMES ON.
"""

import os
import time
from contextlib import ExitStack, closing

import pytest

from mdoc_device.faults import Fault
from mdoc_device.light.protocol import BoardStatus
from mdoc_device.link import BoardLink
from mdoc_device.serial_port import SerialTransport
from mdoc_device.stand_in import StandInBoard
from tests.device.simavr import SimulatedNano

DIM = 50
REAL_PORT = os.environ.get("MDOC_TEST_PORT")


class RealBoard:
    """Nothing watches its pin, so its own word is taken."""

    def __init__(self, port):
        self.link = BoardLink(lambda: SerialTransport(port))
        self.run_for = time.sleep

    @property
    def brightness(self):
        return status(self).brightness


def status(board):
    return BoardStatus.parse(board.link.ask("STATUS").removeprefix("OK "))


def accepts(board, request):
    return board.link.ask(request).startswith("OK ")


def hold_on(board, seconds):
    """Renew the lease for that long, or until the LED goes out."""
    assert accepts(board, "ON 500")
    for _ in range(round(seconds / 0.25)):
        board.run_for(0.25)
        if board.link.ask("KEEP 500").startswith("OK 0 "):
            break


def wait_until_rested(board):
    for _ in range(70):
        if status(board).budget_s == 5:
            return
        board.run_for(1)
    pytest.fail("the budget never came back")


SIMULATED = ["stand-in", pytest.param("firmware", marks=pytest.mark.slow)]
with_sensors_we_can_set = pytest.mark.parametrize("board", SIMULATED, indirect=True)


@pytest.fixture(params=[*SIMULATED, *(["real"] if REAL_PORT else [])])
def board(request):
    with ExitStack() as stack:
        if request.param == "real":
            board = RealBoard(REAL_PORT)
            stack.callback(board.link.close)
            before = status(board)
            assert before.serial_number, "give the board a serial number first: the suite restores it"
            stack.callback(board.link.ask, f"BRIGHTNESS {before.calibrated_brightness or 0}")
            stack.callback(board.link.ask, f"SERIAL {before.serial_number}")
            wait_until_rested(board)
        else:
            request.getfixturevalue("no_resending")
            board = StandInBoard() if request.param == "stand-in" else stack.enter_context(SimulatedNano())
            board.link = stack.enter_context(closing(BoardLink(board.open)))
        assert accepts(board, f"BRIGHTNESS {DIM}")
        yield board


def test_it_says_what_it_is(board):
    assert board.link.ask("ID").startswith("OK mDOC 1 ")


def test_it_starts_dark_and_ready(board):
    state = status(board)
    assert (state.brightness, state.fault, state.ended, state.budget_s) == (0, None, "BOOT", 5)
    assert 6.6 < state.battery_v < 8.6
    assert 5 < state.temperature_c < 60
    assert board.brightness == 0


def test_on_gives_the_calibrated_brightness_and_off_gives_none(board):
    assert accepts(board, "ON 500")
    assert board.brightness == pytest.approx(DIM, abs=1)
    assert accepts(board, "OFF")
    assert board.brightness == 0
    assert accepts(board, "OFF")
    assert status(board).ended == "OFF"


def test_a_lease_that_is_not_renewed_runs_out(board):
    assert accepts(board, "ON 300")
    board.run_for(0.2)
    assert board.brightness
    board.run_for(0.11)
    assert board.brightness == 0
    assert status(board).ended == "LEASE"


def test_renewing_keeps_it_on(board):
    hold_on(board, 1.5)
    assert board.brightness


def test_renewing_too_late_does_not_light_it_again(board):
    assert accepts(board, "ON 100")
    board.run_for(0.2)
    assert accepts(board, "KEEP 500")
    assert board.brightness == 0


@pytest.mark.parametrize(
    "request_text",
    [
        *("ON", "ON 0", "ON 501", "ON 65636", "ON -1", "ON 500 1", "ON  500", "on 500", "ON 5x", "ONE 500"),
        *("KEEP 501", "TEST 500", "TEST 501 50", "TEST 500 0", "TEST 500 501", "BRIGHTNESS 501", "OFF 1"),
        *("SERIAL ", "SERIAL -", "SERIAL a b", "SERIAL 12345678901234567"),
    ],
)
def test_a_bad_request_is_refused_and_puts_the_light_out(board, request_text):
    assert accepts(board, "ON 500")
    assert board.link.ask(request_text) == "NO REQUEST"
    assert board.brightness == 0
    assert status(board).calibrated_brightness == DIM


def test_an_uncalibrated_board_says_so_and_lights_only_for_the_technician(board):
    assert accepts(board, "BRIGHTNESS 0")
    assert (status(board).fault, status(board).calibrated_brightness) == (Fault.UNCALIBRATED, None)
    assert board.link.ask("ON 500") == "NO UNCALIBRATED"
    assert board.brightness == 0
    assert accepts(board, "TEST 500 40")
    assert board.brightness == pytest.approx(40, abs=1)


def test_settings_are_kept_when_the_port_is_opened_again(board):
    assert accepts(board, "SERIAL Ab-3456789012345")
    assert accepts(board, "BRIGHTNESS 42")
    board.link.close()
    assert (status(board).serial_number, status(board).calibrated_brightness) == ("Ab-3456789012345", 42)


def test_after_five_seconds_it_must_rest(board):
    hold_on(board, 4)
    assert board.brightness
    hold_on(board, 1.5)
    assert (board.brightness, status(board).ended) == (0, "RESTING")
    board.run_for(4)
    assert board.link.ask("ON 500") == board.link.ask("TEST 500 50") == "NO RESTING"
    wait_until_rested(board)
    assert accepts(board, "ON 500")


def test_blinking_does_not_get_round_the_cap(board):
    hold_on(board, 3)
    assert accepts(board, "OFF")
    hold_on(board, 2.5)
    assert status(board).ended == "RESTING"


def test_after_fifteen_seconds_in_a_minute_it_must_rest(board):
    if isinstance(board, RealBoard):
        board.run_for(61)  # let it forget the tests before this one
    for _ in range(4):
        hold_on(board, 4)
        assert accepts(board, "OFF")
        board.run_for(4.5)
    assert status(board).ended == "RESTING"
    board.run_for(20)
    assert board.link.ask("ON 500") == "NO RESTING"
    board.run_for(20)
    assert accepts(board, "ON 500")


@with_sensors_we_can_set
@pytest.mark.parametrize(
    ("sensor", "fine", "beyond", "not_yet", "recovered", "fault"),
    [
        ("temperature_c", 59, 61, 51, 49, "HOT"),
        ("battery_v", 6.65, 6.55, 6.95, 7.05, "BATTERY"),
        ("battery_v", 8.4, 0, 0, 8.4, "BATTERY"),
        ("temperature_c", 0, -80, -80, 25, "SENSOR"),
        ("temperature_c", 25, 400, 400, 25, "SENSOR"),
    ],
    ids=["hot", "flat", "switched off", "thermistor loose", "thermistor shorted"],
)
def test_a_cut_off_darkens_it_until_the_cause_is_well_past(
    board, sensor, fine, beyond, not_yet, recovered, fault
):
    def change_to(value):
        setattr(board, sensor, value)
        board.run_for(0.001)

    assert accepts(board, "ON 500")
    change_to(fine)
    assert board.brightness
    change_to(beyond)
    assert board.brightness == 0
    assert (status(board).ended, status(board).fault) == (fault, Fault[fault])
    change_to(not_yet)
    assert board.link.ask("ON 500") == board.link.ask("TEST 500 50") == f"NO {fault}"
    change_to(recovered)
    assert board.brightness == 0
    assert accepts(board, "ON 500")


@with_sensors_we_can_set
@pytest.mark.parametrize(("volts", "celsius"), [(8.4, 10), (7.4, 37), (6.7, 58)])
def test_it_reports_what_its_sensors_feel(board, volts, celsius):
    board.battery_v, board.temperature_c = volts, celsius
    assert status(board).battery_v == pytest.approx(volts, abs=0.03)
    assert status(board).temperature_c == celsius
