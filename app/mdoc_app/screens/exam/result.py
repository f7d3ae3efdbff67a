"""The result of a site's photos, and what to do next."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from kivy.metrics import dp

from mdoc.language import N_, tr
from mdoc.records.schema import Pair, Site
from mdoc.scoring.decision import DISCLAIMER, Outcome, Reason
from mdoc_app import wording
from mdoc_app.exam import advice_words
from mdoc_app.exam.photos import Drawn, PairPhotos
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.site_list import open_site
from mdoc_app.screens.parts.viewer import Viewer, draw_view
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Callback, Item, Tool
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow, card, muted_text
from mdoc_app.ui.notices import Tag, fact, notice
from mdoc_app.ui.pictures.picture import PictureWidget
from mdoc_app.wording import Tone

_OTHER_PHOTOS = 8
_CAVEATS = {
    Reason.AF_NOT_SCORED: N_("Fluorescence was not scored."),
    Reason.SMALL_ONLY: N_("Small model only."),
}


def open_result(
    shell: Shell, visit: PatientVisit, site_id: str, get_photos: Callable[[], PairPhotos]
) -> None:
    def load() -> tuple[PairPhotos, Drawn]:
        return (photos := get_photos()), draw_view(shell, photos)

    shell.run(load, lambda loaded: shell.show(ResultPage(shell, visit, site_id, *loaded)))


class ResultPage(ExamPage):
    widest = theme.WIDEST_PHOTO

    def __init__(
        self, shell: Shell, visit: PatientVisit, site_id: str, photos: PairPhotos, drawn: Drawn
    ) -> None:
        super().__init__(shell, visit.patient, self._back, scroll=False)
        self._visit, self._site_id = visit, site_id
        self._verdict, self._buttons = WidgetColumn(), WidgetRow()
        compare = Tool(tr("Last visit"), partial(self._open_tool, shell.go.compare), "clock")
        compare.disabled = visit.last_photographed(site_id) is None
        retake = Tool(tr("Retake"), self._retake, "retake")
        retake.disabled = not visit.may_photograph
        self._measure = Tool(tr("Measure"), partial(self._open_tool, shell.go.measure), "ruler")
        details = Tool(tr("Details"), self._details, "info")
        self.body.spacing, self.footer.spacing = dp(6), 0
        self.footer.show(WidgetRow(self._measure, compare, retake, details, gap=0), self._buttons)
        self._show_photos(photos, drawn)

    @property
    def _site(self) -> Site:
        return self._visit.exam.site(self._site_id)

    def on_enter(self) -> None:
        self._advise()
        self.refresh()

    def refresh(self) -> None:
        """Show the large model's result, once it has come."""
        shell, visit, photos = self.shell, self._visit, self._photos
        if photos.finding:
            return

        def load() -> tuple[PairPhotos, Drawn] | None:
            visit.reload()
            pair = visit.exam.find_pair(photos.pair.id)[1]
            if not pair.findings:
                return None
            final = replace(photos, pair=pair, finding=pair.findings[-1], preview=None)
            return final, draw_view(shell, final)

        def show(loaded: tuple[PairPhotos, Drawn] | None) -> None:
            if loaded:
                self._show_photos(*loaded)
            self._advise()
            if loaded and visit.asks_to_look_again(self._site_id):
                shell.taps.hold()

        shell.run(load, show, busy=None)

    def _show_photos(self, photos: PairPhotos, drawn: Drawn) -> None:
        self._photos = photos
        picture = PictureWidget(tr("Photo"), zoomable=True)
        picture.frame(photos.subject)
        picture.set_badge(Tag(self._site.name, icon="camera"))
        viewer = Viewer(self.shell, {picture: photos}, [drawn])
        reasons = photos.assessment.reasons if photos.assessment else ()
        caveats = [tr(text) for reason, text in _CAVEATS.items() if reason in reasons]
        caveat = Text(" ".join(caveats), theme.FINE, theme.palette.muted, "center") if caveats else None
        self.body.show(self._verdict, picture, viewer.legend, caveat, viewer)

    def _advise(self) -> None:
        visit, assessment = self._visit, self._photos.assessment
        said = advice_words.verdict(visit.recommendation, self._site_id, assessment)
        if self._photos.pair.id in visit.awaited and said.tone is not Tone.DANGER:
            waiting = tr("The large model is at work. You can go on with the exam.")
            self._verdict.show(notice(Tone.NEUTRAL, tr("No result yet"), waiting, icon="clock", large=True))
        else:
            self._verdict.show(notice(*said, large=True))
        self._measure.disabled = not self._site.is_lesion
        self._buttons.show(*self._next_steps())

    def _next_steps(self) -> tuple[Button, Button]:
        shell, visit, assessment = self.shell, self._visit, self._photos.assessment
        onward, finish = partial(shell.go.next_site, visit), partial(shell.go.finish, visit)
        if visit.asks_to_look_again(self._site_id):  # equal buttons, so as not to suggest an answer
            return (
                Button(tr("A lesion after all"), partial(self._answer, lesion=True)),
                Button(tr("Still normal"), partial(self._answer, lesion=False)),
            )
        if assessment and assessment.outcome is Outcome.RETAKE and visit.may_photograph:
            return Button(tr("Next site"), onward), Button(tr("Retake now"), self._retake, "retake", "main")
        if visit.tour:
            return Button(tr("Summary"), finish), Button(tr("Next site"), onward, kind="main")
        return Button(tr("Next site"), onward), Button(tr("Summary"), finish, kind="main")

    def _answer(self, lesion: bool) -> None:
        shell, visit = self.shell, self._visit

        def answered() -> None:
            if not lesion and visit.tour:
                shell.go.next_site(visit)
            elif not lesion and visit.recommendation.look_again:
                open_site(shell, visit, visit.recommendation.look_again[0])
            else:
                shell.taps.view_changed()
                self._advise()

        shell.do(partial(visit.answer_look_again, self._site_id, lesion), answered)

    def _open_tool(self, route: Callable[[PatientVisit, str, PairPhotos, Callback], object]) -> None:
        route(self._visit, self._site_id, self._photos, partial(self.shell.show, self))

    def _back(self) -> None:
        (self.shell.go.record if self._visit.exam.decision else self.shell.go.mouth)(self._visit)

    def _retake(self) -> None:
        self.shell.go.capture(self._visit, self._site)

    def _details(self) -> None:
        shell, visit, site, assessment = self.shell, self._visit, self._site, self._photos.assessment
        back, shown = partial(shell.show, self), self._photos.pair.id
        edit = partial(shell.go.edit_site, visit, site, back)
        outline = partial(self._open_tool, shell.go.outline)
        refile = partial(shell.go.refile, visit, site.id, shown, back)
        others = [(number, pair) for number, pair in enumerate(site.pairs, 1) if pair.id != shown]
        shell.sheet(
            site.name,
            Item(tr("Your impression"), wording.impression_and_size(site), edit, "edit"),
            Item(tr("Outline"), tr("Correct the mucosa that was scored."), outline, "image")
            if assessment
            else None,
            Item(tr("Wrong patient or site?"), tr("Move this finding."), refile, "route"),
            *(self._other_photo(number, pair) for number, pair in others[-_OTHER_PHOTOS:]),
            *(Text(reason.text) for reason in (assessment.reasons if assessment else ())),
            card(*(fact(*each) for each in advice_words.score_facts(assessment))) if assessment else None,
            muted_text(tr(DISCLAIMER)),
        )

    def _other_photo(self, number: int, pair: Pair) -> Item:
        shell, finding = self.shell, pair.findings[-1] if pair.findings else None
        outcome = advice_words.of_outcome(finding.assessment.outcome) if finding else tr("Not scored")
        read = partial(PairPhotos.read, shell.open.store, pair, finding)
        action = partial(shell.go.result, self._visit, self._site_id, read)
        return Item(tr("Photo {number}", number=number), outcome, action, "image")
