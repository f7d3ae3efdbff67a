"""How the app words a patient, a lesion, a follow-up or an error."""

from datetime import date
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from mdoc.advice.follow_up import FollowUp
from mdoc.advice.history import Lesion
from mdoc.errors import BadField
from mdoc.language import ENGLISH, N_, plural, speaking, tr
from mdoc.records.schema import Patient, Site, now
from mdoc.records.terms import Action, FollowUpKind, Term
from mdoc.referral import wording as record_words

T = TypeVar("T", bound=Term)


class Tone(Enum):
    """How serious a message is. The theme gives each tone its colours and icon."""

    DANGER = auto()
    CAUTION = auto()
    GOOD = auto()
    NEUTRAL = auto()


class Message(NamedTuple):
    tone: Tone
    title: str
    text: str = ""


ACTION_TONES = {
    Action.REFER_URGENTLY: Tone.DANGER,
    Action.REFER: Tone.DANGER,
    Action.RECHECK: Tone.CAUTION,
    Action.NO_REFERRAL: Tone.GOOD,
}


def joined(*parts: str, by: str = " · ") -> str:
    """Join the parts that are not empty."""
    return by.join(filter(None, parts))


def options(terms: type[T]) -> dict[T, str]:
    """Return each term with its text, for a choice. Choosing nothing stands for "not recorded"."""
    return {term: term.text for term in terms if term != "not_recorded"}


def born(patient: Patient) -> str:
    """Return the birth date, the year or the age, whichever the patient gave."""
    if patient.birth_date:
        return tr("Born {date}", date=patient.birth_date)
    words = record_words.born(patient, now().date())
    return words[0].upper() + words[1:]


def impression_and_size(site: Site) -> str:
    return joined(site.impression.text, record_words.size(site).replace(" ", "\N{NO-BREAK SPACE}"))


def growth(then_mm: float | None, now_mm: float | None) -> Message | None:
    """Return the change in a lesion's size, or None unless it was measured both times."""
    if then_mm is None or now_mm is None:
        return None
    change = round(now_mm - then_mm, 1)
    if change > 0:
        return Message(Tone.DANGER, tr("{change:g} mm larger", change=change))
    return Message(Tone.NEUTRAL, tr("{change:g} mm smaller", change=-change) if change else tr("Same size"))


def lesion_state(lesion: Lesion) -> Message:
    """Return whether a lesion is open or how it ended, with any biopsy's result."""
    biopsy = tr("Biopsy: {result}", result=lesion.biopsy.text) if lesion.biopsy.taken else ""
    if lesion.end:
        return Message(Tone.NEUTRAL, lesion.end.how.text, biopsy)
    return Message(Tone.DANGER if lesion.biopsy.abnormal else Tone.CAUTION, tr("Open"), biopsy)


def due(follow_up: FollowUp, today: date) -> Message:
    """Return a follow-up's state, such as "Referral 3 days overdue"."""
    kind, late = follow_up.kind, follow_up.days_overdue(today)
    if kind not in (FollowUpKind.REFERRAL, FollowUpKind.RECHECK):
        return Message(Tone.CAUTION if kind is FollowUpKind.UNDECIDED else Tone.DANGER, kind.text)
    if follow_up.attended:
        return Message(Tone.NEUTRAL, tr("Attended; outcome awaited"))
    referral = kind is FollowUpKind.REFERRAL
    if late > 0 and referral:
        return Message(Tone.DANGER, plural("Referral {n} day overdue", "Referral {n} days overdue", late))
    if late > 0:
        return Message(Tone.DANGER, plural("Recheck {n} day overdue", "Recheck {n} days overdue", late))
    title = N_("Referral due {date}") if referral else N_("Recheck due {date}")
    return Message(Tone.NEUTRAL if late else Tone.CAUTION, tr(title, date=follow_up.due))


def reminder(patient: Patient, practice: str) -> str:
    """Return a message for the patient's phone. Others may read it, so it says nothing of why."""
    texts = []
    for code in patient.language, ENGLISH:  # the translations are unchecked, so the English goes along
        with speaking(code):
            texts.append(
                tr(
                    "Hello {name}. Your follow-up visit is due. Please call us, or come soon.",
                    name=patient.name,
                )
            )
    return joined(*dict.fromkeys(texts), practice, by="\n")


def sentence(text: object) -> str:
    """Turn an error, which is written to follow a command's name, into a sentence of its own."""
    words = (text.message if isinstance(text, BadField) else str(text)).rstrip(".")
    first = words.partition(" ")[0]
    words = words[0].upper() + words[1:] if first.isalpha() and first.islower() else words
    return words if words.endswith(("\N{DEVANAGARI DANDA}", "?", "!")) else f"{words}."
