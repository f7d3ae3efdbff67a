"""The calculator's routes. Every link is relative, so the app works under any prefix."""

import base64
import math
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path

import jinja2
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.middleware.trustedhost import TrustedHostMiddleware

from mdoc.errors import MdocError
from mdoc.scoring.decision import DISCLAIMER
from mdoc_training.cohort.calculator.answer import assess_form, explain, form_fields
from mdoc_training.cohort.calculator.state import PageState, StateCipher
from mdoc_training.cohort.model.file import load_model, model_path
from mdoc_training.cohort.predict.patients import NOT_KNOWN, show_risk
from mdoc_training.cohort.predict.table import predict_table
from mdoc_training.cohort.reading.study import StudyFile

HiddenFields = Callable[[Request], Mapping[str, str]]
MAX_UPLOAD = 20_000_000
_LONGEST_CELL, _LONGEST_ERROR = 300, 2000  # characters, since they travel in a link
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; script-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class _Pages:
    """The calculator's three pages. A result has no form on it, so it never stands beside other values."""

    def __init__(self, path: Path, hidden_fields: HiddenFields | None) -> None:
        self.model = model = load_model(path)
        self.sealer, self._hidden_fields = StateCipher(model_path(path).read_bytes()), hidden_fields
        self.templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True
        )
        self.templates.globals.update(
            model=model, card=model.card, fields=form_fields(model), disclaimer=DISCLAIMER
        )
        self.templates.globals.update(show_risk=show_risk, is_nan=math.isnan, not_known=NOT_KNOWN)

    def read(self, form: FormData) -> PageState:
        typed = (
            str(form.get(f"f{i}", "")).strip()[:_LONGEST_CELL] for i in range(len(self.model.predictors))
        )
        return PageState(typed=tuple(typed), sheet=str(form.get("sheet", "")).strip()[:_LONGEST_CELL])

    def answer_post(self, request: Request, state: PageState, **changes: str) -> Response:
        """Redirect a browser to a link that Back and Reload can return to. A program gets the page."""
        state = state.model_copy(update=changes)
        return RedirectResponse(self._link(state), 303) if _is_browser(request) else self.show(request, state)

    def show(self, request: Request, state: PageState) -> Response:
        patient = assess_form(self.model, state.typed) if state.view == "result" else None
        if patient and not patient.refused:
            change = self._link(state.model_copy(update={"view": "form"}))
            return self._render(
                "result", patient=patient, explanation=explain(self.model, patient.values), change=change
            )
        hidden = self._hidden_fields(request) if self._hidden_fields else {}
        return self._render(
            "form", 422 if patient or state.error else 200, state=state, patient=patient, hidden=hidden
        )

    def table(self, request: Request, data: bytes, name: str, state: PageState) -> Response:
        """Answer an upload: a browser gets a page with a link to the file, and a program gets the file."""
        try:
            prediction = predict_table(self.model, data, name, StudyFile(), state.sheet or None)
        except MdocError as error:
            return self.answer_post(
                request, state, error=str(error).replace("--sheet", "Sheet")[:_LONGEST_ERROR]
            )
        if prediction.from_workbook:
            content, kind, file_name = prediction.as_xlsx(), _XLSX, "risks.xlsx"
        else:
            content, kind, file_name = prediction.as_csv(), "text/csv", "risks.csv"
        if not _is_browser(request):
            return Response(
                content,
                media_type=kind,
                headers={"Content-Disposition": f'attachment; filename="{file_name}"'},
            )
        file_url = f"data:{kind};base64,{base64.b64encode(content).decode()}"
        return self._render("table", prediction=prediction, file_name=file_name, file_url=file_url)

    def _link(self, state: PageState) -> str:
        return f"./?state={self.sealer.seal(state)}"

    def _render(self, name: str, status: int = 200, **context: object) -> Response:
        return HTMLResponse(self.templates.get_template(f"{name}.html").render(context), status)


def _is_browser(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def create_calculator(path: Path, hidden_fields: HiddenFields | None = None) -> FastAPI:
    """Return an app to serve or mount. `hidden_fields` adds inputs to the form, such as a CSRF token."""
    pages = _Pages(path, hidden_fields)
    style, most_fields = pages.templates.get_template("style.css").render(), len(pages.model.predictors) + 20
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        length = request.headers.get("content-length", "")
        if request.method == "POST" and not (length.isdecimal() and int(length) <= MAX_UPLOAD):
            error = f"The limit is {MAX_UPLOAD // 10**6} MB: use mdoc cohort predict."
            response = pages.show(request, PageState(error=error))
            response.status_code = 413
        else:
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def page(request: Request, state: str = "") -> Response:
        return pages.show(request, pages.sealer.open(state) if state else PageState())

    @app.get("/style.css")
    def stylesheet() -> Response:
        return Response(style, media_type="text/css")

    @app.get("/table")
    def no_upload() -> Response:
        return RedirectResponse("./", 303)

    @app.post("/")
    async def one_patient(request: Request) -> Response:
        async with request.form(max_files=0, max_fields=most_fields) as form:
            return await run_in_threadpool(pages.answer_post, request, pages.read(form), view="result")

    @app.post("/table")
    async def many_patients(request: Request) -> Response:
        async with request.form(max_files=1, max_fields=most_fields) as form:
            upload, state = form.get("table"), pages.read(form)
            if not isinstance(upload, UploadFile) or not upload.filename:
                return pages.answer_post(request, state, error="Choose a CSV file or an Excel workbook.")
            return await run_in_threadpool(pages.table, request, await upload.read(), upload.filename, state)

    return app


def serve_calculator(path: Path, port: int) -> None:
    """Print the calculator's address on 127.0.0.1, and serve it until Ctrl+C."""
    import uvicorn

    app = create_calculator(path)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])  # no DNS rebinding
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError):
        raise MdocError(f"port {port} is in use or not allowed: choose another with --port") from None
    with listener, suppress(KeyboardInterrupt):
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
