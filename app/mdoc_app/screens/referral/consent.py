"""Consent, asked in the patient's language and signed with a finger."""

from collections.abc import Callable
from functools import partial

from mdoc.language import ENGLISH, current, speaking, tr
from mdoc.records.schema import Patient, SignedConsent, titled
from mdoc.records.terms import Answer
from mdoc.referral import consent
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.languages import language_choice, with_english
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Callback
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.inputs.signature import SignaturePad
from mdoc_app.ui.layout import WidgetColumn, WidgetRow, card, labelled, muted_text
from mdoc_app.ui.notices import notice
from mdoc_app.wording import Tone


class ConsentPage(ExamPage):
    """An answer counts once it is tapped, so that withdrawing consent never waits for a signature."""

    def __init__(self, shell: Shell, patient: Patient, back: Callback, then: Callback) -> None:
        super().__init__(shell, patient, back)
        self._id, self._back, self._then = patient.id, back, then
        with speaking(patient.language):
            self._language = current()
        self._status = WidgetColumn()
        self._sign = Button(tr("Sign"), self._go_to_sign, "edit", "main")
        self.body.show(
            labelled(
                tr("Patient's language"),
                language_choice(tr("Patient's language"), self._language, self._change_language),
            ),
            with_english(self._language, partial(tr, consent.INTRODUCTION), theme.BODY),
        )
        labels = {answer: _answer(self._language, answer) for answer in (Answer.NO, Answer.YES)}
        for (field, given), (title, _) in zip(patient.consent, titled(patient.consent), strict=True):
            question = with_english(self._language, partial(tr, consent.QUESTIONS[field]))
            self.body.add_widget(card(question, Choice(labels, given, partial(self._record, field), title)))
        self.body.add_widget(self._status)
        self.footer.show(WidgetRow(Button(tr("Continue"), then), self._sign))
        self._show_status(patient)

    def on_leave(self) -> None:
        self.shell.run(self.shell.open.sync.wake, busy=None)

    def _record(self, field: str, answer: Answer) -> None:
        clinic = self.shell.open

        def record() -> Patient:
            clinic.record_consent(self._id, **{field: answer})
            return clinic.store.patient(self._id)

        self.shell.run(record, self._show_status, busy=None)

    def _show_status(self, patient: Patient) -> None:
        signed = patient.signed_consents[-1] if patient.signed_consents else None
        if signed and signed.answers == patient.consent:
            words = tr(
                "Signed on {date}, to version {version} of these words.",
                date=signed.at,
                version=signed.wording_version,
            )
            self._status.show(notice(Tone.GOOD, text=words))
        else:
            self._status.show(muted_text(tr("These answers are not signed.")))
        self._sign.disabled = all(answer is Answer.NOT_RECORDED for _, answer in patient.consent)

    def _change_language(self, code: str) -> None:
        self._with_language(
            code, lambda patient: self.shell.show(ConsentPage(self.shell, patient, self._back, self._then))
        )

    def _go_to_sign(self) -> None:
        def show(patient: Patient) -> None:
            back = partial(self._change_language, self._language)
            self.shell.show(SignConsentPage(self.shell, patient, back, self._then))

        self._with_language(self._language, show)

    def _with_language(self, code: str, then: Callable[[Patient], object]) -> None:
        self.shell.run(partial(self.shell.open.store.update_patient, self._id, language=code), then)


class SignConsentPage(ExamPage):
    def __init__(self, shell: Shell, patient: Patient, back: Callback, then: Callback) -> None:
        def changed() -> None:
            save.disabled = not pad.strokes

        def keep() -> None:
            clinic = shell.open
            form = SignedConsent(
                answers=patient.consent,
                wording_version=consent.VERSION,
                language=code,
                signature=pad.strokes,
                signed_by=proxy.text[:200],
                clinician=clinic.preferences.clinician,
            )
            shell.do(partial(clinic.store.sign_consent, patient.id, form), then)

        super().__init__(shell, patient, back)
        code, pad = patient.language, SignaturePad(on_change=changed)
        proxy = Field(tr("If a guardian or witness signs, their name"))
        save = Button(tr("Save"), keep, kind="main")
        self.body.show(
            *(
                with_english(code, partial(_answered, field, answer), theme.OPTION)
                for field, answer in patient.consent
                if answer is not Answer.NOT_RECORDED
            ),
            with_english(code, partial(tr, consent.DECLARATION)),
            proxy,
        )
        prompt = with_english(code, lambda: tr("Sign, or make a mark, with your finger."), theme.LABEL)
        self.footer.show(prompt, pad, WidgetRow(Button(tr("Clear"), pad.clear), save))
        changed()


def _answer(code: str, answer: Answer) -> str:
    """Return "Yes" or "No" in the patient's language, and in English."""
    words = []
    for each in code, ENGLISH:
        with speaking(each):
            words.append(answer.text)
    return " / ".join(dict.fromkeys(words))


def _answered(field: str, answer: Answer) -> str:
    return f"{tr(consent.QUESTIONS[field])} — {answer.text}"
