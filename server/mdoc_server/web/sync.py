"""The routes that a phone calls."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import FileResponse

from mdoc.records.schema import Id, Line, StudyCode
from mdoc.records.shared import SharedExam
from mdoc.sync import copies, wire
from mdoc_server.errors import Refused
from mdoc_server.research import models
from mdoc_server.review import advice, programme
from mdoc_server.sync import consent, inbox, intake, phones
from mdoc_server.web.pages import Checksum, ThisCall, WebCall

router = APIRouter(tags=["sync"])
# More threads would only fight over the interpreter. Pages have others, so uploads never hold them up.
_uploads = ThreadPoolExecutor(3, "upload")


def _body(media_type: str, schema: dict[str, str]) -> dict[str, object]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


@router.put(
    "/api/exams/{exam_id}/pictures/{sha256}",
    status_code=204,
    openapi_extra=_body("application/octet-stream", {"type": "string", "format": "binary"}),
)
async def put_picture(request: Request, exam_id: Annotated[Id, Path()], sha256: Checksum) -> Response:
    """Answers once the picture is on the disk. Sending it again is harmless; other bytes give 409."""
    call, body = WebCall(request), await request.body()
    job = _uploads.submit(intake.receive_picture, call.server, call.actor, exam_id, sha256, body)
    await asyncio.wrap_future(job)
    return Response(status_code=204)


@router.put(
    "/api/exams/{exam_id}",
    openapi_extra=_body("application/json", {"$ref": "#/components/schemas/SharedExam"}),
    responses={409: {"model": wire.Receipt, "description": "The server's answers stand."}},
)
async def put_exam(request: Request, response: Response, exam_id: Annotated[Id, Path()]) -> wire.Receipt:
    """An exam names the versions that it replaces. Sending it again is harmless.

    If the server holds a version that it does not name, with other answers, those answers stand and the
    status is 409. The photos and results of both are kept either way, so send the missing pictures.
    """
    call, body = WebCall(request), await request.body()
    job = _uploads.submit(intake.receive_exam, call.server, call.actor, exam_id, body)
    receipt = await asyncio.wrap_future(job)
    if receipt.joined and copies.differences(SharedExam.model_validate_json(body), receipt.joined):
        response.status_code = 409
    return receipt


@router.post("/pair")
def pair(call: ThisCall, given: wire.PairingCode) -> wire.Pairing:
    """Trade a code from the Phones page for this phone's token."""
    return phones.pair(call.database, given.code, call.address)


@router.get("/api/inbox")
def read_inbox(call: ThisCall, bookmark: Annotated[Line | None, Query()] = None) -> wire.Inbox:
    """The patients who have changed since `bookmark`, which is empty at first, and the published model."""
    if bookmark is None:  # every round starts here, so an app that has no bookmarks gets no further
        raise Refused(426, "This app is older than the server: upgrade mDOC on this device. Nothing is lost.")
    with call.database.reading() as db:
        offer = models.published(db, call.actor.clinic_id)
    return inbox.read(call.server, call.actor, bookmark, offer)


@router.post("/api/acknowledgements", status_code=204)
def acknowledge(call: ThisCall, given: wire.Acknowledgements) -> None:
    """A person has read these decisions, so their alerts are closed."""
    with call.writing() as db:
        advice.acknowledge_reviews(db, call.actor, given.review_ids)


@router.put("/api/counts", status_code=204)
def put_counts(call: ThisCall, report: wire.CountsReport) -> None:
    """Replaces this store's counts for each month and camp that the report names."""
    with call.writing() as db:
        programme.receive(db, call.actor, report.store, ((c.month, c.camp, c.counts) for c in report.counts))


@router.post("/api/patients/{study_code}/withdrawals")
def withdraw(
    call: ThisCall, study_code: Annotated[StudyCode, Path()], given: wire.Withdrawals
) -> wire.Withdrawn:
    """`review` deletes the patient's exams; `research` keeps them out of later exports. Each acts once."""
    return consent.withdraw(call.server, call.actor, study_code, given.withdrawals)


@router.get("/api/models/{sha256}", response_class=FileResponse)
def get_model(call: ThisCall, sha256: Checksum) -> Response:
    with call.writing() as db:
        if sha256 != models.in_use(db, call.actor.clinic_id):
            raise Refused(404, "That model is not the published one: sync, then try again.")
        call.actor.log(db, "fetched model", sha256[:12])
    return FileResponse(call.server.bundle(sha256), media_type="application/zip")
