"""Finding the same photo again after it was resized, re-saved, brightened, turned, mirrored or trimmed.

Coarse patterns, compared all against all, pick a few suspects. Each is aligned, and its detail compared.
"""

from collections.abc import Iterator, Sequence
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc.batch import in_parallel
from mdoc.photo import Pixels
from mdoc.scoring.crop import resize

# Correlations of detail. In the Oral Images Dataset, copies reach 0.95 or more, two shots of one lesion
# 0.5 to 0.6, and strangers 0.28 at the most.
SAME_PHOTO = 0.8
SAME_MOUTH = 0.5
_SIMILAR_PATTERN = 0.5
_SAME_FINGERPRINT = 0.7
_SIDE = 96
_SUSPECTS = 2  # for each photo
_BLOCK = 16  # photos that are compared with all others in one product
# (share of the side kept, left, top): the ways in which a photo is looked for as a trimmed copy
_TRIMS = [(1.0, 0.0, 0.0), (0.85, 0.075, 0.075), (0.7, 0.15, 0.15)] + [
    (0.85, left, top) for left in (0.0, 0.15) for top in (0.0, 0.15)
]
_Floats = NDArray[np.float32]


def thumbnail(rgb: Pixels) -> Pixels:
    """Return the small grey square by which a photo is compared."""
    return cast(Pixels, cv2.cvtColor(resize(rgb, _SIDE, _SIDE), cv2.COLOR_RGB2GRAY))


def _turned(thumb: Pixels, turn: int) -> Pixels:
    """Return the square turned and mirrored in one of the eight ways, numbered 0 to 7."""
    square = thumb.T if turn & 4 else thumb
    return np.ascontiguousarray(square[:: -1 if turn & 2 else 1, :: -1 if turn & 1 else 1])


def _turned_patterns(patterns: _Floats) -> _Floats:
    """Return each pattern under each of the eight turns, flattened, and ordered by turn."""
    same = np.ones(patterns.shape[-1], np.float32)
    signs = (same, (-same) ** np.arange(len(same), dtype=np.float32))  # a mirror negates odd frequencies
    sides = (patterns, patterns.swapaxes(1, 2))
    turns = [side * np.outer(down, across) for side in sides for down in signs for across in signs]
    return np.concatenate(turns).reshape(8 * len(patterns), -1)


def _pattern(thumb: Pixels, size: int) -> _Floats:
    """Return the lowest DCT frequencies, weighted so that each counts about alike, and of length 1."""
    small = cv2.resize(thumb, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    pattern = cv2.dct(small)[:size, :size] * np.hypot(*np.ogrid[:size, :size])
    return cast(_Floats, (pattern / (np.linalg.norm(pattern) + 1)).astype(np.float32))


def _trimmed(thumb: Pixels, share: float, left: float, top: float) -> Pixels:
    x, y, side = round(left * _SIDE), round(top * _SIDE), round(share * _SIDE)
    return thumb[y : y + side, x : x + side]


def _detail(thumb: Pixels) -> _Floats:
    """Return the fine detail, clipped so that a few strong edges (a retractor's) cannot make a match."""
    grey = thumb.astype(np.float32)
    detail = (cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 1.6))[6:-6, 6:-6]
    limit = np.abs(detail).mean()
    return cast(_Floats, detail.clip(-limit, limit))


def _likeness(part: Pixels, whole: Pixels, share: float, left: float, top: float) -> float:
    """Align `part` with its place in `whole`, and return the median correlation of 16 squares' detail."""
    start = np.array([[share, 0, left * _SIDE], [0, share, top * _SIDE]], np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-3)
    try:
        _, warp = cv2.findTransformECC(part, whole, start, cv2.MOTION_AFFINE, stop)
    except cv2.error:  # it may not converge on unrelated photos
        return 0.0
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(whole, warp, (_SIDE, _SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    first, second = (_detail(image).reshape(4, 21, 4, 21) for image in (part, cast(Pixels, laid)))
    both, own, other = (
        (a * b).sum(axis=(1, 3)) for a, b in ((first, second), (first, first), (second, second))
    )
    seen = own + other > 20  # a black or burnt-out part shows nothing either way
    return float(np.median((both / (np.sqrt(own * other) + 1))[seen])) if seen.any() else 0.0


def _suspects(thumbs: Sequence[Pixels], owners: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
    """Yield each photo that may be part of another: its index, the other's, its turn, the other's trim."""
    _, owner = np.unique(owners, return_inverse=True)
    turned = _turned_patterns(np.array([_pattern(thumb, 8) for thumb in thumbs]))
    for start in range(0, len(thumbs), _BLOCK):
        block = thumbs[start : start + _BLOCK]
        trims = np.array([_pattern(_trimmed(thumb, *trim), 8).ravel() for thumb in block for trim in _TRIMS])
        for whole, similar in enumerate((trims @ turned.T).reshape(len(block), -1, len(thumbs)), start):
            best = np.where(owner == owner[whole], 0, similar.max(axis=0))  # over trims and turns
            suspects = np.flatnonzero(best > _SIMILAR_PATTERN)
            for part in suspects[np.argsort(-best[suspects])[:_SUSPECTS]].tolist():
                trim, turn = divmod(int(similar[:, part].argmax()), 8)
                yield part, whole, turn, trim


def find_lookalikes(thumbs: Sequence[Pixels], owners: Sequence[str]) -> dict[tuple[int, int], float]:
    """Return the likeness of each pair of thumbnails that have different owners and look alike."""

    def compare(suspect: tuple[int, int, int, int]) -> float:
        part, whole, turn, trim = suspect
        return _likeness(_turned(thumbs[part], turn), thumbs[whole], *_TRIMS[trim])

    suspects = list(_suspects(thumbs, owners)) if thumbs else []  # before the threads: BLAS uses every core
    found: dict[tuple[int, int], float] = {}
    for (part, whole, *_), likeness in in_parallel(compare, suspects):
        pair = min(part, whole), max(part, whole)
        if isinstance(likeness, float) and likeness >= found.get(pair, SAME_MOUTH):
            found[pair] = likeness
    return found


def fingerprint(thumb: Pixels) -> str:
    """Return 256 bits that a resized or re-saved copy mostly shares. They are too few to show a face."""
    return np.packbits(_pattern(thumb, 16) > 0).tobytes().hex()


def among_fingerprints(codes: Sequence[str], known: Sequence[str]) -> list[bool]:
    """Return for each fingerprint whether it matches a known one, however it was turned."""

    def signs(codes: Sequence[str]) -> _Floats:
        bits = np.unpackbits(np.frombuffer(bytes.fromhex("".join(codes)), np.uint8))
        return bits.reshape(-1, 16, 16).astype(np.float32) * 2 - 1

    theirs = signs(known).reshape(-1, 256)
    matches = (theirs @ _turned_patterns(signs([code])).T / 256 for code in codes)
    return [bool((match > _SAME_FINGERPRINT).any()) for match in matches]
