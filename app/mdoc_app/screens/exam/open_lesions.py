"""The start of a returning patient's exam: what has become of each lesion that is still open."""

from functools import partial

from kivy.metrics import dp

from mdoc.advice.history import Lesion
from mdoc.errors import BadField
from mdoc.language import tr
from mdoc.records.terms import Ending
from mdoc_app import typed
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.exam_page import ExamPage, leave
from mdoc_app.screens.parts.lesion_item import lesion_facts, lesion_tag, lesion_thumbnail
from mdoc_app.screens.shell import Shell
from mdoc_app.storage.drafts import Bookmark
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Callback
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow, card, muted_text, page_heading, stretch

_STILL_THERE = "still_there"


class OpenLesionsPage(ExamPage):
    """An answer is saved at once, and the sizes on leaving. A lesion without an answer stays open."""

    def __init__(self, shell: Shell, visit: PatientVisit, then: Callback) -> None:
        super().__init__(shell, visit.patient, partial(self._save_sizes, partial(leave, shell, visit)))
        self._visit, self.bookmark = visit, Bookmark("open_lesions", visit.exam.id)
        self._sizes: list[tuple[Lesion, Field]] = []
        self.body.show(
            page_heading(
                tr("Open lesions"), tr("Look at each one. Until you have, the patient is not cleared.")
            ),
            *map(self._card, visit.earlier_lesions),
        )
        self.footer.show(Button(tr("Continue"), partial(self._save_sizes, then), kind="main"))

    def _card(self, lesion: Lesion) -> WidgetColumn:
        shell, visit, today = self.shell, self._visit, self._visit.site_of(lesion)
        typed_size = f"{today.size_mm:g}" if today and today.size_mm else ""
        size = Field(tr("Size today, mm"), typed_size, tr("Optional"), numeric=True, key=lesion.series)
        self._sizes.append((lesion, size))

        def answered(answer: str) -> None:
            end = None if answer == _STILL_THERE else Ending(answer)
            whole.show(*parts, None if end else size)
            shell.run(partial(visit.follow, lesion, end), busy=None)

        answers = {_STILL_THERE: tr("Still there"), **{end.value: end.text for end in Ending}}
        said = None if today is None else _STILL_THERE if today.is_lesion else Ending.HEALED.value
        choice = Choice(answers, said, answered, lesion.name, columns=2)
        if lesion.biopsy.abnormal:  # dysplasia or cancer is not healed by looking normal
            choice.allow(answers.keys() - {Ending.HEALED.value})
        words = WidgetColumn(Text(lesion.name, theme.STRONG), muted_text(lesion_facts(lesion)), gap=dp(1))
        biopsy = WidgetRow(lesion_tag(lesion), stretch()) if lesion.biopsy.taken else None
        parts = WidgetRow(lesion_thumbnail(shell, lesion), words, gap=theme.WIDE_GAP), biopsy, choice
        whole = card(*parts, size if said == _STILL_THERE else None)
        return whole

    def _save_sizes(self, then: Callback) -> None:
        visit = self._visit
        sizes = [(lesion, field.text) for lesion, field in self._sizes if field.parent]

        def save() -> None:
            for lesion, text in sizes:
                try:
                    if site := visit.site_of(lesion):
                        visit.correct_site(site.id, size_mm=typed.number(text, lesion.series))
                except BadField as error:  # the page has a field of that name for each lesion
                    raise BadField(lesion.series, error.message) from None

        self.shell.do(save, then)
