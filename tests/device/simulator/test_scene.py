import cv2
import numpy as np
import pytest

from mdoc.photo import Photo
from mdoc_device.simulator import FULL_SIZE, Finding, Light, Scene

TINY = (168, 225)


def change(seed, finding):
    """The most that a finding changes each photo, in grey levels, against the same mouth without it."""
    with_it, without = Scene(seed, finding).pair(TINY), Scene(seed, Finding.HEALTHY).pair(TINY)
    return tuple(
        float(cv2.blur(cv2.absdiff(one.pixels, other.pixels), (9, 9)).max())
        for one, other in ((with_it.wl, without.wl), (with_it.af, without.af))
    )


def test_a_seed_fixes_the_photos_and_another_take_does_not_repeat_them():
    first, again = (Scene(5).render(Light.FLASH, TINY) for _ in range(2))
    assert np.array_equal(first.pixels, again.pixels)
    assert not np.array_equal(first.pixels, Scene(5).render(Light.FLASH, TINY, take=1).pixels)
    assert not np.array_equal(first.pixels, Scene(6).render(Light.FLASH, TINY).pixels)


@pytest.mark.parametrize("seed", range(3))
def test_some_lesions_show_in_one_light_alone(seed):
    wl, af = change(seed, Finding.OCCULT)
    assert wl == 0
    assert af > 30
    wl, af = change(seed, Finding.KERATOSIS)
    assert wl > 30
    assert af == 0
    assert min(change(seed, Finding.TUMOUR)) > 30


@pytest.mark.parametrize("seed", range(3))
def test_each_of_those_has_a_harmless_twin_in_that_light(seed):
    def photo(finding, light):
        return Scene(seed, finding).render(light, TINY).pixels

    assert cv2.absdiff(photo(Finding.OCCULT, Light.LED), photo(Finding.INFLAMMATION, Light.LED)).mean() < 0.5
    assert np.array_equal(photo(Finding.KERATOSIS, Light.FLASH), photo(Finding.FRICTION, Light.FLASH))


@pytest.mark.parametrize("finding", Finding)
def test_only_what_should_be_referred_has_a_lesion_mask_and_it_lies_on_mucosa(finding):
    shot = Scene(2, finding).render(Light.FLASH, TINY)
    assert shot.lesion.any() == (finding.label != "no_referral")
    assert not (shot.lesion & ~shot.mucosa).any()


def test_the_lesion_mask_is_where_the_photo_changed():
    shot = Scene(7, Finding.PIGMENTED).render(Light.FLASH, TINY)
    changed = (
        cv2.absdiff(shot.pixels, Scene(7, Finding.HEALTHY).render(Light.FLASH, TINY).pixels).max(axis=2) > 3
    )
    assert (changed & (shot.lesion > 0)).sum() / (changed | (shot.lesion > 0)).sum() > 0.85


@pytest.mark.parametrize("seed", range(4))
def test_the_mucosa_mask_holds_the_red_tissue_and_not_the_teeth(seed):
    shot = Scene(seed, Finding.HEALTHY).render(Light.ROOM, TINY)
    red, green = shot.pixels[..., 0].astype(int), shot.pixels[..., 1].astype(int)
    assert (red > 1.25 * green)[shot.mucosa > 0].mean() > 0.97
    assert (shot.mucosa > 0)[(red < 1.2 * green) & (green > 90)].mean() < 0.05


def test_the_true_affine_is_the_one_that_the_pictures_show():
    pair = Scene(3, Finding.HEALTHY).pair()
    wl, af = (np.log1p(shot.pixels[..., 1], dtype=np.float32) for shot in (pair.wl, pair.af))
    stop = (cv2.TERM_CRITERIA_COUNT, 40, 0)
    found = cv2.findTransformECC(wl, af, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, stop, None, 9)[1]
    point = np.array([224, 300, 1])
    assert np.linalg.norm(pair.wl_to_af @ point - point[:2]) > 4
    assert np.linalg.norm((found - pair.wl_to_af) @ point) < 2


def test_zooming_in_shows_the_middle_of_the_same_mouth():
    scene = Scene(4, Finding.TUMOUR)
    wide, close = (scene.render(Light.ROOM, (300, 400), zoom) for zoom in (1.5, 3))
    enlarged = cv2.warpAffine(wide.pixels, wide.affine_to(close), (300, 400))
    assert close.lesion.sum() / wide.lesion.sum() == pytest.approx(4, rel=0.08)
    assert cv2.absdiff(cv2.blur(enlarged, (9, 9)), cv2.blur(close.pixels, (9, 9))).mean() < 3


def test_defocus_takes_away_detail():
    scene = Scene(1)
    sharp, soft = (scene.render(Light.FLASH, TINY, defocus=blur).pixels for blur in (0, 0.5))
    detail = [
        cv2.Laplacian(cv2.GaussianBlur(each.astype(float), (0, 0), 1.5), -1).std() for each in (sharp, soft)
    ]
    assert detail[1] < 0.6 * detail[0]


@pytest.mark.slow
def test_a_full_size_photo_weighs_what_a_phones_does_and_is_marked():
    pair = Scene(0).pair(FULL_SIZE)
    for jpeg in (pair.wl.jpeg(), pair.af.jpeg()):
        photo = Photo.open(jpeg)
        assert (photo.size, photo.simulated) == ((2448, 3280), True)
        assert 1.1e6 < len(jpeg) < 1.7e6
