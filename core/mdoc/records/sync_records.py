"""What sync asks of the store: the changes to send, and a place for what the server sends back."""

from mdoc.advice import follow_up
from mdoc.records.charts import Charts
from mdoc.records.schema import Exam, Patient, Review, Withdrawal
from mdoc.records.terms import Answer
from mdoc.records.vault.rows import Vault


class SyncRecords:
    """What `store.sync` offers. It opens no connection: the app's sync client calls it."""

    def __init__(self, vault: Vault, charts: Charts) -> None:
        self._vault, self._charts = vault, charts

    def revisions(self, after: int = 0) -> list[tuple[str, int]]:
        """Return the id and revision of each exam that changed after revision `after`, in order."""
        return self._vault.revisions("exam", after)

    def changed_patients(self, after: int = 0) -> list[tuple[str, int]]:
        """Like `revisions`, for each patient whose record or any of whose exams changed."""
        self._charts.index_format_1()
        return self._vault.revisions("summary", after)

    def deletions(self) -> list[tuple[str, str]]:
        """Return a random id and the study code of each record that was deleted."""
        return [(name, code.decode()) for name, code in self._vault.scan("deletion") if code]

    def patient_with_code(self, study_code: str) -> Patient | None:
        """Return the patient who has this study code, or into whom its record was merged."""
        with self._vault.database.transaction():
            patient_id = self._charts.id_of(study_code)
            return next(iter(self._charts.patients([patient_id] if patient_id else [])), None)

    def add_review(self, review: Review) -> Exam:
        """Add a specialist's review to its site, with an alert if the patient must be called back."""
        with self._charts.changing():
            earlier = self._charts.exam(review.exam_id)
            exam = follow_up.reviewed(earlier, review)
            return exam if exam == earlier else self._charts.put_exam(exam)

    def add_withdrawal(self, patient_id: str, withdrawal: Withdrawal, in_force: bool) -> Patient:
        """Add a withdrawal from another device. If it is still `in_force`, the consent becomes "no"."""
        with self._charts.changing():
            patient = self._charts.patient(patient_id)
            if any(each.id == withdrawal.id for each in patient.withdrawals):
                return patient
            consent = (
                patient.consent.replace(**{withdrawal.scope: Answer.NO}) if in_force else patient.consent
            )
            withdrawals = [*patient.withdrawals, withdrawal]
            return self._charts.update_patient(patient.replace(consent=consent, withdrawals=withdrawals))
