"""Pairing a phone by a short-lived code, knowing it by its token, and revoking it."""

import secrets
import time

from sqlalchemy import Connection, bindparam, case, delete, insert, select, update

from mdoc.records.schema import bare_code, random_code
from mdoc.sync.wire import Pairing
from mdoc_server.accounts import throttle
from mdoc_server.accounts.actors import Actor, hashed
from mdoc_server.errors import Refused
from mdoc_server.review import advice
from mdoc_server.storage.database import ACCOUNTS, ServerDatabase
from mdoc_server.storage.tables import clinics, phones

NOT_PAIRED = "This phone is not paired, or has been revoked: pair it again."
CODE_S = 10 * 60
EXAMS_A_MINUTE = 600

# Statements that run for every upload are built once: building one costs more than running it.
_BY_TOKEN = select(phones.c.clinic_id, phones.c.name, phones.c.id).where(
    phones.c.token_hash == bindparam("token")
)
# The row of the phone whose id is given, unless it is revoked.
STILL_PAIRED = select(phones.c.id).where(phones.c.id == bindparam("phone"), phones.c.token_hash.is_not(None))
_COUNT = (
    update(phones)
    .where(phones.c.id == bindparam("phone"))
    .values(
        sent_in_minute=case((phones.c.minute == bindparam("now"), phones.c.sent_in_minute + 1), else_=1),
        minute=bindparam("now"),
    )
    .returning(phones.c.sent_in_minute)
)


def new_code(db: Connection, actor: Actor, name: str) -> str:
    """Make a pairing code. It takes the place of any unused one for a phone of that name."""
    if not name:
        raise Refused(422, "Give the phone a name, such as the room that it is in.")
    code, phone = random_code(2), {"clinic_id": actor.clinic_id, "name": name}
    db.execute(delete(phones).filter_by(**phone).where(phones.c.code_hash.is_not(None)))
    made = {"created": time.time(), "made_by": actor.name, "code_hash": hashed(bare_code(code))}
    db.execute(insert(phones).values(phone | made))
    actor.log(db, "made a pairing code", name)
    return code


def pair(database: ServerDatabase, code: str, address: str) -> Pairing:
    counted = throttle.count_attempt(database, {f"pairing at {address}": 10})
    token, now = secrets.token_urlsafe(32), time.time()
    with database.writing(ACCOUNTS) as db:
        phone = db.execute(
            update(phones)
            .where(phones.c.code_hash == hashed(bare_code(code)), phones.c.created > now - CODE_S)
            .values(code_hash=None, token_hash=hashed(token), seen=now)
            .returning(phones.c.clinic_id, phones.c.name)
        ).first()
        if phone is None:
            raise Refused(
                403, "The code is wrong, used or expired: make a new one on the server's Phones page."
            )
        throttle.forgive(db, counted)
        Actor(phone.clinic_id, f"phone {phone.name}").log(db, "paired", address)
        clinic = db.execute(select(clinics.c.name).where(clinics.c.id == phone.clinic_id)).scalar_one()
    return Pairing(token=token, clinic=clinic)


def paired(database: ServerDatabase, token: str) -> Actor | None:
    """Return the phone that has this token, unless it is revoked."""
    if found := database.look_up(_BY_TOKEN, token=hashed(token)):
        clinic_id, name, phone_id = found
        return Actor(clinic_id, f"phone {name}", phone_id)
    return None


def revoke(db: Connection, actor: Actor, phone_id: int) -> None:
    phone = db.execute(select(phones).filter_by(id=phone_id, clinic_id=actor.clinic_id)).first()
    if phone is None:
        raise Refused(404, "This clinic has no such phone.")
    if phone.code_hash or phone.token_hash:  # or it is revoked already, and its alerts would be repeated
        db.execute(update(phones).filter_by(id=phone_id).values(code_hash=None, token_hash=None))
        advice.pass_alerts_on(db, phone_id)
        actor.log(db, "revoked phone", phone.name)


def count_exam(db: Connection, phone: Actor) -> None:
    """Refuse a phone that sends too many exams. That limits pictures too: only an exam's are kept."""
    minute, second = divmod(int(time.time()), 60)
    if db.execute(_COUNT, {"phone": phone.id, "now": minute}).scalar_one() > EXAMS_A_MINUTE:
        raise Refused(
            429, f"A phone may send {EXAMS_A_MINUTE} exams a minute: the rest will follow.", 60 - second
        )
