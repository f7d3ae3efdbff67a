import sys

import pytest

from mdoc.cli import main


@pytest.mark.slow
def test_a_cluster_that_is_not_there_is_named_before_any_photo_is_read(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["train", str(tmp_path / "none"), "--out", str(tmp_path), "--cluster", "any"]) == 1
    assert "--cluster needs Dask" in capsys.readouterr().err
