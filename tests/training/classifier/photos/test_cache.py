from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from mdoc import Scorer
from mdoc.cli import main
from mdoc.datasets.check import check_dataset
from mdoc.datasets.inspection import CropCollector
from mdoc.datasets.manifest import read_dataset, write_manifest
from mdoc.photo import Photo
from mdoc.scoring.segmenter import Segmenter
from mdoc_training.classifier.photos.augment import as_scored
from mdoc_training.classifier.photos.cache import SIDE, PhotoCache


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
