import json
import math

import numpy as np
import pytest

from mdoc import MdocError, Scorer
from mdoc.cli import main
from mdoc.scoring.branch import known_input
from mdoc.scoring.bundle import pack, read_bundle
from mdoc.scoring.crop import resize
from mdoc.scoring.decision import Reason
from mdoc.scoring.large import model

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("runtime", ["onnxruntime", "opencv"])
def test_the_tower_is_the_hubs_own_model(tumour, runtime):
    from mdoc_training.classifier.large.siglip import torch_tower

    view = resize(tumour.wl.pixels, 224, 224)
    ours, theirs = model.load_tower(runtime)(view), torch_tower(view)
    for part, tolerance in (("whole", 0.06), ("patches", 0.2)):
        error = getattr(ours, part) - getattr(theirs, part)
        assert np.linalg.norm(error) < tolerance * np.linalg.norm(getattr(theirs, part))
    assert torch_tower(known_input()).whole[:12] == pytest.approx(model.KNOWN_ANSWER, abs=0.006)


def test_a_tower_that_gives_another_answer_is_refused(monkeypatch):
    monkeypatch.setattr(model, "KNOWN_ANSWER", model.KNOWN_ANSWER[::-1])
    with pytest.raises(MdocError, match="known answer"):
        model.load_tower.__wrapped__("onnxruntime")


def test_a_head_for_other_weights_is_refused():
    bundle = read_bundle("starter")
    other = bundle.manifest.large.model_copy(update={"weights_sha256": "0"})
    with pytest.raises(MdocError, match="update mDOC"):
        Scorer.load(pack(bundle.manifest.model_copy(update={"large": other}), bundle.graphs))


def test_each_combination_has_its_own_thresholds_and_a_result_names_it(starter, tumour):
    preview = starter.preview(tumour.wl.jpeg())
    small, both = preview.assessment, starter.finish(preview).assessment
    assert (small.large, both.large) == (False, True)
    assert Reason.SMALL_ONLY in {*small.reasons} - {*both.reasons}
    assert small.thresholds == starter.manifest.heads["wl"].thresholds != both.thresholds
    assert both == starter.score(tumour.wl.jpeg()).assessment
    assert small == Scorer.load(large=False).score(tumour.wl.jpeg()).assessment
    log_odds = starter.manifest.large.heads["wl"].bias + both.contributions["wl"]
    assert math.log(both.score / (1 - both.score)) == pytest.approx(log_odds, abs=1e-3)


def test_without_the_weights_the_command_says_what_it_lacks_and_scores(tumour, tmp_path, monkeypatch, capsys):
    (tmp_path / "wl.jpg").write_bytes(tumour.wl.jpeg())

    def score(*options):
        assert main(["score", str(tmp_path / "wl.jpg"), "--json", *options]) == 0
        out, err = capsys.readouterr()
        return json.loads(out), "mdoc model fetch" in err

    assert score()[0]["large"]
    small, warned = score("--small-only")
    assert (small["large"], warned) == (False, False)
    monkeypatch.setenv("MDOC_LARGE_MODEL", str(tmp_path / "none.zip"))
    assert score() == (small, True)


def test_both_runtimes_give_real_photos_the_same_outcome(starter, real_data):
    on_phone = Scorer.load(runtime="opencv")
    for path in real_data.glob("phone-photos/*.jpg"):
        ours, theirs = starter.score(path), on_phone.score(path)
        assert ours.outcome == theirs.outcome
        assert ours.score == pytest.approx(theirs.score, abs=0.05)
