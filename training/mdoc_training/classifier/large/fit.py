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
from mdoc_training.classifier.branch.loss import locating_loss
from mdoc_training.classifier.large.views import TowerViews
from mdoc_training.classifier.photos.sampling import balance_labels, patient_weights

Floats = NDArray[np.floating]

_UNITS = 32
_STEPS = 600
_BATCH = 24
_BESIDE_WEIGHT = 4  # healthy tissue beside a lesion teaches more than that from another source
_RIDGE = 2  # per view, on standardised features. A weaker penalty lets the fit learn the photos' source.
_PARENT_RIDGE = 2000  # the parent's weights count as much as a thousand views
# The spread of the two whole-view terms (fitted, and from text), relative to that of the patches' term.
_FITTED_SHARE, _TEXT_SHARE = 0.4, 0.5


@dataclass(frozen=True)
class LargeFit:
    """A fitted head, with its term of the log-odds for each view of each row, by row number."""

    head: LargeHead
    terms: Mapping[int, Floats]
    case_features: Mapping[int, Floats]  # of the training rows that are to be referred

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
    """Fits one head: a small network on each patch, plus a linear layer on the whole view."""

    load: Callable[[Row], TowerViews]
    learn: Sequence[Row]
    validate: Sequence[Row]
    views: int  # the number of validation views of each row
    seed: int
    text_direction: Floats | None  # see lesion_direction; for white light only
    parent: LargeHead | None

    def run(self) -> LargeFit:
        view_keys, whole, refers, weights = [], [], [], []
        for row, weight in zip(self.learn, patient_weights(self.learn), strict=True):
            tower_views = self.load(row)
            view_keys += [(row, view) for view in range(len(tower_views.refers))]
            whole.append(np.array(tower_views.whole))
            refers += [*tower_views.refers]
            weights += [
                weight * (1 if view < self.views else _BESIDE_WEIGHT)
                for view in range(len(tower_views.refers))
            ]
        features, truth = np.concatenate(whole), np.array(refers)
        chances = balance_labels(truth, np.array(weights))

        head = self.parent or self._fit_patches(view_keys, chances)
        terms = np.concatenate([_terms(head, self.load(row)) for row in self.learn])
        if self.parent:
            ridge = _PARENT_RIDGE / len(self.learn) / self.views
            added = _ridge_weights(features, truth, chances, ridge, terms - terms.mean())
        else:
            shares = [(_FITTED_SHARE, _ridge_weights(features, truth, chances, _RIDGE))]
            if self.text_direction is not None:
                shares.append((_TEXT_SHARE, self.text_direction))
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

    def _fit_patches(self, view_keys: Sequence[tuple[Row, int]], chances: Floats) -> LargeHead:
        """Train the patch network on the labels and the lesion masks, drawing views with these `chances`."""
        random = np.random.default_rng(self.seed)

        def batch(size: int) -> list[Tensor]:
            views = [
                (self.load(view_keys[i][0]), view_keys[i][1])
                for i in random.choice(len(view_keys), size, p=chances)
            ]
            names = "patches", "shares", "lesion", "refers"
            return [
                torch.from_numpy(np.array([getattr(v, name)[i] for v, i in views])).float() for name in names
            ]

        spread, mean = torch.std_mean(batch(4 * _BATCH)[0], dim=(0, 1))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            hidden, output = nn.Linear(WIDTH, _UNITS), nn.Linear(_UNITS, 1)
        steps = min(_STEPS, len(view_keys))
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


def _terms(head: LargeHead, tower_views: TowerViews) -> Floats:
    """Return the head's term of the log-odds for each view."""
    views = zip(tower_views.whole, tower_views.patches.astype(np.float32), tower_views.shares, strict=True)
    return np.array(
        [head.term(Embedding(whole, patches), shares) for whole, patches, shares in views], np.float32
    )


def _ridge_weights(
    features: Floats, truth: Floats, weights: Floats, ridge: float, offset: Floats | float = 0
) -> Floats:
    """Return the coefficients of a ridge logistic regression on standardised features. `weights` sum to 1."""
    spread = features.std(axis=0)
    columns = np.column_stack([(features - features.mean(axis=0)) / spread, np.ones(len(features))])
    precision = np.diag([*[ridge] * WIDTH, 1e-6])
    return np.asarray(fit_logistic(columns, truth, offset, weights.astype(float), precision)[:-1] / spread)
