"""The optional second factor: time-based codes (TOTP, RFC 6238) from an authenticator app."""

import time

import pyotp
from sqlalchemy import Connection, func, select, update

from mdoc_server.accounts.actors import Actor
from mdoc_server.errors import Refused
from mdoc_server.storage.database import AnyRow
from mdoc_server.storage.tables import clinics, users

_STEP_S = 30


def new_secret() -> str:
    return pyotp.random_base32()


def address_for_app(actor: Actor, secret: str) -> str:
    """Return the otpauth:// address that an authenticator app reads from a QR code."""
    return pyotp.TOTP(secret).provisioning_uri(actor.name, issuer_name="mDOC")


def switch_on(db: Connection, actor: Actor, secret: str, code: str) -> None:
    """Store the secret, if `code` proves that the user's app has it. It never replaces another secret."""
    if stored := db.scalar(select(users.c.totp_secret).filter_by(id=actor.id)):
        if stored == secret:
            return
        raise Refused(409, "You have a second factor already: remove it first, under Account.")
    if (step := _step_of(secret, code)) is None:
        raise Refused(422, "That is not the code that the app should show now: check the phone's clock.")
    db.execute(update(users).filter_by(id=actor.id).values(totp_secret=secret, totp_step=step))
    actor.log(db, "set up a second factor")


def switch_off(db: Connection, actor: Actor) -> None:
    has_one = update(users).filter_by(id=actor.id).where(users.c.totp_secret.is_not(None))
    if db.execute(has_one.values(totp_secret=None)).rowcount:
        actor.log(db, "removed their second factor")


def require(db: Connection, actor: Actor, required: bool) -> None:
    """Set whether every user of the clinic must have one."""
    other = update(clinics).filter_by(id=actor.clinic_id, needs_second_factor=not required)
    if db.execute(other.values(needs_second_factor=required)).rowcount:
        actor.log(db, "required a second factor" if required else "made the second factor optional")


def passes(db: Connection, user: AnyRow, code: str) -> bool:
    """Return whether the code is right, or none is needed. A code that passes is used up."""
    if not user.totp_secret:
        return True
    if (step := _step_of(user.totp_secret, code)) is None:
        return False
    unused = update(users).filter_by(id=user.id).where(func.coalesce(users.c.totp_step, 0) < step)
    return bool(db.execute(unused.values(totp_step=step)).rowcount)


def _step_of(secret: str, code: str) -> int | None:
    """Return the half minute that the code is for. One either side of now allows for a phone's clock."""
    now, codes, typed = int(time.time() // _STEP_S), pyotp.HOTP(secret), "".join(code.split())
    return next((step for step in (now + 1, now, now - 1) if codes.verify(typed, counter=step)), None)
