"""The morning check, and a wrong entry in the calibration, in a real window."""

import pytest

from tests.app.dentist import Dentist

pytestmark = pytest.mark.slow

NO_EXPOSURE = """from mdoc_device.calibration.procedure import morning
read = morning.read_card
morning.read_card = lambda *shots: read(*shots).model_copy(update={"output": None})
None"""


def test_the_morning_check_lists_the_earlier_ones_and_a_bad_reading_is_marked_at_its_field(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, (360, 640)) as dentist:
        dentist.tap("Settings", "Device", "Morning check", "Check the light", "Repeat")
        assert {"As certified", "100 %"} <= set(dentist.see("Earlier checks")["texts"])
        dentist.ask(NO_EXPOSURE)
        dentist.tap("Repeat")
        assert "As certified" not in dentist.see("output was not measured")["texts"]
        dentist.tap("Done", "Calibrate")
        dentist.type("Technician's name", "Simulated technician", enter=True)
        dentist.tap(*["Skip"] * 5, "Enter")
        assert "That did not work" not in dentist.see("is no reading")["texts"]
