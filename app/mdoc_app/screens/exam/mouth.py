"""The drawing of the mouth: choose a site, take the photo tour, or say that nothing was seen."""

from dataclasses import replace
from functools import partial

from mdoc.language import tr
from mdoc.records.terms import Answer, Side
from mdoc_app import wording
from mdoc_app.exam import advice_words
from mdoc_app.exam.places import MouthPlace
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.consent import ask_consent, with_consent
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.site_list import open_site
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Button, IconButton
from mdoc_app.ui.layout import WidgetRow
from mdoc_app.ui.notices import notice
from mdoc_app.ui.pictures.mouth import Mark, MouthChart
from mdoc_app.wording import Tone


class MouthPage(ExamPage):
    def __init__(self, shell: Shell, visit: PatientVisit) -> None:
        finish = partial(shell.go.finish, visit)
        tools = (IconButton(tr("Finish the exam"), finish, "check"),)
        super().__init__(shell, visit.patient, partial(shell.go.symptoms, visit), tools, scroll=False)
        self._visit, visit.tour = visit, []
        self._draw()
        if visit.exam.sites or visit.exam.whole_mouth:
            main = Button(tr("Summary"), finish, kind="main")
        else:
            nothing_seen = partial(shell.do, visit.record_nothing_seen, finish)
            main = Button(tr("Whole mouth examined, nothing seen"), nothing_seen, kind="main")
        main.size_hint_x = 1.7
        self.footer.show(WidgetRow(Button(tr("Guided tour"), self._tour), main))

    def on_enter(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        if self._visit.awaited:
            self.shell.do(self._visit.reload, self._draw, busy=None)

    def _draw(self) -> None:
        visit = self._visit
        marks = [
            Mark(MouthPlace.of(each.site), wording.lesion_state(each).tone, "lesion")
            for each in visit.lesions_not_looked_at
        ]
        for ground in visit.recommendation.grounds:
            if site := ground.site:
                waiting = not ground.advice.refers and any(pair.id in visit.awaited for pair in site.pairs)
                tone = Tone.NEUTRAL if waiting else advice_words.of_advice(ground.advice).tone
                marks.append(Mark(MouthPlace.of(site), tone, "clock" if waiting else ""))
        marks += [Mark(MouthPlace.of(site), Tone.CAUTION, "look") for site in visit.sites_to_recheck]
        refused = None
        if visit.patient.consent.imaging is Answer.NO:
            again = self.shell.to(MouthPage, visit)
            ask = partial(ask_consent, self.shell, visit, again, again)
            refused = notice(Tone.NEUTRAL, tr("No consent to photos"), action=ask)
        self.body.show(refused, MouthChart(self._chosen, marks))

    def _chosen(self, place: MouthPlace) -> None:
        visit = self._visit
        if visit.site_at(place) is None and place.side is Side.MIDLINE:
            # The label in the middle covers both sides, so go to the side that is waiting to be seen.
            lesions = (each.site for each in visit.recommendation.lesions if each.is_open)
            marked = map(MouthPlace.of, (*lesions, *visit.sites_to_recheck))
            place = next((each for each in marked if replace(each, side=Side.MIDLINE) == place), place)
        site = visit.site_at(place)
        if site and site.pairs:
            open_site(self.shell, visit, site)
        else:
            self.shell.go.site(visit, place)

    def _tour(self) -> None:
        def begin() -> None:
            self._visit.tour = self._visit.tour_plan
            self.shell.go.next_site(self._visit)

        with_consent(self.shell, self._visit, begin)
