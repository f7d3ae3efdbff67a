"""The report's section on ranking: AUC by light, fold and split, and whether fusing helps."""

import numpy as np
from matplotlib.figure import Figure

from mdoc.scoring.decision import Head
from mdoc.stats.intervals import Estimate, auc_estimate, compare_aucs
from mdoc.stats.metrics import auc
from mdoc_training.report.checklists import Topic
from mdoc_training.report.imaging.study import HEAD_NAMES, Scores, Study
from mdoc_training.report.page import ReportPage, show, show_p, show_spread
from mdoc_training.report.plots import COLOURS, GREY, Scored, new_figure, roc_plot
from mdoc_training.report.significance import wilcoxon


def add_discrimination(page: ReportPage, study: Study) -> dict[str, object]:
    page.section("Discrimination")
    page.covers(Topic.PERFORMANCE)
    heads = [head for head in HEAD_NAMES if head in study.heads]
    tested = {head: study.sites(study.heads[head].holdout) for head in heads}
    aucs = {head: auc_estimate(s.truth, s.score, study.patients(s)) for head, s in tested.items()}
    trained = {head: _auc(study, study.heads[head].training) for head in heads}
    results: dict[Head, dict[str, object]] = {head: {"auc": aucs[head]} for head in heads}
    if study.main_head.folds:
        _add_folds(page, study, results)
    columns = ["Model", "Sites", f"AUC on the {study.test_name} (95% interval)"]
    rows = [[HEAD_NAMES[head], len(tested[head].rows), aucs[head]] for head in heads]
    if study.main_head.training:
        columns.append("AUC on its training sites")
        for head, row in zip(heads, rows, strict=True):
            row.append(trained[head])
            results[head]["training_auc"] = trained[head]
    page.table("The final models. A site's score is that of its highest-scoring photo.", columns, rows)
    if curves := {HEAD_NAMES[h]: Scored(s.truth, s.score) for h, s in tested.items() if s.has_both_labels}:
        points = {}
        if study.scored.has_both_labels:
            truth = study.scored.truth
            positive = study.positive({head: limits.no_referral for head, limits in study.thresholds.items()})
            points["The model's lower threshold"] = (positive[truth].mean(), 1 - positive[~truth].mean())
        page.figure("roc", roc_plot(curves, points), f"ROC curves on the {study.test_name}, by site.")
    if curves and (len(heads) > 1 or study.main_head.folds):
        page.figure("auc", _auc_plot(study, aucs, trained), "AUC of each model, with 95% intervals.")
    if "fused" in heads and len(heads) > 1:
        _add_comparison(page, study, results)
    return {"heads": results}


def _auc(study: Study, scores: Scores) -> float:
    sites = study.sites(scores)
    return auc(sites.truth, sites.score)


def _add_folds(page: ReportPage, study: Study, results: dict[Head, dict[str, object]]) -> None:
    rows = []
    for head, result in results.items():
        folds = study.heads[head].folds
        training = [_auc(study, fold.training) for fold in folds]
        validation = [_auc(study, fold.validation) for fold in folds]
        p, lowest = wilcoxon(training, validation)
        result["folds"] = {"training_auc": training, "validation_auc": validation, "p": p, "lowest_p": lowest}
        spreads = show_spread(training), show_spread(validation)
        rows.append([HEAD_NAMES[head], *spreads, ", ".join(map(show, validation)), show_p(p), show_p(lowest)])
    count = len(study.main_head.folds)
    caption = (
        f"AUC in {count}-fold cross-validation, as mean \u00b1 standard deviation, with the two-sided "
        "Wilcoxon signed-rank test of training against validation."
    )
    if lowest > 0.05:
        caption += f" With {count} folds it cannot reach 0.05, so it is no evidence against overfitting."
    page.table(caption, ["Model", "Training", "Validation", "Each fold", "p", "Lowest possible p"], rows)


def _add_comparison(page: ReportPage, study: Study, results: dict[Head, dict[str, object]]) -> None:
    rows = []
    fused = study.heads["fused"].holdout
    for head in (head for head in results if head != "fused"):
        branch = study.heads[head].holdout
        both = [row for row in study.audit.dataset.rows if row.number in fused and row.number in branch]
        first, second = (
            study.sites({row.number: scores[row.number] for row in both}) for scores in (fused, branch)
        )
        gain, p = compare_aucs(first.truth, first.score, second.score, study.patients(first))
        results[head]["fused_gain"], results[head]["fused_gain_p"] = gain, p
        rows.append([f"Fused minus {HEAD_NAMES[head]}", len(first.rows), show(gain, "+.3f"), show_p(p)])
    caption = "Does fusing help? A paired bootstrap over patients, on the sites that both models scored."
    page.table(caption, ["Comparison", "Sites", "Difference in AUC (95% interval)", "p"], rows)


def _auc_plot(study: Study, aucs: dict[Head, Estimate], trained: dict[Head, float]) -> Figure:
    figure, axes = new_figure(ylabel="AUC")
    places = np.arange(len(aucs), dtype=float)
    if study.main_head.training:
        axes.plot(places - 0.2, list(trained.values()), "s", color=GREY, fillstyle="none", label="Training")
    folds = [
        (i, _auc(study, fold.validation)) for i, head in enumerate(aucs) for fold in study.heads[head].folds
    ]
    if folds:
        axes.plot(*np.transpose(folds), "x", color=GREY, label="Validation folds")
        places += 0.2
    axes.vlines(places, [e.low for e in aucs.values()], [e.high for e in aucs.values()], color=COLOURS[0])
    axes.plot(places, [e.value for e in aucs.values()], "o", label=study.test_name.capitalize())
    axes.axhline(0.5, color=GREY, linestyle=":", linewidth=1)
    axes.set_xticks(range(len(aucs)), [HEAD_NAMES[head] for head in aucs])
    axes.set(xlim=(-0.6, len(aucs) - 0.4), ylim=(axes.get_ylim()[0] - 0.1, 1.02))
    axes.legend(loc="lower center", ncols=3, columnspacing=0.8, handletextpad=0.1)
    return figure
