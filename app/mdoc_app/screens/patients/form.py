"""The form that adds or edits a patient. A name and an age are enough."""

from functools import partial
from typing import Any

from mdoc.errors import BadField
from mdoc.language import tr
from mdoc.records.schema import Patient, now
from mdoc.records.terms import Ethnicity, Gender, Race, Term
from mdoc_app import typed, wording
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.parts.patient_item import patient_item
from mdoc_app.screens.shell import Shell
from mdoc_app.storage.drafts import Bookmark
from mdoc_app.ui.controls import Button, Callback, Listing
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.inputs.fields import Field, side_by_side
from mdoc_app.ui.layout import heading, labelled
from mdoc_app.ui.notices import notice
from mdoc_app.wording import Tone


class PatientForm(FramedPage):
    def __init__(self, shell: Shell, patient: Patient | None = None) -> None:
        back = partial(shell.go.patient, patient.id) if patient else shell.go.home
        super().__init__(shell, tr("Edit patient") if patient else tr("New patient"), back=back)
        self._patient, self.bookmark = patient, Bookmark("patient", patient.id if patient else "")

        def text(key: str, label: str, hint: str = "", then: Callback = self._check) -> Field:
            return Field(label, getattr(patient, key, ""), hint, on_enter=then, key=key)

        optional, (age, *born) = tr("Optional"), _as_typed(patient)
        self._age = Field(tr("Age"), age, tr("Years"), numeric=True, on_enter=self._check, key="age")
        self._texts = name, phone, address, chart_number, health_id = [
            text("name", tr("Full name"), then=lambda: setattr(self._age.entry, "focus", True)),
            text("phone", tr("Phone"), tr("For follow-up")),
            text("address", tr("Address or village"), optional),
            text("chart_number", tr("Chart number"), optional),
            text("health_id", tr("Health id"), optional),
        ]
        phone.entry.input_type, phone.size_hint_x = "tel", 2
        self._born = [
            Field(tr("Day of birth"), born[0], tr("DD"), numeric=True, key="birth_date"),
            Field(tr("Month"), born[1], tr("MM"), numeric=True),
            Field(tr("Year"), born[2], tr("YYYY"), numeric=True, key="birth_year"),
        ]
        questions: dict[str, tuple[str, type[Term]]] = {"gender": (tr("Gender"), Gender)}
        if shell.open.preferences.ask_race:
            questions |= {"ethnicity": (tr("Ethnicity"), Ethnicity), "race": (tr("Race"), Race)}
        self._choices = {
            key: Choice(
                wording.options(terms),
                getattr(patient, key, None),
                name=label,
                columns=2 if terms is Race else 3,
            )
            for key, (label, terms) in questions.items()
        }
        self.body.show(
            name,
            side_by_side(self._age, phone),
            address,
            *(labelled(questions[key][0], choice) for key, choice in self._choices.items()),
            heading(tr("If known")),
            side_by_side(*self._born),
            side_by_side(chart_number, health_id),
        )
        self.footer.show(Button(tr("Save") if patient else tr("Save and examine"), self._check, kind="main"))

    def on_enter(self) -> None:
        self._texts[0].entry.focus = self._patient is None

    def _check(self) -> None:
        store, patient = self.shell.open.store, self._patient
        birth = self._age.text, *(field.text for field in self._born)
        fields: dict[str, Any] = {key: choice.value for key, choice in self._choices.items() if choice.value}
        fields |= {field.key: field.text for field in self._texts}

        def look_alikes() -> list[Patient]:
            if not fields["name"]:
                raise BadField("name", tr("type the patient's name"))
            if patient is None or birth != _as_typed(patient):
                fields.update(typed.birth(*birth))
            return [] if patient else store.duplicates(**fields)

        self.shell.run(look_alikes, lambda found: self._warn(found, fields) if found else self._save(fields))

    def _warn(self, found: list[Patient], fields: dict[str, Any]) -> None:
        shell = self.shell
        shell.sheet(
            tr("Already on the list?"),
            notice(Tone.CAUTION, text=tr("A second record would hide this patient's earlier exams.")),
            Listing(found, lambda one: patient_item(one, partial(shell.go.patient, one.id)), 4),
            Button(tr("This is someone else"), lambda: self._save(fields)),
        )

    def _save(self, fields: dict[str, Any]) -> None:
        shell, store, patient = self.shell, self.shell.open.store, self._patient
        shell.close_sheet()
        if patient:
            shell.do(
                partial(store.update_patient, patient.id, **fields), partial(shell.go.patient, patient.id)
            )
        else:
            shell.run(partial(store.add_patient, **fields), lambda new: shell.go.start_exam(new.id))


def _as_typed(patient: Patient | None) -> tuple[str, str, str, str]:
    """Return the age, and the day, month and year of birth, as far as the patient gave them."""
    if patient and patient.birth_date:
        born = patient.birth_date
        return "", str(born.day), str(born.month), str(born.year)
    if patient and patient.birth_year_from_age:
        return str(patient.age_on(now().date()) or 0), "", "", ""
    return "", "", "", str(patient.birth_year) if patient and patient.birth_year else ""
