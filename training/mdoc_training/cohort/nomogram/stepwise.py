"""Cox regression as it is reported: against reference levels, with tests and backward selection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc
from scipy.stats import rankdata

from mdoc.errors import MdocError
from mdoc.stats.metrics import Bools, Floats, Ints
from mdoc_training.cohort.model.curves import SurvivalCurves
from mdoc_training.cohort.model.encoding import Encoding
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.survival.cox import CoxFit, RiskSets, fit_cox

P_TO_STAY = 0.05  # the p below which a predictor stays
PRIOR_SD = 2.5  # of a log hazard ratio, for a level or for a standard deviation of a number
_DIVERGED = 8  # a log hazard ratio this large means that the likelihood has no maximum


@dataclass(frozen=True)
class Regression:
    """A Cox regression on some of a design's features."""

    columns: Ints  # the features in it
    owners: Ints  # the predictor of each
    fit: CoxFit
    restrained: Bools  # which have a prior, since the data alone make their ratio zero or infinite

    @property
    def predictors(self) -> list[int]:
        return list(dict.fromkeys(self.owners.tolist()))

    def test(self, effect: Floats) -> dict[int, float]:
        """Return, for each predictor, the p of a joint Wald test that its part of `effect` is zero."""
        ps = {}
        for predictor in self.predictors:
            own = slice(*np.searchsorted(self.owners, [predictor, predictor + 1]))
            statistic = effect[own] @ np.linalg.solve(self.fit.covariance[own, own], effect[own])
            ps[predictor] = float(chdtrc(len(effect[own]), max(statistic, 0)))
        return ps


class CoxDesign:
    """A cohort's design matrix, on which Cox regressions are fitted.

    Each category's reference level is left out: its commonest level, or the first of two.
    """

    def __init__(self, cohort: Cohort, imputer: str = "mean") -> None:
        self.cohort, self.imputer = cohort, imputer
        self.encoding = encoding = Encoding.fit(cohort.predictors, cohort.values, imputer)
        self.features = encoding.features(cohort.values)
        self.risk_sets = RiskSets(cohort.time, cohort.event, cohort.competing)
        self.owners = np.repeat(np.arange(len(encoding.spans)), [len(span) for span in encoding.spans])
        self.usable = np.ptp(self.features, axis=0) > 0
        for span, mode in zip(encoding.spans, encoding.typical, strict=True):
            if len(span) > 1:
                self.usable[span[int(mode)]] = False
        if not self.usable.any():
            raise MdocError(f"{cohort.table.name}: no predictor varies among the training rows: add some")
        centred = self.features - self.features.mean(axis=0)
        centred /= np.linalg.norm(centred, axis=0).clip(min=1e-12)
        self._correlation = centred.T @ centred + 1e-11 * np.eye(len(self.owners))
        level = np.array([bool(cohort.predictors[owner].levels) for owner in self.owners])
        self._separates_events = level & (np.ptp(self.features[cohort.event], axis=0) == 0)

    def regress(self, predictors: Sequence[int], start: Floats | None = None) -> Regression:
        """Fit a regression on these predictors, without any feature that is collinear with earlier ones."""
        columns = np.flatnonzero(self.usable & np.isin(self.owners, predictors))
        columns = columns[np.linalg.cholesky(self._correlation[np.ix_(columns, columns)]).diagonal() > 1e-3]
        features, restrained = self.features.take(columns, axis=1), self._separates_events[columns]
        while True:
            fit = fit_cox(
                self.risk_sets, features, restrained / PRIOR_SD**2, None if start is None else start[columns]
            )
            diverged = ~restrained & ~(
                np.maximum(np.abs(fit.coefficients), fit.covariance.diagonal() / 100) < _DIVERGED
            )
            if not diverged.any():
                return Regression(columns, self.owners[columns], fit, restrained)
            restrained = restrained | diverged

    def full(self) -> Regression:
        return self.regress(range(len(self.cohort.predictors)))

    def backward(self) -> Regression:
        """Drop the least significant predictor until all are significant, or one is left."""
        regression, remaining = self.full(), np.unique(self.owners[self.usable]).tolist()
        while True:
            ps = regression.test(regression.fit.coefficients)
            worst = max(ps, key=lambda predictor: ps[predictor])
            if ps[worst] < P_TO_STAY or len(ps) == 1:
                return regression
            remaining.remove(worst)
            regression = self.regress(remaining, self.coefficients(regression))

    def coefficients(self, regression: Regression) -> Floats:
        """Return a coefficient for every feature: zero for those that are not in the regression."""
        coefficients = np.zeros(len(self.owners))
        coefficients[regression.columns] = regression.fit.coefficients
        return coefficients

    def model(self, regression: Regression, bayesian: bool = False) -> tuple[Encoding, SurvivalCurves]:
        """Return the regression as a model of its own predictors. A Bayesian one is the posterior's mode."""
        if bayesian:
            mode = fit_cox(self.risk_sets, self.features[:, regression.columns], 1 / PRIOR_SD**2)
            regression = replace(regression, fit=mode)
        kept, coefficients = regression.predictors, self.coefficients(regression)
        predictors = tuple(self.cohort.predictors[i] for i in kept)
        encoding = Encoding.fit(predictors, self.cohort.values[:, kept], self.imputer)
        baseline = self.risk_sets.baseline(self.features @ coefficients)
        return encoding, SurvivalCurves(
            "cox", coefficients[np.isin(self.owners, kept)], *baseline, float(self.cohort.time.max())
        )

    def proportional_hazards(self, regression: Regression) -> tuple[dict[int, float], float]:
        """Grambsch and Therneau's test on the rank of time: a p for each predictor, and one for all."""
        fit, ranks = regression.fit, rankdata(self.risk_sets.event_times)
        trend = (ranks - ranks.mean()) / (ranks.std() or 1) @ fit.residuals
        return regression.test(fit.covariance @ trend), float(
            chdtrc(len(trend), trend @ fit.covariance @ trend)
        )


def fit_stepwise(
    cohort: Cohort, imputer: str = "mean", bayesian: bool = False
) -> tuple[Encoding, SurvivalCurves]:
    """Impute, select and fit: the steps that each fold and each resample must repeat."""
    design = CoxDesign(cohort, imputer)
    return design.model(design.backward(), bayesian)
