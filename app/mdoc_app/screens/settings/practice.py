"""The practice's own settings: its letterhead and clinicians, and what an exam asks and photographs."""

from functools import partial

from kivy.uix.widget import Widget

from mdoc.errors import BadField
from mdoc.language import plural, tr
from mdoc.records.charts import naming_bad_fields
from mdoc.records.schema import Clinician
from mdoc_app.exam.places import TOUR
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Button, Callback, Item
from mdoc_app.ui.inputs.choices import Checkbox, Choice
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import WidgetColumn, heading, labelled, muted_text


class PracticePage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Practice"), back=shell.go.settings)
        self._clinic = clinic = shell.open
        preferences = clinic.preferences

        def prefer(name: str, value: object) -> None:
            shell.run(lambda: clinic.prefer(**{name: value}), busy=None)

        tour = plural(
            "{n} site", "{n} sites", sum(each.key not in preferences.left_out_of_tour for each in TOUR)
        )
        self.body.show(
            WidgetColumn(
                Item(
                    tr("Letterhead"),
                    preferences.clinic or tr("Name, address and telephone"),
                    self._letterhead,
                    "file",
                ),
                Item(tr("Guided tour"), tour, shell.to(TourPage), "route"),
            ),
            WidgetColumn(
                heading(tr("Clinicians")),
                *(
                    Item(name, each.registration, partial(self._clinician, each), "person")
                    for name, each in preferences.team.items()
                ),
                Button(tr("Add a clinician"), partial(self._clinician, None), "add"),
            ),
            labelled(
                tr("Paper"),
                Choice({"A4": "A4", "Letter": "Letter"}, preferences.paper, partial(prefer, "paper")),
            ),
            Checkbox(tr("Ask for race and ethnicity"), "", preferences.ask_race, partial(prefer, "ask_race")),
        )

    def _change(self, job: Callback) -> None:
        self.shell.do(job, self.shell.to(PracticePage))

    def _letterhead(self) -> None:
        clinic = self._clinic

        def save() -> None:
            self._change(partial(clinic.prefer, clinic=practice.text, helpline=helpline.text))

        practice = Field(tr("Name, address and telephone"), clinic.preferences.clinic, key="clinic", lines=3)
        helpline = Field(
            tr("Helpline for giving up a habit"), clinic.preferences.helpline, tr("Optional"), key="helpline"
        )
        self.shell.sheet(
            tr("Letterhead"),
            practice,
            helpline,
            muted_text(tr("For exams from now on.")),
            Button(tr("Save"), save, kind="main"),
        )

    def _clinician(self, known: Clinician | None) -> None:
        shell, clinic, old_name = self.shell, self._clinic, known.name if known else ""

        def save() -> None:
            name = field.text

            def job() -> None:
                if not name or (name != old_name and name in clinic.preferences.team):
                    raise BadField("name", tr("type a name that no other clinician here has"))
                with naming_bad_fields():
                    changed = known.replace(name=name) if known else Clinician(name=name)
                clinic.save_clinician(changed, instead_of=old_name)

            self._change(job)

        field = Field(tr("Name"), old_name, on_enter=save, key="name")
        others: tuple[Widget, ...] = ()
        if known:
            sign = partial(shell.go.signature, known, clinic.save_clinician, shell.to(PracticePage))
            remove = partial(self._change, partial(clinic.remove_clinician, old_name))
            others = (
                Item(tr("Registration and signature"), known.registration, sign, "edit"),
                Button(tr("Remove from this device"), remove, kind="quiet"),
            )
        shell.sheet(tr("Clinician"), field, *others, Button(tr("Save"), save, kind="main"))


class TourPage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Guided tour"), tr("The sites that it visits"), shell.to(PracticePage))
        clinic = shell.open

        def changed(_: bool) -> None:
            left_out = tuple(key for key, check in checks.items() if not check.value)
            shell.run(lambda: clinic.prefer(left_out_of_tour=left_out), busy=None)

        checks = {
            place.key: Checkbox(place.name, "", place.key not in clinic.preferences.left_out_of_tour, changed)
            for place in TOUR
        }
        self.body.show(WidgetColumn(*checks.values(), gap=0))
