"""Every role's forms and pages, in a real browser: a reload or a double click is harmless."""

import hashlib
import time

import pyotp
import pytest
from playwright.sync_api import expect

from mdoc.records.schema import RedFlags
from tests.server.browser import DESKTOP, PHONE, TABLET
from tests.server.clinic import PASSWORD, decide, exam, site
from tests.server.research.test_models import variant

pytestmark = pytest.mark.slow


@pytest.fixture
def database_url():
    return None


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def set_password(page, link):
    page.goto(link)
    page.get_by_label("New password").fill(PASSWORD)
    press(page, "Continue")
    expect(page.locator("#done")).to_contain_text("ready")


def sign_in(page, name, code=""):
    page.goto("/login")
    for label, text in {"User name": name, "Password": PASSWORD, "Code": code}.items():
        page.get_by_label(label).fill(text)
    press(page, "Sign in")


def test_adding_resetting_disabling_and_enabling_a_user(clinic, open_as):
    page, theirs = open_as("administrator"), open_as()
    page.goto("/users")
    page.get_by_label("New user's name").fill("two words")
    page.get_by_label("Role").select_option("clinician")
    press(page, "Add user")
    expect(page.locator("#refusal")).to_contain_text("no spaces")
    expect(page.get_by_label("New user's name")).to_have_value("two words")
    expect(page.get_by_label("Role")).to_have_value("clinician")
    page.get_by_label("New user's name").fill("प्रिया")
    page.get_by_role("button", name="Add user").dblclick()
    set_password(theirs, page.inner_text("#link"))

    page.reload()
    press(page, "Reset password"), press(page, "Cancel")
    assert clinic.rows("users", name="प्रिया")[0].password_hash
    press(page, "Reset password"), press(page, "Yes, reset password")
    set_password(theirs, page.inner_text("#link"))
    page.reload()
    sign_in(theirs, "प्रिया")
    expect(theirs.locator("h1")).to_have_text("Exams")

    press(page, "Disable"), press(page, "Yes, disable")
    expect(page.locator("#done")).to_contain_text("is disabled")
    expect(page.get_by_role("button", name="New link")).to_have_count(0)
    press(page, "Enable"), press(page, "Yes, enable")
    set_password(theirs, page.inner_text("#link"))


def test_the_recovery_code_is_shown_to_an_administrator_until_it_is_kept(clinic, open_as):
    page, code = open_as("administrator"), clinic.server.key.recovery_code
    assert code not in clinic.user("clinician").get("/overview").text
    page.goto("/")
    expect(page.locator("#recovery")).to_have_text(code)
    press(page, "Stop showing it"), press(page, "Yes, stop showing it")
    expect(page.locator("#done")).to_be_visible()
    assert code not in page.content()


def test_an_alert_stays_on_the_overview_until_a_person_acknowledges_it(clinic, open_as):
    page, phone = open_as("clinician"), clinic.phone()
    decide(clinic.user("reviewer"), phone.send(sent := exam()), "refer_other")
    assert phone.advice() == ["refer_other"]  # fetching it is not reading it
    page.goto("/overview")
    expect(page.locator("#alerts")).to_contain_text(sent.study_code)
    press(page, "Acknowledge"), press(page, "Yes, acknowledge")
    expect(page.locator("#done")).to_be_visible()
    assert sent.study_code not in page.content()
    assert clinic.rows("audit", action="acknowledged alert")[0].actor == "clinician1"


def test_pairing_and_revoking_a_phone(clinic, open_as):
    page = open_as("clinician")
    page.goto("/phones")
    page.get_by_label("Name of a new phone").fill("Van")
    page.get_by_role("button", name="Make a pairing code").dblclick()
    code = page.inner_text("#code")
    page.reload()
    assert len(clinic.rows("phones")) == 1
    assert clinic.client().post("/pair", json={"code": code}).status_code == 200
    page.reload()
    expect(page.get_by_role("row", name="Van")).to_contain_text("clinician1")
    press(page, "Revoke")
    assert clinic.rows("phones")[0].token_hash
    press(page, "Yes, revoke")
    expect(page.get_by_role("row", name="Van")).to_contain_text("Revoked")


