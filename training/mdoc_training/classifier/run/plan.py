"""Planning a run: its splits, the heads that the dataset can support, and the recipe's settings."""

import hashlib
import sys
from importlib.metadata import version
from typing import get_args

from mdoc.datasets.check import Audit
from mdoc.datasets.manifest import Row
from mdoc.errors import MdocError
from mdoc.scoring.decision import LIGHTS_OF, Head
from mdoc_training.classifier.parent import ParentModel
from mdoc_training.classifier.recipes import Recipe
from mdoc_training.classifier.run.folder import RunRecord
from mdoc_training.classifier.splits import FOLDS, Splits, split_rows

_LIBRARIES = ("mdoc", "torch", "torchvision", "albumentations", "numpy", "opencv-python-headless", "pillow")


def plan(
    audit: Audit, recipe: Recipe, seed: int, refit: bool, segmenter: bytes | None, parent: ParentModel | None
) -> RunRecord:
    """Return the record of everything that will decide the run's result."""
    dataset = audit.dataset
    known = audit.rows_trained_on(parent.bundle.manifest.trained_on) if parent else []
    if len(known) == len(dataset.rows):
        raise MdocError(
            f"{dataset.manifest}: the parent was trained on all of these photos: give it new ones"
        )
    splits = split_rows(dataset.rows, audit.groups, seed, known)
    hashes = {dataset.manifest.name: hashlib.sha256(dataset.manifest.read_bytes()).hexdigest()}
    for path, facts in sorted(audit.files.items()):
        inside = path.is_relative_to(dataset.folder)
        hashes[(path.relative_to(dataset.folder) if inside else path).as_posix()] = facts.sha256
    if segmenter:
        hashes["segmenter"] = hashlib.sha256(segmenter).hexdigest()
    if parent:
        hashes["parent"] = parent.bundle.sha256
        if parent.bundle.manifest.simulated and not audit.simulated:
            raise MdocError(f"{parent.bundle.source} knows only simulated photos: build on starter")
    heads = _trainable_heads(audit, splits)
    recipe = _recipe_for(audit, heads, recipe)
    versions = {name: version(name) for name in _LIBRARIES}
    return RunRecord(
        recipe=recipe, seed=seed, refit=refit, heads=heads, sha256=hashes, splits=splits, versions=versions
    )


def _recipe_for(audit: Audit, heads: tuple[Head, ...], recipe: Recipe) -> Recipe:
    """Change the parts of a recipe that do not suit this dataset."""
    changes: dict[str, object] = {}
    if "fused" in heads:  # a pair's label may rest on either light, so a part of one photo has no sure label
        changes |= {"graft": 0, "beside": 0}
    # If lesions were photographed from closer, crop healthy photos closer too, so that framing tells nothing.
    if recipe.robust and audit.lesions_closer:
        changes["closest_healthy"] = 0.25
    if audit.simulated or "wl" not in heads:  # the teacher is known to help only on real white-light photos
        changes["teacher"] = 0
    if audit.simulated:
        changes |= {"large": False, "beside": 0}
    return recipe.model_copy(update=changes)


def _trainable_heads(audit: Audit, splits: Splits) -> tuple[Head, ...]:
    """Return the heads for which every fold has photos of both labels."""
    rows = {row.number: row for row in audit.dataset.rows}
    heads: tuple[Head, ...] = tuple(
        head
        for head in get_args(Head)
        if all(
            len({rows[n].refers for n in fold if has_photos_for(rows[n], head)}) == 2 for fold in splits.folds
        )
    )
    if not heads:
        raise MdocError(
            f"{audit.dataset.manifest}: too few patients for a holdout and {FOLDS} folds: "
            f"each label needs at least {FOLDS + 1}"
        )
    for light in ("wl", "af"):
        if light not in heads and any(has_photos_for(row, light) for row in rows.values()):
            print(
                f"warning: too few {light.upper()} photos to train on, so they are left out", file=sys.stderr
            )
    return heads


def has_photos_for(row: Row, head: Head) -> bool:
    return all(getattr(row, light) for light in LIGHTS_OF[head])
