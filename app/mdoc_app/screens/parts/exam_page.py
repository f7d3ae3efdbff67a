"""The base of the pages about a patient. After a lock or a pause, it asks who is in the chair."""

from functools import partial

from mdoc.language import tr
from mdoc.records.schema import Patient
from mdoc_app import wording
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Callback, IconButton
from mdoc_app.ui.layout import Text, card
from mdoc_app.ui.sheet import Sheet


class ExamPage(FramedPage):
    def __init__(
        self,
        shell: Shell,
        patient: Patient,
        back: Callback,
        tools: tuple[IconButton, ...] = (),
        scroll: bool = True,
    ) -> None:
        super().__init__(shell, patient.name, wording.born(patient), back, tools, scroll)
        self._patient = patient

    def on_return(self) -> None:
        shell, clinic = self.shell, self.shell.open

        def someone_else() -> None:
            shell.cover(None)
            shell.do(lambda: clinic.prefer(open_exam=""), shell.go.home)

        name, born = self._patient.name, wording.born(self._patient)
        who = card(Text(name, theme.DISPLAY), Text(born, theme.TITLE, theme.palette.muted))
        no = Button(tr("No, someone else"), someone_else)
        yes = Button(tr("Yes, go on"), lambda: shell.cover(None), kind="main")
        shell.cover(Sheet(tr("Is this the patient in the chair?"), who, no, yes))


def leave(shell: Shell, visit: PatientVisit) -> None:
    """Leave an exam before its decision, for the patient's page."""
    shell.do(visit.leave, partial(shell.go.patient, visit.patient.id))
