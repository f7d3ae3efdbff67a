"""`mdoc train`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from mdoc.datasets.check import check_dataset
from mdoc.scoring.bundle import SEGMENTER, read_bundle
from mdoc.scoring.segmenter import Segmenter
from mdoc_training.imports import large_imports
from mdoc_training.options import DEFAULT_PRECISION, DEFAULT_PREVALENCE, Count, Precision, Prevalence, Seed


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
    from mdoc_training.classifier.run.folder import RunFolder  # --help needs none of these imports

    run = RunFolder(out)
    run.refuse_unless_free(overwrite)
    with large_imports():  # these take seconds to load
        from mdoc.datasets.inspection import CropCollector
        from mdoc_training.classifier.parent import ParentModel
        from mdoc_training.classifier.photos.cache import SIDE, PhotoCache
        from mdoc_training.classifier.recipes import RECIPES
        from mdoc_training.classifier.run.findings import finish_run
        from mdoc_training.classifier.run.plan import plan
        from mdoc_training.classifier.run.protocol import StudyProtocol
        from mdoc_training.cluster import on_cluster
        from mdoc_training.report.imaging.sections.headline import summary
        from mdoc_training.report.imaging.sections.participants import subgroup_columns

    parent_model = ParentModel(read_bundle(parent)) if parent else None
    segmenter_graph = parent_model.bundle.graphs.get(SEGMENTER) if parent_model else None
    segmenter_graph = segmenter.read_bytes() if segmenter else segmenter_graph
    outliner = Segmenter.load(segmenter_graph)
    with on_cluster(cluster), run.cache() as folder:
        photos = PhotoCache(folder)
        audit = check_dataset(dataset, collector=CropCollector(SIDE, outliner, photos.store))
        audit.require_trainable()
        subgroup_columns(audit, by)  # report a misspelt --by now, rather than after training
        chosen = RECIPES[recipe]
        chosen = chosen.model_copy(
            update={"epochs": epochs or chosen.epochs, "large": chosen.large and not small_only}
        )
        record = plan(audit, chosen, seed, refit, segmenter_graph, parent_model)
        protocol = StudyProtocol(audit, run, record, segmenter_graph, parent_model)
        run.begin(record, folder, overwrite)
        protocol.fit_branches(photos, locally=cluster is None)
        if record.recipe.large:
            for light in protocol.lights:
                protocol.fit_large_heads(photos, light)
    print(summary(finish_run(protocol, prevalence, by, precision)))
    print(out / "report.html")
