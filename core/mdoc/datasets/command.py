"""`mdoc dataset check` and `mdoc dataset import`."""

import re
import sys
from functools import partial
from pathlib import Path

import platformdirs
from cyclopts import App

from mdoc.datasets.check import check_dataset
from mdoc.datasets.folders import PATTERN_GROUPS
from mdoc.datasets.importing import Options, import_dataset
from mdoc.datasets.manifest import LABELS
from mdoc.datasets.outlines import Frame
from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite, write_atomically

app = App(name="dataset", help="Audit a dataset, or bring in annotations.")


@app.command
def check(dataset: Path, /, *, out: Path | None = None, overwrite: bool = False) -> int:
    """List every problem by row, and draw a contact sheet. Exits 1 if a problem would spoil a study.

    Parameters
    ----------
    dataset
        A folder with manifest.csv or manifest.xlsx, or the manifest.
    out
        A folder for the contact sheet. By default it goes in your cache folder, until the next check.
    overwrite
        Replace an earlier contact sheet in that folder.
    """
    if out and (earlier := _contact_sheets(out)):
        refuse_to_overwrite(earlier[0], overwrite)
    audit = check_dataset(dataset, with_sheets=True)
    rows, errors = audit.dataset.rows, len(audit.faults)
    print(*audit.lines(), sep="\n", end="\n" if audit.problems else "")
    print(
        f"rows: {len(rows)}, sites: {len({row.site_key for row in rows})}, patients: {len(audit.groups)}, "
        f"errors: {errors}, warnings: {len(audit.problems) - errors}"
    )
    if out is None:
        out = platformdirs.user_cache_path("mdoc") / "contact-sheets"
        out.mkdir(0o700, parents=True, exist_ok=True)  # they show patients
    for old in _contact_sheets(out):
        old.unlink()
    for number, sheet in enumerate(audit.sheets, 1):
        write_atomically(page := out / f"contact-sheet-{number}.jpg", sheet)
        print(f"contact sheet: {page}")
    return 1 if errors else 0


def _contact_sheets(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("*.jpg") if re.fullmatch(r"contact-sheet-\d+", file.stem))


@app.command(name="import")
def import_(
    source: Path,
    /,
    *,
    out: Path,
    annotations: tuple[Path, ...] = (),
    label: tuple[str, ...] = (),
    pattern: str | None = None,
    mucosa: tuple[str, ...] = (),
    lesion: tuple[str, ...] = Options.lesion,
    frame: Frame = Frame.UPRIGHT,
    overwrite: bool = False,
) -> None:
    """Make a dataset from class folders or a manifest, with masks from VIA, LabelMe or COCO JSON.

    Parameters
    ----------
    source
        A folder of class folders, SMART-OM as downloaded, or a dataset that lacks its masks.
    out
        A folder for the manifest and the masks. The photos stay where they are.
    annotations
        A JSON file or a folder of them; repeat it for more. By default, all JSON in the source.
    label
        FOLDER=LABEL, for a class folder; repeat it for more.
    pattern
        A regular expression that finds the patient in a photo's path, as a group named patient.
    mucosa
        The name of the outlines that show mucosa; repeat it for more.
    lesion
        The name of the outlines that show the lesion itself.
    frame
        Whether outlines were drawn after or before EXIF rotation, where their file does not show it.
    overwrite
        Write into a folder that is not empty.
    """
    if not source.exists():
        raise MdocError(f"{source} does not exist: check the path")
    refuse_to_overwrite(out, overwrite)
    labels = {}
    for folder, _, name in (text.rpartition("=") for text in label):
        if not folder or name.strip().lower() not in LABELS:
            raise MdocError(f"--label takes FOLDER=LABEL, with one of {', '.join(LABELS)}")
        labels[folder] = LABELS[name.strip().lower()]
    options = Options(annotations, labels, _compile(pattern) if pattern else None, mucosa, lesion, frame)
    rows = import_dataset(source, out, options, partial(print, file=sys.stderr))
    masked = sum(bool(row.wl_mask or row.af_mask) for row in rows)
    patients = len({row.patient for row in rows})
    print(f"{out / 'manifest.csv'}: rows: {len(rows)}, patients: {patients}, rows with a mask: {masked}")


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise MdocError(f"--pattern is not a regular expression: {error}") from None
    if not {"patient"} <= set(compiled.groupindex) <= set(PATTERN_GROUPS):
        raise MdocError(
            f"--pattern needs a group (?P<patient>...), and may have {', '.join(PATTERN_GROUPS[1:])}"
        )
    return compiled
