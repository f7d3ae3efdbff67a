"""The app in a real window, used by real clicks and keys."""

import os
import subprocess
import sys

import pytest

from mdoc_device.simulator import Finding, Scene
from tests.app.dentist import Dentist

pytestmark = pytest.mark.slow

PASSPHRASE = "plain old words"
NAME = "Simulated [b]patient[/b] 7"  # Kivy's markup, which must stay text


def set_up(dentist):
    dentist.tap("Set up")
    dentist.type("Passphrase", PASSPHRASE)
    dentist.type("Passphrase again", PASSPHRASE, enter=True)
    code = next(text for text in dentist.see("Write this down")["texts"] if " - " in text)
    dentist.tap("I have written it down")
    dentist.type("Recovery code", "".join(code.split()).lower(), enter=True)
    if dentist.wait(lambda screen: screen["page"] != "RecoveryCodePage")["page"] == "LargeModelPage":
        dentist.tap("Later")
    dentist.reach("FirstBackupPage")


def add_patient(dentist):
    dentist.tap("New patient")
    for field, text in {"Full name": NAME, "Day of birth": "3", "Month": "4", "Year": "1960"}.items():
        dentist.type(field, text)
    dentist.tap("Save and examine")


def to_summary(dentist):
    """By way of the mouth, which is there whatever the shipped model made of the photo."""
    assert {NAME, "Born 3 Apr 1960"} <= set(dentist.reach("ResultPage")["texts"])
    dentist.press("Escape")
    dentist.reach("MouthPage")
    dentist.tap("Summary")
    dentist.tap("No to the rest" if "No to the rest" in dentist.reach("SignsPage")["texts"] else "No to all")


def words_of(pdf):
    return " ".join(subprocess.check_output(["pdftotext", pdf, "-"], text=True).split())


def pairs(dentist):
    exams = "(e for p in shell.clinic.store.search() for e in shell.clinic.store.exams(p.id))"
    return dentist.ask(f"[bool(pair.af) for e in {exams} for site in e.sites for pair in site.pairs]")


def test_a_first_run_and_a_whole_exam_on_the_real_firmware_end_in_a_letter(display, tmp_path):
    with Dentist(display, "nano", tmp_path) as dentist:
        set_up(dentist)
        dentist.tap("Make the first backup", "Save here")
        add_patient(dentist)
        dentist.tap("Cigarettes: Current", "Never to the rest", "No to all")
        dentist.tap("Left lateral tongue", "Unexplained ulcer")
        dentist.type("Size, mm", "12,5")
        dentist.type("Present for", "28")
        dentist.tap("Days")
        dentist.tap("Photograph", "Imaging: Yes", "Continue")
        dentist.see("LED ready")
        dentist.press("space")  # too soon: the eyewear is not on
        dentist.tap("Eyewear on, lights off")
        assert dentist.ask("nano.pins.enable_high") == 0
        dentist.find("Take the photos")
        dentist.press("XF86AudioRaiseVolume")
        to_summary(dentist)
        assert dentist.ask("nano.pins.enable_high > 0, nano.brightness") == [True, 0]
        assert pairs(dentist) == [True]

        dentist.tap("Decision: No referral", "Confirm: no referral")
        assert "That did not work" not in dentist.see("reason.")["texts"]
        dentist.tap("Decision: Refer urgently", "Confirm: refer urgently")
        dentist.reach("DetailsPage")
        dentist.tap("Continue", "Letter", "Save", "Save here", "Back", "Done")
        assert "Refer urgently" in dentist.see("1 change not backed up")["texts"]
        add_patient(dentist)
        dentist.see("Already on the list?")
        assert len(list(tmp_path.glob("*.mdoc-backup"))) == 1
        dentist.tap("Close", "Back", "Lock")
        dentist.reach("UnlockPage")

    letter = words_of(*tmp_path.glob("*.pdf"))
    for fact in NAME, "Left lateral tongue", "12.5 mm", "Unexplained ulcer for more than 3 weeks":
        assert fact in letter
    assert len(list(tmp_path.glob("*.mdoc-backup"))) == 2


