"""The report's section on outcomes: what the model said of each site, and how each threshold did."""

from collections import Counter
from dataclasses import asdict
from textwrap import fill

import numpy as np
from matplotlib.figure import Figure

from mdoc.datasets.manifest import LABELS, Label, refers
from mdoc.scoring.decision import Outcome
from mdoc.stats.intervals import Estimate, likelihood_ratio, mean_estimate, share_estimate
from mdoc.stats.metrics import Confusion, youden_threshold
from mdoc_training.report.checklists import Topic
from mdoc_training.report.imaging.study import HEAD_NAMES, Sites, Study
from mdoc_training.report.page import ReportPage, show
from mdoc_training.report.plots import COLOURS, new_figure


def add_outcomes(page: ReportPage, study: Study) -> dict[str, object]:
    page.section("Outcomes")
    page.covers(Topic.CROSS_TABLE, Topic.THRESHOLDS, Topic.PERFORMANCE)
    counts = Counter(zip((row.label for row in study.tested.rows), study.outcomes, strict=True))
    table = {
        label: {outcome: counts[label, outcome] for outcome in Outcome} for label in _labels(study.tested)
    }
    rows = [
        [label.text, sum(row.values()), *(f"{n} ({n / sum(row.values()):.0%})" for n in row.values())]
        for label, row in table.items()
    ]
    caption = f"What the model said of every site of the {study.test_name}. None is left out."
    page.table(caption, ["Label", "Sites", *Outcome], rows)
    if study.scored.rows:
        caption = "The score of each site by its label. Bars are the mean and its 95% interval."
        page.figure("scores", _score_plot(study), caption)
    return {
        "outcomes": table,
        "operating_points": _add_operating_points(page, study),
        "likelihood_ratios": _add_likelihood_ratios(page, study),
    }


def _add_likelihood_ratios(page: ReportPage, study: Study) -> dict[str, Estimate]:
    sites = study.tested
    if not sites.has_both_labels:
        return {}
    results = {
        "positive": ("Sent: refer or uncertain (LR+)", study.sent),
        "negative": ("Cleared: no_referral (LR\u2212)", study.cleared),
        "refer": ("refer alone", study.with_outcome(Outcome.REFER)),
        "uncertain": ("uncertain alone", study.with_outcome(Outcome.UNCERTAIN)),
    }
    truth, patients = sites.truth, study.patients(sites)
    ratios = {key: likelihood_ratio(got, truth, patients) for key, (_, got) in results.items()}
    page.table(
        "Likelihood ratios: a result multiplies the odds of being a case by its ratio.",
        ["Result", f"Of {truth.sum():,} cases", f"Of {(~truth).sum():,} others", "Ratio (95% interval)"],
        [[name, got[truth].sum(), got[~truth].sum(), ratios[key]] for key, (name, got) in results.items()],
    )
    return ratios


def _labels(sites: Sites) -> list[Label]:
    return [label for label in LABELS.values() if any(row.label == label for row in sites.rows)]


def _score_plot(study: Study) -> Figure:
    figure, axes = new_figure(xlabel="Score", size=(9.5, 3.4))
    sites, patients, jitter = study.scored, np.array(study.patients(study.scored)), np.random.default_rng(0)
    names = []
    for place, label in enumerate(_labels(sites)):
        among = np.array([row.label == label for row in sites.rows])
        heights = place - jitter.uniform(-0.08, 0.32, among.sum())
        axes.scatter(sites.score[among], heights, 20, COLOURS[refers(label)], alpha=0.6, linewidths=0)
        mean = mean_estimate(sites.score[among], patients[among])
        axes.plot([mean.low, mean.high], [place + 0.24] * 2, "|-", color="black", linewidth=1.2)
        axes.plot(mean.value, place + 0.24, "D", color="black", markersize=4)
        names.append(f"{fill(label.text, 22)}\n{among.sum()} sites")
    for (head, limits), colour in zip(study.thresholds.items(), ("black", *COLOURS[2:]), strict=False):
        low, high, name = limits.no_referral, limits.refer, HEAD_NAMES[head]
        axes.axvline(low, color=colour, linestyle="--", linewidth=1, label=f"{name}: clears below {low:.3f}")
        axes.axvline(
            high, color=colour, linestyle=":", linewidth=1.2, label=f"{name}: refers from {high:.3f}"
        )
        if limits.screening is not None:
            label_text = f"{name}: screening, from {limits.screening:.3f}"
            axes.axvline(limits.screening, color=colour, linestyle="-.", linewidth=1, label=label_text)
        if len(study.thresholds) == 1:
            axes.axvspan(low, high, color="#e69f00", alpha=0.14, linewidth=0, label="uncertain")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlim=(-0.02, 1.02), ylim=(len(names) - 0.5, -0.5))
    axes.grid(False, axis="y")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _add_operating_points(page: ReportPage, study: Study) -> dict[str, object]:
    sites, patients = study.scored, study.patients(study.scored)
    points = {
        "no_referral": (
            "The model's lower threshold",
            {h: t.no_referral for h, t in study.thresholds.items()},
        ),
        "refer": ("The model's upper threshold", {h: t.refer for h, t in study.thresholds.items()}),
    }
    folds = {head: study.cross_validated(study.heads[head]) for head in study.thresholds}
    if folds and all(f.has_both_labels for f in folds.values()):
        youden = {head: youden_threshold(f.truth, f.score) for head, f in folds.items()}
        points["youden"] = "Youden, from cross-validation", youden
    caption = f"Each threshold as a yes-or-no rule, on the {len(sites.rows)} sites that got a score."
    if sites.has_both_labels:
        name = f"Youden, from the {study.test_name} *"
        points["youden_in_hindsight"] = (
            name,
            dict.fromkeys(study.thresholds, youden_threshold(sites.truth, sites.score)),
        )
        caption += " * Chosen on the sites that it is tested on, as Mitbander et al. did, and so optimistic."
    results: dict[str, object] = {}
    rates, matrices = [], []
    for key, (name, thresholds) in points.items():
        positive = study.positive(thresholds)
        confusion = Confusion.of(sites.truth, positive)
        shares = {
            "sensitivity": share_estimate(positive, sites.truth, patients),
            "specificity": share_estimate(~positive, ~sites.truth, patients),
            "precision": share_estimate(sites.truth, positive, patients),
        }
        results[key] = {"thresholds": thresholds, **shares, "f1": confusion.f1, **asdict(confusion)}
        shown = ", ".join(f"{HEAD_NAMES[head]}\u00a0{value:.3f}" for head, value in thresholds.items())
        rates.append([name, shown, *(show(e, ".1%") for e in shares.values()), confusion.f1])
        matrices.append([name, *asdict(confusion).values()])
    page.table(caption, ["Rule", "Threshold", "Sensitivity", "Specificity", "Precision", "F1"], rates)
    columns = ["Rule", "True positives", "False negatives", "False positives", "True negatives"]
    page.table("The confusion matrix of each rule.", columns, matrices)
    return results
