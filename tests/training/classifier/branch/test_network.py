import numpy as np
import pytest
import timm
import torch

from mdoc_training.classifier.branch.network import WEIGHTS, Backbone, as_batch, fold_batch_norms


@pytest.mark.slow
def test_the_backbone_is_timms_pretrained_network():
    image = as_batch([np.random.default_rng(0).integers(256, size=(224, 224, 3), dtype=np.uint8)])
    theirs = timm.create_model(WEIGHTS.removeprefix("timm/"), pretrained=True).eval()
    mean, spread = (torch.tensor(theirs.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    with torch.inference_mode():
        expected = theirs.forward_features((image / 255 - mean) / spread)
        ours = Backbone(pretrained=True).eval()
        assert torch.allclose(ours(image), expected, atol=1e-2)
        fold_batch_norms(ours)
        assert torch.allclose(ours(image), expected, atol=1e-2)
