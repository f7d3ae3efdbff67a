"""The application: its routes behind the gate, and its OpenAPI document."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy import select
from starlette.types import ASGIApp

from mdoc import __version__
from mdoc.errors import MdocError
from mdoc.records.shared import SharedExam
from mdoc.sync.wire import Problem
from mdoc_server.accounts.actors import Role
from mdoc_server.server import Server
from mdoc_server.storage.tables import installation
from mdoc_server.web import (
    admin,
    audit,
    clinic,
    programme,
    refusals,
    research,
    review,
    scoring,
    sign_in,
    sync,
)
from mdoc_server.web.gate import Gate, area_of
from mdoc_server.web.pages import COOKIE, ThisCall, redirect

_MENU = {
    "/review": "Queue",
    "/exams": "Exams",
    "/overview": "Overview",
    "/programme": "Programme",
    "/score": "Score",
    "/phones": "Phones",
    "/users": "Users",
    "/datasets": "Dataset",
    "/models": "Models",
    "/consent": "Withdrawals",
    "/audit": "Audit log",
}


def create_app(server: Server) -> FastAPI:
    app = FastAPI(
        title="mDOC clinic server",
        version=__version__,
        docs_url=None,  # both load scripts from other hosts
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": Problem, "description": "Refused. A browser gets a page instead."}},
    )
    app.state.server = server
    app.state.scoring_limits = scoring.ScoringLimits()
    app.add_middleware(Gate, server=server)
    for kind in refusals.EXPECTED:
        app.add_exception_handler(kind, refusals.explain)
    app.include_router(sync.router)
    app.include_router(scoring.router)
    for pages in (sign_in, review, clinic, programme, research, admin, audit):
        app.include_router(pages.router, default_response_class=HTMLResponse)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    menu = dict(_MENU)
    if server.settings.calculator:
        app.mount("/risk", _calculator(server.settings.calculator))
        menu["/risk/"] = "Risk calculator"
    app.state.menus = {
        role: [item for item in menu.items() if role in area_of(item[0]).roles] for role in Role
    }

    @app.get("/", status_code=303)
    async def home(call: ThisCall) -> Response:
        return redirect(app.state.menus[call.actor.role][0][0])

    @app.get("/health")
    def health() -> dict[str, str]:
        """200 while the database answers, and 503 if not."""
        with server.database.reading() as db:
            db.execute(select(installation.c.id))
        return {"status": "ok"}

    generate = app.openapi
    app.openapi = lambda: app.openapi_schema or _with_access(generate())  # type: ignore[method-assign]
    return app


def _calculator(model: Path) -> ASGIApp:
    try:
        from mdoc_training.cohort.calculator import create_calculator

        return create_calculator(model, hidden_fields=lambda request: {"csrf": request.state.actor.csrf})
    except ImportError as error:
        raise MdocError(
            f'{error}: for --calculator, run pip install ".[cohort]" in the mDOC folder'
        ) from error


def _with_access(document: dict[str, Any]) -> dict[str, Any]:
    """Add what the gate asks for, and the exam's schema, which its route checks by itself."""
    exam = SharedExam.model_json_schema(ref_template="#/components/schemas/{model}")
    components = document["components"]
    components["schemas"] |= exam.pop("$defs") | {"SharedExam": exam}
    components["securitySchemes"] = {
        "phone": {"type": "http", "scheme": "bearer"},
        "software": {"type": "http", "scheme": "bearer"},
        "session": {"type": "apiKey", "in": "cookie", "name": COOKIE},
    }
    for path, operations in document["paths"].items():
        area = area_of(path)
        scheme = "phone" if area.for_phones else "software" if area.for_software else "session"
        for operation in operations.values():
            operation["security"] = [] if area.open else [{scheme: area.roles}]
    return document
