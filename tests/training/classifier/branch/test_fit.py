from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from mdoc_training.classifier.branch.fit import EarlyStopping, fit_branch, pooled_features
from mdoc_training.classifier.branch.network import Branch, as_batch
from mdoc_training.classifier.photos.augment import Sample
from mdoc_training.classifier.photos.sampling import TrainingSet
from mdoc_training.classifier.recipes import RECIPES

pytestmark = pytest.mark.slow
VIEWS = np.random.default_rng(0).integers(256, size=(6, 224, 224, 3), dtype=np.uint8)
REFERS = [False, True] * 3
WHOLE, NONE = (np.full((224, 224), level, np.uint8) for level in (255, 0))


def fit(recipe, epochs, after_epoch=lambda: None, stopping=None, parent=None):
    settings = RECIPES[recipe].model_copy(update={"epochs": epochs, "teacher": 0})
    photos = TrainingSet(lambda i: Sample(VIEWS[i], WHOLE, NONE, REFERS[i]), REFERS, np.ones(6))
    return fit_branch(photos, settings, 0, after_epoch, stopping, parent)


def test_fits_side_by_side_do_not_disturb_each_other():
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(fit, ["robust"] * 2, [2] * 2)
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)


def test_the_papers_recipe_stops_when_the_loss_stalls_and_keeps_the_best_auc():
    """As if the best of both had been ten epochs ago."""
    watch = EarlyStopping(lambda: VIEWS, REFERS, losses=[0, *[9] * 9], best_auc=2)
    watch.best_state = (best := fit("paper", 1)).state_dict()
    epochs = []
    kept = fit("paper", 4, lambda: epochs.append(1), watch)
    assert len(epochs) == 2  # never before half of them
    with torch.inference_mode():
        expected = best.backbone(as_batch(list(VIEWS))).mean((2, 3))
    assert pooled_features(kept.backbone, VIEWS) == pytest.approx(expected.numpy(), abs=1e-3)


def test_a_parents_batch_norms_keep_their_statistics_through_early_stopping():
    parent = Branch(pretrained=True).state_dict()
    stopping = EarlyStopping(lambda: VIEWS, REFERS, best_auc=2)  # so that the last epoch is kept
    tuned = fit("paper", 2, stopping=stopping, parent=parent).state_dict()
    assert all(torch.equal(tuned[name], parent[name]) for name in parent if "running" in name)
