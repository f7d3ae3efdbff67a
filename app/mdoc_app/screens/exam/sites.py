"""The clinician's own impression of a site, which is asked before the model's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mdoc.language import tr
from mdoc.records.schema import Observation, Site
from mdoc.records.terms import Answer, Histopathology, Impression, Side
from mdoc_app import typed, wording
from mdoc_app.exam.places import HOW_TO_SHOW, MouthPlace
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.consent import with_consent
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.lesion_item import lesion_facts
from mdoc_app.screens.shell import Shell
from mdoc_app.storage.drafts import Bookmark
from mdoc_app.ui.controls import Button, Callback, Item
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.inputs.fields import Field, side_by_side
from mdoc_app.ui.layout import WidgetColumn, heading, page_heading
from mdoc_app.ui.notices import notice, progress
from mdoc_app.wording import Tone


def next_site(shell: Shell, visit: PatientVisit, skip: MouthPlace | None = None) -> None:
    """Go to the tour's next stop, to the end of the exam once the tour is over, or else to the mouth."""
    touring = bool(visit.tour)
    if place := visit.next_stop(skip):
        shell.show(SitePage(shell, visit, place))
    else:
        (shell.go.finish if touring else shell.go.mouth)(visit)


class _Details(NamedTuple):
    size: Field
    duration: Field
    unit: Choice[int]  # of the duration, in days
    note: Field


class _DescribingPage(ExamPage):
    """The fields that describe a site, and the saving of them."""

    def __init__(
        self, shell: Shell, visit: PatientVisit, place: MouthPlace, known: Site, back: Callback
    ) -> None:
        super().__init__(shell, visit.patient, back)
        self.visit, self.place, self.known = visit, place, known
        self._fields: _Details | None = None

    def side_choice(self, on_choice: Callable[[Side], object] = lambda _: None) -> Choice[Side]:
        sides = Side.RIGHT, Side.MIDLINE, Side.LEFT
        offered = {side: side.text for side in sides if side is not Side.MIDLINE or not self.place.paired}
        return Choice(offered, self.place.side, on_choice, tr("Side"))

    def details(self) -> WidgetColumn:
        """Return new fields, filled with whatever was typed in the ones that they replace."""
        (size, duration, unit, note), optional = self._typed(), tr("Optional")
        units = {
            typed.DAY: tr("Days"),
            typed.WEEK: tr("Weeks"),
            typed.MONTH: tr("Months"),
            typed.YEAR: tr("Years"),
        }
        self._fields = fields = _Details(
            Field(tr("Size, mm"), size, optional, numeric=True, key="size_mm"),
            Field(tr("Present for"), duration, optional, numeric=True, key="duration_days"),
            Choice(units, unit, lambda _: fields.duration.clear_error(), tick=False),
            Field(tr("Note"), note, optional, key="text"),
        )
        return WidgetColumn(side_by_side(fields.size, fields.duration), fields.unit, fields.note)

    def _typed(self) -> tuple[str, str, int | None, str]:
        """Return the size, the duration, its unit and the note as typed, or else as they are stored."""
        if fields := self._fields:
            return fields.size.text, fields.duration.text, fields.unit.value, fields.note.text
        size = f"{self.known.size_mm:g}" if self.known.size_mm else ""
        return size, *typed.duration_as_typed(self.known.duration_days), self.known.note.text

    def save(self, place: MouthPlace, site_id: str, then: Callable[[Site], object], **chosen: object) -> None:
        size, duration, unit, note = self._typed()

        def describe() -> Site:
            return self.visit.describe(
                place,
                site_id,
                size_mm=typed.number(size, "size_mm"),
                duration_days=typed.duration(duration, unit, "duration_days"),
                note=dict(self.known.note, text=note),
                **chosen,
            )

        self.shell.run(describe, then)


