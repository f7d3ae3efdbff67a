"""Which photos a network is shown in training, and how often."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mdoc.datasets.manifest import Row
from mdoc.stats.metrics import Floats
from mdoc_training.classifier.photos.augment import Augmenter, Sample, beside_lesion
from mdoc_training.classifier.recipes import Recipe


def patient_weights(rows: Sequence[Row]) -> Floats:
    """Return a weight for each row, such that a patient with many photos counts as much as one with few."""
    photos = Counter((row.patient, row.refers) for row in rows)
    return np.array([1 / photos[row.patient, row.refers] for row in rows])


def balance_labels(refers: ArrayLike, weights: Floats) -> Floats:
    """Scale the weights so that those of each label add up to a half."""
    labels = np.asarray(refers, int)
    return np.asarray(weights / np.bincount(labels, weights)[labels] / 2)


@dataclass(frozen=True)
class TrainingSet:
    """The photos that one branch learns from."""

    load: Callable[[int], Sample]  # by the photo's index
    refers: Sequence[bool]
    weights: Floats  # how often the robust recipe shows each photo, among those of its label

    def batch_count(self, recipe: Recipe) -> int:
        return math.ceil(len(self.refers) / recipe.batch)

    def batches(self, recipe: Recipe, augment: Augmenter) -> Iterator[list[Sample]]:
        """Yield one epoch of augmented batches."""
        rng, count = augment.rng, len(self.refers)
        order = rng.permutation(count)
        if recipe.robust:  # show both labels equally often, so that a rare one is still learned
            shares = np.cumsum(balance_labels(self.refers, self.weights)[order])
            # Systematic sampling: unlike independent draws, it neither misses nor repeats a photo by chance.
            draws = (np.arange(count) + rng.random()) / count
            order = rng.permutation(order[np.searchsorted(shares[:-1], draws)])
        cases = np.flatnonzero(self.refers)

        def view(index: int) -> Sample:
            sample = self.load(index)
            if not sample.refers and rng.random() < recipe.beside:
                sample = beside_lesion(self.load(int(rng.choice(cases))), rng) or sample
            donor = self.load(int(rng.choice(order))) if rng.random() < recipe.graft else None
            return augment(sample, donor)

        for indices in np.array_split(order, self.batch_count(recipe)):
            yield [view(int(index)) for index in indices]
