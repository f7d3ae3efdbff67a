"""The study's protocol: hold out, cross-validate, calibrate, fit once more, and test."""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from typing import get_args

from joblib import cpu_count
from PIL import Image

from mdoc.datasets.check import Audit
from mdoc.datasets.manifest import Row
from mdoc.errors import MdocError
from mdoc.progress import progress_bar
from mdoc.scoring.bundle import Performance, TrainedOn
from mdoc.scoring.decision import LIGHTS_OF, Head, Light
from mdoc_training.classifier.heads.builder import ModelBuilder
from mdoc_training.classifier.heads.calibration import Fits
from mdoc_training.classifier.large.fit import LargeFit, LargeTask
from mdoc_training.classifier.large.siglip import fetch_tower, lesion_direction
from mdoc_training.classifier.model import TrainedModel
from mdoc_training.classifier.parent import ParentModel
from mdoc_training.classifier.photos.augment import as_scored
from mdoc_training.classifier.photos.cache import PhotoCache
from mdoc_training.classifier.recipes import Recipe
from mdoc_training.classifier.run.folder import RunFolder, RunRecord
from mdoc_training.classifier.splits import FOLDS, HOLDOUT_PARTS, Splits, split_patients, split_rows
from mdoc_training.classifier.tasks import BranchTask, LightFit, run_all, validation_view_count

_LIBRARIES = ("mdoc", "torch", "torchvision", "albumentations", "numpy", "opencv-python-headless", "pillow")
_PROBES = 6


def plan(
    audit: Audit, recipe: Recipe, seed: int, refit: bool, segmenter: bytes | None, parent: ParentModel | None
) -> RunRecord:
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
    if "fused" in heads:  # a pair's label can rest on either light, so a graft in one would not keep it true
        recipe = recipe.model_copy(update={"graft": 0, "beside": 0})
    # Closer windows on healthy tissue undo a difference in framing. Where there is none, they would make one.
    if recipe.robust and audit.lesions_closer:
        recipe = recipe.model_copy(update={"closest_healthy": 0.25})
    if audit.simulated or "wl" not in heads:  # the teacher has been shown to help on nothing else
        recipe = recipe.model_copy(update={"teacher": 0})
    if audit.simulated:
        recipe = recipe.model_copy(update={"large": False, "beside": 0})
    versions = {name: version(name) for name in _LIBRARIES}
    return RunRecord(
        recipe=recipe, seed=seed, refit=refit, heads=heads, sha256=hashes, splits=splits, versions=versions
    )


def _trainable_heads(audit: Audit, splits: Splits) -> tuple[Head, ...]:
    """Those whose photos give every fold both labels."""
    rows = {row.number: row for row in audit.dataset.rows}
    heads: tuple[Head, ...] = tuple(
        head
        for head in get_args(Head)
        if all(len({rows[n].refers for n in fold if _has(rows[n], head)}) == 2 for fold in splits.folds)
    )
    if not heads:
        raise MdocError(
            f"{audit.dataset.manifest}: too few patients for a holdout and {FOLDS} folds: "
            f"each label needs at least {FOLDS + 1}"
        )
    for light in ("wl", "af"):
        if light not in heads and any(_has(row, light) for row in rows.values()):
            print(
                f"warning: too few {light.upper()} photos to train on, so they are left out", file=sys.stderr
            )
    return heads


def _has(row: Row, head: Head) -> bool:
    return all(getattr(row, light) for light in LIGHTS_OF[head])


