"""Each photo's label, from its table row, its folder and its outlines. A doubtful label stops the import."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mdoc.datasets.importing.classes import CHOICES_TEXT, SKIP, Choice, ClassNames, read_choice
from mdoc.datasets.importing.layout import naming_folder
from mdoc.datasets.importing.log import some, tell
from mdoc.datasets.importing.mask_files import UNNAMED
from mdoc.datasets.importing.options import ImportOptions
from mdoc.datasets.importing.outlines import named
from mdoc.datasets.manifest import Label, PlainLabel, refers
from mdoc.errors import MdocError
from mdoc.records.terms import Category

_LEAST_TO_MOST_GRAVE = (
    Category.NO_REFERRAL,
    Category.REFER_OTHER,
    PlainLabel.REFER,
    Category.REFER_SUSPICIOUS,
)


@dataclass(frozen=True)
class LabelSources:
    """The class names that one photo or pair is under."""

    photo: Path  # relative to the source folder
    table: Sequence[str]  # or the manifest
    folder: Sequence[str]
    outlines: Sequence[str]


def outline_classes(
    evidence: Sequence[LabelSources], classes: ClassNames, options: ImportOptions
) -> dict[str, Choice]:
    """Return the outline names that stand for classes, each with its label.

    If the photos have labels already, and all such names are healthy ones, none counts as a class: "healthy"
    beside "lesion" may just be the rest of the mucosa.
    """
    names = {name for each in evidence for name in each.outlines}
    found = {
        name: choice
        for name in sorted(names)
        if (choice := classes.get(name)) and (classes.is_given(name) or not named(name, options.mucosa))
    }
    needed = not all(each.table or each.folder for each in evidence)
    if needed or any(map(classes.is_given, found)) or set(found.values()) - {Category.NO_REFERRAL}:
        return found
    return {}


def choose_labels(
    evidence: Sequence[LabelSources],
    classes: ClassNames,
    of_outline: Mapping[str, Choice],
    options: ImportOptions,
) -> list[Choice]:
    """Return a label or SKIP for each photo, and tell the user what each name stood for."""
    fallback = read_choice(options.unlabelled, "--unlabelled LABEL") if options.unlabelled else None
    _refuse_unknown((n for each in evidence for n in each.table if not classes.get(n)), "the table's")
    not_classes = ("", UNNAMED, *(options.mucosa or ["*mucosa*"]))
    deciding = (name for each in evidence if not (each.table or each.folder) for name in each.outlines)
    _refuse_unknown(
        (n for n in deciding if n not in of_outline and not named(n, not_classes)), "the outlines'"
    )
    found_labels = [_label_of(each, classes, of_outline, options) for each in evidence]
    bare = [each.photo for each, own in zip(evidence, found_labels, strict=True) if not own]
    if bare and fallback is None:
        raise MdocError(
            f"no label is known for {len(bare)} photos in {some(map(naming_folder, bare))}, such as "
            f"{bare[0].as_posix()}: pass --label FOLDER=LABEL for each class folder, --label-column for a "
            f"table, or --unlabelled LABEL for them all, {CHOICES_TEXT}"
        )
    chosen = [own or ("no label", fallback or SKIP) for own in found_labels]
    for (source, choice), count in Counter(chosen).items():
        tell(f"{source}: {choice} (rows: {count})")
    return [choice for _, choice in chosen]


def _refuse_unknown(names: Iterable[str], whose: str) -> None:
    if unknown := some(f'"{name}"' for name in names):
        raise MdocError(
            f"no label is known for {whose} {unknown}: for each, pass --label NAME=LABEL, {CHOICES_TEXT}"
        )


def _label_of(
    evidence: LabelSources, classes: ClassNames, of_outline: Mapping[str, Choice], options: ImportOptions
) -> tuple[str, Choice] | None:
    """Return the first source that gives a label, and that label. All must agree on whether to refer."""
    outlines = [name for name in evidence.outlines if of_outline.get(name, SKIP) != SKIP]
    if any(named(name, options.lesion) and name not in of_outline for name in evidence.outlines):
        # Beside a lesion, a healthy outline shows the tissue around it, and is no label.
        outlines = [name for name in outlines if of_outline[name] != Category.NO_REFERRAL]
    found_labels: list[tuple[str, Label]] = []
    for source, names in ("label", evidence.table), ("folder", evidence.folder), ("outline", outlines):
        labels = []
        for name in names:
            choice = classes.get(name)
            if choice is None or choice == SKIP:
                return f'{source} "{name}"', SKIP
            labels.append((f'{source} "{name}"', choice))
        if labels:
            found_labels.append(max(labels, key=lambda label: _LEAST_TO_MOST_GRAVE.index(label[1])))
    if len({refers(label) for _, label in found_labels}) > 1:
        opinions = " and ".join(f"the {source} means {label}" for source, label in found_labels)
        raise MdocError(
            f"{evidence.photo.as_posix()}: {opinions}: correct one, or say what it means with --label"
        )
    return found_labels[0] if found_labels else None
