"""The original SigLIP in torch: its text features of lesions, and the reference that export is checked on."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from mdoc.photo import Pixels
from mdoc.scoring.large import weights
from mdoc.scoring.large.head import Embedding
from mdoc.scoring.runtime import Floats
from mdoc_training.classifier.branch.network import as_batch, hub_file

_LESIONS = (
    "oral cancer",
    "squamous cell carcinoma of the tongue",
    "oral leukoplakia",
    "white patch in the mouth",
    "erythroplakia",
    "oral lichen planus",
    "mouth ulcer",
    "a lesion of the oral mucosa",
    "tumor in the mouth",
    "carcinoma of the buccal mucosa",
    "precancerous oral lesion",
    "verrucous carcinoma",
)
_HEALTHY = (
    "healthy mouth",
    "normal oral mucosa",
    "healthy tongue",
    "healthy gums",
    "normal palate",
    "normal floor of the mouth",
    "underside of the tongue",
    "normal buccal mucosa",
    "healthy lips",
    "healthy teeth and gums",
    "lingual frenulum",
    "open mouth",
)
_FILES = ("model.safetensors", "config.json", "spiece.model", "tokenizer_config.json")


@cache
def _folder() -> str:
    files = [hub_file(weights.NAME, name, weights.REVISION) for name in _FILES]
    return str(files[0].parent)


@cache
def _siglip() -> Any:
    from transformers import SiglipModel, logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    return SiglipModel.from_pretrained(_folder())


def fetch_tower() -> None:
    """Install the image tower's weights from the hub's file, which training downloads anyway."""
    if not weights.is_fetched():
        weights.fetch(hub_file(weights.NAME, _FILES[0], weights.REVISION))


@cache
def lesion_direction() -> Floats:
    """Return the direction in feature space from phrases for healthy anatomy to phrases for lesions.

    It draws on all that SigLIP was pretrained on, whereas a study's photos show only a few kinds of each.
    """
    from transformers import SiglipTokenizer

    words = SiglipTokenizer.from_pretrained(_folder())([*_LESIONS, *_HEALTHY], padding="max_length")
    with torch.inference_mode():
        texts = F.normalize(_siglip().text_model(torch.tensor(words.input_ids)).pooler_output).numpy()
    return np.asarray(texts[: len(_LESIONS)].mean(axis=0) - texts[len(_LESIONS) :].mean(axis=0))


def torch_tower(view: Pixels) -> Embedding:
    """Return the image tower's features in full precision."""
    with torch.inference_mode():
        output = _siglip().vision_model(as_batch([view]) / 127.5 - 1)
    return Embedding(output.pooler_output[0].numpy(), output.last_hidden_state[0].numpy())
