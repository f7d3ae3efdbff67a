"""Moving a finding that was recorded under the wrong patient or site."""

from functools import partial

from mdoc.language import tr
from mdoc.records.schema import Patient, Site
from mdoc_app.exam.places import MouthPlace
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.patient_item import choose_patient
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Callback
from mdoc_app.ui.layout import Text
from mdoc_app.ui.pictures.mouth import MouthChart


def choose_destination(shell: Shell, visit: PatientVisit, site_id: str, pair_id: str, back: Callback) -> None:
    """`pair_id` names the photos on the screen, if any. They can be moved alone where the site has others."""

    def go_to(patient: Patient) -> None:
        shell.show(RefilePage(shell, visit, visit.exam.site(site_id), pair_id, patient, back))

    same = Button(tr("This patient, another site"), partial(go_to, visit.patient))
    choose_patient(shell, tr("Whose finding is this?"), visit.patient, go_to, same)


class RefilePage(ExamPage):
    def __init__(
        self, shell: Shell, visit: PatientVisit, site: Site, pair_id: str, patient: Patient, back: Callback
    ) -> None:
        super().__init__(shell, patient, back, scroll=False)

        def confirm(place: MouthPlace) -> None:
            def move(only: str) -> None:
                job = partial(visit.move, site.id, patient.id, place, only)
                shell.do(job, partial(shell.go.conclusion, visit))

            text = tr(
                "From {patient}, {site}, to {other}, {place}. "
                "Both are advised anew, and the move is recorded.",
                patient=visit.patient.name,
                site=site.name.lower(),
                other=patient.name,
                place=place.name.lower(),
            )
            shell.sheet(
                tr("Move the finding?"),
                Text(text),
                Button(tr("Move only this photo"), partial(move, pair_id))
                if pair_id and site.pairs[1:]
                else None,
                Button(tr("Move"), partial(move, ""), kind="main"),
            )

        self.body.show(Text(tr("Where does it belong?"), theme.TITLE), MouthChart(confirm))
