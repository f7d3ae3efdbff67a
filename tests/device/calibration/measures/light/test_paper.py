import numpy as np
import pytest

from mdoc.errors import MdocError
from mdoc_device.calibration.measures.light.paper import measure_evenness, measure_leak, measure_room_light
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check
from mdoc_device.calibration.profile import Identity, Profile
from mdoc_device.simulator import Finding, Light, Scene

PAPER = np.array([0.1, 0.3, 0.5])


def places(rows=400, columns=300, zoom=1):
    """Of the pixels' centres, from -1 to 1 across the picture at zoom 1."""
    y, x = ((np.arange(side) + 0.5) / side * 2 - 1 for side in (rows, columns))
    return x[None, :, None] / zoom, y[:, None, None] / zoom


def srgb(light):
    light = np.broadcast_to(light, (400, 300, 3)).clip(0, 1)
    values = 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (
        (values + np.random.default_rng(0).normal(0, 1, values.shape)).round().clip(0, 255).astype(np.uint8)
    )


def beam(x, y, loss):
    return 1 - np.asarray(loss) * (x * x + y * y) / 2


@pytest.mark.parametrize(("loss", "passed"), [(0.0, True), (0.3, True), (0.55, False)])
def test_evenness_is_the_light_in_the_corners(loss, passed):
    result = measure_evenness(srgb(PAPER * beam(*places(), loss)), "wl", Limits())
    assert result.evenness == pytest.approx(1 - loss, abs=0.01 + loss / 6)  # the outermost cells are averaged
    assert result.passed is passed


@pytest.mark.parametrize("zoom", [3, 6])
def test_the_flat_field_evens_out_the_red_green_ratio(zoom):
    loss = (0.45, 0.15, 0.2)
    result = measure_evenness(srgb(PAPER * beam(*places(), loss)), "af", Limits())
    profile = Profile.of(Identity(device="1", phone="p", operator="o"), Limits(), {Check.AF_EVENNESS: result})
    gains = Profile.read(profile.to_bytes()).flat_field(zoom)
    corrected = beam(*places(*gains.shape[:2], zoom / 3), loss) * gains
    assert gains.dtype == np.float32
    assert np.abs(corrected[..., 0] / corrected[..., 1] - 1)[1:-1, 1:-1].max() < 0.02
    assert profile.flat_field(2) is None


@pytest.mark.parametrize("exposure", [0.4, 1.5])
@pytest.mark.parametrize("leak", [0.02, 0.2, 1.1])
def test_the_leak_does_not_depend_on_the_exposure(exposure, leak):
    x, y = places()
    foil = leak * PAPER.sum() * np.array([0.4, 0.1, 0.5])
    result = measure_leak(srgb(exposure * np.where((abs(x) < 0.48) & (abs(y) < 0.36), foil, PAPER)), Limits())
    assert result.leak == pytest.approx(leak, rel=0.05)
    assert result.passed is (leak < 0.05)


@pytest.mark.parametrize("share", [0.01, 0.1])
def test_room_light_is_its_share_of_the_af_photo(share):
    result = measure_room_light(srgb(PAPER), srgb(share * PAPER), Limits())
    assert result.room_light == pytest.approx(share, rel=0.05)
    assert result.passed is (share < 0.02)


def test_photos_that_are_not_of_the_card_are_refused():
    mouth = Scene(0, Finding.HEALTHY).render(Light.ROOM).pixels
    for photo, message in (
        (srgb(3 * PAPER), "clipped"),
        (srgb(PAPER / 100), "too dark"),
        (mouth, "not plain"),
    ):
        with pytest.raises(MdocError, match=message):
            measure_evenness(photo, "af", Limits())
    for photo in (srgb(PAPER), mouth):
        with pytest.raises(MdocError, match="no foil"):
            measure_leak(photo, Limits())
