"""Training a segmenter on datasets with masks, and testing it on held-out patients."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from mdoc.batch import in_parallel
from mdoc.datasets.manifest import Row, read_dataset
from mdoc.errors import MdocError
from mdoc.photo import Photo, Pixels
from mdoc.progress import progress_bar
from mdoc.scoring.crop import Crop, mask_in, resize, view_of
from mdoc.scoring.mask import Box, binary, read_mask
from mdoc.scoring.segmenter import SIDE, Segmenter
from mdoc_training.classifier.photos.augment import Sample
from mdoc_training.classifier.photos.cache import SIDE as CACHED_SIDE
from mdoc_training.classifier.photos.cache import PhotoCache
from mdoc_training.segmenter.fit import fit_segmenter
from mdoc_training.segmenter.network import SegmenterNetwork
from mdoc_training.splitting import assign_parts

_HELD_OUT = 10  # one patient in this many


def train_segmenter(
    datasets: Sequence[Path],
    scenes: Sequence[Pixels],
    steps: int,
    seed: int,
    export: Callable[[SegmenterNetwork, Sequence[Pixels]], bytes],
) -> tuple[bytes, list[str]]:
    """Return the ONNX graph, and a line for each dataset on how it did on held-out patients.

    `export` turns the network into a graph, and checks it on some pictures.
    """
    rows: list[Row] = []
    tested: dict[Path, list[Row]] = {}
    for path in datasets:
        own = [row for row in read_dataset(path).rows if row.wl and row.wl_mask]
        own = [replace(row, number=number) for number, row in enumerate(own, len(rows))]
        patients = [row.patient for row in own]
        if len(set(patients)) < 2:
            raise MdocError(f"{path}: fewer than two patients have a wl_mask: outline more photos")
        part_of = assign_parts([row.refers for row in own], patients, _HELD_OUT, seed)
        tested[path] = list(compress(own, part_of == part_of.max()))
        rows += own
    learned = sorted({row.number for row in rows} - {row.number for own in tested.values() for row in own})

    with tempfile.TemporaryDirectory() as folder:
        cache = PhotoCache(Path(folder))

        def store(row: Row) -> None:
            assert row.wl
            assert row.wl_mask
            photo = Photo.open(row.wl)
            lesion = read_mask(row.referred_lesion, photo) if row.referred_lesion else None
            frame, mask, side = Box(), read_mask(row.wl_mask, photo), CACHED_SIDE
            whole = Crop(view_of(photo, frame, side, side), mask_in(mask, frame, side, side), frame)
            cache.store(row, "wl", whole, lesion)

        with progress_bar("Reading photos", len(rows)) as advance:
            for _, failure in in_parallel(store, rows):
                if failure:
                    raise failure
                advance()
        with progress_bar("Training", steps) as advance:
            network = fit_segmenter(
                lambda number: cache.load(rows[number], "wl"), learned, scenes, steps, seed, advance
            )
        onnx = export(network, [resize(cache.load(row, "wl").view, SIDE, SIDE) for row in rows[:6]])
        segmenter = Segmenter.load(onnx)
        return onnx, [
            f"{path}: {_measure(segmenter, [cache.load(r, 'wl') for r in own])}"
            for path, own in tested.items()
        ]


def _measure(segmenter: Segmenter, samples: Sequence[Sample]) -> str:
    """Describe how well the outlines match the masks, and how much of each lesion they include."""
    overlaps, kept = [], []
    for sample in samples:
        found = segmenter.outline(Photo(sample.view)).mask > 0
        truth, lesion = (binary(resize(plane, SIDE, SIDE)) > 0 for plane in (sample.mask, sample.lesion))
        overlaps.append((found & truth).sum() / max(1, (found | truth).sum()))
        if lesion.any():
            kept.append(found[lesion].mean())
    lesions = (
        f"; it keeps {np.mean(kept):.0%} of a lesion on average, and {min(kept):.0%} at worst" if kept else ""
    )
    return f"mean IoU {np.mean(overlaps):.2f} on {len(samples)} held-out photos{lesions}"
