"""The app in a real window: the time from the shutter to the result, and the growth in memory."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.table import print_paragraph, print_table
from tests.app.dentist import Dentist, x_server

NEW_PATIENT = "shell.open.store.add_patient('Simulated patient', age=50, consent={'imaging': 'yes'})"
EXPOSURE_S = 0.15
PER_EXAM = 10
TIMED_EXAMS = 2  # the rest only fill the memory
TO_THE_CAMERA = (
    "No to all",
    "Left lateral tongue",
    "Suspected cancer",
    "Photograph",
    "Eyewear on, lights off",
)


class Stopwatch:
    """Lives in the app's process, in the place of its camera."""

    def __init__(self, shell):
        from kivy.clock import Clock
        from kivy.core.window import Window

        from mdoc_device.camera import Shot
        from mdoc_device.simulator import FULL_SIZE, Finding, Scene

        scene = Scene(12, Finding.TUMOUR)
        pair, frame = scene.pair(FULL_SIZE), scene.pair((480, 640)).wl.pixels
        self._shell, self._shots = shell, {True: Shot(pair.wl.jpeg()), False: Shot(pair.af.jpeg())}
        camera = shell.host.simulation.camera
        camera.photograph, camera.preview = self._photograph, lambda: frame
        self._photographed, self._shown, self.to_result_ms = None, False, []
        Clock.schedule_interval(self._tick, 0)
        Window.bind(on_flip=self._drawn)

    def _photograph(self, flash):
        time.sleep(EXPOSURE_S)
        self._photographed = time.perf_counter()
        return self._shots[flash]

    def _tick(self, _):
        now = time.perf_counter()
        if self._photographed and type(self._shell.page).__name__ == "ResultPage" and self._shown:
            self.to_result_ms.append(1000 * (now - self._photographed))
            self._photographed = None

    def _drawn(self, _):
        self._shown = type(self._shell.page).__name__ == "ResultPage"


def resident_mb(dentist):
    status = Path(f"/proc/{dentist.pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def main(captures=40):
    print_paragraph(
        "From the camera's last photo to the small model's result on the screen, for a pair of 8 MP photos. "
        "The camera replays them; all else is the app as shipped, drawn in software."
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        x_server() as display,
        Dentist(display, "simulate", folder) as dentist,
    ):
        dentist.reach("TodayPage")
        dentist.ask("from benchmarks.bench_app import Stopwatch\nwatch = Stopwatch(shell)\nNone")
        memory = []
        for exam in range(captures // PER_EXAM):
            # Wait without looking at the window, since a look would itself take the app's time.
            pause_s = 0.6 if exam < TIMED_EXAMS else 0
            dentist.ask(f"shell.go.start_exam({NEW_PATIENT}.id)")
            dentist.tap("Never to all", *TO_THE_CAMERA)
            for number in range(PER_EXAM):
                if number:
                    dentist.tap("Retake")
                dentist.find("Take the photos")
                time.sleep(pause_s)
                dentist.press("space")
                time.sleep(pause_s)
                dentist.reach("ResultPage")
            dentist.tap("Summary", "No to all", "Confirm: refer urgently", "Continue", "Done")
            memory.append(resident_mb(dentist))

        first, *times = dentist.ask("watch.to_result_ms")[: TIMED_EXAMS * PER_EXAM]
    print_table(
        [
            "First result",
            "Later ones, median",
            "Slowest",
            f"Memory after {PER_EXAM} pairs",
            f"After {captures}",
        ],
        [
            [
                *(f"{ms:.0f} ms" for ms in (first, statistics.median(times), max(times))),
                *(f"{mb:.0f} MB" for mb in (memory[0], memory[-1])),
            ]
        ],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
