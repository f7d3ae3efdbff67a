"""The letter and the slip as they will print, to be read before they are saved or shared."""

from collections.abc import Callable
from functools import partial
from typing import get_args

import numpy as np
from kivy.uix.widget import Widget

from mdoc.language import ENGLISH, available, current, speaking, tr
from mdoc.pdf import Document, Paper
from mdoc.records.schema import Exam, Patient
from mdoc.referral.letter import letter_pages
from mdoc.referral.slip import picture_of, slip_page
from mdoc_app.screens.parts import files
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.languages import language_choice
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Callback, IconButton
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow, labelled, muted_text
from mdoc_app.ui.pictures.picture import PictureWidget

_PAGE_WIDTH = 1400  # pixels: small print stays sharp when magnified


def open_letter(shell: Shell, exam_id: str, language: str = ENGLISH) -> None:
    lay_out = partial(letter_pages, shell.open.store, exam_id, None, shell.open.preferences.paper, language)
    _open(shell, exam_id, lay_out, partial(LetterPage, language=language))


def open_slip(shell: Shell, exam_id: str) -> None:
    preferences = shell.open.preferences
    lay_out = partial(slip_page, shell.open.store, exam_id, preferences.helpline, preferences.paper)
    _open(shell, exam_id, lay_out, SlipPage)


def _open(
    shell: Shell,
    exam_id: str,
    lay_out: Callable[[], Document],
    page: Callable[[Shell, Patient, Exam, Document], "_Preview"],
) -> None:
    store = shell.open.store

    def read() -> tuple[Patient, Exam, Document]:
        exam = store.exam(exam_id)
        return store.patient(exam.patient_id), exam, lay_out()

    shell.run(read, lambda found: shell.show(page(shell, *found)))


class _Preview(ExamPage):
    """Shows a document page by page. The same document is saved or shared."""

    def __init__(
        self, shell: Shell, patient: Patient, exam: Exam, document: Document, options: Callback
    ) -> None:
        tools = (IconButton(tr("Paper and language"), options, "language"),)
        super().__init__(shell, patient, partial(shell.go.exam, exam.id), tools, scroll=False)
        self._exam, self._document, self._page = exam, document, 0
        self._picture = PictureWidget(tr("Preview"), zoomable=True, ground=theme.palette.raised)
        # A tinted frame, so that white paper shows in the light theme.
        framed = WidgetColumn(self._picture, pad=theme.GAP, fill=theme.palette.raised, size_hint=(1, 1))
        self._count = Text("", theme.SMALL, theme.palette.muted, "center")
        self._before = IconButton(tr("Previous page"), partial(self._turn, -1), "back")
        self._after = IconButton(tr("Next page"), partial(self._turn, 1), "next")
        turning = WidgetRow(self._before, self._count, self._after) if document.pages[1:] else None
        self._picture.opacity = 0  # until there is a page to show
        self.body.show(framed, turning or muted_text(tr("Pinch or double-tap to magnify."), "center"))

    def on_enter(self) -> None:
        self._turn(0)

    def _turn(self, step: int) -> None:
        def show(pixels: np.ndarray) -> None:
            self._picture.magnification, self._picture.opacity = 1, 1
            self._picture.show(pixels)

        self._page, last = self._page + step, len(self._document.pages) - 1
        self._count.text = tr("Page {page} of {pages}", page=self._page + 1, pages=last + 1)
        self._before.disabled, self._after.disabled = self._page == 0, self._page == last
        draw = partial(self._document.to_image, self._page, _PAGE_WIDTH)
        self.shell.run(lambda: np.asarray(draw()), show, busy=None)

    def _paper_choice(self, reopen: Callback) -> Widget:
        def choose(paper: str) -> None:
            self.shell.do(partial(self.shell.open.prefer, paper=paper), reopen)

        papers = {each: each for each in get_args(Paper)}
        return labelled(tr("Paper"), Choice(papers, self.shell.open.preferences.paper, choose, tr("Paper")))

    def _file_name(self, kind: str, suffix: str) -> str:
        """Leave out the patient's name, for privacy, and the study code, which the letter would identify."""
        return f"mDOC {kind} {self._exam.at:%Y-%m-%d %H%M}{suffix}"

    def _share(self, name: str, content: Callable[[], bytes]) -> None:
        phone = self.shell.host.phone
        assert phone
        self.shell.run(lambda: phone.share(name, content()))


class LetterPage(_Preview):
    def __init__(self, shell: Shell, patient: Patient, exam: Exam, document: Document, language: str) -> None:
        def options() -> None:
            own = {code: available()[code] for code in (ENGLISH, current())}
            choice = Choice(own, language, partial(open_letter, shell, exam.id), tr("Language"))
            shell.sheet(
                tr("Paper and language"),
                self._paper_choice(partial(open_letter, shell, exam.id, language)),
                labelled(tr("Language"), choice) if len(own) > 1 else None,
                muted_text(tr("A translated letter is followed by the English one."))
                if len(own) > 1
                else None,
            )

        super().__init__(shell, patient, exam, document, options)
        name, on_phone = self._file_name("exam", ".pdf"), shell.host.phone is not None
        save = partial(files.save, shell, tr("Save the PDF"), name, document.to_bytes)
        share = partial(self._share, name, document.to_bytes)
        self.footer.show(
            WidgetRow(
                Button(tr("Save"), save, "save", "plain" if on_phone else "main"),
                Button(tr("Share"), share, "share", "main") if on_phone else None,
            )
        )


class SlipPage(_Preview):
    def __init__(self, shell: Shell, patient: Patient, exam: Exam, document: Document) -> None:
        def choose_language(code: str) -> None:
            shell.do(partial(shell.open.store.update_patient, patient.id, language=code), reopen)

        def options() -> None:
            with speaking(patient.language):
                code = current()
            choice = language_choice(tr("Patient's language"), code, choose_language)
            shell.sheet(
                tr("Paper and language"),
                self._paper_choice(reopen),
                labelled(tr("Patient's language"), choice),
            )

        super().__init__(shell, patient, exam, document, options)
        reopen = partial(open_slip, shell, exam.id)
        pdf = self._file_name("slip", ".pdf"), document.to_bytes
        picture = self._file_name("slip", ".png"), partial(picture_of, document)
        if shell.host.phone:
            as_picture = Button(tr("Share picture"), partial(self._share, *picture), "share", "main")
        else:
            as_picture = Button(
                tr("Save picture"), partial(files.save, shell, tr("Save picture"), *picture), "image"
            )
        as_pdf = Button(tr("Save PDF"), partial(files.save, shell, tr("Save the PDF"), *pdf), "save")
        self.footer.show(WidgetRow(as_pdf, as_picture))
