"""The end of a run: the holdout is scored, the report is written, and the model is kept."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mdoc.scoring.bundle import Performance
from mdoc.scoring.decision import Head
from mdoc.scoring.large.weights import NAME
from mdoc.scoring.scorer import Scorer
from mdoc.stats.logistic import sigmoid
from mdoc_training.classifier.branch.network import WEIGHTS
from mdoc_training.classifier.branch.teacher import TEACHER
from mdoc_training.classifier.heads.calibration import Fits
from mdoc_training.classifier.heads.thresholds import SCREENING_SPECIFICITY, SENSITIVITY, SPECIFICITY
from mdoc_training.classifier.run.protocol import StudyProtocol
from mdoc_training.classifier.splits import FOLDS
from mdoc_training.report.imaging.scoring import ScoredRows
from mdoc_training.report.imaging.study import Fold, HeadScores, OtherModel, Scores, Study
from mdoc_training.report.imaging.write import summary, write_report


def finish_run(
    protocol: StudyProtocol, prevalence: float, by: Sequence[str], precision: float
) -> dict[str, Any]:
    """Gives what metrics.json holds."""
    record, recipe = protocol.record, protocol.record.recipe
    builder = protocol.builder([protocol.fits(f"fold{fold}") for fold in range(1, FOLDS + 1)])
    tested = protocol.model(builder, "final")
    holdout = [
        row for row in protocol.rows(record.splits.holdout) if any(getattr(row, k) for k in protocol.lights)
    ]
    trial = ScoredRows(tested.scorer(), holdout)
    other_models = []
    if recipe.large:
        other_models.append(
            OtherModel("the branches alone", ScoredRows(tested.scorer(large=False), holdout).assessments)
        )
    if parent := protocol.parent:
        manifest = parent.bundle.manifest
        if all(any(getattr(row, light) for light in manifest.branches) for row in holdout):
            earlier = Scorer.load(parent.bundle.source, large=recipe.large)
            other_models.append(
                OtherModel(f"its parent, {manifest.name}", ScoredRows(earlier, holdout).assessments)
            )

    def scores(head: Head, fits: Fits, learned: bool) -> Scores:
        by_row = builder.log_odds(head, fits, learned, recipe.large)
        return {number: sigmoid(views[0]) for number, views in by_row.items()}

    final = protocol.fits("final")
    heads = {
        head: HeadScores(
            trial.scores[head],
            scores(head, final, True),
            [Fold(scores(head, fits, True), scores(head, fits, False)) for fits in builder.folds],
        )
        for head in record.heads
    }
    settings = {
        "Dataset": protocol.audit.dataset.manifest,
        "Pretrained weights": WEIGHTS,
        "Recipe": recipe.name,
        "Epochs": recipe.epochs,
        "Batch": recipe.batch,
        "Learning rate": recipe.learning_rate,
        "Frozen layers, of 13": recipe.frozen_layers,
        "Weight of the loss on where a marked lesion is": recipe.locate,
        "Share of photos offered a patch of another": recipe.graft,
        "Share of healthy views cut from beside a lesion": recipe.beside,
        "Weight of the loss on two shots' agreement": recipe.agree,
        "Large model": NAME if recipe.large else "None",
        "Built on": ", ".join(tested.manifest.trained_on.parents) or "No earlier model",
        f"Weight of the loss on the features of {TEACHER}": recipe.teacher,
        "Closest crop: lesion, healthy": f"{recipe.closest:.0%}, {recipe.closest_healthy:.0%}",
        "Seed": record.seed,
        "Versions": ", ".join(f"{name} {version}" for name, version in record.versions.items()),
    }
    study = Study(
        "Training run",
        protocol.audit,
        heads,
        trial.assessments,
        settings,
        trial.pictures,
        prevalence,
        _notes(protocol),
        by=by,
        precision=precision,
        other_models=other_models,
    )
    metrics = write_report(study, protocol.run.folder)

    performance = _performance(metrics, record.refit)
    kept = protocol.model(builder, "all") if record.refit else tested
    manifest = kept.manifest.model_copy(update={"performance": performance})
    replace(kept, manifest=manifest).save(protocol.run.model)
    return metrics


def _notes(protocol: StudyProtocol) -> list[str]:
    """How the model was built, for the report's methods."""
    record, recipe = protocol.record, protocol.record.recipe
    notes = list(recipe.notes)
    if recipe.robust:
        notes.append(
            "Both labels, and each patient of a label, were shown equally often in training. "
            "Validation photos were also put through "
            f"changes of camera and framing. refer is set for {SPECIFICITY:.0%} specificity on those."
        )
    if recipe.large:
        notes.append(
            "The log-odds add each light's MobileNet branch and a head on the frozen SigLIP tower, with "
            "gains fitted on the out-of-fold photos. The branches alone have thresholds of their own."
        )
    notes += [
        "Scores were calibrated, and thresholds set, on the out-of-fold photos. "
        f"no_referral is set for {SENSITIVITY:.0%} sensitivity there, and lower where those are too few, "
        "or where the last fit falls short of that on its own training photos. The threshold for a site "
        f"that looks normal is set for a specificity of {SCREENING_SPECIFICITY:.1%} or more.",
        "The holdout went through the app's own scorer, with its quality rules.",
    ]
    if record.splits.known:
        notes.append(
            f"The parent model had learned from {len(record.splits.known)} rows, so none tests this one."
        )
    if record.refit:
        notes.append(
            "The exported model was then fitted again with the holdout added, so no photo here tests it."
        )
    return notes


def _performance(metrics: dict[str, Any], refit: bool) -> Performance:
    """For the model card."""
    when = ", before a last fit that took them in" if refit else ""
    caveat = "they share the training photos' source, so expect less in another clinic"
    if metrics["simulated"]:
        caveat = "they are simulated, so this is no clinical accuracy"
    return Performance(
        method=f"Measured on {metrics['sites']} held-out sites{when}; {caveat}. "
        "An uncertain result counts as a referral. Ranges are 95% intervals.",
        figures={
            name: metrics[name] for name in ("auc", "sensitivity", "specificity") if metrics[name] is not None
        },
        statements=tuple(
            line for line in summary(metrics).splitlines()[1:] if not line.startswith("warning")
        ),
    )
