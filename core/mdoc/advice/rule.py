"""The advice on an exam, given the patient's past. The model can add a ground to refer, never remove one."""

from collections.abc import Sequence

from mdoc.advice.grounds import Criterion, Ground, Recommendation
from mdoc.advice.history import before, lesions
from mdoc.advice.past import course_criteria, lesion_grounds, looks_normal_in, open_matters
from mdoc.advice.today import clinical_criteria, exam_grounds, site_criteria
from mdoc.records.schema import Exam, Observation, RedFlags
from mdoc.records.terms import Advice, Answer

_IMPLIED_FLAGS = {
    Criterion.RED_PATCH: "red_patch",
    Criterion.VERRUCOUS: "white_patch",
    Criterion.LASTING_ULCER: "ulcer",
    Criterion.LASTING_WHITE_PATCH: "white_patch",
    Criterion.LASTING_PIGMENTATION: "pigmentation",
    Criterion.HARD_NODE: "neck_lump",
}


def recommend(exam: Exam, history: Sequence[Exam], past_damaged: bool = False) -> Recommendation:
    """Return every ground that an exam meets. Of `history`, only the visits before `exam` count.

    `past_damaged` says that an earlier exam could not be read, so that nobody is cleared on part of their
    past.
    """
    past = before(exam, history)
    known = lesions([*past, exam])
    grounds = list(exam_grounds(exam))
    if past_damaged:
        grounds.append(Ground(Criterion.PAST_DAMAGED))
    for site in exam.sites:
        grounds += [Ground(criterion, site) for criterion in site_criteria(exam, site, past, known)]
    for lesion in known:
        said = {ground.criterion for ground in grounds if ground.site and ground.site.id == lesion.site.id}
        grounds += [ground for ground in lesion_grounds(lesion, exam, past) if ground.criterion not in said]
    grounds += open_matters(exam, past, known)

    # A finding answers its red flag with "yes", whatever the clinician answered.
    met = [ground.criterion for ground in grounds]
    for lesion in known:
        if not lesion.is_gone and not looks_normal_in(exam, lesion):
            met += clinical_criteria(lesion.site, lesion.duration_days)
    implied = {_IMPLIED_FLAGS[criterion] for criterion in met if criterion in _IMPLIED_FLAGS}
    flags = exam.red_flags.model_copy(update=dict.fromkeys(implied, Answer.YES))
    if flags.answered(Answer.NOT_RECORDED):
        grounds.append(Ground(Criterion.FLAGS_OPEN))
    distinct: dict[tuple[str, Criterion], Ground] = {}
    for ground in grounds:
        distinct.setdefault((ground.key, ground.criterion), ground)
    ordered = sorted(distinct.values(), key=lambda ground: ground.criterion.rank)
    return Recommendation(tuple(ordered), flags, tuple(known))


def clinical_advice(site: Observation, red_flags: RedFlags) -> Advice:
    """Return what the red flags, the impression and the biopsy call for, without the model or a reviewer."""
    met = list(clinical_criteria(site, site.duration_days))
    if red_flags.answered(Answer.YES):
        met.append(Criterion.RED_FLAG)
    return min(met, key=lambda criterion: criterion.rank).advice if met else Advice.NOTHING_FOUND


def clinical_advice_by_site(exam: Exam, history: Sequence[Exam]) -> dict[str, Advice]:
    """Like `clinical_advice`, for each site's id, with what is known of its lesion from earlier visits."""
    known = lesions([*before(exam, history), exam])
    flags = [ground.advice for ground in exam_grounds(exam) if ground.advice.refers]
    advice = {}
    for site in exam.sites:
        met: list[Criterion] = []
        for lesion in (each for each in known if each.site is site):
            met += course_criteria(lesion)
            met += [
                c for seen in lesion.sightings for c in clinical_criteria(seen.site, lesion.duration_days)
            ]
        called_for = [*flags, *(each.advice for each in met), clinical_advice(site, exam.red_flags)]
        advice[site.id] = min(called_for, key=lambda each: each.rank)
    return advice
