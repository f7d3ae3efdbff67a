"""The first half of a round: take in what the server holds of each patient who has changed there."""

from itertools import takewhile

from mdoc.errors import MdocError
from mdoc.language import N_, tr
from mdoc.records.schema import Patient, Review, Site, new_id
from mdoc.records.store import Store
from mdoc.records.terms import Answer
from mdoc.sync.wire import Delivery, Holding
from mdoc_app.sync.orphans import OrphanAlerts
from mdoc_app.sync.remote import Remote
from mdoc_app.sync.state import Link, OnServer, PatientSync, SyncState

_WITHDRAWN = {
    "review": N_("Patient {code} withdrew consent to review elsewhere, so it was set to No on this device."),
    "research": N_(
        "Patient {code} withdrew consent to research elsewhere, so it was set to No on this device."
    ),
}


def receive(store: Store, remote: Remote, link: Link, orphans: OrphanAlerts) -> frozenset[str]:
    """File decisions and withdrawals, and return the ids of the exams that are damaged on the server."""
    state = SyncState(store)
    while True:
        inbox = remote.inbox(link.bookmark)
        if inbox.from_start:
            link.comparison, link.looked_at = new_id(), 0
        deleted = {code for _, code in store.sync.deletions()}
        unfiled = []
        for holding in inbox.patients:
            found = {code: store.sync.patient_with_code(code) for code in holding.study_codes}
            patients = {patient.id: patient for patient in found.values() if patient}
            for patient in patients.values():
                _add_withdrawals(store, link, patient, holding)
            link.due.update(patients)
            for code in deleted.intersection(found).union(code for code in found if found[code]):
                known = state.known(code) or PatientSync()
                known.held = _held(link, holding)
                state.save_known(code, known)
            for delivery in holding.reviews:
                if not (patients and _file(store, delivery)):
                    unfiled.append(delivery.replace(yours=delivery.yours or bool(patients)))
        orphans.receive(unfiled)
        link.bookmark, link.offer = inbox.bookmark, inbox.offer
        state.save_link(link)
        if not inbox.more:
            return inbox.damaged


def _held(link: Link, holding: Holding) -> OnServer:
    return OnServer(
        comparison=link.comparison,
        digests=holding.exams,
        withdrawal_ids={each.id for each in holding.withdrawals},
        open_alerts={each.id for each in holding.reviews if each.alerts and not each.acknowledged},
    )


def _add_withdrawals(store: Store, link: Link, patient: Patient, holding: Holding) -> None:
    """Add the withdrawals that are new to this phone. One that is in force sets the consent to No."""
    for each in holding.withdrawals:
        if each not in patient.withdrawals:
            in_force = each.scope in holding.withdrawn
            if in_force and getattr(patient.consent, each.scope) is Answer.YES:
                notice = tr(_WITHDRAWN[each.scope], code=patient.study_code)
                link.notices[f"{patient.study_code} {each.scope}"] = notice
                SyncState(store).save_link(link)
            store.sync.add_withdrawal(patient.id, each, in_force)


def _file(store: Store, delivery: Delivery) -> bool:
    """Put a decision into its exam, and return whether this phone has that exam and site."""
    review = delivery.review
    try:
        site = store.exam(review.exam_id).site(review.site_id)
    except MdocError:
        return False
    if site.review and _is_same_without_id(site.review, review) and not site.alert:
        review = review.replace(acknowledged=True)
    if site.alert and _has_unread_before(site, review):
        review = review.replace(acknowledged=False)  # or it would close the alert of the unread one
    store.sync.add_review(review)
    return True


def _has_unread_before(site: Site, review: Review) -> bool:
    """Return whether the site has an earlier, unread review that `review` does not replace."""
    earlier = takewhile(lambda each: each.id != review.id, site.reviews)
    return any(not each.acknowledged and each.id not in ("", *review.replaces) for each in earlier)


def _is_same_without_id(stored: Review, review: Review) -> bool:
    """Return whether `review` is the upgraded server's copy of a format-1 review, which had no id."""
    return not (stored.id or review.replaces) and (stored.category, stored.note) == (
        review.category,
        review.note,
    )
