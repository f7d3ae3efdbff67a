"""Make a dataset from class folders or a manifest, and the outlines that were drawn on its photos."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mdoc.datasets.annotations import Annotation, Region, read_annotations
from mdoc.datasets.check import check_dataset
from mdoc.datasets.folders import folder_keys, rows_from_folders, visible_files
from mdoc.datasets.manifest import Label, Row, find_manifest, read_dataset, write_manifest
from mdoc.datasets.outlines import Frame, PhotoIndex, draw_mask, evident_frame
from mdoc.datasets.work import for_each_row
from mdoc.errors import MdocError
from mdoc.files import write_atomically

Tell = Callable[[str], None]
_Drawing = tuple[Annotation, Frame, Sequence[Region]]


@dataclass(frozen=True)
class Options:
    annotations: Sequence[Path] = ()  # files or folders; by default, the source's own
    labels: Mapping[str, Label] = field(default_factory=dict)  # by folder name
    pattern: re.Pattern[str] | None = None
    mucosa: Sequence[str] = ()  # names of outlines, with * for any text
    lesion: tuple[str, ...] = ("*lesion*",)
    frame: Frame = Frame.UPRIGHT  # where an annotation file does not show which


def import_dataset(source: Path, out: Path, options: Options, tell: Tell) -> list[Row]:
    """Write out/manifest.csv and out/masks/. The photos stay where they are."""
    source = source.resolve()
    if find_manifest(source):
        dataset = read_dataset(source)
        rows, source = list(dataset.rows), dataset.folder
        if dataset.manifest == (out / "manifest.csv").resolve():
            raise MdocError(
                f"{dataset.manifest} would be replaced, and lose its other columns: choose another --out"
            )
    else:
        rows, classes = rows_from_folders(source, options.labels, options.pattern)
        for folder, label in classes.items():
            tell(f"{folder}: {label}")
    drawings = _drawings(rows, _read_all(options.annotations or [source], tell), options, tell)
    if drawings:
        rows = list(for_each_row("Drawing masks", lambda row: _with_masks(row, drawings, out, tell), rows))
    if drawings and (bare := sum(not (row.wl_mask or row.af_mask) for row in rows)):
        tell(f"warning: {bare} of {len(rows)} rows have no outline of the mucosa, so mDOC will draw its own")
    manifest = out / "manifest.csv"
    if unknown := sum(not row.patient for row in rows):
        write_manifest(manifest, (replace(row, patient=row.patient or row.site) for row in rows))
        groups = check_dataset(manifest).groups
        rows = [replace(row, patient=row.patient or groups.get(row.site, row.site)) for row in rows]
        tell(
            f"warning: {unknown} rows name no patient, so each counts as one, but for look-alikes. "
            "If some share a patient, results will be too good: fill in that column, or pass --pattern"
        )
    write_manifest(manifest, rows)
    return rows


def _read_all(places: Sequence[Path], tell: Tell) -> list[Annotation]:
    annotations = []
    for place in (place.resolve() for place in places):
        files = (
            [place / f for f in visible_files(place) if f.suffix.lower() == ".json"]
            if place.is_dir()
            else [place]
        )
        for file in files:
            if "fullannotation" in folder_keys(file):
                continue  # SMART-OM's third set outlines neither mucosa nor lesion alone
            found = read_annotations(file)
            if found is None:
                tell(f"warning: {file} is not from VIA, LabelMe or COCO, and was not read")
            for annotation in found or ():
                if "lesionannotation" in folder_keys(file):
                    annotation = replace(
                        annotation, regions=[replace(r, name="lesion") for r in annotation.regions]
                    )
                if annotation.regions:
                    annotations.append(annotation)
    return annotations


def _named(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name.casefold(), pattern.casefold()) for pattern in patterns)


def _kinds(annotations: Sequence[Annotation], options: Options, tell: Tell) -> dict[str, str]:
    """Whether each name of an outline stands for the mucosa or the lesion."""
    names = Counter(region.name.casefold() for annotation in annotations for region in annotation.regions)
    others = [name for name in names if not _named(name, options.lesion)]
    wanted = options.mucosa or (["*"] if len(others) == 1 else ["*mucosa*"])
    mucosa = [name for name in (names if options.mucosa else others) if _named(name, wanted)]
    if (others or options.mucosa) and not mucosa:
        listed = ", ".join(f'"{name}"' for name in list(names)[:12])
        raise MdocError(
            f'the outlines are named {listed}: say which show mucosa with --mucosa NAME, or "*" for all'
        )
    kinds = {name: "lesion" for name in names if name not in others} | dict.fromkeys(mucosa, "mucosa")
    for name, count in names.items():
        tell(f'{count} outlines named "{name}": {kinds.get(name, "not used")}')
    return kinds


def _drawings(
    rows: Sequence[Row], annotations: Sequence[Annotation], options: Options, tell: Tell
) -> dict[tuple[Path, str], list[_Drawing]]:
    """What to draw, by photo and kind."""
    kinds = _kinds(annotations, options, tell)
    index = PhotoIndex({photo for row in rows for photo in (row.wl, row.af) if photo})
    placed, strays = [], []
    evidence = defaultdict(set)  # by annotation file
    for annotation in annotations:
        photo = index.find(annotation)
        if photo is None:
            strays.append(annotation.photo)
            continue
        try:
            frame = evident_frame(annotation, photo)
        except MdocError as error:
            tell(f"warning: outlines left out: {error}")
            continue
        placed.append((annotation, photo, frame))
        evidence[annotation.file].add(frame)
    if strays:
        tell(f"warning: {len(strays)} annotated photos were not found: {', '.join(strays[:5])}")
    drawings: dict[tuple[Path, str], list[_Drawing]] = defaultdict(list)
    for annotation, photo, frame in placed:
        shown = evidence[annotation.file] - {None}
        frame = frame or (shown.pop() if len(shown) == 1 else None) or options.frame
        for kind in ("mucosa", "lesion"):
            if regions := [r for r in annotation.regions if kinds.get(r.name.casefold()) == kind]:
                drawings[photo, kind].append((annotation, frame, regions))
    for (photo, kind), own in drawings.items():
        if kind == "mucosa":  # where classes exclude each other, the lesion would be a hole in it
            own += drawings.get((photo, "lesion"), [])
    return drawings


def _with_masks(row: Row, drawings: Mapping[tuple[Path, str], list[_Drawing]], out: Path, tell: Tell) -> Row:
    masks: dict[str, Any] = {}
    for column, photo, kind in (
        ("wl_mask", row.wl, "mucosa"),
        ("af_mask", row.af, "mucosa"),
        ("lesion_mask", row.wl, "lesion"),
    ):
        if photo and (photo, kind) in drawings:
            if png := draw_mask(photo, drawings[photo, kind]):
                masks[column] = out / "masks" / f"{row.number}_{photo.stem[:80]}_{column}.png"
                write_atomically(masks[column], png)
            else:
                tell(f"warning: the {kind} outline of {photo} is empty, and was left out")
    return replace(row, **masks)
