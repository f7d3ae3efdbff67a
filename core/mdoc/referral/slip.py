"""The slip that a patient takes home: one page in plain words, which gives no diagnosis."""

import io
from typing import NamedTuple

from mdoc.advice.grounds import Recommendation
from mdoc.errors import MdocError
from mdoc.language import ENGLISH, N_, current, speaking, tr
from mdoc.pdf import AMBER, GREEN, INK, MUTED, RED, Cell, Colour, Document, Paper, Style
from mdoc.pdf.marks import WHITE
from mdoc.records.schema import Exam, Site
from mdoc.records.store import Store
from mdoc.records.terms import Action, Advice, Anatomy, Answer, Habit, Side
from mdoc.referral.letter import UNCHECKED
from mdoc.referral.wording import joined

_SIZES = (13, 12, 11, 10, 9, 8)  # points: the largest at which it fits on one page
_PICTURE_WIDTH = 1400  # pixels
_PLACES = {
    Anatomy.BUCCAL_MUCOSA: N_("inside the cheek"),
    Anatomy.LATERAL_TONGUE: N_("on the side of the tongue"),
    Anatomy.VENTRAL_TONGUE: N_("on the underside of the tongue"),
    Anatomy.DORSAL_TONGUE: N_("on top of the tongue"),
    Anatomy.FLOOR_OF_MOUTH: N_("under the tongue"),
    Anatomy.GINGIVA: N_("on the gum"),
    Anatomy.SOFT_PALATE: N_("on the roof of the mouth"),
    Anatomy.HARD_PALATE: N_("on the roof of the mouth"),
    Anatomy.RETROMOLAR_TRIGONE: N_("behind the back teeth"),
    Anatomy.LIP: N_("on the lip"),
    Anatomy.OTHER: N_("in the mouth"),
}
_SIDES = {Side.LEFT: N_("{place}, on your left"), Side.RIGHT: N_("{place}, on your right")}
_SIGNS = (
    N_("a sore in the mouth that has not healed in 2 weeks"),
    N_("a red or white patch"),
    N_("a lump in the mouth, on the lip or in the neck"),
    N_("bleeding, numbness or a loose tooth, with no clear cause"),
    N_("trouble swallowing, speaking or opening the mouth"),
)
_STOP_SMOKING = N_("Stop smoking. Cigarettes, bidis, cigars and pipes all harm the mouth.")
_HABIT_ADVICE = {
    "cigarettes": _STOP_SMOKING,
    "other_smoked_tobacco": _STOP_SMOKING,
    "smokeless_tobacco": N_("Stop chewing tobacco or keeping it in your mouth."),
    "areca_nut": N_("Stop chewing areca (betel) nut or paan. It harms the mouth even without tobacco."),
    "alcohol": N_("Drink less alcohol, or none."),
}


class _Section(NamedTuple):
    title: str
    lines: list[str]


def slip(store: Store, exam_id: str, helpline: str = "", paper: Paper = "A4") -> bytes:
    """Return the PDF, in the patient's language with the English beside it. `helpline` is for stopping."""
    return slip_page(store, exam_id, helpline, paper).to_bytes()


def picture_of(page: Document) -> bytes:
    """Return a `slip_page` as a PNG for a messaging app, without the empty end of the page."""
    file = io.BytesIO()
    picture = page.to_image(0, _PICTURE_WIDTH)
    used = round((page.y + 10) / page.page_height * picture.height)
    picture.crop((0, 0, picture.width, used)).save(file, "PNG")
    return file.getvalue()


def slip_page(store: Store, exam_id: str, helpline: str = "", paper: Paper = "A4") -> Document:
    """Lay out the slip. A patient whose language is not recorded gets the one in use."""
    exam = store.exam(exam_id)
    if exam.decision is None:
        raise MdocError(tr("the slip tells the patient what was decided: record the decision first"))
    patient, advised = store.patient(exam.patient_id), store.recommendation(exam_id)
    with speaking(patient.language):
        languages = dict.fromkeys((current(), ENGLISH))
    columns = []
    for language in languages:
        with speaking(language):
            heading = _Section(tr("Your mouth check"), [patient.name, tr("Examined on {date}", date=exam.at)])
            step, colour = _next_step(exam, advised)
            columns.append([heading, step, *_advice(exam, advised, helpline), _Section("", [tr(UNCHECKED)])])
    headings, steps, *sections, remarks = zip(*columns, strict=True)

    for size in _SIZES:
        with speaking(ENGLISH):
            page = Document(tr("Your mouth check"), simulated=exam.simulated, paper=paper, size=size)
        _add_section(page, headings, Style(size + 7, bold=True))
        _add_section(page, steps, Style(size + 2, True, WHITE), colour)
        for section in sections:
            _add_section(page, section, Style(size + 1, bold=True))
        if remarks[1:]:
            page.row([Cell(each.lines[0], page.width / 2, Style(8, colour=MUTED)) for each in remarks])
        if len(page.pages) == 1:
            break
    return page


