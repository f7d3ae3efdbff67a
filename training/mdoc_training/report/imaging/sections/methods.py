"""The report's section on its methods and settings."""

from collections import Counter
from pathlib import Path

from mdoc.stats.intervals import RESAMPLES
from mdoc_training.report.checklists import Topic
from mdoc_training.report.imaging.study import HEAD_NAMES, Study
from mdoc_training.report.page import ReportPage


def add_methods(page: ReportPage, study: Study) -> None:
    page.section("Methods")
    page.covers(Topic.OUTCOME, Topic.PREDICTORS, Topic.PREPARATION, Topic.MISSING_DATA)
    page.covers(Topic.STATISTICS, Topic.MODEL, Topic.THRESHOLDS)
    if study.is_external:
        page.covers(Topic.TRAINING_DATA)
    else:
        page.covers(Topic.MODEL_BUILDING, Topic.IMBALANCE)
    heads = Counter(HEAD_NAMES[assessment.head] for assessment in study.assessments.values())
    large = any(assessment.large for assessment in study.assessments.values())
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
