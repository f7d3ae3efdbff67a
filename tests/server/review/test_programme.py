"""The programme page against the app's own figures, and against counts made by hand."""

import csv
import io
import time
from datetime import date

import pytest
from playwright.sync_api import expect

from mdoc.records.figures import ExamFacts
from mdoc.records.store import Store
from mdoc_app.sync import Sync
from tests.core.records import clinic as records
from tests.server.browser import chromium, tab
from tests.server.clinic import CONSENT, decide, exam, site

pytestmark = pytest.mark.slow


def table(user, **chosen):
    rows = csv.DictReader(io.StringIO(user.get("/programme/csv", params=chosen).text))
    return {row.pop(chosen.get("by", "month")): row for row in rows}


def test_it_agrees_with_the_app_and_holds_only_counts_of_those_who_did_not_consent(clinic, tmp_path):
    with Store.create(tmp_path / "phone", keystore=records.SoftKeystore(), simulated=True)[0] as store:
        for consent in (CONSENT, CONSENT.replace(review="no", research="no")):
            for impression, action in (("normal", "no_referral"), ("suspected_cancer", "refer_urgently")):
                seen = records.visit(store, records.enrol(store, consent=consent), impression=impression)
                store.decide(seen.id, action, "As seen")
            store.update_referral(seen.id, status="attended")
            store.update_site(seen.id, seen.sites[0].id, histopathology="cancer")
        for _ in "12":  # pairing anew counts nobody twice
            sync = Sync(store)
            sync.pair(clinic.url, clinic.code())
            sync.run_once()
        in_the_app = store.lists.figures(date.min, date.max)
    (row,) = table(clinic.user("researcher")).values()
    counts = [int(row[name]) for name in ("screened", "referred", "attended", "cancer_confirmed")]
    assert counts == [in_the_app.screened, in_the_app.referred, in_the_app.attended, in_the_app.cancers]
    assert (counts, row["counts_only"], len(clinic.rows("exams"))) == ([4, 2, 2, 2], "2", 2)


def test_it_goes_by_period_phone_and_camp_and_times_the_reviews(clinic):
    room, van, reviewer = clinic.phone(), clinic.phone("Van"), clinic.user("reviewer")
    attended = ExamFacts(lesion=True, referred=True, attended=True, days_to_attendance=10)
    first = exam(month="2026-12", camp="=Market", facts=attended)
    decide(reviewer, van.send(first), "refer_other")
    half_read = exam(site(), site(), month="2027-01", camp="=Market", facts=ExamFacts())
    decide(reviewer, van.send(half_read), "no_referral")
    room.send(exam(study_code=first.study_code, visit=2, month="2027-02", facts=ExamFacts()))
    clinic.change("exams", received=time.time() - 3 * 24 * 3600)
    user = clinic.user("clinician")

    def counted(**chosen):
        return {label: (row["screened"], row["reviewed"]) for label, row in table(user, **chosen).items()}

    assert counted(by="quarter") == {"2026 Q4": ("1", "1"), "2027 Q1": ("2", "0")}
    assert counted(by="phone", first="2027-01") == {"Room 1": ("1", "0"), "Van": ("1", "0")}
    assert counted(by="camp", phone="Van") == {"'=Market": ("2", "1")}
    december = table(user)["2026-12"]
    assert (december["median_days_to_review"], december["median_days_to_attendance"]) == ("3.0", "10")
    with chromium() as browser, tab(browser, clinic.url, clinic.session("clinician")) as page:
        page.goto("/programme")
        screened, _, referred = (
            bar.bounding_box()["width"] for bar in page.locator("#stages rect").all()[:3]
        )
        assert screened == pytest.approx(2 * referred, abs=1)
        page.get_by_label("Camp").last.select_option("=Market")
        page.get_by_role("button", name="Show").click()
        expect(page.locator("#figures b")).to_have_text(["2026-12", "2027-01", "All"])
