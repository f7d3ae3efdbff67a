"""Outlines from YOLO's text files: a line for each box or polygon, in shares of the photo's size."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from mdoc.datasets.importing.annotations import Annotation, Region, box, read_text
from mdoc.datasets.importing.log import ImportLog
from mdoc.errors import MdocError

_LINE = re.compile(r"\s*\d+(\s+[-\d.e]+){4}")
_NAME_LISTS = ("classes.txt", "_darknet.labels")
_OVERHANG = 0.05


def read_yolo(files: Sequence[Path], every: Sequence[Path], log: ImportLog) -> Iterator[Annotation]:
    """Read those `files` that are YOLO's. Each takes its classes' names from the nearest list in `every`."""
    lists: dict[Path, list[Path]] = {}
    for file in every:
        if file.suffix.lower() in (".yaml", ".yml", ".names") or file.name.lower() in _NAME_LISTS:
            lists.setdefault(file.parent, []).append(file)

    @cache
    def names_in(folder: Path) -> Mapping[int, str] | None:
        for file in lists.get(folder, ()):
            if names := _class_names(file):
                log.used(file, "the names of YOLO's classes")
                return names
        return None if folder == folder.parent else names_in(folder.parent)

    for file in files:
        if file.suffix.lower() != ".txt" or file.name.lower() in _NAME_LISTS:
            continue
        text = read_text(file)
        if not text.strip():
            log.used(file, "no outline")
        elif _LINE.match(text) or file.parent.name.lower() == "labels":
            lines = enumerate(text.splitlines(), 1)
            names = names_in(file.parent)
            regions = [_region(line, names, f"{file}, line {n}") for n, line in lines if line.strip()]
            yield Annotation(file, file.stem, regions)


def _class_names(file: Path) -> dict[int, str]:
    if file.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(map(str.strip, read_text(file).splitlines())))
    import yaml  # not on the phone

    try:
        data = yaml.load(read_text(file), yaml.BaseLoader)  # all as text: a class may be called "no"
        names = data.get("names", ()) if isinstance(data, dict) else ()
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): name.strip() for number, name in numbered}
    except (yaml.YAMLError, ValueError, AttributeError, RecursionError):
        raise MdocError(f"{file} is not valid YAML with a list of names: export it again") from None


def _region(line: str, names: Mapping[int, str] | None, where: str) -> Region:
    """Read a line: a class, then a box's centre and size or a polygon, and perhaps a confidence."""
    first, *rest = line.split()
    try:
        number, values = int(first), np.array(rest[: len(rest) // 2 * 2], float)
    except ValueError:
        number, values = 0, np.empty(0)
    if len(values) < 4 or not (np.abs(values - 0.5) <= 0.5 + _OVERHANG).all():
        raise MdocError(f"{where} is not a class number and a box or polygon from 0 to 1: export it again")
    if names is not None and number not in names:
        raise MdocError(f"{where} has class {number}, which the list of names lacks: export both again")
    x, y, width, height = values[:4]
    points = box(x - width / 2, y - height / 2, width, height) if len(values) == 4 else values.reshape(-1, 2)
    return Region(names[number] if names else str(number), points, in_shares=True)
