"""The coded clinical values that lists and statistics need, so that they do not read whole records."""

from functools import lru_cache

from pydantic import BaseModel

from mdoc.records.figures import ExamFacts
from mdoc.records.terms import Category, Impression
from mdoc.scoring.decision import Outcome
from mdoc_server.storage.encrypted import PatientValue


class SiteSummary(BaseModel, frozen=True):
    """What a list shows of a site. The defaults stand in where the patient's key is damaged."""

    name: str = "Damaged record"
    impression: Impression = Impression.NOT_RECORDED  # as the clinician gave it before any result
    red_flags: int = 0
    # The rest follows from the model's result, so a reviewer who has yet to decide must not see it.
    referred: bool = False
    outcome: Outcome | None = None
    score: float | None = None


class Screening(BaseModel, frozen=True):
    """What an exam adds to the programme's figures."""

    month: str
    camp: str
    facts: ExamFacts


CATEGORY = PatientValue(Category)
SITE_SUMMARY = PatientValue(SiteSummary.model_validate_json, block=256)
SCREENING = PatientValue(lru_cache(4096)(Screening.model_validate_json), block=256)  # few of them differ
