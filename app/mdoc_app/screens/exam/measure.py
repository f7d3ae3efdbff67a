"""Measuring a lesion with calipers, by the device's calibration or by something of known length."""

from functools import partial

import numpy as np

from mdoc.errors import BadField
from mdoc.language import tr
from mdoc_app import typed
from mdoc_app.exam.calipers import Span, width_by_reference
from mdoc_app.exam.photos import Drawn, PairPhotos
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.viewer import draw_view
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Callback
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import Text, muted_text
from mdoc_app.ui.pictures.caliper_picture import CaliperPicture


def open_calipers(
    shell: Shell, visit: PatientVisit, site_id: str, photos: PairPhotos, back: Callback
) -> None:
    shell.run(
        lambda: draw_view(shell, photos, contours=False),
        lambda drawn: shell.show(MeasurePage(shell, visit, site_id, drawn, back)),
    )


class MeasurePage(ExamPage):
    widest = theme.WIDEST_PHOTO

    def __init__(self, shell: Shell, visit: PatientVisit, site_id: str, drawn: Drawn, back: Callback) -> None:
        super().__init__(shell, visit.patient, back, scroll=False)
        self._visit, self._site_id, self._then = visit, site_id, back
        self._pixels, self._width_mm = drawn
        self._photo_size = self._pixels.shape[1], self._pixels.shape[0]
        self._lesion = Span(np.array([(0.3, 0.5), (0.7, 0.5)]))
        self._reference = Span(np.array([(0.3, 0.75), (0.7, 0.75)]))
        self._picture = CaliperPicture(tr("Calipers"), self._lesion, self._name_the_size)
        self._known = Field(tr("Its length, mm"), numeric=True, on_enter=self._set_scale, key="known_mm")
        self._use = Button("", self._save, kind="main")
        self.body.spacing = theme.GAP
        if self._width_mm:
            self._measure(tr("The scale is the calibration's, and holds at 10 cm."))
        else:
            self._ask_for_reference()

    def _measure(self, source: str) -> None:
        self._picture.use(self._lesion)
        self._picture.show(self._pixels, self._width_mm)
        task = Text(tr("Drag the marks to the lesion's longest diameter."), theme.STRONG)
        self.body.show(task, self._picture, muted_text(source, "center"))
        self.footer.show(
            Button(tr("Scale by a known length"), self._ask_for_reference, kind="quiet"), self._use
        )
        self._name_the_size()

    def _ask_for_reference(self) -> None:
        self._picture.use(self._reference)
        self._picture.show(self._pixels)
        task = tr("Mark something of known length beside the lesion, such as a probe.")
        self.body.show(Text(task, theme.STRONG), self._picture, self._known)
        self.footer.show(Button(tr("Set the scale"), self._set_scale, "ruler", "main"))

    def _set_scale(self) -> None:
        try:
            known_mm = typed.number(self._known.text, "known_mm")
            self._width_mm = width_by_reference(self._reference, known_mm, self._photo_size)
        except BadField as error:
            self._known.show_error(error)
        else:
            self._known.entry.focus = False
            self._measure(tr("The scale is from the length that you marked."))

    @property
    def _size_mm(self) -> float:
        return round(self._lesion.length(self._photo_size) * (self._width_mm or 0), 1)

    def _name_the_size(self) -> None:
        measured = self._lesion.placed and self._size_mm > 0
        self._use.disabled = not measured
        self._use.set_text(tr("Use {size:g} mm", size=self._size_mm) if measured else tr("Use this size"))

    def _save(self) -> None:
        self.shell.do(partial(self._visit.correct_site, self._site_id, size_mm=self._size_mm), self._then)
