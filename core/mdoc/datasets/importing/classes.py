"""Which label the name of a folder, of an outline or in a table stands for."""

import re
from collections.abc import Iterable, Sequence
from typing import Final, Literal

from mdoc.datasets.manifest import LABELS, Label, PlainLabel, choose, refers
from mdoc.errors import MdocError
from mdoc.records.terms import Category
from mdoc.tables import name_key

SKIP: Final = "skip"
Choice = Label | Literal["skip"]
CHOICES_TEXT = f"with one of {', '.join([*LABELS, SKIP])}"

_HEALTHY = (
    "normal",
    "healthy",
    "benign",
    "variation from normal",
    "non-cancer",
    "non-cancerous",
    "no cancer",
)
_CANCER = ("cancer", "cancerous", "oral cancer", "oscc", "carcinoma")
_PRECANCER = ("suspicious", "opmd", "precancer", "precancerous", "leukoplakia", "erythroplakia")
_KNOWN: dict[str, Label] = {
    **LABELS,
    **dict.fromkeys(_HEALTHY, Category.NO_REFERRAL),
    **dict.fromkeys(_CANCER + _PRECANCER, Category.REFER_SUSPICIOUS),
    "malignant": PlainLabel.REFER,
}


def read_choice(text: str, option: str) -> Choice:
    """Return what the user typed for a label. Any name that a class folder may have will do."""
    choices: dict[str, Choice] = {**_KNOWN, SKIP: SKIP}
    choice = choose(text, choices)
    if choice is None:
        raise MdocError(f'"{text}" is not a label: pass {option}, {CHOICES_TEXT}')
    return choice


def to_refer(choice: Choice | None) -> bool:
    return choice is not None and choice != SKIP and refers(choice)


def without_number(name: str) -> str:
    """Return a name without the number that sorts it, as in "03. OPMD" or "1_cancer"."""
    return re.sub(r"^\d+[._] ?(?=\D)", "", name)


def class_key(name: str) -> str:
    """Return a name in a form for comparing."""
    return name_key(without_number(name))


class ClassNames:
    """The label for each class name. Names that the user gave with --label override mDOC's own."""

    def __init__(self, options: Sequence[str]) -> None:
        self._choices: dict[str, Choice] = {class_key(name): label for name, label in _KNOWN.items()}
        self._given: dict[str, str] = {}  # as they were typed
        for name, _, text in (option.rpartition("=") for option in options):
            if not name:
                raise MdocError(f"--label takes NAME=LABEL, {CHOICES_TEXT}")
            choice = read_choice(text, "--label NAME=LABEL")
            self._choices[class_key(name)], self._given[class_key(name)] = choice, name

    def get(self, name: str) -> Choice | None:
        return self._choices.get(class_key(name))

    def is_given(self, name: str) -> bool:
        """Whether the user named it with --label."""
        return class_key(name) in self._given

    def not_among(self, names: Iterable[str]) -> list[str]:
        """Return the user's --label names that are none of these, and so were probably mistyped."""
        keys = set(map(class_key, names))
        return [name for key, name in self._given.items() if key not in keys]
