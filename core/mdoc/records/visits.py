"""Changes to an exam, as pure functions. The store saves what they return."""

from collections.abc import Mapping, Sequence

from mdoc.advice.history import lesions
from mdoc.advice.rule import clinical_advice, recommend
from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.records.schema import SYMPTOM_FLAGS, Exam, LesionEnd, Note, Patient, RedFlags, Site, now
from mdoc.records.terms import Answer, Ending, Impression, SecondLook

_CARRIED_OVER = ("risk_factors", "habit_amounts", "medical_history", "medicines", "allergies")
_FINDING = (
    *("impression", "first_impression", "second_look", "size_mm", "duration_days"),
    *("histopathology", "histopathology_note", "note", "end", "reviews", "alert"),
)


def next_exam(patient: Patient, history: Sequence[Exam]) -> Exam:
    """Return a patient's next exam, with the habits and medical history of their last one."""
    exam = Exam(patient_id=patient.id, visit=len(patient.exam_ids) + 1)
    if not history:
        return exam
    last = history[-1]
    carried = {name: getattr(last, name) for name in _CARRIED_OVER}
    return exam.replace(visit=max(exam.visit, last.visit + 1), **carried)


def filed_by_date(exam: Exam, history: Sequence[Exam]) -> list[Exam]:
    """Give `exam` the visit number that fits its date, and return it with the exams that it displaced.

    It does not move ahead of an exam that is dated in the future, since that means that the clock was set
    back.
    """
    changed = []
    for other in reversed([each for each in history if each.visit < exam.visit]):
        if not exam.at.date() < other.at.date() <= now().date():
            break
        changed.append(other.replace(visit=exam.visit))
        exam = exam.replace(visit=other.visit)
    return [exam, *changed]


def series_for(site: Site, exam: Exam, history: Sequence[Exam]) -> str:
    """Return the series that a site belongs to: that of the same place at another visit, or else its own.

    An open lesion's series is preferred. Two lesions of one exam never share a series, but a lesion may share
    one with a normal site, so that the order of entry does not matter.

    Where a side or jaw was left out, a lesion still joins an earlier lesion, which keeps its duration. A
    normal site does not, since that would mark the lesion as healed.
    """
    rivals = [each for each in exam.sites if each.id != site.id and (each.is_lesion or not site.is_lesion)]
    others = sorted((each for each in history if each.id != exam.id), key=lambda each: -each.visit)
    still_there = [lesion.site for lesion in lesions(others) if not lesion.is_gone]
    known = [then for then in still_there if then.place == site.place]
    known += [then for then in still_there if site.is_lesion and _may_be_one_place(site, then)]
    known += [then for each in others for then in each.sites if then.place == site.place]
    taken = {each.series for each in rivals}
    return next((then.series for then in known if then.series not in taken), site.series)


def _may_be_one_place(one: Site, other: Site) -> bool:
    given = ((one.anatomy, other.anatomy), (one.side, other.side), (one.jaw, other.jaw))
    return all(first is second or "not_recorded" in (first, second) for first, second in given)


def described(site: Site, changes: Mapping[str, object]) -> Site:
    """Return the site with `changes`, keeping the impression that was given before the model's result."""
    after = site.replace(**changes)
    if after.impression is not site.impression and site.assessments:
        first = site.unswayed_impression
        after = after.replace(first_impression=None if first is after.impression else first)
    return after


def looked_again(exam: Exam, history: Sequence[Exam], site_id: str, answer: SecondLook) -> Site:
    """Return the site with the clinician's answer to "look again", and an impression that fits it."""
    site = exam.site(site_id)
    if site.second_look is SecondLook.NOT_RECORDED and site not in recommend(exam, history).look_again:
        raise MdocError(tr("mDOC has not asked for a second look at this site"))
    if (answer is SecondLook.LESION) == site.is_lesion:
        return site.replace(second_look=answer)
    impression = Impression.OTHER if answer is SecondLook.LESION else Impression.NORMAL
    return described(site, {"second_look": answer, "impression": impression})


