"""The figures in docs/reference/adapting.md.

`python -m benchmarks.building_on_starter [adapting] [learning_curve]` runs one part alone.
`adapting` needs MDOC_TEST_DATA and the large model. The learning curve is on simulated pairs.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from mdoc import Outcome, Scorer
from mdoc.datasets.manifest import read_dataset, write_manifest
from mdoc.photo import encode_jpeg
from mdoc.stats.metrics import auc
from mdoc_device.simulator import SMALL_SIZE
from mdoc_device.simulator.dataset import write_dataset
from mdoc_export.shipped.evidence import score_all, web_photos
from mdoc_training.adapt.adapting import Example, adapt

EPOCHS = 6


def adapting() -> None:
    """Adapt to 60 odd-numbered healthy web photos, and test on the even-numbered photos."""
    if "MDOC_TEST_DATA" not in os.environ:
        sys.exit("It needs the web photos: set MDOC_TEST_DATA")
    folder = Path(os.environ["MDOC_TEST_DATA"]) / "web-photos"
    healthy = web_photos(folder, even=False)["healthy"][::2][:60]
    adapted = adapt(
        "starter", (Example(str(n), False, encode_jpeg(p)) for n, p in enumerate(healthy)), "clinic"
    )
    photos = web_photos(folder)
    del photos["healthy close-ups"]
    before, after = (score_all(Scorer.load(model), photos) for model in ("starter", adapted.bundle))
    for large in (True, False):
        for kind in photos:
            old, new = before[large][kind], after[large][kind]
            shares = (
                f"{outcome} {old.share(outcome).value:.0%} to {new.share(outcome).value:.0%}"
                for outcome in (Outcome.REFER, Outcome.NO_REFERRAL)
            )
            print(f"{'With the large model' if large else 'Small model alone'}, {kind}:", ", ".join(shares))


def mdoc(*arguments: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "mdoc", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL
    )


def learning_curve() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        write_dataset(work / "all", patients=160, seed=11, size=SMALL_SIZE)
        write_dataset(work / "test", patients=60, seed=12, size=SMALL_SIZE)
        pairs, test = read_dataset(work / "all").rows[::2], read_dataset(work / "test").rows
        truth = np.array([row.refers for row in test])

        def report(title: str, model: str | Path) -> None:
            scorer = Scorer.load(model, large=False)
            results = [scorer.score(row.wl, row.af, row.wl_mask, row.af_mask) for row in test]
            scores = [result.head_scores for result in results if result.head_scores]
            scored = truth[[bool(result.head_scores) for result in results]]
            aucs = (f"{head} {auc(scored, [own[head] for own in scores]):.2f}" for head in scores[0])
            cleared = np.array([result.outcome is Outcome.NO_REFERRAL for result in results])
            shares = (
                f"cleared: {cleared[truth].mean():.0%} of lesions, {cleared[~truth].mean():.0%} of the others"
            )
            print(f"{title}: AUC {', '.join(aucs)}; {shares}", flush=True)

        print(f"Tested on {len(test)} simulated pairs of other patients")
        report("starter", "starter")
        for count in (25, 50, 100, 200):
            folder = work / str(count)
            folder.mkdir()
            write_manifest(folder / "manifest.csv", [replace(row, split=None) for row in pairs[:count]])
            mdoc("train", folder, "--from=starter", "--refit", f"--epochs={EPOCHS}", "--out", folder / "run")
            mdoc("export", folder / "run", "--out", folder / "fused.mdoc")
            report(f"{count} pairs", folder / "fused.mdoc")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (adapting, learning_curve)}
    for name in sys.argv[1:] or parts:
        parts[name]()
