"""What follows an exam: the clinician's decision, the specialist's review, and the list of open matters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from mdoc.advice.grounds import Ground, Recommendation, falls_short
from mdoc.advice.history import before, is_flagged, lesions, not_yet_rechecked, sites_to_recheck
from mdoc.advice.past import RECHECK_DAYS
from mdoc.advice.rule import recommend
from mdoc.errors import BadField, MdocError
from mdoc.language import tr
from mdoc.records.schema import (
    Call,
    Clinician,
    Decision,
    Exam,
    Note,
    Patient,
    Recheck,
    Referral,
    Review,
    Site,
    now,
)
from mdoc.records.terms import Action, Advice, CallResult, Category, FollowUpKind, Impression, ReferralStatus

REFERRAL_DAYS = {Action.REFER_URGENTLY: 14, Action.REFER: 42}
_CALLED_ABOUT = (FollowUpKind.ALERT, FollowUpKind.REFERRAL, FollowUpKind.RECHECK)  # the most pressing first
# Days until the next try, for an urgent matter and for any other. No guideline sets them.
_DAYS_TO_NEXT_TRY = {
    CallResult.TRIED: (1, 3),
    CallResult.NO_ANSWER: (1, 3),
    CallResult.MESSAGE_SENT: (2, 7),
    CallResult.WILL_ATTEND: (7, 14),
    CallResult.HAS_ATTENDED: (14, 28),
    CallResult.DECLINED: (7, 28),
    CallResult.WRONG_NUMBER: (1, 3),
}


@dataclass(frozen=True)
class FollowUp:
    """One open matter of a patient, such as a referral that they have not attended."""

    kind: FollowUpKind
    due: date
    patient: Patient
    exam: Exam
    urgent: bool = False

    @property
    def attended(self) -> bool:
        """Whether this is a referral that the patient has attended, so that only its outcome is awaited."""
        referral = self.exam.referral if self.kind is FollowUpKind.REFERRAL else None
        return referral is not None and referral.status is ReferralStatus.ATTENDED

    @property
    def calls(self) -> list[Call]:
        """The attempts to reach the patient about this, oldest first."""
        return [call for call in self.exam.calls if call.about is self.kind]

    @property
    def call_on(self) -> date | None:
        """The day to call the patient, or None if it is not the patient who must act."""
        if self.attended or self.kind not in _CALLED_ABOUT:
            return None
        return self.calls[-1].next_try if self.calls else self.due

    def days_overdue(self, today: date) -> int:
        """Return the days since it was due: negative before then, and 0 for an attended referral."""
        return 0 if self.attended else (today - self.due).days

    def next_try(self, result: CallResult, today: date) -> date:
        """Return the day to call again, after a call with this result."""
        if_urgent, otherwise = _DAYS_TO_NEXT_TRY[result]
        return today + timedelta(days=if_urgent if self.urgent else otherwise)


def decided(
    exam: Exam,
    advised: Recommendation,
    action: Action,
    reason: Note,
    to: str,
    due: date | None,
    clinician: Clinician | None,
) -> Exam:
    """Return `exam` with one more decision, and the referral or recheck that follows from it."""
    if advised.needs_reason(action) and not reason.text:
        why = tr("this decision does less than mDOC advises, or red flags are open: give a reason")
        raise BadField("reason", why)
    if clinician and not action.refers:  # only a referral letter is signed
        clinician = clinician.replace(signature=())
    about = [site for site in exam.sites if advised.of_site(site.id).advice is not Advice.NOTHING_FOUND]
    if not about and not any(ground.earlier for ground in advised.grounds):
        about = list(exam.sites)
    decision = Decision(
        action=action,
        recommended=advised.advice,
        reason=reason,
        site_ids=tuple(site.id for site in about),
        grounds=tuple(dict.fromkeys(ground.key for ground in advised.grounds)),
        clinician=clinician,
    )
    referral, recheck = exam.referral, exam.recheck
    if recheck and recheck.closed and action is Action.RECHECK:
        recheck = None
    if action.refers:
        latest = decision.at.date() + timedelta(days=REFERRAL_DAYS[action])
        if referral and referral.status is ReferralStatus.MADE:
            referral = referral.replace(due=due or min(referral.due, latest), to=to or referral.to)
        elif not referral or _asks_anew(exam, decision):
            outcome = referral.outcome if referral else Note()
            referral = Referral(
                due=due or latest, to=to, outcome=outcome, histopathology=exam.referral_biopsy
            )
    else:
        if referral and referral.status is ReferralStatus.MADE and not referral.histopathology.taken:
            referral = None
        if due:
            recheck = Recheck(due=due)
    return exam.replace(decisions=[*exam.decisions, decision], referral=referral, recheck=recheck)


def reviewed(exam: Exam, review: Review) -> Exam:
    """Return `exam` with the review, and an alert if it does not clear a patient who was not referred."""
    site = exam.site(review.site_id)
    same = next((each for each in site.reviews if _is_same(each, review)), None)
    if same and review.acknowledged:
        seen = [each.replace(acknowledged=True) if each is same else each for each in site.reviews]
        return exam.with_site(site.id, reviews=seen, alert=site.alert and same is not site.review)
    if same or any(review.id in each.replaces for each in site.reviews):
        return exam
    needs_no_alert = review.category is Category.NO_REFERRAL or review.pending or review.acknowledged
    alert = site.alert or not (needs_no_alert or exam.referral)
    return exam.with_site(site.id, reviews=[*site.reviews, review], alert=alert)


def acknowledged(exam: Exam) -> Exam:
    """Return `exam` with its alerts off, and its reviews marked as seen."""
    sites = [
        site.replace(alert=False, reviews=[review.replace(acknowledged=True) for review in site.reviews])
        for site in exam.sites
    ]
    return exam.replace(sites=sites)


def with_recheck(exam: Exam, history: Sequence[Exam]) -> Exam:
    """Return a decided `exam` with a recheck date if it has something to recheck, and otherwise without."""
    if exam.decision is None:
        return exam
    if exam.decision.action is not Action.RECHECK and not sites_to_recheck(exam):
        return exam.replace(recheck=None)
    if exam.recheck:
        return exam
    # An early second visit does not restart a lesion's clock.
    wait, day = timedelta(days=RECHECK_DAYS), exam.decision.at.date()
    followed = [each for each in lesions([*before(exam, history), exam]) if each.is_open]
    running = [each.first_seen + wait for each in followed if each.first_seen + wait > day]
    return exam.replace(recheck=Recheck(due=min([day + wait, *running])))


def with_referral_updated(exam: Exam, history: Sequence[Exam], changes: Mapping[str, object]) -> list[Exam]:
    """Return `exam` with its referral changed, and each earlier exam whose referral it repeats.

    Those earlier referrals take on its status.
    """
    if exam.referral is None:
        raise MdocError(tr("this exam has no referral: decide to refer first"))
    referral = exam.referral.replace(**changes)
    if referral.status is ReferralStatus.MADE:
        referral = referral.replace(attended_on=None)
    elif referral.status is ReferralStatus.ATTENDED and exam.referral.status is ReferralStatus.MADE:
        referral = referral.replace(attended_on=changes.get("attended_on", now().date()))
    day = referral.attended_on if "attended_on" in changes else None
    if day and not exam.at.date() <= day <= now().date():
        raise BadField("attended_on", tr("give a day between the exam and today"))

    weighed = [key for each in exam.decisions if each.action.refers for key in each.grounds]
    changed = [exam.replace(referral=referral)]
    for earlier in before(exam, history):
        repeated = any(key.startswith(f"{earlier.id}/referral/") for key in weighed)
        if repeated and earlier.referral and earlier.referral.status.rank < referral.status.rank:
            attended_on = earlier.referral.attended_on or referral.attended_on
            moved_on = earlier.referral.replace(status=referral.status, attended_on=attended_on)
            changed.append(earlier.replace(referral=moved_on))
    return changed


def with_call(exam: Exam, call: Call) -> Exam:
    """Return `exam` with the call. It replaces a call of the same day whose result was not noted."""
    last = next((each for each in reversed(exam.calls) if each.about is call.about), None)
    unfinished = last and last.result is CallResult.TRIED and last.at.date() == call.at.date()
    kept = [each for each in exam.calls if each is not last] if unfinished else exam.calls
    return exam.replace(calls=[*kept, call])


def follow_ups(patient: Patient, history: Sequence[Exam]) -> Iterator[FollowUp]:
    """Yield all that is open for one patient."""
    for exam in history:
        day, decision = exam.at.date(), exam.decision
        if any(site.alert for site in exam.sites):
            yield FollowUp(FollowUpKind.ALERT, day, patient, exam, urgent=True)
        elif decision is None:
            yield FollowUp(FollowUpKind.UNDECIDED, day, patient, exam)
        elif _needs_new_decision(exam, decision, history):
            yield FollowUp(FollowUpKind.RECONSIDER, day, patient, exam)
        if exam.referral and exam.referral.status is not ReferralStatus.OUTCOME:
            urgent = decision is not None and decision.action is Action.REFER_URGENTLY
            yield FollowUp(FollowUpKind.REFERRAL, exam.referral.due, patient, exam, urgent)
        if exam.recheck and not exam.recheck.closed and not _rechecked(exam, history):
            yield FollowUp(FollowUpKind.RECHECK, exam.recheck.due, patient, exam)


def to_call(open_items: Sequence[FollowUp], today: date) -> list[FollowUp]:
    """Return the most pressing matter of each patient who should be called today, the most urgent first."""
    late = [each for each in open_items if each.call_on and min(each.due, each.call_on) <= today]
    late.sort(key=lambda each: (not each.urgent, _CALLED_ABOUT.index(each.kind), each.due))
    first: dict[str, FollowUp] = {}
    for each in late:
        first.setdefault(each.patient.id, each)
    return [each for each in first.values() if each.call_on and each.call_on <= today]


def _is_same(stored: Review, review: Review) -> bool:
    """Compare two reviews by id or, if the new one has none, by all their fields."""
    return stored.id == review.id if review.id else stored.replace(acknowledged=review.acknowledged) == review


def _asks_anew(exam: Exam, decision: Decision) -> bool:
    """Whether `decision` asks for something other than the referral that the patient has attended."""
    same = exam.decision is not None and exam.decision.action is decision.action
    return not same or not set(decision.site_ids) <= set(exam.referred_site_ids)


def _rechecked(exam: Exam, history: Sequence[Exam]) -> bool:
    later = [each for each in history if each.visit > exam.visit and each.decision]
    return not not_yet_rechecked(exam, later) and bool(later or sites_to_recheck(exam))


def _needs_new_decision(exam: Exam, decision: Decision, history: Sequence[Exam]) -> bool:
    """Whether a review, a biopsy or a moved finding has come since the decision, and changes the advice."""
    if exam.referral and exam.referral.status is ReferralStatus.MADE and _moved_away(exam):
        return True
    later = [each for each in history if each.visit > exam.visit]
    # The past adds only to a site with a finding, and a later exam takes over the rest. Skipping the past
    # of the other visits keeps a long history quick.
    needs_past = not later or any(map(_has_finding, exam.sites))
    new = [
        ground
        for ground in recommend(exam, history if needs_past else ()).grounds
        if ground.advice.refers or ground.advice is Advice.LOOK_AGAIN
        if not _was_known(ground, decision) and not _taken_over(ground, later)
    ]
    sites = {ground.site.id for ground in new if ground.site and ground.advice.refers}
    if exam.referral and exam.referral.status is ReferralStatus.OUTCOME:
        return bool(sites - {key for each in exam.decisions if each.action.refers for key in each.site_ids})
    left_out = sites.difference(exam.referred_site_ids)
    return bool(left_out) or any(falls_short(decision.action, ground.advice) for ground in new)


def _has_finding(site: Site) -> bool:
    return site.is_lesion or site.histopathology.abnormal or is_flagged(site)


def _was_known(ground: Ground, decision: Decision) -> bool:
    """Whether the decision weighed the same evidence, with advice at least as pressing."""
    evidence = ground.key.rpartition("/")[0]
    weighed = (key.rpartition("/") for key in decision.grounds)
    return any(same == evidence and Advice(advice).rank <= ground.advice.rank for same, _, advice in weighed)


def _taken_over(ground: Ground, later: Sequence[Exam]) -> bool:
    """Return whether a later exam deals with the ground: it carries the past on, or saw the lesion healed."""
    if ground.earlier:
        return bool(later)
    healed = {site.series for each in later for site in each.sites if site.looks_normal}
    about_the_lesion = ground.source in ("clinician", "biopsy", "visits")
    return about_the_lesion and ground.site is not None and ground.site.series in healed


def _moved_away(exam: Exam) -> bool:
    """Whether a finding on which the patient was referred has turned out to be somebody else's."""
    kept = {s.id for s in exam.sites if s.pairs or s.is_lesion or s.impression is not Impression.NOT_RECORDED}
    weighed = (key.split("/") for key in (exam.decision.grounds if exam.decision else ()))
    gone = set(exam.referred_site_ids) - kept
    return any(site_id in gone and Advice(advice).refers for site_id, _, advice in weighed)
