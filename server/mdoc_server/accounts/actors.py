"""Who is asking, and the audit log of what they did."""

import hashlib
import re
import time
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select

from mdoc.errors import MdocError
from mdoc.records.terms import Term
from mdoc_server.storage.encrypted import OfPatient
from mdoc_server.storage.tables import audit, clinics

COMMAND_LINE = "command line"  # in the audit log; no user's name has a space
_STUDY_CODE = re.compile(r"\b[0-9A-Z]{4}(-[0-9A-Z]{4}){2}\b")


class Role(Term):
    ADMINISTRATOR = "administrator"
    CLINICIAN = "clinician"
    REVIEWER = "reviewer"
    RESEARCHER = "researcher"


@dataclass(frozen=True)
class Actor:
    """A user, a phone or the command line, acting for one clinic."""

    clinic_id: int
    name: str
    id: int = 0  # of the user or the phone
    role: Role | None = None  # a user's
    clinic: str = ""
    csrf: str = ""
    lacks_second_factor: bool = False  # the clinic requires one, and this user has yet to set it up

    def log(self, db: Connection, action: str, subject: str = "", detail: str = "") -> None:
        """Add an entry to the audit log. Call it in the transaction of the change that it records.

        A study code in `subject` files the entry under that patient. Put whatever is clinical in
        `detail`, which needs such a code, and is unreadable once the patient is deleted.
        """
        code = found[0] if (found := _STUDY_CODE.search(subject)) else None
        entry = {"clinic_id": self.clinic_id, "actor": self.name, "action": action, "subject": subject}
        clinical = OfPatient(self.clinic_id, code, detail) if code and detail else None
        db.execute(_LOG, {"at": time.time(), "study_code": code, "detail": clinical, **entry})


_LOG = insert(audit)


def command_line(db: Connection, clinic: str | None) -> Actor:
    """Return the actor for a command, in the clinic of that name or else in the only clinic."""
    known = db.execute(select(clinics.c.id, clinics.c.name).order_by(clinics.c.id)).all()
    if not known:
        raise MdocError("this server has no clinic yet: check --data, or open the link from mdoc server run")
    found = [row for row in known if clinic is None or row.name.casefold() == clinic.strip().casefold()]
    if len(found) != 1:
        raise MdocError(f"name the clinic with --clinic: one of {', '.join(row.name for row in known)}")
    return Actor(found[0].id, COMMAND_LINE)


def hashed(token: str) -> str:
    """Return a token's SHA-256. Only that is stored, so a copy of the database lets nobody in."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
