"""The grounds that an exam gives by itself: from the clinician, the reviewer and the photos."""

from collections.abc import Iterator, Sequence

from mdoc.advice.grounds import Criterion, Ground
from mdoc.advice.history import Lesion, cleared_on_review, earlier_visits, is_flagged, last_visit_with_outcome
from mdoc.records.schema import Exam, Observation, Site
from mdoc.records.terms import Answer, Category, Histopathology, Impression, NeckNodes, SecondLook
from mdoc.scoring.decision import Outcome

TRIES = 2  # photos of a site, before mDOC stops asking for a retake
_LASTING_DAYS = 21  # NICE's for an ulcer, and ours for every other lesion

BIOPSIES = {
    Histopathology.CANCER: Criterion.CANCER,
    Histopathology.SEVERE_DYSPLASIA: Criterion.SEVERE_DYSPLASIA,
    Histopathology.MODERATE_DYSPLASIA: Criterion.MODERATE_DYSPLASIA,
    Histopathology.MILD_DYSPLASIA: Criterion.MILD_DYSPLASIA,
}
_AT_ONCE = {
    Impression.SUSPECTED_CANCER: Criterion.LOOKS_LIKE_CANCER,
    Impression.ERYTHROPLAKIA: Criterion.RED_PATCH,
    Impression.ERYTHROLEUKOPLAKIA: Criterion.RED_PATCH,
    Impression.VERRUCOUS_LEUKOPLAKIA: Criterion.VERRUCOUS,
}
_ONCE_LASTING = {
    Impression.UNEXPLAINED_ULCER: Criterion.LASTING_ULCER,
    Impression.TRAUMATIC_ULCER: Criterion.LASTING_ULCER,
    Impression.LEUKOPLAKIA: Criterion.LASTING_WHITE_PATCH,
    Impression.PIGMENTED: Criterion.LASTING_PIGMENTATION,
}
# These come on slowly and without pain, so one that nobody can date is seldom new.
_IF_UNDATED = {
    Impression.LEUKOPLAKIA: Criterion.UNDATED_WHITE_PATCH,
    Impression.SUBMUCOUS_FIBROSIS: Criterion.UNDATED_FIBROSIS,
}


def exam_grounds(exam: Exam) -> Iterator[Ground]:
    """Yield the grounds that belong to no site, such as red flags."""
    yield from (Ground(Criterion.RED_FLAG, flag=name) for name, said in exam.red_flags if said is Answer.YES)
    if exam.neck_nodes is NeckNodes.HARD:
        yield Ground(Criterion.HARD_NODE)
    if exam.referral_biopsy in BIOPSIES:
        yield Ground(BIOPSIES[exam.referral_biopsy])
    if exam.whole_mouth:
        yield Ground(Criterion.NOTHING_SEEN)
    elif not exam.sites:
        yield Ground(Criterion.NOT_EXAMINED)


def site_criteria(
    exam: Exam, site: Site, past: Sequence[Exam], known: Sequence[Lesion]
) -> Iterator[Criterion]:
    """Yield the criteria that a site meets. `known` are the patient's lesions, up to this exam."""
    lesion = next((each for each in known if any(seen.site is site for seen in each.sightings)), None)
    days = lesion.duration_days if lesion else None
    yield from clinical_criteria(site, days)
    yield from review_criteria(site)
    for other in known:
        if site.is_lesion and other is not lesion and other.biopsy.abnormal:
            severe = other.biopsy.rank >= Histopathology.SEVERE_DYSPLASIA.rank
            same_place = other.is_gone and other.site.place == site.place
            yield Criterion.RECURRENCE if severe and same_place else Criterion.AFTER_DYSPLASIA
    if site.is_lesion and any(each.referral_biopsy.abnormal for each in past):
        yield Criterion.AFTER_DYSPLASIA
    if site.looks_normal:
        answered = last_visit_with_outcome(past)
        unanswered = (then for earlier, then in earlier_visits(exam, site, past) if earlier.visit > answered)
        yield _photo_criterion_if_normal(site, flagged_before=any(map(is_flagged, unanswered)))
    else:
        yield photo_criterion(site, days)


def clinical_criteria(site: Observation, days: int | None) -> Iterator[Criterion]:
    """Yield the criteria that the clinician's findings meet, at a site whose lesion has lasted `days`."""
    if site.histopathology in BIOPSIES:
        yield BIOPSIES[site.histopathology]
    if not site.is_lesion:
        return
    yield Criterion.VISIBLE_LESION
    if site.impression in _AT_ONCE:
        yield _AT_ONCE[site.impression]
    if (days or 0) > _LASTING_DAYS:
        yield _ONCE_LASTING.get(site.impression, Criterion.LASTING)
    elif site.duration_days is None and site.impression in _IF_UNDATED:
        yield _IF_UNDATED[site.impression]


def review_criteria(site: Site) -> Iterator[Criterion]:
    """Yield the criterion that the specialist's latest review meets, unless it clears the site."""
    if site.review and site.review.pending:
        yield Criterion.UNDER_REVIEW_AGAIN
    elif site.review and site.review.category is None:
        yield Criterion.CANNOT_BE_JUDGED
    elif site.review and site.review.category is not Category.NO_REFERRAL:
        yield Criterion.SPECIALIST_REFERS


def photo_criterion(site: Site, days: int | None) -> Criterion:
    """Return what the photos call for at a lesion, or where the clinician gave no impression."""
    outcomes = {assessment.outcome for assessment in site.assessments}
    if Outcome.REFER in outcomes:
        return Criterion.MODEL_REFERS_LASTING if (days or 0) > _LASTING_DAYS else Criterion.MODEL_REFERS
    if Outcome.UNCERTAIN in outcomes:
        return Criterion.MODEL_UNCERTAIN
    return _criterion_without_doubt(site)


def _photo_criterion_if_normal(site: Site, flagged_before: bool) -> Criterion:
    """Return what the photos call for at a site that looks normal, where referring takes more evidence."""
    if any(assessment.reaches_screening for assessment in site.assessments):
        return Criterion.MODEL_SURE
    if flagged_before and is_flagged(site):
        return Criterion.FLAGGED_AGAIN
    outcomes = {assessment.outcome for assessment in site.assessments}
    if not outcomes & {Outcome.REFER, Outcome.UNCERTAIN}:
        return _criterion_without_doubt(site)
    if site.second_look is SecondLook.NOT_RECORDED:
        return Criterion.MODEL_DOUBTS
    if Outcome.REFER in outcomes and not cleared_on_review(site):
        awaited = site.second_look is SecondLook.NORMAL_FOR_REVIEW and site.review is None
        return Criterion.SENT_FOR_REVIEW if awaited else Criterion.STILL_NORMAL
    return Criterion.DOUBT_SETTLED if all(pair.findings for pair in site.pairs) else Criterion.NOT_SCORED


def _criterion_without_doubt(site: Site) -> Criterion:
    """Return what the photos call for where no result is `refer` or `uncertain`."""
    if not site.pairs:
        return (
            Criterion.NOT_PHOTOGRAPHED if site.looks_normal or site.is_lesion else Criterion.NOTHING_RECORDED
        )
    if not all(pair.findings for pair in site.pairs):
        return Criterion.NOT_SCORED
    if any(assessment.outcome is Outcome.NO_REFERRAL for assessment in site.assessments):
        return Criterion.LOW_SCORE
    return Criterion.NO_USABLE_PHOTO if len(site.pairs) < TRIES else Criterion.RETAKES_FAILED
