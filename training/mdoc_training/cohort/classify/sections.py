"""The measures of a classifier, and the sections of its report."""

from collections import Counter
from dataclasses import replace

import numpy as np

from mdoc.stats.calibration import calibration_line
from mdoc.stats.intervals import (
    Estimate,
    auc_estimate,
    bootstrap,
    calibration_bins,
    mean_estimate,
    share_estimate,
)
from mdoc.stats.metrics import Bools, Confusion, Floats, Ints, auc, brier, ratio
from mdoc_training.cohort.classify.plans import ClassifierRecipe
from mdoc_training.cohort.classify.search import SearchResult, calibrate
from mdoc_training.cohort.model.calibrated import CalibratedClassifier
from mdoc_training.cohort.model.file import SUFFIX
from mdoc_training.cohort.model.trained import CohortModel
from mdoc_training.cohort.reading.columns import count_values
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reading.study import ClinicalRule, value_key
from mdoc_training.cohort.reporting.report import CALIBRATION_LINE, CohortReport, Headline
from mdoc_training.cohort.reporting.subgroups import subgroups_of
from mdoc_training.cohort.reporting.training import TrainingReport
from mdoc_training.report.checklists import Topic
from mdoc_training.report.page import show, show_p
from mdoc_training.report.plots import Scored, calibration_plot, decision_plot, roc_plot
from mdoc_training.report.significance import mcnemar
from mdoc_training.report.subgroups import Measure, add_subgroups

MEASURES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "npv": "NPV",
    "f1": "F1",
    "brier": "Brier",
}
_CALIBRATION = {"calibration_slope": "Calibration slope", "calibration_intercept": "Calibration intercept"}
_HEADLINE = ("auc", "sensitivity", "specificity", "brier")
_AT_THRESHOLD = tuple(MEASURES)[1:-1]


def performance(
    page: CohortReport, name: str, cohort: Cohort, risk: Floats, positive: Bools
) -> dict[str, Estimate]:
    """Add the table of measures and the ROC, calibration and decision curves. Return the measures."""
    event, patients = cohort.event, cohort.bootstrap_groups
    hits, both = 2.0 * (event & positive), event.astype(float) + positive
    figures = {
        "auc": auc_estimate(event, risk, patients),
        "accuracy": mean_estimate(event == positive, patients),
        "sensitivity": share_estimate(positive, event, patients),
        "specificity": share_estimate(~positive, ~event, patients),
        "precision": share_estimate(event, positive, patients),
        "npv": share_estimate(~event, ~positive, patients),
        "f1": bootstrap(lambda weights: ratio(weights @ hits, weights @ both), len(event), patients),
        "brier": mean_estimate(np.square(risk - event), patients),
    }
    line = calibration_line(event, risk, patients)
    figures |= {"calibration_slope": line.slope, "calibration_intercept": line.intercept}
    rows = [(title, format(figures[key], ".3f")) for key, title in (MEASURES | _CALIBRATION).items()]
    page.covers(Topic.PERFORMANCE, Topic.STATISTICS, Topic.COUNTS)
    page.table(
        f"{name}: {len(event):,} rows, {event.sum():,} events. Intervals are from resampling the patients, "
        f"with the predictions fixed. {CALIBRATION_LINE}",
        ("Measure", "Value (95% interval)"),
        rows,
    )
    point = {"At the threshold": (figures["sensitivity"].value, figures["specificity"].value)}
    curves = {name: Scored(event, risk)}
    page.figure(f"roc-{name}", roc_plot(curves, point), "ROC curve.")
    calibration = calibration_plot({name: calibration_bins(event, risk)})
    page.figure(f"calibration-{name}", calibration, "Calibration, in bins of equal size with 95% intervals.")
    caption = "Decision curve. The model is of use where it lies above both other lines."
    page.figure(f"decision-{name}", decision_plot(curves), caption)
    return figures


def headline(figures: dict[str, Estimate], how: str) -> list[Headline]:
    return [(MEASURES[name], how, figures[name]) for name in _HEADLINE]


def subgroups(page: CohortReport, cohort: Cohort, risk: Floats, positive: Bools) -> None:
    def measure(among: Bools) -> dict[str, object]:
        event, patients = (
            cohort.event[among],
            None if cohort.bootstrap_groups is None else cohort.bootstrap_groups[among],
        )
        return {
            "rows": among.sum(),
            "events": event.sum(),
            "auc": auc_estimate(event, risk[among], patients),
            "sensitivity": share_estimate(positive[among], event, patients),
            "specificity": share_estimate(~positive[among], ~event, patients),
            "predicted": risk[among].mean(),
            "observed": event.mean(),
        }

    columns = [Measure("rows", "Rows"), Measure("events", "Events"), Measure("auc", "AUC")]
    columns += [Measure(key, MEASURES[key], ".0%") for key in ("sensitivity", "specificity")]
    columns += [Measure("predicted", "Predicted risk", ".1%"), Measure("observed", "Observed risk", ".1%")]
    page.metrics["subgroups"] = add_subgroups(page, subgroups_of(cohort), columns, measure)


