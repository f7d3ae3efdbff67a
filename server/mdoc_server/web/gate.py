"""Access control, which every request passes before its body is read. An unlisted path is closed."""

import asyncio
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from sqlalchemy.exc import OperationalError
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mdoc.sync import wire
from mdoc_server.accounts import score_tokens, users
from mdoc_server.accounts.actors import Actor, Role
from mdoc_server.errors import Refused
from mdoc_server.server import Server
from mdoc_server.sync import phones
from mdoc_server.web.pages import COOKIE, redirect
from mdoc_server.web.refusals import explain, from_a_browser, to_sign_in

KB, MB = 2**10, 2**20
# An upload stays in memory. By default, one over 1 MB would lie unencrypted in a temporary file.
MultiPartParser.spool_max_size = wire.MAX_MODEL_BYTES


@dataclass(frozen=True)
class Area:
    """Who may call a group of paths, and how large a body they may send."""

    roles: tuple[Role, ...] = ()
    max_bytes: int = 16 * KB
    open: bool = False
    for_phones: bool = False
    for_software: bool = False  # by a scoring token
    mounted: bool = False  # another application, which draws its own forms


# By the whole path or else by its first part.
AREAS = {
    **dict.fromkeys(("health", "openapi.json", "static", "login", "pair", "setup"), Area(open=True)),
    **dict.fromkeys(("", "account"), Area(tuple(Role))),
    **dict.fromkeys(("users", "audit", "consent"), Area((Role.ADMINISTRATOR,))),
    "api": Area(for_phones=True, max_bytes=wire.MAX_PICTURE_BYTES),
    "review": Area((Role.REVIEWER,), 4 * MB),
    **dict.fromkeys(("overview", "programme"), Area((Role.ADMINISTRATOR, Role.CLINICIAN, Role.RESEARCHER))),
    "score": Area((Role.CLINICIAN, Role.RESEARCHER), 40 * MB),
    "api/score": Area(for_software=True, max_bytes=40 * MB),
    "exams": Area((Role.CLINICIAN,)),
    **dict.fromkeys(("phones", "alerts"), Area((Role.ADMINISTRATOR, Role.CLINICIAN))),
    "datasets": Area((Role.ADMINISTRATOR, Role.RESEARCHER)),
    "models": Area((Role.ADMINISTRATOR,), wire.MAX_MODEL_BYTES),
    "risk": Area(tuple(Role), 16 * MB, mounted=True),
}
_UNLISTED = Area()
_PICTURE_PATH = re.compile(r"/api/exams/[^/]+/pictures/[^/]+")
_RECENT_S = 10
_READS = ("GET", "HEAD")
_POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    b"content-security-policy": _POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}
_HTTPS_HEADERS = _HEADERS | {b"strict-transport-security": b"max-age=31536000"}


def area_of(path: str) -> Area:
    return AREAS.get(path[1:]) or AREAS.get(path[1:].partition("/")[0], _UNLISTED)


