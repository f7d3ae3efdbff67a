"""Setting up an account, signing in and out, and a user's own password and second factor."""

from typing import Annotated

import segno
from fastapi import APIRouter, Form, Query, Response
from sqlalchemy import select

from mdoc.records.schema import Line
from mdoc_server.accounts import second_factor, users
from mdoc_server.errors import Refused
from mdoc_server.storage import tables
from mdoc_server.storage.database import ACCOUNTS
from mdoc_server.web.pages import COOKIE, LineField, PasswordField, ThisCall, WebCall, redirect

router = APIRouter(tags=["accounts"])

_OWN_PAGE = r"^(/[a-z0-9-]+){0,4}/?$"  # never another site's
_SECRET = "^[A-Z2-7]{32}$"


@router.get("/login")
async def sign_in_form(call: ThisCall, back: Annotated[str, Query(pattern=_OWN_PAGE)] = "") -> Response:
    return call.page("login", name="", back=back)


@router.post("/login", status_code=303)
def sign_in(
    call: ThisCall,
    username: LineField,
    password: PasswordField,
    code: LineField = "",
    back: Annotated[str, Form(pattern=_OWN_PAGE)] = "",
) -> Response:
    """`code` is the second factor's. `back` is the page of a form that came after its session had ended."""
    try:
        token = users.sign_in(call.database, username, password, call.address, code)
    except Refused as error:
        return call.page("login", error, name=username, back=back)
    answer = call.done(back, "Nothing was saved yet: check the form, and send it again.", unsaved=True)
    return call.signed_in(answer if back else redirect("/"), token)


@router.get("/setup")
def setup_form(call: ThisCall, token: Annotated[Line, Query()] = "") -> Response:
    """The page behind a one-time link."""
    return _setup_page(call, token)


@router.post("/setup", status_code=303)
def setup(
    call: ThisCall,
    token: LineField,
    password: PasswordField,
    username: LineField = "",
    clinic: LineField = "",
) -> Response:
    try:
        session = users.accept(call.database, token, password, username, clinic)
    except Refused as error:
        return _setup_page(call, token, error, username, clinic)
    return call.signed_in(call.done("/", "Your account is ready."), session)


@router.get("/account")
def account(call: ThisCall) -> Response:
    with call.database.reading() as db:
        has_one = db.scalar(select(tables.users.c.totp_secret.is_not(None)).filter_by(id=call.actor.id))
    return call.page("account", has_second_factor=has_one)


@router.post("/account/password", status_code=303)
def change_password(call: ThisCall, old: PasswordField, password: PasswordField) -> Response:
    session = users.change_password(call.database, call.actor, old, password, call.address)
    return call.signed_in(call.done("/account", "Your password is changed."), session)


@router.get("/account/second-factor")
def second_factor_form(call: ThisCall) -> Response:
    """The secret is stored only once a code shows that the user's app holds it."""
    secret = str(call.typed.get("secret") or second_factor.new_secret())[:32]
    qr = segno.make(second_factor.address_for_app(call.actor, secret)).svg_data_uri(scale=5, light="white")
    return call.page("second_factor", secret=secret, qr=qr)


@router.post("/account/second-factor/on", status_code=303)
def add_second_factor(
    call: ThisCall, secret: Annotated[str, Form(pattern=_SECRET)], code: LineField, password: PasswordField
) -> Response:
    users.authenticate(call.database, call.actor.name, password, call.address)
    with call.database.writing(ACCOUNTS) as db:
        second_factor.switch_on(db, call.actor, secret, code)
    return call.done("/account", "From now on, signing in takes a code from your app too.")


@router.post("/account/remove-second-factor", status_code=303)
def remove_second_factor(call: ThisCall, password: PasswordField, code: LineField) -> Response:
    users.authenticate(call.database, call.actor.name, password, call.address, code)
    with call.database.writing(ACCOUNTS) as db:
        second_factor.switch_off(db, call.actor)
    return call.done("/account", "Your second factor is removed.")


@router.post("/account/logout", status_code=303)
def sign_out(call: ThisCall) -> Response:
    users.sign_out(call.database, call.actor)
    answer = call.done("/login", "You are signed out.")
    answer.delete_cookie(COOKIE)
    return answer


def _setup_page(
    call: WebCall, token: str, error: Refused | None = None, name: str = "", clinic: str = ""
) -> Response:
    with call.database.reading() as db:
        invited = users.invitation(db, token)
    return call.page("setup", error, invited=invited, token=token, name=name, clinic=clinic)