def external_performance(
    page: TrainingReport, model: CohortModel, external: Cohort, rule: ClinicalRule | None
) -> None:
    assert isinstance(model.head, CalibratedClassifier)
    risk = model.head.risk(model.encoding.features_of(external))
    positive = risk >= model.head.threshold
    figures = performance(page, "External", external, risk, positive)
    metrics: dict[str, object] = {**figures, "rows": len(external), "events": external.event.sum()}
    if rule and has_rule(external, rule):
        metrics["rule"] = against_rule(page, external, rule, positive)
    page.end_external(external, "AUC", figures["auc"], metrics)


def how_chosen(page: TrainingReport, found: SearchResult, threshold: float) -> None:
    winners = "; ".join(f"{recipe} in {count}" for recipe, count in Counter(found.winners).most_common())
    plain = ", with no rebalancing" if found.chosen.imbalance == "none" else ""
    page.section("The chosen model")
    page.covers(Topic.MODEL, Topic.MODEL_BUILDING, Topic.SPLITS, Topic.THRESHOLDS, Topic.IMBALANCE)
    page.text(
        f"{found.chosen}{plain}. It is fitted on all rows, calibrated on "
        f"cross-validated scores (Platt), and saved as model{SUFFIX}. It calls a risk of {threshold:.1%} or "
        "more high (Youden's threshold)."
    )
    page.text(
        f"The figures come from nested cross-validation. The whole search was repeated {len(found.winners)} "
        "times, each time without a part of the patients, and its winner scored that part. Of those "
        f"searches, the winner was {winners}."
    )


def has_rule(cohort: Cohort, rule: ClinicalRule) -> bool:
    return cohort.table.find(rule.column) is not None and bool(_by_rule(cohort, rule).any())


def _by_rule(cohort: Cohort, rule: ClinicalRule) -> Bools:
    keys = [value_key(cell) for cell in cohort.table.column(rule.column)]
    return np.isin(keys, [value_key(value) for value in rule.positive])


def against_rule(
    page: TrainingReport, cohort: Cohort, rule: ClinicalRule, positive: Bools
) -> dict[str, object]:
    """Add a table that compares the model with a clinical rule, and return its figures."""
    cells = cohort.table.column(rule.column)
    known, by_rule = np.isin(cells, list(count_values(cells))), _by_rule(cohort, rule)
    result: dict[str, object] = {"column": rule.column}
    rows = []
    for name, truth in (("sensitivity", True), ("specificity", False)):
        among = known & (cohort.event == truth)
        model, clinical = (share_estimate(calls == truth, among) for calls in (positive, by_rule))
        p = mcnemar(positive[among] == truth, by_rule[among] == truth)
        rows.append((MEASURES[name], model, clinical, show_p(p)))
        result[name] = {"model": model, "rule": clinical, "p": p}
    page.table(
        f"Against the rule that {rule.column} is {' or '.join(rule.positive)}, in the {known.sum():,} rows "
        "that record it.",
        ("Measure", "Model", "Rule", "McNemar's p"),
        rows,
    )
    return result


def leaderboard(page: TrainingReport, found: SearchResult, folds: Ints) -> list[dict[str, object]]:
    """Add a table of each model at the best settings of its grid, and return its entries."""
    event = page.cohort.event
    best: dict[ClassifierRecipe, ClassifierRecipe] = {}
    for recipe in sorted(found.scores, key=lambda r: (r != found.chosen, -auc(event, found.scores[r]))):
        best.setdefault(replace(recipe, settings=()), recipe)
    entries: list[dict[str, object]] = []
    rows, spreads = [], {}
    for recipe in best.values():
        score = found.scores[recipe]
        scaling = calibrate(event, score)
        risk = scaling.risk_of_score(score)
        confusion = Confusion.of(event, risk >= scaling.threshold)
        area = auc_estimate(event, score, page.cohort.bootstrap_groups)
        others = {name: getattr(confusion, name) for name in _AT_THRESHOLD} | {"brier": brier(event, risk)}
        areas = np.array([auc(event[folds == fold], score[folds == fold]) for fold in np.unique(folds)])
        areas = areas[~np.isnan(areas)]  # a group's fold may have one class
        variation = areas.std(ddof=1) / areas.mean() if len(areas) > 1 and areas.any() else None
        entry = {"model": recipe.model, "recipe": str(recipe), "auc": area}
        entries.append(entry | others | {"fold_aucs": areas, "variation": variation})
        rows.append((str(recipe), area, show(variation, ".1%"), *others.values()))
        spreads[str(recipe)] = areas
    page.section("Leaderboard")
    page.table(
        f"{folds.max() + 1}-fold cross-validation, with the chosen model first. These rows chose it, and "
        "each threshold, so the best figures are too high: quote the nested ones. Variation is the SD "
        "of the folds' AUCs over their mean.",
        ("Model", "AUC", "Variation", *list(MEASURES.values())[1:]),
        rows,
    )
    if spreads[str(found.chosen)].size:
        page.stability("AUC", spreads)
    return entries
