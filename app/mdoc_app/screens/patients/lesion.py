"""One lesion over time: its sizes and photos by visit, its biopsy, and its end."""

from functools import partial

from mdoc.advice.history import Lesion, Sighting
from mdoc.language import day, tr
from mdoc.records.schema import Patient
from mdoc.records.terms import Ending, Histopathology
from mdoc_app import wording
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.site_list import site_thumbnail
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Button, Callback, Item, Listing
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.layout import WidgetColumn, card, heading
from mdoc_app.ui.notices import Tag, fact, notice


class LesionPage(ExamPage):
    def __init__(self, shell: Shell, patient: Patient, lesion: Lesion) -> None:
        super().__init__(shell, patient, partial(shell.go.patient, patient.id))
        self._lesion = lesion
        state = wording.lesion_state(lesion)
        first_seen = tr("First seen {date}", date=lesion.first_seen)
        end = (
            wording.joined(lesion.end.how.text, day(lesion.end.on))
            if lesion.end
            else tr("Still followed here")
        )
        # If a later exam found the site normal, the end comes from that exam and cannot be changed here.
        fixed = lesion.end is not None and lesion.site.end is None
        self.body.show(
            notice(
                state.tone,
                lesion.name,
                wording.joined(state.text, first_seen, by="\n"),
                icon="lesion",
                large=True,
            ),
            WidgetColumn(
                Item(tr("Biopsy"), lesion.biopsy.text, self._ask_biopsy, "biopsy"),
                card(fact(tr("End"), end)) if fixed else Item(tr("End"), end, self._ask_end, "done"),
            ),
            heading(tr("Visits")),
            Listing(list(enumerate(lesion.sightings))[::-1], self._sighting, 6),
        )

    def _sighting(self, numbered: tuple[int, Sighting]) -> Item:
        index, seen = numbered
        sizes = [each.site.size_mm for each in self._lesion.sightings[:index] if each.site.size_mm]
        change = wording.growth(sizes[-1] if sizes else None, seen.site.size_mm)
        return Item(
            day(seen.day),
            wording.impression_and_size(seen.site),
            partial(self.shell.go.exam, seen.exam.id),
            site_thumbnail(self.shell, seen.site) or "today",
            Tag(change.title, change.tone, "ruler") if change else None,
        )

    def _ask_biopsy(self) -> None:
        lesion, store = self._lesion, self.shell.open.store
        # Correct the result at the visit that holds it. A first result goes to the latest visit.
        seen = next(each for each in reversed(lesion.sightings) if each.site.histopathology is lesion.biopsy)
        choice = Choice(wording.options(Histopathology), lesion.biopsy, columns=2)

        def save() -> None:
            self._change(partial(store.update_site, seen.exam.id, seen.site.id, histopathology=choice.value))

        self.shell.sheet(tr("Biopsy"), choice, Button(tr("Save"), save, kind="main"))

    def _ask_end(self) -> None:
        lesion = self._lesion
        end = partial(self.shell.open.store.end_lesion, self._patient.id, lesion.series)
        possible = [how for how in Ending if how is not Ending.HEALED or not lesion.biopsy.abnormal]
        self.shell.sheet(
            tr("Stop following it here?"),
            *(Button(how.text, partial(self._change, partial(end, how))) for how in possible),
            Button(tr("Follow it again"), partial(self._change, partial(end, None)), kind="quiet")
            if lesion.end
            else None,
        )

    def _change(self, job: Callback) -> None:
        shell, clinic = self.shell, self.shell.open

        def change() -> None:
            job()
            clinic.sync.wake()

        shell.do(change, partial(shell.go.patient, self._patient.id))
