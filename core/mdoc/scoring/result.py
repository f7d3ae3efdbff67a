"""What scoring gives: the assessment, and the pictures that explain it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import cv2
import numpy as np

from mdoc.errors import MdocError
from mdoc.photo import Pixels
from mdoc.scoring.alignment import STILL, Transform, align, carry, landmarks
from mdoc.scoring.crop import FRAME_SIDE, SIDE, mask_in, view_of
from mdoc.scoring.decision import LIGHTS_OF, Assessment, Head, Light, Outcome, Reason
from mdoc.scoring.mask import Box, binary
from mdoc.scoring.pictures import draw_attention, draw_ratio, red_green_ratio
from mdoc.scoring.runtime import Floats
from mdoc.scoring.scan import Scan
from mdoc.scoring.views import View


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A site's assessment, and the pictures that explain it.

    Each picture shows the outline's box. It is 224 x 224 or, given a `size`, in true proportions with that
    many pixels on the long side.
    """

    assessment: Assessment
    scan: Scan
    head_scores: Mapping[Head, float]  # of every head that could score these photos

    def __repr__(self) -> str:
        return f"Result({self.assessment})"

    @property
    def outcome(self) -> Outcome:
        return self.assessment.outcome

    @property
    def score(self) -> float | None:
        return self.assessment.score

    @property
    def reasons(self) -> tuple[Reason, ...]:
        return self.assessment.reasons

    @property
    def views(self) -> Mapping[Light, View]:
        return self.scan.views

    @property
    def maps(self) -> dict[Light, Floats]:
        """Each scored branch's Grad-CAM++, not yet scaled."""
        head = self.assessment.head
        lights = () if self.score is None else LIGHTS_OF[head]
        return {light: self.scan.evidence[light][head].attention for light in lights}

    @property
    def mask(self) -> Pixels:
        """The outline that was used, over the whole frame."""
        return self._main.mask

    @cached_property
    def attention(self) -> Floats:
        """224 x 224 in 0..1: both lights' maps joined, zero outside the mask, as strong as the evidence."""
        joined = np.zeros((SIDE // 4, SIDE // 4), np.float32)
        for light, grid in self.maps.items():
            smooth = cv2.resize(grid - grid.min(), joined.shape, interpolation=cv2.INTER_CUBIC)
            view = self.views[light]
            to_main = STILL if view.from_wl is None else np.linalg.inv(view.from_wl)
            joined += carry(smooth, self.scan.inputs[light].box, to_main, self._main.crop.box, *joined.shape)
        attention = cv2.resize(np.maximum(joined, 0), (SIDE, SIDE))
        attention = cv2.bitwise_and(attention, attention, mask=self._main.crop.mask)
        return cast(Floats, attention * np.float32(self._strength / (attention.max() + 1e-7)))

    def overlay(self, size: int | None = None) -> Pixels:
        """The attention on the white-light photo, as RGB."""
        if size is None:
            return draw_attention(self._main.crop.view, self._main.crop.mask, self.attention)
        attention = cast(Floats, cv2.resize(self.attention, self._shape(size)))
        return draw_attention(self._view(size), self._mask(size), attention)

    def crop(self, light: Light = "wl", size: int | None = None) -> Pixels:
        """The same tissue under one light, with nothing drawn on it."""
        if light not in self.views:
            raise MdocError(f"this result has no {light.upper()} photo")
        if self.views[light] is self._main:
            return self._view(size)
        photo, shape = self.views[light].photo, self._shape(size)
        needed = min(photo.size) * max(shape) / max(self._main.crop.box.size_in(photo))
        return self._from_af(photo.pixels(max(FRAME_SIDE, needed)), shape)

    def ratio(self, size: int | None = None, flat_field: Floats | None = None) -> Floats | None:
        """The normalised red/green ratio of the autofluorescence photo; None without one.

        `flat_field` is an RGB gain over that photo's whole frame, from calibration.
        """
        if "af" not in self.views:
            return None
        gain = None if flat_field is None else self._from_af(flat_field, self._shape(size))
        return red_green_ratio(self.crop("af", size), self._mask(size), gain)

    def ratio_map(self, size: int | None = None, flat_field: Floats | None = None) -> Pixels | None:
        """That ratio as an RGB picture, bright where fluorescence is lost."""
        ratio = self.ratio(size, flat_field)
        return None if ratio is None else draw_ratio(self.crop("af", size), self._mask(size), ratio)

    @property
    def _main(self) -> View:
        return self.views.get("wl") or self.views["af"]

    @property
    def _strength(self) -> float:
        """Nothing for a cleared photo, half for an uncertain one, and full colour near certainty."""
        limits = self.assessment.thresholds
        if self.score is None or self.outcome is Outcome.NO_REFERRAL:
            return 0
        if self.outcome is Outcome.UNCERTAIN:
            return 0.5
        return float(np.interp(self.score, [limits.refer, 1], [0.7, 1]))

    @cached_property
    def _wl_to_af(self) -> Transform:
        af = self.views["af"]
        if af.from_wl is not None or af is self._main:
            return STILL if af.from_wl is None else af.from_wl
        transform = align(landmarks(self._main.photo), landmarks(af.photo))
        return STILL if transform is None else transform

    def _from_af(self, frame: Pixels | Floats, shape: tuple[int, int]) -> np.ndarray:
        return carry(frame, Box(), np.linalg.inv(self._wl_to_af), self._main.crop.box, *shape)

    def _shape(self, size: int | None) -> tuple[int, int]:
        if size is None:
            return SIDE, SIDE
        across, down = self._main.crop.box.size_in(self._main.photo)
        scale = size / max(across, down)
        return max(1, round(across * scale)), max(1, round(down * scale))

    def _view(self, size: int | None) -> Pixels:
        return view_of(self._main.photo, self._main.crop.box, *self._shape(size))

    def _mask(self, size: int | None) -> Pixels:
        mask = mask_in(self._main.mask, self._main.crop.box, *self._shape(size))
        steps = (size or 0) // 80 | 1  # enlarged, the outline's pixels would show
        return binary(cast(Pixels, cv2.blur(mask, (steps, steps))))
