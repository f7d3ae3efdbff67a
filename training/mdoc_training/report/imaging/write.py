"""The report of an imaging study, for a training run and for an external validation alike."""

from pathlib import Path
from typing import Any, cast

from mdoc.tables import write_table
from mdoc_training.report.checklists import add_stard, add_tripod_ai
from mdoc_training.report.imaging.sections.clinical_use import add_clinical_use
from mdoc_training.report.imaging.sections.comparison import add_comparisons, write_disagreements
from mdoc_training.report.imaging.sections.discrimination import add_discrimination
from mdoc_training.report.imaging.sections.flow import add_flow
from mdoc_training.report.imaging.sections.gallery import add_gallery
from mdoc_training.report.imaging.sections.headline import add_headline
from mdoc_training.report.imaging.sections.methods import add_methods
from mdoc_training.report.imaging.sections.outcomes import add_outcomes
from mdoc_training.report.imaging.sections.participants import add_participants, add_site_subgroups
from mdoc_training.report.imaging.sections.patients import add_patients
from mdoc_training.report.imaging.sections.sample_size import add_sample_size
from mdoc_training.report.imaging.study import Study
from mdoc_training.report.page import ReportPage, plain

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
    metrics: dict[str, object] = {
        **add_headline(page, study),
        "sites": len(sites.rows),
        "scored_sites": len(study.scored.rows),
        "patients": patients,
        "simulated": study.audit.simulated,
        "thresholds": {head: limits.model_dump() for head, limits in study.thresholds.items()},
    }
    metrics |= add_flow(page, study)
    add_participants(page, study)
    for add in _RESULTS:
        metrics |= add(page, study)
    add_gallery(page, study)
    add_methods(page, study)
    add_stard(page)
    add_tripod_ai(page, developed=not study.is_external)
    _write_scores(study, folder / "scores.csv")
    write_disagreements(study, folder / "disagreements.csv")
    page.write(folder, metrics)
    return cast(dict[str, Any], plain(metrics))


def _write_scores(study: Study, path: Path) -> None:
    table = []
    for row in study.tested_rows:
        result = study.assessments[row.number]
        about = row.number, row.patient, row.site, row.visit, row.label
        head_scores = (head.holdout.get(row.number) for head in study.heads.values())
        table.append([*about, result.outcome, result.score, result.head, *head_scores])
    columns = ["row", "patient", "site", "visit", "label", "outcome", "score", "head"]
    write_table(path, columns + [f"{head}_score" for head in study.heads], table)
