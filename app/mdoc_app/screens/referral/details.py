"""What a specialist needs to know besides the findings. It is asked only of a patient who is referred."""

from functools import partial

from mdoc.errors import BadField
from mdoc.language import number, tr
from mdoc.records.schema import MAX_AGE, Amount, titled
from mdoc.records.terms import Habit, NeckNodes, Symptom
from mdoc_app import typed, wording
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.shell import Shell
from mdoc_app.storage.drafts import Bookmark
from mdoc_app.ui.controls import Button, Callback
from mdoc_app.ui.inputs.choices import Checkbox, Choice
from mdoc_app.ui.inputs.fields import Field, side_by_side
from mdoc_app.ui.layout import WidgetColumn, heading, labelled, page_heading


class DetailsPage(ExamPage):
    """Back and the lock save it too, so that the letter has whatever was typed."""

    def __init__(self, shell: Shell, visit: PatientVisit) -> None:
        exam, patient = visit.exam, visit.patient
        save = partial(self._save, partial(shell.go.exam, exam.id))
        super().__init__(shell, patient, save)
        self._exam, self._saved = exam, False
        self.bookmark = Bookmark("referral_details", exam.id)
        self._phone = Field(tr("Phone"), patient.phone, key="phone")
        self._address = Field(tr("Address or village"), patient.address, key="address")
        self._note = Field(
            tr("Your note"),
            exam.note.text,
            tr("Such as: indurated, with a rolled edge"),
            key="text",
            lines=3,
        )
        self._none = Checkbox(tr("No symptoms"), "", exam.symptoms == (), self._untick_symptoms)
        self._symptoms = {
            each: Checkbox(each.text, "", each in (exam.symptoms or ()), lambda _: self._none.set(False))
            for each in Symptom
        }
        self._nodes = Choice(wording.options(NeckNodes), exam.neck_nodes, name=tr("Neck nodes"), columns=1)
        self._neck = Field(tr("Which nodes: side, level and size"), exam.neck_note, key="neck_note")
        self._allergies = Field(tr("Allergies"), exam.allergies, key="allergies")
        self._opening = _number_field(tr("Mouth opening, in mm"), exam.mouth_opening_mm, "mouth_opening_mm")
        self._history = Field(tr("Medical history"), exam.medical_history, key="medical_history", lines=3)
        self._medicines = Field(tr("Medicines"), exam.medicines, key="medicines", lines=2)
        self._amounts: dict[str, tuple[Field, Field]] = {}
        habits = []
        for (title, habit), (name, amount) in zip(titled(exam.risk_factors), exam.habit_amounts, strict=True):
            if habit in (Habit.CURRENT, Habit.FORMER):
                daily = _number_field(tr("How many a day"), amount.per_day, f"{name}.per_day")
                years = _number_field(tr("For how many years"), amount.years, f"{name}.years")
                self._amounts[name] = daily, years
                habits.append(WidgetColumn(heading(title), side_by_side(daily, years)))
        self.body.show(
            page_heading(
                tr("For the specialist"),
                tr("It goes on the letter's first page. Leave out what you do not know."),
            ),
            self._phone,
            self._address,
            self._note,
            labelled(tr("Symptoms"), WidgetColumn(self._none, *self._symptoms.values(), gap=0)),
            labelled(tr("Neck nodes"), self._nodes),
            self._neck,
            self._opening,
            *habits,
            self._history,
            self._medicines,
            self._allergies,
        )
        self.footer.show(Button(tr("Continue"), save, kind="main"))

    def _untick_symptoms(self, _: bool) -> None:
        for check in self._symptoms.values():
            check.set(False)

    def on_leave(self) -> None:
        if not self._saved:
            self.shell.run(self._saving(), busy=None)

    def _save(self, then: Callback) -> None:
        def saved() -> None:
            self._saved = True
            then()

        self.shell.do(self._saving(), saved)

    def _saving(self) -> Callback:
        """Return the job that stores the page. The texts go first, so that a bad number cannot lose them."""
        clinic, exam = self.shell.open, self._exam
        ticked = tuple(each for each, check in self._symptoms.items() if check.value)
        changes = {
            "note": dict(exam.note, text=self._note.text),
            "symptoms": ticked if ticked or self._none.value else None,
            "neck_nodes": self._nodes.value,
            "neck_note": self._neck.text,
            "allergies": self._allergies.text,
            "medical_history": self._history.text,
            "medicines": self._medicines.text,
        }
        contact = {"phone": self._phone.text, "address": self._address.text}

        def save() -> None:
            clinic.store.update_exam(exam.id, **changes)
            clinic.store.update_patient(exam.patient_id, **contact)
            amounts = {
                name: Amount(per_day=_read(daily, 500), years=_read(years, MAX_AGE))
                for name, (daily, years) in self._amounts.items()
            }
            opening = _read(self._opening, 100)
            habits = exam.habit_amounts.replace(**amounts)
            clinic.store.update_exam(exam.id, habit_amounts=habits, mouth_opening_mm=opening)
            clinic.sync.wake()

        return save


def _number_field(label: str, value: float | None, key: str) -> Field:
    return Field(label, "" if value is None else number(value), numeric=True, key=key)


def _read(field: Field, most: float) -> float | None:
    value = typed.number(field.text, field.key)
    if value is not None and value > most:
        raise BadField(field.key, tr("type a number from 0 to {most}, or leave it empty", most=most))
    return value
