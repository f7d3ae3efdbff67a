"""The whole exam on one page, and the clinician's decision."""

from collections.abc import Iterator
from functools import partial

from kivy.uix.widget import Widget

from mdoc.advice.grounds import Criterion
from mdoc.language import plural, tr
from mdoc.records.terms import Action, NeckNodes
from mdoc_app import wording
from mdoc_app.exam import advice_words
from mdoc_app.exam.places import MouthPlace
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.clinicians import clinician_choice
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.site_list import open_site, site_list
from mdoc_app.screens.shell import Shell
from mdoc_app.storage.drafts import Bookmark, DraftDecision
from mdoc_app.ui.controls import Button, Item
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import WidgetColumn, WidgetRow, heading, labelled, muted_text
from mdoc_app.ui.notices import hero, notice
from mdoc_app.wording import Tone


class SummaryPage(ExamPage):
    def __init__(self, shell: Shell, visit: PatientVisit) -> None:
        super().__init__(
            shell, visit.patient, partial(shell.go.record if visit.exam.decision else shell.go.mouth, visit)
        )
        self._visit, visit.tour = visit, []
        self.bookmark = Bookmark("summary", visit.exam.id)
        self._waiting = bool(visit.awaited)
        if self._waiting:
            self._wait()
        else:
            self._advise()

    def on_enter(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        """The decision is offered only once the large model has scored every photo."""

        def reloaded() -> None:
            if self._waiting and self._visit.awaited:
                self._wait()
            elif self._waiting:
                self._waiting = False
                self._advise()

        if self._waiting:
            self.shell.do(self._visit.reload, reloaded, busy=None)

    def _wait(self) -> None:
        left = plural(
            "{n} photo is left to score.", "{n} photos are left to score.", len(self._visit.awaited)
        )
        self.body.show(hero("clock", tr("No result yet"), left), self._leave_buttons())

    def _advise(self) -> None:
        shell, visit, advised, exam = self.shell, self._visit, self._visit.recommendation, self._visit.exam
        to = exam.referral.to if exam.referral else shell.open.preferences.refer_to
        self._advised_because = advised.reasons
        draft = shell.open.draft_decision
        if draft is None or draft.exam_id != exam.id:
            draft = DraftDecision(exam.id, advised.action, "", to, advised.reasons)
        action = draft.action if draft.advised_because == advised.reasons else advised.action
        self._reason = Field(tr("Your reason"), draft.reason, key="reason")
        self._to = Field(tr("Refer to"), draft.to, tr("Clinic or specialist"), key="to")
        self._decision = Choice(wording.options(Action), action, self._chosen, tr("Decision"), columns=2)
        self._decision.bind(value=self._note_draft)
        for field in self._reason, self._to:
            field.entry.bind(text=self._note_draft)
        self._confirm = Button(tr("Choose a decision"), self._decide, kind="main")
        self._fields = WidgetColumn()
        who = clinician_choice(shell, self._clinician_changed)
        self.body.show(
            notice(*advice_words.conclusion(advised), large=True),
            *self._open_questions(),
            site_list(shell, visit),
            heading(tr("Your decision")),
            self._decision,
            self._fields,
            labelled(tr("Decided by"), who) if who else None,
            muted_text(tr("Research software, not a diagnosis."), "center"),
            None
            if advised.unanswered
            else Button(tr("Change the red flags"), partial(shell.go.signs, visit), kind="quiet"),
            self._leave_buttons(),
        )
        self._confirm.disabled = action is None
        if action:
            self._chosen(action)
        elif advised.look_again:
            look = partial(open_site, shell, visit, advised.look_again[0])
            self.footer.show(Button(tr("Look again"), look, "look", "main"))
        else:
            self.footer.show(self._confirm)

    def _note_draft(self, *_: object) -> None:
        """Keep the decision so far, for when the user comes back from another page or from a lock."""
        self.shell.open.draft_decision = DraftDecision(
            self._visit.exam.id, self._decision.value, self._reason.text, self._to.text, self._advised_because
        )

    def _open_questions(self) -> Iterator[Widget]:
        shell, visit = self.shell, self._visit
        if flags := len(visit.recommendation.unanswered):
            title = plural("{n} red flag not answered", "{n} red flags not answered", flags)
            yield notice(Tone.CAUTION, title, action=partial(shell.go.signs, visit))
        if any(
            each.criterion is Criterion.HARD_NODE and each.earlier for each in visit.recommendation.grounds
        ):
            yield notice(Tone.DANGER, tr("Feel the neck again"), action=self._ask_about_nodes)
        for site in visit.sites_to_recheck:
            title = tr("Not looked at: {site}", site=site.name.lower())
            yield notice(
                Tone.CAUTION, title, action=partial(shell.go.site, visit, MouthPlace.of(site)), icon="look"
            )
        ask = partial(shell.go.open_lesions, visit, partial(shell.go.summary, visit))
        for lesion in visit.lesions_not_looked_at:
            title = tr("Not looked at: {site}", site=lesion.name.lower())
            yield notice(wording.lesion_state(lesion).tone, title, action=ask, icon="lesion")

    def _ask_about_nodes(self) -> None:
        shell, visit, title = self.shell, self._visit, tr("Neck nodes")

        def felt(nodes: NeckNodes) -> None:
            shell.do(partial(visit.set_neck_nodes, nodes), partial(shell.go.summary, visit))

        shell.sheet(title, Choice(wording.options(NeckNodes), None, felt, title, columns=1))

    def _leave_buttons(self) -> WidgetRow | None:
        shell, visit = self.shell, self._visit
        if visit.exam.decisions:
            return None
        later = Button(tr("Finish later"), partial(shell.do, visit.leave, shell.go.home), kind="quiet")
        photographed = any(site.pairs for site in visit.exam.sites)
        return WidgetRow(
            later, None if photographed else Button(tr("Discard exam"), self._ask_to_discard, kind="quiet")
        )

    def _chosen(self, action: Action) -> None:
        advised = self._visit.recommendation
        self._reason.entry.hint_text = tr("Required") if advised.needs_reason(action) else tr("Optional")
        differs = advised.needs_reason(action) or action is not advised.action
        referring = (self._to, self._offer_to_sign()) if action.refers else ()
        self._fields.show(self._reason if differs else None, *referring)
        self._confirm.disabled = False
        self._confirm.set_text(tr("Confirm: {decision}", decision=action.text.lower()))
        self.footer.show(self._confirm)

    def _clinician_changed(self) -> None:
        """Redraw the offer to sign, which depends on who decides."""
        if self._decision.value:
            self._chosen(self._decision.value)

    def _decide(self) -> None:
        shell, visit, action = self.shell, self._visit, self._decision.value
        assert action
        reason, to = (field.text if field.parent else "" for field in (self._reason, self._to))
        record = partial(shell.go.exam, visit.exam.id)
        newly_referred = action.refers and visit.exam.referral is None
        then = partial(shell.go.referral_details, visit) if newly_referred else record
        shell.do(lambda: visit.decide(action, reason, to), then)

    def _offer_to_sign(self) -> Item | None:
        """Offer to add a signature now, since one that is added after the decision is not on its letter."""
        shell, preferences = self.shell, self.shell.open.preferences
        clinician = preferences.team.get(preferences.clinician)
        if clinician is None or clinician.signature:
            return None
        sign = partial(
            shell.go.signature, clinician, shell.open.save_clinician, partial(shell.go.summary, self._visit)
        )
        return Item(tr("Sign your letters"), clinician.name, sign, "edit")

    def _ask_to_discard(self) -> None:
        shell, lost = self.shell, tr("Its answers and impressions are lost.")
        discard = partial(shell.do, self._visit.discard, shell.go.home)
        shell.ask(tr("Discard this exam?"), lost, tr("Discard"), discard, loses=True)
