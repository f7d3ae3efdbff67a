"""The pages for datasets and models."""

from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from mdoc_server.research import adapting, datasets, models
from mdoc_server.storage import tables
from mdoc_server.sync import consent
from mdoc_server.web.pages import Checksum, ThisCall, WebCall, attachment

router = APIRouter(tags=["research"])


@router.get("/datasets")
def dataset_page(call: ThisCall) -> Response:
    clinic_id, exports = call.actor.clinic_id, tables.exports
    with call.database.reading() as db:
        earlier = select(exports).filter_by(clinic_id=clinic_id, kind=consent.ExportKind.DATASET.value)
        rows = db.execute(earlier.order_by(exports.c.id.desc()).limit(50)).all()
        return call.page("datasets", counts=datasets.counts(db, clinic_id), exports=rows)


@router.post("/datasets", response_class=StreamingResponse)
def download_dataset(call: ThisCall) -> Response:
    """A zip of a folder that `mdoc train` takes."""
    with call.writing() as db:
        number, site_ids = datasets.begin_export(db, call.actor)
    pieces, headers = datasets.zipped(call.server, site_ids), attachment(f"mdoc-dataset-{number}.zip")
    return StreamingResponse(pieces, media_type="application/zip", headers=headers)


@router.get("/models")
def list_models(call: ThisCall) -> Response:
    clinic_id = call.actor.clinic_id
    with call.database.reading() as db:
        rows = db.execute(
            select(tables.models).filter_by(clinic_id=clinic_id).order_by(tables.models.c.id.desc())
        )
        in_use, name = models.in_use(db, clinic_id), models.name_in_use(call.server, db, clinic_id)
        return call.page("models", models=rows.all(), in_use=in_use, name_in_use=name)


@router.post("/models", status_code=303)
def upload_model(call: ThisCall, bundle: UploadFile) -> Response:
    """Verify a bundle and compare it with the model in use. No phone gets it yet."""
    return compare_model(call, models.upload(call.server, call.actor, bundle.file.read()))


@router.post("/models/shipped", status_code=303)
def add_shipped_model(call: ThisCall) -> Response:
    """Add and compare the model that comes with mDOC, so that a clinic can go back to it."""
    content = models.shipped(call.server).read_bytes()
    return compare_model(call, models.upload(call.server, call.actor, content))


@router.post("/models/adapt", status_code=303)
def adapt_model(call: ThisCall) -> Response:
    """Fit the model in use to the clinic's decided photos, and compare the result with it."""
    return _compared(call, adapting.adapt(call.server, call.actor))


@router.get("/models/{sha256}")
def show_model(call: ThisCall, sha256: Checksum) -> Response:
    with call.database.reading() as db:
        model, in_use = models.find(db, call.actor, sha256), models.in_use(db, call.actor.clinic_id)
        digest = models.decisions_digest(db, call.actor.clinic_id)
        suspects = models.labels_to_check(call.server, db, model)
    if suspects:
        call.log("viewed labels to check", f"{model.name} {sha256[:12]}")
    fresh = model.comparison and in_use in (model.compared_with, sha256)
    comparison = models.Comparison.model_validate_json(model.comparison) if fresh else None
    return call.page(
        "model",
        model=model,
        published=in_use == sha256,
        comparison=comparison,
        digest=digest,
        suspects=suspects,
    )


@router.post("/models/{sha256}/compare", status_code=303)
def compare_model(call: ThisCall, sha256: Checksum) -> Response:
    models.compare(call.server, call.actor, sha256)
    return _compared(call, sha256)


@router.post("/models/{sha256}/publish", status_code=303)
def publish_model(
    call: ThisCall, sha256: Checksum, accept_misses: Annotated[bool, Form()] = False
) -> Response:
    models.publish(call.server, call.actor, sha256, accept_misses)
    return call.done("/models", "The model is published. Each phone offers it after its next sync.")


def _compared(call: WebCall, sha256: str) -> Response:
    return call.done(
        f"/models/{sha256}", "The comparison is ready. No phone gets a model until you publish it."
    )
