import pytest

from mdoc import MdocError
from mdoc_training.classifier.recipes import RECIPES
from mdoc_training.classifier.run.folder import RunFolder, RunRecord
from mdoc_training.classifier.splits import Splits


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
