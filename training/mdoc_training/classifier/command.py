"""`mdoc train`."""

import gc
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from mdoc.datasets.check import check_dataset
from mdoc.scoring.bundle import SEGMENTER
from mdoc.scoring.segmenter import Segmenter
from mdoc_training.report.imaging.study import DEFAULT_PRECISION, DEFAULT_PREVALENCE, Precision, Prevalence

Count = Annotated[int, Parameter(validator=validators.Number(gte=1))]
Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=10**7))]


def train(
    dataset: Path,
    /,
    *,
    out: Path,
    parent: Annotated[str | None, Parameter(name="--from")] = None,
    small_only: bool = False,
    recipe: Literal["robust", "paper"] = "robust",
    epochs: Count | None = None,
    seed: Seed = 0,
    refit: bool = False,
    segmenter: Path | None = None,
    cluster: str | None = None,
    by: tuple[str, ...] = (),
    prevalence: Prevalence = DEFAULT_PREVALENCE,
    precision: Precision = DEFAULT_PRECISION,
    overwrite: bool = False,
) -> None:
    """Train a model, and write a report. Repeat the command to resume a killed run.

    Parameters
    ----------
    dataset
        A folder with manifest.csv or manifest.xlsx, or the manifest.
    out
        A folder for the run.
    parent
        A model to fine-tune: starter, or a .mdoc file. It gains an AF branch if the dataset has pairs.
    small_only
        Train the MobileNet branches alone, with no head for the large model.
    recipe
        robust holds up on other cameras and framings; paper follows Mitbander et al.
    epochs
        In place of the recipe's 30 (robust) or up to 120 (paper).
    seed
        For the split, the order and the augmentation.
    refit
        After the holdout has been scored, fit once more on every patient, and export that fit.
    segmenter
        A file from mdoc segmenter, which outlines photos without a mask here and in the exported model.
    cluster
        A Dask scheduler's address. Its workers must see the run's folder at the same path.
    by
        Columns of the manifest to make subgroups of, with commas between.
    prevalence
        The share of sites that need referral where the model is to be used, for the predictive values.
    precision
        The half-width that you want for sensitivity and specificity. The report says what that takes.
    overwrite
        Start afresh in a folder that is not empty.
    """
    from mdoc.datasets.inspection import CropCollector
    from mdoc_training.classifier.parent import ParentModel
    from mdoc_training.classifier.photos.cache import SIDE, PhotoCache
    from mdoc_training.classifier.recipes import RECIPES
    from mdoc_training.classifier.run.findings import finish_run
    from mdoc_training.classifier.run.folder import RunFolder
    from mdoc_training.classifier.run.protocol import StudyProtocol, plan
    from mdoc_training.cluster import on_cluster  # these take seconds to load, and --help needs none
    from mdoc_training.report.imaging.sections.participants import subgroup_columns
    from mdoc_training.report.imaging.write import summary

    gc.freeze()  # each full collection would walk through all that those loaded, and so would the exit
    run = RunFolder(out)
    run.refuse_unless_free(overwrite)
    start = ParentModel.load(parent) if parent else None
    outliner = start.bundle.graphs.get(SEGMENTER) if start else None
    outliner = segmenter.read_bytes() if segmenter else outliner
    loaded = Segmenter.load(outliner)
    with on_cluster(cluster), run.cache() as folder:
        photos = PhotoCache(folder)
        audit = check_dataset(dataset, collector=CropCollector(SIDE, loaded, photos.store))
        audit.require_trainable()
        subgroup_columns(audit, by)
        chosen = RECIPES[recipe]
        chosen = chosen.model_copy(
            update={"epochs": epochs or chosen.epochs, "large": chosen.large and not small_only}
        )
        protocol = StudyProtocol(
            audit, run, plan(audit, chosen, seed, refit, outliner, start), outliner, start
        )
        run.begin(protocol.record, folder, overwrite)
        protocol.fit_branches(photos, locally=cluster is None)
        protocol.fit_large_heads(photos)
    print(summary(finish_run(protocol, prevalence, by, precision)))
    print(out / "report.html")
