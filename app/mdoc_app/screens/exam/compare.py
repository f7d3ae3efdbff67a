"""A site today, beside the same site at the last visit, with both sizes and the growth."""

from dataclasses import astuple

import numpy as np
from kivy.metrics import dp

from mdoc.language import day, tr
from mdoc.records.schema import Exam, Site
from mdoc.referral.wording import size
from mdoc.scoring.mask import Box
from mdoc_app import wording
from mdoc_app.exam.photos import Drawn, PairPhotos
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.viewer import Viewer, draw_view
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Callback
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow
from mdoc_app.ui.notices import Tag
from mdoc_app.ui.pictures.picture import PictureWidget

Shown = tuple[Exam, Site, PairPhotos]


def open_comparison(
    shell: Shell, visit: PatientVisit, site_id: str, photos: PairPhotos, back: Callback
) -> None:
    if not (seen := visit.last_photographed(site_id)):
        return
    today = visit.exam, visit.exam.site(site_id), photos

    def load() -> tuple[Shown, list[Drawn]]:
        earlier = PairPhotos.of_site(shell.open.store, seen[1])
        return (*seen, earlier), [draw_view(shell, each, contours=False) for each in (earlier, photos)]

    shell.run(load, lambda loaded: shell.show(ComparePage(shell, visit, loaded[0], today, loaded[1], back)))


class ComparePage(ExamPage):
    widest = theme.WIDEST_PHOTO

    def __init__(
        self, shell: Shell, visit: PatientVisit, then: Shown, today: Shown, drawn: list[Drawn], back: Callback
    ) -> None:
        super().__init__(shell, visit.patient, back, scroll=False)
        pairs = {_picture(tr("Last visit"), then): then[2], _picture(tr("This visit"), today): today[2]}
        corners = np.array([astuple(each.subject) for each in pairs.values()])
        for picture in pairs:  # both show the same part of the frame, or one would seem to have grown
            picture.frame(Box(*corners.min(axis=0)[:2], *corners.max(axis=0)[2:]))
        self._panels = WidgetColumn(*pairs, size_hint=(1, 1), gap=dp(6))
        change = wording.growth(then[1].size_mm, today[1].size_mm)
        self.body.spacing = theme.GAP
        self.body.show(
            WidgetRow(
                Text(today[1].name, theme.STRONG), Tag(change.title, change.tone, "ruler") if change else None
            ),
            self._panels,
        )
        self.footer.show(Viewer(shell, pairs, drawn, contours=False))
        self.bind(size=self._turn)

    def _turn(self, *_: object) -> None:
        self._panels.orientation = "horizontal" if self.width > self.height else "vertical"


def _picture(name: str, shown: Shown) -> PictureWidget:
    exam, site, _ = shown
    picture = PictureWidget(name, zoomable=True)
    picture.set_badge(Tag(wording.joined(day(exam.at.date()), size(site)), icon="today"))
    return picture
