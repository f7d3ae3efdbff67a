"""The advice on whole exams, put together from test photos and entered through the store.

`python -m benchmarks.advice_evidence [MODEL]` needs MDOC_TEST_DATA (docs/data.md). It takes the even-numbered
web photos, the healthy patients and the phone photos, on none of which a weight or threshold was fitted. Each
is scored once with the large model and once without.

A drawn exam has ten photos of ten people, so its photos err independently. One mouth's are more alike.
"""

import os
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from mdoc.advice.grounds import Recommendation
from mdoc.photo import encode_jpeg
from mdoc.records.schema import Consent, RedFlags
from mdoc.records.store import Store
from mdoc.records.terms import Advice, Anatomy, Answer
from mdoc.scoring.decision import Assessment
from mdoc.scoring.scorer import Scorer

DRAWN_EXAMS, SITES = 200, 10
NORMAL = {"impression": "normal"}
NEW_LESION = {"impression": "other", "duration_days": 7}  # by itself only a recheck, so the model must refer
THUMBNAIL = encode_jpeg(np.zeros((32, 32, 3), np.uint8))  # stands in for each photo, which no rule reads
Described = tuple[Assessment, Mapping[str, object]]


def photo_sets(data: Path) -> dict[str, list[Path]]:
    def even(folder: str) -> list[Path]:
        return [
            path for path in sorted((data / "web-photos" / folder).glob("*.jpg")) if int(path.stem) % 2 == 0
        ]

    return {
        "healthy": [*even("healthy"), data / "phone-photos" / "normal.jpg"],
        "cancers": [*even("cancer"), data / "phone-photos" / "cancer.jpg"],
        "precancers": [*even("precancer"), data / "phone-photos" / "highrisk.jpg"],
        "patient 1": sorted((data / "healthy-patients").glob("p1-*.jpg")),
        "patient 2": sorted((data / "healthy-patients").glob("p2-*.jpg")),
    }


def examine(store: Store, sites: Iterable[Described]) -> str:
    """Enter an exam of a new patient, with no red flag, and return its id."""
    patient = store.add_patient("Simulated Patient", consent=Consent(imaging=Answer.YES))
    exam = store.start_exam(patient.id, red_flags=RedFlags.all_no())
    for anatomy, (assessment, seen) in zip(Anatomy, sites, strict=False):
        site = store.add_site(exam.id, anatomy, **seen)
        store.add_result(exam.id, store.add_pair(exam.id, site.id, THUMBNAIL).id, assessment)
    return exam.id


def still_normal(store: Store, exam_id: str) -> Recommendation:
    """Answer each "look again" with "still normal", and return the advice that follows."""
    for site in store.recommendation(exam_id).look_again:
        store.answer_look_again(exam_id, site.id, lesion=False)
    return store.recommendation(exam_id)


def share(outcomes: Iterable[bool]) -> str:
    counts = Counter(outcomes)
    return f"{counts[True] / counts.total():.1%} ({counts[True]} of {counts.total()})"


def figures(store: Store, scored: Mapping[str, Sequence[Assessment]]) -> dict[str, str]:
    def alone(group: str, seen: Mapping[str, object]) -> list[Advice]:
        """Each photo as an exam of its own, so that no healthy photo's false alarm counts as a catch."""
        return [store.recommendation(examine(store, [(each, seen)])).advice for each in scored[group]]

    chance = random.Random(0)
    drawn = [chance.sample(scored["healthy"], SITES) for _ in range(DRAWN_EXAMS)]
    exams = [examine(store, [(each, NORMAL) for each in photos]) for photos in drawn]
    healthy = [store.recommendation(exam_id) for exam_id in exams]
    settled = [{ground.advice for ground in still_normal(store, exam_id).grounds} for exam_id in exams]
    questions = [len(each.look_again) for each in healthy]
    called_normal = alone("cancers", NORMAL)
    rows = {
        "Healthy ten-site exams referred (at most 10%)": share(each.advice.refers for each in healthy),
        "  healthy photos that refer by themselves": share(each.refers for each in alone("healthy", NORMAL)),
        '  "look again" questions in an exam': f"mean {np.mean(questions):.1f}, most {max(questions)}",
        "  exams with none": share(count == 0 for count in questions),
        '  exams with a recheck after "still normal"': share(Advice.RECHECK in each for each in settled),
        "  exams with a retake": share(Advice.RETAKE in each for each in settled),
        "New lesion: cancers referred (at least 95%)": share(a.refers for a in alone("cancers", NEW_LESION)),
        "  precancers (at least 90%)": share(a.refers for a in alone("precancers", NEW_LESION)),
        "Cancers called normal: cleared (at most 5%)": share(
            a is Advice.NOTHING_FOUND for a in called_normal
        ),
        "  referred (half, with the large model)": share(each.refers for each in called_normal),
    }
    for name in ("patient 1", "patient 2"):
        advised = store.recommendation(examine(store, [(each, NORMAL) for each in scored[name]]))
        rows[f"Healthy {name}, five views"] = f"{advised.advice}, {len(advised.look_again)} to look at"
    return rows


def main(model: str = "starter") -> None:
    if not os.environ.get("MDOC_TEST_DATA"):
        sys.exit("It needs MDOC_TEST_DATA (docs/data.md).")
    photos, columns = photo_sets(Path(os.environ["MDOC_TEST_DATA"])), {}
    for title, large in (("MobileNet alone", False), ("With the large model", True)):
        scorer = Scorer.load(model, large=large)
        scored = {group: [scorer.score(path).assessment for path in paths] for group, paths in photos.items()}
        if large and not any(each.large for each in scored["healthy"]):
            print("The large model is left out: `mdoc model fetch` gets it.", file=sys.stderr)
            continue
        with (
            tempfile.TemporaryDirectory() as folder,
            Store.create(Path(folder))[0] as store,
            store._vault.database.transaction(write=True),  # one wait for the disk, not thousands
        ):
            columns[title] = figures(store, scored)
    print(f"{'':<48}", *(f"{title:<28}" for title in columns))
    for row in columns["MobileNet alone"]:
        print(f"{row:<48}", *(f"{column[row]:<28}" for column in columns.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
