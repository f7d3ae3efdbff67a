"""The end of a run: the holdout is scored, the report is written, and the model is kept."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mdoc.datasets.manifest import Row
from mdoc.scoring.bundle import Performance
from mdoc.scoring.decision import Head
from mdoc.scoring.large.weights import NAME
from mdoc.scoring.scorer import Scorer
from mdoc.stats.logistic import sigmoid
from mdoc_training.classifier.branch.network import WEIGHTS
from mdoc_training.classifier.branch.teacher import TEACHER
from mdoc_training.classifier.heads.builder import ModelBuilder, only_learned
from mdoc_training.classifier.heads.linear import Fits
from mdoc_training.classifier.heads.thresholds import SCREENING_SPECIFICITY, SENSITIVITY, SPECIFICITY
from mdoc_training.classifier.model import TrainedModel
from mdoc_training.classifier.run.plan import has_photos_for
from mdoc_training.classifier.run.protocol import StudyProtocol
from mdoc_training.classifier.splits import FOLDS
from mdoc_training.report.imaging.scoring import ScoredRows
from mdoc_training.report.imaging.sections.headline import summary
from mdoc_training.report.imaging.study import Fold, HeadScores, OtherModel, Study
from mdoc_training.report.imaging.write import write_report


def finish_run(
    protocol: StudyProtocol, prevalence: float, by: Sequence[str], precision: float
) -> dict[str, Any]:
    """Score the holdout, write the report and save the model. Return what metrics.json holds."""
    record = protocol.record
    builder = protocol.builder([protocol.fits(f"fold{fold}") for fold in range(1, FOLDS + 1)])
    tested = protocol.model(builder, "final")
    holdout = [
        row
        for row in protocol.rows(record.splits.holdout)
        if any(has_photos_for(row, light) for light in protocol.lights)
    ]
    scored = ScoredRows(tested.scorer(), holdout)
    final, large = protocol.fits("final"), record.recipe.large
    heads = {
        head: HeadScores(
            scored.scores[head],
            _fold_scores(builder, head, final, large).training,
            [_fold_scores(builder, head, fits, large) for fits in builder.folds],
        )
        for head in record.heads
    }
    study = Study(
        "Training run",
        protocol.audit,
        heads,
        scored.assessments,
        _settings(protocol, tested),
        scored.pictures,
        prevalence,
        _notes(protocol),
        by=by,
        precision=precision,
        other_models=_other_models(protocol, tested, holdout),
    )
    metrics = write_report(study, protocol.run.folder)

    kept = protocol.model(builder, "all") if record.refit else tested
    manifest = kept.manifest.model_copy(update={"performance": _performance(metrics, record.refit)})
    replace(kept, manifest=manifest).save(protocol.run.model)
    return metrics


def _fold_scores(builder: ModelBuilder, head: Head, fits: Fits, large: bool) -> Fold:
    """Return a fit's scores of its training and validation photos, without augmentation."""
    log_odds = builder.log_odds(head, fits, large)
    scores = {number: sigmoid(float(views[0])) for number, views in log_odds.items()}
    learned = only_learned(log_odds, fits)
    return Fold(
        training={number: scores[number] for number in learned},
        validation={number: score for number, score in scores.items() if number not in learned},
    )


def _other_models(protocol: StudyProtocol, tested: TrainedModel, holdout: Sequence[Row]) -> list[OtherModel]:
    """Score the holdout with the models that the report compares the new one with."""
    large, scorers = protocol.record.recipe.large, {}
    if large:
        scorers["the branches alone"] = tested.scorer(large=False)
    if protocol.parent:
        parent = protocol.parent.bundle
        if all(any(has_photos_for(row, light) for light in parent.manifest.branches) for row in holdout):
            scorers[f"its parent, {parent.manifest.name}"] = Scorer.load(parent.source, large=large)
    return [OtherModel(name, ScoredRows(scorer, holdout).assessments) for name, scorer in scorers.items()]


def _settings(protocol: StudyProtocol, tested: TrainedModel) -> dict[str, object]:
    """Return the report's table of settings."""
    record, recipe = protocol.record, protocol.record.recipe
    return {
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


def _notes(protocol: StudyProtocol) -> list[str]:
    """Return the sentences of the report's methods that say how the model was built."""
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
    """Return the holdout's figures, for the model card."""
    when = ", before a last fit that was trained on them too" if refit else ""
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
