"""Sorting the files of an import into photos, masks, outlines and tables, and reading the outlines."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mdoc.datasets.folders import visible_files
from mdoc.datasets.importing.annotations import Annotation, read_annotations
from mdoc.datasets.importing.label_tables import TABLE_SUFFIXES
from mdoc.datasets.importing.layout import folder_keys
from mdoc.datasets.importing.log import ImportLog
from mdoc.datasets.importing.mask_files import is_mask, read_masks
from mdoc.datasets.importing.options import ImportOptions
from mdoc.datasets.importing.yolo import read_yolo
from mdoc.errors import MdocError
from mdoc.photo import PHOTO_SUFFIXES

# SMART-OM repeats each photo with its outlines painted in, which would give the label away.
_PAINTED = {"regionannotation", "fullannotation", "lesionannotation"}


@dataclass
class Sources:
    """The files of an import: `every` one, and those of each kind."""

    every: list[Path]
    photos: list[Path] = field(default_factory=list)
    masks: dict[Path, Path] = field(default_factory=dict)  # each with its path from where it was looked for
    tables: list[Path] = field(default_factory=list)
    outlines: list[Path] = field(default_factory=list)  # and whatever else may turn out to hold some


def find_sources(
    root: Path, out: Path, taken: Collection[Path], options: ImportOptions, log: ImportLog
) -> Sources:
    """Sort the files in `root`, and those that the options name, by kind.

    Files in `out`, which are from an earlier import, and those in `taken` are left out.
    """
    inside = [file for file in _files(root) if root.is_relative_to(out) or not file.is_relative_to(out)]
    masks = {
        file: file.relative_to(place.resolve().parent)
        for place in options.masks
        for file in _files(place)
        if file.suffix.lower() in PHOTO_SUFFIXES
    }
    outlines = [file for place in options.annotations for file in _files(place)]
    tables = _files(options.table) if options.table else []
    found = Sources(sorted({*inside, *masks, *outlines, *tables}), [], masks, tables, outlines)
    for file in inside:
        suffix, path = file.suffix.lower(), file.relative_to(root)
        if file in taken or file in masks:
            continue
        if suffix in TABLE_SUFFIXES:
            if not options.table:
                found.tables.append(file)
        elif suffix not in PHOTO_SUFFIXES:
            if not options.annotations:
                found.outlines.append(file)
        elif _PAINTED.intersection(folder_keys(path)):
            log.left_out(file, "photos have outlines painted in")
        elif is_mask(path):
            found.masks[file] = path
        else:
            found.photos.append(file)
    return found


def _files(place: Path) -> list[Path]:
    if not place.exists():
        raise MdocError(f"{place} does not exist: check the path")
    place = place.resolve()
    files = [place / file for file in visible_files(place)] if place.is_dir() else [place]
    for file in files:
        if not file.exists():
            raise MdocError(f"{file} is a link that leads nowhere: mend or remove it")
    return files


def read_outlines(sources: Sources, log: ImportLog) -> list[Annotation]:
    """Read every JSON file, YOLO file and mask that has an outline."""
    outlines = sources.outlines
    return [
        *_read_json(outlines, log),
        *read_yolo(outlines, sources.every, log),
        *read_masks(sources.masks, log),
    ]


def _read_json(files: Sequence[Path], log: ImportLog) -> Iterator[Annotation]:
    for file in (file for file in files if file.suffix.lower() == ".json"):
        folders = folder_keys(file)
        if "fullannotation" in folders:
            log.left_out(file, "files of SMART-OM's full annotation outline neither mucosa nor lesion alone")
        elif (found := read_annotations(file)) is None:
            log.left_out(file, "JSON files are not from VIA, LabelMe or COCO, and were not read")
        elif not any(annotation.regions for annotation in found):
            listed = f"{log.name(file)} lists {len(found)} photos and no outline"
            log.left_out(file, "files of outlines are empty", listed)
        else:
            for annotation in (each for each in found if each.regions):
                if "lesionannotation" in folders:
                    lesions = [replace(region, name="lesion") for region in annotation.regions]
                    annotation = replace(annotation, regions=lesions)
                yield annotation