@dataclass(frozen=True)
class StudyProtocol:
    audit: Audit
    run: RunFolder
    record: RunRecord
    segmenter: bytes | None
    parent: ParentModel | None = None

    @property
    def lights(self) -> list[Light]:
        return [head for head in self.record.heads if head != "fused"]

    def rows(self, numbers: Sequence[int]) -> list[Row]:
        wanted = set(numbers)
        return [row for row in self.audit.dataset.rows if row.number in wanted]

    def learned_by(self) -> dict[str, Sequence[int]]:
        """Each fit's name and rows, the longest first so that the cores finish together."""
        splits = self.record.splits
        fits: dict[str, Sequence[int]] = (
            {"all": [*splits.training, *splits.holdout]} if self.record.refit else {}
        )
        fits["final"] = splits.training
        return fits | {
            f"fold{i}": sorted({*splits.training} - {*fold}) for i, fold in enumerate(splits.folds, 1)
        }

    def fit_branches(self, photos: PhotoCache, locally: bool) -> None:
        """Every fit that the run's folder does not hold yet."""
        tasks = [self._task(name, light, photos) for name in self.learned_by() for light in self.lights]
        if len(pending := [task for task in tasks if not task.path.exists()]) < len(tasks):
            print(f"Resuming: {len(tasks) - len(pending)} of {len(tasks)} fits are done", file=sys.stderr)
        self._keep_probes(photos)
        if self.record.recipe.teacher:
            photos.add_teacher_features(
                list({row for task in pending if task.light == "wl" for row in task.learn})
            )
        if pending:
            run_all(pending, locally)

    def fit_large_heads(self, photos: PhotoCache) -> None:
        """Likewise. Each takes seconds once the tower has seen the photos, so they run on this machine."""
        for light in self.lights if self.record.recipe.large else ():
            tasks = {
                self.run.large_fit(name, light): self._task(name, light, photos)
                for name in self.learned_by()
                if not self.run.large_fit(name, light).exists()
            }
            if not tasks:
                continue
            fetch_tower()
            rows = {row for task in tasks.values() for row in (*task.learn, *task.validate)}
            photos.add_tower_views(list(rows), light, self.record.recipe, self._views)
            load = partial(photos.tower_views, light=light)
            start = self.parent.large_head(light) if self.parent else None
            words = lesion_direction() if light == "wl" and not start else None
            with progress_bar("Fitting its head", len(tasks)) as advance:
                for path, task in tasks.items():
                    LargeTask(
                        load, task.learn, task.validate, task.views, task.seed, words, start
                    ).run().save(path)
                    advance()

    def fits(self, name: str) -> Fits:
        def load(light: Light) -> LightFit:
            large = LargeFit.load(self.run.large_fit(name, light)) if self.record.recipe.large else None
            return replace(LightFit.load(self.run.fit(name, light)), large=large)

        return {light: load(light) for light in self.lights}

    def builder(self, folds: Sequence[Fits]) -> ModelBuilder:
        rows = {row.number: row for row in self.audit.dataset.rows}
        new = [
            light
            for light in self.lights
            if self.parent and light not in self.parent.bundle.manifest.branches
        ]
        robust, simulated = self.record.recipe.robust, self.audit.simulated
        return ModelBuilder(self.record.heads, folds, rows, robust, simulated, self.segmenter, new)

    def model(self, builder: ModelBuilder, fit: str) -> TrainedModel:
        rows = self.rows(self.learned_by()[fit])
        photos = [self.audit.files[path] for row in rows for path in (row.wl, row.af) if path]
        trained_on = TrainedOn(
            description=f"{len(photos)} {'simulated photos' if self.audit.simulated else 'photos'}.",
            recipe=self.record.recipe.name,
            patients=len({self.audit.groups[row.patient] for row in rows}),
            sites=len({row.site_key for row in rows}),
            photo_sha256=tuple(sorted({photo.sha256 for photo in photos})),
            photo_fingerprints=tuple(sorted({photo.fingerprint for photo in photos} - {""})),
        )
        if self.parent:
            trained_on = trained_on.built_on(self.parent.bundle.manifest, self.parent.bundle.sha256)
        performance = Performance(method="Not measured.", figures={})
        return builder.model(self.fits(fit), self.run.folder.resolve().name, trained_on, performance)

    @property
    def _views(self) -> int:
        return validation_view_count(len(self.record.splits.training), self.record.recipe)

    def _task(self, name: str, light: Light, photos: PhotoCache) -> BranchTask:
        record, names = self.record, self.learned_by()
        seed = record.seed * 100 + 2 * sorted(names).index(name) + (light == "af")
        learn = [row for row in self.rows(names[name]) if _has(row, light)]
        unseen = [
            row for row in self.rows(sorted({*record.splits.training} - {*names[name]})) if _has(row, light)
        ]
        watch: list[Row] = []
        if not record.recipe.robust:
            watch, *others = split_patients(learn, self.audit.groups, HOLDOUT_PARTS, seed)
            learn = [row for part in others for row in part]
        start = self.parent.branch_state(light) if self.parent else None
        threads = max(1, cpu_count() // (len(names) * len(self.lights)))
        path = self.run.fit(name, light).resolve()
        return BranchTask(
            path, light, learn, watch, unseen, self._views, photos, record.recipe, seed, threads, start
        )

    def _keep_probes(self, photos: PhotoCache) -> None:
        self.run.probes.mkdir(exist_ok=True)
        for light in self.lights:
            rows = [row for row in self.rows(self.record.splits.training) if _has(row, light)]
            for refers in (False, True):
                for row in [row for row in rows if row.refers == refers][: _PROBES // 2]:
                    Image.fromarray(as_scored(photos.load(row, light)).image).save(
                        self.run.probes / f"{light}-{row.number}.png", compress_level=1
                    )
