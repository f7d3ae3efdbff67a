"""Going on without the large model, and coming back to it."""

import pytest

from mdoc.records.store import Store
from mdoc.records.vault import keys
from mdoc.scoring.decision import Reason
from mdoc.scoring.large import model
from mdoc_app.storage.models import Models
from mdoc_device.simulator import SMALL_SIZE, Scene


@pytest.fixture
def store(tmp_path, monkeypatch):
    """A store for real patients, on a device whose large model's file is damaged."""
    monkeypatch.setattr(keys, "PASSPHRASE_COST", 8)
    monkeypatch.setattr(model, "load_tower", model.load_tower.__wrapped__)  # not one that another test loaded
    (tmp_path / "tower").write_bytes(b"cut short")
    monkeypatch.setenv("MDOC_LARGE_MODEL", str(tmp_path / "tower"))
    with Store.create(tmp_path / "store", "plain old words")[0] as made:
        yield made


def test_with_a_damaged_large_model_the_small_one_scores_and_says_so_until_a_repair(store, monkeypatch):
    models = Models(store)
    result = models.scorer.score(Scene(0).pair(SMALL_SIZE).wl.jpeg())
    assert Reason.SMALL_ONLY in result.assessment.reasons
    assert models.large_failed

    monkeypatch.setattr(model, "load_tower", lambda _: "a sound tower")
    assert not models.scorer.large
    models.retry_large()
    assert models.scorer.large
    assert not models.large_failed


def test_a_large_model_that_is_switched_off_is_not_loaded_at_the_next_unlock(store):
    Models(store).use_large(False)
    models = Models(store)
    assert not models.scorer.large
    assert not models.large_failed
