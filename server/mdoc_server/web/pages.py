"""What all routes share: who is calling, and how a page is drawn."""

import textwrap
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Form, Path, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import ColumnElement, Connection, Table, select
from starlette.datastructures import FormData

from mdoc.records import terms
from mdoc.records.schema import Line, Revision, bare_code
from mdoc.records.shared import Sha256
from mdoc.referral import wording
from mdoc.scoring.decision import DISCLAIMER
from mdoc_server.accounts import passwords
from mdoc_server.accounts.actors import Actor, Role
from mdoc_server.errors import Refused
from mdoc_server.review.triage import State, due, is_urgent
from mdoc_server.server import Server
from mdoc_server.storage.database import AnyQuery, AnyRow, ServerDatabase
from mdoc_server.storage.tables.clinical import SiteSummary
from mdoc_server.sync import merges
from mdoc_server.web import notices

COOKIE = "mdoc_session"
PAGE = 50  # rows

Number = Annotated[int, Path(ge=1, lt=2**31)]
Checksum = Annotated[Sha256, Path()]
Before = Annotated[Revision, Query(description="List the rows older than this one.")]
LineField = Annotated[Line, Form()]
LineQuery = Annotated[Line, Query()]
PasswordField = Annotated[str, Form(max_length=1000)]


def local_time(seconds: float) -> datetime:
    """Return a stored time in the server's time zone."""
    return datetime.fromtimestamp(seconds, UTC).astimezone()


def _when(seconds: float) -> str:
    return f"{local_time(seconds):%Y-%m-%d %H:%M %Z}"


def _since(seconds: float) -> str:
    minutes = abs(time.time() - seconds) / 60
    if minutes < 90:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:.0f} h" if minutes < 48 * 60 else f"{minutes / (24 * 60):.0f} days"


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"when": _when, "since": _since, "summary": lambda row: row.summary or SiteSummary()}
_templates.tests["startingwith"] = str.startswith
_templates.globals |= {"due": due, "is_urgent": is_urgent}
_templates.globals |= {"terms": terms, "wording": wording, "Role": Role, "State": State}
_templates.globals |= {"disclaimer": DISCLAIMER, "now": time.time, "shortest_password": passwords.SHORTEST}


@dataclass(frozen=True)
class RefusedForm:
    """A form that was not carried out, while its page is drawn again."""

    refused: Refused
    typed: FormData


class WebCall:
    """One request, with what its route needs to answer it."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.server: Server = request.app.state.server
        self.database: ServerDatabase = self.server.database
        self.refused_form: RefusedForm | None = getattr(request.state, "refused_form", None)
        self.typed = self.refused_form.typed if self.refused_form else FormData()

    @property
    def actor(self) -> Actor:
        """The user or phone that made the request."""
        actor: Actor = self.request.state.actor
        return actor

    @property
    def address(self) -> str:
        return self.request.client.host if self.request.client else ""

    @property
    def server_url(self) -> str:
        return str(self.request.base_url).rstrip("/")

    def writing(self) -> AbstractContextManager[Connection]:
        return self.database.writing(self.actor.clinic_id)

    def log(self, action: str, subject: str = "") -> None:
        with self.writing() as db:
            self.actor.log(db, action, subject)

    def latest(
        self, query: AnyQuery, key: ColumnElement[int], before: int
    ) -> tuple[list[AnyRow], int | None]:
        """Return a page of rows, the highest `key` first, and the next page's `before` if there is one."""
        if before:
            query = query.where(key < before)
        with self.database.reading() as db:
            rows = list(db.execute(query.order_by(key.desc()).limit(PAGE + 1)))
        return rows[:PAGE], rows[PAGE - 1].id if len(rows) > PAGE else None

    def code_starts(self, table: Table, typed: str) -> ColumnElement[bool]:
        """Match a patient by any of their codes, or by a start. SQL cannot search inside encrypted codes."""
        start, column = as_study_code(typed), table.c.study_code
        with self.database.reading() as db:
            if len(bare_code(typed)) >= 12:
                return column.in_(merges.codes_of(db, self.actor.clinic_id, start))
            known = db.scalars(select(column).filter_by(clinic_id=self.actor.clinic_id).distinct())
            return column.in_([code for code in known if start and code and code.startswith(start)])

    def page(self, template: str, refused: Refused | None = None, **values: object) -> HTMLResponse:
        """Draw a page, under the refusal or the confirmation of the form that led to it."""
        actor = getattr(self.request.state, "actor", None)
        user = actor if actor and actor.role else None
        refused = self.refused_form.refused if self.refused_form else refused
        notice = notices.waiting(self.request)
        html = _templates.get_template(f"{template}.html").render(
            user=user,
            menu=self.request.app.state.menus[user.role] if user else [],
            here=self.request.scope["path"],
            server_url=self.server_url,
            simulated=self.server.settings.simulated,
            refusal=str(refused or ""),
            typed=self.typed,
            notice=None if refused else notice,
            **values,
        )
        answer = HTMLResponse(html, refused.status if refused else 200)
        if refused and refused.retry_after_s:
            answer.headers["Retry-After"] = str(refused.retry_after_s)
        if notice:
            notices.clear(answer)
        return answer

    def done(self, path: str, text: str, secret: str = "", amend: int = 0, unsaved: bool = False) -> Response:
        """Answer a form with a redirect, so that a reload repeats nothing, and with a confirmation."""
        answer, notice = (
            redirect(path),
            notices.Notice(text=text, secret=secret, amend=amend, unsaved=unsaved),
        )
        notices.leave(self.request, answer, notice)
        return answer

    def signed_in(self, answer: Response, token: str) -> Response:
        """Add the session's cookie to an answer."""
        notices.set_cookie(self.request, answer, COOKIE, token)
        return answer


async def _call(request: Request) -> WebCall:
    return WebCall(request)


ThisCall = Annotated[WebCall, Depends(_call)]


def redirect(path: str) -> Response:
    return RedirectResponse(path, 303)


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def as_study_code(typed: str) -> str:
    """Return a study code, or its start, as it is stored."""
    return "-".join(textwrap.wrap(bare_code(typed), 4))
