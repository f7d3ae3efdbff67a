from dataclasses import replace

import numpy as np
import pytest
import torch

from mdoc.photo import Photo
from mdoc.scoring.crop import resize
from mdoc_training.classifier.branch.fit import fit_branch, pooled_features
from mdoc_training.classifier.branch.teacher import DistillationLoss, teacher_features_of
from mdoc_training.classifier.photos.augment import Sample, as_scored
from mdoc_training.classifier.photos.sampling import TrainingSet
from mdoc_training.classifier.recipes import RECIPES


def sample_of(view, teacher_features):
    return Sample(
        view, np.full(view.shape[:2], 255, np.uint8), np.zeros_like(view[..., 0]), False, teacher_features
    )


def test_the_loss_is_the_share_of_the_hints_on_mucosa_that_the_map_does_not_explain():
    teacher_features = np.random.default_rng(0).normal(3, 5, (7, 7, 96)).astype(np.float32)
    taught = sample_of(np.zeros((224, 224, 3), np.uint8), teacher_features)
    taught.mask[:, 128:] = 0
    inside = teacher_features[:, :4].reshape(-1, 96)
    maps, distillation = torch.zeros(2, 576, 7, 7), DistillationLoss()
    maps[1, :96, :, :4] = torch.from_numpy(
        (teacher_features[:, :4] - inside.mean(0)) / inside.std(0)
    ).permute(2, 0, 1)
    batch = [replace(taught, teacher_features=None), taught]
    assert distillation(maps, batch).item() == pytest.approx(1, abs=1e-3)
    torch.nn.init.eye_(distillation.linear.weight)
    assert distillation(maps, batch).item() == pytest.approx(0, abs=1e-3)
    assert distillation(maps[:1], batch[:1]).item() == 0


@pytest.mark.slow
def test_the_teachers_features_reach_the_backbone_and_the_same_seed_gives_the_same_weights(real_data):
    files = sorted((real_data / "oral-photos/benign").iterdir())[:4]
    views = [resize(Photo.open(file).pixels(384), 384, 384) for file in files]
    samples = [
        replace(sample_of(view, teacher_features_of(view)), refers=n < 2) for n, view in enumerate(views)
    ]

    def features(teacher):
        recipe = RECIPES["robust"].model_copy(update={"epochs": 4, "graft": 0, "teacher": teacher})
        branch = fit_branch(
            TrainingSet(samples.__getitem__, [s.refers for s in samples], np.ones(4)), recipe, 0, lambda: None
        )
        return pooled_features(branch.backbone, [as_scored(samples[0]).image])

    taught, again, untaught = map(features, (4, 4, 0))
    assert (taught == again).all()
    assert np.abs(taught - untaught).max() > 0.01
