"""Fitting the head of the large model for one light, on the tower's features."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file, save
from torch import Tensor, nn
from torch.nn import functional as F

from mdoc.datasets.manifest import Row
from mdoc.files import write_atomically
from mdoc.scoring.large.head import WIDTH, Embedding, LargeHead
from mdoc.stats.logistic import fit_logistic
from mdoc_training.classifier.branch.fit import balance_labels, locating_loss
from mdoc_training.classifier.large.views import TowerViews
from mdoc_training.classifier.splits import patient_weights

Floats = NDArray[np.floating]

_UNITS = 32
_STEPS = 600
_BATCH = 24
_BESIDE_WEIGHT = 4  # a healthy view beside a lesion teaches more than one from another source
_RIDGE = 2  # for each view, on standardised features: firm, since a looser fit learns its photos' source
_PARENT_RIDGE = 2000  # as firm as if the parent had shown it a thousand views
# What the two layers on the whole view count for, against the patches, each in units of its own spread.
_FITTED_SHARE, _TEXT_SHARE = 0.4, 0.5


@dataclass(frozen=True)
class LargeFit:
    """A head, with what it gives for each view of each row, by the row's number."""

    head: LargeHead
    terms: Mapping[int, Floats]
    case_features: Mapping[int, Floats]  # of the rows to refer that it learned from

    def save(self, path: Path) -> None:
        parts: dict[str, Mapping[Any, Floats]] = {
            "head": vars(self.head),
            "terms": self.terms,
            "case_features": self.case_features,
        }
        arrays = {
            f"{part}.{key}": np.array(v, order="C") for part, own in parts.items() for key, v in own.items()
        }
        write_atomically(path, save(arrays))

    @classmethod
    def load(cls, path: Path) -> Self:
        parts: dict[str, dict[str, Floats]] = {"head": {}, "terms": {}, "case_features": {}}
        for name, array in load_file(path).items():
            part, key = name.split(".")
            parts[part][key] = array
        by_row = ({int(key): v for key, v in parts[part].items()} for part in ("terms", "case_features"))
        return cls(LargeHead(**parts["head"]), *by_row)


@dataclass(frozen=True)
class LargeTask:
    load: Callable[[Row], TowerViews]
    learn: Sequence[Row]
    validate: Sequence[Row]
    views: int  # of each row, that validate
    seed: int
    words: Floats | None  # the direction that words give, for white light
    parent: LargeHead | None

    def run(self) -> LargeFit:
        places, whole, refers, weights = [], [], [], []
        for row, weight in zip(self.learn, patient_weights(self.learn), strict=True):
            seen = self.load(row)
            places += [(row, view) for view in range(len(seen.refers))]
            whole.append(np.array(seen.whole))
            refers += [*seen.refers]
            weights += [
                weight * (1 if view < self.views else _BESIDE_WEIGHT) for view in range(len(seen.refers))
            ]
        features, truth = np.concatenate(whole), np.array(refers)
        chances = balance_labels(truth, np.array(weights))

        head = self.parent or self._fit_patches(places, chances)
        terms = np.concatenate([_terms(head, self.load(row)) for row in self.learn])
        if self.parent:
            ridge = _PARENT_RIDGE / len(self.learn) / self.views
            added = _ridge_weights(features, truth, chances, ridge, terms - terms.mean())
        else:
            shares = [(_FITTED_SHARE, _ridge_weights(features, truth, chances, _RIDGE))]
            shares += [] if self.words is None else [(_TEXT_SHARE, self.words)]
            added = np.sum([share * terms.std() / (features @ w).std() * w for share, w in shares], axis=0)
        centre = chances @ (terms + features @ added)
        head = replace(
            head,
            whole=np.asarray(head.whole + added, np.float32),
            bias=np.asarray(head.bias - centre, np.float32),
        )
        return LargeFit(
            head,
            {row.number: _terms(head, self.load(row))[: self.views] for row in (*self.learn, *self.validate)},
            {row.number: np.array(self.load(row).whole[: self.views]) for row in self.learn if row.refers},
        )

    def _fit_patches(self, places: Sequence[tuple[Row, int]], chances: Floats) -> LargeHead:
        """Train the network that looks at each patch, on the label and on where the lesion is marked."""
        random = np.random.default_rng(self.seed)

        def batch(size: int) -> list[Tensor]:
            views = [
                (self.load(places[i][0]), places[i][1]) for i in random.choice(len(places), size, p=chances)
            ]
            names = "patches", "shares", "lesion", "refers"
            return [
                torch.from_numpy(np.array([getattr(v, name)[i] for v, i in views])).float() for name in names
            ]

        spread, mean = torch.std_mean(batch(4 * _BATCH)[0], dim=(0, 1))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            hidden, output = nn.Linear(WIDTH, _UNITS), nn.Linear(_UNITS, 1)
        steps = min(_STEPS, len(places))
        adam = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], weight_decay=3)
        schedule = torch.optim.lr_scheduler.OneCycleLR(adam, 2e-3, total_steps=steps)
        for _ in range(steps):
            patches, shares, lesion, refers = batch(_BATCH)
            cells = output(F.relu(hidden(patches.sub_(mean).div_(spread))))[..., 0]
            log_odds = torch.logsumexp(cells + shares.log(), dim=1)
            loss = F.binary_cross_entropy_with_logits(log_odds, 0.05 + 0.9 * refers)
            loss = loss + locating_loss(cells - 1, lesion, refers > 0)
            adam.zero_grad()
            loss.backward()
            adam.step()
            schedule.step()
        with torch.no_grad():
            scaled = hidden.weight / spread
            return LargeHead(
                whole=np.zeros(WIDTH, np.float32),
                hidden=scaled.T.numpy(),
                hidden_bias=(hidden.bias - scaled @ mean).numpy(),
                output=output.weight[0].numpy(),
                bias=np.zeros((), np.float32),
            )


def _terms(head: LargeHead, seen: TowerViews) -> Floats:
    views = zip(seen.whole, seen.patches.astype(np.float32), seen.shares, strict=True)
    return np.array(
        [head.term(Embedding(whole, patches), shares) for whole, patches, shares in views], np.float32
    )


def _ridge_weights(
    features: Floats, truth: Floats, weights: Floats, ridge: float, offset: Floats | float = 0
) -> Floats:
    """Of a logistic regression on standardised features. `weights` add up to 1."""
    spread = features.std(axis=0)
    columns = np.column_stack([(features - features.mean(axis=0)) / spread, np.ones(len(features))])
    precision = np.diag([*[ridge] * WIDTH, 1e-6])
    return np.asarray(fit_logistic(columns, truth, offset, weights.astype(float), precision)[:-1] / spread)
