"""Augmentation for the segmenter: a mouth in another face, from farther away, or partly hidden."""

from dataclasses import replace

import cv2
import numpy as np

from mdoc.photo import Pixels
from mdoc.scoring.crop import masked, resize
from mdoc.scoring.mask import binary
from mdoc_training.classifier.photos.augment import Sample
from mdoc_training.classifier.photos.painting import fill_oval, over, softened
from mdoc_training.segmenter.faces import drawn_hand, toned

_RIM = 0.12  # of the side


def framed_by_skin(sample: Sample) -> bool:
    """Whether there is little mucosa along the frame's edge."""
    rim = int(_RIM * len(sample.mask))
    inner = sample.mask[rim:-rim, rim:-rim]
    return cv2.countNonZero(sample.mask) - cv2.countNonZero(inner) < 0.35 * (sample.mask.size - inner.size)


def widened(sample: Sample, rng: np.random.Generator) -> Sample:
    """Imitate a photo from up to twice as far, by mirroring and stretching its rim of skin outward."""
    last = len(sample.mask) - 1
    added = last * rng.uniform(0.2, 1.1, 2)
    places = np.linspace((0, 0), last + added, last + 1) - added * rng.uniform(0.15, 0.85, 2)
    beyond = places - places.clip(0, last)
    mirrored = places - beyond * (1 + np.minimum(1, _RIM * last / np.abs(beyond).max(axis=0)))

    def drawn(plane: Pixels, sources: np.ndarray) -> Pixels:
        x, y = np.meshgrid(*sources.T.astype(np.float32))
        return np.asarray(cv2.remap(plane, x, y, cv2.INTER_LINEAR), np.uint8)

    mask, lesion = (binary(drawn(plane, places)) for plane in (sample.mask, sample.lesion))
    return Sample(drawn(sample.view, mirrored), mask, lesion, sample.refers)


def in_face(sample: Sample, face: Pixels, rng: np.random.Generator) -> Sample:
    """Paste an oval of the photo into `face`, as its mouth."""
    side = len(face)
    size = (side * np.minimum(0.97, rng.uniform(0.4, 0.9) * rng.uniform(0.8, 1.2, 2))).astype(int)
    corner = ((side - size) * rng.beta(2, 2, 2)).astype(int)
    placed = _placed(sample, face, *corner, *size)
    oval = np.zeros_like(placed.mask)
    framed = framed_by_skin(sample)
    softness = rng.uniform(1, 5 if framed else 2.5)
    fill_oval(oval, corner + size / 2, 1.02 * size - 2 * softness)
    share = softened(oval, softness)
    seam = binary(share) & ~placed.mask
    seam[share == 255] = 0
    if framed and seam.any() and rng.random() < 0.75:  # the face takes the colours of the photo's own skin
        own, its = (_spread(view, seam) for view in (placed.view, face))
        gain = cv2.resize((own / its).clip(0.4, 1.7), (side, side))
        face = np.asarray(cv2.multiply(face, gain, dtype=cv2.CV_8U), np.uint8)
    return Sample(over(face, placed.view, share), placed.mask & oval, placed.lesion & oval, sample.refers)


def _spread(view: Pixels, where: Pixels) -> np.ndarray:
    """Return the colours inside the mask `where`, spread smoothly over a coarse grid."""
    sums = cv2.resize(
        np.dstack([masked(view, where), where]).astype(np.float32), (16, 16), interpolation=cv2.INTER_AREA
    )
    sums = cv2.GaussianBlur(sums, (0, 0), 1.2) + 0.05 * sums.mean(axis=(0, 1))
    return np.asarray(sums[..., :3] / sums[..., 3:] + 0.03)


def in_other_skin(sample: Sample, rng: np.random.Generator) -> Sample:
    """Give everything but the mucosa a random skin tone."""
    outside = 255 - sample.mask
    if cv2.countNonZero(outside) < 0.1 * outside.size:
        return sample
    share = softened(outside, rng.uniform(2, 6))
    return replace(sample, view=over(sample.view, toned(sample.view, outside, rng), share))


def behind_a_hand(sample: Sample, rng: np.random.Generator) -> Sample:
    """Draw a finger or a retractor over the photo, unless it would hide the lesion."""
    view, hidden = drawn_hand(sample.view, rng)
    return (
        sample if (hidden & sample.lesion).any() else replace(sample, view=view, mask=sample.mask & ~hidden)
    )


def set_in(sample: Sample, scene: Pixels, rng: np.random.Generator) -> Sample:
    """Shrink the photo, and paste it into another picture."""
    side = int(len(scene) * rng.uniform(0.5, 0.9))
    top, left = rng.integers(len(scene) - side, size=2)
    return _placed(sample, scene, left, top, side, side)


def _placed(sample: Sample, scene: Pixels, left: int, top: int, width: int, height: int) -> Sample:
    view, mask, lesion = scene.copy(), *np.zeros((2, *scene.shape[:2]), np.uint8)
    for plane, part in (view, sample.view), (mask, sample.mask), (lesion, sample.lesion):
        plane[top : top + height, left : left + width] = resize(part, width, height)
    return Sample(view, binary(mask), binary(lesion), sample.refers)
