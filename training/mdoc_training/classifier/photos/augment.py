"""Augmentation: random changes of framing, camera and surroundings that leave a photo's label true."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import albumentations as A
import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc.photo import Pixels
from mdoc.scoring.crop import SIDE, masked, resize
from mdoc.scoring.mask import Box, binary
from mdoc_training.classifier.photos.painting import fill_oval, over, softened
from mdoc_training.classifier.recipes import Recipe


@dataclass(frozen=True)
class Sample:
    """A square crop of a photo, with its mucosa mask, its lesion mask and its label."""

    view: Pixels
    mask: Pixels
    lesion: Pixels  # empty where there is none, or it was not marked
    refers: bool
    teacher_features: NDArray[np.float32] | None = None  # on a coarse grid over the view

    @property
    def image(self) -> Pixels:
        """The view with everything but the mucosa blacked out, as a branch reads it."""
        return masked(self.view, self.mask)

    @property
    def lesion_is_known(self) -> bool:
        """Whether the lesion is marked, or the photo is known to have none."""
        return not self.refers or bool(self.lesion.any())


def as_scored(sample: Sample) -> Sample:
    """Resize a sample to the networks' input size, without augmentation."""
    view, mask, lesion = (resize(plane, SIDE, SIDE) for plane in (sample.view, sample.mask, sample.lesion))
    return Sample(view, mask, binary(lesion), sample.refers)


def other_camera(seed: int) -> A.Compose:
    """Return a transform that varies exposure, colour, sharpness and noise, as phones and rooms do."""
    return A.Compose(
        [
            A.RandomGamma((65, 150), p=0.8),
            A.MultiplicativeNoise((0.7, 1.25), per_channel=False, p=0.8),
            A.MultiplicativeNoise((0.88, 1.12), per_channel=True, p=0.8),
            A.ColorJitter(brightness=0, contrast=0.2, saturation=(0.6, 1.5), hue=0.02, p=0.8),
            A.OneOf(
                [
                    A.Downscale((0.35, 0.9), {"downscale": cv2.INTER_AREA, "upscale": cv2.INTER_CUBIC}, p=1),
                    A.GaussianBlur(sigma_limit=(0.4, 1.2), p=0.5),
                    A.UnsharpMask(
                        blur_limit=(5, 7), sigma_limit=(0.8, 2), alpha=(0.4, 1), threshold=0, p=0.5
                    ),
                ],
                p=0.65,
            ),
            A.GaussNoise((0.004, 0.025), per_channel=False, p=0.2),
            A.ImageCompression(quality_range=(35, 90), p=0.3),
        ],
        seed=seed,
    )


def _window_sizes(rng: np.random.Generator, closest: float) -> Iterator[tuple[float, float]]:
    """Yield widths and heights to try, as shares of the side: 12 random ones, and last the whole photo."""
    for _ in range(12):
        zoom = 1 if rng.random() < 0.25 else closest ** rng.random()
        stretch = math.exp(rng.uniform(-0.15, 0.15))
        yield min(1, zoom * stretch), min(1, zoom / stretch)
    yield 1, 1


def reframe(
    sample: Sample, rng: np.random.Generator, closest: float, side: int = SIDE, min_tissue: float = 0.25
) -> Sample:
    """Cut a random window that keeps any lesion in view, then turn and mirror it at random.

    The window spans at least `closest` of the photo's side, and `min_tissue` of it is mucosa.
    """
    lesion_area = cv2.countNonZero(sample.lesion) / sample.lesion.size
    for size in _window_sizes(rng, closest):
        left, top = (round(len(sample.mask) * rng.uniform(0, 1 - extent)) for extent in size)
        width, height = (round(len(sample.mask) * extent) for extent in size)
        window = np.s_[top : top + height, left : left + width]
        tissue, lesion = (cv2.mean(plane[window])[0] / 255 for plane in (sample.mask, sample.lesion))
        if tissue >= min_tissue and lesion >= min(0.3, 0.7 * lesion_area / (size[0] * size[1])):
            break
    turns, mirror = int(rng.integers(4)), rng.random() < 0.5

    def cut(plane: Pixels) -> Pixels:
        part = resize(plane[window], side, side)
        turned = cv2.rotate(part, 3 - turns) if turns else part  # as np.rot90 does, in a tenth of the time
        return np.asarray(cv2.flip(turned, 1) if mirror else turned, np.uint8)

    teacher_features = sample.teacher_features
    if teacher_features is not None:
        box = Box(*np.divide([left, top, left + width, top + height], len(sample.mask)))
        part = np.asarray(cv2.resize(box.cut(teacher_features), teacher_features.shape[:2]), np.float32)
        teacher_features = np.rot90(part, turns)[:, :: -1 if mirror else 1]
    return Sample(
        cut(sample.view), cut(sample.mask), binary(cut(sample.lesion)), sample.refers, teacher_features
    )


