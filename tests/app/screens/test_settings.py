"""The technician's and the server's screens, in a real window."""

import pytest

from mdoc.records.terms import FollowUpKind
from mdoc_server.server import Settings
from tests.app.dentist import Dentist
from tests.app.screens.test_window import words_of
from tests.server.clinic import decide, exam, queue, running
from tests.server.research.test_models import upload, variant

pytestmark = pytest.mark.slow

TO_THE_CAMERA = ("Examine Simulated patient 2", "Later", "No to all", "Left buccal mucosa", "Normal")
CLEARANCE_IS_GREEN = """from mdoc_app.ui import theme
from mdoc_app.wording import Tone
label = next(each for each in shell.walk() if getattr(each, "text", "") == "No referral")
tuple(label.color) == tuple(theme.palette.tones[Tone.GOOD].ink)"""


def test_a_guided_calibration_gives_a_certificate_a_scale_bar_and_a_notice(display, tmp_path):
    with Dentist(display, "simulate", tmp_path) as dentist:
        dentist.tap("Settings", "Device", "Calibrate")
        dentist.type("Technician's name", "Simulated technician", enter=True)
        dentist.tap("Measure", "Next", *["Skip"] * 4)
        dentist.type("Reading, mW/cm²", "3", enter=True)
        dentist.see("has not been on")
        dentist.tap("OK")
        while dentist.wait()["page"] == "StepPage":
            dentist.tap("Light it for 3 seconds", "Enter")
        dentist.tap("Next", *["Skip"] * 3)
        dentist.see("Incomplete")
        dentist.tap("Save the certificate", "Save here", "Done", "Back", "Today", *TO_THE_CAMERA)
        assert "calibration is incomplete" in "".join(dentist.see("5 mm")["texts"])
        # The simulator's field is 25 mm across at 3x.
        bar, photo = dentist.ask("p = shell.page._picture\np._bar.children[-1].size[0], p._photo.size[0]")
        assert bar / photo == pytest.approx(5 / 25, rel=0.03)
        dentist.tap("Eyewear on, lights off", "Take the photos")
        dentist.wait(lambda screen: screen["page"] == "ResultPage" and "5 mm" in screen["texts"])
    assert "incomplete" in words_of(*tmp_path.glob("*.pdf")).lower()


def test_a_long_history_unfolds_and_a_lock_during_calibration_puts_the_camera_off(display, tmp_path):
    with Dentist(display, "simulate", tmp_path) as dentist:
        dentist.reach("TodayPage")
        dentist.ask(
            "store = shell.open.store\nlen([store.start_exam(store.search()[0].id) for _ in range(8)])"
        )
        dentist.tap("Everyone", "Simulated patient 1", "Show more (4)")
        assert dentist.texts().count("Not finished") == 8

        dentist.tap("Back", "Settings", "Device", "Calibrate")
        dentist.type("Technician's name", "Simulated technician", enter=True)
        dentist.reach("StepPage")
        dentist.ask("shell.host.rig.preview(); shell.last_touched -= 301\nNone")
        dentist.reach("UnlockPage")
        assert dentist.ask("shell.host.rig._camera is None")


def test_a_specialists_referral_raises_an_alert_and_a_new_model_can_be_taken_back(display, tmp_path):
    with (
        running(Settings(tmp_path / "server", simulated=True)) as server,
        Dentist(display, "simulate", tmp_path / "phone") as dentist,
    ):
        dentist.tap(*TO_THE_CAMERA, "Eyewear on, lights off", "Take the photos")
        dentist.reach("ResultPage")
        dentist.tap("Back", "Summary", "No to all", "Decision: No referral")
        if "Your reason" in dentist.texts():
            dentist.type("Your reason", "It looks healthy.")
        dentist.tap("Confirm: no referral", "Done", "Settings", "Server")
        dentist.type("Address", server.url)
        dentist.type("Pairing code", server.code(), enter=True)
        dentist.see("Nothing is waiting")

        reviewer, administrator = server.user("reviewer"), server.user("administrator")
        decide(reviewer, *queue(reviewer), "refer_suspicious")
        administrator.post(f"{upload(administrator, variant('wary', 0)).url.path}/publish")
        dentist.tap("Sync now", "Back", "Today", FollowUpKind.ALERT.text, "Back")
        dentist.see("No referral")
        assert not dentist.ask(CLEARANCE_IS_GREEN)
        dentist.tap(FollowUpKind.ALERT.text, "Acknowledge", "Back")  # looking did not clear it
        assert FollowUpKind.ALERT.text not in dentist.see("A new model is available")["texts"]

        dentist.tap("A new model is available", "A new model is available", "Use this model")
        assert "wary" in dentist.see("Go back")["texts"]
        dentist.tap("Go back", "Go back a model")
        dentist.see("phantom scores")
        dentist.tap("Back", "Today")
        assert "A new model is available" not in dentist.see("1 patient today")["texts"]


def test_a_referral_on_a_lost_exam_shows_its_study_code_until_acknowledged(display, tmp_path):
    with (
        running(Settings(tmp_path / "server", simulated=True)) as server,
        Dentist(display, "simulate", tmp_path / "phone") as dentist,
    ):
        decide(server.user("reviewer"), server.phone().send(lost := exam()), "refer_suspicious")
        server.user("clinician").post("/phones/1/revoke")
        dentist.tap("Settings", "Server")
        dentist.type("Address", server.url)
        dentist.type("Pairing code", server.code(), enter=True)
        dentist.see("Nothing is waiting")
        dentist.tap("Back", "Today")
        dentist.see(lost.study_code)
        dentist.tap(FollowUpKind.ALERT.text, "Cancel", FollowUpKind.ALERT.text, "Acknowledge")
        dentist.wait(lambda screen: FollowUpKind.ALERT.text not in screen["texts"])
