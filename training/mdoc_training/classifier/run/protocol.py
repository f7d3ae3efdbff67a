"""The fits of a study: one for each cross-validation fold, and a "final" one on all folds together.

With --refit there is also "all", which adds the holdout.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from joblib import cpu_count
from PIL import Image

from mdoc.datasets.check import Audit
from mdoc.datasets.manifest import Row
from mdoc.progress import progress_bar
from mdoc.scoring.bundle import TrainedOn
from mdoc.scoring.decision import Light
from mdoc_training.classifier.branch.teacher import cache_teacher_features
from mdoc_training.classifier.heads.builder import ModelBuilder
from mdoc_training.classifier.heads.linear import Fits
from mdoc_training.classifier.large.fit import LargeFit, LargeTask
from mdoc_training.classifier.large.siglip import fetch_tower, lesion_direction
from mdoc_training.classifier.large.views import TowerViews, cache_tower_views
from mdoc_training.classifier.model import TrainedModel
from mdoc_training.classifier.parent import ParentModel
from mdoc_training.classifier.photos.augment import as_scored
from mdoc_training.classifier.photos.cache import PhotoCache
from mdoc_training.classifier.run.folder import RunFolder, RunRecord
from mdoc_training.classifier.run.plan import has_photos_for
from mdoc_training.classifier.splits import HOLDOUT_PARTS, split_patients
from mdoc_training.classifier.tasks import BranchTask, LightFit, run_all, validation_view_count

_PROBES = 6  # crops of each light, on which export is checked


@dataclass(frozen=True)
class StudyProtocol:
    """Makes the fits that a run's record calls for, and loads them again."""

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

    def training_rows(self) -> dict[str, Sequence[int]]:
        """Return each fit's training rows, by its name. The longest come first, so the cores end together."""
        splits = self.record.splits
        fits: dict[str, Sequence[int]] = {}
        if self.record.refit:
            fits["all"] = [*splits.training, *splits.holdout]
        fits["final"] = splits.training
        for number, fold in enumerate(splits.folds, 1):
            fits[f"fold{number}"] = sorted({*splits.training} - {*fold})
        return fits

    def fit_branches(self, photos: PhotoCache, locally: bool) -> None:
        """Fit each branch that the run's folder does not hold yet."""
        tasks = [self._task(name, light, photos) for name in self.training_rows() for light in self.lights]
        pending = [task for task in tasks if not task.path.exists()]
        if len(pending) < len(tasks):
            print(f"Resuming: {len(tasks) - len(pending)} of {len(tasks)} fits are done", file=sys.stderr)
        self._keep_probes(photos)
        if self.record.recipe.teacher:
            rows = {row for task in pending if task.light == "wl" for row in task.learn}
            cache_teacher_features(photos, list(rows))
        if pending:
            run_all(pending, locally)

    def fit_large_heads(self, photos: PhotoCache, light: Light) -> None:
        """Fit each of the large model's heads that is still missing. They are quick, and need no cluster."""
        tasks = {
            self.run.large_fit(name, light): self._task(name, light, photos)
            for name in self.training_rows()
            if not self.run.large_fit(name, light).exists()
        }
        if not tasks:
            return
        fetch_tower()
        rows = {row for task in tasks.values() for row in (*task.learn, *task.validate)}
        cache_tower_views(photos, list(rows), light, self.record.recipe, self._views)
        parent = self.parent.large_head(light) if self.parent else None
        direction = lesion_direction() if light == "wl" and not parent else None

        def load(row: Row) -> TowerViews:
            return TowerViews.load(photos.tower_folder(row, light))

        with progress_bar("Fitting its head", len(tasks)) as advance:
            for path, task in tasks.items():
                large = LargeTask(load, task.learn, task.validate, task.views, task.seed, direction, parent)
                large.run().save(path)
                advance()

    def fits(self, name: str) -> Fits:
        """Load the fit of this name, for each light."""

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
        """Return the model made of the fit of this name, with the record of its training photos."""
        rows = self.rows(self.training_rows()[fit])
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
        return builder.model(self.fits(fit), self.run.folder.resolve().name, trained_on)

    @property
    def _views(self) -> int:
        return validation_view_count(len(self.record.splits.training), self.record.recipe)

    def _task(self, name: str, light: Light, photos: PhotoCache) -> BranchTask:
        record, names = self.record, self.training_rows()
        seed = record.seed * 100 + 2 * sorted(names).index(name) + (light == "af")
        learn = [row for row in self.rows(names[name]) if has_photos_for(row, light)]
        unseen = [
            row
            for row in self.rows(sorted({*record.splits.training} - {*names[name]}))
            if has_photos_for(row, light)
        ]
        watch: list[Row] = []
        if not record.recipe.robust:
            watch, *others = split_patients(learn, self.audit.groups, HOLDOUT_PARTS, seed)
            learn = [row for part in others for row in part]
        parent = self.parent.branch_state(light) if self.parent else None
        threads = max(1, cpu_count() // (len(names) * len(self.lights)))
        path = self.run.fit(name, light).resolve()
        return BranchTask(
            path, light, learn, watch, unseen, self._views, photos, record.recipe, seed, threads, parent
        )

    def _keep_probes(self, photos: PhotoCache) -> None:
        """Save a few training crops of each light and label, for `mdoc export` to check its graphs on."""
        self.run.probes.mkdir(exist_ok=True)
        for light in self.lights:
            rows = [row for row in self.rows(self.record.splits.training) if has_photos_for(row, light)]
            for refers in (False, True):
                for row in [row for row in rows if row.refers == refers][: _PROBES // 2]:
                    Image.fromarray(as_scored(photos.load(row, light)).image).save(
                        self.run.probes / f"{light}-{row.number}.png", compress_level=1
                    )
