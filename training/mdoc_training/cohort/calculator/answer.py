"""What the calculator shows: the fields of its form, and one patient's result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdoc.stats.metrics import Floats
from mdoc.tables import Table, TableRow
from mdoc_training.cohort.model.curves import SurvivalCurves
from mdoc_training.cohort.model.trained import CohortModel
from mdoc_training.cohort.predict.patients import NOT_KNOWN, PatientRisk, assess, meaning_of_empty
from mdoc_training.cohort.reading.columns import Predictor
from mdoc_training.cohort.reading.outcomes import PER_YEAR
from mdoc_training.cohort.reading.study import value_key

_FACTORS = 8  # that are shown


@dataclass(frozen=True)
class FormField:
    """The form's input for one predictor."""

    predictor: Predictor
    options: dict[str, str]  # of a category: what the form sends, and what it shows
    words: list[str]  # that a number takes besides numbers, such as ">50"


@dataclass(frozen=True)
class RiskChart:
    """Risk over time, with both axes running from 0 to 1."""

    patient: list[tuple[float, float]]
    typical: list[tuple[float, float]]
    ticks: list[tuple[float, str]]
    label: str


@dataclass(frozen=True)
class Explanation:
    """What the result page shows below the risks."""

    typical: float  # risk
    factors: list[tuple[str, float]]  # each predictor's part, in percentage points, largest first
    chart: RiskChart | None


def form_fields(model: CohortModel) -> list[FormField]:
    """Return a field for each predictor.

    The form's values are recoded like a table's cells. So a level that the study would recode to something
    else is sent in a spelling that is recoded to that level.
    """
    study, fields = model.card.study, []
    for predictor in model.predictors:
        rule = study.rule_for(predictor.name)
        changes, if_empty = study.changes(rule), meaning_of_empty(study, predictor.name)
        options = {"": f"{NOT_KNOWN} ({if_empty})" if if_empty else NOT_KNOWN}
        for level in predictor.levels:
            spellings = [old for old, new in changes.items() if value_key(new) == value_key(level)]
            is_recoded = value_key(level) in changes and bool(spellings)
            options[max(spellings, key=len) if is_recoded else level] = level
        fields.append(
            FormField(predictor, options if predictor.levels else {}, list(filter(None, rule.recode)))
        )
    return fields


def assess_form(model: CohortModel, typed: Sequence[str]) -> PatientRisk:
    """Return the risk for what was typed, by reading it as a table of one row."""
    table = Table("the form", tuple(model.names), (TableRow(1, tuple(typed)),))
    return assess(model, table, model.card.study)[0]


def explain(model: CohortModel, values: Floats) -> Explanation:
    typical, (shares,) = model.explain(values[None])
    labels = model.describe(values)
    factors = [(labels[i], 100 * shares[i]) for i in np.argsort(-np.abs(shares))[:_FACTORS]]
    return Explanation(
        typical,
        factors,
        _chart(model, model.head, values) if isinstance(model.head, SurvivalCurves) else None,
    )


def _chart(model: CohortModel, curves: SurvivalCurves, values: Floats) -> RiskChart:
    across, unit = np.linspace(0, 1, 200), model.card.study.unit
    features = model.encoding.features(np.vstack([values, model.background]))
    risks = 1 - curves.survival(features, across * curves.last)
    in_years = unit is not None and curves.last >= 3 * PER_YEAR[unit]
    end = curves.last / PER_YEAR[unit] if unit and in_years else curves.last
    power = 10 ** np.floor(np.log10(end / 8))
    step = next(power * factor for factor in (1, 2, 5, 10) if end / (power * factor) <= 8)
    return RiskChart(
        list(zip(across.tolist(), risks[0].tolist(), strict=True)),
        list(zip(across.tolist(), risks[1:].mean(axis=0).tolist(), strict=True)),
        [(tick / end, f"{tick:g}") for tick in np.arange(0, end * 1.000001, step).tolist()],
        "Years" if in_years else (unit or "time").capitalize(),
    )
