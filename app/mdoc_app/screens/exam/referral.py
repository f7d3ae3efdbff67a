"""What came of a referral: whether and when the patient went, the outcome, and any biopsy."""

from functools import partial

from mdoc.advice.history import Sighting
from mdoc.language import tr
from mdoc.records.schema import now
from mdoc.records.terms import Histopathology, ReferralStatus
from mdoc_app import typed, wording
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.shell import Shell
from mdoc_app.storage.drafts import Bookmark
from mdoc_app.ui.controls import Button
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import labelled, page_heading


class ReferralPage(ExamPage):
    def __init__(self, shell: Shell, visit: PatientVisit) -> None:
        super().__init__(shell, visit.patient, partial(shell.go.record, visit))
        referral = visit.exam.referral
        assert referral
        self._visit, self._referral = visit, referral
        self.bookmark = Bookmark("referral", visit.exam.id)
        statuses = {
            ReferralStatus.MADE: tr("Not yet"),
            ReferralStatus.ATTENDED: tr("Attended"),
            ReferralStatus.OUTCOME: tr("Outcome known"),
        }
        self._status = Choice(statuses, referral.status, self._arrange, tr("Referral"), tick=False)
        self._question = labelled(tr("Has the patient seen the specialist?"), self._status)
        seen = referral.attended_on or (now().date() if referral.status is ReferralStatus.MADE else None)
        self._on = Field(
            tr("Attended on"), f"{seen:%d/%m/%Y}" if seen else "", tr("DD/MM/YYYY"), key="attended_on"
        )
        self._outcome = Field(tr("Outcome"), referral.outcome.text, key="text", lines=2)
        self._biopsies = [
            (
                last,
                Choice(
                    wording.options(Histopathology), last.site.histopathology, name=last.site.name, columns=2
                ),
            )
            for last in _may_be_biopsied(visit)
        ]
        self._biopsy_fields = [
            labelled(tr("Biopsy: {site}", site=last.site.name.lower()), choice)
            for last, choice in self._biopsies
        ]
        # For a referral on a red flag alone, such as a neck lump, or a biopsy that was taken somewhere else.
        title = tr("Biopsy of another place") if self._biopsies else tr("Biopsy")
        self._other_biopsy = Choice(
            wording.options(Histopathology), referral.histopathology, name=title, columns=2
        )
        self._biopsy_fields.append(labelled(title, self._other_biopsy))
        self._arrange(referral.status)
        self.footer.show(Button(tr("Save"), self._save, kind="main"))

    def _arrange(self, status: ReferralStatus) -> None:
        attended = (
            (self._on, self._outcome, *self._biopsy_fields) if status is not ReferralStatus.MADE else ()
        )
        self.body.show(page_heading(tr("Referral"), self._referral.to), self._question, *attended)

    def _save(self) -> None:
        visit, store, status = self._visit, self.shell.open.store, self._status.value
        on, outcome = self._on.text, dict(self._referral.outcome, text=self._outcome.text)
        other_biopsy = self._other_biopsy.value
        biopsies = [(last, choice.value) for last, choice in self._biopsies]

        def save() -> None:
            attended_on = (
                typed.day_month_year(on, "attended_on") if on and status is not ReferralStatus.MADE else None
            )
            store.update_referral(
                visit.exam.id,
                status=status,
                attended_on=attended_on,
                outcome=outcome,
                histopathology=other_biopsy,
            )
            for last, result in biopsies:
                if result is not last.site.histopathology:
                    store.update_site(last.exam.id, last.site.id, histopathology=result)
            visit.reload()
            visit.clinic.sync.wake()

        self.shell.do(save, partial(self.shell.go.record, visit))


def _may_be_biopsied(visit: PatientVisit) -> list[Sighting]:
    """Return each open lesion as it was last seen, and each referred site that looked normal."""
    exam, advised = visit.exam, visit.recommendation
    latest = [each.sightings[-1] for each in advised.lesions if each.is_open]
    listed = {each.site.id for each in latest}
    referred = [site for site in exam.sites if advised.of_site(site.id).advice.refers]
    return latest + [Sighting(exam, site) for site in referred if site.id not in listed]
