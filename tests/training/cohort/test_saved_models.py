import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest
from sklearn.metrics import roc_auc_score

from mdoc.errors import MdocError
from mdoc.tables import read_numbers, read_table
from mdoc_training.cohort.classify.classifiers import CLASSIFIERS
from mdoc_training.cohort.classify.plans import ClassifierRecipe, Stage
from mdoc_training.cohort.classify.search import Fitter
from mdoc_training.cohort.model.calibrated import CalibratedClassifier
from mdoc_training.cohort.model.file import holds_patients, load_model, save_model
from mdoc_training.cohort.model.trained import make_model
from mdoc_training.cohort.survival.incidence import observed_risk
from mdoc_training.cohort.survival.measures import concordance
from mdoc_training.cohort.survival.models import TITLES, Candidate, fit_curves
from tests.training.cohort.tables import FIXTURES, clinic, load, save, synthetic

pytestmark = pytest.mark.slow


def classifier(name, imputer="mean", count=500):
    columns = clinic(count, effect=1.5)
    columns["noise"][::10] = [""] * (count // 10)
    cohort = load(columns)
    (recipe,) = Stage((name,), ("weights",), (imputer,)).recipes(ClassifierRecipe(), cohort.study)
    encoding, estimator = Fitter(cohort, 0).fit(recipe)
    return make_model(cohort, encoding, CalibratedClassifier(estimator, 1, 0, 0.5), name)


def reopened(model, folder):
    save_model(model, folder / "model.mdoc-cohort")
    return load_model(folder)


@pytest.mark.parametrize(
    ("name", "imputer"), [*((name, "mean") for name in CLASSIFIERS), ("lda", "knn"), ("lda", "mice")]
)
def test_each_classifier_learns_and_gives_the_same_risks_once_saved(tmp_path, name, imputer):
    model, unseen = classifier(name, imputer), load(clinic(seed=1, effect=1.5))
    unseen.values[::7, 3] = np.nan
    assert roc_auc_score(unseen.event, model.risks(unseen.values)) > 0.75
    np.testing.assert_allclose(
        reopened(model, tmp_path).risks(unseen.values), model.risks(unseen.values), atol=1e-5
    )
    assert holds_patients(model) == (name in ("knn", "rbf-svm") or imputer == "knn")


@pytest.mark.parametrize("kind", TITLES)
def test_each_survival_model_learns_and_gives_the_same_curves_once_saved(tmp_path, kind):
    cohort, unseen = load(clinic(900), "months"), load(clinic(900, seed=1), "months")
    model = make_model(cohort, *fit_curves(Candidate(kind), cohort, 0), kind, (0, 36, 60, 100))
    risks = model.risks(unseen.values)
    assert concordance(unseen.time, unseen.event, risks[:, 2]) > 0.7
    assert (np.diff(risks) >= 0).all()
    observed = observed_risk(cohort.time, cohort.event, cohort.competing, np.array(model.card.horizons))[0]
    np.testing.assert_allclose(model.risks(cohort.values).mean(axis=0), observed, atol=0.06)
    np.testing.assert_allclose(reopened(model, tmp_path).risks(unseen.values), risks, atol=1e-5)
    with pytest.raises(ValueError, match="beyond"):
        model.head.survival(model.encoding.features(unseen.values), np.array([500]))


@pytest.mark.parametrize("name", ["classifier", "boosted", "survival", "nomogram"])
def test_format_1_opens_and_gives_the_risks_that_it_gave(name):
    model = load_model(FIXTURES / f"{name}.mdoc-cohort")
    assert model.card.synthetic
    typical = model.risks(np.full((1, len(model.predictors)), np.nan))[0]
    np.testing.assert_allclose(typical, json.loads((FIXTURES / "risks.json").read_text())[name], atol=1e-5)


@pytest.mark.parametrize("name", ["linear", "competing"])
def test_format_2_opens_whole_and_gives_the_risks_that_it_gave(name):
    model = load_model(FIXTURES / f"format-2/{name}.mdoc-cohort")
    typical = model.risks(np.full((1, len(model.predictors)), np.nan))[0]
    np.testing.assert_allclose(
        typical, json.loads((FIXTURES / "format-2/risks.json").read_text())[name], atol=1e-5
    )
    assert (model.predictors[0].title, model.card.question.outcome) == ("Age (years)", "cancer")
    assert (model.card.competing, bool(model.card.unseen)) == (name == "competing", True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "newer mDOC"),
        ({"head": [2, 1, 0.5]}, "does not give the risks"),
        ({"scale": []}, "damaged"),
        ({"known_answer": [[0.1], [0.2]]}, "damaged"),
    ],
)
def test_a_newer_or_changed_file_is_refused(tmp_path, change, message):
    with (
        zipfile.ZipFile(FIXTURES / "boosted.mdoc-cohort") as old,
        zipfile.ZipFile(tmp_path / "m", "w") as new,
    ):
        new.writestr("xgboost.json", old.read("xgboost.json"))
        new.writestr("manifest.json", json.dumps(json.loads(old.read("manifest.json")) | change))
    with pytest.raises(MdocError, match=message):
        load_model(tmp_path / "m")


def test_a_table_in_the_models_place_is_refused(tmp_path):
    with pytest.raises(MdocError, match="not a cohort model"):
        load_model(save(tmp_path / "t.csv", clinic()))


