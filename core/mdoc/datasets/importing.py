"""Make a dataset from class folders or a manifest, and the outlines that were drawn on its photos."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mdoc.datasets.annotations import Annotation, read_annotations
from mdoc.datasets.duplicates import find_duplicates
from mdoc.datasets.folders import folder_keys, rows_from_folders, visible_files
from mdoc.datasets.inspection import inspect_row
from mdoc.datasets.manifest import Row, find_manifest, read_dataset, write_manifest
from mdoc.datasets.outlines import Drawing, Frame, PhotoIndex, draw_mask, evident_frame
from mdoc.datasets.work import for_each_row
from mdoc.errors import MdocError
from mdoc.files import write_atomically

_Drawings = Mapping[tuple[Path, str], list[Drawing]]  # by photo and kind: "mucosa" or "lesion"


@dataclass(frozen=True, kw_only=True)
class Options:
    annotations: tuple[Path, ...] = ()
    """A JSON file or a folder of them; repeat it for more. By default, all JSON in the source."""
    label: tuple[str, ...] = ()
    """FOLDER=LABEL, for a class folder; repeat it for more."""
    pattern: str | None = None
    """A regular expression that finds the patient in a photo's path, as a group named patient."""
    mucosa: tuple[str, ...] = ()
    """The name of the outlines that show mucosa, with * for any text; repeat it for more."""
    lesion: tuple[str, ...] = ("*lesion*",)
    """The name of the outlines that show the lesion itself."""
    frame: Frame = Frame.UPRIGHT
    """Whether outlines were drawn after or before EXIF rotation, where their file does not show it."""


def import_dataset(source: Path, out: Path, options: Options) -> list[Row]:
    """Write out/manifest.csv and out/masks/. The photos stay where they are."""
    rows, folder = _read_source(source.resolve(), out, options)
    if drawings := _drawings(rows, _read_all(options.annotations or [folder]), options):
        rows = list(for_each_row("Drawing masks", lambda row: _with_masks(row, drawings, out), rows))
        if bare := sum(not (row.wl_mask or row.af_mask) for row in rows):
            _tell(f"warning: {bare} of {len(rows)} rows have no mucosa outline, so mDOC will draw its own")
    if unknown := sum(not row.patient for row in rows):
        rows = _with_patients(rows)
        _tell(
            f"warning: {unknown} rows name no patient, so each counts as one, but for look-alikes. "
            "If some share a patient, results will be too good: fill in that column, or pass --pattern"
        )
    write_manifest(out / "manifest.csv", rows)
    return rows


def _tell(text: str) -> None:
    print(text, file=sys.stderr)


def _read_source(source: Path, out: Path, options: Options) -> tuple[list[Row], Path]:
    """The rows, and the folder that they came from."""
    if not find_manifest(source):
        rows, classes = rows_from_folders(source, options.label, options.pattern)
        for folder, label in classes.items():
            _tell(f"{folder}: {label}")
        return rows, source
    dataset = read_dataset(source)
    if options.label or options.pattern:
        raise MdocError(
            f"{dataset.manifest} gives the labels and patients: edit it, and leave out --label and --pattern"
        )
    if dataset.manifest == (out / "manifest.csv").resolve():
        raise MdocError(
            f"{dataset.manifest} would be replaced, and lose its other columns: choose another --out"
        )
    return list(dataset.rows), dataset.folder


def _with_patients(rows: Sequence[Row]) -> list[Row]:
    """A row without a patient is named after its site, or shares the name of its look-alikes."""
    named = [replace(row, patient=row.patient or row.site) for row in rows]
    _, groups = find_duplicates(list(for_each_row("Comparing photos", inspect_row, named)))
    return [replace(row, patient=row.patient or groups[row.site]) for row in rows]


def _read_all(places: Sequence[Path]) -> list[Annotation]:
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
                _tell(f"warning: {file} is not from VIA, LabelMe or COCO, and was not read")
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


def _kinds(annotations: Sequence[Annotation], options: Options) -> dict[str, str]:
    """Whether each name of an outline stands for the mucosa or the lesion."""
    names = Counter(region.name.casefold() for annotation in annotations for region in annotation.regions)
    others = [name for name in names if not _named(name, options.lesion)]
    wanted = options.mucosa or (["*"] if len(others) == 1 else ["*mucosa*"])
    mucosa = [name for name in (names if options.mucosa else others) if _named(name, wanted)]
    listed = ", ".join(f'"{name}"' for name in list(names)[:12]) or "nothing"
    if (others or options.mucosa) and not mucosa:
        raise MdocError(
            f'the outlines are named {listed}: say which show mucosa with --mucosa NAME, or "*" for all'
        )
    if options.lesion != Options.lesion and len(others) == len(names):  # the lesion might pass for mucosa
        raise MdocError(f"--lesion matches no outline: they are named {listed}")
    kinds = {name: "lesion" for name in names if name not in others} | dict.fromkeys(mucosa, "mucosa")
    for name, count in names.items():
        _tell(f'{count} outlines named "{name}": {kinds.get(name, "not used")}')
    return kinds


def _place(
    rows: Sequence[Row], annotations: Sequence[Annotation], default: Frame
) -> Iterator[tuple[Annotation, Path, Frame]]:
    """Each annotation's photo and frame. Where it does not show its frame, the rest of its file may."""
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
            _tell(f"warning: outlines left out: {error}")
            continue
        placed.append((annotation, photo, frame))
        evidence[annotation.file].add(frame)
    if strays:
        _tell(f"warning: {len(strays)} annotated photos were not found: {', '.join(strays[:5])}")
    for annotation, photo, frame in placed:
        shown = evidence[annotation.file] - {None}
        yield annotation, photo, frame or (shown.pop() if len(shown) == 1 else None) or default


def _drawings(rows: Sequence[Row], annotations: Sequence[Annotation], options: Options) -> _Drawings:
    kinds = _kinds(annotations, options)
    drawings: dict[tuple[Path, str], list[Drawing]] = defaultdict(list)
    for annotation, photo, frame in _place(rows, annotations, options.frame):
        for kind in ("mucosa", "lesion"):
            if regions := [r for r in annotation.regions if kinds.get(r.name.casefold()) == kind]:
                drawings[photo, kind].append(Drawing(regions, frame, annotation.size))
    for (photo, kind), own in drawings.items():
        if kind == "mucosa":  # where classes exclude each other, the lesion would be a hole in it
            own += drawings.get((photo, "lesion"), [])
    return drawings


def _with_masks(row: Row, drawings: _Drawings, out: Path) -> Row:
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
                _tell(f"warning: the {kind} outline of {photo} is empty, and was left out")
    return replace(row, **masks)
