"""`mdoc demo`: one simulated exam, from capture to referral."""

import itertools
import sys
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from mdoc.files import refuse_to_overwrite, write_atomically
from mdoc.records.schema import Amount, Consent, RedFlags, RiskFactors, Site
from mdoc.records.store import Store
from mdoc.records.terms import Action, Anatomy, Answer, Habit, Impression, NeckNodes, Side, Symptom
from mdoc.referral import wording
from mdoc.referral.fhir import bundle
from mdoc.referral.letter import letter
from mdoc.scoring.decision import DISCLAIMER
from mdoc.scoring.result import Result
from mdoc.scoring.scorer import Scorer
from mdoc_device.capture import capture_pair
from mdoc_device.demo_panel import draw_panel
from mdoc_device.illuminator import Illuminator
from mdoc_device.simulated_camera import Mouth, SimulatedCamera
from mdoc_device.simulator import Finding, Scene
from mdoc_device.stand_in import StandInBoard

PASSPHRASE = "simulated"  # of the demo's store, which holds no real patient
_PHOTO_SIZE = (1200, 900)
_WRITTEN = ("panel.png", "referral.pdf", "referral.fhir.json", "store")


@dataclass(frozen=True)
class _DemoSite:
    """A site of the exam: what the simulator paints there, and what a dentist would make of it."""

    seed: int
    finding: Finding
    truth: str
    site: Site


_SITES = (
    _DemoSite(
        9002,
        Finding.HEALTHY,
        "Healthy mucosa",
        Site(anatomy=Anatomy.BUCCAL_MUCOSA, side=Side.RIGHT, impression=Impression.NORMAL),
    ),
    _DemoSite(
        9007,
        Finding.WHITE_PATCH,
        "A white patch, in both lights",
        Site(
            anatomy=Anatomy.LATERAL_TONGUE,
            side=Side.LEFT,
            impression=Impression.LEUKOPLAKIA,
            size_mm=12,
            duration_days=42,
        ),
    ),
    _DemoSite(
        9018,
        Finding.OCCULT,
        "A lesion that only AF shows",
        Site(anatomy=Anatomy.FLOOR_OF_MOUTH, side=Side.MIDLINE, impression=Impression.NORMAL),
    ),
)


def demo(*, out: Path | None = None, overwrite: bool = False) -> None:
    """Capture three simulated sites, score and store them, and write the referral.

    Parameters
    ----------
    out
        The folder for the results. Without it, each run gets a new one: demo/1, demo/2 and so on.
    overwrite
        Replace the results of an earlier run in that folder.
    """
    out = out or next(path for n in itertools.count(1) if not (path := Path("demo", str(n))).exists())
    panel, pdf, fhir, folder = (out / name for name in _WRITTEN)
    for path in (panel, pdf, fhir, folder):
        refuse_to_overwrite(path, overwrite)
    scorer = Scorer.load("phantom")
    with _store(folder) as store:
        exam_id = _start_exam(store)
        results = _examine(store, exam_id, scorer)
        doubtful = store.recommendation(exam_id).look_again
        for site in doubtful:  # white light shows the dentist nothing there
            store.answer_look_again(exam_id, site.id, lesion=False)
        advised = store.recommendation(exam_id)
        store.decide(exam_id, advised.action or Action.REFER, to="Simulated oral medicine department")
        write_atomically(pdf, letter(store, exam_id))
        write_atomically(fhir, bundle(store, exam_id))
    rows = [(shown.site.name, shown.truth, result) for shown, result in zip(_SITES, results, strict=True)]
    write_atomically(panel, draw_panel(rows))

    print("A simulated exam, scored by the phantom model.\n")
    for name, truth, result in rows:
        print(f"  {name:<24}{truth:<32}{wording.verdict(result.assessment)}")
    print(f"\n{advised.advice.text}")
    for reason in (*advised.reasons, *(advised.of_site(site.id) for site in doubtful)):
        print(f"  {reason}")
    print(f"\n{DISCLAIMER}\n")
    print(f"  Letter  {pdf}\n  Photos  {panel}\n  FHIR    {fhir}")
    print(f'  Store   {folder} (passphrase "{PASSPHRASE}")')


def _store(folder: Path) -> Store:
    if Store.exists(folder):
        return Store.open(folder, PASSPHRASE)
    return Store.create(folder, PASSPHRASE, simulated=True)[0]


def _start_exam(store: Store) -> str:
    consent = Consent(imaging=Answer.YES, review=Answer.YES, research=Answer.YES)
    patient = store.add_patient(
        "Simulated Patient", date(1960, 1, 1), "SIM-001", phone="555 0100", consent=consent
    )
    never = dict.fromkeys(RiskFactors.model_fields, Habit.NEVER)
    return store.start_exam(
        patient.id,
        clinician="Simulated Dentist",
        clinic="Simulated Clinic",
        risk_factors=never | {"cigarettes": Habit.CURRENT, "alcohol": Habit.FORMER},
        habit_amounts={"cigarettes": Amount(per_day=15, years=40)},
        medical_history="Hypertension",
        medicines="Amlodipine",
        allergies="None known",
        symptoms=[Symptom.BURNING],
        neck_nodes=NeckNodes.NONE_FELT,
        mouth_opening_mm=42,
        red_flags=RedFlags.all_no(),
    ).id


def _examine(store: Store, exam_id: str, scorer: Scorer) -> list[Result]:
    board, results = StandInBoard(), []
    with Illuminator(board.open) as led:
        for shown in _SITES:
            print(f"Photographing the {shown.site.name.lower()}", file=sys.stderr)
            site = store.add_site(exam_id, **shown.site.model_dump(exclude_unset=True))
            mouth = Mouth(Scene(shown.seed, shown.finding))
            shots = capture_pair(SimulatedCamera(mouth, lambda: board.brightness, size=_PHOTO_SIZE), led)
            device = shots.details.for_record()
            pair = store.add_pair(exam_id, site.id, shots.wl, shots.af, device, shots.problems)
            results.append(scorer.score(shots.wl, shots.af, problems=pair.problems))
            store.add_result(exam_id, pair.id, results[-1])
    return results
