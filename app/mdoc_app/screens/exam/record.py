"""A decided exam: its letter and slip, its referral or recheck, and what the specialist said."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from kivy.uix.widget import Widget

from mdoc.advice.grounds import falls_short
from mdoc.language import day, tr
from mdoc.records.schema import Referral
from mdoc.records.terms import Advice, FollowUpKind, ReferralStatus
from mdoc.referral.fhir import bundle
from mdoc.scoring.decision import DISCLAIMER
from mdoc_app import wording
from mdoc_app.exam import advice_words
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts import files
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.lesion_item import lesion_item
from mdoc_app.screens.parts.site_list import site_list
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Button, Callback, Item
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import WidgetColumn, WidgetRow, heading, muted_text
from mdoc_app.ui.notices import notice
from mdoc_app.wording import Tone


def open_exam(shell: Shell, exam_id: str) -> None:
    clinic = shell.open

    def show(visit: PatientVisit) -> None:
        (shell.go.record if visit.exam.decision else shell.go.mouth)(visit)

    shell.run(lambda: PatientVisit.resume(clinic, exam_id), show)


class RecordPage(ExamPage):
    def __init__(self, shell: Shell, visit: PatientVisit) -> None:
        done = shell.go.home
        super().__init__(shell, visit.patient, done)
        self._visit, self._store = visit, shell.open.store
        self._reconsider = partial(shell.go.summary, visit)
        exam, decision = visit.exam, visit.exam.decision
        assert decision
        advised = advice_words.of_advice(visit.recommendation.advice)
        why = wording.joined(
            wording.joined(exam.sender.name, day(decision.at.date())), decision.reason.text, by="\n"
        )
        latest = visit.recommendation.advice
        graver = latest.rank < decision.recommended.rank and falls_short(decision.action, latest)
        alert, tone = self._alert(), wording.ACTION_TONES[decision.action]
        if tone is Tone.GOOD and (alert or visit.recommendation.advice is not Advice.NOTHING_FOUND):
            tone = Tone.NEUTRAL  # not green, since mDOC or a specialist disagrees with the clearance
        news = notice(
            advised.tone,
            tr("mDOC now advises: {advice}", advice=advised.title.lower()),
            action=self._reconsider,
        )
        then = tr("mDOC advised: {advice}", advice=advice_words.of_advice(decision.recommended).title.lower())
        details = partial(shell.go.referral_details, visit)
        self.body.show(
            *alert,
            notice(tone, decision.action.text, why, large=True),
            news if graver and (exam.referral or not alert) else None,
            self._referral(exam.referral) if exam.referral else None,
            Item(tr("Details for the letter"), "", details, "edit") if exam.referral else None,
            self._recheck(),
            *self._open_lesions(),
            heading(tr("Sites")) if exam.sites else None,
            site_list(shell, visit),
            WidgetColumn(
                Item(tr("Change the decision"), then, self._reconsider, "edit"),
                Item(tr("Save for a records system"), "HL7 FHIR", self._save_fhir, "file"),
            ),
            muted_text(tr(DISCLAIMER), "center"),
        )
        main: Literal["main", "plain"] = "main" if exam.referral and not alert else "plain"
        letter = tr("Letter") if exam.referral else tr("Report")
        self.footer.show(
            WidgetRow(
                Button(tr("Patient's slip"), partial(shell.go.slip, exam.id)),
                Button(letter, partial(shell.go.letter, exam.id), "file", main),
            ),
            WidgetRow(
                Button(tr("Done"), done, kind="quiet"),
                Button(tr("Next patient"), shell.go.new_patient, kind="quiet"),
            ),
        )

    def refresh(self) -> None:
        """Rebuild the page if a specialist's decision has come."""
        before = self._visit.exam

        def show(_: None) -> None:
            if self._visit.exam != before and self.shell.page is self and self.shell.page_is_active:
                self.shell.show(RecordPage(self.shell, self._visit))

        self.shell.run(self._visit.reload, show, busy=None)

    def _change(self, job: Callback) -> None:
        def change() -> None:
            job()
            self._visit.reload()
            self._visit.clinic.sync.wake()

        self.shell.do(change, self.shell.to(RecordPage, self._visit))

    def _alert(self) -> list[Widget]:
        exam = self._visit.exam
        said = [
            f"{site.name}. {site.review.text}. {site.review.note}".strip()
            for site in exam.sites
            if site.alert and site.review
        ]
        if not said:
            return []
        outlook = (
            tr("You have since referred them.") if exam.referral else tr("This patient was not referred.")
        )
        acknowledge = partial(self._change, partial(self._store.acknowledge, exam.id))
        seen = Button(tr("Acknowledge"), acknowledge, kind="main" if exam.referral else "plain")
        again = None if exam.referral else Button(tr("Decide again"), self._reconsider, kind="main")
        return [
            notice(Tone.DANGER, FollowUpKind.ALERT.text, "\n".join([*said, outlook])),
            WidgetRow(seen, again),
        ]

    def _open_lesions(self) -> Iterator[Item]:
        """Yield the patient's open lesions that this exam did not look at."""
        shell, visit = self.shell, self._visit
        for lesion in visit.lesions_not_looked_at:
            yield lesion_item(shell, lesion, partial(shell.go.lesion, visit.patient, lesion))

    def _referral(self, referral: Referral) -> Item:
        states = {
            ReferralStatus.MADE: tr("To be seen by {date}", date=referral.due),
            ReferralStatus.ATTENDED: tr("Attended; outcome awaited"),
            ReferralStatus.OUTCOME: ReferralStatus.OUTCOME.text,
        }
        biopsy = (
            tr("Biopsy: {result}", result=referral.histopathology.text)
            if referral.histopathology.taken
            else ""
        )
        detail = wording.joined(states[referral.status], referral.to, referral.outcome.text, biopsy, by="\n")
        return Item(tr("Referral"), detail, partial(self.shell.go.referral, self._visit), "route")

    def _recheck(self) -> Item | None:
        shell, visit, recheck = self.shell, self._visit, self._visit.exam.recheck
        if recheck is None:
            return None

        def offer() -> None:
            def close() -> None:
                self._change(partial(self._store.close_recheck, visit.exam.id, why.text))

            why = Field(tr("Or close it, because"), hint=tr("Such as: seen elsewhere"), key="why")
            examine = Button(
                tr("Examine now"), lambda: shell.go.start_exam(visit.patient.id), "camera", "main"
            )
            shell.sheet(tr("Recheck"), examine, why, Button(tr("Close the recheck"), close))

        state = (
            tr("Closed: {why}", why=recheck.closed.text)
            if recheck.closed
            else tr("Due {date}", date=recheck.due)
        )
        return Item(tr("Recheck"), state, offer, "clock")

    def _save_fhir(self) -> None:
        name = (
            f"mDOC exam {self._visit.exam.at:%Y-%m-%d %H%M}.json"  # a file's name must not name the patient
        )
        content = partial(bundle, self._store, self._visit.exam.id)
        files.save(self.shell, tr("Save the FHIR bundle"), name, content)
