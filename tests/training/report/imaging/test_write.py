import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from mdoc.datasets.check import Audit
from mdoc.datasets.inspection import FileFacts
from mdoc.datasets.manifest import Dataset, DatasetProblem, Row
from mdoc.records.terms import Category
from mdoc.scoring.decision import Assessment, Outcome, Thresholds, decide
from mdoc.tables import read_table
from mdoc_training.report.imaging.study import Fold, HeadScores, OtherModel, RowPictures, Study
from mdoc_training.report.imaging.write import write_report
from tests.training.report.printing import assert_prints_whole

pytestmark = pytest.mark.slow
THRESHOLDS = Thresholds(no_referral=0.3, refer=0.6, screening=0.95)
PHOTO = Path("/secret/photo.jpg")


def row(number, refers, patient=None, site="lip", **more):
    label = Category.REFER_SUSPICIOUS if refers else Category.NO_REFERRAL
    return Row(number, f"secret{patient or number}", site, wl=PHOTO, label=label, **more)


def assessments(scores, head="wl"):
    fixed = {"reasons": (), "model": "m", "model_sha256": "", "simulated": False, "thresholds": THRESHOLDS}
    return {
        n: Assessment(
            outcome=Outcome.RETAKE if s is None else decide(s, THRESHOLDS)[0], score=s, head=head, **fixed
        )
        for n, s in scores.items()
    }


def study(rows, scores, heads=None):
    """`scores` has the rows under test, with None for a retake."""
    problems = (DatasetProblem((2,), "secret2 looks like secret3", is_error=False),)
    files = {PHOTO: FileFacts("", (8, 8), "", False)}
    audit = Audit(Dataset(PHOTO, tuple(rows)), problems, files, {r.patient: r.patient for r in rows})
    heads = heads or {"wl": HeadScores({n: s for n, s in scores.items() if s is not None})}
    grey = np.full((224, 224, 3), 128, np.uint8)
    return Study(
        "Run",
        audit,
        heads,
        assessments(scores, "fused" if "fused" in heads else "wl"),
        {"Dataset": PHOTO, "Seed": 0},
        lambda _: RowPictures(grey, grey, grey),
    )


def test_the_papers_holdout_gives_the_papers_figures(tmp_path):
    truth = np.repeat([1, 1, 0, 0], [31, 2, 6, 23])
    scores = dict(enumerate(np.repeat([0.9, 0.1, 0.7, 0.2], [31, 2, 6, 23]), 2))
    metrics = write_report(study([row(n, t) for n, t in enumerate(truth, 2)], scores), tmp_path)
    html = (tmp_path / "report.html").read_text()
    assert all(
        text in html for text in ("93.9%", "79.3%", "83.8%", ">0.89<", "31 of 33", "too few sites to confirm")
    )
    assert metrics == json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["auc"] == pytest.approx(roc_auc_score(truth, list(scores.values())))
    sent = 0.05 * 31 / 33, 0.95 * 6 / 29
    assert metrics["at_prevalence"]["ppv"] == pytest.approx(sent[0] / sum(sent))
    assert metrics["at_prevalence"]["npv"] == pytest.approx(1 / (1 + (0.05 * 2 / 33) / (0.95 * 23 / 29)))
    assert html.count("Wrongly cleared.") == 2
    ratios = metrics["likelihood_ratios"]
    assert (ratios["positive"], ratios["negative"]) == pytest.approx((31 / 33 / (6 / 29), 2 / 33 / (23 / 29)))
    needed = metrics["sample_size"]["sensitivity"]
    widths = [
        np.ptp(proportion_confint(n * 31 / 33, n, method="wilson")) for n in needed["needed"] - np.r_[0, 1]
    ]
    assert widths[0] <= 0.1 < widths[1]
    assert needed["more"] == needed["needed"] - 33


