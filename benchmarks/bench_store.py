"""Time the store as its patients and their visits grow, the import of a list, and the forms of a referral.

`python -m benchmarks.bench_store [PATIENTS]` takes the usual number of patients, which is 1,000 by default.
"""

import random
import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from benchmarks.table import print_paragraph, print_table
from mdoc.photo import encode_jpeg
from mdoc.records.patient_list import preview
from mdoc.records.schema import Consent, Patient, RedFlags, new_id, now
from mdoc.records.store import Store
from mdoc.records.terms import Action, Anatomy, Answer, Impression
from mdoc.referral.fhir import bundle
from mdoc.referral.letter import letter
from mdoc.referral.pseudonymised import pseudonymise
from mdoc.referral.slip import slip
from mdoc.scoring.decision import Assessment, Outcome, Reason, Thresholds
from mdoc.scoring.result import Result
from mdoc.scoring.scorer import Scorer
from mdoc.tables import csv_bytes, xlsx_bytes
from mdoc_device.simulator import FULL_SIZE, Scene

ROUNDS = 3
PATIENTS_A_DAY = 80
Jobs = dict[str, Callable[[], object]]
PASSPHRASE = "simulated"
TYPED = "simulated p9"
CLEARED = Assessment(
    outcome=Outcome.NO_REFERRAL,
    score=0.05,
    reasons=(Reason.LOW_SCORE,),
    model="benchmark",
    model_sha256="0" * 64,
    head="fused",
    thresholds=Thresholds(no_referral=0.2, refer=0.5),
    simulated=True,
)


