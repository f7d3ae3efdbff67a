import json

import cv2
import numpy as np
import pytest

from mdoc.cli import main
from mdoc.errors import MdocError
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.optics.mtf import measure_mtf
from mdoc_device.simulator import Finding, Light, Scene
from tests.device.calibration import truth


def test_the_reference_edge_agrees_with_sfrmat3(real_data, capsys):
    assert main(["calibrate", "mtf", str(real_data / "targets/h_edge.tif"), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    frequency, *_, luminance = np.loadtxt(real_data / "targets/h_edge_sfrmat3.txt", comments="%").T
    falling = slice(40, 10, -1)
    assert result["mtf50"] == pytest.approx(np.interp(0.5, luminance[falling], frequency[falling]), rel=0.03)
    curve = np.interp(frequency, result["frequencies"], result["mtf"])
    assert np.abs(curve - luminance)[frequency <= 0.25].max() < 0.03


def test_a_whole_chart_gives_the_four_sides_of_its_square_and_their_median(real_data):
    result = measure_mtf(real_data / "targets/iso12233_chart.jpg", Limits())
    assert sorted(edge.orientation for edge in result.edges) == ["horizontal"] * 2 + ["vertical"] * 2
    assert all(5 < edge.slant_degrees < 6 for edge in result.edges)
    assert result.mtf50 == pytest.approx(np.median([edge.mtf50 for edge in result.edges]), abs=1e-4)


@pytest.mark.parametrize("seed", range(5000, 5024))
def test_mtf50_is_within_3_percent_of_a_known_blur(seed):
    random = np.random.default_rng(seed)
    sigma = np.exp(random.uniform(np.log(0.6), np.log(5)))
    degrees = random.choice([-1, 1]) * random.uniform(2.5, 15) + 90 * random.integers(4)
    ink = truth.edge(tuple(random.integers(160, 400, 2)), degrees, sigma)
    result = measure_mtf(truth.photo(ink, random, random.uniform(0, 4), shading=0.02), Limits())
    assert result.mtf50 == pytest.approx(truth.gaussian_mtf50(sigma), rel=0.03)


@pytest.mark.parametrize("degrees", [np.degrees(np.arctan(1 / 2)), np.degrees(np.arctan(1 / 4)), 38])
def test_the_curve_holds_at_slants_that_sample_the_edge_coarsely(degrees):
    photo = truth.photo(truth.edge((300, 300), degrees, 1.0), np.random.default_rng(0), 1)
    result = measure_mtf(photo, Limits())
    assert result.mtf == pytest.approx(np.exp(-2 * (np.pi * np.array(result.frequencies)) ** 2), abs=0.02)


def test_a_16_bit_file_and_a_known_scale(tmp_path):
    values = 9000 + 30000 * truth.edge((200, 200), 5, 2.0)
    cv2.imwrite(str(tmp_path / "edge.png"), values.astype(np.uint16))
    for um_per_px, passed in ((10, True), (20, False)):
        result = measure_mtf(tmp_path / "edge.png", Limits(), um_per_px)
        assert result.mtf50_per_mm == pytest.approx(truth.gaussian_mtf50(2.0) * 1000 / um_per_px, rel=0.01)
        assert result.passed is passed


@pytest.mark.parametrize(
    ("degrees", "dark", "light", "message"),
    [
        (0, 40, 200, "too close to vertical"),
        (90.6, 40, 200, "too close to vertical or horizontal"),
        (45, 40, 200, "too close to 45"),
        (5, 40, 290, "highlights are clipped"),
        (5, -30, 200, "shadows are clipped"),
        (5, 120, 120, "no slanted edge"),
    ],
)
def test_an_edge_that_cannot_be_measured_says_what_to_change(degrees, dark, light, message):
    values = dark + (light - dark) * truth.edge((240, 240), degrees, 1.2)
    noisy = values + np.random.default_rng(0).normal(0, 1.5, values.shape)
    with pytest.raises(MdocError, match=message):
        measure_mtf(noisy.clip(0, 255).astype(np.uint8), Limits())


@pytest.mark.parametrize("seed", range(3))
def test_a_mouth_is_no_chart(seed):
    with pytest.raises(MdocError):
        measure_mtf(Scene(seed, Finding.HEALTHY).render(Light.FLASH).pixels, Limits())


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [*(f"benign/{n}" for n in (28, 30, 35, 42, 136, 140)), "malignant/103", "malignant/135"]
)
def test_a_straight_outline_in_a_real_mouth_is_no_slanted_edge(real_data, name):
    with pytest.raises(MdocError):
        measure_mtf(real_data / f"oral-photos/{name}.jpg", Limits())


def test_a_short_edge_counts_only_among_others_like_it():
    random = np.random.default_rng(0)
    square = truth.rectangles([(0, 0, 80, 80)], (400, 400), 1, 6, 1.0)
    assert measure_mtf(truth.photo(square, random), Limits()).mtf50 == pytest.approx(0.187, rel=0.03)
    corner = truth.rectangles([(0, 0, 80, 120)], (400, 400), 1, 6, 1.0, middle=(0, 238))  # one side in view
    with pytest.raises(MdocError, match="no slanted edge"):
        measure_mtf(truth.photo(corner, random), Limits())
