"""The programme's figures for patients whose exams are not sent. Only counts by month and camp leave."""

from collections import defaultdict

from mdoc.records.figures import ExamFacts, funnel
from mdoc.records.store import Store
from mdoc.records.terms import Answer
from mdoc.records.vault.database import Damaged
from mdoc.sync.wire import CountsReport, MonthCounts
from mdoc_app.sync.remote import Remote
from mdoc_app.sync.state import Link


class Counts:
    """Reports the counts after each unlock, after each change, and to a server that was restored."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._looked_at = 0
        self._consenting: dict[str, bool] = {}  # by patient
        self._reported: tuple[str, CountsReport] | None = None  # with the comparison that it was part of
        self._counted_at: tuple[str, int, int] | None = None

    def report(self, remote: Remote, link: Link) -> None:
        state = link.comparison, link.looked_at, len(self._store.sync.deletions())
        if state == self._counted_at:
            return
        report = self._current(link.counted)
        if report.counts and self._reported != (link.comparison, report):
            remote.report(report)
            self._reported = link.comparison, report
            link.counted = {(each.month, each.camp) for each in report.counts}
        self._counted_at = state

    def _current(self, counted: set[tuple[str, str]]) -> CountsReport:
        """Return today's counts. Rows in `counted` are sent even if empty, so that the server clears them."""
        for patient_id, revision in self._store.sync.changed_patients(self._looked_at):
            try:
                self._consenting[patient_id] = self._store.patient(patient_id).consent.review is Answer.YES
            except Damaged:
                self._consenting.pop(patient_id, None)
            self._looked_at = revision
        rows: dict[tuple[str, str], list[tuple[str, ExamFacts]]] = defaultdict(
            list, {key: [] for key in counted}
        )
        for exam in self._store.lists.summaries():
            row = rows[f"{exam.at:%Y-%m}", exam.camp]
            if exam.facts and not self._consenting.get(exam.patient_id, True):
                row.append((exam.patient_id, exam.facts))
        counts = (
            MonthCounts(month=month, camp=camp, counts=funnel(exams).replace(days_to_attendance=()))
            for (month, camp), exams in sorted(rows.items())
        )
        return CountsReport(store=self._store.values.store_id, counts=tuple(counts))
