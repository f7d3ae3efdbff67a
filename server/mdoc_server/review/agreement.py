"""A model against the specialists, and the specialists against each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel

from mdoc.records.terms import Category
from mdoc.scoring.decision import Outcome
from mdoc.stats.intervals import Estimate, auc_estimate, bootstrap, share_estimate
from mdoc.stats.metrics import Floats, ratio


@dataclass(frozen=True)
class Judged:
    """A site that both a model and the specialists have judged."""

    patient: str
    category: Category
    outcome: Outcome
    score: float | None


class Agreement(BaseModel):
    """A model's results against the specialists'. Retakes count in every denominator but the AUC's."""

    model: str
    counts: dict[Category, dict[Outcome, int]]
    figures: dict[str, str]  # as they are shown, with their 95% intervals

    @classmethod
    def of(cls, model: str, sites: Sequence[Judged]) -> Self:
        patients = np.array([site.patient for site in sites])
        refers = np.array([site.category is not Category.NO_REFERRAL for site in sites], dtype=bool)
        scores = np.array([site.score for site in sites], dtype=float)
        scored = np.isfinite(scores)
        tally = Counter((site.category, site.outcome) for site in sites)

        def share(outcome: Outcome, among: np.ndarray) -> str:
            return f"{share_estimate([site.outcome is outcome for site in sites], among, patients):.0%}"

        return cls(
            model=model,
            counts={
                category: {outcome: tally[category, outcome] for outcome in Outcome} for category in Category
            },
            figures={
                "Missed: cleared, of those to refer": share(Outcome.NO_REFERRAL, refers),
                "Referred, of those to refer": share(Outcome.REFER, refers),
                "Cleared, of those not to refer": share(Outcome.NO_REFERRAL, ~refers),
                "AUC": f"{auc_estimate(refers[scored], scores[scored], patients[scored]):.2f}",
            },
        )

    @property
    def sites(self) -> int:
        return sum(sum(row.values()) for row in self.counts.values())

    @property
    def missed(self) -> int:
        return sum(self.counts[category][Outcome.NO_REFERRAL] for category in list(Category)[1:])


def kappa(first: Sequence[Category], second: Sequence[Category], patients: Sequence[str]) -> Estimate:
    """Return Cohen's kappa, unweighted, over the three categories."""
    one, other = (np.eye(len(Category))[[given.rank for given in reader]] for reader in (first, second))

    def weighted(weights: Floats) -> Floats:
        total = weights.sum(axis=1)
        observed = ratio(weights @ (one * other).sum(axis=1), total)
        expected = ratio(((weights @ one) * (weights @ other)).sum(axis=1), total**2)
        return ratio(observed - expected, 1 - expected)

    return bootstrap(weighted, len(first), patients)
