import cv2
import numpy as np
import pytest

from mdoc.errors import MdocError
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.optics.depth import measure_depth
from mdoc_device.calibration.measures.optics.resolution import measure_resolution
from mdoc_device.calibration.measures.usaf.numbering import TargetHint
from tests.device.calibration import truth

PLACES = truth.usaf_places(0, 6)
BOXES = truth.usaf_boxes(PLACES)


def target(px_per_mm=36, sigma=1.5, boxes=BOXES, size=(640, 640), middle=(7, 7), degrees=2):
    return truth.photo(
        truth.rectangles(boxes, size, px_per_mm, degrees, sigma, middle), np.random.default_rng(0)
    )


def number(result):
    return 6 * result.group + result.element - 1


@pytest.mark.parametrize("turned", [False, True], ids=["as taken", "mirrored, turned and negative"])
def test_the_real_target_is_read_as_by_eye(real_data, turned):
    photo = real_data / "targets/usaf1951.png"
    if turned:
        photo = 255 - cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE).T
    result = measure_resolution(photo, Limits(), TargetHint(group=2))
    found = {(each.group, each.element): each.centre_px[:: -1 if turned else 1] for each in result.elements}
    # The picture's border cuts 2-2 and 3-1. The places were read off the picture, by its printed numerals.
    assert list(found)[:13] == [
        (2, 1),
        *((2, e) for e in range(3, 7)),
        *((3, e) for e in range(2, 7)),
        (4, 1),
        (4, 2),
        (4, 3),
    ]
    for element, place in {
        (2, 1): (255, 206),
        (2, 4): (104, 121),
        (3, 6): (292, 136),
        (4, 2): (194, 78),
    }.items():
        assert found[element] == pytest.approx(place, abs=3)
    assert (result.group, result.element) == (4, 3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5000, 5016))
def test_the_limit_is_within_one_element_and_the_scale_within_1_percent(seed):
    random = np.random.default_rng(seed)
    px_per_mm, sigma = random.uniform(25, 55), random.uniform(1.1, 4)
    middle = random.normal(7.5, 0.6, 2)
    ink = truth.rectangles(BOXES, (900, 800), px_per_mm, random.uniform(0, 360), sigma, middle, seed % 2)
    photo = truth.photo(ink, random, random.uniform(0, 5), seed % 4 > 1, random.uniform(0, 0.4))
    result = measure_resolution(
        photo, Limits(), TargetHint(um_per_px=1000 / px_per_mm * random.uniform(0.95, 1.05))
    )
    assert abs(number(result) - truth.finest_resolved(sigma / px_per_mm)) <= 1
    assert result.um_per_px == pytest.approx(1000 / px_per_mm, rel=0.01)
    assert not result.finer_than_view


def test_blur_in_one_direction_sets_the_limit():
    sharp = target(sigma=1.0, degrees=0)
    smeared = cv2.GaussianBlur(sharp, (25, 1), np.sqrt(2.4**2 - 1))
    result = measure_resolution(smeared, Limits(), TargetHint(group=0))
    assert abs(number(result) - truth.finest_resolved(2.4 / 36)) <= 1
    assert not result.passed


def test_a_target_with_a_column_to_each_group():
    boxes = truth.usaf_boxes(truth.usaf_places(1, 4, columns=True))
    result = measure_resolution(target(60, 2.5, boxes, middle=(4, 5)), Limits(), TargetHint(group=1))
    assert abs(number(result) - truth.finest_resolved(2.5 / 60)) <= 1


def test_when_every_element_is_resolved_the_answer_is_finer_than_the_smallest():
    result = measure_resolution(
        target(boxes=truth.usaf_boxes(truth.usaf_places(0, 2))), Limits(), TargetHint(group=0)
    )
    assert (result.group, result.element, result.finer_than_view) == (1, 6, True)
    assert "finer than the smallest element in view" in result.text
    assert not result.passed  # 140 um bars prove nothing about 44 um


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        (TargetHint(), r"--group.*element 1 of an even group"),
        (TargetHint(group=1), "not of group 1"),
        (TargetHint(um_per_px=1000 / 36 * 1.6), "do not fit a scale"),
    ],
)
def test_the_group_is_asked_for_and_checked(hint, message):
    with pytest.raises(MdocError, match=message):
        measure_resolution(target(), Limits(), hint)


def test_part_of_one_column_needs_the_element_too():
    photo = target(boxes=truth.usaf_boxes({n: PLACES[n] for n in (2, 3, 4)}))
    with pytest.raises(MdocError, match="--element"):
        measure_resolution(photo, Limits(), TargetHint(group=0))
    assert number(measure_resolution(photo, Limits(), TargetHint(group=0, element=3))) == 4


def test_clipped_highlights_and_other_charts_are_refused():
    with pytest.raises(MdocError, match="highlights are clipped"):
        measure_resolution(cv2.multiply(target(), 1.5), Limits(), TargetHint(group=0))
    dots = truth.photo(truth.dots((400, 400), 30, 3, 1), np.random.default_rng(0))
    with pytest.raises(MdocError, match="no USAF 1951 target"):
        measure_resolution(dots, Limits(), TargetHint(group=0))


def focus_series(offsets):
    """The blur is 20 um in focus and grows by 6 um a millimetre, and the target shrinks as it recedes."""
    scales = {offset: 42 * 100 / (100 + offset) for offset in offsets}
    return {
        z: target(scale, np.hypot(20, 6 * z) / 1000 * scale, size=(760, 760)) for z, scale in scales.items()
    }


@pytest.mark.slow
def test_depth_of_field_follows_from_a_known_defocus():
    limits = Limits(depth_um_mm=((10, 1), (44, 5), (100, 40), (300, 30)))
    result = measure_depth(focus_series((-18, -12, -6, -3, 0, 3, 6, 12, 18)), limits, TargetHint(group=0))
    offsets = np.arange(0, 30, 0.1)
    finest_um = np.array(
        [500 * truth.pitch_mm(truth.finest_resolved(np.hypot(20, 6 * z) / 1000)) for z in offsets]
    )
    none, fine, middling, coarse = result.figures
    assert (none.value, none.passed) == (None, False)
    assert fine.value == pytest.approx(2 * offsets[finest_um < 44.5].max(), rel=0.2)
    assert middling.value == pytest.approx(2 * offsets[finest_um < 100].max(), rel=0.15)
    assert (fine.passed, middling.passed) == (True, False)
    assert coarse.measured == "at least 36 mm"


@pytest.mark.slow
def test_a_series_in_which_the_camera_refocused_is_refused():
    photos = {z: target(3000 / (100 + z)) for z in (-30, 0, 30)}
    with pytest.raises(MdocError, match="refocused"):
        measure_depth(photos, Limits(), TargetHint(group=0))


def test_two_photos_are_no_series():
    with pytest.raises(MdocError, match="three photos or more"):
        measure_depth({0: target(), 3: target()}, Limits(), TargetHint(group=0))
