"""From outlines to masks: which names show the mucosa and which the lesion, and drawing them."""

import io
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image, ImageDraw

from mdoc.datasets.frames import DrawingFrame, Geometry, turned_mask
from mdoc.datasets.importing.classes import SKIP, Choice, to_refer
from mdoc.datasets.importing.log import ImportLog, some, tell
from mdoc.datasets.importing.mask_files import UNNAMED
from mdoc.datasets.importing.options import ImportOptions
from mdoc.datasets.importing.placing import Drawing, fitting_frames, only_frame
from mdoc.datasets.manifest import Row
from mdoc.errors import MdocError
from mdoc.files import write_atomically
from mdoc.photo import Photo
from mdoc.scoring.mask import encode_mask
from mdoc.scoring.quality import MIN_MUCOSA

Kind = Literal["mucosa", "lesion"]
Drawings = Mapping[Path, Sequence[Drawing]]  # by photo


def named(name: str, patterns: Iterable[str]) -> bool:
    """Whether a name matches any of the patterns, in which * stands for any text."""
    return any(fnmatchcase(name.casefold(), pattern.casefold()) for pattern in patterns)


def names_on(drawings: Drawings, photos: Iterable[Path | None]) -> list[str]:
    """Return the name of each outline on these photos."""
    own = (drawing for photo in photos if photo for drawing in drawings.get(photo, ()))
    return [region.name.casefold() for drawing in own for region in drawing.regions]


def kinds_of(
    drawings: Drawings, rows: Sequence[Row], classes: Mapping[str, Choice], options: ImportOptions
) -> dict[str, Kind]:
    """Return for each outline name whether it shows the mucosa or the lesion.

    `classes` has the names that stand for a class.
    """
    regions = [region for own in drawings.values() for drawing in own for region in drawing.regions]
    names = list(dict.fromkeys(region.name.casefold() for region in regions if region.encloses))
    listed = some(f'"{name}"' for name in names) or "nothing"
    if options.lesion != ImportOptions.lesion and not any(named(name, options.lesion) for name in names):
        raise MdocError(f"--lesion matches no outline: they are named {listed}")
    names = [name for name in names if classes.get(name) != SKIP]
    lesions = [name for name in names if named(name, options.lesion) or to_refer(classes.get(name))]
    if UNNAMED in names and _only_on_sites_to_refer(UNNAMED, drawings, rows):
        lesions.append(UNNAMED)
    others = [name for name in names if name not in lesions]
    if options.mucosa:
        mucosa = [name for name in names if named(name, options.mucosa)]
    elif len(others) == 1 and not classes:
        mucosa = others
    else:
        mucosa = [name for name in others if named(name, ("*mucosa*", UNNAMED))]
    if not mucosa and (options.mucosa or (others and not classes)):
        raise MdocError(
            f'the outlines are named {listed}: say which show mucosa with --mucosa NAME, or "*" for all'
        )
    kinds: dict[str, Kind] = dict.fromkeys(lesions, "lesion")
    return kinds | dict.fromkeys(mucosa, "mucosa")


def _only_on_sites_to_refer(name: str, drawings: Drawings, rows: Sequence[Row]) -> bool:
    healthy = [photo for row in rows if not row.refers for photo in (row.wl, row.af)]
    return bool(healthy) and name not in names_on(drawings, healthy)


def account_for_outlines(
    drawings: Drawings, kinds: Mapping[str, Kind], classes: Collection[str], log: ImportLog
) -> None:
    """Log, and tell the user, what the outlines of each name are taken for."""
    counts: Counter[tuple[Path, str, str]] = Counter()
    for drawing in (drawing for own in drawings.values() for drawing in own):
        for region in drawing.regions:
            name = region.name.casefold()
            kind = kinds.get(name) if region.encloses else None
            unused = "not used" if region.encloses else "not used, since a point or a line encloses nothing"
            counts[drawing.file, name, kind or ("the label alone" if name in classes else unused)] += 1
    totals: Counter[tuple[str, str]] = Counter()
    for (file, name, use), count in counts.items():
        log.used(file, f'{count} outlines named "{name}": {use}')
        totals[name, use] += count
    for (name, use), count in totals.items():
        tell(f'{count} outlines named "{name}": {use}')
    if UNNAMED in kinds:
        other = "lesion" if kinds[UNNAMED] == "mucosa" else "mucosa"
        tell(f"If those masks show the {other}, import again with --{other} {UNNAMED}")


