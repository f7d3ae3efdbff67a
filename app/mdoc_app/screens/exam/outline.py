"""Correcting the outline of the mucosa with a finger."""

from kivy.input import MotionEvent

from mdoc.language import tr
from mdoc_app.exam.brush import Brush
from mdoc_app.exam.photos import PairPhotos
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Callback
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.layout import WidgetRow, page_heading
from mdoc_app.ui.pictures.picture import PictureWidget


def open_editor(shell: Shell, visit: PatientVisit, site_id: str, photos: PairPhotos, back: Callback) -> None:
    def edit(brush: Brush) -> None:
        def score() -> None:
            shell.go.result(visit, site_id, lambda: visit.correct_outline(photos, brush.finished()))

        shell.show(OutlinePage(shell, visit, brush, back, score))

    shell.run(lambda: Brush(photos.wl, photos.outline), edit)


class _OutlinePicture(PictureWidget):
    def __init__(self, brush: Brush) -> None:
        super().__init__(tr("Outline"))
        self._brush = brush
        self.show(brush.picture())

    def on_touch_down(self, touch: MotionEvent) -> bool:
        if touch.is_mouse_scrolling or not self.collide_point(*touch.pos):
            return False
        touch.grab(self)
        self._brush.begin()
        self._paint(touch.pos, touch.pos)
        return True

    def on_touch_move(self, touch: MotionEvent) -> bool:
        if grabbed := touch.grab_current is self:
            self._paint(touch.ud.get("painted", touch.opos), touch.pos)
            touch.ud["painted"] = touch.pos
        return grabbed

    def on_touch_up(self, touch: MotionEvent) -> bool:
        touch.ungrab(self)
        return False

    def undo(self) -> None:
        self._brush.undo()
        self.show(self._brush.picture())

    def _paint(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        self._brush.stroke(self.locate(*start), self.locate(*end))
        self.show(self._brush.picture())


class OutlinePage(ExamPage):
    widest = theme.WIDEST_PHOTO

    def __init__(
        self, shell: Shell, visit: PatientVisit, brush: Brush, back: Callback, score: Callback
    ) -> None:
        super().__init__(shell, visit.patient, back, scroll=False)
        picture = _OutlinePicture(brush)
        mode = Choice(
            {True: tr("Add mucosa"), False: tr("Erase")},
            True,
            lambda adding: setattr(brush, "adding", adding),
        )
        self.body.show(
            page_heading(tr("Outline"), tr("Paint the mucosa. Leave out teeth, gloves and tools.")), picture
        )
        self.footer.show(
            mode, WidgetRow(Button(tr("Undo"), picture.undo), Button(tr("Score again"), score, kind="main"))
        )
