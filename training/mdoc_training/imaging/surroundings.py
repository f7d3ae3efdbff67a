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
    """Whether there is little mucosa along the frame's edge."""
    rim = int(_RIM * len(sample.mask))
    inner = sample.mask[rim:-rim, rim:-rim]
    return cv2.countNonZero(sample.mask) - cv2.countNonZero(inner) < 0.35 * (sample.mask.size - inner.size)


def widened(sample: Sample, rng: np.random.Generator) -> Sample:
    """As from up to twice as far: the rim is mirrored outward and stretched, and is no mucosa out there."""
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


def smoothed(sample: Sample, rng: np.random.Generator) -> Sample:
    """Beyond the lips all turns to smooth, softly shaded skin, which only its place tells from mucosa."""
    side, beyond = len(sample.mask), np.ones_like(sample.mask)
    if sample.mask.any():
        cv2.fillConvexPoly(beyond, cv2.convexHull(cv2.findNonZero(sample.mask)), 0)
    distance = cv2.distanceTransform(beyond, cv2.DIST_L2, 3) / side
    share = np.clip((distance - rng.uniform(0, 0.08)) / 0.08, 0, rng.uniform(0.8, 1), dtype=np.float32)
    skin = np.array(cv2.mean(sample.view, beyond)[:3], np.float32)
    for cells, spread in (3, 0.15), (7, 0.08), (20, 0.025), (side // 2, 0.02):
        shade = rng.normal(0, spread * rng.random(), (cells, cells, 1)) * rng.uniform(0.6, 1.4, 3)
        skin = skin * cv2.resize(1 + shade.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    view = cv2.blendLinear(cv2.convertScaleAbs(skin), sample.view, share, 1 - share)
    return replace(sample, view=np.asarray(view, np.uint8))


def in_other_skin(sample: Sample, rng: np.random.Generator) -> Sample:
    """All but the mucosa takes a tone from dark to pale. It is done by gamma, so teeth stay white."""
    outside = 255 - sample.mask
    if cv2.countNonZero(outside) < 0.1 * outside.size:
        return sample
    tone = np.cumprod([rng.triangular(0.35, 0.85, 0.95), rng.uniform(0.6, 0.88), rng.uniform(0.8, 1.06)])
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
