"""The exam and its referral as a FHIR R4 bundle."""

import json

from mdoc.language import ENGLISH, speaking
from mdoc.records.store import Store
from mdoc.referral.fhir.builder import BundleBuilder
from mdoc.referral.fhir.elements import without_empty


def bundle(store: Store, exam_id: str) -> bytes:
    """Return the bundle as JSON. Its ids are the same each time, so a receiver can tell a second copy."""
    exam = store.exam(exam_id)
    with speaking(ENGLISH):
        builder = BundleBuilder(store, exam)
    document = {
        "resourceType": "Bundle",
        "id": exam.id,
        "meta": builder.meta,
        "type": "collection",
        "entry": builder.entries,
    }
    return json.dumps(without_empty(document), ensure_ascii=False, indent=1).encode()
