import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from mdoc import MdocError, Scorer
from mdoc.cli import main
from mdoc.datasets.check import check_dataset
from mdoc.datasets.inspection import CropCollector
from mdoc.datasets.manifest import read_dataset, write_manifest
from mdoc.photo import Photo
from mdoc.scoring.segmenter import Segmenter
from mdoc_training.classifier.photos.augment import as_scored
from mdoc_training.classifier.photos.cache import SIDE, PhotoCache
from mdoc_training.classifier.recipes import RECIPES
from mdoc_training.classifier.run.folder import RunFolder, RunRecord
from mdoc_training.classifier.splits import Splits


@pytest.mark.slow
def test_the_check_decodes_each_photo_once_and_leaves_the_scorers_crops(tmp_path, monkeypatch):
    assert main(["simulate", str(tmp_path / "study"), "--patients", "2", "--full-size"]) == 0
    first, second = read_dataset(tmp_path / "study").rows[:2]
    write_manifest(tmp_path / "manifest.csv", [first, replace(second, wl_mask=None, af_mask=None)])
    decoded, decode = Counter(), Photo._decode
    monkeypatch.setattr(Photo, "_decode", lambda self, *a: decoded.update([self.name]) or decode(self, *a))
    cache = PhotoCache(tmp_path)
    audit = check_dataset(tmp_path, collector=CropCollector(SIDE, Segmenter.load(), cache.store))
    assert decoded == {str(path): 1 for row in audit.dataset.rows for path in (row.wl, row.af)}

    for row in audit.dataset.rows:
        result = Scorer.load("phantom").score(row.wl, row.af, row.wl_mask, row.af_mask)
        for light, view in result.views.items():
            assert (
                np.abs(as_scored(cache.load(row, light)).image.astype(int) - view.steady_crop().image).mean()
                < 5
            )


def test_a_cache_goes_with_its_command_and_a_killed_one_blocks_nothing(tmp_path):
    run, killed = RunFolder(tmp_path / "run"), RunFolder(tmp_path / "run").cache()
    left = killed.__enter__()
    run.refuse_unless_free(overwrite=False)
    with run.cache() as folder:
        (folder / "2-wl.raw").touch()
    assert [*run.folder.iterdir()] == [left]
    (run.folder / "notes.txt").touch()
    with pytest.raises(MdocError, match="already exists"):
        run.refuse_unless_free(overwrite=False)


@pytest.mark.slow
def test_a_cluster_that_is_not_there_is_named_before_any_photo_is_read(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["train", str(tmp_path / "none"), "--out", str(tmp_path), "--cluster", "any"]) == 1
    assert "--cluster needs Dask" in capsys.readouterr().err


def test_starting_afresh_reuses_no_fit_and_leaves_no_old_figures(tmp_path):
    run = RunFolder(tmp_path)
    run.fits.mkdir()
    for path in run.fit("final", "wl"), tmp_path / "metrics.json", tmp_path / "notes.txt":
        path.touch()
    splits = Splits(folds=(), holdout=())
    record = RunRecord(
        recipe=RECIPES["paper"], seed=0, refit=False, heads=(), sha256={}, splits=splits, versions={}
    )
    with run.cache() as folder:
        run.begin(record, folder, overwrite=True)
    assert {path.name for path in tmp_path.rglob("*.*")} == {"run.json", "notes.txt"}
