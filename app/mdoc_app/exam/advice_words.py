"""How the app words the advice: for one site, for the whole exam, and over the live view."""

from mdoc.advice.grounds import Recommendation
from mdoc.language import N_, number, plural, tr
from mdoc.records.terms import Advice
from mdoc.scoring.decision import Assessment, Outcome, Reason
from mdoc_app import wording
from mdoc_app.wording import Message, Tone

# The advice in a word or two, and what to do next.
_ADVICE = {
    Advice.REFER_URGENTLY: (
        Tone.DANGER,
        N_("Refer urgently"),
        N_("Have a specialist see it within 2 weeks."),
    ),
    Advice.REFER: (Tone.DANGER, N_("Refer"), N_("Send the patient to a specialist.")),
    Advice.SECOND_OPINION: (Tone.CAUTION, N_("Uncertain"), N_("Get a specialist's opinion.")),
    Advice.LOOK_AGAIN: (Tone.CAUTION, N_("Look again"), N_("Look and feel where the model looked.")),
    Advice.RETAKE: (Tone.CAUTION, N_("Retake"), N_("Photograph the site again.")),
    Advice.NOT_ASSESSED: (Tone.CAUTION, N_("Not assessed"), N_("Decide clinically.")),
    Advice.ANSWER_FLAGS: (Tone.CAUTION, N_("Red flags open"), N_("Until answered, nothing is cleared.")),
    Advice.RECHECK: (Tone.CAUTION, N_("Recheck"), N_("Refer a lesion that is still there after 2 weeks.")),
    Advice.REMOTE_REVIEW: (Tone.CAUTION, N_("Remote review"), N_("Recheck if no answer comes.")),
    Advice.UNDER_CARE: (Tone.NEUTRAL, N_("Nothing new"), N_("The specialist's follow-up should go on.")),
    Advice.NOTHING_FOUND: (Tone.GOOD, N_("No referral suggested"), N_("This does not rule out disease.")),
}
_HINTS = {
    Reason.BLURRED: N_("Out of focus: hold still"),
    Reason.TOO_DARK: N_("Too dark: aim the light"),
    Reason.TOO_BRIGHT: N_("Too bright: move back"),
    Reason.GLARE: N_("Glare: dry it, or tilt"),
}
_ADJUSTING = {
    Reason.BLURRED: N_("Out of focus: tap the spot"),
    Reason.TOO_BRIGHT: N_("Too bright: lower the exposure"),
}
_OUTCOMES = {
    Outcome.REFER: N_("Refer"),
    Outcome.UNCERTAIN: N_("Uncertain"),
    Outcome.NO_REFERRAL: N_("No referral"),
    Outcome.RETAKE: N_("Retake"),
}
_MOST_REASONS = 4


def of_advice(advice: Advice) -> Message:
    tone, title, text = _ADVICE[advice]
    return Message(tone, tr(title), tr(text))


def of_outcome(outcome: Outcome) -> str:
    return tr(_OUTCOMES[outcome])


def verdict(recommendation: Recommendation, site_id: str, assessment: Assessment | None) -> Message:
    """Return the headline over a photo. A red flag, the past or a graver photo outranks its result."""
    here = ground = recommendation.of_site(site_id)
    beyond = next((each for each in recommendation.grounds if not each.site and each.advice.refers), None)
    if beyond and beyond.advice.rank < here.advice.rank:
        ground = beyond
    said = ground.text if ground is here and not ground.earlier else str(ground)
    tone, title, next_step = of_advice(ground.advice)
    if assessment and assessment.outcome is Outcome.RETAKE:
        why = " ".join(reason.text for reason in assessment.reasons)
        if ground.advice.refers:
            return Message(tone, tr("{advice}, and retake", advice=title), f"{said} {why}")
        if ground.advice is Advice.NOT_ASSESSED:
            return Message(tone, tr("Not assessed: decide clinically"), f"{said} {why}")
        if ground.advice is not Advice.LOOK_AGAIN:
            return Message(Tone.CAUTION, tr("Retake"), why)
    if ground.advice is Advice.NOTHING_FOUND:
        next_step = ""
        if recommendation.advice is not Advice.NOTHING_FOUND:  # one site must not seem to clear the patient
            tone, title = Tone.NEUTRAL, tr("Nothing found at this site")
    if any(site.id == site_id for site in recommendation.look_again):
        next_step = of_advice(Advice.LOOK_AGAIN).text
    spoilt = [reason.text for reason in assessment.af_problems] if assessment else []
    return Message(tone, title, wording.joined(said, next_step, *spoilt, by=" "))


def conclusion(recommendation: Recommendation) -> Message:
    """Return the advice for the patient, with the grounds that are as pressing as it is."""
    tone, title, next_step = of_advice(recommendation.advice)
    if recommendation.advice is Advice.NOTHING_FOUND:
        return Message(tone, title, Advice.NOTHING_FOUND.text)
    by_place: dict[str, list[str]] = {}  # the grounds of one site at one visit share a line
    for ground in recommendation.grounds:
        if ground.advice is recommendation.advice:
            site = ground.earlier_site or ground.site
            line = by_place.setdefault(site.id if site else ground.text, [])
            if not (line and ground.text in " ".join(line)):
                line.append(ground.text if line else str(ground))
    reasons = [" ".join(line) for line in by_place.values()]
    if more := len(reasons[_MOST_REASONS:]):
        reasons[_MOST_REASONS:] = [plural("And {n} more reason.", "And {n} more reasons.", more)]
    lines = [f"• {reason}" for reason in reasons] if reasons[1:] else reasons
    return Message(tone, title, "\n".join([*lines, next_step]))


def score_facts(assessment: Assessment) -> list[tuple[str, str]]:
    """Return the figures behind a result, each with its label."""
    limits = assessment.thresholds
    facts = [
        (tr("Model"), assessment.model),
        (tr("Large model"), tr("Used") if assessment.large else tr("Not used")),
    ]
    if assessment.score is not None:
        facts.append((tr("Score"), number(assessment.score, ".2f")))
        if interval := assessment.interval:
            facts.append(
                (tr("Likely range"), tr("{low:.2f} to {high:.2f}", low=interval[0], high=interval[1]))
            )
        facts.append((tr("Clears below"), number(limits.no_referral, ".2f")))
        facts.append((tr("Refers from"), number(limits.refer, ".2f")))
        if limits.screening is not None:
            facts.append((tr("At a normal site, from"), number(limits.screening, ".2f")))
    return facts


def hint(problems: tuple[Reason, ...], adjustable: bool = False) -> Message:
    """Return a few words on the live view. `adjustable` says that the camera's focus can be steered."""
    if not problems:
        return Message(Tone.GOOD, tr("Sharp and well lit"))
    hints = _HINTS | _ADJUSTING if adjustable else _HINTS
    return Message(Tone.CAUTION, tr(hints.get(problems[0], "")) or problems[0].text.partition(":")[0])
