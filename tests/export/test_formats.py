"""What a format stored must open in every later release, so the zip files here never change.

Their networks are blank, to keep it small: every feature is hardswish(1) = 2/3, and every weight is 0.001 in
the WL branch and 0.002 in the AF branch. Format 2 adds a correction of 0.001 on each feature for the branches
alone. With the large model, whose term is always 0.25, the gains are 0.5 and 2 and the bias is -1.
"""

import shutil
from pathlib import Path

import pytest
from scipy.special import expit

from mdoc import Scorer
from mdoc.scoring.bundle import LESIONS, read_bundle
from mdoc_device.simulator import Scene
from mdoc_training.adapt.lesions import read_spread
from mdoc_training.classifier.model import TrainedModel
from mdoc_training.classifier.run.folder import RunFolder


@pytest.mark.slow
def test_a_format_1_bundle_and_run_open_and_score(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    run, pair = RunFolder(tmp_path / "run"), Scene(1).pair()
    assert run.record().heads == ("wl", "af", "fused")
    for scorer in (Scorer.load(tmp_path / "fixture.mdoc"), TrainedModel.load(run.model).scorer()):
        result = scorer.score(pair.wl.jpeg(), pair.af.jpeg())
        assert result.score == pytest.approx(expit(576 * 2 / 3 * 0.003), abs=1e-4)


@pytest.mark.slow
def test_a_format_2_bundle_and_run_open_and_score(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_2.zip"), tmp_path)
    run, pair = RunFolder(tmp_path / "run"), Scene(1).pair()
    assert run.record().splits.known == (99,)
    assert read_spread(read_bundle(tmp_path / "fixture.mdoc").graphs[LESIONS], ("fused", True)).rest == 1
    for scorer in (Scorer.load(tmp_path / "fixture.mdoc"), TrainedModel.load(run.model).scorer()):
        alone = scorer.preview(pair.wl.jpeg(), pair.af.jpeg())
        assert alone.score == pytest.approx(expit(576 * 2 / 3 * 0.005), abs=1e-4)
        both = scorer.finish(alone)
        assert both.score == pytest.approx(expit(0.5 * 576 * 2 / 3 * 0.003 + 2 * 2 * 0.25 - 1), abs=1e-4)
        assert both.assessment.thresholds.screening == 0.95
