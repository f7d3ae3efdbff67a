"""The small elements that FHIR resources are made of: coded concepts, values and quantities."""

from typing import TypeAlias

from mdoc.records.schema import Site
from mdoc.records.terms import Anatomy, Jaw, Side, Term

Json: TypeAlias = dict[str, object]

SNOMED = "http://snomed.info/sct"
_LOINC = "http://loinc.org"
HL7 = "http://terminology.hl7.org/CodeSystem"
_UCUM = "http://unitsofmeasure.org"
_BODY_SITES = {
    Anatomy.BUCCAL_MUCOSA: "16811007",
    Anatomy.LATERAL_TONGUE: "21974007",  # the whole tongue; the text names the surface
    Anatomy.VENTRAL_TONGUE: "21974007",
    Anatomy.DORSAL_TONGUE: "21974007",
    Anatomy.FLOOR_OF_MOUTH: "36360002",
    Anatomy.SOFT_PALATE: "49460000",
    Anatomy.HARD_PALATE: "90228003",
    Anatomy.RETROMOLAR_TRIGONE: "85816001",
    Anatomy.LIP: "48477009",
}
_GINGIVAE = {Jaw.UPPER: "245814000", Jaw.LOWER: "245823002"}
_ORAL_MUCOSA = "113277000"
_SIDES = {Side.LEFT: "7771000", Side.RIGHT: "24028007"}


def body_site(site: Site) -> Json:
    """Return a site's place, coded in SNOMED CT."""
    code = _GINGIVAE.get(site.jaw) if site.anatomy is Anatomy.GINGIVA else _BODY_SITES.get(site.anatomy)
    return concept(SNOMED, code or _ORAL_MUCOSA, site.name)


def concept(system: str, code: str, text: str) -> Json:
    """Return a CodeableConcept."""
    return {"coding": [{"system": system, "code": code}], "text": text}


def coded_value(term: Term) -> Json:
    """Return a term as an Observation's value, or as the reason why it has none."""
    if term == "not_recorded":
        return {"dataAbsentReason": concept(f"{HL7}/data-absent-reason", "unknown", term.text)}
    return {"valueCodeableConcept": concept(f"urn:mdoc:{type(term).__name__.lower()}", term, term.text)}


def loinc_code(code: str, text: str) -> Json:
    """Return an Observation's `code`, in LOINC."""
    return {"code": concept(_LOINC, code, text)}


def measured_value(value: float | None, unit: str) -> Json:
    """Return an Observation's value, in a UCUM unit."""
    return {"valueQuantity": {"value": value, "unit": unit, "system": _UCUM, "code": unit}}


def quantity_component(title: str, value: float | None, unit: str) -> list[Json]:
    """Return a component of an Observation, or none if there is no value."""
    return [] if value is None else [{"code": {"text": title}, **measured_value(value, unit)}]


def without_empty(value: object) -> object:
    """Return the value without any null or empty string, list or object, which FHIR does not allow."""
    if isinstance(value, dict):
        value = {key: kept for key, each in value.items() if (kept := without_empty(each)) is not None}
    elif isinstance(value, list):
        value = [kept for each in value if (kept := without_empty(each)) is not None]
    return None if value in ("", [], {}) else value


def side_qualifiers(side: Side) -> list[Json]:
    """Return a `locationQualifier` for the left or the right, and otherwise an empty one."""
    return [concept(SNOMED, _SIDES[side], side.text)] if side in _SIDES else []
