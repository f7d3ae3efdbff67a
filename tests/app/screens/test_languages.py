"""A whole exam in another language, in a real window at its smallest."""

import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from mdoc.language import speaking, tr
from tests.app.dentist import Dentist
from tests.core.test_pdf import NAMES, PHONE, ROOT, SHAPED, by_pillow, likeness, pages

pytestmark = pytest.mark.slow

NAME = "प्रिया द्विवेदी"
CUT_TEXTS = """
from mdoc_app.ui.controls import Tappable
from mdoc_app.ui.layout import Text
def sticks_out(text):
    left, right = (text.to_window(x, 0)[0] for x in (text.x, text.right))
    holder = shell if type(shell.page).__name__ == "MouthPage" else text.parent
    while not isinstance(holder, Tappable) and holder is not shell:
        holder = holder.parent
    edge = holder.to_window(holder.x, 0)[0]
    return left < edge - 1 or right > edge + holder.width + 1
texts = [each for each in shell.walk(restrict=True) if isinstance(each, Text) and each.text]
[each.text for each in texts if each.is_shortened or sticks_out(each)]"""
# What stays in Latin letters: names of things, and what the simulation or this test has typed.
UNTRANSLATED = (
    r"(The )?simulator|stand-in|"
    r"mDOC|[Ss]imulated[\w ]*|English|Español|HL7 FHIR|Letter|LED|PDF|CSV|USB|PIN|phantom|SIM\S*|Warfarin"
)


class Speaker(Dentist):
    """Taps by the English name of a control, and notes each text that is cut or still in English."""

    def __init__(self, code, *arguments, **options):
        super().__init__(*arguments, LC_ALL="C.UTF-8", **options)
        self.code, self.cut, self.seen = code, set(), set()

    def says(self, name):
        with speaking(self.code):
            if tr(name) != name or name.endswith(": Letter"):  # the paper, not the referral letter
                return tr(name)
            return ": ".join(map(tr, name.split(": ")))

    def find(self, name):
        self.inspect()
        return super().find(self.says(name))

    def inspect(self):
        self.seen.update(self.wait()["texts"])
        self.cut.update(self.ask(CUT_TEXTS))

    def sign(self):
        self.wait()
        self.touch((60, 520), (110, 470), (160, 540), (220, 470), (300, 520))

    def type(self, field, text, enter=False):
        """X has no key for most of these letters, so they arrive as a phone's keyboard sends them."""
        self.tap(field)
        self.wait(lambda _: self.ask("any(getattr(w, 'focus', False) for w in shell.walk())"), "the keyboard")
        self.ask(f"from kivy.core.window import Window\nWindow.dispatch('on_textinput', {text!r})")


def whole_exam(dentist, own_name):
    with speaking(dentist.code):
        tongue = tr("{where} {place}", where=tr("Left"), place=tr("Lateral tongue")).capitalize()
        confirm = tr("Confirm: {decision}", decision=tr("Refer urgently").lower())
    code, dentist.code = dentist.code, "en"
    dentist.tap("Settings", "Language")
    assert "No clinician has checked" in dentist.texts()
    dentist.tap(f"Language: {own_name}")
    dentist.code, dentist.seen = code, set()
    dentist.tap("Back", "Today", "New patient")
    dentist.type("Full name", NAME)
    dentist.type("Age", "५४")
    dentist.tap("Save and examine", "Areca nut: Current", "Never to the rest", "No to all")
    dentist.tap(tongue, "Unexplained ulcer")
    dentist.type("Size, mm", "12,5")
    dentist.type("Present for", "28")
    dentist.tap("Days")
    paper = dentist.says("Paper")
    yes = f"{dentist.says('Yes')} / Yes"
    dentist.tap("Photograph", f"Imaging: {yes}", "Sign")
    dentist.sign()
    dentist.tap("Save", "Eyewear on, lights off", "Take the photos", "Details", "Close", "Summary")
    dentist.tap("No to the rest", "Sign your letters")
    dentist.type("Registration number", "SIM-77")
    dentist.sign()
    dentist.tap("Save", confirm)
    dentist.type("Phone", "555 0100")
    dentist.tap("Pain", "Neck nodes: Hard or fixed")
    dentist.type("How many a day", "600")
    dentist.type("Medicines", "Warfarin")
    dentist.tap("Continue")
    dentist.see("500")  # the most that it takes
    dentist.tap("How many a day")
    dentist.press("End", "BackSpace", "BackSpace")
    dentist.tap(
        "Continue", "Letter", "Next page", "Paper and language", f"{paper}: Letter", "Save", "Save here"
    )
    dentist.tap(
        "Back", "Patient's slip", "Save PDF", "Save here", "Save picture", "Save here", "Back", "Done"
    )
    dentist.tap("To call", "Figures", "Everyone", NAME, "Back", "Settings")
    for page in "Practice", "Device", "Backup", "Server", "Self-test":
        dentist.tap(page, "Back")
    dentist.tap("Lock")
    dentist.inspect()


