"""Fitting many branches in parallel. Each fit leaves a file, so that a killed run can resume."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import torch
from joblib import Parallel, cpu_count, delayed
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import Tensor

from mdoc.datasets.manifest import Row
from mdoc.files import write_atomically
from mdoc.photo import Pixels
from mdoc.progress import progress_bar
from mdoc.scoring.decision import Light
from mdoc_training.classifier.branch.fit import EarlyStopping, fit_branch, pooled_features
from mdoc_training.classifier.branch.network import FEATURES, fold_batch_norms
from mdoc_training.classifier.large.fit import LargeFit
from mdoc_training.classifier.photos.augment import validation_views
from mdoc_training.classifier.photos.cache import PhotoCache
from mdoc_training.classifier.photos.sampling import TrainingSet, patient_weights
from mdoc_training.classifier.recipes import Recipe

# For each row number, views x features. The first view is the photo without augmentation.
Features = Mapping[int, NDArray[np.float32]]

_VIEWS_WANTED = 3000  # of all validation photos together: the thresholds lie far out in the tails
_MAX_VIEWS = 8
_MAX_THREADS = 4  # threads need not load torch again, but more would wait for Python's interpreter lock


@dataclass(frozen=True)
class BranchTask:
    """Fits one light's branch on the rows in `learn`, and writes its weights and features to `path`."""

    path: Path
    light: Light
    learn: Sequence[Row]
    watch: Sequence[Row]  # for early stopping; none in the robust recipe
    validate: Sequence[Row]
    views: int
    cache: PhotoCache
    recipe: Recipe
    seed: int
    threads: int
    parent: Mapping[str, Tensor] | None = None  # the state of a parent model's branch

    @property
    def epochs_file(self) -> Path:
        """A file that grows by a byte each epoch, so that another process or machine can show progress."""
        return self.path.with_suffix(".epochs")

    def run(self) -> None:
        torch.set_num_threads(self.threads)
        cv2.setNumThreads(1)
        photos = TrainingSet(
            lambda index: self.cache.load(self.learn[index], self.light),
            [row.refers for row in self.learn],
            patient_weights(self.learn),
        )
        stopping = None
        if self.watch:
            stopping = EarlyStopping(partial(self._images, self.watch, 1), [r.refers for r in self.watch])
        with self.epochs_file.open("wb", buffering=0) as epochs:
            branch = fit_branch(
                photos, self.recipe, self.seed, lambda: epochs.write(b"."), stopping, self.parent
            )
        tensors = {f"branch.{name}": t.cpu().contiguous() for name, t in branch.state_dict().items()}
        fold_batch_norms(branch)
        for part, rows in (("learned", [*self.learn, *self.watch]), ("validated", self.validate)):
            features = pooled_features(branch.backbone, self._images(rows, self.views))
            tensors[part] = torch.from_numpy(features.reshape(-1, self.views, FEATURES))
            tensors[f"{part}.rows"] = torch.tensor([row.number for row in rows], dtype=torch.int64)
        write_atomically(self.path, save(tensors))

    def _images(self, rows: Sequence[Row], views: int) -> Iterator[Pixels]:
        for row in rows:
            sample = self.cache.load(row, self.light)
            yield from (view.image for view in validation_views(sample, self.recipe, row.number, views))


def run_all(tasks: Sequence[BranchTask], locally: bool) -> None:
    """Run the tasks on this machine's cores, or on the cluster that joblib has been given."""
    for task in tasks:
        task.epochs_file.write_bytes(b"")
    epochs = tasks[0].recipe.epochs

    def epochs_done() -> int:
        return sum(epochs if task.path.exists() else task.epochs_file.stat().st_size for task in tasks)

    # Rounds of equal size, even if larger than the number of cores, leave no core idle during the last fit.
    at_once = math.ceil(len(tasks) / max(1, len(tasks) // cpu_count())) if locally else -1
    with progress_bar("Training", epochs * len(tasks), epochs_done):
        Parallel(at_once, prefer="threads" if 0 < at_once <= _MAX_THREADS else "processes", batch_size=1)(
            delayed(task.run)() for task in tasks
        )
    for counter in tasks[0].path.parent.glob("*.epochs"):  # also those of a run that was killed
        counter.unlink()


def validation_view_count(rows: int, recipe: Recipe) -> int:
    """Return how many views of each validation photo to set the thresholds on."""
    return min(_MAX_VIEWS, 1 + recipe.epochs, 2 + _VIEWS_WANTED // rows) if recipe.robust else 1


@dataclass(frozen=True)
class LightFit:
    """What was fitted for one light on one set of rows: the branch, and perhaps the large model's head."""

    backbone: Mapping[str, Tensor]  # its state_dict
    weights: NDArray[np.float64]  # of its own last layer
    bias: float
    learned: Features  # of the rows that it was trained on
    validated: Features  # of its validation fold
    large: LargeFit | None = None  # the large model's head for the same light and rows

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, prefix = load_file(path), "branch.backbone."
        backbone = {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
        weights, bias = tensors["branch.linear.weight"][0].double(), tensors["branch.linear.bias"]
        learned, validated = (
            dict(zip(tensors[f"{part}.rows"].tolist(), tensors[part].numpy(), strict=True))
            for part in ("learned", "validated")
        )
        return cls(backbone, weights.numpy(), bias.item(), learned, validated)
