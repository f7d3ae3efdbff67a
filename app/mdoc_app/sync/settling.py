"""Entering on this phone what another copy of an exam says."""

from collections.abc import Iterable
from contextlib import suppress

from pydantic import BaseModel

from mdoc.errors import MdocError
from mdoc.records.schema import Observation
from mdoc.records.shared import SharedExam
from mdoc.records.store import Store
from mdoc.records.terms import SecondLook

_ENTERED = Observation.model_fields.keys() - {"id", "series", "second_look", "first_impression"}


def take_answers(store: Store, theirs: SharedExam) -> None:
    """Enter the other copy's coded answers. Its decision and notes are left for the clinician to enter."""
    exam = store.exam(theirs.id)
    store.update_exam(
        exam.id,
        red_flags=exam.red_flags.replace(**_recorded(theirs.red_flags)),
        risk_factors=exam.risk_factors.replace(**_recorded(theirs.risk_factors)),
    )
    here = {site.id for site in exam.sites}
    for site in theirs.sites:
        if site.id in here:
            if site.second_look is not SecondLook.NOT_RECORDED:
                lesion = site.second_look is SecondLook.LESION
                reviewed = site.second_look is SecondLook.NORMAL_FOR_REVIEW
                with suppress(MdocError):  # this phone lacks the photo that raised the question
                    store.answer_look_again(exam.id, site.id, lesion, has_server=reviewed)
            store.update_site(exam.id, site.id, **_recorded(site, _ENTERED))
    if exam.referral and theirs.referral_status:
        store.update_referral(exam.id, status=theirs.referral_status)


def _recorded(answers: BaseModel, names: Iterable[str] | None = None) -> dict[str, object]:
    fields = type(answers).model_fields
    return {
        name: getattr(answers, name)
        for name in names or fields
        if getattr(answers, name) != fields[name].default
    }
