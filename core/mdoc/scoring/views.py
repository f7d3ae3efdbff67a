"""From photos to the crops that the networks see, and what is wrong with them. Training calls this too."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from mdoc.photo import Photo, Pixels
from mdoc.scoring import quality
from mdoc.scoring.alignment import STILL, Transform, carry, moved_too_far
from mdoc.scoring.crop import SEARCH_SIDE, SIDE, Crop, prepare, prepare_steadily
from mdoc.scoring.decision import Light, Reason
from mdoc.scoring.mask import WHOLE, Box, MaskSource, binary, read_mask
from mdoc.scoring.segmenter import Segmenter


@dataclass(frozen=True)
class View:
    """One photo with its outline, its crop, and the reasons why it should be retaken."""

    photo: Photo
    mask: Pixels  # over the whole frame
    crop: Crop  # to the mask's bounding box, for the quality rules and the pictures
    problems: tuple[Reason, ...]
    from_wl: Transform | None = None  # from the white-light frame to this one, if they were aligned
    certainty: Pixels | None = None  # of an automatic outline, over the whole frame

    def steady_crop(self, side: int = SIDE) -> Crop:
        """What the networks see. A mask that the user drew is taken exactly as it is."""
        if self.certainty is not None:
            return prepare_steadily(self.photo, self.certainty, side)
        return self.crop if side == SIDE else prepare(self.photo, self.mask, side)


def outlined(photo: Photo, light: Light, mask: Pixels, found: tuple[Reason, ...] = ()) -> View:
    """Crop the photo to `mask` and judge the crop. `found` is reported if the crop has no problem itself."""
    crop = prepare(photo, mask)
    if min(crop.box.size_in(photo)) < quality.MIN_PIXELS:
        return View(photo, mask, crop, (Reason.TOO_SMALL,))
    return View(photo, mask, crop, quality.problems(crop, light) or found)


def wl_view(photo: Photo, mask: "MaskSource | None", segmenter: Callable[[], Segmenter]) -> View:
    """The view of a white-light photo by the user's mask or, without one, by an automatic outline."""
    if mask is not None:
        view = outlined(photo, "wl", read_mask(mask, photo))
        return (
            replace(view, problems=(Reason.NO_MOUTH,)) if quality.looks_fluorescent(view.crop.image) else view
        )
    photo = photo.never_below(SEARCH_SIDE)
    frame = photo.pixels(SEARCH_SIDE)
    if quality.mostly_burnt(frame):
        return outlined(photo, "wl", WHOLE, (Reason.TOO_BRIGHT,))
    outline = segmenter().outline(photo)
    if not outline.mouth or quality.looks_fluorescent(frame):
        return outlined(photo, "wl", WHOLE, (Reason.NO_MOUTH,))
    if outline.mask.mean() < 255 * quality.MIN_MUCOSA:
        return outlined(photo, "wl", WHOLE, (Reason.TOO_LITTLE_MUCOSA,))
    view = replace(outlined(photo, "wl", outline.mask), certainty=outline.certainty)
    if not view.problems and quality.plain_as_skin(view.crop):
        return replace(view, problems=(Reason.NO_MOUTH,))
    return view


def af_view(photo: Photo, mask: "MaskSource | None") -> View:
    """The view of an autofluorescence photo by its own mask, or of its whole frame."""
    return outlined(photo, "af", WHOLE if mask is None else read_mask(mask, photo))


def aligned_af_view(photo: Photo, wl: View, transform: Transform | None, scored: bool) -> View:
    """The view of an autofluorescence photo by the white-light outline, moved by `transform`.

    `transform` is None if the photos could not be aligned. That counts as a problem only if the photo is
    to be `scored`.
    """
    moved = scored if transform is None else moved_too_far(transform)
    mask, certainty = wl.mask, wl.certainty
    if transform is not None and not moved:
        carried = binary(_carried(mask, transform))
        moved = not carried.any()
        if not moved:
            mask, certainty = carried, None if certainty is None else _carried(certainty, transform)
    view = outlined(photo, "af", mask, (Reason.MOVED,) if moved else ())
    return replace(view, from_wl=STILL if transform is None else transform, certainty=certainty)


def _carried(mask: Pixels, transform: Transform) -> Pixels:
    return carry(mask, Box(), transform, Box(), *mask.shape[::-1])


def pair_problems(wl: View | None, af: View | None) -> tuple[Reason, ...]:
    """Both photos' problems, each named once."""
    if wl and af and quality.looks_fluorescent(wl.crop.view) and not quality.looks_fluorescent(af.crop.view):
        return (Reason.SWAPPED,)
    found = dict.fromkeys(reason for view in (wl, af) if view for reason in view.problems)
    if wl and wl.problems:  # a spoiled photo cannot be aligned, whether the hand moved or not
        found.pop(Reason.MOVED, None)
    return tuple(found)
