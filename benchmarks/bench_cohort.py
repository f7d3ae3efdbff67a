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
    """Then each blend of a category's levels becomes the strongest. A number's width is 0."""
    features, event = ADASYN(random_state=0).fit_resample(features, event)
    start = 0
    for width in widths:
        block = features[:, start : (start := start + max(width, 1))]
        if width:
            block[:] = block > 0.5 if width == 1 else np.eye(width)[block.argmax(axis=1)]
    return features, event


def plain_scores(cohort: Cohort, recipe: ClassifierRecipe, folds: Ints, jobs: int | None) -> Floats:
    """A pipeline for the model, through cross_val_predict."""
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
        pipeline, cohort.values, cohort.event, cv=PredefinedSplit(folds), method=method, n_jobs=jobs
    )
    return np.asarray(scores if scores.ndim == 1 else scores[:, 1])


def compare(cohort: Cohort, fold_count: int) -> None:
    folds = assign_folds(cohort, fold_count, 0)
    recipes = list(PRESETS["leukoplakia"].stages[0].recipes(ClassifierRecipe(), cohort.study))

    def ours() -> list[Floats]:
        validation = CrossValidation(cohort, folds, 0)
        validation.run((split, recipe) for split in validation.single for recipe in recipes)
        return [validation.scores(recipe) for recipe in recipes]

    print(f"{len(recipes)} models, {fold_count} folds, {len(cohort)} rows; each side starts its own workers")
    results = []
    sides: dict[str, Callable[[], list[Floats]]] = {
        "mDOC": ours,
        "plain loop": lambda: [plain_scores(cohort, recipe, folds, None) for recipe in recipes],
        "plain loop, n_jobs=2": lambda: [plain_scores(cohort, recipe, folds, 2) for recipe in recipes],
    }
    for name, run in sides.items():
        start = time.perf_counter()
        scores = run()
        results.append(
            (time.perf_counter() - start, np.array([auc(cohort.event, score) for score in scores]))
        )
        get_reusable_executor().shutdown()
        (seconds, areas), (our_seconds, our_areas) = results[-1], results[0]
        gaps = np.abs(areas - our_areas)
        print(
            f"{name:22}{seconds:6.1f} s {seconds / our_seconds:5.1f}x   largest gap in AUC {gaps.max():.4f} "
            f"({recipes[gaps.argmax()]})",
            flush=True,
        )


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
