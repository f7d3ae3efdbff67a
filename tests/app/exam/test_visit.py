"""The exam's workflow, without a window. The two models refer every photo, and clear every photo."""

from dataclasses import replace
from datetime import timedelta
from functools import cache

import cv2
import numpy as np
import pytest

from mdoc.errors import MdocError
from mdoc.photo import Photo
from mdoc.records.schema import now
from mdoc.records.terms import Action, Advice, Anatomy, Answer, Ending, Impression, Side
from mdoc.scoring.decision import Outcome, Reason
from mdoc_app.exam import advice_words
from mdoc_app.exam.brush import Brush
from mdoc_app.exam.calipers import Span, width_by_reference
from mdoc_app.exam.photos import PhotoView
from mdoc_app.exam.places import TOUR, MouthPlace
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.storage.practice import open_practice
from mdoc_app.wording import Tone
from mdoc_device.faults import DeviceError
from mdoc_device.simulator import Finding, Scene
from tests.server.research.test_models import variant

TONGUE = MouthPlace(Anatomy.LATERAL_TONGUE, Side.LEFT)
WARY, CARELESS = 0, 1
pytestmark = pytest.mark.slow
cache_of_variants = cache(variant)


@pytest.fixture
def visit(practice, patient):
    started = PatientVisit.start(practice, patient.id)
    started.eyewear = True
    return started


@pytest.fixture
def site(visit):
    return visit.describe(TONGUE, impression=Impression.NORMAL)


@pytest.fixture
def lesion(visit):
    return visit.describe(TONGUE, impression=Impression.BENIGN_GROWTH, size_mm=9, duration_days=5)


def use(practice, threshold):
    practice.models.install(cache_of_variants("fixed", threshold))


def said(visit, site, photos):
    return advice_words.verdict(visit.recommendation, site.id, photos.finding.assessment)


def test_no_photo_is_taken_without_an_impression_eyewear_and_consent(visit, rig, practice, patient):
    site = visit.describe(TONGUE)
    with pytest.raises(MdocError, match="own impression"):
        visit.capture(rig, site.id, True)
    visit.describe(TONGUE, impression=Impression.NORMAL)
    visit.eyewear = False
    with pytest.raises(MdocError, match="eyewear"):
        visit.capture(rig, site.id, True)
    practice.record_consent(patient.id, imaging=Answer.NO)
    visit.reload()
    with pytest.raises(MdocError, match="consent"):
        visit.capture(rig, site.id, False)
    assert practice.store.exam(visit.exam.id).site(site.id).pairs == ()


def test_eyewear_is_asked_again_when_an_exam_is_resumed(visit, practice):
    assert not PatientVisit.interrupted(practice).eyewear


def test_no_to_the_rest_keeps_a_yes(visit):
    visit.answer("red_flags", neck_lump=Answer.YES)
    visit.deny_open_flags()
    assert visit.exam.red_flags.neck_lump is Answer.YES
    assert len(visit.exam.red_flags.answered(Answer.NO)) == 9


def test_a_cleared_photo_is_good_news_only_when_every_flag_is_a_no(visit, site, rig, practice):
    use(practice, CARELESS)
    photos = visit.capture(rig, site.id, True)
    assert photos.finding.assessment.outcome is Outcome.NO_REFERRAL
    assert said(visit, site, photos).tone is Tone.NEUTRAL
    visit.deny_open_flags()
    assert said(visit, site, photos).tone is Tone.GOOD
    assert "does not rule out" in said(visit, site, photos).text
    visit.answer("red_flags", ulcer=Answer.YES)
    assert said(visit, site, photos).title == "Refer urgently"
    assert "found nothing" not in said(visit, site, photos).text


def test_a_later_photo_never_takes_a_referral_off_the_screen(visit, lesion, rig, practice, simulation):
    visit.deny_open_flags()
    use(practice, WARY)
    visit.capture(rig, lesion.id, True)
    use(practice, CARELESS)
    assert said(visit, lesion, visit.capture(rig, lesion.id, True)).title == "Refer"
    simulation.camera.subject.defocus_mm = 2
    assert said(visit, lesion, visit.capture(rig, lesion.id, True)).title == "Refer, and retake"


