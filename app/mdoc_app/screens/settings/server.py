"""The clinic's server: pairing with it, what is waiting to go there, and what differs from its copy."""

from functools import partial

from kivy.uix.widget import Widget

from mdoc.errors import MdocError
from mdoc.language import N_, plural, tr
from mdoc.sync.copies import Difference, ExtraPhoto
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.shell import Shell
from mdoc_app.sync import Refusal, SyncStatus, TwoCopies
from mdoc_app.ui.controls import Button, Callback, Item
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import card, heading, muted_text
from mdoc_app.ui.notices import fact, hero, notice
from mdoc_app.wording import Tone, sentence

_PRIVACY = N_(
    "Only exams with consent to review are sent, under a study code. Other patients are only counted. "
    "Names stay on this device."
)
_LISTED = 20  # of each list; the next ones appear as these are dealt with


class ServerPage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Server"), back=shell.go.settings)
        self._clinic, self._sync = shell.open, shell.open.sync
        self._shown: object = None

    def on_enter(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        def load() -> tuple[SyncStatus, dict[str, str]]:
            status = self._sync.status()
            listed = [each.exam_id for each in status.to_settle[:_LISTED]]
            listed += [each.exam_id for each in status.refused[:_LISTED]]
            return status, {exam_id: self._title(exam_id) for exam_id in listed}

        self.shell.run(load, lambda loaded: self._fill(*loaded), busy=None)

    def _title(self, exam_id: str) -> str:
        store = self._clinic.store
        try:
            exam = store.exam(exam_id)
            return tr("{name}, {day}", name=store.patient(exam.patient_id).name, day=exam.at.date())
        except MdocError:
            return tr("A deleted or damaged exam")

    def _do(self, job: Callback) -> None:
        self.shell.close_sheet()
        self.shell.do(job, self.refresh)

    def _fill(self, status: SyncStatus, titles: dict[str, str]) -> None:
        if self._shown == status:  # so that a round of sync does not wipe what is being typed
            return
        self._shown = status
        failure = (
            notice(Tone.CAUTION, tr("Sync is failing"), sentence(status.error)) if status.error else None
        )
        if not status.paired:
            self._offer_pairing(failure)
            return
        self.body.show(
            _headline(status),
            failure,
            heading(tr("Different on the server")) if status.to_settle else None,
            *(
                Item(titles[each.exam_id], _in_brief(each), partial(self._settle, titles[each.exam_id], each))
                for each in status.to_settle[:_LISTED]
            ),
            heading(tr("Refused by the server")) if status.refused else None,
            *(
                Item(titles[each.exam_id], sentence(each.reason), partial(self._ask_to_resend, each))
                for each in status.refused[:_LISTED]
            ),
            card(fact(tr("Clinic"), status.clinic), fact(tr("Address"), status.url)),
            heading(tr("Withdrawn consent")) if status.notices else None,
            *map(muted_text, status.notices),
            Button(tr("Unpair"), self._ask_to_unpair, kind="quiet"),
        )
        self.footer.show(Button(tr("Sync now"), self._sync_now, "retake", "main"))

    def _sync_now(self) -> None:
        self._sync.wake()
        self.shell.toast(tr("Syncing in the background."))

    def _settle(self, title: str, copies: TwoCopies) -> None:
        keep = partial(self._do, partial(self._sync.keep_my_answers, copies))
        take = partial(self._do, partial(self._sync.take_their_answers, copies))
        differences = copies.differences
        self.shell.sheet(
            title,
            muted_text(
                tr("This exam was also changed on another device, or after this one's backup was made.")
            ),
            *map(_photo, copies.extra_photos),
            *map(_answer, differences),
            Button(tr("Open the exam"), partial(self.shell.go.exam, copies.exam_id)),
            Button(tr("Take the server's findings"), take) if copies.has_answers_to_take else None,
            Button(tr("Keep this device's answers") if differences else tr("I have seen this"), keep),
        )

    def _ask_to_resend(self, refusal: Refusal) -> None:
        resend = partial(self._do, partial(self._sync.send_again, refusal.exam_id))
        self.shell.ask(tr("Send it again?"), sentence(refusal.reason), tr("Send again"), resend)

    def _ask_to_unpair(self) -> None:
        text = tr("Nothing more is sent, and no decisions come back.")
        self.shell.ask(tr("Unpair?"), text, tr("Unpair this device"), partial(self._do, self._sync.unpair))

    def _offer_pairing(self, failure: Widget | None) -> None:
        def pair() -> None:
            self.shell.do(partial(self._sync.pair, address.text, code.text), self.refresh, tr("Pairing…"))

        address = Field(tr("Address"), hint="https://", key="address")
        code = Field(tr("Pairing code"), hint=tr("From the server's Phones page"), on_enter=pair, key="code")
        self.body.show(hero("server", tr("Ask a specialist"), tr(_PRIVACY)), failure, address, code)
        self.footer.show(Button(tr("Pair"), pair, kind="main"))


def _headline(status: SyncStatus) -> Widget:
    if status.to_settle:
        title = plural("{n} exam to settle", "{n} exams to settle", len(status.to_settle))
    elif status.waiting:
        title = plural("{n} exam waiting", "{n} exams waiting", status.waiting)
    else:
        title = tr("Nothing is waiting")
    if status.error or status.refused or status.to_settle:
        return hero("server", title, "", Tone.CAUTION)
    return hero("server", title, tr(_PRIVACY), None if status.waiting else Tone.GOOD)


def _in_brief(copies: TwoCopies) -> str:
    subjects = [each.subject for each in copies.differences]
    subjects += [tr("{site}: a further photo or result", site=each.site) for each in copies.extra_photos]
    return "; ".join(dict.fromkeys(subjects))


def _photo(photo: ExtraPhoto) -> Widget:
    title = tr("{site}: a further photo or result", site=photo.site)
    if photo.doubtful:
        return notice(
            Tone.DANGER, title, tr("The model did not clear it. It stays on the server for review.")
        )
    return notice(Tone.NEUTRAL, title, tr("It stays on the server for review."))


def _answer(difference: Difference) -> Widget:
    return card(
        muted_text(difference.subject),
        fact(tr("On the server"), difference.there),
        fact(tr("On this device"), difference.here),
    )
