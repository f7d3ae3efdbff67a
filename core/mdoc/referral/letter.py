"""The referral letter. Its first page holds what a specialist needs to triage and to reach the patient."""

from pathlib import Path

from mdoc.language import ENGLISH, N_, day, name_of, plural, speaking, tr
from mdoc.pdf import AMBER, INK, RED, Document, Paper
from mdoc.records.schema import Exam, titled
from mdoc.records.store import Store
from mdoc.records.terms import Action, Answer, Habit, Impression, NeckNodes, ReferralStatus, Term
from mdoc.referral import wording
from mdoc.referral.findings import Findings
from mdoc.referral.wording import joined
from mdoc.scoring.decision import DISCLAIMER

UNCHECKED = N_(
    "Translated by a computer, and not checked by a clinician. If the two differ, the English counts."
)

_SIDEBAR, _LABELS = 62, 33  # millimetres
_SIZES = (9.5, 8.7, 8)  # points: the first at which the first page holds what it must
_MOST_GROUNDS, _MOST_CHARACTERS = 7, 420  # on the first page. What is cut there stands whole further on.
# The red flag that a lesion may turn out to be, once its duration or nature is known.
_POSSIBLE_FLAGS = {
    Impression.UNEXPLAINED_ULCER: "ulcer",
    Impression.TRAUMATIC_ULCER: "ulcer",
    Impression.LEUKOPLAKIA: "white_patch",
    Impression.PIGMENTED: "pigmentation",
    Impression.SUSPECTED_CANCER: "oral_lump",
}


def letter(
    store: Store, exam_id: str, font: Path | None = None, paper: Paper = "A4", language: str = ENGLISH
) -> bytes:
    """Return the PDF. An exam without a referral gives a report of the same form.

    `font` is a file to prefer to the system's fonts. In another `language`, the English follows.
    """
    return letter_pages(store, exam_id, font, paper, language).to_bytes()


def letter_pages(
    store: Store, exam_id: str, font: Path | None = None, paper: Paper = "A4", language: str = ENGLISH
) -> Document:
    """Lay out the letter, for a preview or a PDF."""
    content = _Letter(store, store.exam(exam_id))
    with speaking(ENGLISH):
        english = content.lay_out(font, paper)
    if language == ENGLISH:
        return english
    with speaking(language):
        translated = content.lay_out(font, paper, tr(UNCHECKED))
    translated.append(english)
    return translated