def test_a_poor_photo_says_why_and_two_leave_it_to_the_clinician(visit, site, rig, simulation):
    simulation.camera.room_light = 0.3
    first = said(visit, site, visit.capture(rig, site.id, True))
    assert first.title == "Retake"
    assert "switch the lights off" in first.text
    assert "decide clinically" in said(visit, site, visit.capture(rig, site.id, True)).title


def test_a_referral_with_a_spoilt_af_photo_says_so_and_shows_no_ratio(visit, lesion, rig, practice):
    use(practice, WARY)
    photos = visit.capture(rig, lesion.id, True)
    reasons = Reason.HIGH_SCORE, Reason.ROOM_LIGHT, Reason.AF_NOT_SCORED
    assessment = photos.finding.assessment.model_copy(update={"reasons": reasons})
    spoilt = replace(photos, finding=photos.finding.replace(assessment=assessment))
    assert said(visit, lesion, spoilt).title == "Refer"
    assert "Room light" in said(visit, lesion, spoilt).text
    assert set(photos.available) - set(spoilt.available) == {PhotoView.RATIO}


def test_a_new_outline_does_not_cure_room_light(visit, site, rig, simulation):
    simulation.camera.room_light = 0.3
    photos = visit.capture(rig, site.id, True)
    again = visit.correct_outline(photos, np.full((600, 448), 255, np.uint8))
    assert Reason.ROOM_LIGHT in again.finding.assessment.reasons


def test_a_painted_outline_is_scored_and_kept_beside_the_first(visit, site, rig, practice):
    photos = visit.capture(rig, site.id, True)
    brush = Brush(photos.wl, photos.outline)
    brush.adding = False
    for y in 0.2, 0.3:
        brush.begin()
        brush.stroke(np.array([0, y]), np.array([1, y]))
    brush.undo()
    corrected = visit.correct_outline(photos, brush.finished())
    assert [finding.corrected for finding in corrected.pair.findings] == [False, True]
    kept = corrected.outline
    assert not kept[round(0.2 * len(kept))].any()
    assert kept[round(0.3 * len(kept))].any()


