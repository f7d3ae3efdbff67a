"""An exam for review and research: a study code in place of the patient, and only the mouth in view."""

import hashlib
import re
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from mdoc.advice.rule import clinical_advice_by_site
from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.photo import Photo, Pixels
from mdoc.records.figures import facts_of
from mdoc.records.schema import MAX_PAIRS, Note, Observation, Pair, Patient, Site, dialled
from mdoc.records.shared import OLDEST_AGE, SharedExam, SharedPair, SharedSite, unswayed
from mdoc.records.store import Store
from mdoc.records.terms import Advice, Answer
from mdoc.referral.photos import clean_copy, stored_photo
from mdoc.scoring.decision import Assessment, Reason
from mdoc.scoring.mask import Box, bounding_box, encode_mask
from mdoc.scoring.segmenter import Segmenter

_LONGEST_SIDE = 1600  # pixels
_MARGIN = 0.05  # of the outline's size, so that a reviewer can widen it
_SPECK = 0.1  # of the largest patch: a smaller one, such as the corner of an eye, does not widen the crop
_GROUPING = r"[ ().-]{0,2}"  # between the digits of a number


@dataclass(frozen=True)
class Pseudonymised:
    """An exam and its pictures, as the server is sent them."""

    exam: SharedExam
    pictures: dict[str, bytes]  # by SHA-256


def pseudonymise(store: Store, exam_id: str) -> Pseudonymised:
    """Return the exam as the server is sent it. The same record always gives the same bytes.

    A photo that is damaged, or shows no mouth, is left out.
    """
    exam = store.exam(exam_id)
    history = store.exams(exam.patient_id)
    patient = store.patient(exam.patient_id)
    if Answer.YES not in (patient.consent.review, patient.consent.research):
        raise MdocError(
            tr("the patient has consented to neither remote review nor research: nothing is shared")
        )
    age = patient.age_on(exam.at.date())
    called_for = clinical_advice_by_site(exam.replace(sites=[unswayed(s) for s in exam.sites]), history)
    pictures: dict[str, bytes] = {}
    shared = SharedExam(
        id=exam.id,
        study_code=patient.study_code,
        visit=exam.visit,
        former_codes=patient.study_codes[1:],
        simulated=exam.simulated,
        consent=patient.consent,
        withdrawals=patient.withdrawals,
        age=None if age is None else min(age, OLDEST_AGE),
        gender=patient.gender,
        ethnicity=patient.ethnicity,
        race=patient.race,
        risk_factors=exam.risk_factors,
        red_flags=exam.red_flags,
        note=_text(exam.note, patient),
        sites=tuple(_site(store, site, called_for[site.id], patient, pictures) for site in exam.sites),
        month=f"{exam.at:%Y-%m}",
        camp=exam.camp,
        advice=store.recommendation(exam.id).advice,
        action=exam.decision.action if exam.decision else None,
        reason=_text(exam.decision.reason, patient) if exam.decision else "",
        referral_status=exam.referral.status if exam.referral else None,
        facts=facts_of(exam, history),
        moved_pairs=tuple(sorted(set(exam.moved_pairs))),
    )
    return Pseudonymised(shared, pictures)


def _site(
    store: Store, site: Site, advice: Advice, patient: Patient, pictures: dict[str, bytes]
) -> SharedSite:
    pairs = []
    withheld: list[Assessment] = []
    for pair in site.pairs:
        assessments = tuple(finding.assessment for finding in pair.findings)
        cropped = _cropped(store, pair)
        names = {role: hashlib.sha256(picture).hexdigest() for role, picture in cropped.items()}
        pictures.update({names[role]: picture for role, picture in cropped.items()})
        if cropped:
            device = pair.device.replace(camera="")  # an imported photo's comes from its EXIF
            pairs.append(SharedPair(id=pair.id, device=device, assessments=assessments, **names))
        else:
            withheld += assessments
    return SharedSite(
        **{field: getattr(site, field) for field in Observation.model_fields},
        note=_text(site.note, patient),
        histopathology_note=_text(site.histopathology_note, patient),
        pairs=tuple(pairs),
        withheld=tuple(withheld[:MAX_PAIRS]),
        clinical_advice=advice,
    )


