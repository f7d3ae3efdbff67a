"""A training run's folder, and the record of what went into it."""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite, write_atomically
from mdoc.scoring.decision import Head, Light
from mdoc_training.classifier.recipes import Recipe
from mdoc_training.classifier.splits import Splits
from mdoc_training.report.page import remove_report

FORMAT = 2
_CACHE = ".mdoc-cache-"
_WRITTEN = (  # what --overwrite removes, besides the report
    "model/manifest.json",
    "model/mucosa.onnx",
    "model/[wa][lf].safetensors",
    "model/lesions.npz",
    "model/large-[wa][lf].npz",
    "fits/*-[wa][lf].safetensors",
    "probes/[wa][lf]-*.png",
    "scores.csv",
    "disagreements.csv",
)


class RunRecord(BaseModel, frozen=True):
    """All that decides a run's result. A killed run resumes only if none of it has changed."""

    format: int = FORMAT
    recipe: Recipe
    seed: int
    refit: bool
    heads: tuple[Head, ...]
    sha256: dict[str, str]  # of the manifest, each photo and mask, the segmenter and the parent
    splits: Splits
    versions: dict[str, str]


@dataclass(frozen=True)
class RunFolder:
    """The --out folder of `mdoc train`."""

    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def probes(self) -> Path:
        """The folder of a few training crops, on which export is checked."""
        return self.folder / "probes"

    @property
    def fits(self) -> Path:
        return self.folder / "fits"

    @property
    def finished(self) -> bool:
        return (self.model / "manifest.json").exists()

    def fit(self, name: str, light: Light) -> Path:
        return self.fits / f"{name}-{light}.safetensors"

    def large_fit(self, name: str, light: Light) -> Path:
        return self.fit(f"{name}-large", light)

    def record(self) -> RunRecord:
        try:
            fields = json.loads((self.folder / "run.json").read_bytes())
            if fields["format"] > FORMAT:
                raise MdocError(
                    f"{self.folder}: run format {fields['format']} is newer than this mDOC: update it"
                )
            return RunRecord.model_validate(fields)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise MdocError(
                f"{self.folder}: not a training run: name the --out folder of mdoc train"
            ) from error

    def refuse_unless_free(self, overwrite: bool) -> None:
        """Stop unless the folder is empty, holds an unfinished run, or may be overwritten."""
        only_caches = self.folder.is_dir() and {*self.folder.iterdir()} == self._caches()
        if self.finished or not (only_caches or (self.folder / "run.json").exists()):
            refuse_to_overwrite(self.folder, overwrite)

    @contextmanager
    def cache(self) -> Iterator[Path]:
        """Make a temporary folder for the photos. Its name is unique, since another run may still be here."""
        folder = self.folder.resolve() / f"{_CACHE}{secrets.token_hex(4)}"
        folder.mkdir(parents=True)  # a cluster's workers may be unable to read a system temporary folder
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _caches(self) -> set[Path]:
        return {*self.folder.glob(f"{_CACHE}*")}

    def begin(self, record: RunRecord, cache: Path, overwrite: bool) -> None:
        """Start the run, or resume it if the folder holds an unfinished one with the same record."""
        if overwrite:
            for pattern in _WRITTEN:
                for file in self.folder.glob(pattern):
                    file.unlink()
            remove_report(self.folder)
        elif (self.folder / "run.json").exists():
            self._require_same(record)
        write_atomically(self.folder / "run.json", record.model_dump_json(indent=1).encode())
        self.fits.mkdir(exist_ok=True)
        for left in self._caches() - {self.folder / cache.name}:  # left by a run that was killed
            shutil.rmtree(left)

    def _require_same(self, record: RunRecord) -> None:
        if changed := [name for name, value in self.record() if getattr(record, name) != value]:
            what = " and ".join("photos, manifest or models" if n == "sha256" else n for n in changed)
            raise MdocError(
                f"{self.folder} holds an unfinished run with other settings ({what}): "
                "repeat its command to resume it, or pass --overwrite"
            )
