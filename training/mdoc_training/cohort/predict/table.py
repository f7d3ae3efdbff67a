"""Apply a model to a table: every row comes back, with its risks or the reason why it has none."""

import re
from dataclasses import dataclass

from mdoc.tables import Table, TableRow, csv_bytes, extend_workbook, xlsx_bytes
from mdoc_training.cohort.model.calibrated import CalibratedClassifier
from mdoc_training.cohort.model.trained import SYNTHETIC_WARNING, CohortModel
from mdoc_training.cohort.predict.patients import PatientRisk, assess, show_risk
from mdoc_training.cohort.reading.patients import skipped_notes
from mdoc_training.cohort.reading.study import StudyFile

_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")  # as a CSV file may write them


@dataclass(frozen=True)
class Prediction:
    """The user's table, and the columns that are added to it."""

    source: bytes
    table: Table
    columns: list[str]
    cells: dict[TableRow, list[object]]  # the added cells of each patient's row, and of each footnote
    refused: list[str]  # a message for each row that got no risk
    summary: str
    warnings: tuple[str, ...]  # the model's
    notes: list[str]  # on the parts of the file that were skipped

    @property
    def from_workbook(self) -> bool:
        return bool(self.table.records[0].sheet)

    def as_xlsx(self) -> bytes:
        """Return a workbook. If the user's file was one, it keeps its sheets and gains the new columns."""
        if not self.from_workbook:
            columns, rows = self._flat()
            return xlsx_bytes(columns, [list(map(_as_number, row)) for row in rows])
        added = dict.fromkeys(self.table.headers, self.columns) | self.cells
        return extend_workbook(self.source, added, [self.summary, *self.warnings, *self.notes])

    def as_csv(self) -> bytes:
        return csv_bytes(*self._flat())

    def _flat(self) -> tuple[list[str], list[list[object]]]:
        """Return the headers and rows of one table. If sheets were stacked, a column names each row's."""
        width, stacked = len(self.table.columns), len(self.table.headers) > 1
        rows: list[list[object]] = []
        for record, cells in self.cells.items():
            own = (
                record.cells
                if len(record.cells) == width
                else (" ".join(filter(None, record.cells)), *[""] * (width - 1))
            )
            rows.append([*own, record.sheet, *cells] if stacked else [*own, *cells])
        sheet = _unused_names(self.table, ["sheet"]) if stacked else []
        return [*self.table.columns, *sheet, *self.columns], rows


def predict_table(
    model: CohortModel, source: bytes, name: str, own: StudyFile, sheet: str | None
) -> Prediction:
    """Give risks to the rows of the file `source`. The table's `own` study adds to the model's rules."""
    trained = model.card.study
    study = own.laid_over(trained).model_copy(
        update={"sheet": sheet or own.sheet, "yes": trained.yes + own.yes}
    )
    table = study.open(source, name, tuple(model.names))
    model.refuse_if_synthetic(table)
    patients = dict(zip(table.records, assess(model, table, study), strict=True))
    columns = [risk.replace(" ", "_") for risk in model.risk_names]
    columns += (
        ["risk_group", "risk_notes"] if isinstance(model.head, CalibratedClassifier) else ["risk_notes"]
    )
    no_risks: list[object] = [None] * (len(columns) - 1)
    # The model's warnings stand in every row, since rows get sorted, filtered and copied.
    warnings = [
        "synthetic model: not for patients" if text == SYNTHETIC_WARNING else text
        for text in model.card.warnings
    ]
    cells, refused = {}, []
    for record, patient in patients.items():
        if patient.refused:
            reasons = [f"{name} {cause}" for name, cause in patient.refusals.items()]
            reason = "; ".join(reasons) or "over half of the predictors are missing"
            refused.append(f"{table.where(record)}: {reason}")
            cells[record] = [*no_risks, f"no risk: {reason}"]
        else:
            cells[record] = [*_risk_cells(model, patient), "; ".join(_cautions(model, patient) + warnings)]
    cells |= {record: [*no_risks, "no risk: read as a footnote"] for record in table.footnotes}
    marked = sum(
        bool(patient.cautions or patient.unseen) for patient in patients.values() if not patient.refused
    )
    columns = _unused_names(table, columns)
    summary = (
        f"{len(patients) - len(refused):,} of {len(patients):,} rows got a risk of {model.card.outcome}; "
        f"{marked:,} of them have a caution in {columns[-1]}."
    )
    unused = [
        f'The study file has rules for "{name}", which {table.name} lacks.'
        for name in own.absent_columns(table)
    ]
    return Prediction(
        source, table, columns, cells, refused, summary, model.card.warnings, skipped_notes(table) + unused
    )


def _risk_cells(model: CohortModel, patient: PatientRisk) -> list[object]:
    risks: list[object] = patient.risks.round(6).tolist()
    if isinstance(model.head, CalibratedClassifier):
        risks.append("high" if patient.risks[0] >= model.head.threshold else "low")
    return risks


def _cautions(model: CohortModel, patient: PatientRisk) -> list[str]:
    notes = [f"{name} {caution}" for name, caution in patient.cautions.items()]
    if patient.bounds is not None:
        low, high = map(show_risk, patient.bounds[:, model.explained_risk])
        risk = model.risk_names[model.explained_risk]
        notes.append(f"with what is missing, the {risk} could be from {low} to {high}")
    return notes + [f"no training patient had {combination}" for combination in patient.unseen]


def _unused_names(table: Table, names: list[str]) -> list[str]:
    """Return the names, with "new_" before them if the table already has such a column."""
    while any(table.find(name) is not None for name in names):
        names = [f"new_{name}" for name in names]
    return names


def _as_number(cell: object) -> object:
    """Turn a CSV file's plain number into a number, so that a workbook can sort it. 007 stays text."""
    if not isinstance(cell, str) or not _NUMBER.fullmatch(cell) or _THOUSANDS.fullmatch(cell):
        return cell
    number = float(cell) if "." in cell else int(cell)
    return number if str(number) == cell else cell
