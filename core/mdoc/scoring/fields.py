"""A result as JSON, the same from `mdoc score --json` and from the server."""

from mdoc.scoring.decision import DISCLAIMER, Assessment


def json_fields(assessment: Assessment) -> dict[str, object]:
    """The fields that docs/reference/scoring.md lists, less the paths."""
    return assessment.model_dump(mode="json") | {
        "reasons": [reason.text for reason in assessment.reasons],
        "reason_codes": [reason.value for reason in assessment.reasons],
        "notice": DISCLAIMER,
    }
