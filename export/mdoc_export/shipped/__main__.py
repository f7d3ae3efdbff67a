"""`python -m mdoc_export.shipped segmenter|starter|phantom`, which `make segmenter` and its like call."""

import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
from cyclopts import App
from PIL import Image

from mdoc.cli import main as mdoc
from mdoc.datasets.check import check_dataset
from mdoc.datasets.manifest import Row, read_dataset, write_manifest
from mdoc.files import write_atomically
from mdoc.photo import Photo, Pixels
from mdoc.records.terms import Category
from mdoc.scoring.bundle import MODELS, pack, read_bundle
from mdoc.scoring.crop import resize
from mdoc.scoring.scorer import Scorer
from mdoc.scoring.segmenter import SHIPPED
from mdoc_export.shipped.evidence import outside_performance
from mdoc_export.shipped.labels import LabelledPhoto, VisualLabel, read_labels
from mdoc_export.shipped.masks import spread_labels

WORK = Path("build/models")
_LABELS = {
    VisualLabel.HEALTHY: Category.NO_REFERRAL,
    VisualLabel.BENIGN: Category.REFER_OTHER,
    **dict.fromkeys((VisualLabel.CANCER, VisualLabel.WHITE, VisualLabel.SUBTLE), Category.REFER_SUSPICIOUS),
}

app = App(name="python -m mdoc_export.shipped", help="Rebuild a model that ships with mDOC.")


@app.command
def segmenter(photos: Path, *scenes: Path) -> None:
    """Build the segmenter from the Oral Images Dataset in PHOTOS, simulated mouths and other SCENES."""
    labels = [label for label in read_labels() if label.look is not VisualLabel.OUTSIDE]
    images = [_shrunk(Photo.open(photos / label.photo), 640) for label in labels]
    masks = spread_labels(images, labels)
    real = _dataset(WORK / "outlined", photos, labels, masks)
    simulated = _simulated("mouths", patients=25, seed=2)
    _run(
        "segmenter",
        real,
        simulated,
        "--out",
        WORK / "mucosa.onnx",
        "--overwrite",
        *(f"--scenes={s}" for s in scenes),
    )
    write_atomically(SHIPPED, gzip.compress((WORK / "mucosa.onnx").read_bytes(), mtime=0))


@app.command
def starter(photos: Path, healthy: Path, web: Path) -> None:
    """Build starter from the Oral Images Dataset in PHOTOS and the HEALTHY dataset. Test it on WEB."""
    dataset = _dataset(
        WORK / "relabelled", photos, [label for label in read_labels() if label.look in _LABELS]
    )
    audit = check_dataset(healthy.resolve())  # its patients are guessed, and some near copies span two
    copies = {number for problem in audit.errors for number in problem.rows[1:]}
    clinic = [
        replace(row, population="healthy clinic") for row in audit.dataset.rows if row.number not in copies
    ]
    write_manifest(dataset / "manifest.csv", [*read_dataset(dataset).rows, *clinic])
    about = (
        "white-light photos of the Oral Images Dataset (Chandrashekar et al. 2021), partly model-labelled, "
        "and healthy palates and gums that appear to be from Chaudhary et al. 2024; that source is inferred."
    )
    _ship("starter", dataset, about, "--refit", "--epochs", 24)
    bundle = read_bundle("starter")
    performance = outside_performance(Scorer.load("starter"), web)
    manifest = bundle.manifest.model_copy(update={"performance": performance})
    write_atomically(MODELS / "starter.mdoc", pack(manifest, bundle.graphs))


@app.command
def phantom() -> None:
    """Build phantom from simulated pairs."""
    _ship("phantom", _simulated("pairs", patients=320, seed=1), "pairs from mdoc simulate.", "--epochs", 7)


def _ship(name: str, dataset: Path, about: str, *options: object) -> None:
    _run("train", dataset, "--out", WORK / name, *options, "--overwrite")
    _run("export", WORK / name, "--out", MODELS / f"{name}.mdoc", "--description", about, "--overwrite")


def _simulated(name: str, patients: int, seed: int) -> Path:
    _run("simulate", WORK / name, "--patients", patients, "--seed", seed, "--overwrite")
    return WORK / name


def _dataset(
    folder: Path, photos: Path, labels: list[LabelledPhoto], masks: list[Pixels] | None = None
) -> Path:
    """Write a manifest that points to the photos and carries our labels. Return its folder."""
    folder.mkdir(parents=True, exist_ok=True)

    def saved(mask: Pixels, name: str) -> Path:
        Image.fromarray(mask).save(folder / name)
        return (folder / name).resolve()

    rows = []
    for index, label in enumerate(labels):
        site = label.photo.replace("/", "-").removesuffix(".jpg")
        path = (photos / label.photo).resolve()
        lesion = label.lesion(*_scaled_size(Photo.open(path), 640))
        row = Row(
            number=index,
            patient=label.group,
            site=site,
            wl=path,
            wl_mask=saved(masks[index], f"{site}-mucosa.png") if masks else None,
            lesion_mask=saved(lesion, f"{site}-lesion.png") if np.any(lesion) else None,
            label=_LABELS.get(label.look, Category.REFER_OTHER),  # only the segmenter gets unclear photos
            population=label.look,
        )
        rows.append(row)
    write_manifest(folder / "manifest.csv", rows)
    return folder


def _scaled_size(photo: Photo, side: int) -> tuple[int, int]:
    scale = side / max(photo.size)
    return round(photo.size[0] * scale), round(photo.size[1] * scale)


def _shrunk(photo: Photo, side: int) -> Pixels:
    return resize(photo.pixels(side), *_scaled_size(photo, side))


def _run(*arguments: object) -> None:
    if status := mdoc([str(argument) for argument in arguments]):
        raise SystemExit(status)


if __name__ == "__main__":
    app()
