"""`mdoc adapt`."""

from collections.abc import Iterator
from pathlib import Path

from mdoc.datasets.check import check_dataset
from mdoc.datasets.splits import Split
from mdoc.files import write_atomically
from mdoc.progress import progress_bar
from mdoc.scoring.bundle import read_bundle
from mdoc_training.adapt import adapting
from mdoc_training.options import require_free_file


def adapt(model: str, dataset: Path, /, *, out: Path, overwrite: bool = False) -> None:
    """Fit a model's heads and thresholds to a clinic's photos. Healthy ones alone will do.

    Parameters
    ----------
    model
        starter, or a .mdoc file.
    dataset
        A folder with manifest.csv or manifest.xlsx, or the manifest.
    out
        The file to write, such as clinic.mdoc. Its name becomes the model's.
    overwrite
        Replace that file.
    """
    require_free_file(out, overwrite)
    trained_on = read_bundle(model).manifest.trained_on
    audit = check_dataset(dataset, for_training=False)
    audit.require_no_errors()
    held_out = {audit.groups[row.patient] for row in audit.dataset.rows if row.split is Split.HOLDOUT}
    rows = [row for row in audit.dataset.rows if audit.groups[row.patient] not in held_out]

    def examples() -> Iterator[adapting.Example]:
        for row in rows:
            wl, af = (path.read_bytes() if path else None for path in (row.wl, row.af))
            masks = row.wl and row.wl_mask, row.af and row.af_mask
            yield adapting.Example(audit.groups[row.patient], row.refers, wl, af, *masks, f"row {row.number}")

    with progress_bar("Scoring", len(rows)) as advance:
        adapted = adapting.adapt(model, examples(), out.stem, advance)
    write_atomically(out, adapted.bundle)
    print("Before -> after, by cross-validation:", *adapted.comparison, sep="\n  ")
    if adapted.unscored:
        print(f"Left out, since the model asks for a retake: {', '.join(adapted.unscored)}.")
    if adapted.suspects:
        print(f"Labelled healthy, and still referred: {', '.join(adapted.suspects)}.")
        print("Check those labels: a lesion among the healthy photos weakens the model.")
    if held_out:
        print(f"The holdout's {len(audit.dataset.rows) - len(rows)} rows were left out.")
        print("To test the new model on them, run mdoc evaluate with --leave-out-trained.")
    if known := audit.rows_trained_on(trained_on):
        print(f"{model} had learned from {len(known)} of these rows, so both figures flatter it.")
    print(out)
