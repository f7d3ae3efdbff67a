"""The time from a tap to its screen, in a real window, with 100 to 10,000 patients.

A folder as the argument keeps the stores for the next run.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.bench_app import resident_mb
from benchmarks.bench_store import CLEARED, PASSPHRASE, fill
from benchmarks.table import print_paragraph, print_table
from mdoc.photo import encode_jpeg
from mdoc.records.schema import Consent, RedFlags
from mdoc.records.store import Store
from mdoc.records.terms import Action, Anatomy, Answer, Impression
from mdoc_app.storage.clinic import Clinic
from mdoc_device.simulator import Scene
from tests.app.dentist import Dentist, x_server

SIZES = (100, 1_000, 10_000)  # patients
PATIENTS_PER_VISIT = 50  # one patient comes regularly, and has a visit for every so many others
ROUNDS = 5
REGULAR = "Simulated regular"


class Stopwatch:
    """Lives in the app's process. A screen is there once a frame is drawn with no work left."""

    def __init__(self, shell):
        from kivy.core.window import Window

        self._shell, self._began, self.ms = shell, None, None
        Window.bind(on_flip=self._drawn)

    def use(self, name, text=None):
        widget = next(each for each in self._shell.walk() if getattr(each, "name", "") == name)
        self._began, self.ms = time.perf_counter(), None
        if text is None:
            widget.on_release()
        else:
            widget.text = text
            self._shell.page.on_leave()  # the pause that waits for the next key is not counted
            self._shell.page.refresh()

    def _drawn(self, _):
        if self._began and not self._shell.jobs and type(self._shell.page).__name__ != "BlankPage":
            self._began, self.ms = None, 1000 * (time.perf_counter() - self._began)


def furnish(folder, patients, exams):
    fill(folder, patients)
    photo = encode_jpeg(Scene(0).pair((24, 32)).wl.pixels, simulated=True)
    with Store.open(folder, PASSPHRASE) as store, store._vault.database.transaction(write=True):
        regular = store.add_patient(REGULAR, consent=Consent(imaging=Answer.YES))
        for _ in range(exams):
            exam = store.start_exam(regular.id, red_flags=RedFlags.all_no())
            site = store.add_site(exam.id, Anatomy.LIP, impression=Impression.NORMAL)
            store.add_result(exam.id, store.add_pair(exam.id, site.id, photo).id, CLEARED)
            store.decide(exam.id, Action.NO_REFERRAL)
        Clinic(store).prefer(recovery_code_verified=True, first_backup_offered=True, large_model_offered=True)


def measure(dentist):
    times = {}

    def timed(title, *action):
        dentist.ask(f"watch.use{action}")
        while (ms := dentist.ask("shell.canvas.ask_update()\nwatch.ms")) is None:
            time.sleep(0.02)
        times.setdefault(title, []).append(ms)
        dentist.wait()

    dentist.reach("TodayPage")
    dentist.ask("from benchmarks.bench_app_screens import Stopwatch\nwatch = Stopwatch(shell)\nNone")
    dentist.tap("Lock")
    dentist.type("Passphrase or recovery code", PASSPHRASE)
    timed("Unlock, to Today", "Unlock")
    for _ in range(ROUNDS):
        timed("To call", "To call")
        timed("Figures of today", "Figures")
        timed("Figures of all time", "Count: All")
        timed("Everyone", "Everyone")
        timed("Search", "Name, number or village", "simulated r")
        timed("Open the regular patient", REGULAR)
        timed("Start their next exam", "New exam")
        dentist.tap("Back")
        dentist.reach("PatientPage")
        dentist.ask("shell.home_tab = shell.go.today\nNone")
        timed("Back to Today", "Back")
        timed("New patient", "New patient")
        dentist.tap("Back")
        dentist.reach("TodayPage")
    return {title: f"{statistics.median(each):.0f} ms" for title, each in times.items()} | {
        "Memory": f"{resident_mb(dentist):.0f} MB"
    }


def main(kept=None):
    print_paragraph(
        f"From a tap until its screen is drawn and filled, in a real window: the median of {ROUNDS}. "
        "Each patient has one exam, and one in 20 an overdue referral. A regular patient has a visit for "
        f"every {PATIENTS_PER_VISIT} others."
    )
    columns = []
    with tempfile.TemporaryDirectory() as scratch, x_server() as display:
        for patients in SIZES:
            print(f"{patients:,} patients", file=sys.stderr)
            folder = Path(kept or scratch, str(patients))
            if not Store.exists(folder / "simulated"):
                furnish(folder / "simulated", patients, patients // PATIENTS_PER_VISIT)
            with Dentist(display, "simulate", folder) as dentist:
                columns.append(measure(dentist))
    print_table(
        ["", *(f"{patients:,} patients" for patients in SIZES)],
        ([title, *(column[title] for column in columns)] for title in columns[0]),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
