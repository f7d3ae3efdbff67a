"""A record's parts as sentences, the same in the letter and in FHIR."""

from collections.abc import Iterable
from datetime import date

from mdoc.advice.grounds import Criterion, Ground, Recommendation
from mdoc.advice.history import Lesion, sites_to_recheck
from mdoc.language import N_, day, plural, tr
from mdoc.records.schema import Amount, Exam, Note, Observation, Patient, Site
from mdoc.records.terms import Action, Advice, Histopathology, Impression, Term
from mdoc.scoring.decision import Assessment, Outcome

_OUTCOMES = {
    Outcome.REFER: N_("Refer"),
    Outcome.UNCERTAIN: N_("Cannot tell"),
    Outcome.NO_REFERRAL: N_("Nothing found"),
    Outcome.RETAKE: N_("Photo not usable"),
}


def joined(parts: Iterable[str], separator: str = ", ") -> str:
    """Join those of `parts` that are not empty."""
    return separator.join(filter(None, parts))


def born(patient: Patient, today: date) -> str:
    """Say what is known of a patient's age, and no more: a date, a year, or the age that they gave."""
    age = patient.age_on(today)
    if patient.birth_date:
        aged = "" if age is None else tr("aged {age}", age=age)
        return joined((tr("born {date}", date=patient.birth_date), aged))
    if age is None:
        return tr("age not recorded")
    if patient.birth_year_from_age:
        return tr("aged about {age}", age=age)
    return tr("born in {year}", year=patient.birth_year)


def verdict(assessment: Assessment) -> str:
    """Say the model's outcome and score, such as "Refer (score 0.91)"."""
    outcome, score = tr(_OUTCOMES[assessment.outcome]), assessment.score
    return outcome if score is None else tr("{outcome} (score {score:.2f})", outcome=outcome, score=score)


def explanation(assessment: Assessment) -> str:
    """Give the reasons for a result."""
    return " ".join(reason.text for reason in assessment.reasons)


def noted(term: Term, note: Note) -> str:
    """Give a choice, followed by any note on it."""
    return joined((term.text, note.text), ". ")


def size(site: Observation) -> str:
    return "" if site.size_mm is None else tr("{size:g} mm", size=site.size_mm)


def biopsy(result: Histopathology) -> str:
    """Return such as "Biopsy: cancer", or nothing if no result is recorded."""
    return "" if result is Histopathology.NOT_RECORDED else tr("Biopsy: {result}", result=result.text.lower())


def period(days: int | None) -> str:
    """Give a number of days in the unit that a clinician would use."""
    if days is None:
        return ""
    if days >= 730:
        return plural("about {n} year", "about {n} years", round(days / 365))
    if days >= 60:
        return plural("about {n} month", "about {n} months", round(days / 30.4))
    if days >= 14 and days % 7 == 0:
        return plural("{n} week", "{n} weeks", days // 7)
    return plural("{n} day", "{n} days", days)


def amount(used: Amount) -> str:
    """Say how much of a habit there is, and for how long."""
    parts = []
    if used.per_day is not None:
        parts.append(tr("{count:g} a day", count=used.per_day))
    if used.years is not None:
        parts.append(
            plural("{years:g} year", "{years:g} years", 1 if used.years == 1 else 2, years=used.years)
        )
    return joined(parts)


def advice_then(exam: Exam, advised: Recommendation) -> str:
    """Say what the clinician was advised, if a later biopsy, photo or rule has changed the advice since."""
    if exam.decision is None or exam.decision.recommended is advised.advice:
        return ""
    return tr("When the clinician decided, it was: {advice}", advice=exam.decision.recommended.text)


def site_decision(exam: Exam, site: Site) -> str:
    """Say what the clinician decided for one site."""
    if exam.decision is None:
        return tr("Not yet decided")
    if site.id in exam.referred_site_ids:
        return exam.decision.action.text
    return (Action.RECHECK if exam.recheck and site in sites_to_recheck(exam) else Action.NO_REFERRAL).text


def course(lesion: Lesion, exam: Exam) -> str:
    """Say what a lesion is, since when, and what has become of it by the day of `exam`."""
    site, followed = lesion.site, lesion.sightings[0].exam.id != exam.id
    impression = "" if site.impression is Impression.NOT_RECORDED else site.impression.text
    first_seen = tr("first seen {date}", date=lesion.first_seen) if followed else ""
    sentences = [joined((impression, size(site), period(lesion.duration_days), first_seen))]
    sentences.append(biopsy(lesion.biopsy))
    today = next((each for each in exam.sites if each.series == lesion.series), None)
    if lesion.end:
        sentences.append(f"{lesion.end.how.text} ({day(lesion.end.on)})")
    elif today is None or not (today.is_lesion or today.looks_normal or not followed):
        sentences.append(tr("Still open, and last seen on {date}", date=lesion.last_seen))
    elif today.looks_normal and followed:
        sentences.append(tr("Still open, though the site looks normal today"))
    return f"{site.name}: {joined(sentences, '. ')}."


def grounds(exam: Exam, advised: Recommendation) -> list[str]:
    """Say why the patient is referred, with a line for each reason.

    Open or grave matters from earlier visits come first, then the clinician's reason, red flags and new
    findings.
    """
    pressing = [each for each in advised.grounds if _worth_saying(each)]
    past, new = [], []
    for lesion in sorted(advised.lesions, key=lambda each: _rank(each, advised)):
        own = [each for each in pressing if _series(each) == lesion.series] if lesion.is_open else []
        pressing = [each for each in pressing if each not in own]
        gravest = [each for each in own if each.advice is own[0].advice or each.criterion is Criterion.GROWN]
        line = " ".join([course(lesion, exam), *dict.fromkeys(each.text for each in gravest)])
        if lesion.sightings[0].exam.id == exam.id:
            new.append(line)
        elif lesion.is_open or lesion.biopsy.abnormal:
            past.append(line)
    flags = []
    for ground in pressing:
        if ground.earlier:
            past.append(str(ground) if ground.earlier_site else f"{day(ground.earlier.at)}: {ground}")
        elif ground.flag:
            flags.append(tr("Red flag: {flag}", flag=ground.text[0].lower() + ground.text[1:]))
        else:
            (new if ground.site else flags).append(str(ground))
    reason = [exam.decision.reason.text] if exam.decision and exam.decision.reason.text else []
    return [*past, *reason, *flags, *new]


def _worth_saying(ground: Ground) -> bool:
    """Return whether a ground belongs among the reasons. A site's biopsy does not: `course` gives it."""
    if ground.source == "biopsy" and (ground.site or ground.earlier_site):
        return False
    in_any_case = ground.criterion in (Criterion.RECHECK_OPEN, Criterion.TREATED_ELSEWHERE)
    return in_any_case or ground.advice.rank <= Advice.NOT_ASSESSED.rank


def _series(ground: Ground) -> str:
    site = ground.site or ground.earlier_site
    return site.series if site else ""


def _rank(lesion: Lesion, advised: Recommendation) -> int:
    """Return the place of a lesion's most pressing ground."""
    places = (place for place, ground in enumerate(advised.grounds) if _series(ground) == lesion.series)
    return next(places, len(advised.grounds))