def graft(host: Sample, donor: Sample, rng: np.random.Generator) -> Sample:
    """Blend the donor's lesion into the host's mucosa. A healthy donor gives a patch of healthy tissue.

    The lesion then appears in new surroundings and at new sizes. Healthy patches are grafted in the same way,
    so the seam says nothing about the label.
    """
    side = len(host.mask)
    if donor.refers:
        left, top, width, height = cv2.boundingRect(donor.lesion)
    else:
        width, height = (int(len(donor.mask) * rng.uniform(0.2, 0.5)) for _ in range(2))
        left, top = (int(rng.integers(len(donor.mask) - extent)) for extent in (width, height))
    window = np.s_[
        max(0, top - height // 6) : top + height * 7 // 6, max(0, left - width // 6) : left + width * 7 // 6
    ]
    scale = side * rng.uniform(0.25, 0.65) / max(donor.mask[window].shape)
    height, width = (max(16, round(extent * scale)) for extent in donor.mask[window].shape)
    patch, tissue, lesion = (
        resize(plane[window], width, height) for plane in (donor.view, donor.mask, donor.lesion)
    )

    corners = rng.integers((side - height, side - width), size=(4, 2))
    place = max(
        (np.s_[y : y + height, x : x + width] for y, x in corners), key=lambda p: cv2.mean(host.mask[p])[0]
    )
    oval = np.zeros_like(tissue)
    fill_oval(oval, np.array([width, height]) / 2, 0.8 * np.array([width, height]))
    shown = oval & binary(tissue) & binary(host.mask[place])
    if cv2.countNonZero(shown) < 0.7 * cv2.countNonZero(oval):
        return host

    # The donor's tissue as a whole takes the host's colour, so the lesion keeps its contrast.
    colours = [
        np.array(cv2.mean(view, mask)[:3]) + 1
        for view, mask in ((host.view[place], shown), (donor.view, binary(donor.mask)))
    ]
    tinted = np.asarray(cv2.transform(patch, np.diag(colours[0] / colours[1])), np.uint8)
    view, marked = host.view.copy(), host.lesion.copy()
    view[place] = over(view[place], tinted, softened(shown, min(width, height) / 16))
    marked[place] |= binary(lesion) & shown
    if donor.refers and not marked.any():
        return host
    return Sample(view, host.mask, marked, host.refers or donor.refers)


def beside_lesion(sample: Sample, rng: np.random.Generator) -> Sample | None:
    """Cut a window of healthy tissue beside a marked lesion. Return None if there is no room for one.

    It has the same patient, camera and light as the lesion, so the network cannot take those for disease.
    """
    if not sample.lesion.any():
        return None
    side = len(sample.mask)
    near = cv2.dilate(sample.lesion, np.ones((side // 15,) * 2, np.uint8))
    for _ in range(30):
        size = int(side * rng.uniform(0.25, 0.45))
        left, top = rng.integers(side - size, size=2)
        window = np.s_[top : top + size, left : left + size]
        if not cv2.countNonZero(near[window]) and cv2.mean(sample.mask[window])[0] > 127:
            return Sample(sample.view[window], sample.mask[window], sample.lesion[window], refers=False)
    return None


def shot_again(sample: Sample, rng: np.random.Generator) -> Sample:
    """Imitate a second hand-held shot of the same view, which may also be mirrored."""
    side = len(sample.mask)
    move = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(-6, 6), rng.uniform(0.97, 1.1))
    move[:, 2] = move[:, 2] + side * rng.uniform(-0.03, 0.03, 2)
    mirror = rng.random() < 0.5

    def moved(plane: Pixels) -> Pixels:
        warped = cv2.warpAffine(plane, move, (side, side), borderMode=cv2.BORDER_REFLECT)
        return np.asarray(cv2.flip(warped, 1) if mirror else warped, np.uint8)

    view = np.asarray(cv2.convertScaleAbs(moved(sample.view), alpha=rng.uniform(0.9, 1.1)), np.uint8)
    return Sample(view, moved(sample.mask), binary(moved(sample.lesion)), sample.refers)


class Augmenter:
    """Seeded augmentation. The robust recipe varies framing and camera; the paper's only flips and trims."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self._recipe = recipe
        self._camera = (
            other_camera(seed)
            if recipe.robust
            else A.Compose([A.RandomBrightnessContrast(0.1, 0.1)], seed=seed)
        )

    def __call__(self, sample: Sample, donor: Sample | None = None) -> Sample:
        closest = self._recipe.closest if sample.refers else self._recipe.closest_healthy
        sample = reframe(sample, self.rng, closest)
        if donor and donor.lesion_is_known and not sample.refers:
            sample = graft(sample, donor, self.rng)
        if self._recipe.robust and self.rng.random() < 0.2:  # in use, an outline may include teeth and skin
            sample = replace(sample, mask=np.full_like(sample.mask, 255))
        return replace(sample, view=self._camera(image=sample.view)["image"])


def validation_views(sample: Sample, recipe: Recipe, seed: int, count: int) -> Iterator[Sample]:
    """Yield `count` views: the photo as it is, and then augmented ones. A seed always gives the same."""
    yield as_scored(sample)
    if count > 1:
        change = Augmenter(recipe, seed)
        yield from (change(sample) for _ in range(count - 1))
