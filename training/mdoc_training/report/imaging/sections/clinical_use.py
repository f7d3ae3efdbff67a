"""The report's section on calibration, net benefit and predictive values."""

from dataclasses import astuple

import numpy as np

from mdoc.stats.calibration import calibration_line
from mdoc.stats.intervals import Estimate, calibration_bins, mean_estimate, share_estimate
from mdoc.stats.metrics import ratio
from mdoc_training.report.checklists import Topic
from mdoc_training.report.imaging.study import Study
from mdoc_training.report.page import ReportPage, show
from mdoc_training.report.plots import Scored, calibration_plot, decision_plot


def add_clinical_use(page: ReportPage, study: Study) -> dict[str, object]:
    page.section("Calibration and use")
    page.covers(Topic.PERFORMANCE)
    results: dict[str, object] = {}
    sites = study.scored
    brier = mean_estimate(np.square(sites.score - sites.truth), study.patients(sites))
    if sites.has_both_labels:
        share = sites.truth.mean()
        page.text(
            f"The Brier score is {brier:.3f}; giving every site the same score would reach "
            f"{share * (1 - share):.3f}. The Brier score, the intercept and both curves hold where, as "
            f"here, {share:.0%} of sites need referral."
        )
        results |= _add_calibration_line(page, study)
        bins = calibration_bins(sites.truth, sites.score)
        figure = calibration_plot({"Model": bins}, "Mean score", "Share that needs referral")
        page.figure("calibration", figure, "Calibration, in bins of equal size with 95% intervals.")
        figure = decision_plot({"Model": Scored(sites.truth, sites.score)}, "Refer")
        page.figure("decision-curve", figure, "Decision curve: the higher line is the better policy.")
    return results | {"brier": brier, "at_prevalence": _add_prevalence(page, study)}


def _add_calibration_line(page: ReportPage, study: Study) -> dict[str, object]:
    line = calibration_line(study.scored.truth, study.scored.score, study.patients(study.scored))
    page.table(
        "Calibration, by logistic regression of the truth on the predicted log-odds. The slope should be 1: "
        "below that, predictions are too extreme. The intercept, with the slope held at 1, should be 0: "
        "below that, they are too high. There is no slope where every case ranks above all the others.",
        ["Measure", "Estimate (95% interval)"],
        [["Slope", line.slope], ["Intercept", line.intercept]],
    )
    return {"calibration_slope": line.slope, "calibration_intercept": line.intercept}


def _add_prevalence(page: ReportPage, study: Study) -> dict[str, object]:
    truth, patients = study.tested.truth, study.patients(study.tested)
    sent = [share_estimate(study.sent, among, patients) for among in (truth, ~truth)]
    cleared = [share_estimate(study.cleared, among, patients) for among in (~truth, truth)]

    def at(prevalence: float) -> dict[str, object]:
        return {
            "prevalence": prevalence,
            "ppv": _predictive_value(sent[0], sent[1], prevalence),
            "npv": _predictive_value(cleared[0], cleared[1], 1 - prevalence),
            "sent_per_1000": 1000 * (prevalence * sent[0].value + (1 - prevalence) * sent[1].value),
            "wrongly_cleared_per_1000": Estimate(*(1000 * prevalence * x for x in astuple(cleared[1]))),
        }

    rows = []
    for prevalence in sorted({0.01, study.prevalence, 0.25}):
        name, *cells = map(show, at(prevalence).values(), (".1%", ".1%", ".1%", ".0f", ".1f"))
        rows.append([f"{name} (chosen)" if prevalence == study.prevalence else name, *cells])
    page.table(
        "Predictive values, if the model did as well where another share of sites needs referral. The ranges "
        "join the worst and the best ends of the 95% intervals.",
        [
            "Prevalence",
            "Sent sites that need it (PPV)",
            "Cleared sites that are fine (NPV)",
            "Sent, of 1,000",
            "Wrongly cleared, of 1,000",
        ],
        rows,
    )
    return at(study.prevalence)


def _predictive_value(rightly: Estimate, wrongly: Estimate, prior: float) -> Estimate:
    """Apply Bayes' rule to how often an answer is given when it is right, and when it is wrong."""
    right = prior * np.array([rightly.value, rightly.low, rightly.high])
    wrong = (1 - prior) * np.array([wrongly.value, wrongly.high, wrongly.low])
    return Estimate(*ratio(right, right + wrong).tolist())
