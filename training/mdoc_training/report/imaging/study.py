"""The results that an imaging report is made from, grouped by photo, site and exam."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mdoc.datasets.check import Audit
from mdoc.datasets.manifest import Row
from mdoc.photo import Pixels
from mdoc.scoring.decision import Assessment, Head, Outcome, Thresholds
from mdoc.stats.intervals import Estimate, auc_estimate, share_estimate
from mdoc.stats.metrics import Bools, Floats, Ints
from mdoc_training.options import DEFAULT_PRECISION, DEFAULT_PREVALENCE

Scores = Mapping[int, float]  # by row number; a row that got no score is left out
HEAD_NAMES: dict[Head, str] = {"wl": "WL", "af": "AF", "fused": "Fused"}


@dataclass(frozen=True)
class Fold:
    """One fold's scores, on the rows that it learned from and on those that it did not."""

    training: Scores
    validation: Scores


@dataclass(frozen=True)
class HeadScores:
    """One head's scores on the tested rows and, for a training run, on its training rows and folds."""

    holdout: Scores
    training: Scores = field(default_factory=dict)  # the final fit's, on the rows that it learned from
    folds: Sequence[Fold] = ()


@dataclass(frozen=True)
class OtherModel:
    """Another model's results on the same rows, for a paired comparison."""

    name: str  # as in "Against NAME"
    assessments: Mapping[int, Assessment]


@dataclass(frozen=True)
class RowPictures:
    """The crops of a row's photos, and its attention overlay."""

    wl: Pixels | None = None
    af: Pixels | None = None
    overlay: Pixels | None = None


@dataclass(frozen=True)
class Sites:
    """For each site, the row of its highest score, and that score: NaN if it has none."""

    rows: Sequence[Row]
    truth: Bools
    score: Floats

    @property
    def has_both_labels(self) -> bool:
        """Whether there are sites both to refer and not to refer."""
        return len(set(self.truth)) == 2


@dataclass(frozen=True)
class Exams:
    """The tested sites, gathered by patient and visit."""

    of_site: Ints  # each tested site's exam
    truth: Bools  # whether any of its sites is to be referred
    patients: NDArray[np.str_]  # the units that are resampled

    def count(self, sites: Bools) -> Floats:
        """Return how many of the chosen sites each exam has."""
        return np.bincount(self.of_site, sites).astype(float)

    def highest(self, scores: Floats) -> Floats:
        """Return each exam's highest score, or NaN if none of its sites has one."""
        highest = np.full(len(self.truth), np.nan)
        np.fmax.at(highest, self.of_site, scores)
        return highest


def by_site(rows: Iterable[Row], scores: Scores) -> Sites:
    """Group the rows that are in `scores` by site, in the order of each site's first row."""
    sites = defaultdict(list)
    for row in rows:
        if row.number in scores:
            sites[row.site_key].append(row)
    top = [max(own, key=lambda row: np.nan_to_num(scores[row.number], nan=-1)) for own in sites.values()]
    return Sites(
        top, np.array([row.refers for row in top], bool), np.array([scores[row.number] for row in top], float)
    )


