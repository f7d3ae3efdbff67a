from dataclasses import replace

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mdoc_training.classifier.photos.augment import (
    Augmenter,
    Sample,
    beside_lesion,
    graft,
    reframe,
    shot_again,
)
from mdoc_training.classifier.recipes import RECIPES
from mdoc_training.segmenter.faces import drawn_face, real_face
from mdoc_training.segmenter.surroundings import (
    behind_a_hand,
    framed_by_skin,
    in_face,
    in_other_skin,
    set_in,
    widened,
)


def tissue(lesion_at=None):
    """Pink, with a white lesion if one is asked for."""
    view, lesion = np.full((384, 384, 3), (190, 100, 100), np.uint8), np.zeros((384, 384), np.uint8)
    if lesion_at:
        view[cv2.circle(lesion, lesion_at, 30, 255, cv2.FILLED) > 0] = 240
    return Sample(view, np.full_like(lesion, 255), lesion, refers=bool(lesion_at))


@given(st.tuples(st.integers(30, 350), st.integers(30, 350)), st.integers(0, 999))
def test_a_new_framing_keeps_the_lesion_in_view_and_its_mask_on_it(place, seed):
    sample = reframe(tissue(place), np.random.default_rng(seed), 0.33)
    assert (sample.lesion > 0).sum() > 0.6 * np.pi * (30 * 224 / 384) ** 2
    assert sample.view[sample.lesion > 0, 1].mean() > 230


@given(st.integers(0, 999), st.booleans())
def test_a_graft_changes_the_label_exactly_when_it_brings_a_lesion(seed, sick):
    rng = np.random.default_rng(seed)
    sample = graft(reframe(tissue(), rng, 1), tissue((200, 150) if sick else None), rng)
    assert sample.refers == sick == (sample.view[..., 1].max() > 200)


@given(st.integers(0, 999))
def test_a_window_beside_a_lesion_shows_none_of_it_and_an_unmarked_lesion_gives_none(seed):
    rng = np.random.default_rng(seed)
    beside = beside_lesion(tissue((200, 150)), rng)
    assert not beside.refers
    assert beside.view[..., 1].max() == 100
    assert beside_lesion(replace(tissue(), refers=True), rng) is None


@given(st.integers(0, 999))
def test_a_second_shot_is_another_picture_with_its_masks_on_the_same_tissue(seed):
    first = tissue((120, 150))
    again = shot_again(first, np.random.default_rng(seed))
    assert (again.view != first.view).any()
    assert again.view[again.lesion > 0, 1].mean() > 210


def test_the_same_seed_gives_the_same_views():
    first, again, other = (Augmenter(RECIPES["robust"], seed)(tissue((99, 99))).image for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@given(st.integers(0, 999))
def test_the_teachers_hints_stay_on_the_tissue_that_they_describe(seed):
    """Here both the photo and its hints spell out each place's own coordinates."""
    places = np.dstack([*np.mgrid[:384, :384], np.zeros((384, 384))]) * 255 / 384
    teacher_features = cv2.resize(places, (16, 16), interpolation=cv2.INTER_AREA).astype(np.float32)
    sample = replace(tissue(), view=places.astype(np.uint8), teacher_features=np.tile(teacher_features, 32))
    framed = reframe(sample, np.random.default_rng(seed), 0.33)
    seen = cv2.resize(framed.view, (16, 16), interpolation=cv2.INTER_AREA)
    assert np.abs(framed.teacher_features[..., :3] - seen).max() < 255 / 16


@given(st.integers(0, 999))
def test_other_surroundings_leave_the_mask_on_the_mucosa_and_its_colour_alone(seed):
    rng, sample = np.random.default_rng(seed), tissue((192, 192))
    sample.view[cv2.circle(np.zeros_like(sample.mask), (192, 192), 130, 1, cv2.FILLED) == 0] = (90, 70, 30)
    assert not framed_by_skin(sample)
    sample.mask[sample.view[..., 0] == 90] = 0
    assert framed_by_skin(sample)
    far = set_in(widened(sample, rng), np.zeros_like(sample.view), rng)
    assert 0 < far.mask.sum() < 0.6 * sample.mask.sum()
    assert ((far.view[..., 0] > 140) != (far.mask > 0)).mean() < 0.005
    toned, deep = in_other_skin(sample, rng).view, np.s_[120:264, 120:264]
    assert (toned[deep] == sample.view[deep]).all()
    assert (toned[0, 0] != sample.view[0, 0]).any()


@settings(max_examples=20)
@given(st.integers(0, 999), st.booleans())
def test_in_a_face_and_behind_a_hand_the_masks_still_mark_the_photos_own_tissue(seed, real):
    """The tissue is green here, which no face is, and its lesion is blue."""
    rng, sample = np.random.default_rng(seed), tissue((192, 192))
    sample.view[:], sample.view[sample.lesion > 0] = (0, 255, 0), (0, 0, 255)
    face = real_face(192, rng) if real else drawn_face(np.zeros((192, 192, 3), np.uint8), rng)
    far = behind_a_hand(in_face(sample, face, rng), rng)
    core = cv2.erode(far.mask, np.ones((15, 15), np.uint8)) > 0
    assert 0.03 < (far.mask > 0).mean() < 0.8
    assert far.view[core, 0].max() < 20
    assert far.view[far.lesion > 0, 2].mean() > 200
    assert not (far.view[far.mask == 0] == (0, 255, 0)).all(axis=1).any()