def test_a_site_takes_its_gravest_photo_and_no_site_leaves_the_denominator(tmp_path):
    sites = {
        (1, "a", True): [0.1, 0.9, None],
        (1, "b", True): [None],
        (2, "a", True): [0.4],
        (3, "a", True): [0.05],
        (4, "a", False): [0.1, None],
        (4, "b", False): [0.5],
        (4, "c", False): [0.7],
        (5, "a", False): [None, None],
    }
    photos = [(*site, score) for site, scores in sites.items() for score in scores]
    rows = [row(n, refers, patient, site) for n, (patient, site, refers, _) in enumerate(photos, 2)]
    metrics = write_report(study(rows, {n: photo[3] for n, photo in enumerate(photos, 2)}), tmp_path)
    assert metrics["outcomes"] == {
        label: dict.fromkeys(Outcome, 1) for label in ("no_referral", "refer_suspicious")
    }
    assert (metrics["sensitivity"], metrics["specificity"], metrics["wrongly_cleared"]) == (0.5, 0.25, 0.25)
    assert (metrics["sites"], metrics["scored_sites"], metrics["auc"]) == (8, 6, pytest.approx(4 / 9))
    by_patient = metrics["per_patient"]
    assert (by_patient["false_referrals"], by_patient["healthy_sent"]) == (2 / 5, 1 / 2)
    assert len(read_table(tmp_path / "scores.csv").records) == len(rows)