def test_all_four_pictures_cover_the_same_frame(visit, site, rig, practice):
    use(practice, WARY)
    photos = visit.capture(rig, site.id, True)
    pictures = {view: photos.draw(view) for view in photos.available}
    pictures[PhotoView.RATIO] = photos.draw_ratio(practice.models.scorer, None)
    assert list(pictures) == list(PhotoView)
    for picture in pictures.values():
        assert picture.shape[1] / picture.shape[0] == pytest.approx(448 / 600, abs=0.01)
    truth = Scene(12, Finding.TUMOUR).pair().wl
    ratio = pictures[PhotoView.RATIO][..., 0]
    rows, columns = np.ix_(
        *(np.arange(new) * old // new for new, old in zip(ratio.shape, (600, 448), strict=True))
    )
    lesion, mucosa = truth.lesion[rows, columns] > 0, truth.mucosa[rows, columns] > 0
    assert np.median(ratio[lesion]) > 2 * np.median(ratio[mucosa & ~lesion])


def fail_the_large_model(practice, monkeypatch, error):
    def finish(_):
        raise error

    monkeypatch.setattr(type(practice.models.scorer), "large", True)
    monkeypatch.setattr(practice.models.scorer, "finish", finish)


def test_the_small_models_result_stands_when_the_large_model_fails(visit, site, rig, practice, monkeypatch):
    fail_the_large_model(practice, monkeypatch, MemoryError)
    visit.capture(rig, site.id, False)
    practice.scoring.finish()
    visit.reload()
    (assessment,) = visit.exam.site(site.id).assessments
    assert assessment.score is not None
    assert not assessment.large
    assert practice.overview().large_model_failed


def test_an_exam_opens_after_the_large_model_killed_the_app(visit, site, rig, practice, monkeypatch):
    use(practice, CARELESS)
    visit.deny_open_flags()
    fail_the_large_model(practice, monkeypatch, SystemExit)
    visit.capture(rig, site.id, False)
    practice.scoring.finish()
    visit.reload()
    assert visit.recommendation.advice is Advice.NOT_ASSESSED
    with pytest.raises(SystemExit):
        PatientVisit.interrupted(practice)
    assert PatientVisit.interrupted(practice) is None

    monkeypatch.undo()
    assert PatientVisit.resume(practice, visit.exam.id).recommendation.advice is Advice.NOTHING_FOUND


def test_a_photo_outlives_a_crash_while_it_is_scored(visit, site, rig, practice, simulated_host, monkeypatch):
    monkeypatch.setattr(practice.models.scorer, "preview", lambda *_, **__: 1 / 0)
    monkeypatch.setattr("mdoc_device.capture.room_light", lambda *_: 0.3)  # seen in the dark frame alone
    with pytest.raises(ZeroDivisionError):
        visit.capture(rig, site.id, True)
    practice.close()
    reopened = open_practice(simulated_host.folder)
    (pair,) = PatientVisit.interrupted(reopened).exam.site(site.id).pairs
    reopened.close()
    assert pair.af
    assert len(pair.findings) == 1
    assert Reason.ROOM_LIGHT in pair.findings[0].assessment.reasons


def test_an_unplugged_light_stores_nothing_and_white_light_still_works(visit, site, rig, simulation):
    simulation.board.plugged_in = False
    with pytest.raises(DeviceError):
        visit.capture(rig, site.id, True)
    photos = visit.capture(rig, site.id, False)
    assert visit.exam.site(site.id).pairs == (photos.pair,)
    assert PhotoView.AF not in photos.available


@pytest.mark.parametrize("keep", [0, 10, 5000])
def test_an_unreadable_import_leaves_nothing(visit, site, practice, keep):
    with pytest.raises(MdocError, match="white-light file"):
        visit.import_photos(site.id, Scene(1).pair().wl.jpeg()[:keep], None)
    assert practice.store.exam(visit.exam.id).site(site.id).pairs == ()


def test_an_empty_fluorescence_file_is_named(visit, site):
    with pytest.raises(MdocError, match="fluorescence file: the file is empty"):
        visit.import_photos(site.id, Scene(1).pair().wl.jpeg(), b"")


def test_the_capture_and_the_scorer_share_their_decoded_photos(visit, site, rig, monkeypatch):
    decoded, decode = [], Photo._decode
    monkeypatch.setattr(
        Photo, "_decode", lambda photo, scale: decoded.append(id(photo._decoded)) or decode(photo, scale)
    )
    photos = visit.capture(rig, site.id, True)
    assert set(decoded) == {id(photos.wl._decoded), id(photos.af._decoded)}


def test_the_tour_passes_over_what_is_photographed_or_skipped(visit, rig):
    visit.capture(rig, visit.describe(TOUR[0], impression=Impression.NORMAL).id, False)
    visit.tour = list(TOUR)
    assert visit.next_stop() == TOUR[1]
    assert visit.next_stop(skip=TOUR[1]) == TOUR[2]


def test_only_an_unfinished_exam_of_today_is_taken_up(practice, patient):
    old = practice.store.start_exam(patient.id, at=now() - timedelta(days=30))
    today = PatientVisit.start(practice, patient.id)
    assert today.exam.id != old.id
    assert PatientVisit.start(practice, patient.id).exam.id == today.exam.id


def test_leaving_drops_an_exam_only_if_nothing_was_said(practice, patient):
    PatientVisit.start(practice, patient.id).leave()
    assert practice.store.exams(patient.id) == []
    flagged = PatientVisit.start(practice, patient.id)
    flagged.answer("red_flags", numbness=Answer.YES)
    flagged.leave()
    assert [each.exam.id for each in practice.overview().follow_ups] == [flagged.exam.id]
    assert PatientVisit.interrupted(practice) is None


def test_the_last_visit_is_that_of_the_same_place(visit, site, rig, practice, patient):
    visit.capture(rig, site.id, False)
    visit.decide(Action.REFER)
    later = PatientVisit.start(practice, patient.id)
    assert later.last_photographed(later.describe(TONGUE).id)[1].id == site.id
    assert later.last_photographed(later.describe(MouthPlace(Anatomy.LATERAL_TONGUE, Side.RIGHT)).id) is None


def test_a_whole_finding_moves_to_the_right_patient(visit, lesion, rig, practice):
    use(practice, WARY)
    other = practice.store.search("patient 2")[0]
    visit.capture(rig, lesion.id, True)
    visit.move(lesion.id, other.id, TONGUE)
    assert visit.exam.sites == ()
    theirs = PatientVisit.start(practice, other.id)
    assert theirs.recommendation.advice is Advice.REFER
    assert [(site.size_mm, site.duration_days, len(site.pairs)) for site in theirs.exam.sites] == [(9, 5, 1)]


def test_habits_are_kept_when_an_exam_is_left_before_the_flags(visit, practice, patient):
    visit.answer("risk_factors", areca_nut="current")
    visit.leave()
    assert PatientVisit.start(practice, patient.id).exam.risk_factors.areca_nut == "current"


def test_without_consent_to_photos_a_normal_site_is_cleared_without_a_reason(visit, site, practice, patient):
    practice.record_consent(patient.id, imaging=Answer.NO)
    visit.deny_open_flags()
    visit.decide(Action.NO_REFERRAL)
    assert visit.exam.decision.recommended is Advice.NOTHING_FOUND


@pytest.mark.parametrize("first", [None, *Ending])
@pytest.mark.parametrize("then", [None, *Ending])
def test_the_last_answer_about_an_earlier_lesion_stands(visit, lesion, practice, patient, first, then):
    visit.deny_open_flags()
    visit.decide(Action.RECHECK)
    later = PatientVisit.start(practice, patient.id)
    (earlier,) = later.lesions_not_looked_at
    for answer in first, then:
        later.follow(earlier, answer)
    (followed,) = practice.store.lesions(patient.id)
    assert (followed.end and followed.end.how) == then


def test_the_contour_lies_on_the_lesion_and_a_cleared_photo_has_none(visit, site, rig, practice):
    photos = visit.capture(rig, site.id, True)
    truth = Scene(12, Finding.TUMOUR).pair().wl.lesion > 0
    inside = np.zeros(truth.shape, np.uint8)
    cv2.fillPoly(inside, [(line * truth.shape[::-1]).astype(np.int32) for line in photos.contours], (1,))
    assert (inside[truth] > 0).mean() > 0.5
    assert inside.mean() < 0.4
    use(practice, CARELESS)
    assert visit.capture(rig, site.id, True).contours == []


def test_calipers_take_their_scale_from_a_known_length():
    probe, across = Span(np.array([(0.1, 0.1), (0.1, 0.4)]), True), Span(np.array([(0.2, 0.5), (0.6, 0.5)]))
    size = 300, 400  # both lines are 120 pixels long
    assert across.length(size) * width_by_reference(probe, 10, size) == pytest.approx(10)
    for reference, known_mm in (across, 10), (probe, None):
        with pytest.raises(MdocError):
            width_by_reference(reference, known_mm, size)


def test_a_note_alone_keeps_an_exam_that_is_left(visit, practice, patient):
    practice.store.update_exam(visit.exam.id, medicines="Warfarin")
    visit.reload()
    visit.leave()
    assert [exam.medicines for exam in practice.store.exams(patient.id)] == ["Warfarin"]


def test_a_damaged_earlier_exam_clears_nobody(visit, practice, patient):
    visit.decide(Action.REFER)
    later = PatientVisit.start(practice, patient.id)
    with practice.store._vault.database.transaction(write=True) as sql:
        sql.execute("UPDATE sealed SET body = zeroblob(length(body)) WHERE id = ?", (visit.exam.id,))
    later.deny_open_flags()
    later.record_nothing_seen()
    assert later.recommendation.advice is Advice.NOT_ASSESSED
