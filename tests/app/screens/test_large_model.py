"""The large model in the app: its work in the background, and its download. Both are stand-ins here."""

import pytest

from tests.app.dentist import Dentist
from tests.app.screens.test_advice import PHONE, give_every_photo

pytestmark = pytest.mark.slow

# It agrees with the small model, but only once it is let go.
SLOW_LARGE_MODEL = """import threading
scorer, let_go = shell.open.models.scorer, threading.Event()
type(scorer).large = True
scorer.finish = lambda preview: let_go.wait() and preview
None"""
# It fails once, and then stops half way until it is let go.
SLOW_DOWNLOAD = """import threading
from mdoc.errors import MdocError
from mdoc.scoring.large import weights
let_go, tries = threading.Event(), []
def fetch(progress):
    if not tries:
        tries.append(1)
        raise MdocError("go online and try again")
    progress(weights.DOWNLOAD_BYTES // 2)
    let_go.wait()
    weights.tower_path().touch()
weights.fetch = fetch
shell.go.large_model(shell.go.today)"""


def test_nothing_is_cleared_or_stored_until_the_large_model_has_finished(display, tmp_path):
    stored = "len(shell.open.store.follow_ups()[0].exam.sites[0].assessments)"
    with Dentist(display, "simulate", tmp_path, PHONE) as dentist:
        dentist.reach("TodayPage")
        give_every_photo(dentist, "no_referral")
        dentist.ask(SLOW_LARGE_MODEL)
        dentist.tap("Examine Simulated patient 2", "Never to all", "No to all", "Left buccal mucosa")
        dentist.tap("Normal", "Use white light only", "Take the photos", "View: Attention")
        assert "found" not in "".join(dentist.see("No result yet")["texts"])
        dentist.tap("Summary", "No to all")
        assert "Confirm" not in "".join(dentist.see("1 photo is left to score")["texts"])
        assert dentist.ask(stored) == 0
        dentist.ask("let_go.set()")
        dentist.see("No referral suggested")

        dentist.ask("let_go.clear()")
        dentist.tap("1 normal site", "Left buccal mucosa", "Retake", "Take the photos")
        assert "No referral suggested" not in dentist.see("No result yet")["texts"]
        dentist.ask("let_go.set()")
        dentist.see("No referral suggested")
        assert dentist.ask(stored) == 2

        dentist.ask("let_go.clear()")
        dentist.tap("Retake", "Take the photos", "Next site", "Right buccal mucosa")
        dentist.ask("let_go.set()\nshell.open.scoring.finish()")
        dentist.tap("Back")
        dentist.reach("MouthPage")
        assert dentist.ask("len(shell.page._visit.awaited)") == 0


def test_the_download_says_why_it_failed_and_how_far_it_is_and_repairs_a_failure(display, tmp_path):
    with Dentist(display, "simulate", tmp_path, PHONE, MDOC_LARGE_MODEL=str(tmp_path / "tower")) as dentist:
        dentist.reach("TodayPage")
        dentist.ask(SLOW_DOWNLOAD)
        dentist.tap("Download 372 MB")
        dentist.see("Go online")
        dentist.tap("Download 372 MB")
        dentist.see("50% has arrived")
        dentist.ask("let_go.set()")
        dentist.see("It is ready")
        dentist.tap("Continue")
        dentist.reach("TodayPage")

        dentist.ask("shell.open.models.large_failed = True\nshell.page.refresh()")
        dentist.tap("The large model has failed", "Go on with the small model")
        dentist.tap("The large model has failed", "Repair it", "Continue")
        assert "The large model has failed" not in dentist.see("Recent")["texts"]
