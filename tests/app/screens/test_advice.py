"""The advice for a patient with a past, as a dentist meets it in a real window."""

import pytest

from tests.app.dentist import Dentist

pytestmark = pytest.mark.slow

PHONE = (360, 640)
# Gives a patient a lesion on the left of the tongue, some days ago, with a photo and a decision.
EARLIER_VISIT = """
from datetime import timedelta
from mdoc.records.schema import Device, RedFlags, now
from mdoc_device.simulator import Finding, Scene
store = shell.open.store
then = now() - timedelta(days={days})
exam = store.start_exam(store.search("patient {number}")[0].id, at=then, red_flags=RedFlags.all_no())
site = store.add_site(exam.id, "lateral_tongue", "left", **{seen})
store.add_pair(exam.id, site.id, Scene(3, Finding.WHITE_PATCH).pair().wl.jpeg(), device=Device(zoom=2))
store.decide(exam.id, "{action}", "As agreed.", due=(then + timedelta(days=14)).date()).id
""".strip()


def earlier_visit(dentist, number, days, action, **seen):
    dentist.reach("TodayPage")
    dentist.ask(EARLIER_VISIT.format(number=number, days=days, action=action, seen=seen))


def give_every_photo(dentist, outcome):
    """The real model scores, under thresholds that leave it one outcome."""
    low, high = {"refer": (0, 0), "uncertain": (0, 1), "no_referral": (1, 1)}[outcome]
    dentist.ask(
        "from mdoc.scoring import decision, scan\n"
        f"limits = decision.Thresholds(no_referral={low}, refer={high})\n"
        "scan.decide = lambda score, *_, **__: decision.decide(min(score, 0.99), limits)\nNone"
    )


