"""The home page: what needs attention, who is due, and the list of patients."""

from functools import partial

from kivy.clock import Clock
from kivy.metrics import dp
from kivy.uix.widget import Widget

from mdoc.records.follow_up import FollowUp, Kind
from mdoc.records.schema import Patient, now
from mdoc.wire import Delivery
from mdoc_app import wording
from mdoc_app.clinic import Overview
from mdoc_app.screens import backup, gate, model, patient, questions, record, server, settings
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Action, Button, Field, IconButton, Item, Listing
from mdoc_app.ui.layout import Column, aside, heading
from mdoc_app.ui.notices import Tag, hero, monogram, notice
from mdoc_app.ui.page import Page
from mdoc_app.wording import Message, Tone, count

_LISTED = 10
_DUE_AT_FIRST, _ALERTS_AT_FIRST = 3, 10


def patient_item(one: Patient, action: Action, trail: Widget | None = None) -> Item:
    detail = " · ".join(filter(None, (wording.born(one), one.chart_number)))
    return Item(one.name, detail, action, monogram(one.name), trail=trail)


def _who(one: Patient) -> str:
    return f"{one.name}. {wording.born(one)}."


class PatientsPage(Page):
    def __init__(self, shell: Shell) -> None:
        tools = (
            IconButton("Lock", lambda: gate.lock(shell), "lock"),
            IconButton("Settings", lambda: shell.show(settings.SettingsPage(shell)), "settings"),
        )
        super().__init__("Patients", tools=tools)
        self._shell = shell
        self._shown: object = None
        self._search = Field("Search by name or chart number", icon="search")
        self._typed = Clock.create_trigger(lambda _: self.refresh(), 0.15)
        self._search.entry.bind(text=lambda *_: self._typed())
        self._list = Column(gap=dp(8))
        self.body.show(self._search, self._list)
        self.footer.show(Button("New patient", lambda: shell.show(patient.PatientForm(shell)), "add", "main"))

    def on_enter(self) -> None:
        self.refresh()

    def on_leave(self) -> None:
        self._typed.cancel()

    def refresh(self) -> None:
        clinic, text = self._shell.open, self._search.text

        def load() -> tuple[list[Patient], Overview | None]:
            return clinic.store.search(text, _LISTED + 1), None if text else clinic.overview()

        self._shell.run(load, lambda loaded: self._fill(*loaded), busy=None)

    def _fill(self, found: list[Patient], overview: Overview | None) -> None:
        if self._shown == (shown := (found, overview)):
            return
        self._shown = shown
        empty = (
            ("person", "No patients yet", "Add the first one below.")
            if overview
            else ("search", "No match", "")
        )
        self._list.show(
            *(self._attention(overview) if overview else ()),
            heading("Recent" if overview else "Found") if found else hero(*empty),
            *map(self._patient, found[:_LISTED]),
            aside("Search to find the others.", "center") if found[_LISTED:] else None,
        )

    def _attention(self, overview: Overview) -> list[Widget]:
        shell = self._shell
        alerts = [each for each in overview.follow_ups if each.kind is Kind.ALERT]
        due = [each for each in overview.follow_ups if each.kind is not Kind.ALERT]
        items: list[Widget] = [Listing(alerts, self._alert, _ALERTS_AT_FIRST)] if alerts else []
        for stray, one in overview.strays:
            who = _who(one) if one else f"Study code {stray.study_code}."
            message = Message(Tone.DANGER, Kind.ALERT.text, who)
            items.append(notice(message, partial(self._show_stray, stray, who)))
        if overview.damage:
            message = Message(
                Tone.DANGER, f"{count(len(overview.damage), 'record')} damaged", "Restore a backup."
            )
            items.append(notice(message, lambda: shell.show(backup.BackupPage(shell))))
        if overview.not_backed_up:
            message = Message(Tone.NEUTRAL, f"{count(overview.not_backed_up, 'exam')} not backed up")
            items.append(
                notice(
                    message,
                    lambda: backup.back_up(shell, self.refresh, shell.open.preferences.backup_folder),
                    "backup",
                )
            )
        if overview.waiting or overview.sync_failing:
            title = (
                f"{count(overview.waiting, 'exam')} waiting to be sent"
                if overview.waiting
                else "Sync is failing"
            )
            message = Message(Tone.CAUTION if overview.sync_failing else Tone.NEUTRAL, title)
            items.append(
                notice(
                    message,
                    lambda: shell.show(server.ServerPage(shell)),
                    "" if overview.sync_failing else "server",
                )
            )
        if overview.new_model:
            message = Message(Tone.NEUTRAL, "A new model is available")
            items.append(notice(message, lambda: shell.show(model.ModelPage(shell)), "model"))
        if due:
            items += [heading("To follow up"), Listing(due, self._follow_up, _DUE_AT_FIRST)]
        return items

    def _alert(self, alert: FollowUp) -> Widget:
        message = Message(Tone.DANGER, alert.kind.text, _who(alert.patient))
        return notice(message, partial(record.open_exam, self._shell, alert.exam.id))

    def _show_stray(self, stray: Delivery, who: str) -> None:
        shell, strays = self._shell, self._shell.open.sync.strays

        def acknowledge() -> None:
            shell.close_sheet()
            shell.run(lambda: strays.acknowledge(stray), lambda _: self.refresh())

        text = (
            f"{who}\n{stray.site}. {stray.text}.\n\nThis device lacks that exam or site. "
            f"Find {stray.study_code} on the server's Exams page, and recall the patient."
        )
        shell.ask("The specialist's decision", text, "Acknowledge", acknowledge)

    def _follow_up(self, each: FollowUp) -> Item:
        due = wording.due(each, now().date())
        tag = Tag(due.title, due.tone, "clock" if due.tone is Tone.NEUTRAL else "")
        action = partial(record.open_exam, self._shell, each.exam.id)
        item = Item(each.patient.name, wording.born(each.patient), action, tag=tag)
        item.name = f"{each.patient.name}: {each.kind.text}"
        return item

    def _patient(self, one: Patient) -> Item:
        shell = self._shell
        examine = IconButton(
            f"Examine {one.name}", lambda: questions.start_exam(shell, one.id), "camera", theme.RAISED
        )
        return patient_item(one, lambda: patient.open_patient(shell, one.id), examine)
