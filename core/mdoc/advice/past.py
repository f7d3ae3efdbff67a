"""The grounds that a patient's earlier visits add to an exam."""

from collections.abc import Iterator, Sequence

from mdoc.advice.grounds import Criterion, Ground
from mdoc.advice.history import (
    Lesion,
    has_outcome,
    last_visit_with_outcome,
    not_yet_rechecked,
    sites_to_recheck,
)
from mdoc.advice.today import BIOPSIES, clinical_criteria, photo_criterion, review_criteria
from mdoc.records.schema import SYMPTOM_FLAGS, Exam
from mdoc.records.terms import Action, Answer, Ending, NeckNodes, ReferralStatus

RECHECK_DAYS = 14
_OPEN_REFERRALS = {
    (Action.REFER_URGENTLY, ReferralStatus.MADE): Criterion.URGENT_REFERRAL_OPEN,
    (Action.REFER_URGENTLY, ReferralStatus.ATTENDED): Criterion.URGENT_OUTCOME_AWAITED,
    (Action.REFER, ReferralStatus.MADE): Criterion.REFERRAL_OPEN,
    (Action.REFER, ReferralStatus.ATTENDED): Criterion.OUTCOME_AWAITED,
}


def lesion_grounds(lesion: Lesion, exam: Exam, past: Sequence[Exam]) -> Iterator[Ground]:
    """Yield what a lesion's earlier visits add to this exam, whether or not it was looked at today."""
    last = lesion.sightings[-1]
    today = last.site if last.exam is exam else None
    if today is None and lesion.end:
        if lesion.biopsy.abnormal:
            yield Ground(Criterion.TREATED, None, last.exam, last.site)
        elif lesion.end.how is Ending.UNDER_SPECIALIST:
            yield Ground(Criterion.UNDER_SPECIALIST, None, last.exam, last.site)
        return

    answered = last_visit_with_outcome(past)
    found = {}  # the latest ground for each criterion
    for seen in lesion.sightings:
        if seen.exam is exam:
            continue
        met = [
            *clinical_criteria(seen.site, lesion.duration_days),
            photo_criterion(seen.site, lesion.duration_days),
        ]
        for criterion in [*met, *review_criteria(seen.site)]:
            if criterion.advice.refers and (seen.exam.visit > answered or criterion in BIOPSIES.values()):
                found[criterion] = Ground(criterion, today, seen.exam, seen.site)
    yield from found.values()

    if today:
        yield from (Ground(criterion, today) for criterion in course_criteria(lesion))
        return
    if last.exam.visit > answered:
        yield from (Ground(criterion, None, last.exam, last.site) for criterion in course_criteria(lesion))
    if not looks_normal_in(exam, lesion):
        yield Ground(Criterion.LESION_NOT_LOOKED_AT, None, last.exam, last.site)


def looks_normal_in(exam: Exam, lesion: Lesion) -> bool:
    """Return whether `exam` records the lesion's place as normal."""
    return any(site.series == lesion.series and site.looks_normal for site in exam.sites)


def course_criteria(lesion: Lesion) -> Iterator[Criterion]:
    """Yield the criteria for a lesion that has grown, or was still there at its recheck."""
    sizes = [size for _, size in lesion.sizes]
    if sizes != sorted(sizes, reverse=True):  # it was larger at some visit than at one before
        yield Criterion.GROWN
    followed = ((lesion.last_seen - seen.day).days for seen in lesion.sightings)
    if any(not 0 <= days < RECHECK_DAYS for days in followed):  # negative if the clock was set back
        yield Criterion.STILL_THERE


def open_matters(exam: Exam, past: Sequence[Exam], known: Sequence[Lesion]) -> Iterator[Ground]:
    """Yield a ground for all that the `past` visits left open, apart from lesions."""
    answered = last_visit_with_outcome(past)
    felt = [each for each in (*past, exam) if each.neck_nodes is not NeckNodes.NOT_RECORDED]
    if felt and felt[-1].neck_nodes is NeckNodes.HARD and answered < felt[-1].visit < exam.visit:
        yield Ground(Criterion.HARD_NODE, earlier=felt[-1])
    for earlier in past:
        if earlier.referral_biopsy.abnormal:  # it stands until a later referral has had its outcome
            treated = earlier.visit < answered
            criterion = Criterion.TREATED_ELSEWHERE if treated else BIOPSIES[earlier.referral_biopsy]
            yield Ground(criterion, earlier=earlier)
    in_care = _sites_in_care(known)
    for earlier in filter(_may_leave_something_open, past):
        between = [each for each in past if each.visit > earlier.visit]
        yield from _open_referral(earlier, in_care)
        yield from _open_rechecks(earlier, between, exam)
        if not any(map(has_outcome, between)):
            yield from _open_reviews(earlier, in_care)


def _may_leave_something_open(exam: Exam) -> bool:
    """Return False for a visit that need not be looked into, which keeps a long history quick."""
    return bool(exam.referral or sites_to_recheck(exam) or any(site.reviews for site in exam.sites))


def _sites_in_care(known: Sequence[Lesion]) -> set[str]:
    """Return the ids of the sites whose lesion was removed, or is under a specialist."""
    in_care = (lesion for lesion in known if lesion.end and lesion.end.how is not Ending.HEALED)
    return {seen.site.id for lesion in in_care for seen in lesion.sightings}


def _open_referral(earlier: Exam, in_care: set[str]) -> Iterator[Ground]:
    """A referral is open until its outcome is known, or all that it was made for is being treated."""
    action = next((each.action for each in reversed(earlier.decisions) if each.action.refers), None)
    referred = earlier.referred_site_ids
    # Treating a lesion in the mouth does not answer for a neck lump or a numb lip.
    symptoms = any(getattr(earlier.red_flags, name) is Answer.YES for name in SYMPTOM_FLAGS)
    only_for_sites = bool(referred) and not symptoms and earlier.neck_nodes is not NeckNodes.HARD
    handed_over = only_for_sites and in_care.issuperset(referred)
    if earlier.referral and action and not has_outcome(earlier) and not handed_over:
        yield Ground(_OPEN_REFERRALS[action, earlier.referral.status], earlier=earlier)


def _open_rechecks(earlier: Exam, between: Sequence[Exam], exam: Exam) -> Iterator[Ground]:
    """Yield the sites without a lesion that still wait for their recheck."""
    if earlier.recheck and earlier.recheck.closed:
        return
    for site in not_yet_rechecked(earlier, [*between, exam]):
        if site.is_lesion:
            continue
        yield Ground(Criterion.RECHECK_OPEN, None, earlier, site)
        for today in exam.sites:
            if today.series == site.series and today.looks_normal and not today.pairs:
                yield Ground(Criterion.NO_USABLE_PHOTO, today)


def _open_reviews(earlier: Exam, in_care: set[str]) -> Iterator[Ground]:
    """Yield the sites that a specialist would refer, and on which nobody has acted."""
    weighed = earlier.decision.grounds if earlier.decision else ()
    for site in earlier.sites:
        review = Ground(Criterion.SPECIALIST_REFERS, None, earlier, site)
        acted_on = review.key in weighed or site.id in earlier.referred_site_ids or site.id in in_care
        if review.criterion in review_criteria(site) and not acted_on:
            yield review