def with_nothing_seen(exam: Exam) -> Exam:
    """Mark the whole mouth as examined, and answer "no" to the open red flags that are signs.

    The red flags that are symptoms must still be asked about.
    """
    signs = [
        name for name, said in exam.red_flags if said is Answer.NOT_RECORDED and name not in SYMPTOM_FLAGS
    ]
    return exam.replace(whole_mouth=True, red_flags=exam.red_flags.replace(**dict.fromkeys(signs, Answer.NO)))


def with_lesion_end(history: Sequence[Exam], series: str, end: LesionEnd | None) -> Exam:
    """Return the last exam that saw a lesion, with the lesion's end set, or removed if `end` is None."""
    of_series = [each for each in lesions(history) if each.series == series]
    if not of_series:
        raise MdocError(f"this patient has no lesion {series}")
    lesion = max(of_series, key=lambda each: each.sightings[-1].exam.visit)
    if end and end.how is Ending.HEALED and lesion.biopsy.abnormal:
        raise MdocError(
            tr("its biopsy showed dysplasia or cancer: it must be removed, or under a specialist")
        )
    return lesion.sightings[-1].exam.with_site(lesion.site.id, end=end)


def reopened(history: Sequence[Exam], site_id: str) -> list[Exam]:
    """Return the exam that ended this site's lesion, if there is one, without that end."""
    return [
        lesion.sightings[-1].exam.with_site(lesion.site.id, end=None)
        for lesion in lesions(history)
        if lesion.site.end and any(seen.site.id == site_id for seen in lesion.sightings)
    ]


def without_finding(site: Site) -> Site:
    """Return the site with only its place and its photos."""
    return site.replace(**{name: Site.model_fields[name].default for name in _FINDING})


def with_finding(site: Site, exam_id: str, source: Site) -> Site:
    """Return `site` with all that was recorded at `source`. Where the two differ, the graver value stands."""
    blank = without_finding(site)
    filled = {name: getattr(source, name) for name in _FINDING if getattr(site, name) == getattr(blank, name)}
    both = (site, source)
    reviews = [
        review.replace(exam_id=exam_id, site_id=site.id)
        for each in sorted(both, key=_review_gravity)  # the last review is the one that stands
        for review in each.reviews
    ]
    graver = {
        "histopathology": max((each.histopathology for each in both), key=lambda result: result.rank),
        "size_mm": max((each.size_mm for each in both if each.size_mm), default=None),
        "duration_days": max((s.duration_days for s in both if s.duration_days is not None), default=None),
        "note": _joined(site.note, source.note),
        "histopathology_note": _joined(site.histopathology_note, source.histopathology_note),
        "reviews": reviews,
        "end": None if any(each.is_lesion and not each.end for each in both) else site.end or source.end,
    }
    joined = site.replace(**filled | graver)
    seen = [each for each in both if each.is_lesion] or both
    return max((joined.replace(impression=each.impression) for each in seen), key=_impression_gravity)


def _impression_gravity(site: Site) -> tuple[int, float]:
    """Return a sort key: first the advice that the impression calls for, and then its place in the list."""
    # The list has the gravest last, except for "other", which says less than any named lesion.
    other = site.impression is Impression.OTHER
    place = Impression.NORMAL_VARIANT.rank + 0.5 if other else site.impression.rank
    return -clinical_advice(site, RedFlags()).rank, place


def _review_gravity(site: Site) -> float:
    """Return a sort key: "do not refer" first, then a review without a verdict, then those that refer."""
    return site.review.category.rank if site.review and site.review.category else 0.5


def _joined(*notes: Note) -> Note:
    written = [note for note in notes if note.text]
    text = "\n".join(dict.fromkeys(note.text for note in written))
    return Note(text=text, shared=bool(written) and all(note.shared for note in written))
