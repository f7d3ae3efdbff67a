import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdoc.cli import main
from mdoc.errors import MdocError
from mdoc_device.calibration.measures.light.irradiance import (
    MeterReading,
    measure_irradiance,
    next_brightness,
    typed_reading,
)
from mdoc_device.calibration.measures.limits import Limits


def ramp(led):
    readings = []
    while brightness := next_brightness(readings, 10):
        readings.append(MeterReading(brightness=brightness, mw_cm2=led(brightness)))
    return readings


def readings(*pairs):
    return [MeterReading(brightness=brightness, mw_cm2=value) for brightness, value in pairs]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(full=st.floats(70, 900), power=st.floats(0.6, 1.5), threshold=st.floats(0, 15))
def test_the_ramp_starts_dim_and_never_passes_the_ceiling(full, power, threshold):
    steps = ramp(lambda brightness: 10 * ((brightness - threshold) / (full - threshold)) ** power)
    assert steps[0].brightness == 50
    assert max(step.mw_cm2 for step in steps) <= 10
    assert steps[-1].mw_cm2 > 9.6 or steps[-1].brightness == 500
    assert len(steps) <= 10


@pytest.mark.parametrize("seed", range(12))
def test_the_chosen_brightness_gives_just_under_the_target(seed):
    random = np.random.default_rng(seed)
    slope, droop = random.uniform(0.026, 0.09), random.uniform(0, 3e-4)

    def led(brightness):
        return slope * brightness * (1 - droop * brightness)

    result = measure_irradiance(ramp(lambda each: round(led(each) * random.normal(1, 0.002), 2)), Limits())
    assert result.passed
    assert 9.8 < led(result.brightness) < 10.04  # the meter's own error allows no closer


def test_a_dim_light_a_fierce_one_and_scattered_readings_fail():
    dim = measure_irradiance(ramp(lambda brightness: 0.012 * brightness), Limits())
    assert (dim.passed, dim.brightness) == (False, 500)
    assert dim.irradiance_mw_cm2 == pytest.approx(6, abs=0.02)
    fierce = measure_irradiance(ramp(lambda brightness: 0.3 * brightness), Limits())
    assert (fierce.passed, fierce.brightness, fierce.irradiance_mw_cm2) == (False, None, None)
    assert not measure_irradiance(
        readings((50, 1), (100, 4.6), (150, 5.3), (200, 6), (250, 9.9)), Limits()
    ).passed


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(50, 1.7), (100, 3.3), (200, 0.66), (300, 9.9)], "falls from 3.3 to 0.66"),
        ([(50, 0.002), (100, 0.003), (200, 0.007)], "almost no light"),
        ([(50, 1.7), (100, 3.3), (150, 5)], r"go on with brightness 2\d\d"),
        ([(100, 3.3), (300, 9.9)], "three brightnesses"),
        ([(300, 9.9)], "three brightnesses"),
        ([(50, 9.9), (200, 9.9), (500, 9.9)], "hardly rises"),
        ([(50, 3), (100, 6), (150, 9), (162, 9), (175, 9)], "higher range"),
    ],
)
def test_readings_that_cannot_be_fitted_say_what_to_change(pairs, message):
    with pytest.raises(MdocError, match=message):
        measure_irradiance(readings(*pairs), Limits())


def test_a_reading_is_typed_with_a_point_or_a_comma_and_nothing_else():
    assert typed_reading(" 1,65 ") == typed_reading("1.65") == 1.65
    for text in ("", "nan", "inf", "1e308", "-1", "1.65 W", "1,6,5", "1_6"):
        with pytest.raises(MdocError, match="is no reading"):
            typed_reading(text)


@pytest.mark.parametrize(
    "text",
    [
        "brightness,irradiance\n50,2.0\n150,6.0\n240,9.6\n260,10.4\n",
        "Brightness,Irradiance (mW/cm²)\n50,2.0\n150,6.0\n240,9.6\n260,10.4\n",
        "Meter 7\n\nIrradiance;Brightness\r\n10,4;260\r\n2,0;50\r\n\r\n6,0;150\r\n9,6;240\r\n",
    ],
)
def test_saved_readings_give_the_brightness_between_them(tmp_path, capsys, text):
    (tmp_path / "meter.csv").write_text(text, "utf-8")
    assert main(["calibrate", "irradiance", str(tmp_path / "meter.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["brightness"] in (249, 250)
