"""Pictures that show no mouth. Many are tinted like one."""

from collections.abc import Sequence

import cv2
import numpy as np

from mdoc.photo import Pixels
from mdoc.scoring.crop import resize


def other_scene(photos: Sequence[Pixels], rng: np.random.Generator, side: int) -> Pixels:
    """Return a random part of one of `photos`, or a drawn pattern."""
    if photos and rng.random() < 0.8:
        photo = photos[int(rng.integers(len(photos)))]
        height, width = (max(1, int(extent * rng.uniform(0.25, 1))) for extent in photo.shape[:2])
        top, left = rng.integers((photo.shape[0] - height + 1, photo.shape[1] - width + 1))
        scene = np.rot90(
            resize(photo[top : top + height, left : left + width], side, side), int(rng.integers(4))
        )
    else:
        scene = (_shapes, _grain, _writing)[rng.integers(3)](rng, side)
    scene = np.ascontiguousarray(scene[..., rng.permutation(3)] if rng.random() < 0.25 else scene)
    if rng.random() < 0.4:  # tinted as flesh, so that colour alone cannot pass for a mouth
        flesh = rng.uniform(130, 230) * np.array([1, *(rng.uniform(0.4, 0.8) + rng.uniform(-0.08, 0.08, 2))])
        muted = 0.35 * scene + 0.65 * scene.mean(axis=2, keepdims=True) + rng.uniform(1, 80)
        scene = np.clip(muted * flesh / muted.mean(axis=(0, 1)), 0, 255).astype(np.uint8)
    return scene


def _colour(rng: np.random.Generator) -> list[float]:
    return [float(level) for level in np.clip(rng.uniform(0, 255) + rng.normal(0, 50, 3), 0, 255)]


def _shapes(rng: np.random.Generator, side: int) -> Pixels:
    scene = np.full((side, side, 3), _colour(rng), np.uint8)
    for _ in range(int(80 ** rng.random())):
        box = tuple(rng.uniform(0, side, 2)), tuple(side * 0.03 ** rng.random(2)), rng.uniform(0, 180)
        if rng.random() < 0.5:
            cv2.ellipse(scene, box, _colour(rng), cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(scene, cv2.boxPoints(box).astype(np.int32), _colour(rng), cv2.LINE_AA)
    return scene


def _grain(rng: np.random.Generator, side: int) -> Pixels:
    """Return noise of a random scale and direction, like cloth, wood or a wall."""
    cells = (side * 0.04 ** rng.random(2)).astype(int)
    noise = rng.normal(0, rng.uniform(2, 60), (*cells, rng.choice([1, 3])))
    return resize(np.clip(noise + _colour(rng), 0, 255).astype(np.uint8), side, side)


def _writing(rng: np.random.Generator, side: int) -> Pixels:
    scene, ink, line = _grain(rng, side) // 3 + 160, _colour(rng), int(rng.integers(7, 40))
    for baseline in range(line, side, line):
        text = "".join(map(chr, rng.integers(48, 123, 50)))
        cv2.putText(scene, text, (0, baseline), cv2.FONT_HERSHEY_SIMPLEX, line / 35, ink, 1, cv2.LINE_AA)
    return scene
