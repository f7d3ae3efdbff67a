"""`mdoc dataset check` and `mdoc dataset import`."""

import re
from pathlib import Path
from typing import Annotated

import platformdirs
from cyclopts import App, Parameter

from mdoc.datasets.check import check_dataset
from mdoc.datasets.importing.log import LOG_NAME
from mdoc.datasets.importing.options import ImportOptions
from mdoc.datasets.importing.run import import_dataset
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
    rows, errors = audit.dataset.rows, len(audit.errors)
    for line in audit.lines():
        print(line)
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
    options: Annotated[ImportOptions, Parameter(name="*")] = ImportOptions(),  # noqa: B008 (it is frozen)
    overwrite: bool = False,
) -> None:
    """Make a dataset from photos with class folders, tables, masks, or VIA, LabelMe, COCO or YOLO files.

    Parameters
    ----------
    source
        A folder of photos, an annotation tool's export, SMART-OM, a table of labels, or a dataset.
    out
        A folder for the manifest, the masks and the log. The photos stay where they are.
    overwrite
        Write into a folder that is not empty.
    """
    if not source.exists():
        raise MdocError(f"{source} does not exist: check the path")
    refuse_to_overwrite(out, overwrite)
    rows = import_dataset(source, out, options)
    masked = sum(bool(row.wl_mask or row.af_mask) for row in rows)
    print(
        f"{out / 'manifest.csv'}: rows: {len(rows)}, patients: {len({row.patient for row in rows})}, "
        f"rows with a mask: {masked}, with a lesion mask: {sum(bool(row.lesion_mask) for row in rows)}"
    )
    print(f"{out / LOG_NAME}: what became of each file")
