"""What the report of a training run adds: external validation, SHAP, and the saved models."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mdoc.stats.intervals import Estimate
from mdoc.stats.metrics import Floats
from mdoc_training.cohort.model.file import SUFFIX, holds_patients, save_model
from mdoc_training.cohort.model.trained import CohortModel
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reporting.plots import patient_plot, shap_plot, spread_plot
from mdoc_training.cohort.reporting.report import CohortReport, Headline
from mdoc_training.report.page import show

_EXPLAINED = 200  # patients in the SHAP plot
_SHOWN = 15  # predictors in the SHAP plot
# Files that only some runs write. --overwrite deletes them, or an old one would pass for the new run's.
# Each is named in full, since the folder may hold the user's own files too.
_NOT_IN_EVERY_RUN = [
    *(f"model-reduced{SUFFIX}", "nomogram.pdf", "figures/traces.svg", "figures/nomogram-external.svg"),
    *(
        f"figures/{plot}-{part}.svg"
        for plot in ("roc", "calibration", "decision")
        for part in ("external", "holdout", "apparent", "holdout-before-external")
    ),
]


class TrainingReport(CohortReport):
    """A report with the models that it measured, which are saved beside it."""

    def __init__(self, title: str, cohort: Cohort, external: Cohort | None = None) -> None:
        super().__init__(title, cohort, external)
        self._models: dict[str, CohortModel] = {}  # by the name of their file

    def set_chosen(self, model: CohortModel, about: str, *figures: Headline) -> None:
        """Keep the chosen model for saving, and put its main results in the report and on its card."""
        self._models["model"] = model
        self.show_headline(about, *figures)
        for figure in figures:
            self.record(*figure)

    def record(self, measure: str, how: str, estimate: Estimate) -> None:
        """Put a result on the card of the model that was added last."""
        *_, latest = self._models.values()
        latest.card.validation[f"{measure}, {how}"] = show(estimate)

    def begin_external(self, external: Cohort, fit_on: Callable[[list[str]], CohortModel]) -> CohortModel:
        """Start the section on external validation, and return the model to test.

        That is the chosen model or, if the external table lacks some of its predictors, one from `fit_on`.
        """
        self.section("External validation")
        self.text(f"{external.table.name}, which had no part in any choice.")
        lacking = [name for name in self._models["model"].names if name not in external.names]
        if not lacking:
            return self._models["model"]
        self.text(
            f"It lacks {', '.join(lacking)}, so the chosen model was fitted again, from "
            f"{', '.join(external.names)}. That one is tested here, and saved as model-reduced{SUFFIX}."
        )
        self._models["model-reduced"] = reduced = fit_on(external.names)
        return reduced

    def end_external(
        self, external: Cohort, measure: str, estimate: Estimate, metrics: Mapping[str, object]
    ) -> None:
        """Record the external result on the tested model's card, in the metrics and in the summary."""
        *_, tested = self._models.values()
        self.record(measure, external.table.name, estimate)
        self.metrics["external"] = {**metrics, "predictors": tested.names}
        self.warn_if_chance(measure, estimate, external.table.name)
        self.line += f"; external {measure} {estimate:.3f}"

    def stability(self, measure: str, folds: Mapping[str, Floats]) -> None:
        """Add the plot of each model's result in each fold."""
        self.figure("folds", spread_plot(folds, measure), "Stability across folds. The bar is their mean.")

    def explain(self, model: CohortModel, row: int | None = None) -> None:
        """Add SHAP plots for the cohort and for the patient in `row`, or the one at highest risk."""
        names, values = model.names, self.cohort.values_of(model.predictors)
        sample = values[
            np.random.default_rng(0).permutation(len(values))[: min(_EXPLAINED, 10_000 // len(names))]
        ]
        _, shares = model.explain(sample)
        size = np.abs(shares).mean(axis=0)
        order = np.argsort(-size, kind="stable")
        risk = model.risk_names[model.explained_risk]
        self.section("What drives the risk")
        self.figure(
            "shap",
            shap_plot(model, model.encoding.impute(sample), shares, order[:_SHOWN].tolist()),
            f"SHAP values of the {risk} for {len(sample)} patients drawn at random. A bar is the mean size; "
            "a dot is a patient, from blue (low) to orange (high) for a number. The category that raises "
            "the risk most is named, and orange. They describe the model, not causes.",
        )
        position = int(model.risks(values)[:, model.explained_risk].argmax()) if row is None else row
        where = self.cohort.table.where(self.cohort.table.records[position])
        self.figure(
            "shap-patient",
            patient_plot(model, values[position]),
            f"From the typical {risk} to that of one patient: "
            f"{where}{', the highest' if row is None else ''}.",
            private=True,
        )
        self.metrics["shap"] = {names[i]: float(size[i]) for i in order}

    def with_warnings(self, model: CohortModel) -> CohortModel:
        """Return the model with the report's warnings and the whole table's fingerprint on its card."""
        update = {"warnings": tuple(self.warnings), "fingerprint": self.cohort.fingerprint(model.predictors)}
        return replace(model, card=model.card.model_copy(update=update))

    def finish(self, out: Path) -> str:
        """Write each model and the report, and return the one-line summary."""
        for stale in _NOT_IN_EVERY_RUN:
            (out / stale).unlink(missing_ok=True)
        for name, model in self._models.items():
            if holds_patients(model):
                self.note(
                    f"{name}{SUFFIX} holds rows of the table, without ids: guard it as you do the table."
                )
            save_model(self.with_warnings(model), out / f"{name}{SUFFIX}")
        return self.write_out(out, self._models["model"].card, developed=True)
