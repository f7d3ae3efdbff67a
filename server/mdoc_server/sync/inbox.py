"""What a phone is told in each round: all that the server holds of each patient who has changed."""

import time
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, select, update

from mdoc.records.schema import Withdrawal
from mdoc.sync.wire import Holding, Inbox, Offer
from mdoc_server.accounts.actors import Actor
from mdoc_server.review import advice, journal
from mdoc_server.server import Server
from mdoc_server.storage.tables import exams, phones, withdrawals
from mdoc_server.sync import consent, merges


def read(server: Server, phone: Actor, bookmark: str, offer: Offer | None) -> Inbox:
    """Return the patients who have changed since `bookmark`. Reading them closes no alert."""
    with server.database.writing(phone.clinic_id) as db:
        db.execute(update(phones).filter_by(id=phone.id).values(seen=time.time()))
        page = journal.read(db, phone.clinic_id, bookmark)
        return Inbox(
            bookmark=page.bookmark,
            from_start=page.from_start,
            more=page.more,
            patients=_holdings(db, phone, page.study_codes) if page.study_codes else (),
            damaged=frozenset(server.exams_to_resend(phone.clinic_id)),
            offer=offer,
        )


def _holdings(db: Connection, phone: Actor, study_codes: Sequence[str]) -> tuple[Holding, ...]:
    patients = merges.patients(db, phone.clinic_id, study_codes)
    in_use = {code: codes[0] for codes in patients for code in codes}
    digests: dict[str, dict[str, str]] = defaultdict(dict)
    held = select(exams.c.study_code, exams.c.uid, exams.c.digest).filter_by(clinic_id=phone.clinic_id)
    for code, uid, digest in db.execute(held.where(exams.c.study_code.in_(in_use))):
        digests[code][uid] = digest
    known, withdrawn = defaultdict(list), defaultdict(set)
    recorded = select(withdrawals, consent.IN_FORCE).filter_by(clinic_id=phone.clinic_id)
    for row in db.execute(recorded.where(withdrawals.c.study_code.in_(in_use))):
        known[in_use[row.study_code]].append(Withdrawal(id=row.uid, scope=row.scope))
        if row.in_force:
            withdrawn[in_use[row.study_code]].add(row.scope)
    reviews = defaultdict(list)
    for delivery in advice.deliveries(db, phone, in_use):
        reviews[delivery.study_code].append(delivery)
    return tuple(
        Holding(
            study_codes=codes,
            exams=digests[codes[0]],
            withdrawals=tuple(known[codes[0]]),
            withdrawn=frozenset(withdrawn[codes[0]]),
            reviews=tuple(reviews[codes[0]]),
        )
        for codes in patients
    )
