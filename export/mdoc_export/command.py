"""`mdoc export` and `mdoc segmenter`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mdoc.datasets.folders import visible_files
from mdoc.errors import MdocError
from mdoc.files import write_atomically
from mdoc.photo import Photo
from mdoc.scoring.bundle import read_bundle
from mdoc.scoring.crop import resize
from mdoc_training.imports import large_imports
from mdoc_training.options import Count, Seed, require_free_file

SEGMENTER_STEPS = 2400


def export(run: Path, /, *, out: Path, description: str = "", overwrite: bool = False) -> None:
    """Turn a training run into a .mdoc file, and check that it scores as the run's own model does.

    Parameters
    ----------
    run
        The --out folder of mdoc train.
    out
        The file to write, such as clinic.mdoc. Its name becomes the model's.
    description
        What it was trained on, for the model card.
    overwrite
        Replace that file.
    """
    require_free_file(out, overwrite)
    with large_imports():  # these take seconds to load, and --help needs none of them
        from mdoc_export.bundling import bundle_of
        from mdoc_training.classifier.run.folder import RunFolder

    bundle = bundle_of(RunFolder(run), out.stem, description)
    write_atomically(out, bundle)
    print(read_bundle(bundle).manifest.card())
    print(out)


def segmenter(
    *datasets: Annotated[Path, Parameter(name="DATASET", required=True)],
    out: Path,
    scenes: tuple[Path, ...] = (),
    steps: Count = SEGMENTER_STEPS,
    seed: Seed = 0,
    overwrite: bool = False,
) -> None:
    """Train the mucosa outliner on datasets' own masks, for mdoc train --segmenter.

    Parameters
    ----------
    datasets
        Their rows with a wl_mask are used.
    out
        The file to write, such as mucosa.onnx.
    scenes
        A folder of photos that show no mouth, so that it learns to refuse such pictures.
    steps
        Batches of 16 to learn from.
    seed
        For the held-out patients and the augmentation.
    overwrite
        Replace that file.
    """
    from sklearn.datasets import load_sample_images

    from mdoc_export.graphs import verified_segmenter
    from mdoc_training.segmenter.training import train_segmenter

    require_free_file(out, overwrite)
    files = []
    for folder in scenes:
        if not (found := [f for f in visible_files(folder) if f.suffix.lower() in (".jpg", ".jpeg", ".png")]):
            raise MdocError(f"{folder} holds no JPEG or PNG photos: check the path")
        files += [folder / file for file in found]
    others = [
        *load_sample_images().images,
        *(resize(Photo.open(file).pixels(512), 512, 512) for file in files),
    ]
    onnx, lines = train_segmenter(datasets, others, steps, seed, verified_segmenter)
    write_atomically(out, onnx)
    print(*lines, out, sep="\n")
