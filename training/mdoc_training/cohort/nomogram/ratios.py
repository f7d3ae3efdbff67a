"""The report's tables and plots of hazard ratios: univariate, stepwise and Bayesian."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from scipy.special import chdtrc

from mdoc.stats.intervals import Z_95, Estimate
from mdoc_training.cohort.nomogram.bayes import CHAINS, DRAWS, WARM_UP, sample_posterior
from mdoc_training.cohort.nomogram.stepwise import P_TO_STAY, PRIOR_SD, CoxDesign, Regression
from mdoc_training.cohort.reporting.plots import row_figure, shorten
from mdoc_training.cohort.reporting.training import TrainingReport
from mdoc_training.report.checklists import Topic
from mdoc_training.report.page import show_p
from mdoc_training.report.plots import COLOURS


@dataclass(frozen=True)
class HazardTerm:
    """A row of the table of hazard ratios, such as "Age, per 10"."""

    name: str
    step: float  # the change in the feature that a hazard ratio is for


def _term(design: CoxDesign, column: int, among: Sequence[int]) -> HazardTerm:
    owner = design.owners[column]
    predictor, span = design.cohort.predictors[owner], design.encoding.spans[owner]
    if not predictor.levels:
        scale = design.encoding.scale[owner]
        per = 10.0 ** np.floor(np.log10(2 * scale))  # a round amount near its spread
        per = per if (design.cohort.values[:, owner] % 1 > 0).any() else max(per, 1)
        return HazardTerm(f"{predictor.title}, per {per:g}", per / scale)
    if len(span) == 1:
        return HazardTerm(f"{predictor.title}: {predictor.levels[1]} against {predictor.levels[0]}", 1)
    others = [
        level
        for c, level in zip(span, predictor.levels, strict=True)
        if c not in among and design.features[:, c].any()
    ]
    return HazardTerm(
        f"{predictor.title}: {predictor.levels[column - span.start]} against {' or '.join(others)}", 1
    )


def _ratio(term: HazardTerm, middle: float, low: float, high: float) -> Estimate:
    return Estimate(*np.exp((np.array([middle, low, high]) * term.step).clip(-30, 30)).tolist())


def _hazard_ratios(design: CoxDesign, regression: Regression) -> dict[str, Estimate]:
    ratios = {}
    errors = Z_95 * np.sqrt(regression.fit.covariance.diagonal())
    for column, beta, error in zip(regression.columns, regression.fit.coefficients, errors, strict=True):
        term = _term(design, column, regression.columns.tolist())
        ratios[term.name] = _ratio(term, beta, beta - error, beta + error)
    return ratios


def _rows(design: CoxDesign, regression: Regression, *tests: dict[int, float]) -> list[list[object]]:
    """Return a table row for each term. A category of several levels also gets one for its joint test."""
    fit, ratios = regression.fit, _hazard_ratios(design, regression)
    names = [f"{name} *" if star else name for name, star in zip(ratios, regression.restrained, strict=True)]
    own = chdtrc(1, fit.coefficients**2 / fit.covariance.diagonal())
    terms = [
        [*term, *[""] * len(tests)] for term in zip(names, ratios.values(), map(show_p, own), strict=True)
    ]
    rows: list[list[object]] = []
    for owner, p in regression.test(fit.coefficients).items():
        levels, joint = list(compress(terms, regression.owners == owner)), [show_p(ps[owner]) for ps in tests]
        if len(levels) == 1:
            rows.append([*levels[0][:3], *joint])
        else:
            rows += [[f"{design.cohort.predictors[owner].title}, all levels", "", show_p(p), *joint], *levels]
    return rows


def regressions(page: TrainingReport, design: CoxDesign, final: Regression) -> dict[str, object]:
    """Add the multivariate and univariate hazard ratios with their warnings, and return the figures."""
    names, full = design.cohort.names, design.full()
    if (events := design.cohort.event.sum()) < 10 * (terms := design.usable.sum()):
        page.note(f"{events} events are few for {terms} terms (ten each is usual): the selection may vary.")
    for column in np.setdiff1d(np.flatnonzero(design.usable), full.columns):
        term = _term(design, column, np.flatnonzero(design.usable).tolist())
        page.note(
            f"Collinear with earlier columns, and left out for as long as they are in the model: {term.name}."
        )
    ps, (drifts, overall) = final.test(final.fit.coefficients), design.proportional_hazards(final)
    ratios = _hazard_ratios(design, final)
    starred = (
        f" * The data alone make this ratio zero or infinite, so a weak prior (SD {PRIOR_SD}) restrains it."
    )
    method = "Fine-Gray" if design.cohort.competing.any() else "Cox"
    page.section("Hazard ratios")
    page.covers(Topic.MODEL_BUILDING)
    if max(ps.values()) >= P_TO_STAY:
        page.warn(f"No predictor reaches p < {P_TO_STAY}. The nomogram shows the last one to be dropped.")
    if unknown := list(compress(ratios, final.restrained)):
        page.warn(
            f"There are too few events or patients to estimate {'; '.join(unknown)}. Do not rely on the risk "
            "of such a patient."
        )
    if drifting := [design.cohort.predictors[i].title for i, p in drifts.items() if p < 0.05]:
        page.warn(
            f"Hazards may not be proportional for {', '.join(drifting)}: each hazard ratio is an average "
            "over time, so early and late risks may be off."
        )
    page.table(
        f"Multivariate {method} regression after backward selection (Wald, p < {P_TO_STAY} to stay). "
        "Selection makes the intervals too narrow and the p-values too small. Test of proportional hazards "
        f"for all terms together: p {show_p(overall)}." + (starred if final.restrained.any() else ""),
        ("Term", "Hazard ratio (95% interval)", "p", "Proportional hazards, p"),
        _rows(design, final, drifts),
    )
    page.figure(
        "forest", _forest_plot(ratios), "Hazard ratios of the multivariate model, with 95% intervals."
    )
    alone = [design.regress([i]) for i in np.unique(design.owners[design.usable])]
    page.table(
        f"Univariate {method} regressions."
        + (starred if any(single.restrained.any() for single in alone) else ""),
        ("Term", "Hazard ratio (95% interval)", "p"),
        [row for single in alone for row in _rows(design, single)],
    )
    return {
        "hazard_ratios": ratios,
        "univariate": {
            name: ratio for single in alone for name, ratio in _hazard_ratios(design, single).items()
        },
        "proportional_hazards": {"p": overall, "by_predictor": {names[i]: p for i, p in drifts.items()}},
    }


def _forest_plot(ratios: dict[str, Estimate]) -> Figure:
    figure, axes = row_figure(list(ratios), "Hazard ratio")
    for y, ratio in enumerate(ratios.values()):
        axes.plot([ratio.low, ratio.high], [y, y], color=COLOURS[0], linewidth=1.4)
        axes.plot(ratio.value, y, "s", color=COLOURS[0], markersize=5)
        axes.text(1.02, y, f"{ratio:.2f}", transform=axes.get_yaxis_transform(), va="center")
    axes.axvline(1, color="black", linewidth=0.9)
    axes.set_xscale("log")
    decades = np.ptp(np.log10(axes.get_xlim()))
    axes.xaxis.set_major_locator(
        LogLocator(subs=(1,) if decades > 3 else (1, 2, 5) if decades > 0.8 else (1, 1.5, 2, 3, 5, 7))
    )
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
    return figure


def bayesian(page: TrainingReport, design: CoxDesign, final: Regression, seed: int) -> dict[str, object]:
    """Add the Bayesian hazard ratios with their diagnostics, and return the figures."""
    posterior = sample_posterior(design.risk_sets, design.features[:, final.columns], seed)
    terms = [_term(design, column, final.columns.tolist()) for column in final.columns]
    quantiles = np.quantile(posterior.draws, [0.5, 0.025, 0.975], axis=(0, 1)).T
    ratios = {term.name: _ratio(term, *q) for term, q in zip(terms, quantiles, strict=True)}
    r_hat, sizes = posterior.r_hat, posterior.effective_size
    page.section("Bayesian Cox")
    if not posterior.converged:
        page.warn(
            "The Bayesian chains have not mixed (R-hat of 1.05 or more, or under 400 effective draws): do "
            "not quote the Bayesian ratios."
        )
    page.table(
        f"Posterior medians under normal priors (SD {PRIOR_SD}, for a level or for one SD of a number). The "
        f"terms are the selected ones, so these intervals are too narrow as well. {CHAINS} chains of "
        f"{DRAWS:,} draws after {WARM_UP} of warm-up, with {posterior.acceptance:.0%} of proposals accepted.",
        ("Term", "Hazard ratio (95% credible interval)", "R-hat", "Effective draws"),
        [
            (name, ratio, f"{r:.3f}", f"{size:,.0f}")
            for (name, ratio), r, size in zip(ratios.items(), r_hat, sizes, strict=True)
        ],
    )
    worst = np.argsort(sizes)[:6]
    figure = Figure(figsize=(9, 0.7 + 1.3 * ((len(worst) + 1) // 2)), layout="constrained")
    for place, i in enumerate(worst, 1):
        axes = figure.add_subplot((len(worst) + 1) // 2, 2, place)
        axes.plot(range(0, DRAWS, 4), posterior.draws[::4, :4, i] * terms[i].step, linewidth=0.5, alpha=0.7)
        axes.set_title(shorten(terms[i].name, 60), fontsize=9)
    page.figure(
        "traces", figure, "The log hazard ratio by draw, in four chains, for the terms that mixed worst."
    )
    return {
        "hazard_ratios": ratios,
        "r_hat": r_hat,
        "effective_draws": sizes,
        "converged": posterior.converged,
    }