def test_an_open_cancer_leads_the_page_and_a_later_exam_of_another_site(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        earlier_visit(dentist, 2, 20, "refer_urgently", impression="unexplained_ulcer", size_mm=12)
        dentist.tap("To call")
        dentist.see("Referral 6 days overdue")
        dentist.tap("Simulated patient 2: Referral", "Referral", "Referral: Attended")
        dentist.type("Attended on", "31/2/2020")
        dentist.tap("Left lateral tongue: Cancer", "Save")
        dentist.see("the full year")
        dentist.type("Attended on", dentist.ask("f'{now():%d.%m.%Y}'"))
        dentist.tap("Save", "Done")
        assert "overdue" not in "".join(dentist.see("Attended; outcome awaited")["texts"])

        dentist.tap("Everyone", "Simulated patient 2")
        assert "Cancer" in "".join(dentist.see("Open lesions")["texts"])
        dentist.tap("New exam", "Continue", "Never to all", "No to all", "Right buccal mucosa", "Normal")
        dentist.tap("Use white light only", "Take the photos")
        assert "Refer urgently" in dentist.reach("ResultPage")["texts"]
        dentist.tap("Back", "Summary", "No to all")
        said = dentist.see("Not looked at: left lateral tongue")["texts"]
        assert "cancer" in said[said.index("Refer urgently") + 1].splitlines()[0]

        dentist.tap("Finish later", "Simulated patient 2", "Left lateral tongue", "End")
        assert "Healed" not in dentist.see("Stop following")["texts"]
        dentist.tap("Under a specialist")
        assert "Open lesions" not in dentist.see("Earlier lesions")["texts"]


def test_an_overdue_recheck_is_not_cleared_until_its_lesion_is_seen_to_have_healed(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        earlier_visit(dentist, 2, 20, "recheck", impression="candidiasis", duration_days=1)
        dentist.tap("Examine Simulated patient 2", "Continue", "Never to all", "No to all")
        dentist.tap("Whole mouth examined, nothing seen")
        assert "No referral suggested" not in dentist.see("look at it now")["texts"]
        dentist.tap("Not looked at: left lateral tongue", "Left lateral tongue: Healed", "Continue")
        assert "1 normal site" in dentist.see("No referral suggested")["texts"]
        dentist.tap("Confirm: no referral", "Done", "To call")
        assert "Simulated patient 2" not in dentist.see("Nobody to call today")["texts"]


def test_the_summary_leads_to_a_normal_site_that_waits_for_its_recheck(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        earlier_visit(dentist, 2, 14, "recheck", impression="normal")
        give_every_photo(dentist, "no_referral")
        dentist.tap(
            "Examine Simulated patient 2", "Never to all", "No to all", "Right buccal mucosa", "Normal"
        )
        dentist.tap("Use white light only", "Take the photos", "Summary", "No to all")
        dentist.tap("Not looked at: left lateral tongue", "Normal", "Take the photos", "Summary")
        assert "2 normal sites" in dentist.see("No referral suggested")["texts"]


def test_a_recheck_has_a_ghost_and_calipers_and_growth_refers(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        earlier_visit(dentist, 3, 13, "recheck", impression="traumatic_ulcer", size_mm=8, duration_days=2)
        give_every_photo(dentist, "no_referral")
        dentist.tap("Examine Simulated patient 3", "Left lateral tongue: Still there")
        dentist.type("Size today, mm", "800")
        dentist.tap("Continue")
        dentist.see("at most 200")
        dentist.type("Size today, mm", "8")
        dentist.tap("Continue", "Never to all", "No to all", "Left lateral tongue")
        dentist.tap("Traumatic or aphthous ulcer", "Photograph", "Eyewear on, lights off")
        assert "2\N{MULTIPLICATION SIGN}" in dentist.see("Last photo on")["texts"]

        lit = "shell.host.simulation.board.brightness > 0"
        with dentist.holding("Hold for AF"):
            dentist.see("Violet light on")
            assert dentist.ask(lit)
        dentist.wait(lambda _: not dentist.ask(lit), "the LED to go out")
        dentist.ask("import time; time.sleep(2)\nNone")  # the light gives its dose back as it rests
        dentist.tap("Take the photos")
        assert "Recheck" in dentist.reach("ResultPage")["texts"]

        dentist.tap("Measure")
        dentist.find("Calipers")
        (left, y), (right, _) = dentist.ask("shell.page._picture.ends_on_screen()")
        y, shift = round(PHONE[1] - y), round((right - left) / 4)
        dentist.touch((round(right), y), (round(right) + shift, y))
        # The marks began 0.4 of the frame apart, and the simulator's frame is 37.5 mm across at 2x.
        use = next(text for text in dentist.see("Use 1")["texts"] if text.startswith("Use 1"))
        assert float(use.split()[1]) == pytest.approx(0.5 * 37.5, abs=0.3)
        dentist.tap(use)
        assert "Refer" in dentist.see("has grown")["texts"]
        dentist.tap("Last visit")
        assert "8 mm" in "".join(dentist.see("mm larger")["texts"])


def test_looking_again_takes_one_tap_and_keeps_what_was_first_said(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.reach("TodayPage")
        give_every_photo(dentist, "uncertain")
        dentist.tap("Examine Simulated patient 3", "Never to all", "No to all", "Guided tour", "Normal")
        dentist.tap("Use white light only", "Take the photos")
        assert "Look again" in dentist.see("Line: where the model looked")["texts"]
        dentist.tap("Still normal", "Normal", "Take the photos", "Back", "Summary", "No to all")
        assert "1 normal site" in dentist.see("the model has doubts")["texts"]
        dentist.tap("Look again", "A lesion after all")
        dentist.see("Get a specialist's opinion")
        sites = "shell.open.store.follow_ups()[0].exam.sites"
        said = dentist.ask(f"[(site.unswayed_impression, site.impression) for site in {sites}]")
        assert said == [["normal", "normal"], ["normal", "other"]]


def test_a_referred_site_that_looked_normal_can_be_given_its_biopsy(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.reach("TodayPage")
        give_every_photo(dentist, "refer")
        dentist.tap("Examine Simulated patient 1", "Never to all", "No to all", "Left buccal mucosa")
        dentist.tap("Normal", "Eyewear on, lights off", "Take the photos", "Summary", "No to all")
        dentist.tap("Confirm: refer", "Continue", "Referral", "Referral: Outcome known")
        dentist.tap("Left buccal mucosa: Cancer", "Save")
        dentist.reach("RecordPage")
        assert dentist.ask("shell.open.store.lists.figures().cancers") == 1


def test_a_referral_on_a_neck_lump_gets_its_biopsy_and_the_neck_is_felt_again(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.tap("Examine Simulated patient 2", "Never to all", "Persistent unexplained neck lump: Yes")
        dentist.tap("No to the rest", "Whole mouth examined, nothing seen", "Confirm: refer urgently")
        dentist.tap("Neck nodes: Hard or fixed", "Continue", "Referral", "Referral: Attended")
        dentist.tap("Biopsy: Cancer", "Save")
        dentist.see("Biopsy: Cancer")
        assert dentist.ask("counts = shell.open.store.lists.figures()\ncounts.biopsied, counts.cancers") == [
            1,
            1,
        ]

        dentist.tap(
            "Done", "Simulated patient 2", "New exam", "No to the rest", "Whole mouth examined, nothing seen"
        )
        dentist.tap("Feel the neck again", "Neck nodes: None felt")
        assert "Feel the neck again" not in dentist.see("The biopsy showed cancer")["texts"]


def test_a_finding_settles_its_flag_and_moves_whole_to_the_right_patient(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.tap("Examine Simulated patient 1", "Never to all", "No to all", "Midline hard palate")
        dentist.tap("Pigmented lesion")
        dentist.type("Present for", "180")
        dentist.tap("Days")
        dentist.tap("Save without a photo", "Summary")
        dentist.see("From your finding")
        dentist.tap("No to the rest")
        dentist.see("Refer urgently")
        dentist.tap("Midline hard palate", "Wrong patient or site?", "Simulated patient 2")
        dentist.tap("Midline hard palate", "Move")
        assert "Confirm: refer urgently" not in dentist.reach("SummaryPage")["texts"]
        dentist.tap("Finish later", "Simulated patient 2", "New exam", "Summary", "No to the rest")
        assert "Confirm: refer urgently" in dentist.see("more than 3 weeks")["texts"]