def with_masks(
    row: Row, drawings: Drawings, kinds: Mapping[str, Kind], out: Path, options: ImportOptions, log: ImportLog
) -> Row:
    """Write a row's masks from its outlines, and return the row with their paths.

    A mask that the row has already is copied upright, if it was drawn before its photo's rotation.
    """
    masks: dict[str, Any] = {}
    for column, photo in ("wl_mask", row.wl), ("af_mask", row.af), ("lesion_mask", row.wl):
        if photo is None:
            continue
        kind: Kind = "lesion" if column == "lesion_mask" else "mucosa"
        png = _from_outlines(photo, drawings.get(photo, ()), kinds, kind, options, log)
        if not png and (own := getattr(row, column)):
            png = _turned(own, photo, options.frame, log)
        if png:
            masks[column] = out / "masks" / f"{row.number}_{photo.stem[:80]}_{column}.png"
            write_atomically(masks[column], png)
    if row.af and "lesion" in {kinds.get(name) for name in names_on(drawings, [row.af])}:
        log.left_out(row.af, "autofluorescence photos have lesion outlines, which count in white light only")
    return replace(row, **masks)


def _from_outlines(
    photo: Path,
    drawings: Sequence[Drawing],
    kinds: Mapping[str, Kind],
    kind: Kind,
    options: ImportOptions,
    log: ImportLog,
) -> bytes | None:
    """Return a photo's mask of this kind as a PNG, or None if its outlines give no usable one."""

    def showing(*wanted: Kind) -> list[Drawing]:
        own = (
            [r for r in d.regions if r.encloses and kinds.get(r.name.casefold()) in wanted] for d in drawings
        )
        return [replace(d, regions=regions) for d, regions in zip(drawings, own, strict=True) if regions]

    if not (chosen := showing(kind)):
        return None
    # The mucosa includes the lesion. Some tools give a pixel one class only, which would leave a hole.
    mask = draw_mask(chosen[0].geometry, showing(kind, "lesion"))
    covered = 1 - mask.histogram()[0] / (mask.width * mask.height)
    if not covered:
        log.left_out(chosen[0].file, f"photos have a {kind} outline that is empty", log.name(photo))
    elif kind == "mucosa" and covered < MIN_MUCOSA and not options.mucosa:
        warning = f"mucosa masks cover under {MIN_MUCOSA:.0%} of their photo, and only --mucosa keeps them"
        log.left_out(chosen[0].file, warning, log.name(photo))
    else:
        file = io.BytesIO()
        mask.save(file, "PNG")
        return file.getvalue()
    return None


def _turned(mask: Path, photo: Path, default: DrawingFrame, log: ImportLog) -> bytes | None:
    """Return an upright PNG of a mask that was drawn before its photo's rotation; None for any other."""
    with suppress(MdocError):  # the dataset's check names what cannot be read
        geometry = Geometry.of(photo)
        if geometry.orientation == 1:
            return None
        if only_frame(fitting_frames(Photo.open(mask).size, geometry), default) is DrawingFrame.STORED:
            png = encode_mask(turned_mask(mask, photo))
            log.used(mask, "turned with its photo")
            return png
    return None


def draw_mask(geometry: Geometry, drawings: Iterable[Drawing]) -> Image.Image:
    """Return a mask of all the regions, upright and at the photo's size."""
    mask = Image.new("1", geometry.size)
    for drawing in drawings:
        layer = _paint(drawing, geometry.size_in(drawing.frame))
        mask.paste(1, mask=geometry.turn_upright(layer) if drawing.frame is DrawingFrame.STORED else layer)
    return mask


def _paint(drawing: Drawing, size: tuple[int, int]) -> Image.Image:
    scale = np.divide(size, drawing.size or size)
    layer = Image.new("1", size)
    for region in drawing.regions:
        points = (region.points * (size if region.in_shares else scale)).clip(-max(size), 2 * max(size))
        if region.bitmap:
            bitmap = Image.fromarray(region.bitmap())
            scaled = bitmap.resize(np.ceil(bitmap.size * scale).astype(int).tolist())
            layer.paste(1, tuple(points.min(axis=0).astype(int).tolist()), scaled)
        else:
            ImageDraw.Draw(layer).polygon(points.ravel().tolist(), 1)
    return layer
