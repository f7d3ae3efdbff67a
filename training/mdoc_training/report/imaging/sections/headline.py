"""The top of the report: the headline figures and the warnings. The terminal gets the same in short."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np

from mdoc.scoring.decision import Outcome, Reason
from mdoc.stats.intervals import Estimate
from mdoc_training.report.checklists import Topic
from mdoc_training.report.imaging.study import Study
from mdoc_training.report.page import ReportPage, show

# With fewer cases, even missing none leaves a 5% chance that the sensitivity is under 95%: 0.95 ** 59 < 0.05.
_ENOUGH_CASES = 59
_ENOUGH_CONTROLS = 29  # likewise for a specificity of 90%
_HEADLINE = {"AUC": ".2f", "Sensitivity": ".1%", "Specificity": ".1%"}


def add_headline(page: ReportPage, study: Study) -> dict[str, object]:
    truth = study.tested.truth
    figures = study.estimates(np.ones(len(truth), bool))
    to_refer, others = truth.sum(), (~truth).sum()

    def tile(name: str, spec: str, count: str) -> tuple[str, str, str]:
        value, low, high = (show(x, spec) for x in astuple(figures[name.lower().replace(" ", "_")]))
        return name, value, f"{low} to {high}\n{count}"

    page.headline(
        [
            tile("AUC", ".2f", f"{len(study.scored.rows)} scored sites"),
            tile("Sensitivity", ".1%", f"{study.sent[truth].sum()} of {to_refer} sent"),
            tile("Specificity", ".1%", f"{study.cleared[~truth].sum()} of {others} cleared"),
            tile("Wrongly cleared", ".1%", f"{study.cleared[truth].sum()} of {to_refer} to refer"),
        ]
    )
    page.text(
        'A site is sent to a specialist if the model says "refer" or "uncertain", and cleared if it says '
        '"no_referral". A retake is neither, so it counts against both sensitivity and specificity. '
        "Ranges are 95% intervals."
    )
    page.covers(Topic.PERFORMANCE)
    warnings = _warnings(study, figures["auc"])
    for warning in warnings:
        page.warning(warning)
        page.covers(Topic.WARNINGS)
    return {**figures, "warnings": warnings}


def _warnings(study: Study, auc: Estimate) -> list[str]:
    warnings = []
    if study.audit.simulated:
        warnings.append("These data are simulated. No figure here says anything about accuracy in patients.")
    for sites, verb, where in (
        (study.cross_validated(study.main_head), "choose", "Cross-validation"),
        (study.scored, "confirm", f"The {study.test_name}"),
    ):
        cases, controls = sites.truth.sum(), (~sites.truth).sum()
        if sites.rows and (cases < _ENOUGH_CASES or controls < _ENOUGH_CONTROLS):
            warnings.append(
                f"{where} has too few sites to {verb} a threshold: {cases} to refer and {controls} not to. "
                f"Even without one error, it takes {_ENOUGH_CASES} to show a sensitivity of 95%, and "
                f"{_ENOUGH_CONTROLS} to show a specificity of 90%."
            )
    if np.isnan(auc.value):
        warnings.append("There is no AUC: it takes scored sites both to refer and not to refer.")
    elif auc.low <= 0.5:
        warnings.append("The AUC's interval reaches 0.5: this does not show that the model beats chance.")
    if study.scored.rows and not study.cleared.any():
        warnings.append("The model cleared no site, so its sensitivity is that of referring everyone.")
    if (retakes := study.with_outcome(Outcome.RETAKE)).mean() > 0.1:
        warnings.append(
            f"{retakes.sum()} of {len(retakes)} sites got only retake, and the AUC leaves them out."
        )
    if any(Reason.SMALL_ONLY in assessment.reasons for assessment in study.assessments.values()):
        warnings.append(
            "These figures are of the MobileNet branches alone. For those of the whole model, run mdoc model "
            "fetch, and leave out --small-only."
        )
    if general := [problem.text.split(": ")[0] for problem in study.audit.problems if not problem.rows]:
        warnings.append(f"The dataset's check warns that {', and '.join(general)}.")
    return warnings


def summary(metrics: Mapping[str, Any]) -> str:
    """Return the headline of a metrics.json as lines of text."""
    lines = [
        f"{metrics['sites']} sites of {metrics['patients']} patients, {metrics['scored_sites']} with a score"
    ]

    def figure(figures: Mapping[str, Any], key: str, spec: str) -> str:
        return format(Estimate(*np.array([figures[key], *figures[f"{key}_interval"]], float)), spec)

    lines += (f"{name} {figure(metrics, name.lower(), spec)}" for name, spec in _HEADLINE.items())
    by_patient = metrics["per_patient"]
    lines += [
        f"Patients with a site to refer who are sent {figure(by_patient, 'in_need_sent', '.1%')}",
        f"Other patients who are sent {figure(by_patient, 'healthy_sent', '.1%')}",
    ]
    if any(limits["screening"] is not None for limits in metrics["thresholds"].values()):
        referred = figure(by_patient, "healthy_referred", ".1%")
        lines.append(f"Other patients who are referred even if every site looks normal {referred}")
    for other, found in metrics.get("against", {}).items():
        gains = (f"{n} {figure(found[n.lower()], 'difference', f'+{s}')}" for n, s in _HEADLINE.items())
        lines.append(f"Against {other}: {', '.join(gains)}; rows that differ: {found['disagreements']}")
    return "\n".join(lines + [f"warning: {warning}" for warning in metrics["warnings"]])
