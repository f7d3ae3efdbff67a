"""Finding the elements of a USAF 1951 target, however it is turned, mirrored, lit or laid out.

One clear element is found from its outlines. It fixes the target's direction and polarity, and the pitch of
every other element, since each is a sixth of an octave finer than the last. Those are then sought one by one
with a matched filter, which also finds the ones that are too blurred to have outlines.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mdoc_device.calibration.measures.grey import Floats, GreyPhoto, Plane
from mdoc_device.calibration.measures.usaf.outlines import clear_elements

STEP = 2 ** (-1 / 6)
ACROSS = np.linspace(-2, 2, 81)  # where a profile is sampled, in pitches from the middle bar
_PER_PITCH = 5  # samples, in the matched filter
_MATCH = 0.72  # the least correlation that is taken for an element
_NYQUIST_PX = 2.0


@dataclass(frozen=True)
class Element:
    """One element of the target: two sets of three bars, at right angles to each other."""

    rank: int  # how many steps finer than the first one found
    pitch_px: float  # a bar and a gap
    centres: Floats  # of its two sets of three bars, as (x, y)
    profiles: Floats  # across each set, at ACROSS: 0 is the background, and 1 the bars

    @property
    def centre(self) -> Floats:
        return np.asarray(self.centres.mean(axis=0))

    @cached_property
    def dips(self) -> tuple[float, ...]:
        """For each set, the shallower of its two gaps, as a share of the bars' height."""
        if self.pitch_px < _NYQUIST_PX:
            return 0.0, 0.0
        # Bar, gap, bar, gap, bar. Blur pulls the outer bars inwards, and a neighbour may shift the whole set.
        shifts = np.linspace(-0.25, 0.25, 11)[:, None]
        places = np.vstack([shifts + np.array([-outer, -0.5, 0, 0.5, outer]) for outer in (0.85, 1)])
        levels = np.array([np.interp(places, ACROSS, profile) for profile in self.profiles])
        gaps = np.minimum(levels[..., [0, 4]], levels[..., [2]]) - levels[..., [1, 3]]
        return tuple(gaps.min(axis=2).max(axis=1).clip(0, 1).tolist())


@dataclass(frozen=True)
class Target:
    """The elements that were found in a photo."""

    elements: tuple[Element, ...]  # the coarsest first
    axes: Floats  # unit vectors: from one set of an element to the other, and along a column of elements

    def follows(self, first: Element, second: Element) -> bool:
        """Whether two elements are neighbours in a column."""
        sideways, along = np.abs(self.axes @ (second.centre - first.centre)) / second.pitch_px
        return bool(_next_in_column(sideways, along))


def _next_in_column(sideways: Floats, along: Floats) -> np.ndarray:
    return np.asarray((sideways < 1.3) & (along > 2.6) & (along < 6))


def find_target(grey: GreyPhoto, resolved_dip: float) -> Target | None:
    """Return the target in a photo, or None if no element is resolved."""
    for centres, pitch, polarity in clear_elements(grey):
        search = _Search(grey, centres, pitch, polarity, resolved_dip)
        if elements := search.walk():
            return Target(tuple(elements), search.axes)
    return None


def _bars(places: Floats, blur: float, middles: tuple[float, ...] = (-1, 0, 1), width: float = 0.5) -> Floats:
    """Return a model of the blurred profile across bars. Lengths are in pitches; tanh stands in for erf."""
    sides = (places[:, None] - middles)[..., None] + (width / 2, -width / 2)
    return np.asarray((np.tanh(sides * (0.85 / blur)) @ (0.5, -0.5)).sum(axis=1))