def test_deleting_a_patient_asks_first_and_the_log_can_be_filtered_to_them(clinic, open_as):
    page, phone, reviewer = open_as("administrator"), clinic.phone(), clinic.user("reviewer")
    decide(reviewer, phone.send(sent := exam()), "no_referral")
    decide(reviewer, phone.send(other := exam()), "no_referral")
    page.goto("/consent")
    page.get_by_label("Study code").fill(sent.study_code.lower())
    press(page, "Delete their exams")
    expect(page.get_by_text("This deletes 1 exam,")).to_be_visible()
    assert len(clinic.rows("exams")) == 2
    press(page, "Yes, delete")
    expect(page.locator("#done")).to_contain_text(f"{sent.study_code} are deleted")
    page.goto("/audit")
    page.get_by_label("Study code").fill(sent.study_code)
    press(page, "Filter")
    page.wait_for_url("**/audit?*")
    for said, stays in (
        ("deleted", True),
        ("decided", True),
        ("Lateral tongue", False),
        ("Do not refer", False),
    ):
        assert (said in page.inner_text("#entries")) == stays
    assert other.study_code not in page.content()


def test_a_double_click_publishes_once(clinic, open_as):
    page, bundle = open_as("administrator"), variant("wary", 0)
    page.goto("/models")
    expect(page.get_by_text("In use: phantom")).to_be_visible()
    page.get_by_label("Bundle").set_input_files({"name": "wary.mdoc", "mimeType": "", "buffer": bundle})
    press(page, "Upload and compare")
    page.get_by_role("button", name="Publish").dblclick()
    expect(page.get_by_text("In use: wary")).to_be_visible()
    again = clinic.user("administrator").post(f"/models/{hashlib.sha256(bundle).hexdigest()}/publish")
    assert (again.status_code, len(clinic.rows("audit", action="published model"))) == (303, 1)


def test_a_clinic_can_require_a_second_factor(clinic, open_as):
    administrator, page = open_as("administrator"), open_as()
    administrator.goto("/users")
    administrator.get_by_label("New user's name").fill("specialist")
    press(administrator, "Add user")
    set_password(page, administrator.inner_text("#link"))
    press(administrator, "Require it")
    expect(administrator.locator("h1")).to_have_text("Set up a second factor")
    page.goto("/review")
    app = pyotp.TOTP(page.inner_text("#key").replace(" ", ""))
    for code in (app.at(0), used := app.now()):  # the key outlasts a mistake
        page.get_by_label("Code that the app shows").fill(code)
        page.get_by_label("Your password").fill(PASSWORD)
        press(page, "Switch on")
        page.wait_for_selector("#done" if code == used else "#refusal")
    for code in ("", used):
        sign_in(page, "specialist", code)
        expect(page.locator("#refusal")).to_contain_text("authenticator app")
    sign_in(page, "specialist", app.at(int(time.time()) + 30))
    expect(page.locator("h1")).to_have_text("Review queue")


@pytest.mark.parametrize("size", [PHONE, TABLET, DESKTOP])
def test_no_page_hides_anything_off_its_side(clinic, open_as, size):
    phone, flags = clinic.phone("The screening van of the northern district"), RedFlags.all_no()
    for _ in "12":
        number = phone.send(exam(site(impression="lichenoid"), red_flags=flags.replace(ulcer="yes")))
    decide(clinic.user("reviewer"), number, "refer_suspicious", note="x" * 100)
    sticking_out = """() => [...document.querySelectorAll("main *")]
        .filter((each) => each.getBoundingClientRect().right > innerWidth).map((each) => each.outerHTML)"""
    for role in ("administrator", "clinician", "reviewer", "researcher"):
        page = open_as(role, size=size)
        page.goto("/account")
        paths = [link.get_attribute("href") for link in page.locator("nav a").all()]
        for path in [*paths, f"/review/{number}"]:
            page.goto(path)
            assert page.evaluate(sticking_out) == [], (role, path)