class SitePage(_DescribingPage):
    """A normal site needs one tap, and a lesion a second."""

    def __init__(self, shell: Shell, visit: PatientVisit, place: MouthPlace) -> None:
        known = visit.site_at(place) or Site(anatomy=place.anatomy)
        super().__init__(shell, visit, place, known, partial(shell.go.mouth, visit))
        self.bookmark = Bookmark("site", visit.exam.id, place.key)
        touring, plan = place in visit.tour, visit.tour_plan
        sided = place.paired or touring
        name = (place if sided else replace(place, side=Side.NOT_RECORDED)).name
        earlier = next((each for each in visit.earlier_lesions if MouthPlace.of(each.site) == place), None)
        self._impression = Choice(wording.options(Impression), known.impression, self._chosen, columns=2)
        self.body.show(
            progress(plan.index(place) + 1, len(plan)) if touring else None,
            page_heading(name, tr(HOW_TO_SHOW[place.anatomy])),
            notice(Tone.CAUTION, tr("Open lesion"), lesion_facts(earlier), icon="lesion")
            if earlier
            else None,
            # The other side may have been described already, so it gets a page of its own.
            None if sided else self.side_choice(lambda side: shell.go.site(visit, replace(place, side=side))),
            heading(tr("Your impression, before the model's")),
            self._impression,
        )
        if touring:
            self.footer.show(Button(tr("Skip this site"), lambda: next_site(shell, visit, skip=place)))

    def before_refill(self, bookmark: Bookmark) -> None:
        if bookmark.impression:
            self._chosen(Impression(bookmark.impression))

    def _chosen(self, impression: Impression) -> None:
        shell, visit = self.shell, self.visit

        def photograph(site: Site) -> None:
            with_consent(
                shell, visit, lambda: shell.go.capture(visit, site) if visit.may_photograph else go_on(site)
            )

        def go_on(_: Site) -> None:
            next_site(shell, visit, skip=self.place)

        with_photo = partial(self.save, self.place, "", photograph, impression=impression)
        without = partial(self.save, self.place, "", go_on, impression=impression)
        if not Observation(anatomy=self.place.anatomy, impression=impression).is_lesion:
            self._fields = None  # what was typed in them was about a lesion
            with_photo()
            return
        # Take the tick back: the lesion is not recorded if the sheet is closed without saving.
        self._impression.choose(self.known.impression)
        self.bookmark = Bookmark("site", visit.exam.id, self.place.key, impression)
        details = self.details()
        if visit.patient.consent.imaging is Answer.NO:
            shell.sheet(impression.text, details, Button(tr("Save"), without, kind="main"))
        else:
            shell.sheet(
                impression.text,
                details,
                Button(tr("Save without a photo"), without, kind="quiet"),
                Button(tr("Photograph"), with_photo, "camera", "main"),
            )


class EditSitePage(_DescribingPage):
    def __init__(self, shell: Shell, visit: PatientVisit, site: Site, back: Callback) -> None:
        super().__init__(shell, visit, MouthPlace.of(site), site, back)
        self.bookmark = Bookmark("edit_site", visit.exam.id, site.id)
        side = self.side_choice()
        impression = Choice(wording.options(Impression), site.impression, columns=2)
        biopsy = Choice(wording.options(Histopathology), site.histopathology, columns=2)

        def save() -> None:
            place = replace(self.place, side=side.value or self.place.side)
            self.save(
                place, site.id, lambda _: back(), impression=impression.value, histopathology=biopsy.value
            )

        refile = partial(shell.go.refile, visit, site.id, "", back)
        remove = partial(shell.do, partial(visit.remove_site, site.id), partial(shell.go.conclusion, visit))
        self.body.show(
            page_heading(site.name),
            side,
            self.details(),
            heading(tr("Your impression")),
            impression,
            heading(tr("Biopsy")),
            biopsy,
            Item(tr("Wrong patient or site?"), tr("Move this finding."), refile, "route"),
            None if site.pairs else Button(tr("Remove this site"), remove, kind="quiet"),
        )
        self.footer.show(Button(tr("Save"), save, kind="main"))