def others(n):
    return {"age": str(20 + n % 60), "sex": "fm"[n // 2 % 2], "village": "secret village"}


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    random = np.random.default_rng(0)
    anatomy = ["tongue", "<script>alert(1)</script>", "$x_$"]
    rows = [
        row(n, n % 2, 1 + n // 2, f"s{n}", anatomy=anatomy[n % 3], other_columns=others(n))
        for n in range(200)
    ]
    heads = {}
    for head, gap in ("wl", 1), ("af", 1), ("fused", 4):
        score = 1 / (1 + np.exp(-random.normal(size=200) - gap * (np.arange(200) % 2 - 0.5)))
        parts = [{n: score[n] for n in range(start, start + 40)} for start in range(0, 200, 40)]
        training = {n: score[n] for n in range(160)}
        folds = [Fold({n: s for n, s in training.items() if n not in part}, part) for part in parts[:4]]
        heads[head] = HeadScores(parts[4], training, folds)
    folder = tmp_path_factory.mktemp("report")
    simulated = {PHOTO: FileFacts("", (8, 8), "", True)}
    made = study(rows, heads["fused"].holdout, heads)
    other_models = [OtherModel("the branches alone", assessments(heads["wl"].holdout))]
    made = replace(
        made, audit=replace(made.audit, files=simulated), other_models=other_models, by=["Age, sex"]
    )
    return folder, write_report(made, folder), heads


def test_each_head_and_fold_has_its_own_auc(full):
    _, metrics, heads = full

    def expected(scores):
        return pytest.approx(roc_auc_score([n % 2 for n in scores], list(scores.values())))

    for head, scores in heads.items():
        assert metrics["heads"][head]["auc"] == expected(scores.holdout)
        assert metrics["heads"][head]["folds"]["validation_auc"] == [
            expected(f.validation) for f in scores.folds
        ]
    assert metrics["heads"]["wl"]["fused_gain"] == pytest.approx(
        metrics["auc"] - metrics["heads"]["wl"]["auc"]
    )
    tongue = {n: score for n, score in heads["fused"].holdout.items() if n % 3 == 0}
    assert metrics["subgroups"]["anatomy"]["tongue"]["auc"] == expected(tongue)
    assert metrics["simulated"]


def test_the_report_stands_alone_and_users_text_stays_text(full):
    html = (full[0] / "report.html").read_text()
    assert "<script" not in html
    assert "&lt;script&gt;" in html
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', html))
    figures = {path.stem: ElementTree.parse(path) for path in full[0].glob("figures/*.svg")}
    assert set(figures) == {"flow", "roc", "auc", "scores", "calibration", "decision-curve"}
    assert all("Simulated data" in path.read_text() for path in full[0].glob("figures/*.svg"))


def test_the_shareable_version_has_no_photo_id_or_path(full):
    assert all(text in (full[0] / "report.html").read_text() for text in ("secret", "image/jpeg"))
    for path in full[0] / "report-shareable.html", full[0] / "metrics.json", *full[0].glob("figures/*"):
        assert not re.search("secret|image/jpeg", path.read_text())


def test_a_model_that_clears_nothing_is_not_praised_for_its_sensitivity(tmp_path):
    metrics = write_report(study([row(2, False), row(3, True)], {2: 0.4, 3: 0.5}), tmp_path)
    assert metrics["sensitivity"] == 1
    assert any("cleared no site" in warning for warning in metrics["warnings"])


@pytest.mark.parametrize("scores", [{2: 0.1, 3: 0.7}, {2: None, 3: None}])
def test_healthy_volunteers_alone_or_only_retakes_give_a_report_without_an_auc(tmp_path, scores):
    metrics = write_report(study([row(2, False), row(3, False)], scores), tmp_path)
    assert (metrics["auc"], metrics["sensitivity"]) == (None, None)
    assert "There is no AUC" in (tmp_path / "report.html").read_text()


def test_free_text_that_only_one_patient_has_is_not_shared(tmp_path):
    rows = [row(n, n % 2, anatomy="tongue" if n else "secret lip") for n in range(4)]
    metrics = write_report(study(rows, dict.fromkeys(range(4), 0.5)), tmp_path)
    assert set(metrics["subgroups"]["anatomy"]) == {"tongue", "all others"}
    assert "secret" not in (tmp_path / "report-shareable.html").read_text()


def test_subgroups_come_from_the_columns_that_are_asked_for(full):
    _, metrics, heads = full
    assert list(metrics["subgroups"]) == ["anatomy", "age", "sex"]
    young = {n: score for n, score in heads["fused"].holdout.items() if 20 + n % 60 <= 36}
    found = metrics["subgroups"]["age"]["up to 36"]
    assert found["sites"] == len(young)
    assert found["auc"] == pytest.approx(roc_auc_score([n % 2 for n in young], list(young.values())))


def test_the_flow_accounts_for_everyone(full):
    assert {stage: counts["patients"] for stage, counts in full[1]["flow"].items()} == {
        "In the dataset": 100,
        "Training and cross-validation": 80,
        "Tested": 20,
    }


def test_the_report_prints_whole(full):
    assert_prints_whole(full[0] / "report.html")


def test_a_patient_is_flagged_by_any_site_and_referred_unseen_only_at_the_screening_threshold(tmp_path):
    exams = {
        (1, "", False): [0.1, 0.1],
        (2, "", False): [0.1, 0.7, 0.4],
        (3, "", False): [0.96, 0.5],
        (4, "", False): [0.1, None],
        (4, "later", True): [0.99],
        (5, "", True): [0.2],
    }
    photos = [(*exam, score) for exam, scores in exams.items() for score in scores]
    rows = [row(n, refers, who, f"s{n}", visit=visit) for n, (who, visit, refers, _) in enumerate(photos, 2)]
    found = write_report(study(rows, {n: photo[3] for n, photo in enumerate(photos, 2)}), tmp_path)
    expected = {
        "exams": 6,
        "auc": 6 / 8,
        "healthy_sent": 2 / 4,
        "healthy_cleared": 1 / 4,
        "healthy_referred": 1 / 4,
        "healthy_look_again": 1 / 4,
        "in_need_referred": 1 / 2,
        "in_need_cleared": 1 / 2,
        "ten_sites_referred": 1 - (8 / 9) ** 10,
        "ten_sites_questions": 10 * 3 / 9,
    }
    assert {key: found["per_patient"][key] for key in expected} == pytest.approx(expected)


def test_two_models_are_compared_site_by_site(tmp_path):
    rows = [row(2, True, 1), row(3, False), row(4, True, 1), row(5, True), row(6, False), row(7, False)]
    ours = {2: 0.9, 3: 0.1, 4: 0.2, 5: 0.8, 6: 0.1, 7: None}
    theirs = {2: 0.5, 3: 0.1, 4: 0.7, 5: 0.1, 6: 0.7, 7: 0.1}  # its top photo of the first site is the other
    made = replace(study(rows, ours), other_models=[OtherModel("old", assessments(theirs))])
    found = write_report(made, tmp_path)["against"]["old"]
    assert [found[key]["difference"] for key in ("auc", "sensitivity", "specificity")] == [0.5, 0.5, 0]
    low, high = found["specificity"]["difference_interval"]
    assert low < -0.5 < 0.5 < high
    listed = read_table(tmp_path / "disagreements.csv").column("row")
    assert listed == ["4", "5", "6", "2", "7"]
    write_report(study(rows, ours), tmp_path)
    assert not (tmp_path / "disagreements.csv").exists()


def test_an_earlier_reports_figures_go_and_the_users_own_stay(tmp_path):
    write_report(study([row(2, False), row(3, True)], {2: 0.1, 3: 0.7}), tmp_path)
    (tmp_path / "figures/mine.svg").write_bytes(
        (tmp_path / "figures/roc.svg").read_bytes() + b"<!-- edited -->"
    )
    write_report(study([row(2, False), row(3, False)], {2: 0.1, 3: 0.7}), tmp_path)
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"flow", "scores", "mine"}