@dataclass(frozen=True)
class Study:
    """A model's results on a dataset. The sites that are tested come in one order in every array."""

    title: str
    audit: Audit
    heads: Mapping[Head, HeadScores]
    assessments: Mapping[int, Assessment]  # for every row under test, by its number
    settings: Mapping[str, object]  # a Path among the values stays out of the shareable version
    pictures: Callable[[Row], RowPictures]
    prevalence: float = DEFAULT_PREVALENCE
    notes: Sequence[str] = ()  # for the methods
    by: Sequence[str] = ()  # the manifest's columns to make subgroups of
    precision: float = DEFAULT_PRECISION  # the half-width that the sample size is worked out for
    other_models: Sequence[OtherModel] = ()
    left_out: Mapping[str, Sequence[Row]] = field(default_factory=dict)  # rows of the dataset, by the reason

    @property
    def main_head(self) -> HeadScores:
        """The fused head if there is one, and otherwise the first."""
        return self.heads.get("fused") or next(iter(self.heads.values()), HeadScores({}))

    @property
    def is_external(self) -> bool:
        """Whether every row was tested, so that none was trained on."""
        return len(self.assessments) == len(self.audit.dataset.rows)

    @property
    def test_name(self) -> str:
        return "external set" if self.is_external else "holdout"

    def sites(self, scores: Scores) -> Sites:
        return by_site(self.audit.dataset.rows, scores)

    def patients(self, sites: Sites) -> list[str]:
        """Return each site's patient, which is the unit that the bootstrap resamples."""
        return [self.audit.groups[row.patient] for row in sites.rows]

    @cached_property
    def tested_rows(self) -> list[Row]:
        return [row for row in self.audit.dataset.rows if row.number in self.assessments]

    @cached_property
    def exams(self) -> Exams:
        keys = [(row.patient, row.visit) for row in self.tested.rows]
        places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        of_site = np.array([places[key] for key in keys])
        patients = np.array([self.audit.groups[patient] for patient, _ in places])
        return Exams(of_site, np.bincount(of_site, self.tested.truth) > 0, patients)

    @cached_property
    def tested(self) -> Sites:
        """Every site under test, with or without a score."""
        return self.sites({n: np.nan if v.score is None else v.score for n, v in self.assessments.items()})

    @cached_property
    def scored(self) -> Sites:
        """The tested sites that got a score."""
        return self.sites({n: v.score for n, v in self.assessments.items() if v.score is not None})

    @cached_property
    def thresholds(self) -> dict[Head, Thresholds]:
        """The thresholds of each head that gave a score."""
        return {v.head: v.thresholds for v in self.assessments.values() if v.score is not None}

    def positive(self, thresholds: Mapping[Head, float]) -> Bools:
        """Return which scored sites have a photo that reaches the threshold of the head that scored it."""
        margins = {
            n: v.score - thresholds[v.head] for n, v in self.assessments.items() if v.score is not None
        }
        reached = {row.site_key for row in self.audit.dataset.rows if margins.get(row.number, -1) >= 0}
        return np.array([row.site_key in reached for row in self.scored.rows], bool)

    def cross_validated(self, head: HeadScores) -> Sites:
        """Return each training site's out-of-fold score."""
        return self.sites({n: score for fold in head.folds for n, score in fold.validation.items()})

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Each tested site's outcome: the gravest among its photos, and `retake` only if all are."""
        seen = defaultdict(list)
        for row in self.tested_rows:
            seen[row.site_key].append(self.assessments[row.number].outcome)
        return [max(seen[row.site_key], key=lambda outcome: outcome.gravity) for row in self.tested.rows]

    @cached_property
    def reach_screening(self) -> Bools:
        """The tested sites that the app refers even if the clinician saw them as normal."""
        reached = {row.site_key for row in self.tested_rows if self.assessments[row.number].reaches_screening}
        return np.array([row.site_key in reached for row in self.tested.rows], bool)

    def with_outcome(self, *outcomes: Outcome) -> Bools:
        return np.array([outcome in outcomes for outcome in self.outcomes], bool)

    @property
    def sent(self) -> Bools:
        """The tested sites that the app sends to a specialist."""
        return self.with_outcome(Outcome.REFER, Outcome.UNCERTAIN)

    @property
    def cleared(self) -> Bools:
        return self.with_outcome(Outcome.NO_REFERRAL)

    def estimates(self, among: Bools) -> dict[str, Estimate]:
        """Return the headline figures for some of the tested sites."""
        sites, patients = self.tested, np.array(self.patients(self.tested))
        scored = among & np.isfinite(sites.score)
        return {
            "auc": auc_estimate(sites.truth[scored], sites.score[scored], patients[scored]),
            "sensitivity": share_estimate(self.sent, among & sites.truth, patients),
            "specificity": share_estimate(self.cleared, among & ~sites.truth, patients),
            "wrongly_cleared": share_estimate(self.cleared, among & sites.truth, patients),
        }
