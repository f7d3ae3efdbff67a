"""Scoring a photo with the clinic's published model, on a page or for a program. Nothing is stored."""

import asyncio
import base64
import math
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response, UploadFile
from fastapi.responses import HTMLResponse, JSONResponse

from mdoc.photo import Photo, encode_jpeg
from mdoc.scoring.decision import Assessment
from mdoc.scoring.fields import json_fields
from mdoc_server.accounts import score_tokens
from mdoc_server.errors import Refused
from mdoc_server.research import models
from mdoc_server.storage.database import ACCOUNTS
from mdoc_server.web.pages import LineField, Number, ThisCall, WebCall

router = APIRouter(tags=["scoring"])

SCORES_A_MINUTE = 120  # for a user, in each worker process
MAX_PIXELS = 64_000_000
_MOST_WAITING = 32  # each holds its photos in memory
_OVERLAY_SIDE = 720
_scoring = ThreadPoolExecutor(2, "score")  # so that only two photos are ever decoded at once


class ScoringLimits:
    """The limits on scoring, counted in memory to spare a write. Use it only on the event loop."""

    def __init__(self) -> None:
        self.waiting = 0
        self._calls: dict[int, deque[float]] = defaultdict(deque)

    def admit(self, user_id: int) -> None:
        now, calls = time.monotonic(), self._calls[user_id]
        while calls and calls[0] <= now - 60:
            calls.popleft()
        if len(calls) >= SCORES_A_MINUTE:
            wait_s = math.ceil(calls[0] + 60 - now)
            raise Refused(429, f"A user may score {SCORES_A_MINUTE} times a minute: wait {wait_s} s.", wait_s)
        if self.waiting >= _MOST_WAITING:
            raise Refused(429, "The server is busy scoring: try again in a few seconds.", 5)
        calls.append(now)


@dataclass
class Uploads:
    """The files of `mdoc score`. Only `wl` is usual."""

    wl: UploadFile | None = None
    af: UploadFile | None = None
    mask: UploadFile | None = None
    af_mask: UploadFile | None = None


async def _uploads(
    wl: UploadFile | None = None,
    af: UploadFile | None = None,
    mask: UploadFile | None = None,
    af_mask: UploadFile | None = None,
) -> Uploads:
    """A browser sends a field that was left empty as a file with no name and no bytes."""
    return Uploads(
        *(file if file and (file.filename or file.size) else None for file in (wl, af, mask, af_mask))
    )


@router.get("/score", response_class=HTMLResponse)
def scoring_page(call: ThisCall) -> Response:
    return _page(call)


@router.post("/score", response_class=HTMLResponse)
async def score_on_the_page(call: ThisCall, files: Annotated[Uploads, Depends(_uploads)]) -> Response:
    """Answers with the result's page. There is no redirect, since the result is not stored."""
    return await asyncio.to_thread(_page, call, *await _score(call, files, overlay=True))


@router.post("/api/score")
async def score_for_a_program(
    call: ThisCall,
    files: Annotated[Uploads, Depends(_uploads)],
    overlay: Annotated[bool, Query(description="Fill `overlay` with a JPEG, as a data: address.")] = False,
) -> JSONResponse:
    """Score a white-light photo, or a pair. The answer has the fields of `mdoc score --json`."""
    assessment, picture = await _score(call, files, overlay)
    wl, af = (file.filename if file else None for file in (files.wl, files.af))
    return JSONResponse({"wl": wl, "af": af} | json_fields(assessment) | {"overlay": picture})


@router.post("/score/new-token", status_code=303)
def make_token(call: ThisCall, name: LineField) -> Response:
    with call.database.writing(ACCOUNTS) as db:
        token = score_tokens.new_token(db, call.actor, name)
    return call.done("/score", f"Copy this token into {name}. It is shown only now.", secret=token)


@router.post("/score/{token_id}/revoke", status_code=303)
def revoke_token(call: ThisCall, token_id: Number) -> Response:
    with call.database.writing(ACCOUNTS) as db:
        score_tokens.revoke(db, call.actor, token_id)
    return call.done("/score", "The token is revoked.")


def _page(call: WebCall, result: Assessment | None = None, overlay: str | None = None) -> Response:
    with call.database.reading() as db:
        tokens = score_tokens.tokens_of(db, call.actor)
        model = models.name_in_use(call.server, db, call.actor.clinic_id)
    return call.page("score", result=result, overlay=overlay, tokens=tokens, model=model)


async def _score(call: WebCall, files: Uploads, overlay: bool) -> tuple[Assessment, str | None]:
    limits: ScoringLimits = call.request.app.state.scoring_limits
    limits.admit(call.actor.id)
    limits.waiting += 1
    try:
        return await asyncio.wrap_future(_scoring.submit(_assess, call, files, overlay))
    finally:
        limits.waiting -= 1


def _assess(call: WebCall, files: Uploads, overlay: bool) -> tuple[Assessment, str | None]:
    with call.database.reading() as db:
        in_use = models.in_use(db, call.actor.clinic_id)
    wl, af, mask, af_mask = map(_opened, (files.wl, files.af, files.mask, files.af_mask))
    result = models.scorer(call.server, in_use).score(wl, af, mask, af_mask)
    if not overlay:
        return result.assessment, None
    jpeg = encode_jpeg(result.overlay(_OVERLAY_SIDE), result.assessment.simulated)
    return result.assessment, f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _opened(upload: UploadFile | None) -> Photo | None:
    if upload is None:
        return None
    photo = Photo.open(upload.file.read(), upload.filename or "the photo")
    if math.prod(photo.size) > MAX_PIXELS:
        raise Refused(413, f"{photo.name} is over {MAX_PIXELS // 10**6} megapixels: send a smaller copy.")
    return photo
