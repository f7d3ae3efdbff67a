"""Build the resources of one exam, and link them to each other."""

import base64
import uuid

from mdoc.advice.history import Lesion
from mdoc.language import day
from mdoc.records.schema import Clinician, Exam, Finding, Pair, Site
from mdoc.records.store import Store
from mdoc.records.terms import Action, Ending, ReferralStatus
from mdoc.referral import wording
from mdoc.referral.fhir.elements import (
    HL7,
    Json,
    body_site,
    coded_value,
    concept,
    quantity_component,
    side_qualifiers,
    without_empty,
)
from mdoc.referral.fhir.patient import history_observations, patient_resource
from mdoc.referral.photos import clean_copy, stored_photo
from mdoc.scoring.decision import DISCLAIMER

_PHOTO_SIDE = 1600  # pixels


class BundleBuilder:
    """Makes the `entries` of one exam's bundle. Each `add_` method adds resources to them."""

    def __init__(self, store: Store, exam: Exam) -> None:
        self.store, self.exam, self.advised = store, exam, store.recommendation(exam.id)
        self.entries: list[Json] = []
        self.results: list[Json] = []
        self.media: list[Json] = []
        test_data = [{"system": f"{HL7}/v3-ActReason", "code": "HTEST"}]
        self.meta = {"security": test_data if exam.simulated else []}
        patient = store.patient(exam.patient_id)
        self.patient = self.add("Patient", exam.patient_id, patient_resource(patient))
        self.sender = self.add_practitioner(exam.id, exam.sender)
        self.examiner = self.sender
        if exam.clinician != exam.sender.name:
            self.examiner = self.add_practitioner(f"{exam.id}/examiner", Clinician(name=exam.clinician))
        # The advice's red flags, in which a finding outweighs an earlier "no".
        for title, fields in history_observations(patient, exam, self.advised.red_flags).items():
            self.add_observation(f"{exam.id}/{title}", title, fields)
        self.conditions = [self.add_condition(lesion) for lesion in self.advised.lesions]
        for site in exam.sites:
            self.add_site(site)
        self.add_request(self.add_report())

    def add(self, kind: str, key: str, fields: Json) -> Json:
        """Add a resource, and return a reference to it."""
        name = uuid.uuid5(uuid.NAMESPACE_URL, f"urn:mdoc:{kind}:{key}")
        resource = {"resourceType": kind, "id": str(name), "meta": self.meta, **fields}
        self.entries.append({"fullUrl": name.urn, "resource": resource})
        return {"reference": name.urn}

    def add_observation(self, key: str, title: str, fields: Json) -> None:
        common = {"status": "final", "subject": self.patient, "effectiveDateTime": self.exam.at.isoformat()}
        self.results.append(self.add("Observation", key, {"code": {"text": title}, **common, **fields}))

    def add_practitioner(self, key: str, clinician: Clinician) -> Json | None:
        registration = {"type": {"text": "Registration number"}, "value": clinician.registration}
        person: Json = {
            "identifier": [registration] if clinician.registration else [],
            "name": [{"text": clinician.name}],
            "address": [{"text": self.exam.clinic}],
        }
        return self.add("Practitioner", key, person) if without_empty(person) else None

    def add_condition(self, lesion: Lesion) -> Json:
        """Add a lesion as it has been followed over the visits."""
        gone = lesion.end if lesion.end and lesion.end.how is not Ending.UNDER_SPECIALIST else None
        status = "resolved" if gone else "active"
        impression = lesion.site.impression
        fields: Json = {
            "clinicalStatus": concept(f"{HL7}/condition-clinical", status, status.capitalize()),
            "category": [concept(f"{HL7}/condition-category", "problem-list-item", "Problem list item")],
            "code": coded_value(impression).get("valueCodeableConcept", {"text": "Oral lesion"}),
            "bodySite": [body_site(lesion.site)],
            "subject": self.patient,
            "recordedDate": lesion.first_seen.isoformat(),
            "abatementDateTime": gone.on.isoformat() if gone else None,
            "evidence": [{"code": [coded_value(lesion.biopsy).get("valueCodeableConcept")]}],
            "note": [{"text": wording.course(lesion, self.exam)}],
        }
        return self.add("Condition", lesion.sightings[0].site.id, fields)

    def add_site(self, site: Site) -> None:
        side = side_qualifiers(site.side)
        structure: Json = {"patient": self.patient, "location": body_site(site), "locationQualifier": side}
        structure["identifier"] = [{"system": "urn:mdoc:series", "value": site.series}]
        where: Json = {"bodySite": body_site(site), "focus": [self.add("BodyStructure", site.id, structure)]}
        lesion = self.advised.lesion_at(site.id)
        parts = [
            {"code": {"text": "Histopathology"}, **coded_value(site.histopathology)},
            {"code": {"text": "Clinician's decision"}, "valueString": wording.site_decision(self.exam, site)},
            *quantity_component("Longest diameter", site.size_mm, "mm"),
            *quantity_component("Duration", lesion.duration_days if lesion else site.duration_days, "d"),
        ]
        if site.second_look != "not_recorded":
            parts.append({"code": {"text": "Second look"}, **coded_value(site.second_look)})
        notes = [site.note.text, site.histopathology_note.text]
        seen: Json = {"performer": [self.examiner], "note": [{"text": n} for n in notes], "component": parts}
        self.add_observation(site.id, "Clinical impression", where | coded_value(site.impression) | seen)
        if site.review:
            category = site.review.category
            review: Json = (
                coded_value(category) if category else {"dataAbsentReason": {"text": site.review.text}}
            )
            review["note"] = [{"text": site.review.note}]
            self.add_observation(f"{site.id}/review", "Remote specialist review", where | review)
        for pair in site.pairs:
            photos = [self.add_photo(site, pair, "White light", pair.wl)]
            photos.append(self.add_photo(site, pair, "Autofluorescence", pair.af))
            for number, finding in enumerate(pair.findings):
                self.add_photo(site, pair, "Attention overlay", finding.overlay)
                result = self.result_fields(f"{pair.id}/{number}", pair, finding) | {"derivedFrom": photos}
                self.add_observation(f"{pair.id}/{number}", "mDOC model result", where | result)

    def add_photo(self, site: Site, pair: Pair, title: str, name: str | None) -> Json | None:
        if name is None:
            return None
        jpeg = clean_copy(stored_photo(self.store, name), _PHOTO_SIDE)
        content = {"contentType": "image/jpeg", "data": base64.b64encode(jpeg).decode()} if jpeg else {}
        fields: Json = {
            "status": "completed",
            "type": concept(f"{HL7}/media-type", "image", "Image"),
            "modality": {"text": title},
            "subject": self.patient,
            "createdDateTime": pair.at.isoformat(),
            "bodySite": body_site(site),
            "deviceName": pair.device.camera,
            "content": content | {"title": f"{site.name}: {title.lower()}{'' if jpeg else ' (damaged)'}"},
        }
        reference = self.add("Media", name, fields)
        self.media.append({"link": reference})
        return reference

    def result_fields(self, key: str, pair: Pair, finding: Finding) -> Json:
        """Add the Device behind a result, and return the fields of the result's Observation."""
        assessment, device = finding.assessment, pair.device
        versions = {
            "Model": assessment.model,
            "Model SHA-256": assessment.model_sha256,
            "Head": assessment.head,
            "Firmware": device.firmware,
            "Calibration profile": device.calibration_profile,
        }
        instrument: Json = {
            "deviceName": [{"name": device.software or "mDOC", "type": "model-name"}],
            "serialNumber": device.light,
            "version": [
                {"type": {"text": kind}, "value": value} for kind, value in versions.items() if value
            ],
        }
        return {
            "effectiveDateTime": finding.at.isoformat(),
            "valueCodeableConcept": concept(
                "urn:mdoc:outcome", assessment.outcome, wording.verdict(assessment)
            ),
            "device": self.add("Device", key, instrument),
            "note": [{"text": f"{wording.explanation(assessment)} {DISCLAIMER}".strip()}],
            "component": [
                *quantity_component("Score", assessment.score, "1"),
                *quantity_component("Threshold: refer from", assessment.thresholds.refer, "1"),
                *quantity_component("Threshold: nothing found below", assessment.thresholds.no_referral, "1"),
            ],
        }

    def add_report(self) -> Json:
        exam, decision, advised = self.exam, self.exam.decision, self.advised
        decided = wording.noted(decision.action, decision.reason) if decision else "Not yet decided"
        conclusion = [
            f"Clinician's decision: {decided}",
            f"mDOC's advice: {advised.advice.text} {' '.join(advised.reasons)}",
            wording.advice_then(exam, advised),
            f"Recheck by {day(exam.recheck.due)}." if exam.recheck else "",
            *(wording.course(lesion, exam) for lesion in advised.lesions),
            exam.note.text,
            DISCLAIMER,
        ]
        fields: Json = {
            "status": "final" if decision else "preliminary",
            "code": {"text": "Oral mucosal examination with white-light and autofluorescence photos"},
            "subject": self.patient,
            "effectiveDateTime": exam.at.isoformat(),
            "performer": [self.examiner],
            "resultsInterpreter": [self.sender],
            "result": self.results,
            "media": self.media,
            "conclusion": "\n".join(filter(None, conclusion)),
        }
        return self.add("DiagnosticReport", exam.id, fields)

    def add_request(self, report: Json) -> None:
        exam, decision, referral = self.exam, self.exam.decision, self.exam.referral
        if not (decision and referral):
            return
        fields: Json = {
            "status": "active" if referral.status is ReferralStatus.MADE else "completed",
            "intent": "order",
            "priority": "urgent" if decision.action is Action.REFER_URGENTLY else "routine",
            "code": {"text": "Specialist assessment of the oral mucosa"},
            "subject": self.patient,
            "occurrencePeriod": {"end": referral.due.isoformat()},
            "authoredOn": decision.at.isoformat(),
            "requester": self.sender,
            "performer": [{"display": referral.to}],
            "reasonCode": [{"text": ground} for ground in wording.grounds(exam, self.advised)],
            "reasonReference": [report],
            "supportingInfo": self.conditions,
            "bodySite": [body_site(site) for site in exam.sites if site.id in decision.site_ids],
            "note": [{"text": referral.outcome.text}, {"text": wording.biopsy(referral.histopathology)}],
        }
        self.add("ServiceRequest", exam.id, fields)
