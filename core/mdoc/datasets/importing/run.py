"""Make a dataset from photos and whatever labels and outlines come with them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mdoc.datasets.duplicates import find_duplicates
from mdoc.datasets.importing.classes import SKIP, Choice, ClassNames
from mdoc.datasets.importing.label_tables import TableEntry, read_entries
from mdoc.datasets.importing.labelling import LabelSources, choose_labels, outline_classes
from mdoc.datasets.importing.layout import Layout
from mdoc.datasets.importing.log import ImportLog, some, tell
from mdoc.datasets.importing.matching import PhotoIndex
from mdoc.datasets.importing.options import ImportOptions
from mdoc.datasets.importing.outlines import Drawings, account_for_outlines, kinds_of, names_on, with_masks
from mdoc.datasets.importing.placing import place
from mdoc.datasets.importing.sources import Sources, find_sources, read_outlines
from mdoc.datasets.inspection import inspect_photos
from mdoc.datasets.manifest import (
    COLUMNS,
    FILE_COLUMNS,
    Dataset,
    Row,
    find_manifest,
    parse_manifest,
    read_dataset,
    write_manifest,
)
from mdoc.datasets.pairs import pair_up
from mdoc.datasets.splits import read_splits
from mdoc.datasets.work import for_each_row
from mdoc.errors import MdocError
from mdoc.tables import read_table

_ROBOFLOW_COPY = re.compile(r"\.rf\.[0-9a-f]+$")  # ends the name of each altered copy of a photo


def import_dataset(source: Path, out: Path, options: ImportOptions) -> list[Row]:
    """Write out/manifest.csv, out/masks/ and the log. The photos stay where they are."""
    source, out = source.resolve(), out.resolve()
    root = source if source.is_dir() else source.parent
    table = find_manifest(source)
    if table is None and source != root:
        raise MdocError(
            f"{source} is neither a folder nor a table: unpack it, or give the folder that it is in"
        )
    dataset = _read_manifest(table, out, options) if table else None
    if table and not dataset and not options.table:
        options = replace(options, table=table)
    log = ImportLog(root)
    try:
        rows = _import(root, out, dataset, options, log)
    finally:
        log.tell_warnings()  # also before an error, which they may explain
    log.write(out)
    write_manifest(out / "manifest.csv", rows)
    return rows


def _read_manifest(table: Path, out: Path, options: ImportOptions) -> Dataset | None:
    """Return the dataset if the table is a manifest, or None if it is a table of labels."""
    if table == out / "manifest.csv":
        raise MdocError(f"{table} would be replaced: choose another --out")
    columns = read_table(table, expect=COLUMNS)
    if columns.find("wl") is None and columns.find("af") is None:
        return None
    if options.pattern or options.table or options.label_column or options.unlabelled:
        raise _manifest_decides(table)
    dataset = read_dataset(table)
    for problem in parse_manifest(table, for_training=True)[1]:  # the new manifest will not show these
        tell(f"warning: {problem}")
    return dataset


def _manifest_decides(manifest: Path) -> MdocError:
    return MdocError(f"{manifest} gives the labels and patients: edit it, and leave out the options for them")


def _import(
    root: Path, out: Path, dataset: Dataset | None, options: ImportOptions, log: ImportLog
) -> list[Row]:
    classes = ClassNames(options.label)
    taken = _log_manifest(dataset, log) if dataset else set()
    sources = find_sources(root, out, taken, options, log)
    photos = [p for row in dataset.rows for p in (row.wl, row.af) if p] if dataset else sources.photos
    if not photos:
        raise MdocError(f"{root} holds no photos: give the folder that has the class folders in it")
    if dataset and not options.masks and any(r.wl_mask or r.af_mask or r.lesion_mask for r in dataset.rows):
        log.account_for(sources.masks, "masks are not in the manifest")  # it names the masks to use
        sources.masks.clear()
    index = PhotoIndex(root, dict.fromkeys(photos))
    drawings = place(read_outlines(sources, log), index, options.frame, log)
    if dataset:
        rows, of_outline = _manifest_rows(dataset, drawings, classes, options, log)
        log.account_for(sources.photos, "photos are not in the manifest")
    else:
        entries = read_entries(sources.tables, index, classes, options, log)
        rows, of_outline = _new_rows(root, sources, entries, drawings, classes, options, log)
    for photo in drawings.keys() - {photo for row in rows for photo in (row.wl, row.af)}:
        for drawing in drawings.pop(photo):
            log.left_out(drawing.file, "sets of outlines are of skipped photos", log.name(photo))
    kinds = kinds_of(drawings, rows, of_outline, options) if drawings else {}
    account_for_outlines(drawings, kinds, [name for name in of_outline if of_outline[name] != SKIP], log)
    log.account_for(sources.every, "files are not photos, outlines or tables that this import reads")
    if drawings or dataset:
        draw = partial(with_masks, drawings=drawings, kinds=kinds, out=out, options=options, log=log)
        rows = list(for_each_row("Drawing masks", draw, rows))
    if "mucosa" in kinds.values() and (bare := sum(not (row.wl_mask or row.af_mask) for row in rows)):
        tell(f"warning: {bare} of {len(rows)} rows have no mucosa outline, so mDOC will draw its own")
    if doubtful := [log.name(row.photo) for row in rows if row.lesion_mask and not row.refers]:
        tell(f"warning: {len(doubtful)} photos labelled no_referral have a lesion outlined: {some(doubtful)}")
    return _with_patients(rows)


def _log_manifest(dataset: Dataset, log: ImportLog) -> set[Path]:
    """Record the files that a manifest lists, and return them."""
    log.used(dataset.manifest, "the manifest")
    return {dataset.manifest, *_log_rows(dataset.rows, log)}


def _log_rows(rows: Iterable[Row], log: ImportLog) -> list[Path]:
    files = []
    for row in rows:
        for column in FILE_COLUMNS:
            if file := getattr(row, column):
                log.used(file, f"{column} of row {row.number}, labelled {row.label}")
                files.append(file)
    return files


def _manifest_rows(
    dataset: Dataset, drawings: Drawings, classes: ClassNames, options: ImportOptions, log: ImportLog
) -> tuple[list[Row], Mapping[str, Choice]]:
    """Return the manifest's rows, if the outlines agree with them, and the outlines' classes."""
    if classes.not_among(names_on(drawings, drawings)):
        raise _manifest_decides(dataset.manifest)
    evidence = [
        LabelSources(Path(log.name(row.photo)), [str(row.label)], [], names_on(drawings, (row.wl, row.af)))
        for row in dataset.rows
    ]
    of_outline = outline_classes(evidence, classes, options)
    choose_labels(evidence, classes, of_outline, options)
    return list(dataset.rows), of_outline


def _new_rows(
    root: Path,
    sources: Sources,
    entries: Mapping[Path, TableEntry],
    drawings: Drawings,
    classes: ClassNames,
    options: ImportOptions,
    log: ImportLog,
) -> tuple[list[Row], Mapping[str, Choice]]:
    """Return a row for each photo or pair that gets a label, and the outlines' classes."""
    pairs = pair_up(sources.photos, root)
    paths = [pair.photo.relative_to(root) for pair in pairs]
    names = {*names_on(drawings, drawings), *(name for entry in entries.values() for name in entry.classes)}
    if mistyped := classes.not_among({*names, *(folder for path in paths for folder in path.parent.parts)}):
        raise MdocError(
            f'--label: no photos are in a folder named "{mistyped[0]}", and no outline or table has that name'
        )
    elsewhere = any(entry.classes for entry in entries.values()) or any(map(classes.get, names))
    layout = Layout(paths, classes, options.pattern, labelled_elsewhere=elsewhere)
    evidence, cells = [], []
    for pair, path in zip(pairs, paths, strict=True):
        listed = [entries[photo] for photo in pair if photo and photo in entries]
        folder = layout.class_name(path)
        in_table = [name for entry in listed for name in entry.classes]
        evidence.append(LabelSources(path, in_table, [folder] if folder else [], names_on(drawings, pair)))
        cells.append(layout.cells(path) | {k: v for entry in listed for k, v in entry.cells.items() if v})
    of_outline = outline_classes(evidence, classes, options)
    labels = choose_labels(evidence, classes, of_outline, options)
    splits, note = read_splits([own["split"] for own in cells])
    rows: list[Row] = []
    for pair, label, split, own in zip(pairs, labels, splits, cells, strict=True):
        if label == SKIP:
            for photo in filter(None, pair):
                log.left_out(photo, "photos were skipped, as asked")
            continue
        known: dict[str, Any] = {"patient": ""} | {k: v for k, v in own.items() if k in COLUMNS}
        known |= {"label": label, "split": split, "wl": pair.wl, "af": pair.af}
        rows.append(
            Row(len(rows) + 2, **known, other_columns={k: v for k, v in own.items() if k not in COLUMNS})
        )
    if not rows:
        raise MdocError(f"{root}: every photo was skipped: give some a label")
    if note:
        tell(f"warning: {note}")
    layout.tell_patients({row.patient for row in rows})
    _log_rows(rows, log)
    return rows, of_outline


def _with_patients(rows: Sequence[Row]) -> list[Row]:
    """Give each row without a patient one named after its photo. Look-alikes share a patient."""
    unknown = sum(not row.patient for row in rows)
    if not unknown:
        return list(rows)
    named = [replace(row, patient=row.patient or _ROBOFLOW_COPY.sub("", row.site)) for row in rows]
    _, groups = find_duplicates(list(for_each_row("Comparing photos", inspect_photos, named)))
    tell(
        f"warning: {unknown} rows name no patient, so each counts as one, but for look-alikes. "
        "If some share a patient, results will be too good: fill in that column, or pass --pattern"
    )
    return [
        replace(row, patient=row.patient or groups[own.patient]) for row, own in zip(rows, named, strict=True)
    ]
