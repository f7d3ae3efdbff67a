"""Time and peak memory of the researcher's commands, as a study grows.

python -m benchmarks.bench_study [--pairs N...]
"""

import argparse
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.cost import cost
from benchmarks.table import print_paragraph, print_table
from mdoc.datasets.manifest import read_dataset, write_manifest
from mdoc.records.terms import Category
from mdoc.scoring.large import weights

COMMANDS = {  # each with the files that it is given
    "dataset import": "photos --out study",
    "dataset check": "study --out sheets",
    "adapt starter": "study/healthy.csv --out adapted.mdoc",
    "train --from starter --small-only --epochs 1": "study --out run",
    "export": "run --out model.mdoc",
    "evaluate starter --small-only --against starter": "study --out validation",
}
SIZE = 640, 480
OUTLINE = [{"label": "mucosa", "points": [[40, 30], [600, 20], [610, 450], [30, 460]]}]


def draw_study(folder: Path, pairs: int) -> None:
    random = np.random.default_rng(0)
    for number in range(pairs):
        home = folder / ("refer" if number % 2 else "no_referral") / f"patient {number // 3}"
        home.mkdir(parents=True, exist_ok=True)
        for light, bgr in ("wl", (110, 110, 190)), ("af", (60, 140, 40)):
            coarse, fine = (random.standard_normal((side, side), np.float32) for side in (8, 120))
            shade = 1 + cv2.resize(coarse, fine.shape) / 8 + fine / 12
            photo = home / f"{number}_{light}.jpg"
            cv2.imwrite(str(photo), cv2.resize((shade[..., None] * bgr).clip(0, 255).astype(np.uint8), SIZE))
            photo.with_suffix(".json").write_text(json.dumps({"imagePath": photo.name, "shapes": OUTLINE}))


def measure(pairs: int) -> list[str]:
    """Return the cost of each command on a study of this size."""
    cells = []
    with tempfile.TemporaryDirectory() as scratch:
        draw_study(Path(scratch, "photos"), pairs)
        for name, files in COMMANDS.items():
            if name.startswith("adapt"):  # these labels are arbitrary, and it would rightly refuse them
                rows = [
                    replace(row, label=Category.NO_REFERRAL)
                    for row in read_dataset(Path(scratch, "study")).rows
                ]
                write_manifest(Path(scratch, "study/healthy.csv"), rows)
            cells.append(cost(*name.split(), *files.split(), folder=scratch))
            print(f"{pairs} pairs, {name}: {cells[-1]}", file=sys.stderr)
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, nargs="+", default=[24, 40, 400])
    sizes = parser.parse_args().pairs
    if not weights.is_fetched():
        sys.exit("It needs the large model: run mdoc model fetch")
    columns = [measure(pairs) for pairs in sizes]
    print_paragraph(
        f"Time and peak memory of each command, from start to exit, on drawn pairs of "
        f"{SIZE[0]} x {SIZE[1]} pixels with LabelMe outlines. `adapt` uses the large model."
    )
    names = (f"`mdoc {name}`" for name in COMMANDS)
    print_table(["Command", *(f"{pairs} pairs" for pairs in sizes)], zip(names, *columns, strict=True))


if __name__ == "__main__":
    main()
