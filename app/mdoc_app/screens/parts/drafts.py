"""Taking the user back, after a lock or a kill, to where they were and to what they had typed."""

from contextlib import suppress
from functools import partial

from mdoc.errors import MdocError
from mdoc.records.schema import Patient
from mdoc_app.exam.places import MouthPlace
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.shell import Shell
from mdoc_app.storage.clinic import Clinic
from mdoc_app.storage.drafts import Bookmark, Draft
from mdoc_app.ui.controls import Callback
from mdoc_app.ui.inputs.entries import read_entries, refill


def save_draft(shell: Shell) -> None:
    """Store what is unsaved on the screen, before the app locks or Android has a chance to kill it."""
    if clinic := shell.clinic:
        bookmark, decision = shell.page.bookmark, clinic.draft_decision
        under_way = bookmark.record_id if bookmark else clinic.preferences.open_exam
        # The summary refills itself from the decision, after checking that the advice still holds.
        entries = read_entries(shell.widgets) if bookmark and bookmark.page != "summary" else {}
        draft = Draft(bookmark, entries, decision if decision and decision.exam_id == under_way else None)
        shell.run(partial(clinic.keep_draft, draft if bookmark or draft.decision else None), busy=None)


def forget_draft(shell: Shell) -> None:
    if clinic := shell.clinic:
        shell.run(partial(clinic.keep_draft, None), busy=None)


def resume(shell: Shell, then: Callback) -> None:
    """Open the page of the draft, or else the exam that was under way, or else Today."""
    clinic = shell.open
    bookmark, entries, clinic.draft_decision = clinic.preferences.draft or (None, {}, None)

    def load() -> PatientVisit | Patient | None:
        clinic.keep_draft(None)
        return _record(clinic, bookmark) if bookmark else PatientVisit.interrupted(clinic)

    def show(record: PatientVisit | Patient | None) -> None:
        if isinstance(record, PatientVisit):
            _open_exam_page(shell, record, bookmark)
        elif record:
            shell.go.edit_patient(record)
        elif bookmark == Bookmark("patient", ""):
            shell.go.new_patient()
        else:
            shell.go.today()
        if bookmark and shell.page.bookmark:
            shell.page.before_refill(bookmark)
            refill(entries, lambda: shell.widgets)
        if isinstance(record, PatientVisit):
            shell.page.on_return()
        then()

    shell.run(load, show)


def _record(clinic: Clinic, bookmark: Bookmark) -> PatientVisit | Patient | None:
    with suppress(MdocError):  # the record is damaged
        if bookmark.page == "patient":
            return clinic.store.patient(bookmark.record_id) if bookmark.record_id else None
        return PatientVisit.resume(clinic, bookmark.record_id)
    return None


def _open_exam_page(shell: Shell, visit: PatientVisit, bookmark: Bookmark | None) -> None:
    go, sites = shell.go, {site.id: site for site in visit.exam.sites}
    match bookmark:
        case Bookmark("open_lesions"):
            go.open_lesions(visit, partial(go.symptoms, visit))
        case Bookmark("site", site=key):
            go.site(visit, MouthPlace.from_key(key))
        case Bookmark("edit_site", site=site_id) if site_id in sites:
            go.edit_site(visit, sites[site_id], partial(go.conclusion, visit))
        case Bookmark("summary"):
            go.summary(visit)
        case Bookmark("referral"):
            go.referral(visit)
        case Bookmark("referral_details"):
            go.referral_details(visit)
        case _:
            (go.record if visit.exam.decision else go.mouth)(visit)
