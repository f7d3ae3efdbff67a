"""The 46 models of Adeoye et al. (2023) against a plain scikit-learn loop."""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from imblearn import FunctionSampler
from imblearn.over_sampling import ADASYN, SMOTENC
from imblearn.pipeline import make_pipeline
from joblib.externals.loky import get_reusable_executor
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.table import print_paragraph, print_table
from mdoc.stats.metrics import Bools, Floats, Ints, auc
from mdoc.tables import write_table
from mdoc_training.cohort.classify.classifiers import make_estimator
from mdoc_training.cohort.classify.plans import PRESETS, ClassifierRecipe
from mdoc_training.cohort.classify.search import CrossValidation
from mdoc_training.cohort.folds import assign_folds
from mdoc_training.cohort.opening import open_table
from mdoc_training.cohort.options import ColumnOptions
from mdoc_training.cohort.reading.loading import load_cohort
from mdoc_training.cohort.reading.patients import Cohort, Question
from mdoc_training.cohort.reading.synthetic import synthetic_cohort


def adasyn(features: Floats, event: Bools, widths: list[int]) -> tuple[Floats, Bools]:
    """Oversample, and turn each blend of a category's levels into the strongest. A number's width is 0."""
    features, event = ADASYN(random_state=0).fit_resample(features, event)
    start = 0
    for width in widths:
        block = features[:, start : start + max(width, 1)]
        start += block.shape[1]
        if width:
            block[:] = block > 0.5 if width == 1 else np.eye(width)[block.argmax(axis=1)]
    return features, event


def plain_scores(cohort: Cohort, recipe: ClassifierRecipe, folds: Ints) -> Floats:
    """Return the cross-validated scores of a scikit-learn pipeline that follows the recipe."""
    cohort = cohort.with_predictors(cohort.study.subsets.get(recipe.selection, cohort.names))
    levels = [len(predictor.levels) for predictor in cohort.predictors]
    runs = np.split(np.arange(len(levels)), np.flatnonzero(np.diff(np.array(levels) > 0)) + 1)

    def by_kind(numbers: object, encode: bool) -> ColumnTransformer:
        def encoder(run: Ints) -> object:
            known = [np.arange(levels[i], dtype=float) for i in run]
            return (
                OneHotEncoder(categories=known, drop="if_binary", sparse_output=False)
                if encode
                else "passthrough"
            )

        return ColumnTransformer(
            [(str(run[0]), encoder(run) if levels[run[0]] else numbers, run) for run in runs]
        )

    model = make_estimator(recipe.model, dict(recipe.settings), 0)
    steps = [by_kind(StandardScaler(), True)]
    if recipe.imbalance == "weights":
        model.set_params(class_weight="balanced")
    elif recipe.imbalance == "adasyn":
        steps.append(FunctionSampler(func=adasyn, kw_args={"widths": [1 if n == 2 else n for n in levels]}))
    else:
        smote = SMOTENC(np.flatnonzero(levels).tolist(), random_state=0)
        steps = [by_kind(StandardScaler(), False), smote, by_kind("passthrough", True)]
    method = "decision_function" if hasattr(model, "decision_function") else "predict_proba"
    pipeline = make_pipeline(*steps, model)
    scores = cross_val_predict(
        pipeline, cohort.values, cohort.event, cv=PredefinedSplit(folds), method=method, n_jobs=-1
    )
    return np.asarray(scores if scores.ndim == 1 else scores[:, 1])


def compare(cohort: Cohort, fold_count: int) -> None:
    folds = assign_folds(cohort, fold_count, 0)
    recipes = list(PRESETS["leukoplakia"].stages[0].recipes(ClassifierRecipe(), cohort.study))

    def ours() -> list[Floats]:
        validation = CrossValidation(cohort, folds, 0)
        validation.run((split, recipe) for split in validation.single for recipe in recipes)
        return [validation.scores(recipe) for recipe in recipes]

    def plain() -> list[Floats]:
        return [plain_scores(cohort, recipe, folds) for recipe in recipes]

    our_seconds, our_areas = measure(ours, cohort)
    plain_seconds, plain_areas = measure(plain, cohort)
    print_paragraph(
        f"The {len(recipes)} classifiers of `--preset leukoplakia`, in {fold_count}-fold cross-validation of "
        f"{len(cohort)} synthetic patients. The baseline puts a scikit-learn pipeline for each through "
        "`cross_val_predict`. Both use every core, and start their own workers."
    )
    figures = f"{plain_seconds / our_seconds:.1f}x", f"{np.abs(our_areas - plain_areas).max():.3f}"
    print_table(
        ("mDOC", "scikit-learn", "Speed-up", "Largest difference in AUC"),
        [(f"{our_seconds:.1f} s", f"{plain_seconds:.1f} s", *figures)],
    )


def measure(run: Callable[[], list[Floats]], cohort: Cohort) -> tuple[float, Floats]:
    """Return the seconds that the models' scores take, and each model's AUC."""
    start = time.perf_counter()
    scores = run()
    seconds = time.perf_counter() - start
    get_reusable_executor().shutdown()
    return seconds, np.array([auc(cohort.event, score) for score in scores])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, default=10)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        write_table(table := Path(folder, "716.csv"), *synthetic_cohort(716, 0))
        cohort = load_cohort(*open_table(table, ColumnOptions()), Question("cancer"), after_follow_up=True)
    compare(cohort, parser.parse_args().folds)


if __name__ == "__main__":
    main()
