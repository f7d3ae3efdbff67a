"""The administrator's pages: users, the clinic's settings and withdrawals."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from sqlalchemy import func, select

from mdoc_server.accounts import recovery, second_factor, users
from mdoc_server.accounts.actors import Role
from mdoc_server.errors import Refused
from mdoc_server.review import advice, decisions
from mdoc_server.storage import tables
from mdoc_server.storage.database import ACCOUNTS
from mdoc_server.storage.tables import clinics, exams, withdrawals
from mdoc_server.sync import consent, merges
from mdoc_server.web.pages import Before, LineField, LineQuery, ThisCall, WebCall, as_study_code

router = APIRouter(tags=["administration"])


@router.get("/users")
def list_users(call: ThisCall) -> Response:
    clinic_id = call.actor.clinic_id
    with call.database.reading() as db:
        rows = db.execute(select(tables.users).filter_by(clinic_id=clinic_id).order_by("name")).all()
        clinic = db.execute(select(clinics).filter_by(id=clinic_id)).one()
    return call.page("users", users=rows, clinic=clinic, version_of=users.password_version)


@router.post("/users", status_code=303)
def add_user(call: ThisCall, name: LineField, role: Annotated[Role, Form()]) -> Response:
    """The next page shows the new user's one-time link."""
    with call.database.writing(ACCOUNTS) as db:
        return _link_made(call, name, users.invite_new(db, call.actor, name, role))


@router.post("/users/reset", status_code=303)
def reset_user(
    call: ThisCall, name: LineField, disable: Annotated[bool, Form()] = False, version: LineField = ""
) -> Response:
    """End a user's password and sessions. Unless `disable`, the next page shows a link to set a new one."""
    with call.database.writing(ACCOUNTS) as db:
        if not disable:
            return _link_made(call, name, users.reset(db, call.actor, name, version))
        users.disable(db, call.actor, name)
    return call.done("/users", f"{name} is disabled.")


@router.post("/users/enable", status_code=303)
def enable_user(call: ThisCall, name: LineField) -> Response:
    with call.database.writing(ACCOUNTS) as db:
        return _link_made(call, name, users.enable(db, call.actor, name))


@router.post("/users/readers", status_code=303)
def set_readers(call: ThisCall, readers: Annotated[int, Form(ge=1, le=2)]) -> Response:
    with call.writing() as db:
        decisions.set_readers(db, call.actor, readers)
    return call.done("/users", f"The second reader is {'on' if readers == 2 else 'off'}.")


@router.post("/users/second-factor", status_code=303)
def require_second_factor(call: ThisCall, required: Annotated[bool, Form()]) -> Response:
    with call.writing() as db:
        second_factor.require(db, call.actor, required)
    return call.done("/users", f"A second factor is now {'required' if required else 'optional'}.")


@router.post("/users/recovery-code-kept", status_code=303)
def keep_recovery_code(call: ThisCall) -> Response:
    """The overview shows the code until an administrator says that they have kept it."""
    with call.writing() as db:
        if recovery.code_to_keep(call.server, db, call.actor.clinic_id):
            recovery.mark_kept(db)
            call.actor.log(db, "kept the recovery code")
    return call.done("/overview", "The recovery code will not be shown here again.")


@router.get("/consent")
def list_withdrawals(call: ThisCall, before: Before = 0, study_code: LineQuery = "") -> Response:
    """With a `study_code`, it asks whether to delete that patient."""
    clinic_id, code = call.actor.clinic_id, as_study_code(study_code)
    call.log("viewed withdrawals")
    rows, older = call.latest(consent.listed(clinic_id), withdrawals.c.id, before)
    with call.database.reading() as db:
        code = merges.codes_of(db, clinic_id, code)[0]
        listed = [(row, consent.exports_holding(db, clinic_id, row.study_code)) for row in rows]
        held = db.scalar(
            select(func.count()).select_from(exams).filter_by(clinic_id=clinic_id, study_code=code)
        )
        known = held or db.scalar(select(withdrawals.c.id).filter_by(clinic_id=clinic_id, study_code=code))
        alerts = (
            [each for each in advice.open_alerts(db, clinic_id) if each.study_code == code] if held else []
        )
    unknown = Refused(404, f"This clinic has no patient {code}: check the study code.")
    return call.page(
        "consent",
        unknown if code and not known else None,
        withdrawals=listed,
        older=older,
        study_code=study_code,
        to_delete=code if known else "",
        exams=held,
        alerts=alerts,
    )


@router.post("/consent", status_code=303)
def delete_patient(call: ThisCall, study_code: LineField) -> Response:
    """For a patient who withdraws when their phone is lost. No phone can send them again."""
    consent.withdraw_for_good(call.server, call.actor, code := as_study_code(study_code))
    return call.done("/consent", f"The exams of {code} are deleted.")


def _link_made(call: WebCall, name: str, token: str) -> Response:
    text = f"Give this link to {name}, who chooses a password there. It works once, for 3 days."
    return call.done("/users", text, secret=f"{call.server_url}/setup?token={token}")
