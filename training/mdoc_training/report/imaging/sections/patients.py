"""The report's section by patient. One false alarm among a patient's photos is enough to send them."""

from dataclasses import astuple

import numpy as np

from mdoc.stats.intervals import Estimate, auc_estimate, mean_estimate, share_estimate
from mdoc_training.report.checklists import Topic
from mdoc_training.report.imaging.study import Study
from mdoc_training.report.page import ReportPage, show

_SITES_IN_AN_EXAM = 10


def add_patients(page: ReportPage, study: Study) -> dict[str, object]:
    page.section("By patient")
    page.covers(Topic.PERFORMANCE)
    exams = study.exams
    page.text(
        f"{len(exams.truth)} patients, counting each visit apart, with "
        f"{len(study.tested.rows) / len(exams.truth):.1f} sites each on average. The more sites an exam has, "
        "the more healthy patients get a false alarm."
    )
    return {"per_patient": {"exams": len(exams.truth), **_model_alone(page, study), **_advice(page, study)}}


def _model_alone(page: ReportPage, study: Study) -> dict[str, object]:
    """Add the table of results if the model alone decided who is sent."""
    exams, sites = study.exams, study.tested
    truth, patients = exams.truth, exams.patients
    sent, cleared = exams.count(study.sent) > 0, exams.count(~study.cleared) == 0
    score = exams.highest(sites.score)
    scored = np.isfinite(score)
    auc = auc_estimate(truth[scored], score[scored], patients[scored])
    shares = {
        "in_need_sent": ("Patients with a site to refer who are sent (sensitivity)", sent, truth),
        "in_need_cleared": ("Patients with a site to refer who are cleared at every site", cleared, truth),
        "healthy_cleared": ("Other patients who are cleared at every site (specificity)", cleared, ~truth),
        "healthy_sent": ("Other patients who are sent", sent, ~truth),
    }
    found = {key: share_estimate(hit, among, patients) for key, (_, hit, among) in shares.items()}
    needless = mean_estimate(exams.count(study.sent & ~sites.truth), patients)
    page.table(
        'If the model alone decided, and one site with "refer" or "uncertain" sent the patient.',
        ["Measure", "Patients", "Result (95% interval)"],
        [
            ["AUC of each patient's highest score", scored.sum(), auc],
            *([name, among.sum(), show(found[key], ".1%")] for key, (name, _, among) in shares.items()),
            ["Sites sent without need, for each patient", len(truth), needless],
        ],
    )
    return {"auc": auc, **found, "false_referrals": needless}


def _advice(page: ReportPage, study: Study) -> dict[str, object]:
    """Add the table of what the app would advise if the clinician saw every site as normal."""
    exams, sites = study.exams, study.tested
    questions = study.sent & ~study.reach_screening
    referred = exams.count(study.reach_screening) > 0
    advice = {
        "referred": ("Referred", referred),
        "look_again": ("Not referred, but asked to look again", ~referred & (exams.count(questions) > 0)),
        "not_flagged": ("Neither: cleared, or asked for a retake", exams.count(study.sent) == 0),
    }
    sides = {"healthy": ~exams.truth, "in_need": exams.truth}
    found = {
        f"{side}_{key}": share_estimate(got, among, exams.patients)
        for key, (_, got) in advice.items()
        for side, among in sides.items()
    }
    caption = (
        "If the clinician saw every site as normal. The app then refers only a score that reaches the "
        "screening threshold, and asks the clinician to look again at any other doubtful site."
    )
    if any(limits.screening is None for limits in study.thresholds.values()):
        caption += " This model has no screening threshold."
    page.table(
        caption,
        [
            "Advice",
            f"Of {(~exams.truth).sum()} with nothing to refer",
            f"Of {exams.truth.sum()} with a lesion",
        ],
        [[name, *(show(found[f"{s}_{key}"], ".1%") for s in sides)] for key, (name, _) in advice.items()],
    )
    if sites.truth.all():
        return dict(found)
    each_referred, each_asked = (
        np.array(astuple(share_estimate(got, ~sites.truth, study.patients(sites))))
        for got in (study.reach_screening, questions)
    )
    whole_referred = Estimate(*(1 - (1 - each_referred) ** _SITES_IN_AN_EXAM).tolist())
    whole_asked = Estimate(*(_SITES_IN_AN_EXAM * each_asked).tolist())
    page.text(
        f"Projected to healthy exams of {_SITES_IN_AN_EXAM} sites, as if sites erred independently: "
        f"{whole_referred:.1%} would be referred, and each would bring {whole_asked:.1f} requests to look "
        "again."
    )
    return {**found, "ten_sites_referred": whole_referred, "ten_sites_questions": whole_asked}
