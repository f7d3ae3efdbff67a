"""A site today, beside the same site at the last visit."""

from typing import TYPE_CHECKING

from kivy.metrics import dp

from mdoc.records.schema import Exam, Site
from mdoc.referral.wording import day
from mdoc_app.plates import Plate, Plates
from mdoc_app.screens import viewer
from mdoc_app.screens.exam_page import ExamPage
from mdoc_app.ui import theme
from mdoc_app.ui.layout import Column, Row, Text, aside
from mdoc_app.ui.picture import Picture

if TYPE_CHECKING:
    from mdoc_app.screens.result import ResultPage


def open_comparison(result: "ResultPage") -> None:
    shell, store = result.shell, result.shell.open.store
    if seen := result.visit.last_seen(result.site.id):
        shell.run(
            lambda: Plates.of_site(store, seen[1]), lambda then: shell.show(ComparePage(result, *seen, then))
        )


class ComparePage(ExamPage):
    widest = theme.WIDEST_PHOTO

    def __init__(self, result: "ResultPage", exam: Exam, site: Site, then: Plates) -> None:
        super().__init__(result.shell, result.visit.patient, lambda: result.shell.show(result), scroll=False)
        self._plates = then, result.plates
        self._pictures = Picture("Last visit", zoomable=True), Picture("This visit", zoomable=True)
        visits = ("Last visit", exam, site), ("This visit", result.visit.exam, result.site)
        self._panels = Column(*map(_panel, self._pictures, visits), size_hint=(1, 1))
        self.body.show(Text(site.name, theme.STRONG), self._panels)
        self.bind(size=self._turn)
        self._tabs = viewer.tabs(self._switch)
        self._tabs.allow([plate for plate in then.available if plate in result.plates.available])
        self.footer.show(self._tabs)

    def on_enter(self) -> None:
        self._tabs.choose(Plate.WL)
        self._switch(Plate.WL)

    def _turn(self, *_: object) -> None:
        """Side by side in a wide window, with the words under each photo."""
        across, along = ("horizontal", "vertical")[:: 1 if self.width > self.height else -1]
        self._panels.orientation = across
        for panel in self._panels.children:
            panel.orientation = along

    def _switch(self, plate: Plate) -> None:
        def show(both: list[viewer.Drawn]) -> None:
            for picture, drawn in zip(self._pictures, both, strict=True):
                picture.show(*drawn)

        self.shell.run(lambda: [viewer.draw(self.shell, plates, plate) for plates in self._plates], show)


def _panel(picture: Picture, visit: tuple[str, Exam, Site]) -> Row:
    title, exam, site = visit
    words = Column(
        Text(title, theme.STRONG),
        aside(day(exam.at.date())),
        Text(site.impression.text, theme.SMALL),
        aside(f"{site.size_mm:g} mm") if site.size_mm else None,
        aside(f"Score {site.score:.2f}") if site.score is not None else None,
        gap=dp(2),
    )
    panel = Row(picture, words, size_hint=(1, 1))
    words.size_hint_x, words.pos_hint = 0.5, {"center_x": 0.5, "center_y": 0.5}
    return panel
