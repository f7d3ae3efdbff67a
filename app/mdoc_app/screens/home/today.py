"""The first tab: what needs attention, and today's patients."""

from collections.abc import Iterable, Iterator
from functools import partial

from kivy.uix.widget import Widget

from mdoc.advice.follow_up import FollowUp
from mdoc.language import day, plural, tr
from mdoc.records.schema import Exam, Patient, now
from mdoc.records.terms import FollowUpKind
from mdoc.sync.wire import Delivery
from mdoc_app import wording
from mdoc_app.screens.parts.backup_words import SET_ASIDE
from mdoc_app.screens.parts.clinicians import clinician_choice
from mdoc_app.screens.parts.patient_item import decision_tag, examinable_item, patient_item
from mdoc_app.screens.parts.tab_page import TabPage
from mdoc_app.screens.shell import Shell
from mdoc_app.storage import restoring
from mdoc_app.storage.clinic import TodayOverview
from mdoc_app.ui.controls import Button, Item, Listing
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import WidgetColumn, WidgetRow, heading, muted_text
from mdoc_app.ui.notices import hero, notice
from mdoc_app.wording import Tone

_AT_FIRST, _ALERTS_AT_FIRST = 5, 10


class TodayPage(TabPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(
            shell, tr("Today"), "today", wording.joined(day(now().date()), shell.open.preferences.camp)
        )
        shell.home_tab = shell.go.today
        self._shown: object = None
        add = Button(tr("New patient"), shell.go.new_patient, "add", "main")
        add.size_hint_x = 1.4
        self.footer.show(WidgetRow(Button(tr("Camp"), self._name_the_camp, "camp"), add))

    def refresh(self) -> None:
        clinic = self.shell.open

        def load() -> tuple[TodayOverview, list[Patient]]:
            overview = clinic.overview()
            return overview, [] if overview.today else clinic.store.search("", _AT_FIRST)

        self.shell.run(load, lambda loaded: self._fill(*loaded), busy=None)

    def _fill(self, overview: TodayOverview, recent: list[Patient]) -> None:
        if self._shown == (shown := (overview, recent)):
            return
        self._shown = shown
        listed: Iterable[Widget] = [hero("person", tr("No patients yet"), tr("Add the first one below."))]
        if overview.today:
            seen = len({one.id for one, _ in overview.today})
            title = plural("{n} patient today", "{n} patients today", seen)
            listed = heading(title), Listing(overview.today, self._exam, _AT_FIRST)
        elif recent:
            listed = heading(tr("Recent")), *(examinable_item(self.shell, one) for one in recent)
        self.body.show(
            clinician_choice(self.shell),
            WidgetColumn(*self._alerts(overview), *self._housekeeping(overview), *listed),
        )

    def _exam(self, seen: tuple[Patient, Exam]) -> Item:
        one, exam = seen
        return patient_item(one, partial(self.shell.go.patient, one.id), tag=decision_tag(exam))

    def _alerts(self, overview: TodayOverview) -> Iterator[Widget]:
        shell, alert = self.shell, FollowUpKind.ALERT
        pressing = [each for each in overview.follow_ups if each.kind in (alert, FollowUpKind.RECONSIDER)]
        if pressing:
            yield Listing(pressing, self._alert, _ALERTS_AT_FIRST)
        for delivery, one in overview.orphan_alerts:
            who = _who(one) if one else tr("Study code {code}", code=delivery.study_code)
            yield notice(Tone.DANGER, alert.text, who, partial(self._show_orphan_alert, delivery, who))
        if differing := overview.to_settle:
            title = plural(
                "{n} exam differs from the server's copy",
                "{n} exams differ from the server's copy",
                differing,
            )
            yield notice(Tone.CAUTION, title, action=shell.go.server)
        if calls := overview.to_call:
            title = plural("{n} patient to call", "{n} patients to call", calls)
            yield notice(Tone.CAUTION, title, action=shell.go.to_call, icon="call")
        undecided = (each for each in overview.follow_ups if each.kind is FollowUpKind.UNDECIDED)
        if left := sum(each.due < now().date() for each in undecided):
            title = plural("{n} earlier exam is not finished", "{n} earlier exams are not finished", left)
            yield notice(Tone.CAUTION, title, action=shell.go.to_call)

    def _housekeeping(self, overview: TodayOverview) -> Iterator[Widget]:
        shell = self.shell
        if damaged := len(overview.damage):
            title = plural("{n} record damaged", "{n} records damaged", damaged)
            yield notice(Tone.DANGER, title, tr("Restore a backup."), shell.go.backups)
        if restoring.set_aside(shell.host):
            yield notice(Tone.NEUTRAL, tr(SET_ASIDE), tr("They are still on this device."), shell.go.backups)
        back_up = partial(shell.go.back_up, self.refresh, shell.open.preferences.backup_folder)
        if behind := overview.not_backed_up:
            title = plural("{n} change not backed up", "{n} changes not backed up", behind)
            yield notice(Tone.NEUTRAL, title, "", back_up, "backup")
        elif behind is None:
            yield notice(Tone.NEUTRAL, tr("No backup yet"), "", back_up, "backup")
        if overview.sync_failing:
            yield notice(Tone.CAUTION, tr("Sync is failing"), "", shell.go.server)
        elif overview.waiting:
            title = plural("{n} exam waiting to be sent", "{n} exams waiting to be sent", overview.waiting)
            yield notice(Tone.NEUTRAL, title, "", shell.go.server, "server")
        if overview.large_model_failed:
            repair = partial(shell.go.large_model, shell.go.today)
            yield notice(
                Tone.CAUTION, tr("The large model has failed"), tr("The small model scores alone."), repair
            )
        if overview.new_model:
            yield notice(Tone.NEUTRAL, tr("A new model is available"), "", shell.go.model, "model")

    def _alert(self, alert: FollowUp) -> Widget:
        action = partial(self.shell.go.exam, alert.exam.id)
        return notice(Tone.DANGER, alert.kind.text, _who(alert.patient), action)

    def _show_orphan_alert(self, delivery: Delivery, who: str) -> None:
        """Show a specialist's decision on an exam that this device does not hold."""
        shell, sync = self.shell, self.shell.open.sync

        def acknowledge() -> None:
            sync.orphan_alerts.acknowledge(delivery)
            sync.wake()

        remedy = tr(
            "This device lacks that exam or site. "
            "Find {code} on the server's Exams page, and recall the patient.",
            code=delivery.study_code,
        )
        text = f"{who}\n{delivery.site}. {wording.sentence(delivery.text)}\n\n{remedy}"
        shell.ask(
            tr("The specialist's decision"),
            text,
            tr("Acknowledge"),
            partial(shell.do, acknowledge, shell.go.today),
        )

    def _name_the_camp(self) -> None:
        shell, clinic = self.shell, self.shell.open

        def save(name: str) -> None:
            shell.do(lambda: clinic.prefer(camp=name), shell.go.today)

        field = Field(
            tr("Name of the camp"), clinic.preferences.camp, on_enter=lambda: save(field.text), key="camp"
        )
        shell.sheet(
            tr("Camp"),
            muted_text(tr("Exams from now on are counted under this name, in Figures.")),
            field,
            Button(tr("End the camp"), partial(save, ""), kind="quiet") if clinic.preferences.camp else None,
            Button(tr("Save"), lambda: save(field.text), kind="main"),
        )


def _who(one: Patient) -> str:
    return wording.joined(one.name, wording.born(one))
