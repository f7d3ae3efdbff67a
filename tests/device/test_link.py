"""Frames, and how the host copes with a bad line and with boards that are not what it expects."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdoc.errors import MdocError
from mdoc_device import link
from mdoc_device.faults import DeviceError, Fault
from mdoc_device.illuminator import Illuminator
from mdoc_device.light import protocol
from mdoc_device.light.protocol import FrameReader, frame
from mdoc_device.stand_in import StandInBoard


def fault_of(action):
    with pytest.raises(DeviceError) as caught:
        action()
    return caught.value.fault


def expose(led, meanwhile):
    with led.on():
        meanwhile()


def test_the_checksum_is_crc_16_ccitt_false():
    def bitwise(data):
        crc = 0xFFFF
        for byte in data:
            crc ^= byte << 8
            for _ in range(8):
                crc = (crc << 1 ^ 0x1021 * (crc >> 15)) & 0xFFFF
        return crc

    assert bitwise(b"123456789") == 0x29B1  # the catalogued check value
    assert frame(0x2A, "ON 500") == b"$2A ON 500*%04X\n" % bitwise(b"2A ON 500")


@given(st.binary(max_size=300), st.binary(max_size=300), st.integers(1, 40))
def test_a_frame_is_found_among_noise_however_the_bytes_are_split(before, after, step):
    stream = before + frame(7, "OK mDOC 1 1.0.0") + after
    reader = FrameReader()
    found = [
        item for start in range(0, len(stream), step) for item in reader.feed(stream[start : start + step])
    ]
    assert found == [(7, "OK mDOC 1 1.0.0")]


def test_each_fault_has_its_own_message():
    assert len({fault.text for fault in Fault}) == len(Fault.__members__)


class BadLine(StandInBoard):
    """Of every three replies, one is damaged and one comes after the next request."""

    count = 0
    late = b""

    def read(self, timeout_s):
        reply = super().read(timeout_s)
        self.count += bool(reply)
        if reply and self.count % 3 == 1:
            return reply.replace(b"8000", b"9000").replace(b"mDOC 1", b"mDOC 2")
        if reply and self.count % 3 == 2:
            self.late = reply
            return b""
        return self.late + reply if reply else b""


def test_damaged_and_late_replies_are_never_believed():
    board = BadLine()
    led = Illuminator(board.open)
    for brightness in range(1, 300):  # past the tag's wrapping round
        state = led.store_brightness(brightness)
        assert (state.calibrated_brightness, state.battery_v) == (brightness, 8.0)


class Answering(StandInBoard):
    def __init__(self, answer):
        super().__init__()
        self._obey = lambda request: answer


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("OK mDOC 0 0.9", Fault.OLD_FIRMWARE),
        (f"OK mDOC {protocol.VERSION + 1} 2.0 more", Fault.NEW_FIRMWARE),
        ("OK Thermostat 1 1.0", Fault.OTHER_DEVICE),
        ("ID", Fault.OTHER_DEVICE),
        ("OK mDOC 1 1.0", Fault.OTHER_DEVICE),
    ],
    ids=["old", "new", "another name", "an echo", "no status"],
)
def test_a_board_that_speaks_otherwise_is_refused_each_time(answer, fault):
    led = Illuminator(Answering(answer).open)
    assert fault_of(led.status) is fault_of(led.status) is fault


def test_a_device_that_never_stops_talking_is_given_up_on(monkeypatch):
    monkeypatch.setattr(link, "RESEND_AFTER_S", 0.001)
    board = StandInBoard()
    board.read = lambda timeout_s: b"$GPGLL,4916.45,N,12311.12,W,225444,A*31\r\n"
    assert fault_of(Illuminator(board.open).status) is Fault.OTHER_DEVICE


def test_a_board_that_falls_silent_times_out():
    board = StandInBoard()
    led = Illuminator(board.open)
    led.status()
    board.read = lambda timeout_s: b""
    assert fault_of(led.status) is Fault.NO_ANSWER


def test_it_reconnects_after_the_cable_comes_back():
    board = StandInBoard()
    led = Illuminator(board.open)
    assert fault_of(lambda: expose(led, lambda: setattr(board, "plugged_in", False))) is Fault.UNPLUGGED
    assert fault_of(led.status) is Fault.NOT_FOUND
    board.plugged_in = True
    with led.on():
        assert board.brightness == 300
    assert board.brightness == 0


def test_an_exposure_during_which_the_light_went_out_is_reported():
    board = StandInBoard()
    led = Illuminator(board.open)
    assert fault_of(lambda: expose(led, lambda: board.run_for(0.6))) is Fault.INTERRUPTED
    assert fault_of(lambda: expose(led, led.off)) is Fault.INTERRUPTED
    assert fault_of(lambda: expose(led, lambda: setattr(board, "battery_v", 6))) is Fault.BATTERY


def test_off_that_comes_while_it_is_connecting_keeps_the_light_out():
    board = StandInBoard()
    backgrounded = threading.Thread(target=lambda: led.off())

    def open_slowly():
        backgrounded.start()
        led._stop.wait()
        return board

    led = Illuminator(open_slowly)
    assert fault_of(lambda: expose(led, pytest.fail)) is Fault.INTERRUPTED
    backgrounded.join()
    assert (board.brightness, led.status().ended) == (0, "BOOT")  # it was never lit


def test_closing_is_safe_at_any_time_and_leaves_no_thread():
    board = StandInBoard()
    led = Illuminator(board.open)
    led.close()
    assert fault_of(lambda: expose(led, led.close)) is Fault.INTERRUPTED
    led.close()
    assert board.brightness == 0
    assert "LED lease" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize("brightness", [0, -1, 501, 1.5])
def test_a_brightness_out_of_range_is_refused_not_clipped(brightness):
    led = Illuminator(StandInBoard().open)
    for action in (led.store_brightness, led.on_for_calibration):
        with pytest.raises(MdocError, match="from 1 to 500"):
            action(brightness)


@pytest.mark.parametrize("text", ["", "-", "MD 1", "é", "A*", "MD1\n", "1" * 17])
def test_a_serial_number_that_would_not_fit_the_frame_is_refused(text):
    with pytest.raises(MdocError, match="cannot be a serial number"):
        Illuminator(StandInBoard().open).store_serial_number(text)
