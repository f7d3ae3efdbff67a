"""One unit of work: fit one light's branch on some rows, and keep its weights and features in a file."""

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
from mdoc_training.classifier.branch.fit import EarlyStopping, features_of, fit_branch
from mdoc_training.classifier.branch.network import FEATURES
from mdoc_training.classifier.large.fit import LargeFit
from mdoc_training.classifier.photos.augment import validation_views
from mdoc_training.classifier.photos.cache import PhotoCache
from mdoc_training.classifier.recipes import Recipe
from mdoc_training.classifier.splits import patient_weights

# By row number: views x features, the photo as it is coming first.
Features = Mapping[int, NDArray[np.float32]]

_VIEWS_WANTED = 3000  # of all validation photos together: the thresholds lie far out in the tails
_MAX_VIEWS = 8
_MAX_THREADS = 4  # a thread saves loading torch again, but many would queue for the interpreter


@dataclass(frozen=True)
class BranchTask:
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
    start: Mapping[str, Tensor] | None = None  # a parent's branch

    @property
    def epochs_file(self) -> Path:
        """Grows by a byte an epoch, which is how another process or machine shows its progress."""
        return self.path.with_suffix(".epochs")

    def run(self) -> None:
        torch.set_num_threads(self.threads)
        cv2.setNumThreads(1)
        with self.epochs_file.open("wb", buffering=0) as epochs:
            branch = fit_branch(
                lambda index: self.cache.load(self.learn[index], self.light),
                [row.refers for row in self.learn],
                self.recipe,
                self.seed,
                lambda: epochs.write(b"."),
                EarlyStopping(partial(self._images, self.watch, 1), [row.refers for row in self.watch])
                if self.watch
                else None,
                self.start,
                patient_weights(self.learn),
            )
        tensors = {f"branch.{name}": tensor.contiguous() for name, tensor in branch.state_dict().items()}
        for part, rows in (("learned", [*self.learn, *self.watch]), ("validated", self.validate)):
            features = features_of(branch, self._images(rows, self.views)).reshape(-1, self.views, FEATURES)
            tensors[part] = torch.from_numpy(features)
            tensors[f"{part}.rows"] = torch.tensor([row.number for row in rows], dtype=torch.int64)
        write_atomically(self.path, save(tensors))

    def _images(self, rows: Sequence[Row], views: int) -> Iterator[Pixels]:
        for row in rows:
            sample = self.cache.load(row, self.light)
            yield from (view.image for view in validation_views(sample, self.recipe, row.number, views))


def run_all(tasks: Sequence[BranchTask], locally: bool) -> None:
    """On this machine's cores, or else on the cluster that joblib has been given."""
    for task in tasks:
        task.epochs_file.write_bytes(b"")
    epochs = tasks[0].recipe.epochs

    def epochs_done() -> int:
        return sum(epochs if task.path.exists() else task.epochs_file.stat().st_size for task in tasks)

    # In rounds of equal size, even if that is more than the cores: none then idles while the last fit runs.
    at_once = math.ceil(len(tasks) / max(1, len(tasks) // cpu_count())) if locally else -1
    with progress_bar("Training", epochs * len(tasks), epochs_done):
        Parallel(at_once, prefer="threads" if 0 < at_once <= _MAX_THREADS else "processes", batch_size=1)(
            delayed(task.run)() for task in tasks
        )
    for counter in tasks[0].path.parent.glob("*.epochs"):  # also those of a run that was killed
        counter.unlink()


def validation_view_count(rows: int, recipe: Recipe) -> int:
    """How many views of each validation photo set the thresholds."""
    return min(_MAX_VIEWS, 1 + recipe.epochs, 2 + _VIEWS_WANTED // rows) if recipe.robust else 1


@dataclass(frozen=True)
class LightFit:
    backbone: Mapping[str, Tensor]  # its state
    weights: NDArray[np.float64]  # and bias, of its own last layer
    bias: float
    learned: Features
    validated: Features
    large: LargeFit | None = None  # the head for the same light and rows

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
