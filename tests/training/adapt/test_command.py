import json
import subprocess
import sys

import numpy as np
import pytest

from mdoc import MdocError, Scorer
from mdoc.cli import main
from mdoc.photo import encode_jpeg
from mdoc.scoring.bundle import read_bundle
from mdoc_device.simulator import SMALL_SIZE, Finding, Scene
from mdoc_training.adapt import adapting
from mdoc_training.adapt.adapting import Example, adapt
from mdoc_training.adapt.correction import Correction

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def healthy():
    """Drawn mouths without the simulated mark: a clinic unlike any that `starter` knows."""
    return [encode_jpeg(Scene(seed, Finding.HEALTHY).pair(SMALL_SIZE).wl.pixels) for seed in range(30)]


def test_a_clinic_adapts_starter_without_torch_and_scores_with_it(healthy, tmp_path, capsys):
    for number, photo in enumerate(healthy[:24]):
        (tmp_path / f"{number}.jpg").write_bytes(photo)
    rows = "".join(f"p{number},cheek,{number}.jpg,no_referral,train\n" for number in range(24))
    (tmp_path / "held.jpg").write_bytes(healthy[24])
    (tmp_path / "dark.jpg").write_bytes(encode_jpeg(Scene(40).pair(SMALL_SIZE).wl.pixels // 30))
    rows += "r,cheek,dark.jpg,no_referral,train\n"
    (tmp_path / "manifest.csv").write_text(
        f"patient,site,wl,label,split\n{rows}q,cheek,held.jpg,no_referral,test"
    )
    arguments = ["adapt", "starter", str(tmp_path), "--out", str(tmp_path / "clinic.mdoc")]
    without = (
        "import sys; sys.modules.update(torch=None, scipy=None, sklearn=None); from mdoc.cli import main"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", f"{without}; exit(main({arguments}))"], text=True
    )
    assert "with the large model: of 24 healthy photos" in printed
    assert "Left out, since the model asks for a retake: row 26." in printed
    assert main(arguments) == 1
    assert "--overwrite" in capsys.readouterr().err

    parent, child = read_bundle("starter"), read_bundle(tmp_path / "clinic.mdoc").manifest
    assert child.trained_on.parents == (f"starter (SHA-256 {parent.sha256})",)
    assert len({*child.trained_on.photo_sha256} - {*parent.manifest.trained_on.photo_sha256}) == 24
    for large in (True, False):
        before, after = (Scorer.load(model, large=large) for model in ("starter", tmp_path / "clinic.mdoc"))
        assert all(after.score(photo).score < before.score(photo).score for photo in healthy[24:])
    assert main(["score", str(tmp_path / "0.jpg"), "--json", "--model", str(tmp_path / "clinic.mdoc")]) == 0
    assert json.loads(capsys.readouterr().out)["model"] == "clinic"


def test_a_model_that_would_clear_more_lesions_is_refused(monkeypatch):
    def clearing(refit, photos):
        return Correction(np.zeros(photos.features.shape[1]), -50, refit.thresholds)

    monkeypatch.setattr(adapting.HeadAdapter, "__call__", clearing)
    lesions = (Scene(seed, Finding.TUMOUR).pair(SMALL_SIZE).wl.jpeg() for seed in range(24))
    with pytest.raises(MdocError, match="would clear more lesions"):
        adapt("phantom", (Example(str(n), True, photo) for n, photo in enumerate(lesions)), "clinic")


def test_too_few_photos_simulated_ones_and_a_damaged_one_are_refused(healthy):
    with pytest.raises(MdocError, match="at least 20"):
        adapt("starter", [Example(str(n), False, photo) for n, photo in enumerate(healthy[:3])], "clinic")
    with pytest.raises(MdocError, match="simulated"):
        adapt("starter", [Example("1", False, Scene(1).pair(SMALL_SIZE).wl.jpeg())], "clinic")
    with pytest.raises(MdocError, match=r"row 7: .*damaged"):
        adapt("starter", [Example("1", False, healthy[0][:3000], name="row 7")], "clinic")
