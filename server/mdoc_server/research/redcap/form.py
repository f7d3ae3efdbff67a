"""The REDCap project's layout, and a site as its record.

A review there is blind, so the record has neither the model's result nor what the clinician wrote after it.
"""

import csv
import io
from dataclasses import dataclass, replace
from operator import attrgetter

from mdoc.records import terms
from mdoc.records.schema import RedFlags, RiskFactors
from mdoc.records.shared import unswayed
from mdoc_server.research.redcap.project import RedcapRow
from mdoc_server.review.decisions import CANNOT_JUDGE
from mdoc_server.review.filing import StoredSite

_COLUMNS = (
    "Variable / Field Name",
    "Form Name",
    "Section Header",
    "Field Type",
    "Field Label",
    "Choices, Calculations, OR Slider Labels",
    "Field Note",
    "Text Validation Type OR Show Slider Number",
    "Text Validation Min",
    "Text Validation Max",
    "Identifier?",
    "Branching Logic (Show field only if...)",
    "Required Field?",
    "Custom Alignment",
    "Question Number (surveys only)",
    "Matrix Group Name",
    "Matrix Ranking?",
    "Field Annotation",
)


@dataclass(frozen=True)
class _Field:
    name: str
    label: str
    kind: str | type[terms.Term]  # a validation, a field type, or the choices
    source: str = ""  # where in a `StoredSite` its value is


_SITE = (
    _Field("record_id", "Site id", "text", "site.id"),
    _Field("evidence", "Version of the photos and findings", "text", "row.evidence"),
    _Field("study_code", "Study code", "text", "exam.study_code"),
    _Field("visit", "Visit", "integer", "exam.visit"),
    _Field("age", "Age (90 stands for 90 and over)", "integer", "exam.age"),
    _Field("gender", "Gender", terms.Gender, "exam.gender"),
    _Field("ethnicity", "Ethnicity", terms.Ethnicity, "exam.ethnicity"),
    _Field("race", "Race", terms.Race, "exam.race"),
    *(
        _Field(name, str(field.title), terms.Habit, f"exam.risk_factors.{name}")
        for name, field in RiskFactors.model_fields.items()
    ),
    *(
        _Field(f"flag_{name}", str(field.title), terms.Answer, f"exam.red_flags.{name}")
        for name, field in RedFlags.model_fields.items()
    ),
    _Field("anatomy", "Site", terms.Anatomy, "site.anatomy"),
    _Field("side", "Side", terms.Side, "site.side"),
    _Field("jaw", "Jaw", terms.Jaw, "site.jaw"),
    _Field("impression", "Clinical impression", terms.Impression, "site.impression"),
    _Field("size_mm", "Size (mm)", "number", "site.size_mm"),
    _Field("duration_days", "Duration (days)", "integer", "site.duration_days"),
    _Field("histopathology", "Histopathology", terms.Histopathology, "site.histopathology"),
    _Field("histopathology_note", "Note on the histopathology", "notes", "site.histopathology_note"),
    _Field("simulated", "Simulated patient", "yesno", "exam.simulated"),
)
_FORMS = {
    "site": _SITE,
    "photos": (
        _Field("pair_id", "Pair id", "text"),
        _Field("wl", "White light", "file"),
        _Field("af", "Autofluorescence", "file"),
    ),
    "review": (
        _Field("decision", "Specialist's decision", terms.Category),
        _Field("decision_note", "Note to the clinician", "notes"),
    ),
}


def dictionary() -> bytes:
    text = io.StringIO()
    lines = (_line(form, field) for form, fields in _FORMS.items() for field in fields)
    csv.writer(text).writerows([_COLUMNS, *lines])  # the table writer would take @READONLY for a formula
    return text.getvalue().encode()


def _line(form: str, field: _Field) -> list[str]:
    if isinstance(field.kind, str):
        numeric = field.kind in ("integer", "number")
        kind, choices, validation = ("text", "", field.kind) if numeric else (field.kind, "", "")
    else:
        more = [f"{CANNOT_JUDGE}, The photos cannot be judged"] if field.kind is terms.Category else []
        listed = [f"{term}, {term.text}" for term in field.kind]
        kind, choices, validation = "radio", " | ".join(listed + more), ""
    annotation = "" if form == "review" else "@READONLY @INLINE" if kind == "file" else "@READONLY"
    return [field.name, form, "", kind, field.label, choices, "", validation, *[""] * 9, annotation]


def rows(found: StoredSite) -> list[RedcapRow]:
    """Return the site's record, and a numbered instance of `photos` for each pair."""
    blinded = replace(found, site=unswayed(found.site))
    site = {field.name: _text(attrgetter(field.source)(blinded)) for field in _SITE}
    photos = {"record_id": found.site.id, "redcap_repeat_instrument": "photos"}
    return [
        site | {"site_complete": "2"},
        *(
            photos | {"redcap_repeat_instance": str(number), "pair_id": pair.id, "photos_complete": "2"}
            for number, pair in enumerate(found.site.pairs, 1)
        ),
    ]


def _text(value: object) -> str:
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)
