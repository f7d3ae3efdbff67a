"""The clinician's pages: the overview, the exams and the phones."""

from fastapi import APIRouter, Response
from sqlalchemy import select

from mdoc.records.shared import SharedExam
from mdoc_server.accounts import recovery
from mdoc_server.accounts.actors import Role
from mdoc_server.review import advice, overview
from mdoc_server.review.readings import answers_by_site
from mdoc_server.review.verdict import verdict
from mdoc_server.storage import tables
from mdoc_server.storage.tables import exams, sites
from mdoc_server.sync import phones
from mdoc_server.web.pages import Before, LineField, LineQuery, Number, ThisCall, as_study_code

router = APIRouter(tags=["clinic"])


@router.get("/overview")
def show_overview(call: ThisCall) -> Response:
    """A researcher gets counts alone: the lists name patients who may have refused research."""
    call.log("viewed overview")
    with call.database.reading() as db:
        shown = overview.overview(db, call.actor.clinic_id)
        code = recovery.code_to_keep(call.server, db, call.actor.clinic_id)
    return call.page(
        "overview",
        overview=shown,
        names_patients=call.actor.role is not Role.RESEARCHER,
        recovery_code=code if call.actor.role is Role.ADMINISTRATOR else None,
        latest=overview.LATEST,
    )


@router.post("/alerts/{alert_id}/acknowledge", status_code=303)
def acknowledge_alert(call: ThisCall, alert_id: Number) -> Response:
    """Advice that has changed since the page was drawn has another number, and stays open."""
    with call.writing() as db:
        advice.acknowledge(db, call.actor, alert_id)
    return call.done("/overview", "The alert is acknowledged.")


@router.get("/exams")
def list_exams(call: ThisCall, code: LineQuery = "", before: Before = 0) -> Response:
    """Each visit with its sites, the model's results and the specialists' advice, the newest first."""
    call.log("viewed exams", as_study_code(code))
    query = select(exams, tables.phones.c.name.label("phone")).join_from(exams, tables.phones)
    query = query.where(exams.c.clinic_id == call.actor.clinic_id)
    rows, older = call.latest(
        query.where(call.code_starts(exams, code)) if code else query, exams.c.id, before
    )
    with call.database.reading() as db:
        filed = db.execute(select(sites).where(sites.c.exam_id.in_([row.id for row in rows]))).all()
        read = answers_by_site(db, [site.id for site in filed])
    by_uid = {(site.exam_id, site.uid): site for site in filed}
    verdicts = {site.id: verdict(read[site.id], site.round, site.readers) for site in filed}
    visits = [
        (row, SharedExam.model_validate_json(text)) for row in rows if (text := row.pending or row.record)
    ]
    return call.page("exams", visits=visits, filed=by_uid, verdicts=verdicts, older=older, code=code)


@router.get("/phones")
def list_phones(call: ThisCall) -> Response:
    with call.database.reading() as db:
        ours = select(tables.phones).filter_by(clinic_id=call.actor.clinic_id)
        rows = db.execute(ours.order_by(tables.phones.c.id.desc())).all()
    return call.page("phones", phones=rows, lasts_s=phones.CODE_S)


@router.post("/phones", status_code=303)
def add_phone(call: ThisCall, name: LineField) -> Response:
    """The next page shows the pairing code, this once."""
    with call.writing() as db:
        code = phones.new_code(db, call.actor, name)
    text = (
        f"In the settings of {name}, give the address {call.server_url} and this code. "
        f"It works once, for {phones.CODE_S // 60} minutes."
    )
    return call.done("/phones", text, secret=code)


@router.post("/phones/{phone_id}/revoke", status_code=303)
def revoke_phone(call: ThisCall, phone_id: Number) -> Response:
    with call.writing() as db:
        phones.revoke(db, call.actor, phone_id)
    return call.done("/phones", "The phone is revoked.")
