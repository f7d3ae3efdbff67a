"""The whole exam on one page, and the clinician's decision."""

from collections.abc import Callable
from functools import partial

from kivy.metrics import dp

from mdoc.crop import resize
from mdoc.photo import Photo, Pixels
from mdoc.records.recommendation import telling_pair
from mdoc.records.schema import Site
from mdoc.records.terms import Action
from mdoc_app import wording
from mdoc_app.places import Place
from mdoc_app.screens import patients, questions, record, result, sites
from mdoc_app.screens.exam_page import ExamPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Choice, Field, Item
from mdoc_app.ui.layout import Column, Row, aside, heading
from mdoc_app.ui.notices import Tag, Verdict, notice
from mdoc_app.ui.picture import Picture
from mdoc_app.visit import Visit
from mdoc_app.wording import Message, Tone

_THUMBNAIL = 160


def conclude(shell: Shell, visit: Visit) -> None:
    """To the decision, or to the record of one that has been made."""
    shell.show(record.RecordPage(shell, visit) if visit.exam.decision else SummaryPage(shell, visit))


def site_list(shell: Shell, visit: Visit) -> Column:
    store = shell.open.store

    def thumbnail(picture_id: str) -> Pixels:
        pixels = Photo.open(store.picture(picture_id)).pixels(_THUMBNAIL)
        top, left = ((side - min(pixels.shape[:2])) // 2 for side in pixels.shape[:2])
        return resize(pixels[top : len(pixels) - top, left : pixels.shape[1] - left], _THUMBNAIL, _THUMBNAIL)

    def item(site: Site) -> Item:
        advice = wording.ADVICE[visit.recommendation.of_site(site.id).advice]
        detail = (
            f"{site.impression.text}\nSpecialist · {site.review.text}"
            if site.review
            else site.impression.text
        )
        tag = Tag(advice.title, advice.tone)
        if not (telling := telling_pair(site)):
            edit = partial(sites.SitePage, shell, visit, Place.of(site), site, lambda: conclude(shell, visit))
            return Item(site.name, detail, lambda: shell.show(edit()), "edit", tag)
        picture = Picture(site.name, height=dp(68), ground=theme.SURFACE)
        picture.size_hint_x, picture.width = None, dp(68)
        shell.run(partial(thumbnail, telling[0].wl), picture.show, busy=None)
        return Item(site.name, detail, partial(result.open_site, shell, visit, site), picture, tag)

    return Column(*map(item, visit.exam.sites), gap=dp(8))


class SummaryPage(ExamPage):
    def __init__(self, shell: Shell, visit: Visit) -> None:
        back = record.RecordPage if visit.exam.decision else sites.SitesPage
        super().__init__(shell, visit.patient, lambda: shell.show(back(shell, visit)))
        self._visit, advised, exam = visit, visit.recommendation, visit.exam
        flags = partial(questions.FlagsPage, shell, visit, lambda: shell.show(SummaryPage(shell, visit)))
        unanswered = Message(
            Tone.CAUTION, f"{wording.count(len(advised.unanswered), 'red flag')} not answered"
        )
        self._reason = Field("Your reason")
        self._to = Field(
            "Refer to",
            exam.referral.to if exam.referral else shell.open.preferences.refer_to,
            "Clinic or specialist",
        )
        self._decision = Choice(
            {action: action.text for action in Action}, advised.action, self._chosen, "Decision", columns=2
        )
        self._confirm = Button("Choose a decision", self._decide, kind="main")
        self._fields = Column()
        empty = not exam.decisions and not any(site.pairs for site in exam.sites)
        self.body.show(
            Verdict(wording.conclusion(advised)),
            notice(unanswered, lambda: shell.show(flags())) if advised.unanswered else None,
            site_list(shell, visit),
            heading("Your decision"),
            self._decision,
            self._fields,
            aside("Research software, not a diagnosis.", "center"),
            Row(
                Button("Finish later", partial(self._quit, visit.leave), kind="quiet"),
                Button("Discard exam", self._ask_to_discard, kind="quiet") if empty else None,
            )
            if not exam.decisions
            else None,
        )
        self.footer.show(self._confirm)
        self._confirm.disabled = advised.action is None
        if advised.action:
            self._chosen(advised.action)

    def _chosen(self, action: Action) -> None:
        advised = self._visit.recommendation
        self._reason.entry.hint_text = "Required" if advised.needs_reason(action) else "Optional"
        differs = advised.needs_reason(action) or action is not advised.action
        self._fields.show(self._reason if differs else None, self._to if action.refers else None)
        self._confirm.disabled = False
        self._confirm.say(f"Confirm: {action.text.lower()}")

    def _decide(self) -> None:
        shell, visit, action = self.shell, self._visit, self._decision.value
        assert action
        reason, to = (field.text if field.parent else "" for field in (self._reason, self._to))
        shell.run(
            lambda: visit.decide(action, reason, to), lambda _: shell.show(record.RecordPage(shell, visit))
        )

    def _ask_to_discard(self) -> None:
        self.shell.ask(
            "Discard this exam?",
            "Its answers and impressions are lost.",
            "Discard",
            partial(self._quit, self._visit.discard),
            loses=True,
        )

    def _quit(self, job: Callable[[], None]) -> None:
        self.shell.run(job, lambda _: self.shell.show(patients.PatientsPage(self.shell)))