def _add_section(
    page: Document, sections: tuple[_Section, ...], title: Style, fill: Colour | None = None
) -> None:
    """Set one section in each language, side by side and line for line."""
    pad = (3, 2) if fill else (0, 0)
    width = page.width / len(sections) - pad[0]
    page.row([Cell(each.title, width, title) for each in sections], fill, pad)
    page.ln(1.5 if fill else 0.5)
    for lines in zip(*(each.lines for each in sections), strict=True):
        page.row([Cell(line, width + pad[0], Style(page.size)) for line in lines])
        page.ln(0.5)
    page.ln(page.size / 4)


def _next_step(exam: Exam, advised: Recommendation) -> tuple[_Section, Colour]:
    """Say where to go and by when."""
    recheck = exam.recheck.due if exam.recheck and not exam.recheck.closed else None
    if exam.referral and exam.decision:
        urgent, to = exam.decision.action is Action.REFER_URGENTLY, exam.referral.to
        lines = [
            tr("Go to: {place}", place=to) if to else tr("Ask us which hospital to go to."),
            tr("Do not wait, even if nothing hurts.") if urgent else tr("Go even if nothing hurts."),
            tr("Take this slip and our letter with you."),
        ]
        if recheck:
            lines.append(tr("Also come back to us by {date}.", date=recheck))
        title = tr("See a specialist by {date}", date=exam.referral.due)
        return _Section(title, lines), RED if urgent else AMBER
    earlier = [each for each in advised.grounds if each.earlier]
    lines = []
    if any(ground.advice.refers or ground.advice is Advice.UNDER_CARE for ground in earlier):
        lines.append(
            tr("What was found at an earlier visit still needs a specialist. Keep those appointments.")
        )
    elif earlier:
        lines.append(tr("What was found at an earlier visit still needs another look."))
    if recheck:
        lines.insert(0, tr("We want to look again, even if nothing hurts."))
        return _Section(tr("Come back to us by {date}", date=recheck), lines), AMBER
    if earlier:
        return _Section(tr("Go on with your follow-up"), lines), AMBER
    lines = [tr("Have your mouth checked every year.")]
    clear = advised.advice is Advice.NOTHING_FOUND
    return _Section(tr("We are not sending you to a specialist today"), lines), GREEN if clear else INK


def _advice(exam: Exam, advised: Recommendation, helpline: str) -> list[_Section]:
    sections = [
        _Section(tr("What we found"), _what_was_found(exam, advised)),
        _Section(tr("Come back at once if you notice"), [f"• {tr(sign)}" for sign in _SIGNS]),
    ]
    habits = dict(exam.risk_factors)
    lines = [
        tr(text) for text in dict.fromkeys(_HABIT_ADVICE[k] for k in habits if habits[k] is Habit.CURRENT)
    ]
    if lines:
        lines.append(tr("Stopping helps at any age."))
        lines.append(
            tr("For help to stop, call {helpline}", helpline=helpline)
            if helpline
            else tr("Ask us for help to stop.")
        )
    elif Habit.FORMER in habits.values():
        lines = [tr("You did well to stop. Do not start again.")]
    if lines:
        sections.append(_Section(tr("To protect your mouth"), lines))
    if sender := joined((exam.sender.name, *exam.clinic.splitlines()[:4])):
        sections.append(_Section(tr("Your clinic"), [sender[:300]]))
    return sections


def _what_was_found(exam: Exam, advised: Recommendation) -> list[str]:
    if places := dict.fromkeys(_place(site) for site in exam.sites if site.is_lesion):
        seen = [tr("We saw a change {place}.", place=place) for place in places]
        if len(seen) > 3:
            seen = [tr("We saw changes in several places in your mouth.")]
        return [*seen, tr("This check cannot say for sure what it is.")]
    if exam.referral:
        return [tr("Something in your check needs a specialist's opinion. This is not a diagnosis.")]
    if advised.red_flags.answered(Answer.YES) or not (
        exam.whole_mouth or any(s.looks_normal for s in exam.sites)
    ):
        return [tr("This check could not show that all is well. Tell us of any trouble that goes on.")]
    return [
        tr("We saw nothing wrong in the parts that we looked at today."),
        tr("A check can miss things, so watch for the signs below."),
    ]


def _place(site: Site) -> str:
    place = tr(_PLACES[site.anatomy])
    return tr(_SIDES[site.side], place=place) if site.side in _SIDES else place
