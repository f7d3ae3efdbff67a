"""A patient's past, read from their exams: each lesion over time, and what still waits for another look."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from mdoc.records.schema import Exam, LesionEnd, Site
from mdoc.records.terms import (
    Action,
    Category,
    Ending,
    Histopathology,
    Impression,
    ReferralStatus,
    SecondLook,
)
from mdoc.scoring.decision import Outcome


@dataclass(frozen=True)
class Sighting:
    """A lesion at one visit. The site holds that day's size and photos."""

    exam: Exam
    site: Site

    @property
    def day(self) -> date:
        return self.exam.at.date()


@dataclass(frozen=True)
class Lesion:
    """One lesion, followed over the visits."""

    sightings: tuple[Sighting, ...]  # oldest first; never empty
    end: LesionEnd | None = None

    @property
    def site(self) -> Site:
        """The site as it was last seen."""
        return self.sightings[-1].site

    @property
    def series(self) -> str:
        return self.site.series

    @property
    def name(self) -> str:
        return self.site.name

    @property
    def is_open(self) -> bool:
        return self.end is None

    @property
    def is_gone(self) -> bool:
        """Whether it has healed or was removed, so that a later lesion at its place is another one."""
        return self.end is not None and self.end.how is not Ending.UNDER_SPECIALIST

    @property
    def first_seen(self) -> date:
        return self.sightings[0].day

    @property
    def last_seen(self) -> date:
        return self.sightings[-1].day

    @property
    def duration_days(self) -> int | None:
        """How long it had lasted when last seen: the longest time that any visit's record supports."""
        known = [
            max(0, (self.last_seen - each.day).days) + (each.site.duration_days or 0)
            for each in self.sightings
            if each.site.duration_days is not None or each.day < self.last_seen
        ]
        return max(known, default=None)

    @property
    def sizes(self) -> list[tuple[date, float]]:
        """The day and its size in millimetres, for each visit at which it was measured."""
        return [(each.day, each.site.size_mm) for each in self.sightings if each.site.size_mm is not None]

    @property
    def biopsy(self) -> Histopathology:
        """The gravest result of all its biopsies."""
        return max((each.site.histopathology for each in self.sightings), key=lambda result: result.rank)


def lesions(history: Iterable[Exam]) -> list[Lesion]:
    """Return a patient's lesions: the open ones first, and among those the gravest biopsy first.

    A lesion has healed once its place is seen as normal, unless its biopsy showed dysplasia or cancer. One
    that is under a specialist opens again, with its earlier visits, if a later exam records it.
    """
    ended: list[Lesion] = []
    followed: dict[str, Lesion] = {}  # by series
    for exam in sorted(history, key=lambda each: each.visit):
        seen = {site.series: site for site in exam.sites if site.is_lesion or site.histopathology.abnormal}
        for series in {site.series for site in exam.sites if site.looks_normal}.difference(seen):
            if series in followed and followed[series].is_open and not followed[series].biopsy.abnormal:
                healed = LesionEnd(how=Ending.HEALED, on=exam.at.date())
                ended.append(Lesion(followed.pop(series).sightings, healed))
        for site in exam.sites:
            if site.is_lesion or site.histopathology.abnormal:
                before = followed[site.series].sightings if site.series in followed else ()
                followed[site.series] = Lesion((*before, Sighting(exam, site)), site.end)
        ended += [followed.pop(series) for series in seen if followed[series].is_gone]
    return sorted(
        [*followed.values(), *ended], key=lambda each: (not each.is_open, -each.biopsy.rank, each.first_seen)
    )


def before(exam: Exam, history: Iterable[Exam]) -> list[Exam]:
    """Return the visits before `exam`, oldest first."""
    return sorted((each for each in history if each.visit < exam.visit), key=lambda each: each.visit)


def earlier_visits(exam: Exam, site: Site, history: Iterable[Exam]) -> list[tuple[Exam, Site]]:
    """Return the exam and site of each earlier visit to the same place, the latest first."""
    earlier = reversed(before(exam, history))
    return [(each, then) for each in earlier for then in each.sites if then.series == site.series]


def is_flagged(site: Site) -> bool:
    """Return whether the model would refer a site without a lesion, and no specialist has cleared it."""
    would_refer = any(each.outcome is Outcome.REFER for each in site.assessments)
    return would_refer and not site.is_lesion and not cleared_on_review(site)


def cleared_on_review(site: Site) -> bool:
    """Return whether the specialist found nothing, and nor did the clinician on a second look."""
    agrees = site.review is not None and site.review.category is Category.NO_REFERRAL
    return agrees and site.looks_normal and site.second_look is not SecondLook.NOT_RECORDED


def sites_to_recheck(exam: Exam) -> list[Site]:
    """Return the sites that a decision to recheck names, and each lesion that was not referred.

    Of an exam without a decision, return its lesions and the sites at which the model's doubts are unsettled.
    """
    if exam.decision is None:
        return [site for site in exam.sites if site.is_lesion or is_flagged(site) or _is_in_doubt(site)]
    asked = exam.decision.site_ids if exam.decision.action is Action.RECHECK else ()
    return [s for s in exam.sites if s.id in asked or (s.is_lesion and s.id not in exam.referred_site_ids)]


def _is_in_doubt(site: Site) -> bool:
    uncertain = any(each.outcome is Outcome.UNCERTAIN for each in site.assessments)
    return uncertain and site.second_look is SecondLook.NOT_RECORDED


def not_yet_rechecked(exam: Exam, later: Sequence[Exam]) -> list[Site]:
    """Return those of an exam's `sites_to_recheck` that none of the `later` exams has dealt with."""
    waiting = (site for site in sites_to_recheck(exam) if not site.end and not cleared_on_review(site))
    return [site for site in waiting if not _was_rechecked(site, later)]


def _was_rechecked(site: Site, later: Sequence[Exam]) -> bool:
    again = [then for exam in later for then in exam.sites if then.series == site.series]
    if is_flagged(site):  # the eye saw nothing the first time either, so this takes a new score
        return any(then.is_lesion or then.score is not None for then in again)
    if any(then.impression is not Impression.NOT_RECORDED for then in again):
        return True
    return not site.is_lesion and any(exam.whole_mouth for exam in later)  # a lesion needs its own answer


def last_visit_with_outcome(past: Sequence[Exam]) -> int:
    """Return the number of the last visit whose referral has an outcome, or 0.

    The specialist has then weighed all that was found up to that visit.
    """
    return max((each.visit for each in past if has_outcome(each)), default=0)


def has_outcome(exam: Exam) -> bool:
    """Return whether the exam has a referral whose outcome is known."""
    return exam.referral is not None and exam.referral.status is ReferralStatus.OUTCOME
