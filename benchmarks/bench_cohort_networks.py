"""Fit each survival network and predict the test rows' curves, against pycox, on one core each."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.table import print_paragraph, print_table
from mdoc_training.cohort.folds import read_split
from mdoc_training.cohort.model.curves import SurvivalKind
from mdoc_training.cohort.model.encoding import Encoding
from mdoc_training.cohort.opening import open_table
from mdoc_training.cohort.options import ColumnOptions
from mdoc_training.cohort.reading.loading import load_cohort
from mdoc_training.cohort.reading.patients import Question
from mdoc_training.cohort.survival import deep
from mdoc_training.cohort.survival.measures import concordance
from mdoc_training.cohort.survival.models import TITLES

HERE = Path(__file__).resolve().parent
PYCOX = HERE.parent / ".venv-pycox/bin/python"
NETWORKS: tuple[SurvivalKind, ...] = ("deepsurv", "coxtime", "deephit")


def compare(table: Path, seeds: int, folder: str) -> Iterator[tuple[str, ...]]:
    """Yield a row of results for each network."""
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
        for kind in NETWORKS:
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
            yield (
                f"{table.stem.upper()}, {len(training):,} rows",
                TITLES[kind],
                f"{ours:.2f} s, {our_c:.3f}",
                f"{theirs:.2f} s, {their_c:.3f}",
                f"{theirs / ours:.1f}x",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["metabric", "support"])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    if not PYCOX.exists() or not os.environ.get("MDOC_TEST_DATA"):
        sys.exit("It needs `make .venv-pycox/ready`, and MDOC_TEST_DATA (docs/data.md).")
    tables = [Path(os.environ["MDOC_TEST_DATA"], "tables", f"{name}.csv") for name in arguments.tables]
    print_paragraph(
        "Each survival network is trained on a table of Katzman et al. (2018) and predicts its test rows, in "
        "mDOC and in pycox with the same layers, batches and patience. A cell has the processor time on one "
        f"core and Harrell's c-index, as means of {arguments.seeds} seeds."
    )
    with tempfile.TemporaryDirectory() as folder:
        rows = (row for table in tables for row in compare(table, arguments.seeds, folder))
        print_table(("Table", "Model", "mDOC", "pycox", "Speed-up"), rows)


if __name__ == "__main__":
    main()
