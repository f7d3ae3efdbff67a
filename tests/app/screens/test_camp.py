"""A screening day and its follow-up, in a real window."""

import csv

import pytest

from tests.app.dentist import Dentist
from tests.app.screens.test_advice import give_every_photo

pytestmark = pytest.mark.slow

PHONE = (360, 640)
QUICK_EXAM = ("Never to all", "No to all", "Whole mouth examined, nothing seen", "Confirm: no referral")


def register(dentist, name, age, phone=""):
    dentist.type("Full name", name)
    dentist.type("Age", age)
    if phone:
        dentist.type("Phone", phone)
    dentist.tap("Save and examine")


def refer_a_white_patch(dentist):
    dentist.tap("Areca nut: Current", "Never to the rest", "No to all", "Left buccal mucosa", "Leukoplakia")
    dentist.type("Present for", "90")
    dentist.tap("Days")
    dentist.tap("Save without a photo", "Summary", "No to the rest", "Confirm: refer urgently")
    dentist.reach("DetailsPage")
    dentist.tap("Continue")


def make_referrals_overdue(dentist):
    dentist.ask(
        "from datetime import date, timedelta\n"
        "store, due = shell.open.store, date.today() - timedelta(days=3)\n"
        "referrals = [each for each in store.follow_ups() if each.exam.referral]\n"
        "len([store.update_referral(each.exam.id, due=due) for each in referrals])"
    )


def test_a_camp_is_screened_called_and_counted(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.tap("Settings", "Practice", "Add a clinician")
        dentist.type("Name", "Simulated colleague", enter=True)
        dentist.tap("Back", "Today", "Camp")
        dentist.type("Name of the camp", "Mill camp", enter=True)
        dentist.see("Mill camp")

        before = dentist.taps
        dentist.tap("New patient")
        register(dentist, "Simulated healthy", "41")
        dentist.tap(*QUICK_EXAM, "Done")
        assert dentist.taps - before <= 8
        assert "No referral" in dentist.see("Aged about 41")["texts"]

        dentist.tap("Clinician: Simulated colleague", "New patient")
        register(dentist, "Simulated chewer", "58", "12")
        assert "That did not work" not in dentist.see("5 to 15 digits")["texts"]
        dentist.type("Phone", "555 0100")
        dentist.tap("Save and examine")
        refer_a_white_patch(dentist)
        dentist.see("Simulated colleague")
        dentist.tap("Patient's slip", "Back", "Done")

        make_referrals_overdue(dentist)
        dentist.tap("To call", "Write to Simulated chewer")
        message = next(text for text in dentist.see("555 0100")["texts"] if text.startswith("Hello"))
        assert not {"cancer", "leukoplakia", "lesion", "referral"} & set(message.lower().split())
        calls = "[call.result for call in shell.open.store.follow_ups()[0].calls]"
        assert dentist.ask(calls) == ["tried"]
        dentist.tap("No answer")
        assert dentist.ask(calls) == ["no_answer"]
        dentist.see("The next try is on")
        assert "no answer" in "".join(dentist.see("Nobody to call today")["texts"])
        dentist.tap("Simulated chewer: Referral", "Referral", "Referral: Outcome known")
        dentist.tap("Left buccal mucosa: Cancer", "Save", "Done", "Figures", "Count: Period")
        dentist.type("To", "1/1/2001", enter=True)
        dentist.see("ends before it begins")
        dentist.tap("Count: Camp", "Save as CSV", "Save here")
        dentist.see("Saved as")
    (row,) = csv.DictReader(next(tmp_path.glob("*.csv")).read_text("utf-8-sig").splitlines())
    assert list(row.values())[:7] == ["Mill camp", "2", "1", "1", "1", "1", "1"]


def test_a_list_is_imported_once_and_two_records_become_one(display, tmp_path):
    rows = [
        "Name;Age;Village;Shoe",
        "Simulated one;30;Hill;4",
        "Simulated two;300;Hill;5",
        "Simulated uno;30;;4",
    ]
    (tmp_path / "list.csv").write_text("\n".join(rows))
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.tap("Everyone", "Import a list", "list.csv")
        dentist.see("1 row cannot be read")
        dentist.tap("Add 2 patients", "Import a list", "list.csv")
        dentist.see("2 are listed already")
        dentist.tap("Back", "Examine Simulated uno", "Areca nut: Current", "Back", "Back", "Simulated one")
        dentist.tap("Merge with another record", "Simulated uno", "Merge for good", "New exam")
        dentist.see("Areca nut (current)")
        assert dentist.ask("len(shell.open.store.search('simulated'))") == 5


def test_a_hands_free_tour_of_the_practices_sites_takes_one_tap_for_each(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.tap("Settings", "Theme: Dark", "Practice", "Guided tour", "Midline floor of mouth")
        dentist.ask(
            "from mdoc_app.exam.places import TOUR\nkeys = shell.open.preferences.left_out_of_tour\n"
            "shell.open.prefer(hands_free=True, left_out_of_tour=(*keys, *(each.key for each in TOUR[4:])))"
        )
        give_every_photo(dentist, "no_referral")
        dentist.tap("Back", "Back", "Today", "Examine Simulated patient 2", "Never to all", "No to all")
        dentist.tap("Guided tour", "Normal", "Use white light only")
        for site in "Right lateral tongue", "Left lateral tongue":
            dentist.wait(lambda screen, site=site: screen["page"] == "SitePage" and site in screen["texts"])
            dentist.tap("Normal")
        dentist.tap("No to all")
        assert "3 normal sites" in dentist.see("No referral suggested")["texts"]
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        assert dentist.ask("shell.appearance.dark")
