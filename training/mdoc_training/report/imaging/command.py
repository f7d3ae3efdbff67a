"""`mdoc evaluate`: external validation, through the scorer that the phone uses."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mdoc.datasets.check import Audit, check_dataset
from mdoc.datasets.manifest import DatasetProblem, Row
from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite
from mdoc.scoring.scorer import Scorer
from mdoc_training.options import DEFAULT_PRECISION, DEFAULT_PREVALENCE, Precision, Prevalence
from mdoc_training.report.imaging.scoring import ScoredRows
from mdoc_training.report.imaging.sections.headline import summary
from mdoc_training.report.imaging.sections.participants import subgroup_columns
from mdoc_training.report.imaging.study import HeadScores, OtherModel, Study
from mdoc_training.report.imaging.write import write_report


def evaluate(
    model: str,
    dataset: Path,
    /,
    *,
    out: Path,
    against: str | None = None,
    by: tuple[str, ...] = (),
    prevalence: Prevalence = DEFAULT_PREVALENCE,
    precision: Precision = DEFAULT_PRECISION,
    small_only: bool = False,
    leave_out_trained: bool = False,
    overwrite: bool = False,
) -> None:
    """Validate a model on a dataset that it was not trained on, and write report.html and metrics.json.

    Parameters
    ----------
    model
        starter, phantom, or a .mdoc file.
    dataset
        A folder with manifest.csv or manifest.xlsx, or the manifest. Every row is scored.
    out
        A folder for the report.
    against
        Another model, to compare with on the same photos.
    by
        Columns of the manifest to make subgroups of, with commas between.
    prevalence
        The share of sites that need referral where the model is to be used, for the predictive values.
    precision
        The half-width that you want for sensitivity and specificity. The report says what that takes.
    small_only
        Score with the MobileNet branches alone, without the large model.
    leave_out_trained
        Go on without the patients whose photos either model was trained on.
    overwrite
        Write into a folder that is not empty.
    """
    refuse_to_overwrite(out, overwrite)
    scorers = {name: Scorer.load(name, large=not small_only) for name in (model, against) if name}
    audit = check_dataset(dataset, for_training=False)
    audit.require_no_errors()
    audit, left_out = _without_training_patients(audit, scorers, leave_out_trained)
    subgroup_columns(audit, by)  # report a misspelt --by now, rather than after scoring

    rows = audit.dataset.rows
    scored = ScoredRows(scorers[model], rows)
    settings = {**_describe(scorers[model], "Model"), "Dataset": audit.dataset.manifest}
    other_models = []
    if against:
        other_models.append(
            OtherModel(scorers[against].manifest.name, ScoredRows(scorers[against], rows).assessments)
        )
        settings |= _describe(scorers[against], "Other model")
    study = Study(
        "External validation",
        audit,
        {head: HeadScores(scores) for head, scores in scored.scores.items()},
        scored.assessments,
        settings,
        scored.pictures,
        prevalence,
        ["Photos went through the app's own scorer, with its quality rules and the model's own thresholds."],
        by=by,
        precision=precision,
        other_models=other_models,
        left_out={"patients who were trained on": left_out},
    )
    print(summary(write_report(study, out)))
    print(out / "report.html")


def _describe(scorer: Scorer, role: str) -> dict[str, object]:
    """Return a model's rows for the report's table of settings."""
    data = scorer.manifest.trained_on
    return {
        role: scorer.manifest.name,
        f"{role}'s SHA-256": scorer.sha256,
        f"{role}'s training data": f"{data.sites} sites of {data.patients} patients",
        f"{role}'s recipe": data.recipe,
        f"{role} scored with": "the branches and the large model" if scorer.large else "the branches alone",
    }


def _without_training_patients(
    audit: Audit, scorers: Mapping[str, Scorer], allowed: bool
) -> tuple[Audit, list[Row]]:
    """Take out each patient with a photo that a model was trained on. Return the audit and their rows."""
    known, problems = set(), []
    for name, scorer in scorers.items():
        if rows := audit.rows_trained_on(scorer.manifest.trained_on):
            known |= {audit.groups[row.patient] for row in rows}
            problem = DatasetProblem.of(rows, f"{name} was trained on these photos or on copies of them")
            problems.append(f"{audit.dataset.manifest.name}, {problem}")
    if not known:
        return audit, []
    kept = tuple(row for row in audit.dataset.rows if audit.groups[row.patient] not in known)
    left_out = [row for row in audit.dataset.rows if audit.groups[row.patient] in known]
    found = "; ".join(problems)
    if not kept:
        raise MdocError(f"{found}: no other patient is left, so test it on another dataset")
    if not allowed:
        raise MdocError(
            f"{found}: take these patients out, or pass --leave-out-trained to go on without them"
        )
    print(f"{found}: all {len(left_out)} rows of these patients are left out", file=sys.stderr)
    return replace(audit, dataset=replace(audit.dataset, rows=kept)), left_out
