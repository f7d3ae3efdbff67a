"""Simulate, train, export and score, through the command line."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

from mdoc import MdocError, Scorer
from mdoc.cli import main
from mdoc.datasets.manifest import read_dataset, write_manifest
from mdoc.photo import Photo
from mdoc.scoring.branch import OUTPUTS
from mdoc.scoring.bundle import SEGMENTER, read_bundle
from mdoc.scoring.large.weights import tower_path
from mdoc_export import bundling
from mdoc_export.graphs import to_onnx, verify_branch
from mdoc_training.classifier.branch.deployed import DeployedBranch
from mdoc_training.classifier.model import TrainedModel

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def mdoc(*arguments):
    return main([str(argument) for argument in arguments])


def training(dataset, out):
    return ["train", dataset, "--out", out, "--epochs", 2]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline")
    assert mdoc("simulate", folder / "data", "--patients", 16, "--seed", 3) == 0
    assert mdoc(*training(folder / "data", folder / "run")) == 0
    assert mdoc("export", folder / "run", "--out", folder / "clinic.mdoc") == 0
    return folder


def variant(work, folder, change):
    write_manifest(folder / "manifest.csv", [change(row) for row in read_dataset(work / "data").rows])
    return folder


def test_the_bundle_scores_as_the_run_did(work, capsys):
    assert mdoc("score", work / "data", "--model", work / "clinic.mdoc", "--json") == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert {(line["model"], line["head"]) for line in lines} == {("clinic", "fused")}
    in_torch = TrainedModel.load(work / "run/model").scorer()
    for row, line in list(zip(read_dataset(work / "data").rows, lines, strict=True))[:8]:
        expected = in_torch.score(row.wl, row.af, row.wl_mask, row.af_mask)
        assert line["score"] == pytest.approx(expected.score, abs=1e-3)
    assert 0 <= json.loads((work / "run/metrics.json").read_text())["auc"] <= 1


def test_the_simulated_mark_reaches_the_bundle(work):
    with pytest.raises(MdocError, match="only simulated"):
        Scorer.load(work / "clinic.mdoc").score(read_dataset(work / "data").rows[0].wl_mask)


def test_nothing_is_learned_from_the_holdout(work, tmp_path):
    """With its labels turned round, the weights and thresholds are the same to the bit."""
    splits = json.loads((work / "run/run.json").read_text())["splits"]

    def turned(row):
        if row.number not in splits["holdout"]:
            return row
        return replace(row, label="no_referral" if row.refers else "refer", split="holdout", lesion_mask=None)

    assert mdoc(*training(variant(work, tmp_path, turned), tmp_path / "run")) == 0
    assert json.loads((tmp_path / "run/run.json").read_text())["splits"] == splits
    first, second = (TrainedModel.load(folder / "run/model").manifest for folder in (work, tmp_path))
    assert (first.heads, first.branches) == (second.heads, second.branches)


def test_a_killed_run_resumes_to_the_same_result(work, tmp_path, capsys):
    command = [str(part) for part in training(work / "data", tmp_path / "run")]
    process = psutil.Popen([sys.executable, "-m", "mdoc", *command], stderr=subprocess.DEVNULL)
    while len(list(tmp_path.glob("run/fits/*.safetensors"))) < 3:
        assert process.poll() is None
        time.sleep(0.05)
    for started in [process, *process.children(recursive=True)]:
        started.kill()
    process.wait()

    assert mdoc("export", tmp_path / "run", "--out", tmp_path / "early.mdoc") == 1
    assert "has not finished" in capsys.readouterr().err
    assert mdoc(*command, "--seed", 1) == 1
    assert "seed" in capsys.readouterr().err
    assert mdoc(*command) == 0
    assert "Resuming" in capsys.readouterr().err
    for name in ("wl.safetensors", "af.safetensors", "manifest.json"):
        assert (tmp_path / "run/model" / name).read_bytes() == (work / "run/model" / name).read_bytes()


def test_results_are_not_overwritten_unasked(work, capsys):
    assert mdoc(*training(work / "data", work / "run")) == 1
    assert mdoc("export", work / "run", "--out", work / "clinic.mdoc") == 1
    assert capsys.readouterr().err.count("--overwrite") == 2


def test_too_few_patients_are_named_as_the_cause(work, tmp_path, capsys):
    write_manifest(tmp_path / "manifest.csv", read_dataset(work / "data").rows[:9])
    assert mdoc(*training(tmp_path, tmp_path / "run")) == 1
    assert "too few patients" in capsys.readouterr().err


def test_one_light_gives_one_branch_by_the_papers_recipe(work, tmp_path):
    dataset = variant(work, tmp_path, lambda row: replace(row, wl=None, wl_mask=None, lesion_mask=None))
    assert mdoc("train", dataset, "--out", tmp_path / "run", "--epochs", 1, "--recipe", "paper") == 0
    assert mdoc("export", tmp_path / "run", "--out", tmp_path / "af.mdoc") == 0
    scorer, row = Scorer.load(tmp_path / "af.mdoc"), read_dataset(work / "data").rows[0]
    assert [*scorer.manifest.branches] == [*scorer.manifest.heads] == ["af"]
    assert (
        scorer.score(None, row.af, af_mask=row.af_mask).score
        == scorer.score(row.wl, row.af, None, row.af_mask).score
    )
    with pytest.raises(MdocError, match="needs an autofluorescence photo"):
        scorer.score(row.wl)


def test_a_clinics_own_segmenter_travels_into_its_bundle(work, tmp_path, capsys):
    assert mdoc("segmenter", work / "data", "--out", tmp_path / "own.onnx", "--steps", 40) == 0
    assert float(capsys.readouterr().out.split("IoU ")[1].split()[0]) > 0.8
    dataset = variant(work, tmp_path, lambda row: replace(row, af=None, af_mask=None))
    options = "--epochs", 1, "--refit", "--segmenter", tmp_path / "own.onnx"
    assert mdoc("train", dataset, "--out", tmp_path / "run", *options) == 0
    assert mdoc("export", tmp_path / "run", "--out", tmp_path / "wl.mdoc") == 0
    bundle = read_bundle(tmp_path / "wl.mdoc")
    assert bundle.graphs[SEGMENTER] == (tmp_path / "own.onnx").read_bytes()
    assert len(bundle.manifest.trained_on.photo_sha256) == len(read_dataset(dataset).rows)


def test_export_writes_nothing_when_a_runtime_disagrees_with_torch(work, tmp_path, monkeypatch, capsys):
    def slightly_off(branch, *arguments):
        other = DeployedBranch(len(branch.weights))
        other.load_state_dict(branch.state_dict())
        other.centre += 0.01 * other.weights[0].sign()
        return to_onnx(other, *arguments)

    monkeypatch.setattr(bundling, "to_onnx", slightly_off)
    assert mdoc("export", work / "run", "--out", tmp_path / "bad.mdoc") == 1
    assert "score is off" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_map_that_is_not_grad_cam_plus_plus_is_caught(work, monkeypatch):
    def plain_grad_cam(self, maps, _, head):
        return torch.relu((maps * self.weights[head : head + 1]).sum(1, keepdim=True))

    monkeypatch.setattr(DeployedBranch, "_grad_cam", plain_grad_cam)
    branch = TrainedModel.load(work / "run/model").branches["wl"]
    probes = [Photo.open(path).pixels() for path in work.glob("run/probes/wl-*")]
    with pytest.raises(MdocError, match="attention map is off"):
        verify_branch(branch, to_onnx(branch, 224, OUTPUTS), probes)


def test_a_newer_run_is_refused(work, tmp_path, capsys):
    shutil.copytree(work / "run/model", tmp_path / "model")
    (tmp_path / "run.json").write_text('{"format": 3}')
    assert mdoc("export", tmp_path, "--out", tmp_path / "a.mdoc") == 1
    assert "newer" in capsys.readouterr().err


@pytest.mark.parametrize("model", ["clinic.mdoc", "starter", "phantom"])
def test_opencv_4_12_as_on_the_phone_gives_the_same_result(work, tmp_path, model):
    model = work / model if model.endswith(".mdoc") else model
    row = read_dataset(work / "data").rows[0]
    script = (
        "import sys, cv2, numpy; from mdoc import Scorer; assert cv2.__version__.startswith('4.12');"
        "scorer = Scorer.load(sys.argv[1], 'opencv'); given = scorer.preview(*sys.argv[2:6]);"
        "whole = scorer.finish(given).assessment;"
        "numpy.savez(sys.argv[6], score=given.score, outline=scorer.preview(*sys.argv[2:4]).mask,"
        "final=whole.score, large=whole.large, **given.maps)"
    )
    inputs = row.wl, row.af, row.wl_mask, row.af_mask
    command = [ROOT / ".venv-phone/bin/python", "-c", script, model, *inputs, tmp_path / "phone.npz"]
    subprocess.run(
        command, check=True, env={"PYTHONPATH": str(ROOT / "core"), "MDOC_LARGE_MODEL": str(tower_path())}
    )
    scorer = Scorer.load(model)
    expected = scorer.preview(*inputs)
    with np.load(tmp_path / "phone.npz") as phone:
        assert phone["score"] == pytest.approx(expected.score, abs=1e-3)
        assert phone["large"] == (model == "starter")
        assert phone["final"] == pytest.approx(scorer.finish(expected).score, abs=0.05)
        assert (phone["outline"] == scorer.score(row.wl, row.af).mask).mean() > 0.999
        for light, grid in expected.maps.items():
            assert np.abs(phone[light] - grid).max() < 1e-2 * np.ptp(grid)
