"""What every cohort report has: its warnings, its headline, the cohort table and the checklist."""

import sys
from pathlib import Path

from mdoc.stats.intervals import Estimate
from mdoc_training.cohort.model.trained import SYNTHETIC_WARNING, ModelCard
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reporting.describe import CAPTION, cohort_table
from mdoc_training.report.checklists import Topic, add_tripod_ai
from mdoc_training.report.page import ReportPage, show

CALIBRATION_LINE = (
    "A calibration slope under 1 means risks that are too extreme, and an intercept under 0 means risks that "
    "are too high."
)
Headline = tuple[str, str, Estimate]  # a measure, how it was measured, and its estimate


def print_progress(text: str) -> None:
    """Print progress or a note to standard error."""
    print(text, file=sys.stderr)


class CohortReport(ReportPage):
    """A run's page and metrics. A synthetic cohort is marked at the top and in every figure."""

    def __init__(self, title: str, cohort: Cohort, external: Cohort | None = None) -> None:
        cohorts = [cohort, external] if external else [cohort]
        self.cohort = cohort
        self.metrics: dict[str, object] = {}
        self.line = ""  # the result, for the terminal
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self.synthetic = any(each.synthetic for each in cohorts)
        self._reading_notes = [note for each in cohorts for note in each.notes]  # these quote the table
        super().__init__(f"{title} (synthetic)" if self.synthetic else title, cohort.summary)
        for note in self._reading_notes:
            print_progress(note)
        if self.synthetic:
            self.stamp = "Synthetic data"
            self.warn(SYNTHETIC_WARNING)
        for each in cohorts:
            for warning in each.warnings:
                self.warn(warning)

    def note(self, text: str) -> None:
        """Print a note, and keep it for the report's section on the cohort."""
        self.notes.append(text)
        print_progress(text)

    def warn(self, text: str) -> None:
        """Print a warning, and put it at the top of the report. It is also saved with the model."""
        if text not in self.warnings:
            self.warnings.append(text)
            self.warning(text, top=True)
            print_progress(text)

    def warn_if_chance(self, measure: str, estimate: Estimate, where: str = "") -> None:
        """Warn if the interval of an AUC or a c-index reaches 0.5."""
        if estimate.low <= 0.5:
            subject = f"In {where}, this model" if where else "This model"
            self.warn(f"{subject} cannot be told from chance: the interval of its {measure} reaches 0.5.")

    def show_headline(self, about: str, *figures: Headline) -> None:
        """Put the main results at the top. The first must be an AUC or a c-index."""
        measure, _, first = figures[0]
        self.line = f"{self.cohort.outcome}: {measure} {first:.3f}, {about}"
        self.warn_if_chance(measure, first)
        self.headline(
            (name, show(e.value), f"95% interval {e.low:.2f} to {e.high:.2f}\n{how}")
            for name, how, e in figures
        )

    def write_out(self, out: Path, card: ModelCard, developed: bool) -> str:
        """Add the cohort table and the checklist, write the report, and return its one-line summary."""
        cohort = self.cohort
        self.section("The cohort")
        self.covers(Topic.FLOW, Topic.PARTICIPANTS, Topic.COUNTS, Topic.OUTCOME, Topic.PREDICTORS)
        self.covers(Topic.PREPARATION, Topic.MISSING_DATA)
        self.text(
            f"{cohort.summary}. Rows left out, with no outcome or time: {cohort.rows_without_outcome:,}."
        )
        self.text(card.meaning)
        self.text(
            "Numbers are centred and scaled, and a category has an indicator for each level. A gap is filled "
            "with the mean or the commonest level, unless the model's name gives another imputer. All of "
            "this is learned from training rows alone."
        )
        self.bullets(self._reading_notes, private=True)
        self.bullets(self.notes)
        self.table(CAPTION, *cohort_table(cohort.predictors, cohort.values, cohort.outcome, cohort.event))
        add_tripod_ai(self, developed)
        facts: dict[str, object] = {
            "outcome": cohort.outcome,
            "rows": len(cohort),
            "events": cohort.event.sum(),
            "competing_events": cohort.competing.sum(),
            "predictors": cohort.names,
            "synthetic": self.synthetic,
            "warnings": self.warnings,
            "notes": [*self.warnings, *self._reading_notes, *self.notes],
        }
        self.write(out, self.metrics | facts)
        print_progress(f"Wrote {out / 'report.html'}")
        return self.line
