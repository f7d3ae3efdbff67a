"""The one scoring path that the phone, the command line and the server share."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, Self, get_args

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.photo import Photo, PhotoSource
from mdoc.scoring.alignment import Transform, align, landmarks
from mdoc.scoring.branch import BranchEvidence, load_branch, run_branch
from mdoc.scoring.bundle import SEGMENTER, Manifest, read_bundle
from mdoc.scoring.crop import FRAME_SIDE, SEARCH_SIDE, Crop
from mdoc.scoring.decision import AF_PROBLEMS, LIGHTS_OF, Head, Light, Reason
from mdoc.scoring.large.model import LargeModel
from mdoc.scoring.mask import MaskSource
from mdoc.scoring.result import Result
from mdoc.scoring.runtime import DEFAULT_RUNTIME, Graph, Runtime
from mdoc.scoring.scan import Scan, assess
from mdoc.scoring.segmenter import Segmenter
from mdoc.scoring.views import View, af_view, aligned_af_view, pair_problems, wl_view


class _Examined(NamedTuple):
    view: View
    crop: Crop | None = None  # what the branch saw; None if it was not run
    evidence: Mapping[Head, BranchEvidence] = {}


class Scorer:
    """A loaded model. One scorer may be used from several threads at once."""

    def __init__(
        self,
        manifest: Manifest,
        sha256: str,
        branches: Mapping[Light, Graph],
        segmenter: Callable[[], Segmenter],
        large_model: LargeModel | None = None,
    ) -> None:
        self.manifest = manifest
        self.sha256 = sha256
        self._branches = branches
        self._large_model = large_model
        self.segmenter = cache(segmenter)  # loaded when the first photo comes without a mask

    @classmethod
    def load(
        cls, model: str | Path | bytes = "starter", runtime: Runtime = DEFAULT_RUNTIME, large: bool = True
    ) -> Self:
        """Load a shipped name, a path or a bundle's bytes, and verify its checksums and known answer.

        The large model takes part if the bundle has a head for it, its weights have been fetched, and `large`
        is true.
        """
        if runtime not in get_args(Runtime):
            raise MdocError(f"{runtime!r} is no runtime: choose {' or '.join(get_args(Runtime))}")
        bundle = read_bundle(model)
        branches = {light: load_branch(bundle, light, runtime) for light in bundle.manifest.branches}
        segmenter = partial(Segmenter.load, bundle.graphs.get(SEGMENTER), runtime)
        large_model = LargeModel.load(bundle, runtime) if large else None
        return cls(bundle.manifest, bundle.sha256, branches, segmenter, large_model)

    @property
    def large(self) -> bool:
        """Whether the large model takes part in its scores."""
        return self._large_model is not None

    def score(
        self,
        wl: "PhotoSource | None",
        af: "PhotoSource | None" = None,
        mask: "MaskSource | None" = None,
        af_mask: "MaskSource | None" = None,
        problems: Sequence[Reason] = (),
    ) -> Result:
        """Score paths, file bytes or RGB arrays. Bad input raises MdocError; a poor photo gives `retake`.

        `problems` are reasons for a retake that only the capture could see, such as light in its dark frame.
        """
        return self.finish(self.preview(wl, af, mask, af_mask, problems))

    def preview(
        self,
        wl: "PhotoSource | None",
        af: "PhotoSource | None" = None,
        mask: "MaskSource | None" = None,
        af_mask: "MaskSource | None" = None,
        problems: Sequence[Reason] = (),
    ) -> Result:
        """The quick first half of `score`: the result of the branches alone."""
        given: dict[Light, PhotoSource | None] = {"wl": wl, "af": af}
        names = {"wl": tr("the WL photo"), "af": tr("the AF photo")}
        photos = {light: Photo.open(each, names[light]) for light, each in given.items() if each is not None}
        heads = self._heads_for(photos)
        if (wl is None and mask is not None) or (af is None and af_mask is not None):
            raise MdocError("a mask was given without its photo: give both, or neither")

        examined = self._examine(photos, mask, af_mask)
        views = {light: each.view for light, each in examined.items()}
        found = tuple(dict.fromkeys([*problems, *pair_problems(views.get("wl"), views.get("af"))]))
        if heads[0] == "wl":  # a problem of the other photo does not keep this one from being scored
            unusable = bool(views["wl"].problems or set(problems) - AF_PROBLEMS or Reason.SWAPPED in found)
        else:
            unusable = bool(found)
        inputs = {light: each.crop for light, each in examined.items() if each.crop and not unusable}
        evidence = {light: examined[light].evidence for light in inputs}
        return self._result(Scan(views, heads, found, inputs, evidence))

    def finish(self, preview: Result) -> Result:
        """The second half of `score`: add the large model's opinion, where there is one."""
        if self._large_model is None:
            return preview
        large = {light: self._large_model.run(light, crop) for light, crop in preview.scan.inputs.items()}
        return self._result(replace(preview.scan, large=large))

    def _result(self, scan: Scan) -> Result:
        assessment = assess(scan, self.manifest, self.sha256)
        specs = scan.specs(self.manifest)
        scored = [] if assessment.score is None else scan.heads
        return Result(assessment, scan, {head: scan.score(head, specs[head]) for head in scored})

    def _heads_for(self, photos: Mapping[Light, Photo]) -> list[Head]:
        """The model's heads that can score these photos, the best first."""
        name = self.manifest.name
        for photo in photos.values():
            if self.manifest.simulated and not photo.simulated:
                raise MdocError(
                    tr(
                        "{photo}: not marked as simulated, and {model} knows only simulated photos: "
                        "use starter, or a model trained on real ones",
                        photo=photo.name,
                        model=name,
                    )
                )
        heads = [
            head
            for head, needs in LIGHTS_OF.items()
            if head in self.manifest.heads and photos.keys() >= {*needs}
        ]
        if not heads:
            needed = "a white-light" if "wl" in self._branches else "an autofluorescence"
            raise MdocError(f"{name} needs {needed} photo: give one, or choose another model")
        return heads

    def _examine(
        self, photos: Mapping[Light, Photo], mask: "MaskSource | None", af_mask: "MaskSource | None"
    ) -> dict[Light, _Examined]:
        """Outline, crop and run each photo. The autofluorescence one takes a second thread."""
        wl, af = photos.get("wl"), photos.get("af")
        if wl is None:
            return {"af": self._run_branch("af", af_view(photos["af"], af_mask))}
        if af is None:
            return {"wl": self._run_branch("wl", wl_view(wl, mask, self.segmenter))}
        threads = _threads(os.getpid())
        if af_mask is not None:
            second = threads.submit(lambda: self._run_branch("af", af_view(af, af_mask)))
            view = wl_view(wl, mask, self.segmenter)
        else:
            view, transform = self._outline_and_align(wl, mask, af)
            scored = "af" in self._branches
            second = threads.submit(
                lambda: self._run_branch("af", aligned_af_view(af, view, transform.result(), scored))
            )
        return {"wl": self._run_branch("wl", view), "af": second.result()}

    def _outline_and_align(
        self, wl: Photo, mask: "MaskSource | None", af: Photo
    ) -> tuple[View, Future[Transform | None]]:
        """Decode both photos at once. Then outline the white-light one while another thread aligns them."""
        threads = _threads(os.getpid())
        af_landmarks = threads.submit(landmarks, af)
        decoded = wl.never_below(SEARCH_SIDE) if mask is None else wl
        decoded.pixels(FRAME_SIDE)  # now, or both threads would decode it
        transform = threads.submit(lambda: align(landmarks(decoded), af_landmarks.result()))
        return wl_view(decoded, mask, self.segmenter), transform

    def _run_branch(self, light: Light, view: View) -> _Examined:
        if view.problems or light not in self._branches:
            return _Examined(view)
        crop = view.steady_crop() if self.manifest.preprocessing.steady else view.crop
        return _Examined(
            view, crop, run_branch(self._branches[light], self.manifest.branches[light], crop.image)
        )


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(thread_name_prefix="mdoc-af")
