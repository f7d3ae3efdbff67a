"""A patient and their history, as the fields of FHIR resources."""

from collections.abc import Sequence

from mdoc.records.schema import Exam, Patient, RedFlags, titled
from mdoc.records.terms import Gender, Habit, Term
from mdoc.referral.fhir.elements import (
    HL7,
    Json,
    coded_value,
    concept,
    loinc_code,
    measured_value,
    quantity_component,
)

_AGE, _PAST_ILLNESS, _MEDICATION_USE, _SYMPTOM = "30525-0", "11348-0", "10160-0", "75325-1"


def patient_resource(patient: Patient) -> Json:
    """Return the fields of the Patient resource."""
    identifiers = [
        {"type": concept(f"{HL7}/v2-0203", "MR", "Chart number"), "value": patient.chart_number},
        {"type": {"text": "Health id"}, "value": patient.health_id},
    ]
    # A year that was worked out from an age may be one off, so the age goes into an Observation instead.
    year = None if patient.birth_year_from_age else patient.birth_year
    language = concept("urn:ietf:bcp:47", patient.language.replace("_", "-"), "")
    return {
        "identifier": [each for each in identifiers if each["value"]],
        "name": [{"text": patient.name}],
        "telecom": [{"system": "phone", "value": patient.phone}] if patient.phone else [],
        "gender": "unknown" if patient.gender is Gender.NOT_RECORDED else patient.gender.value,
        "birthDate": str(patient.birth_date or year or ""),
        "address": [{"text": patient.address}],
        "communication": [{"language": language, "preferred": True}] if patient.language else [],
    }


def history_observations(patient: Patient, exam: Exam, red_flags: RedFlags) -> dict[str, Json]:
    """Return the fields of an Observation for each part of the history, by its title."""
    facts: dict[str, Json] = {}
    groups: dict[str, Sequence[tuple[str, Term]]] = {
        "Demographics": [("Ethnicity", patient.ethnicity), ("Race", patient.race)],
        "Risk factors": titled(exam.risk_factors),
        "Red flags": titled(red_flags),
    }
    for title, answers in groups.items():
        parts = [{"code": {"text": question}, **coded_value(answer)} for question, answer in answers]
        facts[title] = {"component": parts}

    for (title, habit), (_, amount) in zip(titled(exam.risk_factors), exam.habit_amounts, strict=True):
        parts = [
            *quantity_component("Amount", amount.per_day, "/d"),
            *quantity_component("Duration", amount.years, "a"),
        ]
        if parts and habit in (Habit.CURRENT, Habit.FORMER):
            facts[title] = coded_value(habit) | {"component": parts}
    if patient.birth_year_from_age:
        age = measured_value(patient.age_on(exam.at.date()), "a")
        facts["Age"] = loinc_code(_AGE, "Age, as the patient gave it") | age
    if exam.medical_history:
        facts["History"] = loinc_code(_PAST_ILLNESS, "Medical history") | {
            "valueString": exam.medical_history
        }
    if exam.medicines:
        facts["Medicines"] = loinc_code(_MEDICATION_USE, "Medicines") | {"valueString": exam.medicines}
    if exam.symptoms == ():
        facts["Symptoms"] = loinc_code(_SYMPTOM, "Symptom") | {"valueString": "None"}
    for symptom in exam.symptoms or ():
        facts[symptom.text] = loinc_code(_SYMPTOM, "Symptom") | coded_value(symptom)
    if exam.allergies:
        facts["Allergies"] = {"valueString": exam.allergies}
    if exam.neck_nodes != "not_recorded" or exam.neck_note:
        facts["Neck nodes"] = coded_value(exam.neck_nodes) | {"note": [{"text": exam.neck_note}]}
    if exam.mouth_opening_mm is not None:
        facts["Mouth opening"] = measured_value(exam.mouth_opening_mm, "mm")
    if exam.whole_mouth:
        facts["Whole mouth examined"] = {"valueBoolean": True}
    return facts
