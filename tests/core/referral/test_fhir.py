import base64
import json
import re

import pytest
from fhir.resources.R4B.bundle import Bundle as R4BBundle
from fhirclient.models.bundle import Bundle as R4Bundle
from fhirclient.models.fhirabstractbase import FHIRValidationError
from pydantic import BaseModel

from mdoc.language import speaking
from mdoc.photo import Photo
from mdoc.records.schema import Note, RedFlags, Review
from mdoc.records.terms import Anatomy
from mdoc.referral.fhir import bundle
from tests.core.records.clinic import damage, enrol, photo, result, visit
from tests.core.referral import test_letter


@pytest.fixture
def referred(store):
    exam = visit(store, enrol(store, gender="female"), "refer", size_mm=8, note=Note(text='"firm" <b>'))
    flags = RedFlags(neck_lump="yes")
    store.update_exam(exam.id, red_flags=flags, clinician="Simulated Dentist", clinic="Simulated Clinic")
    store.sync.add_review(
        Review(exam_id=exam.id, site_id=exam.sites[0].id, category="refer_other", revision=1)
    )
    for anatomy in Anatomy:
        site = store.add_site(exam.id, anatomy, "right", jaw="lower", duration_days=0)
    store.add_result(exam.id, store.add_pair(exam.id, site.id, photo()).id, result("retake"))
    return store.decide(exam.id, "refer_urgently", to="Simulated Hospital")


def check_codes(element):
    """fhir.resources lists the codes of each closed value set, but does not hold a resource to them."""
    for name, field in type(element).model_fields.items():
        value, codes = getattr(element, name), (field.json_schema_extra or {}).get("enum_values", ["+"])
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, BaseModel):
                check_codes(each)
            elif each is not None and "+" not in codes:
                assert each in codes, name


def validated(content):
    """fhirclient is generated from R4's definitions; fhir.resources, from R4B's, also checks each format."""
    document = json.loads(content)
    assert R4Bundle(document, strict=True).as_json() == document
    check_codes(R4BBundle.model_validate(document))
    assert not re.search(rb': (""|\[\]|\{\}|null)', content)
    urls = [entry["fullUrl"] for entry in document["entry"]]
    assert len(set(urls)) == len(urls)
    assert set(re.findall(r'"reference": "(.*?)"', content.decode())) <= set(urls)
    resources = {}
    for entry in document["entry"]:
        resources.setdefault(entry["resource"]["resourceType"], []).append(entry["resource"])
    return resources


def test_a_referral_is_valid_and_says_what_the_record_says(store, referred):
    resources = validated(bundle(store, referred.id))

    (patient,), (request,), (report,) = (
        resources[k] for k in ("Patient", "ServiceRequest", "DiagnosticReport")
    )
    assert (patient["birthDate"], patient["gender"]) == ("1961-03-17", "female")
    assert patient["meta"]["security"][0]["code"] == "HTEST"
    assert (request["priority"], request["occurrencePeriod"]["end"]) == ("urgent", str(referred.referral.due))
    assert "neck lump" in request["reasonCode"][0]["text"]
    assert "not a diagnosis" in report["conclusion"]
    places = {
        each["location"]["text"]: [
            c["coding"][0]["code"] for c in (each["location"], *each["locationQualifier"])
        ]
        for each in resources["BodyStructure"]
    }
    assert places["Left lateral tongue"] == ["21974007", "7771000"]
    assert places["Right lower gingiva"] == ["245823002", "24028007"]
    observations = {each["code"]["text"]: each for each in reversed(resources["Observation"])}
    assert [c["valueQuantity"]["value"] for c in observations["mDOC model result"]["component"]] == [
        0.91,
        0.5,
        0.2,
    ]
    assert "dataAbsentReason" in observations["Red flags"]["component"][0]
    sizes = [Photo.open(base64.b64decode(each["content"]["data"])).size for each in resources["Media"]]
    assert sizes == [(48, 64), (48, 64), (448, 448), (48, 64), (448, 448)]
    assert bundle(store, referred.id) == bundle(store, referred.id)


def test_the_bundle_carries_the_letters_facts_in_english_whatever_the_app_speaks(store):
    exam = test_letter.referred(store)
    store.update_patient(exam.patient_id, language="hi", health_id="SIM-12")
    with speaking("hi"):
        content = bundle(store, exam.id)
    assert content == bundle(store, exam.id)
    resources = validated(content)

    (patient,), (request,) = resources["Patient"], resources["ServiceRequest"]
    assert patient["telecom"] == [{"system": "phone", "value": "+91 55501 00000"}]
    assert [each["value"] for each in patient["identifier"]] == ["SIM-4471", "SIM-12"]
    people = {f"urn:uuid:{each['id']}": each for each in resources["Practitioner"]}
    assert people[request["requester"]["reference"]]["identifier"][0]["value"] == "SIM-DC-77"
    assert people[resources["DiagnosticReport"][0]["performer"][0]["reference"]]["name"] == [
        {"text": "Simulated Dentist"}
    ]
    facts = {each["code"]["text"]: each for each in resources["Observation"]}
    assert facts["Medicines"]["valueString"] == "Warfarin"
    assert facts["Mouth opening"]["valueQuantity"]["value"] == 24
    assert [part["valueQuantity"]["value"] for part in facts["Areca nut"]["component"]] == [6, 20]
    assert "Alcohol" not in facts
    flags = {part["code"]["text"]: part for part in facts["Red flags"]["component"]}
    assert flags["Red or red-and-white patch, like erythroplakia"]["valueCodeableConcept"]["text"] == "Yes"
    followed = min(resources["Condition"], key=lambda each: each["recordedDate"])
    assert followed["recordedDate"] == str(store.exams(exam.patient_id)[0].at.date())
    assert followed["clinicalStatus"]["coding"][0]["code"] == "active"


def test_a_year_of_birth_is_a_partial_date_and_an_age_is_no_date(store):
    def of(**known):
        return validated(bundle(store, store.start_exam(store.add_patient("Simulated", **known).id).id))

    assert of(birth_year=1970)["Patient"][0]["birthDate"] == "1970"
    aged = of(age=54)
    assert "birthDate" not in aged["Patient"][0]
    assert [each["valueQuantity"]["value"] for each in aged["Observation"] if "valueQuantity" in each] == [54]


def test_an_exam_with_nothing_recorded_is_valid_and_requests_nothing(store):
    resources = validated(bundle(store, store.start_exam(store.add_patient("Simulated Patient").id).id))
    assert "ServiceRequest" not in resources
    assert resources["DiagnosticReport"][0]["status"] == "preliminary"


def test_a_damaged_photo_holds_up_no_bundle(store, referred, tmp_path):
    damage(tmp_path / "data", "picture", referred.sites[0].pairs[0].wl)
    content = validated(bundle(store, referred.id))["Media"][0]["content"]
    assert content == {"title": "Left lateral tongue: white light (damaged)"}


def test_the_validators_do_refuse_a_wrong_bundle(store, referred):
    with pytest.raises(FHIRValidationError, match="intent"):
        validated(bundle(store, referred.id).replace(b'"intent"', b'"intention"'))
    with pytest.raises(AssertionError, match="priority"):
        validated(bundle(store, referred.id).replace(b'"urgent"', b'"soon"'))