def fill(folder: Path, exams: int) -> None:
    """Give each patient one exam, and one in twenty an overdue referral. No query reads the tiny photos."""
    chance, thumbnail = random.Random(0), encode_jpeg(Scene(0).pair((24, 32)).wl.pixels, simulated=True)
    store, _ = Store.create(folder, PASSPHRASE, simulated=True)
    with store, store._vault.database.transaction(write=True):  # one wait for the disk, not 60,000
        for number in range(exams):
            name = f"Simulated {''.join(chance.choices('abcdefghijklmnopqrstuvwxyzéü', k=8))} P{number}"
            patient = store.add_patient(name, date(1960, 1, 1), consent=Consent(imaging=Answer.YES))
            at = now() - timedelta(days=(exams - 1 - number) // PATIENTS_A_DAY)
            exam = store.start_exam(patient.id, red_flags=RedFlags.all_no(), at=at, whole_mouth=True)
            if number % 20:
                store.decide(exam.id, Action.NO_REFERRAL)
                continue
            site = store.add_site(exam.id, Anatomy.LIP, impression=Impression.LEUKOPLAKIA)
            store.add_result(exam.id, store.add_pair(exam.id, site.id, thumbnail, thumbnail).id, CLEARED)
            store.decide(exam.id, Action.REFER, due=at.date())


def store_jobs(store: Store, folder: Path, wl: bytes, af: bytes) -> Jobs:
    exam = store.start_exam(store.search("P1")[0].id)
    site = store.add_site(exam.id, Anatomy.LIP)
    code = store.keys.new_recovery_code()
    leaving, backup = iter(store.search("P2")), folder / "backup"
    if not store.search(TYPED):
        sys.exit("It needs a store in which the search finds somebody.")

    def after_opening(job: Callable[[Store], object]) -> object:
        with Store.open(folder, code) as opened:
            return job(opened)

    return {
        "Open by passphrase": lambda: Store.open(folder, PASSPHRASE).close(),
        "First search after opening": partial(after_opening, lambda opened: opened.search(TYPED)),
        "Its baseline: decrypt and parse every patient": partial(after_opening, plain_search),
        "Each later search": partial(store.search, TYPED),
        "First home lists after opening": partial(after_opening, home_lists),
        "First figures after opening": partial(after_opening, lambda opened: opened.lists.figures()),
        "Delete a patient": lambda: store.delete_patient(next(leaving).id),
        "Back up": partial(store.back_up, backup),
        "Restore and check": lambda: Store.restore(backup, folder / new_id(), code).close(),
        "Store an 8 MP pair": partial(store.add_pair, exam.id, site.id, wl, af),
    }


def list_jobs(folder: Path, patients: int) -> Jobs:
    header = ["Name", "Date of birth", "Mobile"]
    born = date(1950, 1, 1)
    rows = [[f"Simulated {n}", str(born + timedelta(n)), f"555{n:07}"] for n in range(patients)]

    def imported(file: bytes) -> None:
        with Store.create(folder / new_id())[0] as store:
            store.add_patients(preview(store, file).new)

    return {
        "Import them from CSV": partial(imported, csv_bytes(header, rows)),
        "Import them from Excel": partial(imported, xlsx_bytes(header, rows)),
    }


def home_lists(store: Store) -> object:
    return store.lists.exams_on(now().date()), store.lists.to_call(), store.follow_ups(), store.search()


def plain_search(store: Store) -> list[Patient]:
    """The baseline, without index cards: it does not even fold accents."""
    patients = (Patient.model_validate_json(body) for _, body in store._vault.scan("patient"))
    words = TYPED.casefold().split()
    return [patient for patient in patients if all(word in patient.name.casefold() for word in words)][:50]


def print_times(unit: str, sizes: Sequence[int], columns: Sequence[Jobs]) -> None:
    """Print each job's median time at each size. The sizes take turns, so that they share any disturbance."""

    def row(name: str) -> list[str]:
        print(name, file=sys.stderr)
        rounds = [[timeit.timeit(column[name], number=1) for column in columns] for _ in range(ROUNDS)]
        milliseconds = [1000 * statistics.median(times) for times in zip(*rounds, strict=True)]
        return [name, *(f"{each:,.{1 if each < 10 else 0}f} ms" for each in milliseconds)]

    print_table([unit, *(f"{size:,}" for size in sizes)], map(row, columns[0]))


def visit_jobs(store: Store, visits: int) -> Jobs:
    patient = store.add_patient("Simulated Regular")
    for _ in range(visits):
        exam = store.start_exam(patient.id, red_flags=RedFlags.all_no())
        sites = [
            store.add_site(exam.id, anatomy, impression=Impression.NORMAL) for anatomy in list(Anatomy)[:3]
        ]
        store.decide(exam.id, Action.NO_REFERRAL, "Not photographed")
    return {"Edit a site": partial(store.update_site, exam.id, sites[0].id, size_mm=5)}


def referral_jobs(store: Store, lesions: int, wl: bytes, af: bytes, result: Result) -> Jobs:
    def referred(name: str) -> str:
        patient = store.add_patient(name, consent=Consent(imaging=Answer.YES, review=Answer.YES))
        exam = store.start_exam(patient.id)
        for _ in range(lesions):
            site = store.add_site(exam.id, Anatomy.LIP, impression=Impression.LEUKOPLAKIA)
            store.add_result(exam.id, store.add_pair(exam.id, site.id, wl, af).id, result)
        return store.decide(exam.id, Action.REFER_URGENTLY).id

    exam_id = referred("Simulated Patient")
    return {
        "Letter": partial(letter, store, exam_id),
        "Letter with a Chinese name": partial(letter, store, referred("模拟患者")),
        "Patient's slip": partial(slip, store, exam_id),
        "FHIR bundle": partial(bundle, store, exam_id),
        "Pseudonymised form": partial(pseudonymise, store, exam_id),
    }


def main(usual: int = 1_000) -> None:
    sizes, visits, lesions = (usual // 10, usual, usual * 10), (1, 10, 100), (1, 3, 30)
    pair = Scene(1).pair(FULL_SIZE)
    wl, af = pair.wl.jpeg(), pair.af.jpeg()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        columns = []
        for size in sizes:
            print(f"Filling a store with {size:,} patients", file=sys.stderr)
            folder = scratch / str(size)
            fill(folder, size)
            store = stack.enter_context(Store.open(folder, PASSPHRASE))
            columns.append(store_jobs(store, folder, wl, af) | list_jobs(scratch, size))
        print_paragraph(
            f"Each time is the median of {ROUNDS} runs. Every patient has one exam, and one in twenty a "
            "referral. Their photos are thumbnails, so a real backup takes longer by its size."
        )
        print_times("Patients in the store", sizes, columns)

        store = stack.enter_context(Store.create(scratch / "one patient")[0])
        print_times("Visits of one patient", visits, [visit_jobs(store, count) for count in visits])
        result = Scorer.load("phantom").score(wl, af)
        forms = [referral_jobs(store, count, wl, af, result) for count in lesions]
        print_times("Lesions in a referral, each with an 8 MP pair", lesions, forms)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