def test_an_exam_survives_an_unplugged_light_the_background_a_lock_and_a_kill(display, tmp_path):
    shots = Scene(4, Finding.HEALTHY).pair()
    for number in range(15):  # more than the list shows at first
        (older := tmp_path / f"{number}.jpg").touch()
        os.utime(older, (number, number))
    (tmp_path / "wl.JPG").write_bytes(shots.wl.jpeg())
    with Dentist(display, "simulate", tmp_path) as dentist:
        assert any("SIMULATED" in text for text in dentist.reach("TodayPage")["texts"])
        dentist.tap("Everyone")
        dentist.type("Name, number or village", "tumour")
        dentist.wait(lambda screen: "Simulated patient 2" not in screen["texts"])
        dentist.tap("Examine Simulated patient 1", "Later", "No to all", "Guided tour", "Normal")
        dentist.tap("Eyewear on, lights off")
        view = dentist.find("Live view")
        dentist.touch((view["x"] - view["size"][0] // 4, view["y"]))
        exposure = dentist.find("Exposure")
        dentist.touch((exposure["x"], exposure["y"]), (exposure["x"] - 25, exposure["y"]))
        adjusted = "shell.host.simulation.camera.adjustment"
        dentist.wait(lambda _: dentist.ask(f"{adjusted}.stops") == -0.5, "the exposure")
        assert dentist.ask(f"{adjusted}.focus") == pytest.approx([0.25, 0.5], abs=0.05)
        dentist.ask(
            "world = shell.host.simulation; photograph = world.camera.photograph\n"
            "def pull_the_plug(flash): world.board.plugged_in = flash; return photograph(flash=flash)\n"
            "world.camera.photograph = pull_the_plug\n"
            "None"
        )
        dentist.tap("Take the photos")
        dentist.see("The light is unplugged")
        dentist.ask("del world.camera.photograph; world.board.plugged_in = True\nNone")
        dentist.tap("Try again", "View: AF", "Details", "Outline", "Erase")
        dentist.touch((60, 260), (180, 270), (300, 260))
        dentist.tap("Score again")
        dentist.tap("Still normal" if "Still normal" in dentist.reach("ResultPage")["texts"] else "Next site")
        dentist.see("ventral tongue")

        dentist.tap("Normal", "Hands-free")
        dentist.reach("ResultPage")
        assert dentist.ask(f"{adjusted}.stops") == 0
        dentist.ask("world.camera.preview = lambda: world.camera.dark_frame()\nNone")
        dentist.tap("Retake", "Import", "wl.JPG", "Use this photo")
        dentist.reach("ResultPage")

        dentist.ask("app.on_pause(); app.on_resume()\nNone")
        dentist.tap("Yes, go on")
        dentist.ask("shell.last_touched -= 301\nNone")
        assert not any("patient 1" in text for text in dentist.reach("UnlockPage")["texts"])
        dentist.type("Passphrase or recovery code", "a wrong guess", enter=True)
        assert "That did not work" not in dentist.texts()
        dentist.type("Passphrase or recovery code", "simulated", enter=True)
        dentist.see("Is this the patient in the chair?")

    with Dentist(display, "simulate", tmp_path, size=(800, 1280)) as dentist:
        assert "Simulated patient 1" in dentist.see("Is this the patient in the chair?")["texts"]
        dentist.tap("Yes, go on", "Midline floor of mouth")
        dentist.reach("ResultPage")
        assert pairs(dentist) == [True, True, False]
        assert dentist.close_window() == 0


def test_a_double_tap_answers_no_red_flag_and_a_patient_can_decline_the_violet_light(display, tmp_path):
    with Dentist(display, "simulate", tmp_path) as dentist:
        dentist.tap("Examine Simulated patient 1")
        button = dentist.find("Never to all")
        dentist.ask("from mdoc_app.ui import taps; taps.DOUBLE_TAP_S = 3600\nNone")
        for _ in range(2):  # however slow the machine, both now fall within one double tap
            dentist.touch((button["x"], button["y"]))
        assert dentist.wait()["page"] == "SymptomsPage"
        exam = "shell.open.store.follow_ups()[0].exam"
        assert dentist.ask(f"set(dict({exam}.red_flags).values()) == {{'not_recorded'}}")
        dentist.ask("taps.DOUBLE_TAP_S = 0\nNone")

        dentist.tap("No to all", "Left buccal mucosa", "Normal", "Use white light only", "Take the photos")
        dentist.tap("Retake", "White light only", "Eyewear on, lights off", "Take the photos")
        dentist.reach("ResultPage")
        assert pairs(dentist) == [False, True]


def test_a_tap_in_a_list_counts_though_the_list_is_rebuilt_just_after_it(display, tmp_path):
    with Dentist(display, "simulate", tmp_path) as dentist:
        dentist.find("Simulated patient 1")
        dentist.ask(
            "from kivy.clock import Clock\nfrom kivy.core.window import Window\nbody = shell.page.body\n"
            "def rebuild(*_): Clock.schedule_once(lambda _: body.show())\nWindow.bind(on_touch_up=rebuild)"
        )
        dentist.tap("Simulated patient 1")
        dentist.reach("PatientPage")


def test_where_no_window_can_open_it_says_so_in_one_line(display, tmp_path):
    without_opengl = os.environ | {"DISPLAY": display, "HOME": str(tmp_path), "KIVY_WINDOW": "none"}
    command = [sys.executable, "-m", "mdoc", "app", "--data", tmp_path]
    ended = subprocess.run(command, env=without_opengl, capture_output=True, text=True, check=False)
    (line,) = ended.stderr.splitlines()
    assert (ended.returncode, "OpenGL" in line) == (1, True)


def test_a_slow_step_says_so_and_back_or_a_tab_acts_once_it_is_done(display, tmp_path):
    def during(job, *names):
        """Tap the controls while a job runs, and return the page that the app ends on."""
        targets = [dentist.find(name) for name in names]
        page = dentist.ask(f"import threading\nlet_go = threading.Event()\n{job}\nlook()['page']")
        for target in targets:
            touched = dentist.ask("touched")
            dentist._xdotool("mousemove", target["x"], target["y"], "click", 1)
            assert any(dentist.ask("touched") > touched for _ in range(2000))
        assert any("Working…" in dentist.ask("look()")["texts"] for _ in range(2000))
        assert dentist.ask("look()")["page"] == page
        dentist.ask("let_go.set()")
        return dentist.wait()["page"]

    opening = "shell.do(let_go.wait, shell.go.new_patient)"
    failing = "shell.do(lambda: let_go.wait() and shell.open.store.patient('nobody'), shell.go.today)"
    slow_back = "shell.page.back = lambda: shell.do(let_go.wait, shell.go.figures)\nshell.go_back()"
    with Dentist(display, "simulate", tmp_path) as dentist:
        assert during(opening, "Everyone") == "EveryonePage"
        assert during(opening, "Examine Simulated patient 1") == "PatientForm"
        assert during(failing, "Back") == "PatientForm"
        dentist.tap("OK")
        assert during(opening, "Back", "Back") == "EveryonePage"
        dentist.tap("Simulated patient 1")
        assert during(slow_back, "Back") == "FiguresPage"
        assert during(opening, "Lock") == "UnlockPage"
