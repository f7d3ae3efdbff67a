"""A camp of 20 patients and its follow-up in a real window: taps, and how long frames take.

A number as the argument lists that many of the slowest frames.
"""

import statistics
import sys
import tempfile
import time
from string import ascii_lowercase

from benchmarks.table import print_paragraph, print_table
from tests.app.dentist import Dentist, x_server
from tests.app.screens.test_advice import PHONE, give_every_photo
from tests.app.screens.test_camp import QUICK_EXAM, make_referrals_overdue, refer_a_white_patch, register

LONG_FRAME_MS = 50


class FrameTimes:
    """Lives in the app's process. It notes each frame's processor time, with its page and the last tap."""

    def __init__(self, shell):
        from kivy.clock import Clock

        from mdoc_app.ui.controls import Tappable

        def noting_the_tap(control):
            self._tapped = control.name
            release(control)

        release, Tappable.on_release = Tappable.on_release, noting_the_tap
        self._shell, self._last, self._tapped, self.frames = shell, time.thread_time(), "", []
        Clock.schedule_interval(self._tick, 0)

    def _tick(self, _):
        before, self._last = self._last, time.thread_time()
        self.frames.append((1000 * (self._last - before), type(self._shell.page).__name__, self._tapped))


def healthy(dentist):
    dentist.tap(*QUICK_EXAM)


def sore(dentist):
    dentist.tap("Never to all", "No to all", "Midline lower lip", "Traumatic or aphthous ulcer")
    dentist.type("Present for", "3")
    dentist.tap("Days", "Save without a photo", "Summary", "No to all", "Confirm: recheck")


def photographed_ulcer(dentist):
    dentist.tap("Never to all", "No to all", "Left lateral tongue", "Suspected cancer", "Photograph")
    dentist.tap("Imaging: Yes", "Continue", "Eyewear on, lights off", "Take the photos", "Summary")
    dentist.tap("No to all", "Confirm: refer urgently", "Continue", "Letter", "Back")


def hands_free_tour(dentist):
    dentist.ask("shell.open.prefer(hands_free=True)")
    dentist.tap("Never to all", "No to all", "Guided tour", "Imaging: Yes", "Continue")
    dentist.tap("Normal", "Eyewear on, lights off")
    while dentist.wait(lambda screen: screen["page"] != "CapturePage")["page"] == "SitePage":
        dentist.tap("Normal")
    dentist.tap("No to all", "Confirm: no referral")


PATIENTS = {
    "A healthy mouth": (healthy, 14),
    "A lesion to recheck": (sore, 2),
    "A referral without photos": (refer_a_white_patch, 2),
    "A referral with consent, photos and a look at the letter": (photographed_ulcer, 1),
    "A hands-free tour of 15 sites": (hands_free_tour, 1),
}


def screen_everyone(dentist):
    """Yield each kind of patient, and the taps that one takes."""
    letters = iter(ascii_lowercase)
    for title, (examine, patients) in PATIENTS.items():
        for number in range(patients):
            before = dentist.taps
            dentist.tap("New patient")
            phone = f"555 010{number}" if examine is refer_a_white_patch else ""
            register(dentist, f"Simulated {next(letters) * 4}", str(30 + number), phone)
            examine(dentist)
            dentist.tap("Done")
        yield title, dentist.taps - before


def follow_up(dentist):
    make_referrals_overdue(dentist)
    dentist.tap("Lock")
    dentist.type("Passphrase or recovery code", "simulated", enter=True)
    dentist.tap("To call")
    for result in "No answer", "Will attend", "Has attended":
        names = (each["name"] for each in dentist.wait()["targets"])
        dentist.tap(next(name for name in names if name.startswith("Call ")), result)
    dentist.tap("Everyone", "Settings", "Figures", "Count: Camp")
    texts = dentist.see("Screened")["texts"]
    counts = [texts[texts.index(step) + 1] for step in ("Screened", "Referred", "Attended")]
    assert counts == ["20", "3", "1"], counts


def main(listed=3):
    print_paragraph(
        "A camp of 20 simulated patients, a lock and the follow-up calls, in a real window of 360 x 640. "
        "A frame's time is the processor time of the main thread, which here also draws, in software."
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        x_server() as display,
        Dentist(display, "simulate", folder, PHONE) as dentist,
    ):
        dentist.reach("TodayPage")
        give_every_photo(dentist, "no_referral")
        dentist.ask("from benchmarks.bench_app_camp import FrameTimes\nwatch = FrameTimes(shell)\nNone")
        dentist.tap("Camp")
        dentist.type("Name of the camp", "Simulated camp", enter=True)
        print_table(["A new patient, from Today and back", "Taps"], screen_everyone(dentist))
        follow_up(dentist)
        frames = sorted(dentist.ask("watch.frames"), reverse=True)
    times = [ms for ms, _, _ in frames]
    print_paragraph(
        f"Of {len(times):,} frames, {sum(ms > LONG_FRAME_MS for ms in times)} took over {LONG_FRAME_MS} ms, "
        f"and 99% took under {statistics.quantiles(times, n=100)[-1]:.0f} ms."
    )
    print_table(
        ["The slowest frames", "Time"],
        ((f'{page}, after "{tapped}"', f"{ms:.0f} ms") for ms, page, tapped in frames[:listed]),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
