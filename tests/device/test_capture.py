import io

import numpy as np
import pytest
from PIL import Image

from mdoc.errors import MdocError
from mdoc.photo import Photo
from mdoc.scoring.decision import Reason
from mdoc_device.capture import CaptureDetails, capture_pair
from mdoc_device.faults import DeviceError, Fault
from mdoc_device.illuminator import Illuminator
from mdoc_device.simulated_camera import Mouth, SimulatedCamera
from mdoc_device.simulator import Finding, Scene
from mdoc_device.srgb import from_light, to_light
from mdoc_device.stand_in import StandInBoard
from tests.device.simavr import SimulatedNano

PINK, GREEN = (200, 110, 110), (20, 130, 40)
SIZE = (96, 128)


class Card:
    """Pink in white light; it fluoresces green."""

    def view(self, light, zoom, size):
        return np.full((size[1], size[0], 3), PINK if light == "wl" else GREEN, np.uint8)


def colour(jpeg):
    return tuple(np.asarray(Image.open(io.BytesIO(jpeg))).mean((0, 1)))


def linear(rgb):
    return ((np.array(rgb) / 255 + 0.055) / 1.055) ** 2.4


@pytest.fixture
def board():
    return StandInBoard("MD-0042")


@pytest.fixture
def led(board):
    return Illuminator(board.open)


@pytest.fixture
def camera(board):
    return SimulatedCamera(Card(), lambda: board.brightness, size=SIZE)


def test_each_photo_has_its_own_light_and_the_led_is_off_afterwards(camera, led, board):
    pair = capture_pair(camera, led)
    assert colour(pair.wl) == pytest.approx(PINK, abs=2)
    assert colour(pair.af) == pytest.approx(GREEN, abs=2)
    assert (board.brightness, pair.problems) == (0, ())
    assert Photo.open(pair.wl).simulated
    assert Photo.open(pair.af).simulated


@pytest.mark.slow
def test_a_capture_with_the_real_firmware():
    with SimulatedNano() as nano, Illuminator(nano.open) as led:
        pair = capture_pair(SimulatedCamera(Card(), lambda: nano.brightness, size=SIZE), led)
        assert colour(pair.wl) == pytest.approx(PINK, abs=2)
        assert colour(pair.af) == pytest.approx(GREEN, abs=2)
        assert (nano.brightness, pair.details.firmware, pair.details.room_light) == (0, "1.0.0", 0)


def test_it_records_how_the_pair_was_taken(camera, led):
    camera.set_zoom(4.5)
    details = capture_pair(camera, led).details
    assert (details.zoom, details.device, details.firmware, details.brightness) == (
        4.5,
        "MD-0042",
        "stand-in",
        300,
    )
    record = details.for_record("p1")
    assert (record.light, record.zoom, record.calibration_profile) == ("MD-0042", 4.5, "p1")
    assert details.af_exposure.time_s > details.wl_exposure.time_s
    assert CaptureDetails.model_validate_json(details.model_dump_json()) == details


@pytest.mark.parametrize(("room", "spoilt"), [(0.01, False), (0.02, False), (0.05, True), (0.5, True)])
def test_the_dark_frame_measures_room_light(camera, led, room, spoilt):
    camera.room_light = room
    pair = capture_pair(camera, led)
    stray = room * linear(PINK).sum()
    assert pair.details.room_light == pytest.approx(stray / (stray + linear(GREEN).sum()), abs=0.01)
    assert pair.problems == ((Reason.ROOM_LIGHT,) if spoilt else ())


def test_white_light_alone_needs_no_light(camera):
    pair = capture_pair(camera, None)
    assert colour(pair.wl) == pytest.approx(PINK, abs=2)
    assert (pair.af, pair.details.device, pair.problems) == (None, None, ())


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda board, led: led.store_brightness(None), Fault.UNCALIBRATED),
        (lambda board, led: setattr(board, "battery_v", 6.4), Fault.BATTERY),
        (lambda board, led: setattr(board, "temperature_c", 65), Fault.HOT),
        (lambda board, led: setattr(board, "plugged_in", False), Fault.NOT_FOUND),
    ],
)
def test_a_light_that_is_unfit_is_refused_before_any_photo(camera, led, board, spoil, fault):
    spoil(board, led)
    camera.photograph = pytest.fail
    with pytest.raises(DeviceError) as caught:
        capture_pair(camera, led)
    assert caught.value.fault is fault


@pytest.mark.parametrize("mishap", [MdocError("camera lost"), KeyboardInterrupt(), MemoryError()])
def test_the_led_is_off_whatever_happens_during_the_exposure(camera, led, board, mishap):
    def view(light, zoom, size):
        if board.brightness:
            raise mishap
        return Card().view(light, zoom, size)

    camera.subject.view = view
    with pytest.raises(type(mishap)):
        capture_pair(camera, led)
    assert board.brightness == 0


def test_barring_it_during_the_white_light_photo_keeps_the_led_from_coming_on(camera, led):
    def view(light, zoom, size):
        assert light == "wl"
        led.barred = True
        return Card().view(light, zoom, size)

    camera.subject.view = view
    with pytest.raises(DeviceError) as caught:
        capture_pair(camera, led)
    assert (caught.value.fault, led.status().ended) == (Fault.INTERRUPTED, "BOOT")


def test_no_pair_comes_of_an_exposure_that_was_cut_short(camera, led, board):
    def view(light, zoom, size):
        board.temperature_c = 70 if light == "af" else 25
        return Card().view(light, zoom, size)

    camera.subject.view = view
    with pytest.raises(DeviceError, match="overheated"):
        capture_pair(camera, led)


def test_the_simulated_camera_sees_fluorescence_in_proportion_to_the_led(camera, led):
    assert colour(camera.photograph(flash=False).jpeg) == (0, 0, 0)
    with led.on_for_calibration(150):
        half = colour(camera.photograph(flash=False).jpeg)
    assert linear(half)[1] == pytest.approx(linear(GREEN)[1] / 2, rel=0.03)


def test_the_simulated_camera_zooms_in_on_a_mouth(camera):
    camera.subject = Mouth(Scene(3, Finding.TUMOUR))

    def seen_at(zoom):
        camera.set_zoom(zoom)
        return Image.fromarray(camera.preview())

    def difference(a, b):
        return np.abs(np.asarray(a.resize((12, 16)), float) - np.asarray(b.resize((12, 16)))).mean()

    wide, close = seen_at(1), seen_at(2)
    middle = wide.crop((wide.width / 4, wide.height / 4, wide.width * 3 / 4, wide.height * 3 / 4))
    assert difference(middle, close) < difference(wide, close) / 2


@pytest.mark.parametrize("zoom", [0.9, 10.1, float("nan")])
def test_a_zoom_out_of_range_is_refused(camera, zoom):
    with pytest.raises(MdocError, match="choose from 1 to 10"):
        camera.set_zoom(zoom)


def test_srgb_values_survive_the_trip_through_light():
    values = np.arange(256, dtype=np.uint8)
    assert to_light(values)[[0, 188, 255]] == pytest.approx([0, 0.5, 1], abs=0.003)
    assert (from_light(to_light(values)) == values).all()