@pytest.mark.parametrize(("code", "own_name"), [("hi", "हिन्दी"), ("es", "Español")])
def test_a_whole_exam_with_a_devanagari_name(display, tmp_path, code, own_name):
    with Speaker(code, display, "simulate", tmp_path, (360, 640)) as dentist:
        dentist.reach("TodayPage")
        dentist.ask(
            "signed, sign = [], type(shell.open.store).sign_consent\n"
            "type(shell.open.store).sign_consent = lambda *given: signed.append(sign(*given))\nNone"
        )
        whole_exam(dentist, own_name)
        form = dentist.ask("signed[0].signed_consents[0].model_dump(mode='json')")
    assert (form["language"], form["wording_version"], form["answers"]["imaging"]) == (code, 1, "yes")
    assert len(form["signature"][0]) >= 4
    assert not dentist.cut
    if code == "hi":  # any English word shows among its letters
        consent = ("May ", "You may", "I have read", "Sign, or")  # their English stays beside the Hindi
        shown = {re.sub(UNTRANSLATED, "", text) for text in dentist.seen if not text.startswith(consent)}
        assert not {text for text in shown if re.search("[a-z]{4}", text) and not text.startswith("/")}

    first = pages(next(tmp_path.rglob("mDOC exam*.pdf")).read_bytes())[0]
    for words in (
        "URGENT",
        NAME,
        "aged about 54",
        "555 0100",
        "6 a day",
        "Warfarin",
        "Hard or fixed",
        "SIM-77",
    ):
        assert words in first
    (slip,) = pages(next(tmp_path.rglob("mDOC slip*.pdf")).read_bytes())
    assert "See a specialist by" in slip
    assert {"hi": "विशेषज्ञ", "es": "especialista"}[code] in slip
    with Image.open(next(tmp_path.rglob("mDOC slip*.png"))) as picture:
        assert picture.width == 1400


@pytest.mark.parametrize("host", ["simulate", "phone"])
def test_labels_and_fields_shape_each_script(display, tmp_path, host):
    phone = {"python": PHONE, "PYTHONPATH": str(tmp_path / "apk")} if host == "phone" else {}
    if phone:
        subprocess.run([sys.executable, ROOT / "app/android/stage.py", tmp_path / "apk"], check=True)
    with Dentist(display, host, tmp_path, (360, 640), **phone) as dentist:
        dentist.see("Set up" if phone else "Today")
        for name in NAMES:
            dentist.ask(
                "from mdoc_app.screens.page import FramedPage\nfrom mdoc_app.ui.inputs.fields import Field\n"
                "from mdoc_app.ui.layout import Text\nfrom mdoc_app.ui.theme import TextStyle\n"
                f"shown = Text({name!r}, TextStyle(30)), Field('', {name!r})\nshown[1].entry.font_size = 30\n"
                "page = FramedPage(shell)\npage.body.show(*shown)\nshell.show(page)"
            )
            dentist.screenshot(tmp_path / "screen.png")
            screen = Image.open(tmp_path / "screen.png").convert("L")
            for widget in "shown[0]", "shown[1].entry":
                x, y, width, height = dentist.ask(f"[*{widget}.to_window(*{widget}.pos), *{widget}.size]")
                part = np.asarray(screen.crop((x, 640 - y - height + 2, x + width, 640 - y - 2)))
                ink = Image.fromarray(np.where(part > 200, 255, part).astype(np.uint8))
                assert likeness(ink, by_pillow(name)) > 0.85, (name, widget)
                if name in SHAPED:
                    assert likeness(ink, by_pillow(name, layout=0)) < 0.7, (name, widget)
