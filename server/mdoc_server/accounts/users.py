"""Users: invitations, signing in and sessions. Nobody ever sets or sees another's password."""

import secrets
import time
import unicodedata

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from mdoc_server.accounts import passwords, second_factor, throttle
from mdoc_server.accounts.actors import Actor, Role, hashed
from mdoc_server.errors import Refused
from mdoc_server.storage.database import ACCOUNTS, AnyRow, ServerDatabase
from mdoc_server.storage.tables import clinics, invitations, phones, score_tokens, sessions, users

INVITATION_S = 3 * 24 * 3600
SESSION_S = 12 * 3600
IDLE_S = 3600


def invite(db: Connection, user_id: int | None) -> str:
    """Return a one-time token that sets a user's password or, with no user, sets up a clinic.

    It replaces any earlier one.
    """
    token = secrets.token_urlsafe(32)
    db.execute(delete(invitations).where(invitations.c.user_id == user_id))
    expires = time.time() + INVITATION_S
    db.execute(insert(invitations).values(token_hash=hashed(token), user_id=user_id, expires=expires))
    return token


def invitation(db: Connection, token: str) -> AnyRow:
    found = db.execute(
        select(invitations.c.id, invitations.c.user_id, users.c.name, users.c.role, users.c.clinic_id)
        .outerjoin_from(invitations, users)
        .where(invitations.c.token_hash == hashed(token), invitations.c.expires > time.time())
    ).first()
    if found is None:
        raise Refused(404, "This link has been used or has expired: ask your administrator for a new one.")
    return found


def accept(database: ServerDatabase, token: str, password: str, name: str = "", clinic: str = "") -> str:
    """Use an invitation, and return the new session's token."""
    with database.reading() as db:
        invitation(db, token)
    password_hash = passwords.hash_new(password)
    with database.writing(ACCOUNTS) as db:
        invited = invitation(db, token)
        db.execute(delete(invitations).where(invitations.c.id == invited.id))
        if invited.user_id is None:
            actor = Actor(_add_clinic(db, clinic), _user_name(name))
            user_id = add_user(db, actor, name, Role.ADMINISTRATOR)
        else:
            actor, user_id = Actor(invited.clinic_id, invited.name), invited.user_id
        return _set_password(db, actor, user_id, password_hash)


def add_user(db: Connection, actor: Actor, name: str, role: Role) -> int:
    name = _user_name(name)
    if not (2 <= len(name) <= 64 and name[0].isalnum() and all(map(_may_be_in_a_name, name))):
        raise Refused(422, "A user name has 2 to 64 letters, digits or any of . @ + - _ and no spaces.")
    if db.scalar(select(users.c.id).where(_named(name))):
        raise Refused(409, f"The user name {name} is taken: choose another.")
    actor.log(db, "added user", f"{name}, {role}")
    added = insert(users).values(clinic_id=actor.clinic_id, name=name, role=role.value)
    return int(db.execute(added.returning(users.c.id)).scalar_one())


def invite_new(db: Connection, actor: Actor, name: str, role: Role) -> str:
    """Add a user and return their link's token. Asked again before it is used, it returns a fresh one."""
    waiting = select(users.c.id).filter_by(
        clinic_id=actor.clinic_id, role=role.value, password_hash=None, disabled=False
    )
    if db.scalar(waiting.where(_named(name))):
        return reset(db, actor, name)
    return invite(db, add_user(db, actor, name, role))


def password_version(user: AnyRow) -> str:
    """Return a text that changes with the password, and reveals nothing about it."""
    return hashed(user.password_hash or "")[:12]


def reset(db: Connection, actor: Actor, name: str, version: str = "") -> str:
    """Remove a user's password, sessions and tokens, and return the token of a new link.

    With the `password_version` that the form showed, an old form cannot wipe a password chosen since.
    """
    user = _colleague(db, actor, name)
    if user.disabled:
        raise Refused(409, f"{user.name} is disabled: an administrator must enable them first, under Users.")
    if user.password_hash and version not in ("", password_version(user)):
        raise Refused(409, f"{user.name} has chosen a new password since, so nothing was done.")
    _remove_access(db, user)
    actor.log(db, "reset password" if user.password_hash else "made a new link", user.name)
    return invite(db, user.id)


def disable(db: Connection, actor: Actor, name: str) -> None:
    user = _colleague(db, actor, name)
    if not user.disabled:
        _remove_access(db, user)
        db.execute(update(users).filter_by(id=user.id).values(disabled=True))
        actor.log(db, "disabled user", user.name)


def enable(db: Connection, actor: Actor, name: str) -> str:
    """Let a disabled user back in, and return the token of the link that sets their password."""
    user = _colleague(db, actor, name)
    if user.password_hash:
        raise Refused(409, f"{user.name} is active already.")
    db.execute(update(users).filter_by(id=user.id).values(disabled=False))
    actor.log(db, "enabled user" if user.disabled else "made a new link", user.name)
    return invite(db, user.id)


def sign_in(database: ServerDatabase, name: str, password: str, address: str, code: str = "") -> str:
    """Return the token of a new session. `code` is the second factor's, for a user who has one."""
    user = authenticate(database, name, password, address, code)
    with database.writing(ACCOUNTS) as db:
        if db.scalar(select(users.c.password_hash).where(users.c.id == user.id)) != user.password_hash:
            raise Refused(401, "This account has just been changed: ask your administrator.")
        Actor(user.clinic_id, user.name).log(db, "signed in", address)
        return start_session(db, user.id)


