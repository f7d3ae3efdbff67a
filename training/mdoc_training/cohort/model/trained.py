"""A trained cohort model of any kind, and the card that describes it."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from mdoc.errors import MdocError
from mdoc.stats.metrics import Floats
from mdoc.tables import Table
from mdoc_training.cohort.model.calibrated import CalibratedClassifier
from mdoc_training.cohort.model.combinations import Combination, unseen_combinations
from mdoc_training.cohort.model.curves import SurvivalCurves, show_time
from mdoc_training.cohort.model.encoding import Encoding
from mdoc_training.cohort.model.shapley import make_background, shapley_values
from mdoc_training.cohort.reading.columns import Predictor, headers
from mdoc_training.cohort.reading.outcomes import competing_outcomes, find_outcome, time_columns
from mdoc_training.cohort.reading.patients import SYNTHETIC, Cohort, Question, is_synthetic
from mdoc_training.cohort.reading.study import StudyFile

RARE = 10  # a level is rare if fewer training patients had it
SYNTHETIC_WARNING = (
    "Synthetic data: no real patient is behind these figures, and the model is not for patients."
)


class ModelCard(BaseModel, frozen=True):
    """What a saved model says about itself. Format 1 lacks the fields after `horizons`."""

    outcome: str
    method: str
    trained_on: str
    synthetic: bool
    warnings: tuple[str, ...]
    validation: dict[str, str]  # filled in as the report measures the model
    study: StudyFile  # how the training table was read
    horizons: tuple[float, ...] = ()
    question: Question | None = None  # the outcome and time columns, for `validate`
    competing: bool = False  # the risks are cumulative incidences, which allow for competing events
    unseen: tuple[Combination, ...] = ()
    fingerprint: str = ""  # of the training table, so that `validate` can recognise it

    @property
    def meaning(self) -> str:
        """A sentence that says what the risk is of, and over what time."""
        if not self.horizons:
            period = find_outcome(self.study, self.question.outcome).period if self.question else ""
            when = period or "at any time that the training table covers: the model sets no time limit"
            return f"This is the risk of {self.outcome} {when}."
        start = self.study.start or "the start of follow-up"
        text = f"This is the risk of {self.outcome}, with time counted from {start}."
        if self.competing:
            return f"{text} It allows for competing events, such as death from another cause."
        return text if self.outcome == "death" else f"{text} It does not allow for competing events."


@dataclass(frozen=True)
class CohortModel:
    """All that is needed to give risks. `background` is the made-up patients that SHAP compares with."""

    card: ModelCard
    encoding: Encoding
    head: CalibratedClassifier | SurvivalCurves
    background: Floats

    @property
    def predictors(self) -> tuple[Predictor, ...]:
        return self.encoding.predictors

    @property
    def names(self) -> list[str]:
        return [predictor.name for predictor in self.predictors]

    @property
    def horizon_names(self) -> list[str]:
        return [show_time(time, self.card.study.unit) for time in self.card.horizons]

    @property
    def risk_names(self) -> list[str]:
        return [f"risk by {horizon}" for horizon in self.horizon_names] or ["risk"]

    @property
    def explained_risk(self) -> int:
        """The position in `risk_names` of the risk that SHAP explains: the middle horizon's."""
        return (len(self.risk_names) - 1) // 2

    def risks(self, values: Floats) -> Floats:
        """Return a row of risks for each patient, with a column for each of `risk_names`."""
        features = self.encoding.features(values)
        if isinstance(self.head, CalibratedClassifier):
            return self.head.risk(features)[:, None]
        return 1 - self.head.survival(features, np.array(self.card.horizons))

    def describe(self, values: Floats) -> list[str]:
        """Return "name: value" for each of one patient's predictors, and say which were imputed."""
        (complete,) = self.encoding.impute(values[None])
        return [
            f"{predictor.title}: {'missing, taken as ' if gap else ''}{predictor.show(value)}"
            for predictor, value, gap in zip(self.predictors, complete, np.isnan(values), strict=True)
        ]

    def refuse_if_synthetic(self, table: Table) -> None:
        """Raise MdocError if the model learned from synthetic patients, and the table's are real."""
        if self.card.synthetic and not is_synthetic(table):
            raise MdocError(
                f"this model was trained on synthetic data, so it is not for patients, and {table.name} has "
                f'no "{SYNTHETIC}" column that says "yes": train a model on real patients'
            )

    def explain(self, values: Floats) -> tuple[float, Floats]:
        """Return the typical risk, and each patient's SHAP values. A single patient gets more samples."""

        def risk(rows: Floats) -> Floats:
            return self.risks(rows)[:, self.explained_risk]

        rounds = 8 if len(values) == 1 and len(self.predictors) <= 100 else 1
        shares = shapley_values(risk, self.encoding.impute(values), self.background, rounds)
        return float(risk(self.background).mean()), shares


def make_model(
    cohort: Cohort,
    encoding: Encoding,
    head: CalibratedClassifier | SurvivalCurves,
    method: str,
    horizons: tuple[float, ...] = (),
) -> CohortModel:
    """Return a fitted model with its card. `cohort` is the training rows, which set its ranges."""
    values = cohort.values_of(encoding.predictors)
    known = np.where(np.isnan(values), encoding.typical, values)
    predictors = tuple(map(_as_trained, encoding.predictors, known.T))
    card = ModelCard(
        outcome=cohort.outcome,
        method=method,
        trained_on=cohort.summary,
        synthetic=cohort.synthetic,
        warnings=(SYNTHETIC_WARNING, *cohort.warnings) if cohort.synthetic else cohort.warnings,
        validation={},
        study=_rules_to_keep(cohort, predictors),
        horizons=horizons,
        question=replace(cohort.question, split=None),
        competing=bool(cohort.competing.any()),
        unseen=unseen_combinations(predictors, values),
    )
    background = make_background(encoding.impute(values))
    return CohortModel(card, replace(encoding, predictors=predictors), head, background)


def _rules_to_keep(cohort: Cohort, predictors: tuple[Predictor, ...]) -> StudyFile:
    """Return the rules for the predictors and outcome only. Other columns' recodings can name people."""
    study, question = cohort.study, cohort.question
    outcome = find_outcome(study, question.outcome)
    outcomes = {question.outcome: outcome} | competing_outcomes(cohort.table, study, outcome)
    used = [predictor.name for predictor in predictors]
    used += [column for each in outcomes.values() for column in (*each.columns, *(each.between or ()))]
    used += time_columns(cohort.table, question.time) if question.time else []
    return StudyFile(
        missing=study.missing,
        yes=study.yes,
        unit=study.unit,
        start=study.start,
        columns={
            name: study.columns[name] for name in sorted(headers(cohort.table, used) & study.columns.keys())
        },
        outcomes={name: each.model_copy(update={"leave_out": ()}) for name, each in outcomes.items()},
    )


def _as_trained(predictor: Predictor, column: Floats) -> Predictor:
    rare = tuple(level for code, level in enumerate(predictor.levels) if (column == code).sum() < RARE)
    return predictor.model_copy(
        update={"low": float(column.min()), "high": float(column.max()), "rare": rare}
    )
