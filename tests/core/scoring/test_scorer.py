import math
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from mdoc import MdocError, Scorer
from mdoc.batch import in_parallel
from mdoc.photo import Photo
from mdoc.scoring.branch import load_branch, run_branch
from mdoc.scoring.bundle import pack, read_bundle
from mdoc.scoring.crop import prepare
from mdoc.scoring.decision import Reason
from mdoc_device.simulator import Finding, Scene
from tests.core.test_photo import STORED, saved, turned


def test_a_lesion_is_referred_and_marked_inside_the_mask(phantom, tumour):
    result = phantom.score(tumour.wl.jpeg(), tumour.af.jpeg())
    assert (result.outcome, result.assessment.head) == ("refer", "fused")
    low, high = result.assessment.interval
    assert low < result.score < high
    assert result.attention.max() > 0.7
    assert not result.attention[result.views["wl"].crop.mask == 0].any()
    assert (result.overlay() != result.crop())[result.attention > 0.5].any(axis=1).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["highrisk", "normal"])
def test_a_phone_photo_is_decoded_once_whether_the_mouth_fills_it_or_not(
    starter, real_data, monkeypatch, name
):
    scales, decode = [], Photo._decode
    monkeypatch.setattr(Photo, "_decode", lambda photo, scale: scales.append(scale) or decode(photo, scale))
    starter.score(real_data / f"phone-photos/{name}.jpg").overlay()
    assert scales == [4]


def test_healthy_tissue_gets_no_hot_spot(phantom, healthy):
    result = phantom.score(healthy.wl.jpeg(), healthy.af.jpeg())
    inside = result.views["wl"].crop.mask > 0
    assert result.outcome == "no_referral"
    assert (result.overlay()[inside] == result.crop()[inside]).all()


def test_the_lights_contributions_add_up_to_the_score(phantom, tumour):
    found = phantom.score(tumour.wl.jpeg(), tumour.af.jpeg()).assessment
    logit = phantom.manifest.heads["fused"].bias + sum(found.contributions.values())
    assert math.log(found.score / (1 - found.score)) == pytest.approx(logit, abs=1e-3)


def test_without_af_the_white_light_head_is_used_and_named(phantom, tumour):
    found = phantom.score(tumour.wl.jpeg()).assessment
    assert (found.head, found.thresholds) == ("wl", phantom.manifest.heads["wl"].thresholds)
    assert found.thresholds != phantom.manifest.heads["fused"].thresholds
    assert Reason.NO_AF_PHOTO in found.reasons


def test_starter_says_that_it_did_not_score_af(starter, tumour):
    alone, paired = starter.score(tumour.wl.jpeg()), starter.score(tumour.wl.jpeg(), tumour.af.jpeg())
    assert paired.score == alone.score
    assert paired.reasons == (*alone.reasons, Reason.AF_NOT_SCORED)
    assert paired.assessment.simulated


def test_phantom_refuses_a_photo_that_is_not_simulated(phantom, tumour):
    for wl, af in ((tumour.wl.pixels, None), (tumour.wl.jpeg(), saved(tumour.af.pixels, "JPEG"))):
        with pytest.raises(MdocError, match="only simulated"):
            phantom.score(wl, af)


def test_a_mask_without_its_photo_is_refused(starter, tumour):
    with pytest.raises(MdocError, match="without its photo"):
        starter.score(tumour.wl.jpeg(), af_mask=tumour.af.mucosa)


def test_what_the_capture_saw_gives_a_retake(phantom, tumour):
    result = phantom.score(tumour.wl.jpeg(), tumour.af.jpeg(), problems=[Reason.ROOM_LIGHT])
    assert (result.outcome, result.reasons) == ("retake", (Reason.ROOM_LIGHT,))


def altered(name, part, key, **changes):
    bundle = read_bundle(name)
    specs = getattr(bundle.manifest, part)
    specs = specs | {key: specs[key].model_copy(update=changes)}
    return Scorer.load(pack(bundle.manifest.model_copy(update={part: specs}), bundle.graphs), large=False)


def test_an_unfamiliar_photo_is_not_cleared(healthy):
    result = altered("phantom", "branches", "af", novelty_limit=0).score(healthy.wl.jpeg(), healthy.af.jpeg())
    assert (result.outcome, result.reasons) == ("uncertain", (Reason.UNFAMILIAR,))


def test_a_pattern_is_unfamiliar_and_tissue_is_not(healthy):
    bundle = read_bundle("phantom")
    graph, spec = load_branch(bundle, "wl", "onnxruntime"), bundle.manifest.branches["wl"]
    squares = np.random.default_rng(0).integers(40, 220, (28, 28, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    assert not run_branch(graph, spec, squares)["wl"].familiar
    assert run_branch(graph, spec, prepare(Photo(healthy.wl.pixels), healthy.wl.mucosa).image)["wl"].familiar


@pytest.mark.parametrize(("bias", "outcome"), [(99, "refer"), (-99, "retake")])
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda af: af // 12, Reason.AF_TOO_DARK),
        (lambda af: cv2.convertScaleAbs(af, alpha=6), Reason.TOO_BRIGHT),
        (lambda af: cv2.resize(af, (30, 40)), Reason.TOO_SMALL),
    ],
)
def test_an_unscored_af_photo_that_failed_cancels_only_a_clearance(tumour, bias, outcome, spoil, reason):
    result = altered("starter", "heads", "wl", bias=bias).score(tumour.wl.pixels, spoil(tumour.af.pixels))
    assert result.outcome == outcome
    assert reason in result.reasons
    assert (reason in result.assessment.af_problems) == (outcome == "refer")