def change_password(database: ServerDatabase, actor: Actor, old: str, new: str, address: str) -> str:
    """Set the password, end all of the user's sessions, and return a new session's token."""
    authenticate(database, actor.name, old, address)
    password_hash = passwords.hash_new(new)
    with database.writing(ACCOUNTS) as db:
        return _set_password(db, actor, actor.id, password_hash)


def start_session(db: Connection, user_id: int) -> str:
    token, now = secrets.token_urlsafe(32), time.time()
    db.execute(delete(sessions).where(sessions.c.started < now - SESSION_S))
    session = {"token_hash": hashed(token), "csrf": secrets.token_urlsafe(32), "started": now, "seen": now}
    db.execute(insert(sessions).values(user_id=user_id, **session))
    return token


def sign_out(database: ServerDatabase, actor: Actor) -> None:
    with database.writing(ACCOUNTS) as db:
        db.execute(delete(sessions).where(sessions.c.user_id == actor.id, sessions.c.csrf == actor.csrf))
        actor.log(db, "signed out")


def signed_in(database: ServerDatabase, token: str) -> Actor | None:
    now, this = time.time(), sessions.c.token_hash == hashed(token)
    with database.reading() as db:
        found = db.execute(
            select(users, clinics.c.name.label("clinic"), clinics.c.needs_second_factor)
            .add_columns(sessions.c.csrf, sessions.c.seen)
            .select_from(sessions.join(users).join(clinics))
            .where(this, sessions.c.started > now - SESSION_S, sessions.c.seen > now - IDLE_S)
        ).first()
    if found is None:
        return None
    if found.seen < now - 60:
        with database.writing(ACCOUNTS) as db:
            db.execute(update(sessions).where(this).values(seen=now))
    lacking = found.needs_second_factor and not found.totp_secret
    return Actor(found.clinic_id, found.name, found.id, Role(found.role), found.clinic, found.csrf, lacking)


def authenticate(
    database: ServerDatabase, name: str, password: str, address: str, code: str | None = None
) -> AnyRow:
    """Return the user whose password this is. With a `code`, their second factor is checked too."""
    with database.reading() as db:
        user = db.execute(select(users).where(_named(name))).first()
    # Guesses are counted against one password, so a new password lifts the lock-out.
    guessed = f"user {_user_name(name)} {user.password_hash if user else None}"
    # The tight limit is for one address, so that a stranger's few guesses do not lock the user out.
    limits = {f"{guessed} at {address}": 5, f"address {address}": 30, guessed: 50}
    counted = throttle.count_attempt(database, limits)
    right = passwords.matches(user.password_hash if user else None, password)
    with database.writing(ACCOUNTS) as db:
        if user and right and (code is None or second_factor.passes(db, user, code)):
            throttle.forgive(db, counted)
            return user
        if user:
            Actor(user.clinic_id, user.name).log(
                db, f"gave a wrong {'code' if right else 'password'}", address
            )
    if right:
        raise Refused(401, "Give the code that your authenticator app shows now. Each code works once.")
    raise Refused(401, "The user name or the password is wrong.")


def _colleague(db: Connection, actor: Actor, name: str) -> AnyRow:
    user = db.execute(select(users).where(_named(name), users.c.clinic_id == actor.clinic_id)).first()
    if user is None:
        raise Refused(404, f"This clinic has no user {name}: check the name.")
    if user.id == actor.id:
        raise Refused(409, "That would lock you out: change your own password under Account.")
    return user


def _remove_access(db: Connection, user: AnyRow) -> None:
    """End a user's password, second factor, sessions, links, scoring tokens and unused pairing codes."""
    db.execute(update(users).filter_by(id=user.id).values(password_hash=None, totp_secret=None))
    for table in (sessions, invitations, score_tokens):
        db.execute(delete(table).filter_by(user_id=user.id))
    db.execute(update(phones).filter_by(made_by=user.name).values(code_hash=None))


def _set_password(db: Connection, actor: Actor, user_id: int, password_hash: str) -> str:
    db.execute(update(users).where(users.c.id == user_id).values(password_hash=password_hash))
    db.execute(delete(sessions).where(sessions.c.user_id == user_id))
    actor.log(db, "set password")
    return start_session(db, user_id)


def _add_clinic(db: Connection, name: str) -> int:
    if not name:
        raise Refused(422, "Give the clinic's name.")
    if name.casefold() in (known.casefold() for known in db.scalars(select(clinics.c.name))):
        raise Refused(409, f"This server has a clinic named {name} already: choose another name.")
    return int(db.execute(insert(clinics).values(name=name).returning(clinics.c.id)).scalar_one())


def _user_name(typed: str) -> str:
    return unicodedata.normalize("NFC", typed.strip().lower())


def _named(typed: str) -> ColumnElement[bool]:
    return users.c.name.in_({_user_name(typed), typed.strip().lower()})  # format 1 did not normalise


def _may_be_in_a_name(character: str) -> bool:
    """Letters, digits and vowel signs of any script, and the joiners that Sinhala and Persian spell with."""
    return unicodedata.category(character)[0] in "LMN" or character in "._@+-\u200c\u200d"
