"""The four views of a pair of photos. Each covers the whole frame, so one zoom and scale serve for all."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Self, cast

import cv2
import numpy as np

from mdoc.advice.results import gravest_pair
from mdoc.errors import MdocError
from mdoc.language import N_, tr
from mdoc.photo import Photo, Pixels
from mdoc.records.schema import Finding, Pair, Site
from mdoc.records.store import Store
from mdoc.referral.photos import shrunk
from mdoc.scoring.crop import SEARCH_SIDE, mask_in, resize, view_of
from mdoc.scoring.decision import Assessment
from mdoc.scoring.mask import WHOLE, Box, binary, bounding_box
from mdoc.scoring.result import Result
from mdoc.scoring.scorer import Scorer
from mdoc_device.calibration.profile import Profile

DETAIL_SIDE = 1200  # enough to magnify
_INSET_SIDE = 448
_LARGEST_TEXTURE = 2048  # that every phone's graphics can hold
_LEAST_TINT = 16  # in levels of 255: below this, a difference from the photo is the JPEG's own
_CONTOUR_COLOUR = (40, 240, 220)  # which no mucosa has

Drawn = tuple[Pixels, float | None]  # a picture, and the width of tissue that it spans in mm


class PhotoView(Enum):
    WL = N_("White")
    AF = N_("AF")
    RATIO = N_("Ratio")
    ATTENTION = N_("Attention")


@dataclass(frozen=True)
class PairPhotos:
    """A stored pair, decoded. `preview` stands in for `finding` while the large model is still at work."""

    store: Store
    pair: Pair
    wl: Photo
    af: Photo | None
    finding: Finding | None = None
    preview: Result | None = None

    @classmethod
    def read(cls, store: Store, pair: Pair, finding: Finding | None = None) -> Self:
        af = Photo.open(store.picture(pair.af)) if pair.af else None
        return cls(store, pair, Photo.open(store.picture(pair.wl)), af, finding)

    @classmethod
    def of_site(cls, store: Store, site: Site) -> Self:
        """Return the photos of the site's gravest result."""
        gravest = gravest_pair(site)
        if gravest is None:
            raise MdocError(tr("{site} has no photo", site=site.name))
        return cls.read(store, *gravest)

    @property
    def assessment(self) -> Assessment | None:
        """The final assessment. A preview's is withheld, since it might clear what the large model refers."""
        return self.finding.assessment if self.finding else None

    @property
    def available(self) -> list[PhotoView]:
        """The views that can be drawn of this pair."""
        scoring = self.finding or self.preview
        if scoring is None or scoring.assessment.score is None:
            return [PhotoView.WL, PhotoView.AF] if self.af else [PhotoView.WL]
        if self.af is None:
            return [PhotoView.WL, PhotoView.ATTENTION]
        # A referral on white light alone can come with a spoilt AF photo, whose ratio would mislead.
        spoilt = scoring.assessment.af_problems
        return [view for view in PhotoView if not (spoilt and view is PhotoView.RATIO)]

    @cached_property
    def outline(self) -> Pixels:
        """The mucosa that was scored, as a mask over the whole frame."""
        if self.finding and self.finding.outline:
            return binary(Photo.open(self.store.picture(self.finding.outline)).pixels()[..., 0])
        return self.preview.mask if self.preview else WHOLE

    @cached_property
    def contours(self) -> list[np.ndarray]:
        """Return lines around what the overlay colours, as points in fractions of the frame."""
        if self._overlay is None:
            return []
        box, (height, width, _) = bounding_box(self.outline), self._overlay.shape
        tint = cv2.absdiff(self._overlay, view_of(self.wl, box, width, height))
        tint = cv2.max(tint[..., 0], tint[..., 1])  # its blues take red away, and its yellows add green
        # The overlay dims what is outside the outline, which must not count as colour.
        tint[cv2.erode(mask_in(self.outline, box, width, height), np.ones((9, 9), np.uint8)) == 0] = 0
        smooth = cv2.GaussianBlur(tint, (0, 0), 6)
        coloured = smooth > max(_LEAST_TINT, 0.3 * float(smooth.max()))
        lines, _ = cv2.findContours(coloured.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_TC89_KCOS)
        scale = (box.right - box.left) / width, (box.bottom - box.top) / height
        return [line[:, 0] * scale + (box.left, box.top) for line in lines]

    @property
    def subject(self) -> Box:
        """The part to show first: the middle of the frame, where the camera aimed, and every contour."""
        points = np.vstack([[(0.25, 0.25), (0.75, 0.75)], *self.contours])
        return Box(*points.min(axis=0), *points.max(axis=0))

    def width_mm(self, profile: Profile | None) -> float | None:
        return frame_width_mm(profile, self.pair.device.zoom, self.wl.size)

    def draw(self, view: PhotoView) -> Pixels:
        """Return any view but the ratio. The white-light photo is plain here: see `with_contours`."""
        if view is PhotoView.ATTENTION and self._overlay is not None:
            return self._in_frame(self._overlay, self.outline)
        photo = self.af if view is PhotoView.AF and self.af else self.wl
        return shrunk(photo.pixels(DETAIL_SIDE), _LARGEST_TEXTURE)

    def with_contours(self) -> Pixels:
        """Return the white-light photo, with a thin line around where the model looked."""
        pixels = self.draw(PhotoView.WL).copy()
        lines = [(line * pixels.shape[1::-1]).round().astype(np.int32) for line in self.contours]
        thickness = max(1, min(pixels.shape[:2]) // 200)
        return cast(Pixels, cv2.polylines(pixels, lines, True, _CONTOUR_COLOUR, thickness, cv2.LINE_AA))

    def draw_ratio(self, scorer: Scorer, profile: Profile | None) -> Pixels:
        mask = binary(resize(self.outline, *self.wl.pixels(SEARCH_SIDE).shape[1::-1]))
        zoom = self.pair.device.zoom
        result = scorer.preview(self.wl, self.af, mask)
        ratio = result.ratio_map(_INSET_SIDE, profile.flat_field(zoom) if profile and zoom else None)
        return self._in_frame(cast(Pixels, ratio), result.mask)

    @cached_property
    def _overlay(self) -> Pixels | None:
        if PhotoView.ATTENTION not in self.available:
            return None
        if self.finding and self.finding.overlay:
            return Photo.open(self.store.picture(self.finding.overlay)).pixels()
        return self.preview.overlay(_INSET_SIDE) if self.preview else None

    def _in_frame(self, inset: Pixels, mask: Pixels) -> Pixels:
        """Put a picture of the box of `mask` back in its place, in a dimmed white-light photo."""
        box = bounding_box(mask)
        width = min(round(inset.shape[1] / (box.right - box.left)), DETAIL_SIDE)
        frame = resize(self.wl.pixels(SEARCH_SIDE), width, round(width * self.wl.size[1] / self.wl.size[0]))
        frame = cast(Pixels, cv2.convertScaleAbs(frame, alpha=0.45))
        hole = box.cut(frame)
        size = hole.shape[1], hole.shape[0]
        cv2.copyTo(resize(inset, *size), mask_in(mask, box, *size), hole)
        return frame


def frame_width_mm(profile: Profile | None, zoom: float | None, size: tuple[int, int]) -> float | None:
    """Return the width of tissue that a frame spans at the working distance, if that was measured."""
    short_side = profile.field_mm(zoom) if profile and zoom else None
    return short_side * size[0] / min(size) if short_side else None
