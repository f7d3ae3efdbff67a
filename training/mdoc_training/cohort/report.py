"""What every cohort report has: its warnings, the cohort table, SHAP, and the saved models."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mdoc.errors import MdocError
from mdoc_training.cohort.describe import CAPTION, cohort_table
from mdoc_training.cohort.model import SYNTHETIC_WARNING, CohortModel
from mdoc_training.cohort.model_file import SUFFIX, holds_patients, save_model
from mdoc_training.cohort.patients import Cohort
from mdoc_training.cohort.plots import patient_plot, shap_plot
from mdoc_training.evaluation.inference import Estimate
from mdoc_training.evaluation.page import Page, show

_EXPLAINED = 200  # patients
_SHOWN = 15  # predictors
# What a run that --overwrite replaces may have left, and would pass for the new run's.
# Each is named in full, since the folder may hold the user's own files too.
_NOT_IN_EVERY_RUN = [
    *(f"model-reduced{SUFFIX}", "nomogram.pdf", "figures/traces.svg", "figures/nomogram-external.svg"),
    *(
        f"figures/{plot}-{part}.svg"
        for plot in ("roc", "calibration", "decision")
        for part in ("external", "holdout", "apparent", "holdout-before-external")
    ),
]


def say(text: str) -> None:
    print(text, file=sys.stderr)


class Report(Page):
    """A page on which a synthetic cohort is marked at the top and in every figure."""

    def __init__(self, title: str, cohort: Cohort, external: Cohort | None = None) -> None:
        self.cohort = cohort
        self.doubts: list[str] = []
        self.synthetic = cohort.synthetic or bool(external and external.synthetic)
        self.reading = [*cohort.notes, *(external.notes if external else ())]  # these quote the table
        self.notes: list[str] = []
        counts = f"{len(cohort):,} rows, {cohort.event.sum():,} with {cohort.outcome}"
        super().__init__(title + " (synthetic)" * self.synthetic, f"{cohort.table.name}: {counts}")
        self.stamp = "Synthetic data" * self.synthetic
        for warning in (SYNTHETIC_WARNING,) * self.synthetic + cohort.warnings:
            self.alert(warning)
        for note in self.reading:
            say(note)

    def note(self, text: str) -> None:
        self.notes.append(text)
        say(text)

    def alert(self, text: str) -> None:
        self.warning(text)
        say(text)

    def doubt(self, text: str) -> None:
        """An alert that also goes with the saved model, to everyone who uses it."""
        self.doubts.append(text)
        self.alert(text)

    def estimates(self, figures: Mapping[str, Estimate]) -> None:
        """The headline, at the top. The first figure is an AUC or a c-index, for which 0.5 is chance."""
        sections = next(
            (i for i, block in enumerate(self._blocks) if block.kind == "section"), len(self._blocks)
        )
        self._blocks, rest = self._blocks[:sections], self._blocks[sections:]
        name, first = next(iter(figures.items()))
        if first.low <= 0.5:
            self.doubt(f"This model cannot be told from chance: the interval of its {name} reaches 0.5.")
        self.headline(
            (name, show(e.value), f"95% interval {e.low:.2f} to {e.high:.2f}") for name, e in figures.items()
        )
        self._blocks += rest

    def begin_external(self, model: CohortModel, external: Cohort) -> bool:
        """Start the section. True if the table lacks predictors, so that the model must be refitted."""
        self.section("External validation")
        self.text(f"{external.table.name}, which had no part in any choice.")
        lacking = [predictor.name for predictor in model.predictors if predictor.name not in external.names]
        if lacking:
            self.text(
                f"It lacks {', '.join(lacking)}, so the chosen model was fitted again, from "
                f"{', '.join(external.names)}. That one is tested here, and saved as model-reduced{SUFFIX}."
            )
        return bool(lacking)

    def explain(self, model: CohortModel, row: int | None = None) -> dict[str, float]:
        """SHAP for the cohort and for one patient. Gives each predictor's mean size, largest first."""
        names = [predictor.name for predictor in model.predictors]
        values = self.cohort.values_of(model.predictors)
        sample = values[
            np.random.default_rng(0).permutation(len(values))[: min(_EXPLAINED, 10_000 // len(names))]
        ]
        _, shares = model.explain(sample)
        size = np.abs(shares).mean(axis=0)
        order = np.argsort(-size, kind="stable")
        risk = model.risk_names[model.explained]
        self.section("What drives the risk")
        self.figure(
            "shap",
            shap_plot(model, model.encoding.impute(sample), shares, order[:_SHOWN].tolist()),
            f"SHAP values of the {risk} for {len(sample)} patients drawn at random. A bar is the mean size; "
            "a dot is a patient, from blue (low) to orange (high) for a number. The category that raises "
            "the risk most is named, and orange. They describe the model, not causes.",
        )
        position = int(model.risks(values)[:, model.explained].argmax()) if row is None else row
        where = self.cohort.table.where(self.cohort.table.records[position])
        self.figure(
            "shap-patient",
            patient_plot(model, values[position]),
            f"From the typical {risk} to that of one patient: {where}{', the highest' * (row is None)}.",
            private=True,
        )
        return {names[i]: float(size[i]) for i in order}

    def signed(self, model: CohortModel, validation: dict[str, str]) -> CohortModel:
        """The model as it leaves the study: with its validation, and every doubt."""
        update = {"validation": validation, "warnings": (*model.card.warnings, *self.doubts)}
        return replace(model, card=model.card.model_copy(update=update))

    def finish(
        self,
        out: Path,
        metrics: Mapping[str, object],
        models: Mapping[str, tuple[CohortModel, dict[str, str]]],
    ) -> None:
        """Add the cohort, then write the report and each model with its validation."""
        cohort = self.cohort
        for stale in _NOT_IN_EVERY_RUN:
            (out / stale).unlink(missing_ok=True)
        for name, (model, validation) in models.items():
            if holds_patients(model):
                self.note(
                    f"{name}{SUFFIX} holds rows of the table, without ids: guard it as you do the table."
                )
            save_model(self.signed(model, validation), out / f"{name}{SUFFIX}")
        self.section("The cohort")
        self.bullets(self.reading, private=True)
        self.bullets(self.notes)
        self.table(CAPTION, *cohort_table(cohort.predictors, cohort.values, cohort.outcome, cohort.event))
        facts = {
            "outcome": cohort.outcome,
            "rows": len(cohort),
            "events": cohort.event.sum(),
            "predictors": cohort.names,
            "synthetic": self.synthetic,
            "notes": [*cohort.warnings, *self.doubts, *self.reading, *self.notes],
        }
        self.write(out, {**metrics, **facts})
        say(f"Wrote {out / 'report.html'}")


def find_row(cohort: Cohort, number: int | None) -> int | None:
    """The position of the row that a spreadsheet shows under this number."""
    numbers = [record.number for record in cohort.table.records]
    if number is not None and number not in numbers:
        raise MdocError(
            f"{cohort.table.name} has no patient with a known outcome in row {number}: change --explain"
        )
    return None if number is None else numbers.index(number)
