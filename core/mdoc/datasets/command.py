"""`mdoc dataset check` and `mdoc dataset import`."""

import re
from pathlib import Path
from typing import Annotated

import platformdirs
from cyclopts import App, Parameter

from mdoc.datasets.check import check_dataset
from mdoc.datasets.importing import Options, import_dataset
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
    options: Annotated[Options, Parameter(name="*")] = Options(),  # noqa: B008 (it is frozen)
    overwrite: bool = False,
) -> None:
    """Make a dataset from class folders or a manifest, with masks from VIA, LabelMe or COCO JSON.

    Parameters
    ----------
    source
        A folder of class folders, SMART-OM as downloaded, or a dataset that lacks its masks.
    out
        A folder for the manifest and the masks. The photos stay where they are.
    overwrite
        Write into a folder that is not empty.
    """
    if not source.exists():
        raise MdocError(f"{source} does not exist: check the path")
    refuse_to_overwrite(out, overwrite)
    rows = import_dataset(source, out, options)
    masked = sum(bool(row.wl_mask or row.af_mask) for row in rows)
    patients = len({row.patient for row in rows})
    print(f"{out / 'manifest.csv'}: rows: {len(rows)}, patients: {patients}, rows with a mask: {masked}")
