"""An error as an answer: JSON for a program, and for a browser its form again, with all that was entered."""

import logging
import re
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from mdoc.errors import MdocError
from mdoc.sync.wire import Problem
from mdoc_server.errors import Refused
from mdoc_server.web.pages import RefusedForm, WebCall, redirect

EXPECTED = (MdocError, HTTPException, RequestValidationError, OperationalError, OSError)


def from_a_browser(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def explain(request: Request, error: Exception) -> Response:
    """Return the answer to an error, as a page or as JSON."""
    refused = _as_refusal(error)
    answer: Response
    if not from_a_browser(request):
        problem = Problem(detail=str(refused))
        answer = JSONResponse(problem.model_dump(), refused.status)
    elif (call := WebCall(request)).refused_form:  # its page cannot be shown either
        answer = call.page("refused")
    elif (typed := getattr(request.state, "form", None)) is not None:
        return _FormAgain(refused, typed)
    else:
        answer = call.page("refused", refused)
    if refused.retry_after_s:
        answer.headers["Retry-After"] = str(refused.retry_after_s)
    if isinstance(error, HTTPException):
        answer.headers.update(error.headers or {})
    return answer


def to_sign_in(request: Request) -> Response:
    """Redirect to the sign-in page. After a form, say that nothing was saved, and lead back to it."""
    if request.method != "POST" or request.url.path == "/account/logout":
        return redirect("/login")
    return WebCall(request).done(
        f"/login?{urlencode({'back': page_of(request.url.path)})}",
        "Your session had ended, so nothing was saved. Sign in, and send the form again.",
        unsaved=True,
    )


def page_of(action: str) -> str:
    """Return the page of a form. A form posts to its page, or to a verb below it: /phones/3/revoke."""
    page = re.sub(r"(/\d+)?/[a-z-]+$", "", action) or action
    return "/overview" if page == "/alerts" else page


class _FormAgain(Response):
    """Answer as a GET of the form's page would, which then shows the refusal and what was entered."""

    def __init__(self, refused: Refused, typed: FormData) -> None:
        super().__init__()
        self._form = RefusedForm(refused, typed)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        page = page_of(scope["path"])
        kept = ("type", "asgi", "http_version", "scheme", "headers", "client", "server", "query_string")
        again = {key: scope[key] for key in kept} | {"method": "GET", "path": page, "raw_path": page.encode()}
        await scope["app"](again | {"state": {"refused_form": self._form}}, receive, send)


def _as_refusal(error: Exception) -> Refused:
    match error:
        case Refused():
            return error
        case MdocError():
            return Refused(422, str(error))
        case HTTPException():
            return Refused(error.status_code, f"{error.detail}.")
        case RequestValidationError():
            first = error.errors()[0]
            return Refused(422, f"{first['loc'][-1]}: {first['msg']}.")
    logging.getLogger("uvicorn.error").error("storage failed", exc_info=error)
    return Refused(503, "The server's database or disk has failed: tell its administrator.")
