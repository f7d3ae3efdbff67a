"""Training a head for the large model, and building on another model, through the command line."""

import json

import numpy as np
import pytest
import torch

from mdoc import Scorer
from mdoc.cli import main
from mdoc.datasets.manifest import read_dataset, write_manifest
from mdoc.photo import Photo, encode_jpeg
from mdoc.scoring.branch import known_input, load_branch
from mdoc.scoring.bundle import read_bundle
from mdoc_export import graphs
from mdoc_training.classifier.branch.network import Branch, as_batch
from mdoc_training.classifier.model import TrainedModel
from mdoc_training.classifier.parent import ParentModel

pytestmark = pytest.mark.slow


def mdoc(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """`starter` gains an AF branch from drawn pairs that have lost the simulated mark, and pass for real."""
    folder = tmp_path_factory.mktemp("large")
    assert mdoc("simulate", folder / "data", "--patients", 16, "--seed", 3) == 0
    for row in read_dataset(folder / "data").rows:
        for path in (row.wl, row.af):
            path.write_bytes(encode_jpeg(Photo.open(path).pixels()))
    assert mdoc("train", folder / "data", "--from", "starter", "--out", folder / "run", "--epochs", 1) == 0
    assert mdoc("export", folder / "run", "--out", folder / "clinic.mdoc") == 0
    return folder


@pytest.mark.parametrize(("name", "light"), [("starter", "wl"), ("phantom", "af")])
def test_a_parents_branch_comes_back_from_its_bundle_with_the_same_log_odds(name, light):
    bundle, branch = read_bundle(name), Branch().eval()
    missing = branch.load_state_dict(ParentModel(bundle).branch_state(light), strict=False).missing_keys
    assert all(key.endswith("num_batches_tracked") for key in missing)
    with torch.inference_mode():
        found = branch.linear(branch.backbone(as_batch([known_input()])).mean((2, 3))).item()
    terms = load_branch(bundle, light, "onnxruntime")(known_input())[0].ravel()
    expected = bundle.manifest.heads[light].bias + terms[bundle.manifest.branches[light].heads.index(light)]
    assert found == pytest.approx(expected, abs=0.01)


def test_the_child_is_fused_and_records_its_parent_and_all_its_photos(work):
    parent, child = read_bundle("starter"), read_bundle(work / "clinic.mdoc").manifest
    assert child.heads.keys() == child.large.heads.keys() == {"wl", "af", "fused"}
    assert parent.sha256 in child.trained_on.parents[0]
    assert {*child.trained_on.photo_sha256} > {*parent.manifest.trained_on.photo_sha256}
    against = json.loads((work / "run/metrics.json").read_text())["against"]
    assert against.keys() == {"the branches alone", "its parent, starter"}


def test_the_bundle_scores_with_both_models_as_the_run_did(work):
    exported, in_torch = Scorer.load(work / "clinic.mdoc"), TrainedModel.load(work / "run/model").scorer()
    for row in read_dataset(work / "data").rows[:3]:
        ours, theirs = (scorer.score(row.wl, row.af).assessment for scorer in (exported, in_torch))
        assert (ours.large, ours.head) == (True, "fused")
        assert ours.score == pytest.approx(theirs.score, abs=1e-3)


def test_photos_that_the_parent_learned_from_never_test_its_child(work, tmp_path, capsys):
    rows = read_dataset(work / "data").rows
    held_out = json.loads((work / "run/run.json").read_text())["splits"]["holdout"]
    write_manifest(tmp_path / "manifest.csv", [row for row in rows if row.number not in held_out])
    assert mdoc("train", tmp_path, "--from", work / "clinic.mdoc", "--out", tmp_path / "run") == 1
    assert "trained on all of these photos" in capsys.readouterr().err


def test_a_model_of_simulated_photos_is_no_parent_for_real_ones(work, tmp_path, capsys):
    assert mdoc("train", work / "data", "--from", "phantom", "--out", tmp_path) == 1
    assert "only simulated" in capsys.readouterr().err


def test_export_writes_nothing_when_the_tower_disagrees_with_torch(work, tmp_path, monkeypatch, capsys):
    tower = graphs.load_tower
    monkeypatch.setattr(
        graphs, "load_tower", lambda runtime: lambda view: tower(runtime)(np.zeros_like(view))
    )
    assert mdoc("export", work / "run", "--out", tmp_path / "bad.mdoc") == 1
    assert "large model's term is off" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