def _cropped(store: Store, pair: Pair) -> dict[str, bytes]:
    """Return a pair's photos and mask, cropped to the mouth. Return none of them if no mouth is found."""
    photo = stored_photo(store, pair.wl)
    if photo is None or (mask := _outline(store, pair, photo)) is None:
        return {}
    box = _mouth(mask)
    if (wl := clean_copy(photo, _LONGEST_SIDE, box)) is None:
        return {}
    outline = cv2.resize(box.cut(mask), Photo.open(wl).size) > 127
    cropped = {"wl": wl, "mask": encode_mask(outline.view(np.uint8))}
    af = clean_copy(stored_photo(store, pair.af), _LONGEST_SIDE, box)
    return cropped | {"af": af} if af else cropped


def _outline(store: Store, pair: Pair, wl: Photo) -> Pixels | None:
    """Return the clinician's last outline, or else the model's. None means that no mouth is in view."""
    finding = max(reversed(pair.findings), key=lambda each: each.corrected, default=None)
    if finding and Reason.NO_MOUTH in finding.assessment.reasons:
        return None
    # A retake may have the whole frame for an outline, and be a blurred face.
    trusted = finding and (finding.corrected or finding.assessment.score is not None)
    if finding and trusted and (stored := stored_photo(store, finding.outline)):
        return np.ascontiguousarray(stored.pixels()[..., 0])
    segmenter = _segmenter()
    try:
        found = segmenter.outline(wl)
    except MdocError:  # it was cut short before it was imported
        return None
    return found.mask if found.mouth and found.mask.any() else None


@cache
def _segmenter() -> Segmenter:
    return Segmenter.load()


def _mouth(mask: Pixels) -> Box:
    """Return the box around the outline, with a margin."""
    _, patches, statistics, _ = cv2.connectedComponentsWithStats(mask)
    areas = statistics[1:, cv2.CC_STAT_AREA]
    box = bounding_box(np.isin(patches, 1 + np.flatnonzero(areas >= _SPECK * areas.max())).view(np.uint8))
    across, down = _MARGIN * (box.right - box.left), _MARGIN * (box.bottom - box.top)
    rows, columns = mask.shape
    # On the mask's own grid, so that it and the photo are cut at the same place.
    left, right = (
        round(min(1, max(0, x)) * columns) / columns for x in (box.left - across, box.right + across)
    )
    top, bottom = (round(min(1, max(0, y)) * rows) / rows for y in (box.top - down, box.bottom + down))
    return Box(left, top, right, bottom)


def _text(note: Note, patient: Patient) -> str:
    """Return a note that is marked for sharing, with all that names the patient struck from it."""
    if not note.shared:
        return ""
    patterns = [pattern for record in (patient, *patient.merged) for pattern in _identifying(record)]
    return re.sub("|".join(patterns), "…", note.text, flags=re.IGNORECASE)


def _identifying(patient: Patient) -> list[str]:
    """Return patterns for a record's name, numbers, address and birth date, as a note might spell them."""
    words = [patient.name, patient.address, patient.chart_number, patient.health_id]
    words += re.findall(r"\w{2,}", patient.name) + re.findall(r"[^\s,.\d]{4,}", patient.address)
    # A script that is written without spaces has no word boundaries to look for.
    patterns = [
        re.escape(word) if ord(word[0]) >= 0x900 else rf"(?<!\w){re.escape(word)}(?!\w)"
        for word in words
        if word
    ]
    for digits in (dialled(patient.phone).lstrip("+"), dialled(patient.health_id).lstrip("+")):
        if len(digits) >= 5:  # with any grouping, and with or without the country's or the area's code
            patterns.append(rf"\+?(?:\d{_GROUPING}){{0,9}}" + _GROUPING.join(digits[-7:]))
    if born := patient.birth_date:
        day, month = rf"0?{born.day}(?:st|nd|rd|th)?", rf"(?:0?{born.month}|[^\W\d]{{3,10}})"
        year, gap = rf"(?:{born.year // 100})?{born.year % 100:02}", r"[ ,./-]{1,2}"
        orders = ((day, month, year), (month, day, year), (year, month, day))
        patterns += [rf"\b{gap.join(order)}\b" for order in orders]
    return patterns
