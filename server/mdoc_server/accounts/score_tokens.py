"""The tokens with which practice software calls /api/score, in a user's name."""

import secrets
import time

from sqlalchemy import Connection, bindparam, delete, insert, select

from mdoc_server.accounts.actors import Actor, Role, hashed
from mdoc_server.errors import Refused
from mdoc_server.storage.database import AnyRow, ServerDatabase
from mdoc_server.storage.tables import score_tokens, users

_OWNER = (
    select(*users.c["clinic_id", "name", "id", "role"])
    .join_from(score_tokens, users)
    .where(score_tokens.c.token_hash == bindparam("token"))
)
_REPEAT_S = 60  # a repeat of the form within this time replaces its token


def new_token(db: Connection, actor: Actor, name: str) -> str:
    if not name:
        raise Refused(422, "Give the token a name, such as that of the software that will use it.")
    same = {"user_id": actor.id, "name": name}
    db.execute(delete(score_tokens).filter_by(**same).where(score_tokens.c.created > time.time() - _REPEAT_S))
    if db.scalar(select(score_tokens.c.id).filter_by(**same)):
        raise Refused(409, f"You have a token named {name}: revoke it, or choose another name.")
    token = secrets.token_urlsafe(32)
    db.execute(insert(score_tokens).values(token_hash=hashed(token), created=time.time(), **same))
    actor.log(db, "made a scoring token", name)
    return token


def tokens_of(db: Connection, actor: Actor) -> list[AnyRow]:
    return list(db.execute(select(score_tokens).filter_by(user_id=actor.id).order_by("name")))


def revoke(db: Connection, actor: Actor, token_id: int) -> None:
    theirs = delete(score_tokens).filter_by(id=token_id, user_id=actor.id)
    if name := db.scalar(theirs.returning(score_tokens.c.name)):
        actor.log(db, "revoked a scoring token", name)


def owner(database: ServerDatabase, token: str) -> Actor | None:
    with database.reading() as db:
        found = db.execute(_OWNER, {"token": hashed(token)}).first()
    return Actor(found.clinic_id, found.name, found.id, Role(found.role)) if found else None
