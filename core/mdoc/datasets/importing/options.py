"""The options of an import."""

from dataclasses import dataclass
from pathlib import Path

from mdoc.datasets.frames import DrawingFrame


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    label: tuple[str, ...] = ()
    """NAME=LABEL or NAME=skip, for a class folder, an outline or a table's value; repeat it for more."""
    unlabelled: str | None = None
    """The label for photos that nothing else labels, or skip to leave them out."""
    pattern: str | None = None
    """A regular expression that finds the patient in a photo's path, as a group named patient."""
    table: Path | None = None
    """A table with a row for each photo. By default, any table in the source that names its photos."""
    label_column: str | None = None
    """The table's column of labels, unless it is called label, class, category or diagnosis."""
    annotations: tuple[Path, ...] = ()
    """A JSON or YOLO file, or a folder of them; repeat it for more. By default, all in the source."""
    masks: tuple[Path, ...] = ()
    """A folder of masks that are named as their photos are; repeat it for more."""
    mucosa: tuple[str, ...] = ()
    """The name of the outlines that show mucosa, with * for any text; repeat it for more."""
    lesion: tuple[str, ...] = ("*lesion*",)
    """The name of the outlines that show the lesion itself. Mask files have the name "mask"."""
    frame: DrawingFrame = DrawingFrame.UPRIGHT
    """Whether outlines and masks were drawn after or before EXIF rotation, where they do not show it."""
