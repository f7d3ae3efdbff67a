"""The words by which users divide their data into a part to train on and a part to test on."""

import re
from collections.abc import Sequence
from enum import StrEnum

from mdoc.tables import name_key


class Split(StrEnum):
    TRAIN = "train"
    HOLDOUT = "holdout"


_TRAINING = ("train", "training", "development")
_VALIDATION = ("val", "valid", "validation")
_TEST = ("holdout", "test", "testing")
SPLIT_WORDS = (*_TRAINING, *_VALIDATION, *_TEST)


def split_word(name: str) -> str:
    """Return the word for a split in a name such as "Test set" or "train_images", or else ""."""
    word = re.sub(r"(data)?(set|split|images|photos)?$", "", name_key(name))
    return word if word in SPLIT_WORDS else ""


def read_splits(words: Sequence[str]) -> tuple[list[Split | None], str]:
    """Return each word's side, or None if it names none, and a note for the user on any validation set.

    A validation set is held out unless there is a test set too. Then it joins the training rows, in which
    cross-validation does its job.
    """
    keys = [split_word(word) for word in words]
    has_test = any(key in _TEST for key in keys)
    sides = dict.fromkeys(_TRAINING, Split.TRAIN) | dict.fromkeys(_TEST, Split.HOLDOUT)
    sides |= dict.fromkeys(_VALIDATION, Split.TRAIN if has_test else Split.HOLDOUT)
    note = ""
    if has_test and (count := sum(key in _VALIDATION for key in keys)):
        note = (
            f"the validation rows ({count}) are trained on, since the test rows are the holdout: "
            "call them test to hold them out too"
        )
    return [sides.get(key) for key in keys], note
