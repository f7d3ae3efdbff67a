"""A dataset goes out, and a model comes back."""

from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from mdoc_server.research import adapting, datasets, models
from mdoc_server.storage import tables
from mdoc_server.sync import consent
from mdoc_server.web.pages import Checksum, Visit, Visiting, attachment

router = APIRouter(tags=["research"])


@router.get("/datasets")
def dataset_page(visit: Visiting) -> Response:
    clinic_id, exports = visit.actor.clinic_id, tables.exports
    with visit.database.reading() as db:
        earlier = select(exports).filter_by(clinic_id=clinic_id, kind=consent.ExportKind.DATASET.value)
        rows = db.execute(earlier.order_by(exports.c.id.desc()).limit(50)).all()
        return visit.page("datasets", counts=datasets.counts(db, clinic_id), exports=rows)


@router.post("/datasets", response_class=StreamingResponse)
def download_dataset(visit: Visiting) -> Response:
    """A zip of a folder that `mdoc train` takes."""
    with visit.writing() as db:
        number, site_ids = datasets.begin_export(db, visit.actor)
    pieces, headers = datasets.zipped(visit.server, site_ids), attachment(f"mdoc-dataset-{number}.zip")
    return StreamingResponse(pieces, media_type="application/zip", headers=headers)


@router.get("/models")
def list_models(visit: Visiting) -> Response:
    clinic_id = visit.actor.clinic_id
    with visit.database.reading() as db:
        rows = db.execute(
            select(tables.models).filter_by(clinic_id=clinic_id).order_by(tables.models.c.id.desc())
        )
        in_use, name = models.in_use(db, clinic_id), models.name_in_use(visit.server, db, clinic_id)
        return visit.page("models", models=rows.all(), in_use=in_use, name_in_use=name)


@router.post("/models", status_code=303)
def upload_model(visit: Visiting, bundle: UploadFile) -> Response:
    """Verify a bundle and compare it with the model in use. No phone gets it yet."""
    return compare_model(visit, models.upload(visit.server, visit.actor, bundle.file.read()))


@router.post("/models/shipped", status_code=303)
def add_shipped_model(visit: Visiting) -> Response:
    """The same for the model that comes with mDOC, so that a clinic can go back to it."""
    content = models.shipped(visit.server).read_bytes()
    return compare_model(visit, models.upload(visit.server, visit.actor, content))


@router.post("/models/adapt", status_code=303)
def adapt_model(visit: Visiting) -> Response:
    """Fit the model in use to the clinic's decided photos, and compare the result with it."""
    return _compared(visit, adapting.adapt(visit.server, visit.actor))


@router.get("/models/{sha256}")
def show_model(visit: Visiting, sha256: Checksum) -> Response:
    with visit.database.reading() as db:
        model, in_use = models.find(db, visit.actor, sha256), models.in_use(db, visit.actor.clinic_id)
        digest = models.decisions_digest(db, visit.actor.clinic_id)
        suspects = models.labels_to_check(visit.server, db, model)
    if suspects:
        visit.log("viewed labels to check", f"{model.name} {sha256[:12]}")
    fresh = model.comparison and in_use in (model.compared_with, sha256)
    comparison = models.Comparison.model_validate_json(model.comparison) if fresh else None
    return visit.page(
        "model",
        model=model,
        published=in_use == sha256,
        comparison=comparison,
        digest=digest,
        suspects=suspects,
    )


@router.post("/models/{sha256}/compare", status_code=303)
def compare_model(visit: Visiting, sha256: Checksum) -> Response:
    models.compare(visit.server, visit.actor, sha256)
    return _compared(visit, sha256)


@router.post("/models/{sha256}/publish", status_code=303)
def publish_model(
    visit: Visiting, sha256: Checksum, accept_misses: Annotated[bool, Form()] = False
) -> Response:
    models.publish(visit.server, visit.actor, sha256, accept_misses)
    return visit.done("/models", "The model is published. Each phone offers it after its next sync.")


def _compared(visit: Visit, sha256: str) -> Response:
    return visit.done(
        f"/models/{sha256}", "The comparison is ready. No phone gets a model until you publish it."
    )
