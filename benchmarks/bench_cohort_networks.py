"""Fit each survival network and predict the test rows' curves, against pycox, on one core each."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from mdoc_training.cohort.folds import read_split
from mdoc_training.cohort.model.curves import SurvivalKind
from mdoc_training.cohort.model.encoding import Encoding
from mdoc_training.cohort.opening import open_table
from mdoc_training.cohort.options import ColumnOptions
from mdoc_training.cohort.reading.loading import load_cohort
from mdoc_training.cohort.reading.patients import Question
from mdoc_training.cohort.survival import deep
from mdoc_training.cohort.survival.measures import concordance

HERE = Path(__file__).resolve().parent
PYCOX = HERE.parent / ".venv-pycox/bin/python"


def compare(table: Path, kinds: list[SurvivalKind], seeds: int, folder: str) -> None:
    cohort = load_cohort(
        *open_table(table, ColumnOptions(predictors="all")), Question("event", "time", "split")
    )
    held_out = read_split(cohort, "split")
    training, test = cohort.rows(~held_out), cohort.rows(held_out)
    encoding = Encoding.fit(training.predictors, training.values)
    features, unseen = encoding.features(training.values), encoding.features(test.values)
    np.savez(f"{folder}/data.npz", features=features, time=training.time, event=training.event, test=unseen)
    settings = {
        "dropout": deep.DROPOUT,
        "intervals": deep.INTERVALS + 1,
        "alpha": deep.LIKELIHOOD_SHARE,
    }
    command = [str(PYCOX), str(HERE / "cohort_pycox.py"), "data.npz"]
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as pycox:
        assert pycox.stdin
        assert pycox.stdout
        for kind in kinds:
            runs = []
            settings["batch"] = deep.schedule_for(kind, len(training)).batch
            for seed in range(seeds + 1):
                rows = len(training) if seed else 100  # the first run only warms both up
                start = time.process_time()
                curves = deep.fit_deep(
                    kind, features[:rows], training.time[:rows], training.event[:rows], seed
                )
                curves.survival(unseen, curves.times)
                ours = time.process_time() - start
                print(
                    json.dumps({"kind": kind, "seed": seed, "rows": rows, **settings}),
                    file=pycox.stdin,
                    flush=True,
                )
                theirs, ranking = json.loads(pycox.stdout.readline())
                rankings = curves.ranking(unseen), np.array(ranking)
                runs.append([ours, theirs, *(concordance(test.time, test.event, r) for r in rankings)])
            ours, theirs, our_c, their_c = np.mean(runs[1:], axis=0)
            print(
                f"{table.stem:9}{kind:9} mDOC {ours:.2f} s, c {our_c:.3f}   pycox {theirs:.2f} s, c "
                f"{their_c:.3f}   {theirs / ours:.1f}x",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["metabric", "support"])
    parser.add_argument("--models", default="deepsurv,coxtime,deephit")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    if not PYCOX.exists() or not os.environ.get("MDOC_TEST_DATA"):
        print("Skipped: it needs `make .venv-pycox/ready`, and MDOC_TEST_DATA (docs/data.md).")
        return
    for name in arguments.tables:
        with tempfile.TemporaryDirectory() as folder:
            table = Path(os.environ["MDOC_TEST_DATA"], "tables", f"{name}.csv")
            compare(table, arguments.models.split(","), arguments.seeds, folder)


if __name__ == "__main__":
    main()
