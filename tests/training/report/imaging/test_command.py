import hashlib
import json
import re
import shutil
from collections import defaultdict
from dataclasses import replace

import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from mdoc import Scorer
from mdoc.cli import main
from mdoc.datasets.check import check_dataset
from mdoc.datasets.manifest import read_dataset, write_manifest
from mdoc.scoring.bundle import pack, read_bundle
from mdoc.scoring.decision import Thresholds
from mdoc.tables import read_numbers, read_table
from mdoc_device.simulator import SMALL_SIZE
from mdoc_device.simulator.dataset import write_dataset
from tests.training.report.printing import assert_prints_whole

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("external")
    write_dataset(folder, patients=10, seed=770077, size=SMALL_SIZE)
    return folder


def evaluate(model, dataset, out, *options):
    return main(["evaluate", str(model), str(dataset), "--out", str(out), *options])


def test_the_figures_are_those_of_the_phones_scorer(dataset, tmp_path, capsys):
    assert evaluate("phantom", dataset, tmp_path, "--prevalence", "0.1") == 0
    scorer, sites = Scorer.load("phantom"), defaultdict(list)
    for row in read_dataset(dataset).rows:
        if (score := scorer.score(row.wl, row.af, row.wl_mask, row.af_mask).score) is not None:
            sites[row.refers, row.site_key].append(score)
    auc = roc_auc_score([refers for refers, _ in sites], [max(scores) for scores in sites.values()])
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert (metrics["auc"], metrics["scored_sites"]) == (pytest.approx(auc), len(sites))
    assert (set(metrics["heads"]), metrics["at_prevalence"]["prevalence"]) == ({"wl", "af", "fused"}, 0.1)
    assert f"AUC {auc:.2f}" in capsys.readouterr().out
    assert "These data are simulated" in (tmp_path / "report.html").read_text()
    assert evaluate("phantom", dataset, tmp_path) == 1
    assert "already exists" in capsys.readouterr().err


def test_a_row_with_one_photo_is_held_to_the_thresholds_of_that_lights_head(dataset, tmp_path):
    bundle = read_bundle("phantom")
    heads = {  # the pair's head refers all that it scores, and the others clear all
        head: spec.model_copy(update={"thresholds": Thresholds(no_referral=limit, refer=limit)})
        for head, spec in bundle.manifest.heads.items()
        for limit in [float(head != "fused")]
    }
    model = tmp_path / "model.mdoc"
    model.write_bytes(pack(bundle.manifest.model_copy(update={"heads": heads}), bundle.graphs))
    rows = [r if r.number % 3 else replace(r, af=None, af_mask=None) for r in read_dataset(dataset).rows[:12]]
    write_manifest(tmp_path / "manifest.csv", rows)
    assert evaluate(model, tmp_path, tmp_path / "out") == 0
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    referred = sum(counts["refer"] for counts in metrics["outcomes"].values())
    assert 0 < referred < metrics["scored_sites"]
    for rule in "no_referral", "refer":
        point = metrics["operating_points"][rule]
        assert (point["thresholds"], point["tp"] + point["fp"]) == ({"fused": 0, "wl": 1}, referred)


@pytest.mark.parametrize("known_by", ["photo_sha256", "photo_fingerprints"])
def test_a_photo_that_the_model_was_trained_on_stops_it(dataset, tmp_path, capsys, known_by):
    row = read_dataset(dataset).rows[3]
    known = hashlib.sha256(row.wl.read_bytes()).hexdigest()
    if known_by == "photo_fingerprints":  # the model saw a smaller, re-saved copy
        with Image.open(row.wl) as photo:
            photo.resize((300, 400)).save(tmp_path / "copy.jpg", quality=60)
        (tmp_path / "manifest.csv").write_text("patient,site,wl,label\n1,a,copy.jpg,refer\n")
        known = check_dataset(tmp_path).files[tmp_path / "copy.jpg"].fingerprint
    bundle = read_bundle("phantom")
    trained_on = bundle.manifest.trained_on.model_copy(update={known_by: (known,)})
    model = tmp_path / "model.mdoc"
    model.write_bytes(pack(bundle.manifest.model_copy(update={"trained_on": trained_on}), bundle.graphs))
    assert evaluate(model, dataset, tmp_path / "out") == 1
    assert re.search(rf"rows? [\d, ]*\b{row.number}\b.* was trained on these photos", capsys.readouterr().err)
    assert not (tmp_path / "out").exists()


def test_a_missing_photo_stops_it_rather_than_leave_the_denominator(dataset, tmp_path, capsys):
    copy = shutil.copytree(dataset, tmp_path / "copy")
    read_dataset(copy).rows[0].af.unlink()
    assert evaluate("phantom", copy, tmp_path / "out") == 1
    assert "error: row 2: af" in capsys.readouterr().err


def test_every_trained_row_is_listed_and_its_whole_patient_can_be_left_out(dataset, tmp_path, capsys):
    rows = read_dataset(dataset).rows
    seen, bundle = rows[:14], read_bundle("phantom")
    hashes = tuple(hashlib.sha256(row.wl.read_bytes()).hexdigest() for row in seen)
    trained_on = bundle.manifest.trained_on.model_copy(update={"photo_sha256": hashes})
    other = tmp_path / "other.mdoc"
    other.write_bytes(pack(bundle.manifest.model_copy(update={"trained_on": trained_on}), bundle.graphs))
    assert evaluate("phantom", dataset, tmp_path / "out", "--against", str(other)) == 1
    message = capsys.readouterr().err
    assert "rows 2 to 15" in message
    assert "--leave-out-trained" in message
    assert evaluate("phantom", dataset, tmp_path / "out", "--against", str(other), "--leave-out-trained") == 0
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    kept = [row for row in rows if row.patient not in {row.patient for row in seen}]
    assert [counts["rows"] for counts in metrics["flow"].values()] == [
        len(rows),
        len(rows) - len(kept),
        len(kept),
    ]
    (same_weights,) = metrics["against"].values()
    assert (same_weights["disagreements"], same_weights["specificity"]["difference"]) == (0, 0)
    assert_prints_whole(tmp_path / "out/report.html")


def test_a_subgroup_column_that_is_not_there_stops_it(dataset, tmp_path, capsys):
    assert evaluate("phantom", dataset, tmp_path / "out", "--by", "sex") == 1
    assert 'no column "sex"' in capsys.readouterr().err


def test_small_only_gives_the_scores_of_the_branches_alone(dataset, tmp_path):
    rows = [replace(row, af=None, af_mask=None) for row in read_dataset(dataset).rows[:3]]
    write_manifest(tmp_path / "manifest.csv", rows)
    assert evaluate("starter", tmp_path, tmp_path / "out", "--small-only") == 0
    small = Scorer.load("starter", large=False)
    expected = [small.score(row.wl, mask=row.wl_mask).score for row in rows]
    assert read_numbers(read_table(tmp_path / "out/scores.csv"), "score") == pytest.approx(expected)
    warnings = json.loads((tmp_path / "out/metrics.json").read_text())["warnings"]
    assert any("branches alone" in warning for warning in warnings) == bool(small.manifest.large)
