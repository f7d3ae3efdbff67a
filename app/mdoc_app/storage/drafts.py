"""What was typed or chosen but not yet saved. It waits in the encrypted store while the app is locked."""

from typing import Literal, NamedTuple

from mdoc.records.terms import Action


class Bookmark(NamedTuple):
    """A page that can be opened again."""

    page: Literal["patient", "open_lesions", "site", "edit_site", "summary", "referral", "referral_details"]
    record_id: str  # of the exam; on the patient's form, of the patient, and empty for a new one
    site: str = ""  # a place's key, or on "edit_site" a site's id
    impression: str = ""  # the lesion whose details are being typed


class DraftDecision(NamedTuple):
    """What was chosen and typed on an exam's summary, and has yet to be confirmed."""

    exam_id: str
    action: Action | None
    reason: str
    to: str
    advised_because: tuple[str, ...]  # if these reasons change, the action must be chosen again


class Draft(NamedTuple):
    bookmark: Bookmark | None
    entries: dict[str, str]  # what each control of that page held
    decision: DraftDecision | None
