"""The second tab: who is to be called, the most urgent first, and all else that is still open."""

from functools import partial

from kivy.metrics import dp

from mdoc.advice.follow_up import FollowUp
from mdoc.language import tr
from mdoc.records.schema import Call, dialled
from mdoc.records.terms import CallResult, FollowUpKind
from mdoc_app import wording
from mdoc_app.screens.parts.patient_item import follow_up_item
from mdoc_app.screens.parts.tab_page import TabPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, IconButton, Item, Listing
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.layout import Text, WidgetColumn, card, heading, labelled, muted_text
from mdoc_app.ui.notices import notice
from mdoc_app.wording import Tone

_AT_FIRST = 4


class ToCallPage(TabPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("To call"), "call")
        shell.home_tab = shell.go.to_call
        self._clinic = shell.open
        self._shown: object = None

    def refresh(self) -> None:
        store = self.shell.open.store
        self.shell.run(
            lambda: (store.lists.to_call(), store.follow_ups()), lambda both: self._fill(*both), busy=None
        )

    def _fill(self, calls: list[FollowUp], everything: list[FollowUp]) -> None:
        if self._shown == (shown := (calls, everything)):
            return
        self._shown = shown
        listed = {(each.exam.id, each.kind) for each in calls}
        rest = [each for each in everything if (each.exam.id, each.kind) not in listed]
        undecided = [each for each in rest if each.kind in (FollowUpKind.UNDECIDED, FollowUpKind.RECONSIDER)]
        later = [each for each in rest if each.kind not in (FollowUpKind.UNDECIDED, FollowUpKind.RECONSIDER)]
        item = partial(follow_up_item, self.shell)
        self.body.show(
            Listing(calls, self._call_item, _AT_FIRST)
            if calls
            else notice(Tone.GOOD, tr("Nobody to call today")),
            WidgetColumn(heading(tr("To decide")), Listing(undecided, item, 2)) if undecided else None,
            WidgetColumn(heading(tr("Waiting")), Listing(later, self._call_item, 2 if calls else _AT_FIRST))
            if later
            else None,
        )

    def _call_item(self, each: FollowUp) -> Item:
        if each.call_on is None:
            return follow_up_item(self.shell, each)

        def button(name: str, icon: str) -> IconButton:
            reach = partial(self._reach, each, by_message=icon == "message")
            return IconButton(name, reach, icon, theme.palette.raised)

        name = each.patient.name
        buttons = WidgetColumn(
            button(tr("Call {name}", name=name), "call"),
            button(tr("Write to {name}", name=name), "message"),
            fit_width=True,
            gap=dp(4),
        )
        return follow_up_item(self.shell, each, buttons)

    def _reach(self, each: FollowUp, by_message: bool) -> None:
        """Hand the number to the phone, and ask how it went. A desktop shows what to dial or send."""
        shell, one, phone = self.shell, each.patient, self.shell.host.phone
        message = wording.reminder(one, shell.open.preferences.clinic)
        outcomes = {result: result.text for result in CallResult if result is not CallResult.TRIED}
        results = Choice(outcomes, None, partial(self._note_result, each), columns=2)
        add_number = Button(tr("Add a phone number"), partial(shell.go.edit_patient, one), "add")
        shell.sheet(
            one.name,
            Text(one.phone, theme.DISPLAY) if one.phone else add_number,
            muted_text(one.address) if one.address else None,
            card(Text(message)) if by_message else None,
            Button(tr("Copy the message"), partial(_copy, message)) if by_message and not phone else None,
            labelled(tr("How did it go?"), results),
        )
        number = dialled(one.phone)

        def reach() -> None:
            if phone and by_message:
                phone.compose(number, message)
            elif phone:
                phone.dial(number)
            self._record(each, CallResult.TRIED)  # at once, since the dentist may never come back to say more

        if number:
            shell.do(reach, self.refresh, busy=None)

    def _record(self, each: FollowUp, result: CallResult) -> Call:
        call = self._clinic.store.record_call(each, result, clinician=self._clinic.preferences.clinician)
        self._clinic.sync.wake()
        return call

    def _note_result(self, each: FollowUp, result: CallResult) -> None:
        shell = self.shell

        def recorded(call: Call) -> None:
            shell.close_sheet()
            self.refresh()
            attended = result is CallResult.HAS_ATTENDED
            shell.toast(
                tr("Recorded.")
                if attended
                else tr("Recorded. The next try is on {date}.", date=call.next_try)
            )

        shell.run(partial(self._record, each, result), recorded)


def _copy(text: str) -> None:
    from kivy.core.clipboard import Clipboard  # slow to import

    Clipboard.copy(text)