class _Letter:
    def __init__(self, store: Store, exam: Exam) -> None:
        self.exam, self.patient = exam, store.patient(exam.patient_id)
        history = store.exams(exam.patient_id)
        self.advised = store.recommendation(exam.id)
        self.findings = Findings(store, exam, history, self.advised)
        self._cut_short: list[tuple[str, str]] = []

    def lay_out(self, font: Path | None, paper: Paper, remark: str = "") -> Document:
        exam = self.exam
        title = tr("Referral: oral mucosa") if exam.referral else tr("Report: oral mucosa")
        who = f"{self.patient.name}, {wording.born(self.patient, exam.at.date())}"
        footer = joined((tr("{patient}. Confidential.", patient=who), tr(DISCLAIMER)), "\n")
        for size in _SIZES:
            pdf = Document(title, footer, exam.simulated, font, paper, size)
            pdf.headline(title, joined((tr("Examined on {date}", date=exam.at), remark), ". "))
            self._first_page(pdf, who)
            if len(pdf.pages) == 1:
                break
        self._decisions(pdf)
        if self._cut_short:
            pdf.heading(tr("In full"))
            pdf.facts(self._cut_short)
        self.findings.lay_out(pdf)
        return pdf

    def _first_page(self, pdf: Document, who: str) -> None:
        self._cut_short = []
        self._request(pdf)
        with pdf.sidebar(_SIDEBAR):
            pdf.pictures(self.findings.gravest_photo(), tallest=_SIDEBAR + 8)
            self._sender(pdf)
        pdf.paragraph(who, bold=True)
        if not pdf.can_print(self.patient.name):
            pdf.paragraph(_how_to_identify(self.exam), bold=True)
        pdf.facts(self._patient_facts(), _LABELS)
        pdf.ln(1)
        pdf.rule()
        pdf.ln(1.5)
        pdf.facts([(label, self._brief(label, text)) for label, text in self._history()], _LABELS)
        pdf.full_width()
        pdf.facts(self._red_flags(), _LABELS)

    def _request(self, pdf: Document) -> None:
        exam = self.exam
        action = exam.decision.action if exam.decision else None
        if action is None:
            title, colour = tr("Draft: the clinician has not decided yet"), INK
        elif exam.referral and action is Action.REFER_URGENTLY:
            title, colour = tr("URGENT: please see this patient by {date}", date=exam.referral.due), RED
        elif exam.referral and action is Action.REFER:
            title, colour = tr("Routine: please see this patient by {date}", date=exam.referral.due), AMBER
        elif exam.recheck:
            title, colour = tr("Not referred at this visit: recheck by {date}", date=exam.recheck.due), INK
        else:
            title, colour = tr("Not referred at this visit"), INK
        grounds = wording.grounds(exam, self.advised)
        lines = [self._brief(tr("Reason"), line) for line in grounds[:_MOST_GROUNDS]]
        if more := grounds[_MOST_GROUNDS:]:
            lines.append(plural("And {n} more, further on.", "And {n} more, further on.", len(more)))
            self._cut_short.append((tr("Further reasons"), "\n".join(more)))
        pdf.banner(title, "\n".join(lines), colour)

    def _sender(self, pdf: Document) -> None:
        exam, sender = self.exam, self.exam.sender
        if exam.referral and exam.referral.to:
            pdf.paragraph(tr("Referred to"), muted=True)
            pdf.paragraph(exam.referral.to, bold=True)
            pdf.ln(1)
        pdf.paragraph(tr("Sent by"), muted=True)
        pdf.paragraph(sender.name or tr("Not recorded"), bold=True)
        registration = (
            tr("Registration number {number}", number=sender.registration) if sender.registration else ""
        )
        pdf.paragraph(joined((registration, self._brief(tr("Sent by"), exam.clinic)), "\n"))
        if exam.decision:  # nobody has signed a draft
            pdf.signature(sender.signature)
            pdf.paragraph(tr("Signature, {date}", date=exam.decision.at), muted=True)

    def _patient_facts(self) -> list[tuple[str, str]]:
        patient = self.patient
        return [
            (tr("Phone"), patient.phone or self._text_if_missing()),
            (tr("Address"), patient.address),
            (tr("Chart number"), patient.chart_number),
            (tr("Health id"), patient.health_id),
            (tr("Gender"), _recorded(patient.gender)),
            (tr("Ethnicity"), _recorded(patient.ethnicity)),
            (tr("Race"), _recorded(patient.race)),
            (tr("Language"), name_of(patient.language) if patient.language else ""),
        ]

    def _history(self) -> list[tuple[str, str]]:
        exam, unknown = self.exam, self._text_if_missing()
        notes = [
            exam.note.text,
            *(f"{site.name}: {site.note.text}" for site in self.findings.sites if site.note.text),
        ]
        symptoms = (
            unknown if exam.symptoms is None else joined(each.text for each in exam.symptoms) or tr("None")
        )
        nodes = _recorded(exam.neck_nodes)
        if exam.neck_nodes is NeckNodes.NONE_FELT and self.advised.red_flags.neck_lump is Answer.YES:
            nodes = tr("None felt, though a lasting neck lump was reported")
        opening = unknown if exam.mouth_opening_mm is None else tr("{size:g} mm", size=exam.mouth_opening_mm)
        ended = [each for each in self.advised.lesions if each.end and not each.biopsy.abnormal]
        return [
            (tr("Clinician's note"), joined(notes, "\n")),
            (tr("Symptoms"), symptoms),
            (tr("Neck nodes"), joined((nodes, exam.neck_note), ". ") or unknown),
            (tr("Mouth opening"), opening),
            (tr("Habits"), self._habits()),
            (tr("Medical history"), exam.medical_history or unknown),
            (tr("Medicines"), exam.medicines or unknown),
            (tr("Allergies"), exam.allergies or unknown),
            (tr("Past lesions"), "\n".join(wording.course(lesion, exam) for lesion in ended)),
        ]

    def _habits(self) -> str:
        """Give a line to each habit that the patient has or had, and one to all the others of a kind."""
        exam, lines = self.exam, []
        others: dict[Term, list[str]] = {}
        for (title, habit), (_, amount) in zip(titled(exam.risk_factors), exam.habit_amounts, strict=True):
            if habit in (Habit.CURRENT, Habit.FORMER):
                lines.append(f"{title}: {joined((habit.text.lower(), wording.amount(amount)))}")
            else:
                others.setdefault(habit, []).append(title.lower())
        if not lines and len(others) == 1:
            return tr("No tobacco, areca nut or alcohol") if Habit.NEVER in others else tr("Not recorded")
        return "\n".join([*lines, *(f"{habit.text}: {joined(titles)}" for habit, titles in others.items())])

    def _red_flags(self) -> list[tuple[str, str]]:
        """List the flags as present, absent or not asked, but for any that a lesion leaves in doubt."""
        flags = self.advised.red_flags
        doubtful = {
            _POSSIBLE_FLAGS.get(each.site.impression)
            for each in self.advised.lesions
            if each.is_open
            and (each.duration_days is None or each.site.impression is Impression.SUSPECTED_CANCER)
        }
        present, unasked = flags.answered(Answer.YES), flags.answered(Answer.NOT_RECORDED)
        named = zip(flags, titled(flags), strict=True)
        absent = [
            title for (name, answer), (title, _) in named if answer is Answer.NO and name not in doubtful
        ]
        return [
            (
                tr("Red flags"),
                "\n".join(present) or (tr("None of those asked") if absent else tr("Not recorded")),
            ),
            (tr("Asked, and absent"), "; ".join(absent).capitalize()),
            (tr("Not asked"), "; ".join(unasked).capitalize() if present or absent else ""),
        ]

    def _decisions(self, pdf: Document) -> None:
        exam, referral = self.exam, self.exam.referral
        decisions = []
        for each in reversed(exam.decisions):
            who = each.clinician.name if each.clinician else exam.clinician
            decisions.append(f"{wording.noted(each.action, each.reason)} ({joined((who, day(each.at)))})")
        outcome = ""
        if referral and referral.status is not ReferralStatus.MADE:
            outcome = wording.noted(referral.status, referral.outcome)
        advice = joined((self.advised.advice.text, wording.advice_then(exam, self.advised)), "\n")
        pdf.heading(tr("Findings and decision"), room=24)
        pdf.facts(
            [
                *self.findings.summary(),
                (tr("mDOC's advice"), advice),
                (tr("Clinician's decision"), decisions[0] if decisions else tr("Not yet decided")),
                (tr("Earlier decisions"), "\n".join(decisions[1:])),
                (tr("Referral"), joined((outcome, wording.biopsy(exam.referral_biopsy)), "\n")),
                (tr("Recheck at the clinic"), day(exam.recheck.due) if exam.recheck else ""),
            ],
            _LABELS + 3,
        )

    def _brief(self, label: str, text: str) -> str:
        """Cut a text that would push others off the first page, and keep it to be set whole further on."""
        start = "\n".join(text[:_MOST_CHARACTERS].split("\n")[:8])
        if start == text:
            return text
        self._cut_short.append((label, text))
        return tr("{start}… (in full further on)", start=start.rsplit(" ", 1)[0])

    def _text_if_missing(self) -> str:
        """Return "Not recorded" in a referral, and nothing in a report: the app asks only when referring."""
        return tr("Not recorded") if self.exam.referral else ""


def _recorded(term: Term) -> str:
    return "" if term == "not_recorded" else term.text


def _how_to_identify(exam: Exam) -> str:
    words = tr(
        "This device has no font for some letters of the name. Identify the patient by the details below, or "
        "ask the sender about the exam of {date} at {time}. Name, written by hand:",
        date=exam.at,
        time=exam.at.strftime("%H:%M"),
    )
    return f"{words}\n\n{'_' * 45}"