class _Search:
    """The search for a target's other elements, starting from one clear element."""

    def __init__(
        self, grey: GreyPhoto, centres: Floats, pitch: float, polarity: int, resolved_dip: float
    ) -> None:
        self.grey, self.pitch, self.polarity, self.resolved_dip = grey, pitch, polarity, resolved_dip
        self.start = centres.mean(axis=0)
        x, y = (centres[1] - centres[0]) / math.dist(*centres)
        self.axes = np.array([[x, y], [-y, x]])
        self.blurs_px = np.full(2, 0.1 * pitch)  # across each set
        self.found: list[Element] = []

    def walk(self) -> list[Element]:
        """Find the first element exactly, then the coarser ones, then the finer ones."""
        first = self._seek(0, self.start, 3, None)
        if first is None or not self._resolved(first):
            return []
        self.found.append(first)
        self._learn(first)
        for direction in (-1, 1):
            last, rank = first, 0
            blurred = 0  # how many ranks were tried from the first unresolved element on
            while blurred < 2 and abs(rank - last.rank) < 12:
                rank += direction
                pitch = self.pitch * STEP**rank
                if not 1.2 < pitch < min(self.grey.width, self.grey.height) / 2.5:
                    break
                reach = min(50 * max(last.pitch_px / pitch, 1), 90)
                element = self._seek(rank, last.centre, reach, last if abs(rank - last.rank) == 1 else None)
                resolved = element is not None and self._resolved(element)
                # An unresolved element counts only if it is one of the next two finer ones.
                if element is None or (not resolved and (direction < 0 or rank - last.rank > 2)):
                    if blurred:
                        blurred += 1
                    continue
                self.found.append(element)
                if resolved:
                    self._learn(element)
                if blurred or not resolved:
                    blurred += 1
                last = element
        return sorted(self.found, key=lambda element: element.rank)

    def _learn(self, element: Element) -> None:
        """Refine the estimates of the blur and the pitch from a resolved element."""
        blurs, sizes = np.arange(0.03, 0.45, 0.02), np.arange(0.94, 1.061, 0.005)
        inner = np.abs(ACROSS) < 1.45  # clear of the neighbours

        def best(models: list[Floats]) -> np.ndarray:
            return np.asarray(np.corrcoef(element.profiles[:, inner], models)[:2, 2:].argmax(axis=1))

        blur = blurs[best([_bars(ACROSS[inner], blur) for blur in blurs])]
        self.blurs_px = blur * element.pitch_px
        if blur.max() < 0.2:
            size = sizes[best([_bars(ACROSS[inner] / size, blur.mean()) for size in sizes])]
            self.pitch *= size.mean() ** (1 / len(self.found))

    def _resolved(self, element: Element) -> bool:
        return min(element.dips) >= self.resolved_dip

    def _patch(self, centre: Floats, axes: Floats, step_px: float, half: tuple[int, int]) -> Plane:
        """Return the photo around a point, turned to the target's axes, with the bars bright."""
        times = max(0, math.floor(math.log2(step_px)))
        linear = axes.T * step_px
        to_photo = np.column_stack([linear, centre - linear @ half]) / 2**times
        patch = cv2.warpAffine(
            self.grey.halved(times),
            to_photo,
            (2 * half[0] + 1, 2 * half[1] + 1),
            flags=(cv2.INTER_CUBIC if half[0] < 50 else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.asarray(patch, np.float32) * self.polarity

    def _matches(self, centre: Floats, pitch: float, reach: float) -> tuple[Plane, Plane]:
        """Return the correlation with each set of bars, at every place within `reach` pitches."""
        half = round(reach * _PER_PITCH)
        patch = self._patch(centre, self.axes, pitch / _PER_PITCH, (half, half))
        patch -= patch.mean()
        places = np.arange(-8, 9) / _PER_PITCH
        blur = max(self.blurs_px.mean() / pitch, 0.1)
        across, along = _bars(places, blur), _bars(places, blur, (0,), 2.5)
        template = np.outer(across, along)
        window = (len(places), len(places))
        mean = cv2.blur(patch, window)
        variance = np.maximum(cv2.blur(patch * patch, window) - mean * mean, 0)
        # The floor keeps noise on the plain background from correlating.
        spread = np.sqrt(variance + 0.004 * variance.max() + 1e-9) * float(template.std() * template.size)
        offset = mean * float(template.sum())
        first, second = (
            np.asarray((cv2.sepFilter2D(patch, -1, *kernels) - offset) / spread, np.float32)
            for kernels in ((across, along), (along, across))
        )
        return first, second

    def _seek(self, rank: int, near: Floats, reach: float, before: Element | None) -> Element | None:
        """Look for the element of this rank within `reach` pitches. `before` is the last one found."""
        pitch = self.pitch * STEP**rank
        reach = min(reach, math.hypot(self.grey.width, self.grey.height) / pitch)
        first, second = self._matches(near, pitch, reach + 5)
        half = len(first) // 2
        # The second set stands to either side of the first, at a distance that depends on the maker.
        beside = np.zeros((3, 2 * 23 + 1), np.uint8)
        beside[:, :10] = beside[:, -10:] = 1
        score = np.minimum(first, cv2.dilate(second, beside))
        peaks = np.argwhere((score > _MATCH) & (first == cv2.dilate(first, np.ones((7, 7), np.uint8))))

        candidates = []
        for row, column in sorted(peaks.tolist(), key=lambda peak: -score[peak[0], peak[1]])[:24]:
            if not (2 <= row < 2 * half - 1 and 24 <= column < 2 * half - 23):
                continue
            around = second[row - 1 : row + 2, column - 23 : column + 24] * beside
            down, right = np.unravel_index(around.argmax(), around.shape)
            places = np.array(
                [_peak(first, row, column), _peak(second, row + int(down) - 1, column + int(right) - 23)]
            )
            places = (places - half) / _PER_PITCH
            centres = near + pitch * places @ self.axes
            if self._is_unclaimed(centres, pitch):
                in_column = before is not None and _next_in_column(*np.abs(places.mean(axis=0)))
                bonus = 1 if in_column else 0  # a correlation is at most 1, so these come first
                candidates.append((score[row, column] + bonus, centres))
        return self._choose(rank, pitch, sorted(candidates, key=lambda candidate: -candidate[0])[:6])

    def _choose(self, rank: int, pitch: float, candidates: list[tuple[float, Floats]]) -> Element | None:
        """Return the best candidate whose bars are resolved, or else a blurred one, or None.

        A blurred one counts only if it is next in its column, or if the known blur would hide its bars.
        """
        blob = None
        for merit, found in candidates:
            in_column = merit > 1
            if not self._is_in_view(found, pitch) or (blob and not in_column and candidates[0][0] > 1):
                continue
            # Blurred sets look alike, whichever way their bars run.
            both = (
                Element(rank, pitch, centres, self._profiles(centres, pitch))
                for centres in (found, found[::-1])
            )
            element = max(both, key=lambda each: sum(each.dips))
            if self._resolved(element):
                if in_column or self._has_this_pitch(element.centres, pitch):
                    return element
            elif not blob and (in_column or self.blurs_px.max() > 0.3 * pitch):
                blob = element
        return blob

    def _is_unclaimed(self, centres: Floats, pitch: float) -> bool:
        """Whether the place overlaps no element that was already found."""
        return not any(
            np.abs((centres[:, None] - other.centres) @ self.axes.T).max(axis=2).min()
            < 1.15 * (pitch + other.pitch_px)
            for other in self.found
        )

    def _is_in_view(self, centres: Floats, pitch: float) -> bool:
        """Whether the element lies wholly inside the photo."""
        margin = 1.25 * pitch * np.abs(self.axes[0]).sum()
        return bool(
            ((centres > margin) & (centres < np.subtract((self.grey.width, self.grey.height), margin))).all()
        )

    def _has_this_pitch(self, centres: Floats, pitch: float) -> bool:
        """Whether the bars match this pitch better than that of the next finer or coarser element."""
        fits = [
            sum(
                float(self._matches(centre, size, 2.4)[which][11:14, 11:14].max())
                for which, centre in enumerate(centres)
            )
            for size in (pitch, pitch * STEP, pitch / STEP)
        ]
        return fits[0] >= max(fits) - 0.01

    def _profiles(self, centres: Floats, pitch: float) -> Floats:
        profiles = []
        for centre, axes in zip(centres, (self.axes, self.axes[::-1]), strict=True):
            profile = self._patch(centre, axes, pitch / 20, (len(ACROSS) // 2, 15)).mean(axis=0)
            ground = profile[np.abs(ACROSS) > 1.4].min()
            profiles.append((profile - ground) / max(profile[np.abs(ACROSS) < 1.2].max() - ground, 1e-6))
        return np.array(profiles, np.float64)


def _peak(plane: Plane, row: int, column: int) -> tuple[float, float]:
    """Return the place of a maximum between the samples, as (x, y), by fitting a parabola."""

    def shift(low: float, middle: float, high: float) -> float:
        return float(np.clip((high - low) / (2 * max(2 * middle - low - high, 1e-9)), -1, 1))

    across, down = plane[row, column - 1 : column + 2], plane[row - 1 : row + 2, column]
    return column + shift(*across), row + shift(*down)
