"""Turn patients' cells into risks, refusals and cautions. `predict` and the calculator both use this."""

from dataclasses import dataclass, field

import numpy as np

from mdoc.errors import MdocError
from mdoc.stats.metrics import Floats
from mdoc.tables import Table
from mdoc_training.cohort.model.combinations import rows_with
from mdoc_training.cohort.model.trained import RARE, CohortModel
from mdoc_training.cohort.reading.columns import Predictor, read_values
from mdoc_training.cohort.reading.study import ColumnRule, StudyFile, value_key

NOT_KNOWN = "Not known"  # the calculator's word for an empty cell
_MOST_COMBINATIONS = 3  # that are named for one patient


@dataclass
class PatientRisk:
    """One patient's risks, or why there are none.

    The text of a refusal or a caution is written to follow the predictor's name.
    """

    values: Floats  # NaN where missing
    risks: Floats  # one for each of the model's `risk_names`
    refusals: dict[str, str] = field(default_factory=dict)  # by predictor
    too_empty: bool = False  # over half of the predictors are missing
    cautions: dict[str, str] = field(default_factory=dict)  # by predictor
    unseen: list[str] = field(default_factory=list)  # combinations of their values that training lacked
    bounds: Floats | None = None  # the lowest and the highest risks that their missing values allow

    @property
    def refused(self) -> bool:
        return bool(self.refusals) or self.too_empty


def show_risk(risk: float) -> str:
    """Return a risk as a percentage, but never as 0% or 100%."""
    if risk < 0.001:
        return "under 0.1%"
    return "over 99.9%" if risk > 0.999 else f"{risk:.1%}"


def assess(model: CohortModel, table: Table, study: StudyFile) -> list[PatientRisk]:
    """Return a result for each row of a table as the user wrote it. `study` has its recodings."""
    tidied = study.tidy(table)
    if lacking := [name for name in model.names if tidied.find(name) is None]:
        raise MdocError(
            f"{table.name} lacks the model's {'columns' if len(lacking) > 1 else 'column'} "
            f"{', '.join(lacking)}: add what is missing, or correct the headers"
        )
    values, bad_cells = read_values(_not_known_as_empty(model, tidied, study), model.predictors, study)
    complete = model.encoding.impute(values)
    patients = list(map(PatientRisk, values, model.risks(complete)))
    for cell in bad_cells:
        patients[cell.row].refusals[cell.predictor.name] = cell.cause
    for patient, gaps in zip(patients, np.isnan(values).mean(axis=1), strict=True):
        patient.too_empty = bool(gaps > 0.5) and not patient.refusals
    _add_cautions(model, patients, values, complete)
    rows = [row for row in np.flatnonzero(np.isnan(values).any(axis=1)) if not patients[row].refused]
    if rows:
        for row, bounds in zip(rows, _bounds(model, values[rows], complete[rows]), strict=True):
            patients[row].bounds = bounds
    return patients


def meaning_of_empty(study: StudyFile, name: str) -> str:
    """Return what the study recodes an empty cell in this column to, or "" if it stays missing."""
    return study.changes(study.rule_for(name)).get("", "")


def _not_known_as_empty(model: CohortModel, tidied: Table, study: StudyFile) -> Table:
    rules = {
        predictor.name: ColumnRule(recode={NOT_KNOWN: meaning_of_empty(study, predictor.name)})
        for predictor in model.predictors
        if value_key(NOT_KNOWN) not in map(value_key, predictor.levels)
    }
    return StudyFile(columns=rules).tidy(tidied)


def _add_cautions(model: CohortModel, patients: list[PatientRisk], values: Floats, complete: Floats) -> None:
    for i, predictor in enumerate(model.predictors):
        name, column = predictor.name, values[:, i]
        for row in np.flatnonzero(np.isnan(column)):
            patients[row].cautions[name] = (
                f"is missing, and was imputed as {predictor.show(complete[row, i])}"
            )
        for row in np.flatnonzero(
            np.isin(column, [predictor.levels.index(level) for level in predictor.rare])
        ):
            patients[row].cautions[name] = f"has a value that under {RARE} training patients had"
        if not predictor.levels:
            for row in np.flatnonzero((column < predictor.low) | (column > predictor.high)):
                patients[row].cautions[name] = f"is outside the training range, {predictor.span}"
    for combination in model.card.unseen:
        for row in np.flatnonzero(rows_with(combination, complete)):
            if len(patients[row].unseen) < _MOST_COMBINATIONS:
                parts = (_name_level(model.predictors[i], code, values[row, i]) for i, code in combination)
                patients[row].unseen.append(" with ".join(parts))


def _name_level(predictor: Predictor, code: int, given: float) -> str:
    text = f'{predictor.label or predictor.name} "{predictor.show(code)}"'
    return f"{text} (imputed)" if np.isnan(given) else text


def _bounds(model: CohortModel, values: Floats, complete: Floats) -> Floats:
    """Return each patient's lowest and highest risks over the values that their missing cells could have.

    Each missing value is tried alone, at every level or at a low and a high training value. Then all are set
    together to what lowered the risk most, and to what raised it most.
    """
    lowest, highest = complete.copy(), complete.copy()
    for i, predictor in enumerate(model.predictors):
        rows, usual = np.flatnonzero(np.isnan(values[:, i])), model.background[:, i]
        if not rows.size:
            continue
        tries = np.arange(len(predictor.levels)) if predictor.levels else np.array([usual.min(), usual.max()])
        trial, risks = complete[rows], []
        for value in tries:
            trial[:, i] = value
            risks.append(model.risks(trial)[:, model.explained_risk])
        lowest[rows, i], highest[rows, i] = tries[np.argmin(risks, axis=0)], tries[np.argmax(risks, axis=0)]
    ends = np.array([model.risks(rows) for rows in (lowest, complete, highest)])
    return np.stack([ends.min(axis=0), ends.max(axis=0)], axis=1)
