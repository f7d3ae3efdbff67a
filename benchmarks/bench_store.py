"""The store as its patients and their visits grow, and the three forms of a referral as its sites do."""

import itertools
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

from mdoc.photo import encode_jpeg
from mdoc.records.patient_list import preview
from mdoc.records.schema import Consent, Patient, RedFlags, new_id, now
from mdoc.records.store import Store
from mdoc.records.terms import Action, Anatomy, Answer, Impression
from mdoc.referral.fhir import bundle
from mdoc.referral.letter import letter
from mdoc.referral.pseudonymised import pseudonymise
from mdoc.scoring.decision import Assessment, Outcome, Reason, Thresholds
from mdoc.scoring.scorer import Scorer
from mdoc_device.simulator import FULL_SIZE, Scene

SIZES = (100, 1_000, 10_000)  # exams, each of a patient of its own: the worst case for a search
PATIENTS_A_DAY = 80
Jobs = dict[str, Callable[[], object]]
PASSPHRASE = "simulated"
TYPED = "simulated p99"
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
    """One exam in twenty has an overdue referral. The photos are tiny: no query here reads them."""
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


def jobs(store: Store, folder: Path, wl: bytes, af: bytes) -> Jobs:
    exam = store.start_exam(store.search("P1")[0].id)
    site = store.add_site(exam.id, Anatomy.LIP)
    code = store.keys.new_recovery_code()
    leaving, backup = iter(store.search("P2")), folder / "backup"
    if not store.search(TYPED):
        raise SystemExit("the search finds nobody")

    listed = "\n".join(["Name,Age", *(f"Simulated Newcomer {n},{n % 90}" for n in range(1000))]).encode()
    sizes = itertools.count(1)

    def first(job: Callable[[Store], object]) -> object:
        with Store.open(folder, code) as opened:
            return job(opened)

    def after_a_change(job: Callable[[Store], object]) -> object:
        """As on coming back from an exam. The change is part of the time."""
        store.update_site(exam.id, site.id, size_mm=next(sizes))
        return job(store)

    return {
        "open by passphrase": lambda: Store.open(folder, PASSPHRASE).close(),
        "open by recovery code": lambda: Store.open(folder, code).close(),
        "open, then search by name": partial(first, lambda opened: opened.search(TYPED)),
        "open, then the home lists": partial(first, home_lists),
        "open, then the figures": partial(first, lambda opened: opened.lists.figures()),
        "baseline: parse everyone": partial(plain_search, store, TYPED),
        "search again": partial(store.search, TYPED),
        "look for duplicates": partial(store.duplicates, "Unlike Anyone", date(1971, 2, 3)),
        "edit, then the home lists": partial(after_a_change, home_lists),
        "edit, then the figures": partial(after_a_change, lambda opened: opened.lists.figures()),
        "preview 1,000 new patients": partial(preview, store, listed),
        "count exams not backed up": store.not_backed_up,
        "add a patient": partial(store.add_patient, "Simulated Other"),
        "delete a patient": lambda: store.delete_patient(next(leaving).id),
        "back up": partial(store.back_up, backup),
        "restore and check": lambda: Store.restore(backup, folder / new_id(), code).close(),
        "store an 8 MP pair": partial(store.add_pair, exam.id, site.id, wl, af),
    }


def home_lists(store: Store) -> object:
    return store.lists.exams_on(now().date()), store.lists.to_call(), store.follow_ups(), store.search()


def plain_search(store: Store, text: str) -> list[Patient]:
    """The baseline, without index cards: it does not even fold accents."""
    patients = (Patient.model_validate_json(body) for _, body in store._vault.scan("patient"))
    words = text.casefold().split()
    return [patient for patient in patients if all(word in patient.name.casefold() for word in words)][:50]


def table(title: str, sizes: Sequence[int], columns: Sequence[Jobs], rounds: int = 5) -> None:
    """Median milliseconds. The sizes take turns."""
    print(f"\n{title:<28}", *(f"{size:>10,}" for size in sizes))
    for name in columns[0]:
        times = [[timeit.timeit(column[name], number=1) for column in columns] for _ in range(rounds)]
        print(
            f"{name:<28}", *(f"{1000 * statistics.median(each):>10,.1f}" for each in zip(*times, strict=True))
        )


def visit_jobs(store: Store, visits: int) -> Jobs:
    patient, ages = store.add_patient("Simulated Regular"), itertools.count(1901)
    for _ in range(visits):
        exam = store.start_exam(patient.id, red_flags=RedFlags.all_no())
        sites = [
            store.add_site(exam.id, anatomy, impression=Impression.NORMAL) for anatomy in list(Anatomy)[:3]
        ]
        store.decide(exam.id, Action.NO_REFERRAL, "Not photographed")
    return {
        "edit a site": partial(store.update_site, exam.id, sites[0].id, size_mm=5),
        "decide": partial(store.decide, exam.id, Action.NO_REFERRAL, "Not photographed"),
        "edit the patient": lambda: store.update_patient(patient.id, birth_date=date(next(ages), 1, 1)),
    }


def referral_jobs(store: Store, sites: int, wl: bytes, af: bytes) -> Jobs:
    consent, result = Consent(imaging=Answer.YES, review=Answer.YES), Scorer.load("phantom").score(wl, af)
    exam = store.start_exam(store.add_patient("Simulated Patient", consent=consent).id)
    for _ in range(sites):
        site = store.add_site(exam.id, Anatomy.LIP)
        store.add_result(exam.id, store.add_pair(exam.id, site.id, wl, af).id, result)
    store.decide(exam.id, Action.REFER_URGENTLY)
    return {form.__name__: partial(form, store, exam.id) for form in (letter, bundle, pseudonymise)}


def measure(folders: Sequence[Path]) -> None:
    pair = Scene(1).pair(FULL_SIZE)
    wl, af = pair.wl.jpeg(), pair.af.jpeg()
    with ExitStack() as stack:
        stores = [stack.enter_context(Store.open(folder, PASSPHRASE)) for folder in folders]
        table("Exams", SIZES, [jobs(*each, wl, af) for each in zip(stores, folders, strict=True)], rounds=3)
        table("Visits of the patient", (1, 10, 100), [visit_jobs(stores[0], count) for count in (1, 10, 100)])
        sites = (1, 3, 30)
        table("Sites, with 8 MP pairs", sites, [referral_jobs(stores[0], n, wl, af) for n in sites], rounds=3)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(size)) for size in SIZES]
        for folder, size in zip(folders, SIZES, strict=True):
            print(f"Filling a store with {size:,} exams", file=sys.stderr)
            fill(folder, size)
        measure(folders)


if __name__ == "__main__":
    main()
