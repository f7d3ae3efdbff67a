"""File photos and their results under a site, and move those that were filed in the wrong place."""

from typing import TYPE_CHECKING

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.photo import Photo, encode_jpeg
from mdoc.records import visits
from mdoc.records.charts import Charts
from mdoc.records.schema import Device, Exam, Finding, Move, Note, Pair
from mdoc.records.terms import Answer
from mdoc.scoring.decision import Assessment, Reason
from mdoc.scoring.mask import encode_mask

if TYPE_CHECKING:
    from mdoc.scoring.result import Result

_OVERLAY_SIZE = 448  # pixels


def add_pair(
    charts: Charts,
    exam_id: str,
    site_id: str,
    wl: bytes,
    af: bytes | None,
    device: Device | None,
    problems: tuple[Reason, ...],
) -> Pair:
    photos = [Photo.open(each) for each in (wl, af) if each is not None]
    with charts.changing():
        exam = _exam_with_consent(charts, exam_id)
        pair = Pair(
            wl=charts.put_picture(exam.patient_id, wl),
            af=None if af is None else charts.put_picture(exam.patient_id, af),
            device=device or Device(camera=photos[0].camera[:200]),
            problems=problems,
            simulated=any(photo.simulated for photo in photos),
        )
        charts.put_exam(exam.with_site(site_id, pairs=[*exam.site(site_id).pairs, pair]))
    return pair


def add_result(
    charts: Charts, exam_id: str, pair_id: str, result: "Result | Assessment", corrected: bool
) -> Finding:
    assessment = result if isinstance(result, Assessment) else result.assessment
    pictures = {} if isinstance(result, Assessment) else _encoded_pictures(result)
    with charts.changing():
        exam = charts.exam(exam_id)
        _, pair = exam.find_pair(pair_id)
        stored = {name: charts.put_picture(exam.patient_id, each) for name, each in pictures.items()}
        finding = Finding(assessment=assessment, corrected=corrected).replace(**stored)
        charts.put_exam(exam.with_pair(pair.replace(findings=[*pair.findings, finding])))
    return finding


def move_pair(
    charts: Charts, exam_id: str, pair_id: str, to_exam_id: str, to_site_id: str, reason: str
) -> Pair:
    """Move one pair with its results, and record the move on it."""
    exam = charts.exam(exam_id)
    site, pair = exam.find_pair(pair_id)
    left = [each for each in site.pairs if each != pair]
    gone = [pair_id] if to_exam_id != exam_id else []
    charts.put_exam(exam.with_site(site.id, pairs=left).replace(moved_pairs=[*exam.moved_pairs, *gone]))

    move = Move(from_exam=exam_id, from_site=site.id, reason=Note(text=reason))
    pair = pair.replace(moves=[*pair.moves, move])
    target = _exam_with_consent(charts, to_exam_id)
    if target.patient_id != exam.patient_id:
        charts.hand_over_pictures(pair.pictures, target.patient_id)
    target = target.replace(moved_pairs=[key for key in target.moved_pairs if key != pair_id])
    charts.put_exam(target.with_site(to_site_id, pairs=[*target.site(to_site_id).pairs, pair]))
    return pair


def move_finding(charts: Charts, exam_id: str, site_id: str, to_exam_id: str, to_site_id: str) -> None:
    """Move all that is recorded at a site but its photos: impression, size, biopsy, notes and reviews."""
    exam = charts.exam(exam_id)
    source = exam.site(site_id)
    charts.put_site(exam, visits.without_finding(source))
    target = charts.exam(to_exam_id)
    charts.put_site(target, visits.with_finding(target.site(to_site_id), to_exam_id, source))


def _exam_with_consent(charts: Charts, exam_id: str) -> Exam:
    """Return the exam, or raise an error if its patient has not consented to imaging."""
    exam = charts.exam(exam_id)
    if charts.patient(exam.patient_id).consent.imaging is not Answer.YES:
        raise MdocError(tr("the patient has not consented to imaging: record their consent first"))
    return exam


def _encoded_pictures(result: "Result") -> dict[str, bytes]:
    """Return the overlay and the outline as files, by their fields in `Finding`."""
    pictures = {"overlay": encode_jpeg(result.overlay(_OVERLAY_SIZE), simulated=result.assessment.simulated)}
    if result.mask.any():
        pictures["outline"] = encode_mask(result.mask)
    return pictures
