"""The report of an imaging study, for a training run and for an external validation alike."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import Any, cast

import numpy as np

from mdoc.scoring.decision import Outcome, Reason
from mdoc.stats.intervals import RESAMPLES, Estimate
from mdoc.tables import write_table
from mdoc_training.report.checklists import Topic, add_stard, add_tripod_ai
from mdoc_training.report.imaging.sections.comparison import add_comparisons, write_disagreements
from mdoc_training.report.imaging.sections.decisions import add_clinical_use, add_outcomes
from mdoc_training.report.imaging.sections.discrimination import add_discrimination
from mdoc_training.report.imaging.sections.flow import add_flow
from mdoc_training.report.imaging.sections.gallery import add_gallery
from mdoc_training.report.imaging.sections.participants import add_participants, add_site_subgroups
from mdoc_training.report.imaging.sections.patients import add_patients
from mdoc_training.report.imaging.sections.sample_size import add_sample_size
from mdoc_training.report.imaging.study import HEAD_NAMES, Study
from mdoc_training.report.page import ReportPage, plain, show

# With fewer cases, even missing none leaves a 5% chance that the sensitivity is under 95%: 0.95 ** 59 < 0.05.
_ENOUGH_CASES = 59
_ENOUGH_CONTROLS = 29  # likewise for a specificity of 90%
_HEADLINE = {"AUC": ".2f", "Sensitivity": ".1%", "Specificity": ".1%"}
_RESULTS = (
    add_discrimination,
    add_outcomes,
    add_patients,
    add_comparisons,
    add_clinical_use,
    add_site_subgroups,
    add_sample_size,
)


def write_report(study: Study, folder: Path) -> dict[str, Any]:
    """Write the report, its figures, scores.csv and metrics.json, and return what metrics.json holds."""
    sites = study.tested
    patients = len({row.patient for row in sites.rows})
    subtitle = f"Tested on {len(sites.rows)} sites of {patients} patients, the {study.test_name}"
    page = ReportPage(study.title, subtitle, "Simulated data" if study.audit.simulated else "")
    headline = study.estimates(np.ones(len(sites.rows), bool))
    warnings = _warnings(study, headline["auc"])
    _add_summary(page, study, headline, warnings)
    metrics: dict[str, object] = {
        **headline,
        "sites": len(sites.rows),
        "scored_sites": len(study.scored.rows),
        "patients": patients,
        "simulated": study.audit.simulated,
        "thresholds": {head: limits.model_dump() for head, limits in study.limits.items()},
        "warnings": warnings,
    }
    metrics |= add_flow(page, study)
    add_participants(page, study)
    for add in _RESULTS:
        metrics |= add(page, study)
    add_gallery(page, study)
    _add_methods(page, study)
    add_stard(page)
    add_tripod_ai(page, developed=not study.is_external)
    _write_scores(study, folder / "scores.csv")
    write_disagreements(study, folder / "disagreements.csv")
    page.write(folder, metrics)
    return cast(dict[str, Any], plain(metrics))


def summary(metrics: Mapping[str, Any]) -> str:
    """The headline of a metrics.json, for the terminal."""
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
    if (retakes := study.came_out(Outcome.RETAKE)).mean() > 0.1:
        warnings.append(
            f"{retakes.sum()} of {len(retakes)} sites got only retake, and the AUC leaves them out."
        )
    if any(Reason.SMALL_ONLY in verdict.reasons for verdict in study.assessments.values()):
        warnings.append(
            "These figures are of the MobileNet branches alone. For those of the whole model, run mdoc model "
            "fetch, and leave out --small-only."
        )
    if general := [problem.text.split(": ")[0] for problem in study.audit.problems if not problem.rows]:
        warnings.append(f"The dataset's check warns that {', and '.join(general)}.")
    return warnings


def _add_summary(
    page: ReportPage, study: Study, headline: Mapping[str, Estimate], warnings: list[str]
) -> None:
    truth = study.tested.truth
    to_refer, others = truth.sum(), (~truth).sum()
    tiles = (
        ("AUC", "auc", ".2f", f"{len(study.scored.rows)} scored sites"),
        ("Sensitivity", "sensitivity", ".1%", f"{(study.sent & truth).sum()} of {to_refer} sent"),
        ("Specificity", "specificity", ".1%", f"{(study.cleared & ~truth).sum()} of {others} cleared"),
        ("Wrongly cleared", "wrongly_cleared", ".1%", f"{study.cleared[truth].sum()} of {to_refer} to refer"),
    )
    page.headline(
        (name, value, f"{low} to {high}\n{count}")
        for name, key, spec, count in tiles
        for value, low, high in [(show(figure, spec) for figure in astuple(headline[key]))]
    )
    page.text(
        'A site is sent to a specialist if the model says "refer" or "uncertain", and cleared if it says '
        '"no_referral". A retake is neither, so it counts against both sensitivity and specificity. '
        "Ranges are 95% intervals."
    )
    page.covers(Topic.PERFORMANCE)
    for warning in warnings:
        page.warning(warning)
        page.covers(Topic.WARNINGS)


def _add_methods(page: ReportPage, study: Study) -> None:
    page.section("Methods")
    page.covers(Topic.OUTCOME, Topic.PREDICTORS, Topic.PREPARATION, Topic.MISSING_DATA)
    page.covers(Topic.STATISTICS, Topic.MODEL, Topic.THRESHOLDS)
    page.covers(*((Topic.TRAINING_DATA,) if study.is_external else (Topic.MODEL_BUILDING, Topic.IMBALANCE)))
    heads = Counter(HEAD_NAMES[verdict.head] for verdict in study.assessments.values())
    large = any(verdict.large for verdict in study.assessments.values())
    page.bullets(
        [
            "The reference standard is the dataset's label. A site is a case if its label is any but "
            "no_referral. It takes the highest score and the gravest outcome among its photos.",
            "The model sees the photos and nothing else of the patient. The mucosa is outlined by the "
            "dataset's mask, or else by mDOC, and the photo is cropped by that outline. "
            f"The scores are those of the MobileNet branches {'and the large model' if large else 'alone'}.",
            "Every file was checked for damage, copies and conflicting labels. A missing photo or label "
            "stops the analysis, so nothing is imputed. A photo that fails the quality rules gets retake and "
            "no score: it stays in the denominators of the shares, and is left out of the AUC and of "
            "calibration.",
            "A score at or above a threshold counts as positive. The model's thresholds were fixed before "
            "these sites were scored. Photos or pairs by the model that read them, each with its own "
            f"thresholds: {', '.join(f'{name} {n}' for name, n in heads.items())}.",
            f"Intervals are percentiles of {RESAMPLES:,} bootstrap resamples of whole patients, widened to "
            "Wilson's for a share, Newcombe's for an AUC, and Bonett and Price's for a paired difference of "
            "shares. Those count a patient's sites as fewer, by the design effect, and as one if the result "
            "is perfect. A likelihood ratio's interval joins those of its two shares (MOVER). The "
            "calibration line has Wald's, with the larger of the model's and the patient-clustered variance.",
            *study.notes,
        ]
    )
    for caption, private in (("Settings.", False), ("Files.", True)):
        if table := [(k, str(v)) for k, v in study.settings.items() if isinstance(v, Path) == private]:
            page.table(caption, ["Name", "Value"], table, private)
    if study.audit.problems:
        page.text("The dataset's check found:", private=True)
        page.bullets(study.audit.lines(), private=True)


def _write_scores(study: Study, path: Path) -> None:
    table = [
        [
            row.number,
            row.patient,
            row.site,
            row.visit,
            row.label,
            assessment.outcome,
            assessment.score,
            assessment.head,
        ]
        + [head.holdout.get(row.number) for head in study.heads.values()]
        for row in study.tested_rows
        for assessment in [study.assessments[row.number]]
    ]
    columns = ["row", "patient", "site", "visit", "label", "outcome", "score", "head"]
    write_table(path, columns + [f"{head}_score" for head in study.heads], table)
