"""One patient: their open lesions first, then how to reach them, and every exam."""

from functools import partial

from mdoc.advice.follow_up import FollowUp, follow_ups
from mdoc.advice.history import Lesion, lesions
from mdoc.language import day, plural, tr
from mdoc.records.schema import Exam, Patient, now, titled
from mdoc.records.terms import FollowUpKind
from mdoc_app import wording
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.parts.lesion_item import lesion_item
from mdoc_app.screens.parts.patient_item import choose_patient, decision_tag
from mdoc_app.screens.shell import Shell
from mdoc_app.storage import restoring
from mdoc_app.ui.controls import Button, IconButton, Item, Listing
from mdoc_app.ui.layout import WidgetColumn, WidgetRow, card, heading, muted_text
from mdoc_app.ui.notices import fact, notice

_EXAMS_AT_FIRST = 4


def open_patient(shell: Shell, patient_id: str) -> None:
    store = shell.open.store
    shell.run(
        lambda: (store.patient(patient_id), store.exams(patient_id)),
        lambda loaded: shell.show(PatientPage(shell, *loaded)),
    )


class PatientPage(FramedPage):
    def __init__(self, shell: Shell, patient: Patient, exams: list[Exam]) -> None:
        edit = IconButton(tr("Edit"), partial(shell.go.edit_patient, patient), "edit")
        super().__init__(shell, patient.name, wording.born(patient), shell.go.home, (edit,))
        self._patient = patient
        known = lesions(exams)
        facts = {
            tr("Phone"): patient.phone,
            tr("Address or village"): patient.address,
            tr("Chart number"): patient.chart_number,
            tr("Health id"): patient.health_id,
            tr("Study code"): patient.study_code,
        }
        consent = ", ".join(f"{title}: {answer.text.lower()}" for title, answer in titled(patient.consent))
        back = partial(shell.go.patient, patient.id)
        self.body.show(
            self._lesions(tr("Open lesions"), [each for each in known if each.is_open]),
            WidgetColumn(*map(self._follow_up_notice, follow_ups(patient, exams))),
            heading(tr("Exams")),
            Listing(exams[::-1], self._exam, _EXAMS_AT_FIRST) if exams else muted_text(tr("None yet.")),
            self._lesions(tr("Earlier lesions"), [each for each in known if not each.is_open]),
            card(*(fact(label, value) for label, value in facts.items() if value)),
            Item(tr("Consent"), consent, partial(shell.go.consent, patient, back, back), "file"),
            Button(tr("Merge with another record"), self._choose_duplicate, kind="quiet"),
            Button(tr("Delete this patient"), self._ask_to_delete, kind="quiet"),
        )
        self.footer.show(Button(tr("New exam"), partial(shell.go.start_exam, patient.id), "camera", "main"))

    def _lesions(self, title: str, listed: list[Lesion]) -> WidgetColumn | None:
        shell = self.shell
        items = [lesion_item(shell, each, partial(shell.go.lesion, self._patient, each)) for each in listed]
        return WidgetColumn(heading(title), *items) if items else None

    def _follow_up_notice(self, each: FollowUp) -> WidgetRow | None:
        if each.kind is FollowUpKind.UNDECIDED:  # the list of exams says so
            return None
        due = wording.due(each, now().date())
        return notice(due.tone, due.title, action=partial(self.shell.go.exam, each.exam.id))

    def _exam(self, exam: Exam) -> Item:
        sites = ", ".join(site.name for site in exam.sites)
        if len(exam.sites) > 2:
            sites = plural("{n} site", "{n} sites", len(exam.sites))
        detail = wording.joined(tr("Whole mouth") if exam.whole_mouth else "", sites, exam.sender.name)
        return Item(day(exam.at.date()), detail, partial(self.shell.go.exam, exam.id), tag=decision_tag(exam))

    def _choose_duplicate(self) -> None:
        shell, clinic, kept = self.shell, self.shell.open, self._patient

        def confirm(other: Patient) -> None:
            def merge() -> None:
                clinic.scoring.finish()
                clinic.store.merge_patients(kept.id, other.id)
                clinic.sync.wake()

            text = tr(
                "The exams and photos of {other} go to {kept}, here and on the server, for good.",
                other=f"{other.name} ({wording.born(other)})",
                kept=f"{kept.name} ({wording.born(kept)})",
            )
            merged = partial(shell.do, merge, partial(shell.go.patient, kept.id))
            shell.ask(tr("Are they the same person?"), text, tr("Merge for good"), merged, loses=True)

        choose_patient(shell, tr("Which other record?"), kept, confirm)

    def _ask_to_delete(self) -> None:
        delete = partial(self.shell.open.delete_patient, self._patient.id)
        text = tr(
            "Every exam and photo of {name} goes from this device and the server, for good. "
            "Backups made so far still hold them.",
            name=self._patient.name,
        )
        if restoring.set_aside(self.shell.host):
            text += " " + tr("So may the exams from before a restore: delete those under Settings, Backup.")
        confirmed = partial(self.shell.do, delete, self.shell.go.home)
        self.shell.ask(tr("Delete this patient?"), text, tr("Delete for good"), confirmed, loses=True)
