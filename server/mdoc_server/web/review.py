"""The specialist's pages."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from sqlalchemy import Connection, select

from mdoc.records.schema import Text
from mdoc.records.terms import Category
from mdoc_server.errors import Refused
from mdoc_server.review import cases, decisions, filing, triage
from mdoc_server.review.readings import category_text
from mdoc_server.storage.tables import exams, readings, sites
from mdoc_server.sync import intake
from mdoc_server.web.pages import Before, Checksum, LineField, LineQuery, Number, ThisCall, WebCall, redirect

router = APIRouter(prefix="/review", tags=["review"])


@router.get("")
def queue(call: ThisCall, code: LineQuery = "", before: Before = 0) -> Response:
    """What waits for this reviewer, and their own decisions, which `code` and `before` search."""
    call.log("viewed queue")
    mine = (
        select(*readings.c["id", "site_id", "category"], *sites.c["summary", "state"], exams.c.study_code)
        .add_columns(sites.c.category.label("final"))
        .select_from(readings.join(sites).join(exams))
        .where(readings.c.reader == call.actor.name, readings.c.round == sites.c.round)
        .where(sites.c.state != triage.State.NO_PHOTOS.value)
    )
    decided, older = call.latest(
        mine.where(call.code_starts(exams, code)) if code else mine, readings.c.id, before
    )
    with call.database.reading() as db:
        waiting = triage.queue(db, call.actor)
    return call.page("queue", queue=waiting, decided=decided, older=older, code=code, before=before)


@router.get("/next", status_code=303)
def next_site(call: ThisCall) -> Response:
    """Go to the most pressing site that no other reviewer has open."""
    with call.writing() as db:
        return redirect(_next_page(db, call))


@router.get("/{site_id}")
def case(call: ThisCall, site_id: Number) -> Response:
    with call.writing() as db:
        found = filing.find_site(db, call.actor, site_id)
        shown = cases.case_for(db, call.actor, found)
        if shown.mine is None:
            triage.claim(db, call.actor, site_id)
        action = "viewed site with the model's result" if shown.unblinded else "viewed site"
        call.actor.log(db, action, found.subject)
    return call.page("case", case=shown, longest_note=decisions.MAX_NOTE)


@router.get("/{site_id}/pictures/{sha256}", response_class=Response)
def picture(call: ThisCall, site_id: Number, sha256: Checksum) -> Response:
    with call.writing() as db:
        found = filing.find_site(db, call.actor, site_id)
        if not any(sha256 in (pair.wl, pair.af, pair.mask) for pair in found.site.pairs):
            raise Refused(404, "This site has no such picture.")
        call.actor.log(db, "viewed picture", f"{found.subject}, picture {sha256[:12]}")
    content = call.server.pictures(call.actor.clinic_id, found.exam.id).read(sha256)
    return Response(content, media_type="image/png" if content.startswith(intake.PNG) else "image/jpeg")


@router.post("/{site_id}", status_code=303)
def decide(
    call: ThisCall,
    site_id: Number,
    version: LineField,
    category: Annotated[Category | Literal["cannot_judge"], Form()],
    note: Annotated[Text, Form()] = "",
    failed: Annotated[tuple[str, ...], Form()] = (),
    outline: Annotated[tuple[str, ...], Form()] = (),
) -> Response:
    """Save the decision and go on to the next site. With neither `failed` nor `outline`, the marks stay."""
    if len(note := note.replace("\r", "")) > decisions.MAX_NOTE:
        raise Refused(422, f"A note has at most {decisions.MAX_NOTE} characters: shorten it.")
    chosen = None if category == decisions.CANNOT_JUDGE else category
    with call.writing() as db:
        found = filing.find_site(db, call.actor, site_id)
        marks = decisions.read_marks(call.server, found, failed, outline) if failed or outline else None
        decisions.decide(db, call.actor, found, chosen, note, marks, version)
        following = _next_page(db, call)
    saved = f"Saved for {found.exam.study_code}, {found.site.name.lower()}. {category_text(chosen)}."
    return call.done(following, saved, amend=site_id)


def _next_page(db: Connection, call: WebCall) -> str:
    site_id = triage.take_next(db, call.actor)
    return f"/review/{site_id}" if site_id else "/review"
