"""The lists and figures that cover many patients."""

from datetime import date

from mdoc.advice import follow_up
from mdoc.advice.follow_up import FollowUp
from mdoc.records.charts import Charts
from mdoc.records.figures import ExamSummary, Funnel, funnel
from mdoc.records.schema import Exam, Patient, now
from mdoc.records.vault.rows import Vault


class Lists:
    """What `store.lists` offers. Each list leaves out a damaged record, and names it in `store.damage`."""

    def __init__(self, vault: Vault, charts: Charts) -> None:
        self._vault, self._charts = vault, charts

    def summaries(
        self, first: date = date.min, last: date = date.max, camp: str | None = None
    ) -> list[ExamSummary]:
        """Return a summary of each exam from the `first` day to the `last`, of one camp if it is named."""
        dated = [each for each in self._charts.summaries() if first <= each.at.date() <= last]
        return dated if camp is None else [each for each in dated if each.camp.casefold() == camp.casefold()]

    def exams_on(self, day: date) -> list[tuple[Patient, Exam]]:
        """Return the day's exams with their patients, the latest first."""
        listed = sorted(self.summaries(day, day), key=lambda each: each.at, reverse=True)
        with self._vault.database.transaction():
            people = {each.id: each for each in self._charts.patients({each.patient_id for each in listed})}
            exams = self._charts.exams(each.exam_id for each in listed)
        return [(people[exam.patient_id], exam) for exam in exams if exam.patient_id in people]

    def camps(self) -> list[str]:
        """Return the names of the camps, the latest first."""
        listed = sorted((each for each in self.summaries() if each.camp), key=lambda each: each.at)
        return list({each.camp.casefold(): each.camp for each in reversed(listed)}.values())

    def to_call(self) -> list[FollowUp]:
        """Return one follow-up for each patient who should be called today, the most urgent first."""
        return follow_up.to_call(self._charts.follow_ups(), now().date())

    def figures(self, first: date = date.min, last: date = date.max, camp: str | None = None) -> Funnel:
        """Count what became of the patients who were examined in a period or at a camp."""
        return funnel(
            (each.patient_id, each.facts) for each in self.summaries(first, last, camp) if each.facts
        )
