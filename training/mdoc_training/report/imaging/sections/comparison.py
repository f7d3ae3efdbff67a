"""The report's sections that compare the model with another on the same photos."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mdoc.datasets.manifest import Row
from mdoc.scoring.decision import Outcome
from mdoc.stats.intervals import compare_aucs, compare_shares
from mdoc.stats.metrics import Bools, auc, ratio
from mdoc.tables import write_table
from mdoc_training.report.imaging.sections.gallery import add_card
from mdoc_training.report.imaging.study import OtherModel, Study
from mdoc_training.report.page import ReportPage, show

_MOST_LISTED = 40
_MOST_SHOWN = 6


def add_comparisons(page: ReportPage, study: Study) -> dict[str, object]:
    if not study.other_models:
        return {}
    return {
        "against": {
            other_model.name: _add_comparison(page, study, other_model) for other_model in study.other_models
        }
    }


def _add_comparison(page: ReportPage, study: Study, other_model: OtherModel) -> dict[str, object]:
    page.section(f"Against {other_model.name}")
    other = replace(study, assessments=other_model.assessments)
    results = _add_differences(page, study, other)
    counts = Counter(zip(study.outcomes, other.outcomes, strict=True))
    page.table(
        "Sites by what this model said (rows) and what the other said (columns).",
        ["This model", *Outcome],
        [[ours, *(counts[ours, theirs] for theirs in Outcome)] for ours in Outcome],
    )
    rows = _disagreements(study, other_model)
    page.text(f"Photos or pairs on which they disagree: {len(rows)}, all listed in disagreements.csv.")
    if rows:
        page.table(
            "Where they disagree. Lesions that one of them cleared come first.",
            ["Row", "Photo", "Label", "This model", "The other"],
            [
                [row.number, "/".join(row.photo.parts[-2:]), row.label, *_opinions(study, other_model, row)]
                for row in rows[:_MOST_LISTED]
            ],
            private=True,
        )
    for row in rows[:_MOST_SHOWN]:
        add_card(page, study, row, f"The other says {_opinions(study, other_model, row)[1]}.")
    return results | {"disagreements": len(rows)}


def _add_differences(page: ReportPage, study: Study, other: Study) -> dict[str, object]:
    truth, patients = study.tested.truth, np.array(study.patients(study.tested))
    both = np.isfinite(study.tested.score) & np.isfinite(other.tested.score)
    scores = study.tested.score[both], other.tested.score[both]
    gain, p = compare_aucs(truth[both], *scores, patients[both])
    aucs = [auc(truth[both], score) for score in scores]
    results: dict[str, object] = {"auc": {"model": aucs[0], "other": aucs[1], "difference": gain, "p": p}}
    table = [["AUC, on the sites that both scored", both.sum(), *aucs, show(gain, "+.3f")]]

    def compare(key: str, name: str, hits: Sequence[Bools], among: Bools, who: np.ndarray) -> None:
        ours, theirs = (float(ratio(hit[among].sum(), among.sum())) for hit in hits)
        difference = compare_shares(hits[0][among], hits[1][among], who[among])
        results[key] = {"model": ours, "other": theirs, "difference": difference}
        table.append([name, among.sum(), show(ours, ".1%"), show(theirs, ".1%"), show(difference, "+.1%")])

    sent, cleared = (study.sent, other.sent), (study.cleared, other.cleared)
    compare("sensitivity", "Sensitivity, by site", sent, truth, patients)
    compare("specificity", "Specificity, by site", cleared, ~truth, patients)
    compare("wrongly_cleared", "Sites wrongly cleared", cleared, truth, patients)
    exams = study.exams
    any_sent = [exams.count(sites) > 0 for sites in sent]
    compare(
        "in_need_sent", "Patients with a site to refer who are sent", any_sent, exams.truth, exams.patients
    )
    compare("healthy_sent", "Other patients who are sent", any_sent, ~exams.truth, exams.patients)
    page.table(
        "This model minus the other, paired by patient, each at its own thresholds. If an interval includes "
        "zero, the study did not show a difference, though there may still be one.",
        ["Measure", "Count", "This model", "The other", "Difference (95% interval)"],
        table,
    )
    return results


def _disagreements(study: Study, other_model: OtherModel) -> list[Row]:
    """Return the rows whose outcomes differ: first lesions that one model cleared, then the widest gaps."""

    def concern(row: Row) -> tuple[bool, int]:
        ours, theirs = study.assessments[row.number].outcome, other_model.assessments[row.number].outcome
        return row.refers and Outcome.NO_REFERRAL in (ours, theirs), abs(ours.gravity - theirs.gravity)

    rows = (row for row in study.tested_rows if concern(row)[1])
    return sorted(rows, key=concern, reverse=True)


def _opinions(study: Study, other_model: OtherModel, row: Row) -> list[str]:
    both = study.assessments[row.number], other_model.assessments[row.number]
    return [f"{assessment.outcome} ({show(assessment.score, '.3f')})" for assessment in both]


def write_disagreements(study: Study, path: Path) -> None:
    """Write disagreements.csv, if the model was compared with another."""
    if not study.other_models:
        path.unlink(missing_ok=True)  # an earlier report's would pass for this one's
        return
    columns = "row", "patient", "site", "wl", "af", "label", "outcome", "score"
    table = []
    for other in study.other_models:
        for row in _disagreements(study, other):
            ours, theirs = study.assessments[row.number], other.assessments[row.number]
            about = row.number, row.patient, row.site, row.wl, row.af, row.label
            table.append([*about, ours.outcome, ours.score, other.name, theirs.outcome, theirs.score])
    write_table(path, [*columns, "other_model", "other_outcome", "other_score"], table)
