import subprocess

import cv2
import numpy as np
import pytest

from mdoc.cli import main
from mdoc.errors import MdocError
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.optics.scale import measure_scale
from tests.device.calibration import truth


def grid(field_mm, size=(450, 600), **options):
    return truth.photo(truth.dots(size, 2 * size[0] / field_mm, 7, 1, **options), np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(5000, 5016))
def test_the_scale_is_within_1_percent(seed):
    random = np.random.default_rng(seed)
    pitch_px = np.exp(random.uniform(np.log(14), np.log(150)))
    sigma = random.uniform(0.5, 0.5 + pitch_px / 20)
    ink = truth.dots((600, 800), pitch_px, random.uniform(0, 90), sigma, random.uniform(-0.04, 0.04))
    result = measure_scale({3: truth.photo(ink, random, random.uniform(0, 6), shading=0.4)}, Limits())
    assert result.um_per_px == pytest.approx(2000 / pitch_px, rel=0.01)
    assert result.field_mm == pytest.approx((1200 / pitch_px, 1600 / pitch_px), rel=0.01)


@pytest.mark.slow
def test_the_printed_page_measures_true_with_its_text_in_view(tmp_path):
    assert main(["calibrate", "target", str(tmp_path / "target.pdf")]) == 0
    subprocess.run(
        ["pdftoppm", "-r", "254", "-gray", "-singlefile", "target.pdf", "page"], cwd=tmp_path, check=True
    )
    page = cv2.imread(str(tmp_path / "page.pgm"), cv2.IMREAD_GRAYSCALE)
    assert (page[490] < 128).sum() == pytest.approx(1000, abs=2)  # the 100 mm bar
    assert measure_scale({1: page[150:2050]}, Limits()).um_per_px == pytest.approx(100, rel=0.002)


def test_each_zoom_is_measured_and_the_specified_one_is_judged():
    blank = np.full((600, 450), 200, np.uint8)
    result = measure_scale({1: grid(70), 3: grid(25), 6: grid(12), 10: blank}, Limits())
    assert {view.zoom: view.field_mm[0] for view in result.views} == pytest.approx(
        {1: 70, 3: 25, 6: 12}, rel=0.01
    )
    assert result.passed
    assert "Zoom 10 was not measured" in result.text
    assert not measure_scale({3: grid(29)}, Limits()).passed


def test_a_slanted_page_and_a_missing_grid_are_refused():
    with pytest.raises(MdocError, match="tilted"):
        measure_scale({3: cv2.resize(grid(25), (420, 600))}, Limits())
    random = np.random.default_rng(0)
    scattered = np.full((600, 450), 200, np.uint8)
    for x, y in random.integers(0, 600, (150, 2)).tolist():
        cv2.circle(scattered, (x, y), 7, 40, -1)
    for photo in (
        scattered,
        np.full((600, 450), 255, np.uint8),
        random.integers(0, 255, (600, 450), np.uint8),
    ):
        with pytest.raises(MdocError, match="no dot grid"):
            measure_scale({3: photo}, Limits())
