"""What a dentist has typed or chosen outlives a closed sheet, a detour, Back and the lock."""

import pytest

from tests.app.dentist import Dentist
from tests.app.screens.test_advice import PHONE, earlier_visit, give_every_photo

pytestmark = pytest.mark.slow

EXAM = "shell.open.store.exams(shell.open.store.search('patient 2')[0].id)[-1]"


def unlock(dentist):
    dentist.type("Passphrase or recovery code", "simulated", enter=True)


def lock_and_unlock(dentist):
    dentist.ask("shell.go.lock()")
    unlock(dentist)
    dentist.tap("Yes, go on")


def test_a_half_typed_patient_outlives_the_lock_and_a_kill_in_the_background(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.tap("New patient")
        dentist.type("Full name", "Simulated halfway")
        dentist.tap("Gender: Female")
        dentist.ask("shell.go.lock()")
        unlock(dentist)
        dentist.type("Age", "30")
        dentist.type("Year", "1950")
        dentist.ask("app.on_pause()")
        dentist.wait()
    assert not any(b"halfway" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.tap("Save and examine")
        assert "That did not work" not in dentist.see("correct one of the two")["texts"]
        dentist.type("Age", "")
        dentist.tap("Save and examine")
        dentist.reach("HabitsPage")
        saved = dentist.ask("one = shell.open.store.search()[0]\none.name, one.gender, one.birth_year")
        assert saved == ["Simulated halfway", "female", 1950]
        assert dentist.ask("shell.open.preferences.draft") is None


def test_the_lock_frees_the_pages_the_records_and_the_model(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        earlier_visit(dentist, 2, 20, "recheck", impression="candidiasis")
        dentist.ask("shell.go.lock()")
        unlock(dentist)
        dentist.tap("To call")
        dentist.ask(
            "import weakref\npatient = weakref.ref(shell.open.store.follow_ups()[0].patient)\n"
            "held = weakref.ref(shell.page), weakref.ref(shell.open.models.scorer), patient\nNone"
        )
        dentist.tap("Lock")
        dentist.wait(lambda _: not dentist.ask("any(each() for each in held)"), "them to be freed")


def test_a_lesion_is_not_ticked_until_saved_and_its_details_and_scale_are_kept(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.reach("TodayPage")
        give_every_photo(dentist, "no_referral")
        dentist.tap("Examine Simulated patient 2", "Never to all", "No to all", "Left lateral tongue")
        dentist.tap("Candidiasis")
        dentist.type("Present for", "60")
        dentist.tap("Days")
        dentist.tap("Close")
        assert dentist.ask("shell.page._impression.value") == "not_recorded"
        dentist.tap("Traumatic or aphthous ulcer")
        lock_and_unlock(dentist)
        dentist.tap("Photograph", "Use white light only", "Take the photos")
        assert "Refer urgently" in dentist.reach("ResultPage")["texts"]

        def widen(by):
            (left, y), (right, _) = dentist.ask("shell.page._picture.ends_on_screen()")
            y = round(PHONE[1] - y)
            dentist.touch((round(right), y), (round(right + by * (right - left)), y))

        dentist.tap("Measure", "Scale by a known length")
        dentist.type("Its length, mm", "10", enter=True)
        dentist.see("Drag the two marks")
        widen(-0.5)
        dentist.tap("Set the scale")
        widen(0.25)
        dentist.tap(next(text for text in dentist.see("Use 2")["texts"] if text.startswith("Use 2")))
        assert dentist.ask(f"{EXAM}.sites[0].size_mm") == pytest.approx(25, abs=1)


def test_a_decision_outlives_signing_unless_the_advice_changes_and_a_history_the_lock(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.tap("Examine Simulated patient 2", "Never to all", "No to all")
        dentist.tap("Whole mouth examined, nothing seen", "Decision: Refer")
        dentist.type("Your reason", "Hoarse")
        dentist.type("Refer to", "ENT")
        dentist.tap("Sign your letters", "Back")
        lock_and_unlock(dentist)
        dentist.find("Confirm: refer")
        dentist.tap("Change the red flags", "Lasting unexplained hardness: Yes", "Continue")
        dentist.tap("Confirm: refer urgently")
        dentist.type("Your note", "Indurated")
        lock_and_unlock(dentist)
        dentist.reach("DetailsPage")
        assert dentist.ask(f"{EXAM}.referral.to, {EXAM}.note.text") == ["ENT", "Indurated"]


def test_the_lock_and_back_keep_the_size_of_an_open_lesion(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        earlier_visit(dentist, 2, 13, "recheck", impression="traumatic_ulcer", size_mm=20, duration_days=2)
        dentist.tap("Examine Simulated patient 2", "Left lateral tongue: Still there")
        dentist.type("Size today, mm", "35")
        lock_and_unlock(dentist)
        dentist.tap("Back")
        assert dentist.ask(f"{EXAM}.sites[0].size_mm") == 35
