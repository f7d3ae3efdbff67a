"""A patient as a line of a list."""

from collections.abc import Callable
from functools import partial

from kivy.uix.widget import Widget

from mdoc.advice.follow_up import FollowUp
from mdoc.language import tr
from mdoc.records.schema import Exam, Patient, now
from mdoc.records.terms import CallResult
from mdoc_app import wording
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Callback, IconButton, Item
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import WidgetColumn
from mdoc_app.ui.notices import Tag, monogram
from mdoc_app.wording import Tone

_FOUND = 4


def patient_item(one: Patient, action: Callback, trail: Widget | None = None, tag: Tag | None = None) -> Item:
    detail = wording.joined(wording.born(one), one.chart_number, one.address)
    return Item(one.name, detail, action, monogram(one.name), tag, trail)


def examinable_item(shell: Shell, one: Patient) -> Item:
    """The name opens the patient's page, and the button beside it starts an exam."""
    name = tr("Examine {name}", name=one.name)
    examine = IconButton(name, partial(shell.go.start_exam, one.id), "camera", theme.palette.raised)
    return patient_item(one, partial(shell.go.patient, one.id), examine)


def decision_tag(exam: Exam) -> Tag:
    if exam.decision is None:
        return Tag(tr("Not finished"), Tone.CAUTION)
    tone = wording.ACTION_TONES[exam.decision.action]
    if tone is Tone.GOOD and any(site.alert for site in exam.sites):
        tone = Tone.NEUTRAL  # not green, since a specialist disagrees with the clearance
    return Tag(exam.decision.action.text, tone)


def follow_up_item(shell: Shell, each: FollowUp, trail: Widget | None = None) -> Item:
    due = wording.due(each, now().date())
    tag = Tag(due.title, due.tone, "clock" if due.tone is Tone.NEUTRAL else "")
    detail = wording.joined(tr("Urgent") if each.urgent else "", wording.born(each.patient))
    if each.calls:
        last = each.calls[-1]
        result = tr("result not noted") if last.result is CallResult.TRIED else last.result.text.lower()
        detail += "\n" + tr("Tried {date}: {result}", date=last.at.date(), result=result)
        if each.call_on and each.call_on > now().date():
            detail += "\n" + tr("Next try {date}", date=each.call_on)
    item = Item(each.patient.name, detail, partial(shell.go.exam, each.exam.id), tag=tag, trail=trail)
    item.name = f"{each.patient.name}: {each.kind.text}"
    return item


def choose_patient(
    shell: Shell, title: str, but: Patient, then: Callable[[Patient], object], first: Widget | None = None
) -> None:
    """Open a sheet that searches for any patient `but` one."""
    store = shell.open.store

    def search() -> None:
        shell.run(partial(store.search, field.text, _FOUND + 1), list_them, busy=None)

    def list_them(found: list[Patient]) -> None:
        others = [one for one in found if one.id != but.id][:_FOUND]
        listed.show(*(patient_item(one, partial(then, one)) for one in others))

    field, listed = Field(tr("Another patient"), icon="search"), WidgetColumn()
    field.entry.bind(text=lambda *_: search())
    shell.sheet(title, first, field, listed)
    search()
