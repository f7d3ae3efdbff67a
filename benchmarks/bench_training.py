"""`mdoc train --recipe paper` against a plain torchvision script, from photos on disk to holdout AUCs.

    python -m benchmarks.bench_training [--patients N] [--epochs N] [--dataset DIR]

Both get the same simulated study, splits, weights and epochs, and every core. mDOC's time also has the
dataset's check, the calibration and the report in it, which the script does without.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HEADS = ("wl", "af", "fused")


def timed(*arguments: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, done.stdout


def report(name: str, seconds: float, folds: list[float], holdout: list[float]) -> None:
    aucs = (f"{head} {a:.2f} / {b:.2f}" for head, a, b in zip(HEADS, folds, holdout, strict=True))
    print(f"{name}: {seconds:.0f} s; AUC in cross-validation / on the holdout: {', '.join(aucs)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=30)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument(
        "--dataset", type=Path, help="the output of mdoc simulate --full-size, to save making it"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        dataset, run = options.dataset or Path(scratch, "study"), Path(scratch, "run")
        if not options.dataset:
            timed("mdoc", "simulate", dataset, "--patients", options.patients, "--full-size")
        ours, _ = timed(
            "mdoc", "train", dataset, "--out", run, "--recipe", "paper", "--epochs", options.epochs
        )
        heads = json.loads((run / "metrics.json").read_text())["heads"]
        folds = [statistics.mean(heads[head]["folds"]["validation_auc"]) for head in HEADS]
        # The probes are written just before the first fit starts.
        fitting = max(fit.stat().st_mtime for fit in run.glob("fits/*")) - (run / "probes").stat().st_mtime
        report("mdoc train", ours, folds, [heads[head]["auc"] for head in HEADS])
        theirs, output = timed("benchmarks.plain_training", dataset, run)
    plain = json.loads(output)
    folds = [statistics.mean(fold[head] for fold in plain["folds"]) for head in HEADS]
    report("plain script", theirs, folds, [plain["holdout"][head] for head in HEADS])
    print(f"in all: {theirs / ours:.1f}x as fast")
    print(f"fitting: {fitting:.0f} s to {plain['fitting_s']:.0f} s, {plain['fitting_s'] / fitting:.1f}x")


if __name__ == "__main__":
    main()