class Gate:
    def __init__(self, app: ASGIApp, server: Server) -> None:
        self.app = app
        self.database = server.database
        self._recent_phones: dict[str, tuple[Actor, float]] = {}  # by token, with the time of its look-up

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        if scope["type"] != "http":
            return
        headers = _HTTPS_HEADERS if scope["scheme"] == "https" else _HEADERS

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = [header for header in message.get("headers", ()) if header[0] not in headers]
                message["headers"] = [*own, *headers.items()]
            await send(message)

        request, area = Request(scope, receive), area_of(scope["path"])
        with suppress(ClientDisconnect):
            try:
                receive = await self._admit(request, area)
            except (Refused, OperationalError) as error:
                await _turn_away(request, error)(scope, receive, send_guarded)
            else:
                await self.app(scope, receive, send_guarded)

    async def _admit(self, request: Request, area: Area) -> Receive:
        """Refuse the request, or return the channel from which the route reads its body."""
        _check_transport(request, area)
        if area.open:
            return request.receive
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if area.for_software:
            request.state.actor = await asyncio.to_thread(score_tokens.owner, self.database, token)
            if request.state.actor is None:
                raise Refused(401, "This token is wrong or revoked: make one on the server's Score page.")
            return request.receive
        if area.for_phones:
            request.state.actor = await self._phone(token, _is_picture(request))
            return request.receive
        user = await asyncio.to_thread(users.signed_in, self.database, request.cookies.get(COOKIE, ""))
        if user is None:
            raise Refused(401, "Sign in first.")
        request.state.actor = user
        if user.lacks_second_factor and not request.scope["path"].startswith("/account"):
            raise _LacksSecondFactor(403, "This clinic requires a second factor: set it up under Account.")
        if area is _UNLISTED:
            raise Refused(404, "There is no such page.")
        if user.role not in area.roles:
            raise Refused(403, f"This page is not for the {user.role} role.")
        return request.receive if request.method in _READS else await _check_csrf(request, user, area)

    async def _phone(self, token: str, sends_picture: bool) -> Actor:
        """Return the phone that has this token.

        The route for pictures checks the pairing itself, in a query that it needs anyway. So there, a recent
        look-up is enough to let the body be read.
        """
        phone, looked_up = self._recent_phones.get(token, (None, 0))
        if phone and sends_picture and time.monotonic() < looked_up + _RECENT_S:
            return phone
        # In a thread: on the event loop, a database that hangs would stop the whole worker.
        if (phone := await asyncio.to_thread(phones.paired, self.database, token)) is None:
            self._recent_phones.pop(token, None)
            raise Refused(401, phones.NOT_PAIRED)
        self._recent_phones[token] = phone, time.monotonic()
        return phone


def _is_picture(request: Request) -> bool:
    return request.method == "PUT" and bool(_PICTURE_PATH.fullmatch(request.scope["path"]))


class _LacksSecondFactor(Refused):
    pass


def _turn_away(request: Request, error: Exception) -> ASGIApp:
    """Return the answer to a refused request. A browser is sent to sign in, or to add a second factor."""
    if from_a_browser(request) and isinstance(error, _LacksSecondFactor):
        return redirect("/account/second-factor")
    if from_a_browser(request) and isinstance(error, Refused) and error.status == 401:
        return to_sign_in(request)
    return explain(request, error)


def _check_transport(request: Request, area: Area) -> None:
    """Refuse plain HTTP from afar, a body that is too large, and a form from another site."""
    headers, path = request.headers, request.scope["path"]
    if request.scope["scheme"] != "https" and path != "/health" and not _on_this_machine(request):
        raise Refused(403, "This server speaks plain HTTP to its own machine only: use https://.")
    if "transfer-encoding" in headers:
        raise Refused(411, "Send the body with a Content-Length.")
    limit = wire.MAX_EXAM_BYTES if area.for_phones and not _is_picture(request) else area.max_bytes
    if int(headers.get("content-length", 0)) > limit:
        raise Refused(413, f"That is over this page's limit of {limit // KB:,} KB.")
    if request.method not in _READS and _from_another_site(request):
        raise Refused(403, "This form came from another site, so nothing was done.")


def _on_this_machine(request: Request) -> bool:
    try:
        host = urlsplit(f"//{request.headers.get('host', '')}").hostname
    except ValueError:
        return False
    return wire.is_loopback(host) and wire.is_loopback(request.client and request.client.host)


def _from_another_site(request: Request) -> bool:
    """Return whether the browser says so. This also guards the sign-in form, which has no CSRF token."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


async def _check_csrf(request: Request, user: Actor, area: Area) -> Receive:
    unread = [{"type": "http.request", "body": await request.body()}]
    try:
        async with request.form() as form:
            if not area.mounted:  # for showing a refused form again
                request.state.form = FormData(
                    [each for each in form.multi_items() if isinstance(each[1], str)]
                )
            token = str(form.get("csrf", request.headers.get("x-csrf-token", "")))
    except (HTTPException, MultiPartException, ValueError) as error:
        raise Refused(400, "The form could not be read: load the page again.") from error
    if not secrets.compare_digest(token.encode(errors="replace"), user.csrf.encode()):
        raise Refused(403, "This page was out of date, so nothing was done: send the form again.")

    async def replay() -> Message:
        return unread.pop() if unread else await request.receive()

    return replay
