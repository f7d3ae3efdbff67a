"""From photos to score and overlay: mDOC beside the paper's stack, taking turns in one run.

`python -m benchmarks.bench_scoring [photo] [pair] [commands] [sizes]` runs some parts alone.
"""

import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.cost import cost, seconds_and_megabytes
from benchmarks.paper_stack import PaperStack, WithSiglip
from benchmarks.table import print_paragraph, print_table
from mdoc import Scorer
from mdoc.datasets.manifest import read_dataset, write_manifest
from mdoc_device.simulator import FULL_SIZE
from mdoc_device.simulator.dataset import write_dataset

WORK = Path(tempfile.gettempdir()) / "mdoc-bench-scoring"
OUT = "--out", WORK / "out", "--overwrite"


def medians(contenders: Mapping[str, Callable[[int], object]], rounds: int) -> dict[str, float]:
    """Each contender's seconds. A round runs them all in turn on its own input, after one to warm up."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for index in range(rounds + 1):
        for name, run in contenders.items():
            time.sleep(0.03)  # torch's threads spin for a while after their work
            start = time.perf_counter()
            run(index)
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def against_first(seconds: Mapping[str, float]) -> list[list[str]]:
    baseline = next(iter(seconds.values()))
    return [[name, f"{1000 * each:.0f} ms", f"{baseline / each:.1f}x"] for name, each in seconds.items()]


@cache
def simulated_rows():
    if not (WORK / "pairs/manifest.csv").exists():
        write_dataset(WORK / "pairs", patients=4, seed=900, size=FULL_SIZE)
    return read_dataset(WORK / "pairs").rows


def scored(scorer: Scorer, *inputs: object) -> None:
    result = scorer.score(*inputs)
    assert result.score is not None, result  # a retake skips the networks
    result.overlay()


def photo() -> None:
    if not os.environ.get("MDOC_TEST_DATA"):
        sys.exit("It needs MDOC_TEST_DATA: see docs/data.md.")
    paths = sorted(Path(os.environ["MDOC_TEST_DATA"]).glob("phone-photos/*.jpg"))
    jpegs = [path.read_bytes() for path in paths]
    paper, in_torch = PaperStack(1), WithSiglip()
    choices = {
        "**mDOC with the large model, the default**": ("onnxruntime", True),
        "mDOC, the small model alone": ("onnxruntime", False),
        "On OpenCV, the phone's runtime, with the large model": ("opencv", True),
        "On OpenCV, the small model alone": ("opencv", False),
    }
    scorers = {name: Scorer.load("starter", *choice) for name, choice in choices.items()}
    if not any(scorer.large for scorer in scorers.values()):
        sys.exit("It needs the large model: run mdoc model fetch.")

    def decode(jpeg: bytes) -> None:
        image = Image.open(io.BytesIO(jpeg))
        image.draft(None, (1, 1))
        image.load()

    def memory(name: str) -> str:
        if name not in choices:
            return ""
        script = f"import mdoc, sys; mdoc.Scorer.load('starter', *{choices[name]}).score(sys.argv[1])"
        return f"{seconds_and_megabytes('-c', script, paths[0])[1]:,.0f} MB"

    contenders = {
        "The paper's stack": lambda i: paper([jpegs[i % 5]], [None]),
        "The same and the large model, in torch": lambda i: in_torch(jpegs[i % 5]),
        **{name: lambda i, own=scorer: scored(own, jpegs[i % 5]) for name, scorer in scorers.items()},
        "Decoding alone, at 1/8 scale": lambda i: decode(jpegs[i % 5]),
    }
    print_paragraph(
        "Five real 12 MP photos with no mask, in the median of 20 rounds. The memory is the peak of a "
        "process that loads the model and scores one photo."
    )
    rows = against_first(medians(contenders, 20))
    print_table(["One photo", "Time", "Speed", "Memory"], ([*row, memory(row[0])] for row in rows))


def pair() -> None:
    rows = simulated_rows()
    jpegs = [[row.wl.read_bytes(), row.af.read_bytes()] for row in rows]
    masks = [[np.asarray(Image.open(p).convert("L")) for p in (row.wl_mask, row.af_mask)] for row in rows]
    paper, tuned = PaperStack(2), PaperStack(2, tuned=True)
    scorer, on_phone = Scorer.load("phantom"), Scorer.load("phantom", "opencv")
    pool, n = ThreadPoolExecutor(2), len(rows)

    def decode(jpeg: bytes) -> None:
        cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_8)

    contenders = {
        "The paper's stack, with masks": lambda i: paper(jpegs[i % n], masks[i % n]),
        "The same, masking after resizing, on two threads": lambda i: tuned(jpegs[i % n], masks[i % n]),
        "mDOC, with masks": lambda i: scored(scorer, *jpegs[i % n], *masks[i % n]),
        "**mDOC, with automatic outline and alignment**": lambda i: scored(scorer, *jpegs[i % n]),
        "The same on OpenCV": lambda i: scored(on_phone, *jpegs[i % n]),
        "Decoding alone, at 1/8 scale on two threads": lambda i: list(pool.map(decode, jpegs[i % n])),
    }
    print_paragraph(f"Simulated pairs of 8 MP with `phantom`, in the median of {2 * n} rounds.")
    print_table(["One pair", "Time", "Speed"], against_first(medians(contenders, 2 * n)))


def dataset_of(count: int) -> Path:
    folder = WORK / str(count)
    folder.mkdir(exist_ok=True, parents=True)
    chosen = islice(cycle(simulated_rows()), count)
    write_manifest(folder / "manifest.csv", [replace(row, site=str(n)) for n, row in enumerate(chosen)])
    return folder


def commands() -> None:
    def seconds(*arguments: object) -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", *arguments], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    def row(count: int) -> list[object]:
        theirs = seconds("benchmarks.paper_stack", dataset_of(count), WORK / "out")
        ours = seconds("mdoc", "score", dataset_of(count), "--model", "phantom", *OUT)
        return [count, f"{theirs:.1f} s", f"{ours:.1f} s", f"{theirs / ours:.1f}x"]

    print_paragraph("A dataset of such pairs with mask files, from the command's start to its exit.")
    print_table(["Pairs", "The paper's stack", "`mdoc score`", "Speed"], map(row, (1, 20, 200)))


def one_photo(megapixels: float, suffix: str) -> Path:
    if not (path := WORK / f"{megapixels}{suffix}").exists():
        image = Image.open(simulated_rows()[0].wl)
        scale = (1e6 * megapixels / image.width / image.height) ** 0.5
        image.resize([round(scale * side) for side in image.size]).save(path, compress_level=1, quality=92)
    return path


def sizes() -> None:
    megapixels = 0.3, 12, 120
    jobs = {"A JPEG": [".jpg"], "A JPEG, with `--small-only`": [".jpg", "--small-only"], "A PNG": [".png"]}
    print_paragraph("`mdoc score` on one photo, from its start to its exit, with its peak memory.")
    print_table(
        ["Photo", *(f"{size} MP" for size in megapixels)],
        (
            [name, *(cost("score", one_photo(size, suffix), *options, *OUT) for size in megapixels)]
            for name, (suffix, *options) in jobs.items()
        ),
    )


PARTS = {"photo": photo, "pair": pair, "commands": commands, "sizes": sizes}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