def test_a_tree_with_a_broken_link_is_refused(tmp_path):
    model = classifier("tree")
    save_model(model, tmp_path / "good")
    model.head.estimator.tree_.children_left[0] = 10_000
    import skops.io

    with zipfile.ZipFile(tmp_path / "good") as old, zipfile.ZipFile(tmp_path / "bad", "w") as new:
        new.writestr("manifest.json", old.read("manifest.json"))
        new.writestr("fitted.skops", skops.io.dumps({"estimator": model.head.estimator}))
    with pytest.raises(MdocError, match="broken link"):
        load_model(tmp_path / "bad")


def test_predict_gives_every_row_back_with_its_risk_or_a_reason(tmp_path, cohort_command):
    model = reopened(classifier("logistic"), tmp_path)
    new = {
        "Site": ["TONGUE", "lip", "gum", "gum", "gum", ""],
        "age": [70, 70, "old", 95, "", ""],
        "red": ["Y"] * 6,
    }
    new |= {"noise": [0, 0, 0, 0, 0, ""], "risk": ["=1+1"] * 6}
    printed = cohort_command(
        "predict", tmp_path, save(tmp_path / "new.csv", new), "--out", tmp_path / "out.csv", status=1
    )
    table = read_table(tmp_path / "out.csv")
    risks, notes = read_numbers(table, "new_risk"), table.column("new_risk_notes")
    assert risks[0] == pytest.approx(model.risks(np.array([[70, 1, 2, 0]])).item(), abs=1e-6)
    assert [risk is None for risk in risks] == [False, True, True, False, False, True]
    for note, words in zip(
        notes[1:], ["not seen", "not a number", "outside the training range", "imputed", "half"], strict=True
    ):
        assert words in note
    assert 'row 3: site "lip"' in printed.err
    assert table.column("Site") == new["Site"]
    assert ",=1+1" not in (tmp_path / "out.csv").read_text()
    del new["age"]
    assert (
        "lacks the model's column age"
        in cohort_command("predict", tmp_path, save(tmp_path / "new.csv", new), status=1).err
    )


def test_a_workbook_gets_its_numbers_back_as_numbers(tmp_path, cohort_command):
    new = synthetic(3) | {"age": [61, 47.5, 70], "code": ["007", "1.250", "1.251"]}
    arguments = FIXTURES / "nomogram.mdoc-cohort", save(tmp_path / "t.csv", new), "--out", tmp_path / "r.xlsx"
    cohort_command("predict", *arguments)
    sheet = openpyxl.load_workbook(tmp_path / "r.xlsx").active
    written = {name: cells for name, *cells in zip(*sheet.values, strict=True)}
    assert (written["age"], written["code"]) == (new["age"], new["code"])


def test_a_model_carries_no_recoding_of_other_columns():
    rules = {"surgeon": {"recode": {"a name": "A"}}, "site": {"recode": {"gingiva": "gum"}}}
    cohort = load(clinic() | {"surgeon": ["a name"] * 300}, "months", columns=rules)
    assert list(make_model(cohort, *fit_curves(Candidate("cox"), cohort, 0), "").card.study.columns) == [
        "site"
    ]


def test_a_synthetic_model_refuses_other_patients(tmp_path, cohort_command):
    columns = synthetic(20)
    del columns["synthetic"]
    printed = cohort_command(
        "predict", FIXTURES / "nomogram.mdoc-cohort", save(tmp_path / "t.csv", columns), status=1
    )
    assert "not for patients" in printed.err
    assert not printed.out


def test_a_model_without_a_skops_part_predicts_without_loading_torch(tmp_path):
    code = """
import sys
import mdoc_training.cohort.calculator
from mdoc.cli import main
assert not any(main(["cohort", "predict", model, sys.argv[1]]) for model in sys.argv[2:])
assert "torch" not in sys.modules
"""
    models = [FIXTURES / f"{name}.mdoc-cohort" for name in ("boosted", "survival")]
    printed = subprocess.check_output(
        [sys.executable, "-c", code, save(tmp_path / "s.csv", synthetic(20)), *models], text=True
    )
    assert printed.count("synthetic model: not for patients") == 40
    assert "risk_by_5_years" in printed


def test_a_study_file_for_new_patients_adds_to_the_models_own_rules(tmp_path, cohort_command):
    rules = {"site": {"recode": {"gingiva": "gum", "3": "tongue", "4": "gum"}}, "age": {"recode": {"99": 90}}}
    cohort = load(clinic(), "months", columns=rules, missing=["999"], yes=["ja"])
    model = make_model(cohort, *fit_curves(Candidate("cox"), cohort, 0), "", (60,))
    save_model(model, tmp_path / "model.mdoc-cohort")
    (tmp_path / "s.toml").write_text(
        '[columns]\nSITE = { source = "Ort", recode = { 3 = "cheek" }, missing = ["4"] }\nnoice = {}'
    )
    new = {"Ort": ["gingiva", 3, 4], "age": [99, 999, 50], "red": ["ja", "no", "no"], "noise": [0] * 3}
    printed = cohort_command(
        "predict", tmp_path, save(tmp_path / "t.csv", new), "--study", tmp_path / "s.toml"
    )
    meant = np.array([[90, 1, 1, 0], [np.nan, 0, 0, 0], [50, 0, np.nan, 0]])
    risks = read_numbers(read_table(printed.out.encode()), "risk_by_time_60")
    np.testing.assert_allclose(risks, model.risks(meant)[:, 0], atol=1e-6)
    assert 'rules for "noice"' in printed.err
