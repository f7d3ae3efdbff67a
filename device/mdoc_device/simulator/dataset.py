"""A labelled dataset of simulated pairs, laid out as a real one is."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from mdoc.scoring.mask import encode_mask
from mdoc.tables import write_table
from mdoc_device.simulator.findings import draw_finding
from mdoc_device.simulator.scene import Scene, ShotPair, Size


def write_dataset(
    folder: Path, patients: int, seed: int, size: Size, advance: Callable[[], None] = lambda: None
) -> int:
    """Write a dataset, and return its number of pairs.

    The manifest is written last, so an interrupted run leaves no dataset.
    """
    manifest = folder / "manifest.csv"
    manifest.unlink(missing_ok=True)
    for name in ("photos", "masks", "lesions"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    rows: list[dict[str, str]] = []
    for number in range(patients):
        rows += _write_patient(folder, seed, number, size)
        advance()
    write_table(manifest, list(rows[0]), [list(row.values()) for row in rows])
    return len(rows)


def _write_patient(folder: Path, seed: int, number: int, size: Size) -> Iterator[dict[str, str]]:
    random = np.random.default_rng([number, seed])
    patient = f"sim{seed}-{number + 1:04}"
    population, prevalence = ("volunteer", 0.1) if random.random() < 0.2 else ("clinic", 0.58)
    for site in range(1, random.integers(2, 4) + 1):
        scene = Scene(int(random.integers(2**63)), draw_finding(random, prevalence))
        for take in range(2 if random.random() < 0.2 else 1):
            pair = scene.pair(size, take=take)
            yield {
                "patient": patient,
                "site": f"site {site}",
                "label": scene.finding.label,
                "anatomy": scene.anatomy,
                "population": population,
                "finding": scene.finding.value,
                **_write_pair(folder, f"{patient}_{site}{'ab'[take]}", pair),
            }


def _write_pair(folder: Path, stem: str, pair: ShotPair) -> dict[str, str]:
    files = {
        "wl": (f"photos/{stem}_wl.jpg", pair.wl.jpeg()),
        "af": (f"photos/{stem}_af.jpg", pair.af.jpeg()),
        "wl_mask": (f"masks/{stem}_wl.png", encode_mask(pair.wl.mucosa)),
        "af_mask": (f"masks/{stem}_af.png", encode_mask(pair.af.mucosa)),
    }
    if pair.wl.lesion.any():
        files["lesion_mask"] = (f"lesions/{stem}_wl.png", encode_mask(pair.wl.lesion))
    for name, data in files.values():
        (folder / name).write_bytes(data)
    paths = {column: name for column, (name, _) in files.items()}
    paths.setdefault("lesion_mask", "")
    return paths
