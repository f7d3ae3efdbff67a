"""`mdoc train --recipe paper` against a plain torchvision script, from photos on disk to AUCs.

python -m benchmarks.bench_training [--patients N] [--epochs N] [--seeds N] [--dataset DIR]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.table import print_paragraph, print_table


class Measured(NamedTuple):
    seconds: float
    folds_auc: float
    holdout_auc: float


def timed(*arguments: object) -> tuple[float, str]:
    """Run a Python module, and return its time and its output."""
    print("python -m", *arguments, file=sys.stderr)
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, done.stdout


def with_mdoc(dataset: Path, run: Path, epochs: int, seed: int) -> Measured:
    seconds, _ = timed(
        "mdoc", "train", dataset, "--out", run, "--recipe=paper", "--epochs", epochs, "--seed", seed
    )
    fused = json.loads((run / "metrics.json").read_text())["heads"]["fused"]
    return Measured(seconds, mean(fused["folds"]["validation_auc"]), fused["auc"])


def with_plain_script(dataset: Path, run: Path) -> Measured:
    seconds, output = timed("benchmarks.plain_training", dataset, run)
    aucs = json.loads(output)
    return Measured(seconds, mean(fold["fused"] for fold in aucs["folds"]), aucs["holdout"]["fused"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=30)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument(
        "--dataset", type=Path, help="a dataset of pairs with masks, in place of a simulated one"
    )
    options = parser.parse_args()
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as scratch:
        dataset = options.dataset or Path(scratch, "study")
        if not options.dataset:
            timed("mdoc", "simulate", dataset, "--patients", options.patients, "--full-size")
        for seed in range(options.seeds):
            run = Path(scratch, f"run{seed}")
            ours.append(with_mdoc(dataset, run, options.epochs, seed))
            theirs.append(with_plain_script(dataset, run))

    study = options.dataset or f"{options.patients} simulated patients' full-size photos"
    print_paragraph(
        f"Both ran the paper's protocol on {study}, with the same splits and weights, for {options.epochs} "
        "epochs. mDOC's time includes its check of the dataset, its calibration and its report, which the "
        f"script lacks. Figures are means over {options.seeds} seeds. AUCs from so few patients vary widely."
    )
    baseline = mean(each.seconds for each in theirs)
    rows = []
    for name, runs in (("`mdoc train --recipe paper`", ours), ("A plain torchvision script", theirs)):
        seconds, folds, holdout = map(mean, zip(*runs, strict=True))
        rows.append(
            [name, f"{seconds:.0f} s", f"{baseline / seconds:.1f}x", f"{folds:.2f}", f"{holdout:.2f}"]
        )
    print_table(["Training", "Time", "Speed", "Fused AUC, cross-validation", "Fused AUC, holdout"], rows)


if __name__ == "__main__":
    main()
