"""Other surroundings for a mouth, since photos for training are cropped closely and show few skin tones."""

from dataclasses import replace

import cv2
import numpy as np

from mdoc.crop import resize
from mdoc.mask import binary
from mdoc.photo import Pixels
from mdoc_training.imaging.augment import Sample

_RIM = 0.12  # of the side


def framed_by_skin(sample: Sample) -> bool:
    """Whether there is hardly any mucosa along the frame's edge."""
    rim = int(_RIM * len(sample.mask))
    inner = sample.mask[rim:-rim, rim:-rim]
    return cv2.countNonZero(sample.mask) - cv2.countNonZero(inner) < 0.12 * (sample.mask.size - inner.size)


def widened(sample: Sample, rng: np.random.Generator) -> Sample:
    """As from up to twice as far: the rim is mirrored outward, and stretched to fill the wider frame."""
    last = len(sample.mask) - 1

    def sources() -> np.ndarray:
        added = last * rng.uniform(0.2, 1.1)
        places = np.linspace(0, last + added, last + 1) - added * rng.uniform(0.15, 0.85)
        beyond = places - places.clip(0, last)
        return np.float32(places - beyond * (1 + min(1, _RIM * last / np.abs(beyond).max())))

    x, y = np.meshgrid(sources(), sources())
    view, mask, lesion = (
        np.asarray(cv2.remap(plane, x, y, cv2.INTER_LINEAR), np.uint8)
        for plane in (sample.view, sample.mask, sample.lesion)
    )
    return Sample(view, binary(mask), binary(lesion), sample.refers)


def in_other_skin(sample: Sample, rng: np.random.Generator) -> Sample:
    """All but the mucosa takes a tone from dark to pale. It is done by gamma, so teeth stay white."""
    outside = 255 - sample.mask
    if cv2.countNonZero(outside) < 0.1 * outside.size:
        return sample
    tone = np.cumprod(rng.uniform((0.35, 0.62, 0.8), (0.95, 0.88, 1.08)))
    gamma = np.log(tone) / np.log((np.array(cv2.mean(sample.view, outside)[:3]) + 1) / 258)
    gamma *= np.clip(gamma.mean(), 0.3, 1.8) / gamma.mean()
    toned = cv2.LUT(sample.view, (255 * np.linspace(0, 1, 256)[:, None, None] ** gamma).astype(np.uint8))
    share = cv2.GaussianBlur(outside, (0, 0), rng.uniform(2, 6)).astype(np.float32) / 255
    return replace(sample, view=np.asarray(cv2.blendLinear(toned, sample.view, share, 1 - share), np.uint8))


def set_in(sample: Sample, scene: Pixels, rng: np.random.Generator) -> Sample:
    """The photo fills only a part of another picture."""
    side = int(len(scene) * rng.uniform(0.5, 0.9))
    top, left = rng.integers(len(scene) - side, size=2)
    view, mask, lesion = scene.copy(), np.zeros_like(sample.mask), np.zeros_like(sample.mask)
    for plane, part in (view, sample.view), (mask, sample.mask), (lesion, sample.lesion):
        plane[top : top + side, left : left + side] = resize(part, side, side)
    return Sample(view, mask, lesion, sample.refers)
