"""One patient: their page with every exam, and the form that adds or edits them."""

from functools import partial
from typing import Any, TypeVar

from kivy.metrics import dp

from mdoc.records.schema import Exam, Patient, now, titled
from mdoc.records.terms import Ethnicity, Gender, Race, Term
from mdoc.referral.wording import day
from mdoc_app import typed, wording
from mdoc_app.screens import patients, questions, record
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Choice, Field, IconButton, Item, Listing
from mdoc_app.ui.layout import Column, Row, Text, aside, card, heading
from mdoc_app.ui.notices import Tag, fact, notice
from mdoc_app.ui.page import Page
from mdoc_app.wording import Message, Tone

T = TypeVar("T", bound=Term)
_EXAMS_AT_FIRST = 6


def options(terms: type[T]) -> dict[T, str]:
    """Nothing chosen stands for "not recorded"."""
    return {term: term.text for term in terms if term != "not_recorded"}


def open_patient(shell: Shell, patient_id: str) -> None:
    store = shell.open.store
    shell.run(
        lambda: (store.patient(patient_id), store.exams(patient_id)),
        lambda loaded: shell.show(PatientPage(shell, *loaded)),
    )


class PatientPage(Page):
    def __init__(self, shell: Shell, patient: Patient, exams: list[Exam]) -> None:
        edit = IconButton("Edit", lambda: shell.show(PatientForm(shell, patient)), "edit")
        super().__init__(patient.name, wording.born(patient), self._home, (edit,))
        self._shell, self._patient = shell, patient
        age = patient.age_on(now().date())
        consent = ", ".join(
            f"{title.lower()}: {answer.text.lower()}" for title, answer in titled(patient.consent)
        )
        self.body.show(
            card(
                fact("Age", str(age)) if age is not None else None,
                fact("Chart number", patient.chart_number) if patient.chart_number else None,
                fact("Study code", patient.study_code),
                gap=dp(8),
            ),
            Item("Consent", consent.capitalize(), self._change_consent, "file"),
            heading("Exams"),
            Listing(exams[::-1], self._exam, _EXAMS_AT_FIRST) if exams else aside("None yet."),
            Button("Delete this patient", self._ask_to_delete, kind="quiet"),
        )
        self.footer.show(
            Button("New exam", lambda: questions.start_exam(shell, patient.id), "camera", "main")
        )

    def _home(self) -> None:
        self._shell.show(patients.PatientsPage(self._shell))

    def _exam(self, exam: Exam) -> Item:
        action = exam.decision.action if exam.decision else None
        tag = Tag(action.text, wording.ACTION_TONES[action]) if action else Tag("Not finished", Tone.CAUTION)
        sites = (
            ", ".join(site.name for site in exam.sites) if len(exam.sites) < 3 else f"{len(exam.sites)} sites"
        )
        return Item(day(exam.at.date()), sites, partial(record.open_exam, self._shell, exam.id), tag=tag)

    def _change_consent(self) -> None:
        shell, patient = self._shell, self._patient
        shell.show(questions.ConsentPage(shell, patient, *[lambda: open_patient(shell, patient.id)] * 2))

    def _ask_to_delete(self) -> None:
        clinic = self._shell.open

        def delete() -> None:
            clinic.store.delete_patient(self._patient.id)
            clinic.sync.wake()

        self._shell.ask(
            "Delete this patient?",
            f"Every exam and photo of {self._patient.name} goes from this device and the server, for good. "
            "Backups made so far still hold them.",
            "Delete for good",
            lambda: self._shell.run(delete, lambda _: self._home()),
            loses=True,
        )


class PatientForm(Page):
    def __init__(self, shell: Shell, patient: Patient | None = None) -> None:
        def back() -> None:
            open_patient(shell, patient.id) if patient else shell.show(patients.PatientsPage(shell))

        super().__init__("Edit patient" if patient else "New patient", back=back)
        self._shell, self._patient = shell, patient
        born = patient.birth_date if patient else None
        self._name = Field("Full name", patient.name if patient else "")
        self._born = [
            Field(label, str(getattr(born, part, "")), hint, numeric=True)
            for label, part, hint in (
                ("Day of birth", "day", "DD"),
                ("Month", "month", "MM"),
                ("Year", "year", "YYYY"),
            )
        ]
        self._chart = Field("Chart number", patient.chart_number if patient else "", "Optional")
        kinds: dict[str, type[Term]] = {"gender": Gender, "ethnicity": Ethnicity, "race": Race}
        self._choices = {
            name: Choice(
                options(terms),
                getattr(patient, name, None),
                name=name.capitalize(),
                columns=2 if terms is Race else 3,
            )
            for name, terms in kinds.items()
        }
        self.body.show(
            self._name,
            Row(*self._born, gap=dp(8)),
            self._chart,
            *(
                Column(Text(name.capitalize(), theme.LABEL, theme.MUTED), choice, gap=dp(5))
                for name, choice in self._choices.items()
            ),
        )
        self.footer.show(Button("Save" if patient else "Save and examine", self._check, kind="main"))

    def _check(self) -> None:
        store, born = self._shell.open.store, [field.text for field in self._born]
        fields: dict[str, Any] = {
            name: choice.value for name, choice in self._choices.items() if choice.value
        }
        fields |= {"name": self._name.text, "chart_number": self._chart.text}

        def look_alikes() -> list[Patient]:
            fields["birth_date"] = typed.birth_date(*born)
            return (
                []
                if self._patient
                else store.duplicates(fields["name"], fields["birth_date"], fields["chart_number"])
            )

        self._shell.run(look_alikes, lambda found: self._warn(found, fields) if found else self._save(fields))

    def _warn(self, found: list[Patient], fields: dict[str, Any]) -> None:
        shell = self._shell
        shell.sheet(
            "Already on the list?",
            notice(Message(Tone.CAUTION, "", "A second record would hide this patient's earlier exams.")),
            *(patients.patient_item(one, partial(open_patient, shell, one.id)) for one in found[:5]),
            Button("This is someone else", lambda: self._save(fields)),
        )

    def _save(self, fields: dict[str, Any]) -> None:
        shell, store, patient = self._shell, self._shell.open.store, self._patient
        if patient:
            shell.run(
                lambda: store.update_patient(patient.id, **fields), lambda _: open_patient(shell, patient.id)
            )
        else:
            shell.run(lambda: store.add_patient(**fields), lambda new: questions.start_exam(shell, new.id))
