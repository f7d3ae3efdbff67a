"""Which classifiers a search tries, and in what stages. Each paper's comparison is a preset."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

from mdoc_training.cohort.classify.classifiers import CLASSIFIERS
from mdoc_training.cohort.classify.rebalance import IMBALANCES
from mdoc_training.cohort.classify.selection import SELECTIONS
from mdoc_training.cohort.model.encoding import IMPUTERS
from mdoc_training.cohort.reading.study import Setting, StudyFile, check_choices


@dataclass(frozen=True)
class ClassifierRecipe:
    """One way to make a classifier: the model, its settings, and how its training rows are prepared."""

    model: str = "xgboost"  # a quick one, which judges the stages that come before the choice of model
    imbalance: str = "none"
    imputer: str = "mean"
    selection: str = "all"
    settings: tuple[tuple[str, Setting], ...] = ()

    def __str__(self) -> str:
        settings = ", ".join(f"{name} {value}" for name, value in self.settings)
        title = CLASSIFIERS[self.model].title
        parts = [f"{title} ({settings})" if settings else title]
        if self.imbalance != "none":
            parts.append(IMBALANCES[self.imbalance])
        if self.imputer != "mean":
            parts.append(IMPUTERS[self.imputer])
        if self.selection != "all":
            parts.append(SELECTIONS.get(self.selection, f"{self.selection} set"))
        return ", ".join(parts)


@dataclass(frozen=True)
class Stage:
    """A step of a search, which tries every combination of its choices.

    Where it lists no choice, it takes that of the best recipe so far. With `tune`, it searches each model's
    grid as well.
    """

    model: tuple[str, ...] = ()
    imbalance: tuple[str, ...] = ()
    imputer: tuple[str, ...] = ()
    selection: tuple[str, ...] = ()
    tune: bool = False
    unweighted: tuple[str, ...] = ()  # models that are not tried with class weights

    def recipes(self, best: ClassifierRecipe, study: StudyFile) -> Iterator[ClassifierRecipe]:
        for model, imbalance, imputer, selection in product(
            self.model or [best.model],
            self.imbalance or [best.imbalance],
            self.imputer or [best.imputer],
            self.selection or [best.selection],
        ):
            if imbalance == "weights" and model in self.unweighted:
                continue
            grid = {name: v if self.tune else v[:1] for name, v in CLASSIFIERS[model].grid.items()}
            grid |= study.grid.get(model, {}) if self.model else {}
            for values in product(*grid.values()):
                yield ClassifierRecipe(
                    model, imbalance, imputer, selection, tuple(zip(grid, values, strict=True))
                )


@dataclass(frozen=True)
class Plan:
    """The stages of a search, and its number of folds."""

    stages: tuple[Stage, ...]
    folds: int = 5
    notes: tuple[str, ...] = ()

    def adjusted(self, choices: Mapping[str, Collection[str]], tune: bool, study: StudyFile) -> Self:
        """Return the plan with the user's choices in place of its own, less subsets that the study lacks."""
        selections = [*SELECTIONS, *study.subsets]
        known: dict[str, Collection[str]] = {
            "model": CLASSIFIERS,
            "imbalance": IMBALANCES,
            "imputer": IMPUTERS,
            "selection": selections,
        }
        for axis, names in choices.items():
            check_choices(axis, names, known[axis])
        stages, notes = [], []
        for stage in self.stages:
            changes = {
                axis: tuple(names) for axis, names in choices.items() if names and getattr(stage, axis)
            }
            for name in set(changes.get("selection", stage.selection)) - set(selections):
                notes.append(f'The study file has no subset "{name}", so the models on it were not tried.')
            stage = replace(stage, selection=tuple(name for name in stage.selection if name in selections))
            if "imbalance" in changes:
                stage = replace(stage, unweighted=())
            stages.append(replace(stage, tune=stage.tune or (tune and bool(stage.model)), **changes))
        return replace(self, stages=tuple(stages), notes=tuple(notes))


_NINE = ("logistic", "linear-svm", "rbf-svm", "forest", "tree", "boosting", "knn", "mlp", "lda")
PRESETS = {
    "default": Plan((Stage(("logistic", "forest", "xgboost"), ("none",), ("mean",), ("all",), tune=True),)),
    # Adeoye et al. 2023: (5 models x 3 ways to rebalance + 4 x 2) x 2 sets of predictors = 46.
    "leukoplakia": Plan(
        (Stage(_NINE, ("smote", "adasyn", "weights"), ("mean",), ("all", "reduced"), unweighted=_NINE[5:]),),
        10,
    ),
    # Li et al.
    "lichenoid": Plan((Stage(("sann", "ann", "forest"), ("smote",), ("mean",), ("all",)),), 10),
    # Gangil et al. 2022 settle one step at a time.
    "radiotherapy": Plan(
        (
            Stage(imputer=tuple(IMPUTERS)),
            Stage(imbalance=("random", "smote", "borderline", "svm-smote", "adasyn")),
            Stage(selection=("all", "boruta", "sffs")),
            Stage(model=("forest", "rbf-svm", "xgboost"), tune=True),
        )
    ),
}