def test_the_same_fault_in_the_scored_photo_gives_a_retake(tumour):
    burnt = cv2.convertScaleAbs(tumour.wl.pixels, alpha=6)
    assert altered("starter", "heads", "wl", bias=99).score(burnt, tumour.af.pixels).outcome == "retake"


@pytest.mark.slow
def test_bare_skin_gets_no_score(starter, real_data):
    cheek = np.asarray(Image.open(real_data / "phone-photos/cancer.jpg").crop((3000, 100, 3900, 600)))
    assert starter.score(cheek).reasons == (Reason.NO_MOUTH,)


def test_a_mask_does_not_get_an_af_photo_scored_as_white_light(starter, tumour):
    assert starter.score(tumour.af.jpeg(), mask=tumour.af.mucosa).outcome == "retake"


def test_paths_bytes_and_arrays_agree(starter, tumour, tmp_path):
    (tmp_path / "wl.png").write_bytes(png := saved(tumour.wl.pixels, "PNG"))
    sources = tmp_path / "wl.png", str(tmp_path / "wl.png"), png, tumour.wl.pixels
    assert len({starter.score(source).score for source in sources}) == 1


def test_a_batch_keeps_its_order_and_goes_on_past_a_bad_file(phantom, tumour, healthy):
    pairs = [(p.wl.jpeg(), p.af.jpeg()) for p in (tumour, healthy)]
    spoiled = pairs[0][0][:2000], pairs[0][1]
    answers = [answer for _, answer in in_parallel(lambda pair: phantom.score(*pair), [spoiled, *pairs * 6])]
    assert isinstance(answers[0], MdocError)
    assert [answer.score for answer in answers[1:]] == [phantom.score(*pair).score for pair in pairs] * 6


def test_the_phones_runtime_gives_the_same_result(phantom, tumour):
    ours, phone = (
        s.score(tumour.wl.jpeg(), tumour.af.jpeg()) for s in (phantom, Scorer.load("phantom", "opencv"))
    )
    assert phone.score == pytest.approx(ours.score, abs=1e-3)
    assert np.abs(phone.attention - ours.attention).max() < 1e-2


@pytest.mark.slow
def test_on_new_simulated_patients_fusion_beats_each_light_and_attends_to_the_lesion(phantom):
    truth, scores, hits = [], [], []
    for seed in range(20_000, 20_120):
        pair = (scene := Scene(seed)).pair()
        result = phantom.score(pair.wl.jpeg(), pair.af.jpeg())
        truth.append(scene.finding.label != "no_referral")
        scores.append(result.head_scores)
        if truth[-1] and result.outcome == "refer":
            lesion = cv2.resize(result.views["wl"].crop.box.cut(pair.wl.lesion), (224, 224))
            hits.append((scene.finding, lesion.flat[result.attention.argmax()] > 0))
    auc = {head: roc_auc_score(truth, [s[head] for s in scores]) for head in ("wl", "af", "fused")}
    assert auc["fused"] > max(0.95, auc["wl"] + 0.03, auc["af"] + 0.03), auc
    assert np.mean([hit for _, hit in hits]) > 0.9
    assert np.mean([hit for finding, hit in hits if finding is Finding.OCCULT]) > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cancer", "normal"])
def test_orientation_and_format_do_not_change_a_result(starter, real_data, tmp_path, name):
    assert shutil.which("heif-enc"), "heif-enc is missing: make setup installs it"
    original = starter.score(real_data / f"phone-photos/{name}.jpg")
    pixels = Photo.open(real_data / f"phone-photos/{name}.jpg").pixels(700)
    (tmp_path / "a.png").write_bytes(saved(pixels, "PNG", compress_level=1))
    subprocess.run(
        ["heif-enc", "-q", "70", "a.png", "-o", "a.heic"], cwd=tmp_path, check=True, capture_output=True
    )
    copies = [tmp_path / "a.png", tmp_path / "a.heic", *(turned(pixels, o) for o in STORED)]
    results = [starter.score(copy) for copy in copies]
    assert {result.outcome for result in results} == {original.outcome}
    assert [result.score for result in results] == pytest.approx([original.score] * len(copies), abs=0.05)


@pytest.mark.slow
def test_neither_the_cancer_nor_the_high_risk_lesion_is_cleared(starter, real_data):
    for name in ("cancer", "highrisk"):
        assert starter.score(real_data / f"phone-photos/{name}.jpg").outcome in ("refer", "uncertain")
