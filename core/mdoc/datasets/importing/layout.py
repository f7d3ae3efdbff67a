"""What a photo's path says: its class, patient, anatomy and split. Paths here are relative to the source."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from mdoc.datasets.importing.classes import SKIP, ClassNames, class_key, without_number
from mdoc.datasets.importing.log import some, tell
from mdoc.datasets.manifest import LABELS, refers
from mdoc.datasets.pairs import without_lights
from mdoc.datasets.splits import split_word
from mdoc.errors import MdocError

PLAIN_FOLDERS = {"", "images", "photos", "unannotated"}  # which say nothing of the photos in them
_PATTERN_GROUPS = ("patient", "site", "visit", "anatomy", "population")
_SMART_OM_PATIENT = re.compile(r"/(?P<patient>SMITA\d+|\d+(?= ?- ?[A-Z]{2}))[^/]*$", re.IGNORECASE)
_ANATOMY = re.compile(
    r"(?<![a-z])(tongue|buccal|cheek|lip|labial|gum|gingiva[el]?|alveol(us|ar)|palat(e|al)|floor|mouth|mucosa"
    r"|retromolar|vestibule|arch|teeth|tonsil|oropharynx)s?(?![a-z])",
    re.IGNORECASE,
)


def folder_keys(path: Path) -> list[str]:
    """Return the names of a path's folders, in a form for comparing."""
    return [class_key(folder) for folder in path.parent.parts]


class Layout:
    """Reads classes, patients and anatomy from the folders of a set of photos.

    `labelled_elsewhere` says that a table or the outlines name classes too.
    """

    def __init__(
        self, photos: Sequence[Path], classes: ClassNames, pattern: str | None, labelled_elsewhere: bool
    ) -> None:
        self._classes = classes
        self._pattern = _compile(pattern) if pattern else None
        folders = sorted({photo.parent for photo in photos})
        self._inside: dict[Path, set[bool]] = defaultdict(set)  # whether the classes inside a class refer
        for folder in folders:
            *outer, inner = self._class_folders(folder) or [folder]
            if referrals := self._referrals([inner]):
                for each in outer:
                    self._inside[each] |= referrals
        self._class_folder = {folder: self._innermost(folder) for folder in folders}
        if self._names_the_collection(labelled_elsewhere):
            self._class_folder = {
                folder: None if found and self._referrals([found]) else found
                for folder, found in self._class_folder.items()
            }
        self._patient_folders: dict[str, None] = {}

    def _class_folders(self, folder: Path) -> list[Path]:
        """Return the folders of a path that have a class's name, the outermost first."""
        return [each for each in reversed((folder, *folder.parents)) if self._classes.get(each.name)]

    def _referrals(self, folders: Sequence[Path]) -> set[bool]:
        """Return, as a set, whether each of these folders' classes is referred."""
        choices = (self._classes.get(folder.name) for folder in folders)
        return {refers(choice) for choice in choices if choice and choice != SKIP}

    def _innermost(self, folder: Path) -> Path | None:
        """Return the folder that gives this folder's photos their class, or None.

        A folder with class folders in it labels no photo, unless the user named it with --label.
        """
        found = self._class_folders(folder)
        if len(self._referrals([each for each in found if len(self._inside.get(each, ())) < 2])) > 1:
            raise MdocError(
                f"the folders of {folder.as_posix()} give opposite labels: rename one, or give the folder "
                "that has the class folders in it"
            )
        if not found or (found[-1] in self._inside and not self._classes.is_given(found[-1].name)):
            return None
        # A folder below it may contradict it in one word, as in "cancer/healthy side".
        words = re.findall(r"[^\W\d_]+", folder.relative_to(found[-1]).as_posix())
        return found[-1] if len(self._referrals([found[-1], *map(Path, words)])) < 2 else None

    def _names_the_collection(self, labelled_elsewhere: bool) -> bool:
        """Whether the only class name may be the whole collection's, as in cancer/{sick,well}."""
        found = [folder for folder in self._class_folder.values() if folder and self._referrals([folder])]
        names = {class_key(folder.name) for folder in found}
        if len(names) != 1 or self._referrals(found) != {True}:
            return False
        if self._classes.is_given(name := names.pop()) or name in map(class_key, LABELS):
            return False
        inside = {below[0] for folder in self._class_folder if (below := self._below(folder)[0])}
        return labelled_elsewhere or name == "oralcancer" or not all(re.search("[1-9]", n) for n in inside)

    def _below(self, folder: Path) -> tuple[list[str], list[str]]:
        """Return the folders below the class folder: those that may be patients, and the anatomy."""
        top = self._class_folder[folder]
        names = [name for name in folder.relative_to(top).parts if _is_informative(name)] if top else []
        anatomy = [
            name for name in names if _ANATOMY.search(name) and not re.search(r"\d", without_number(name))
        ]
        return [name for name in names if name not in anatomy], anatomy

    def class_name(self, photo: Path) -> str | None:
        """Return the name of the folder that gives a photo its class, or None."""
        found = self._class_folder[photo.parent]
        return found.name if found else None

    def cells(self, photo: Path) -> dict[str, str]:
        """Return the manifest's cells that a photo's path gives, except the label."""
        site = without_lights(photo.with_suffix("").as_posix())
        split = next(filter(None, map(split_word, folder_keys(photo))), "")
        others, anatomy = self._below(photo.parent)
        cells = {"site": re.sub(r"/+", "/", site).strip("_-. /") or photo.stem, "split": split}
        cells["anatomy"] = without_number(anatomy[0]) if anatomy else ""
        if self._pattern:
            match = self._pattern.search(photo.as_posix())
            if not match:
                raise MdocError(
                    f"--pattern does not match {photo.as_posix()}: change the pattern, or the name"
                )
            return cells | {group: text for group, text in match.groupdict().items() if text}
        if "unannotated" in folder_keys(photo):
            match = _SMART_OM_PATIENT.search(photo.as_posix())
            return cells | {"patient": match["patient"].upper() if match else ""}
        self._patient_folders |= dict.fromkeys(others[:1])
        return cells | {"patient": others[0] if others else ""}

    def tell_patients(self, patients: set[str]) -> None:
        """Tell the user which folders were taken as patients."""
        if folders := [name for name in self._patient_folders if name in patients]:
            tell(
                f"{len(folders)} folders below the class folders were taken as patients: {some(folders)}. "
                "If they are something else, pass --pattern"
            )


def naming_folder(photo: Path) -> str:
    """Return those of an unlabelled photo's folders that may name a class, for a message."""
    folders = photo.parent.parts
    return (
        "/".join([name for name in folders if _is_informative(name)] or folders) or "the source's own folder"
    )


def _is_informative(folder: str) -> bool:
    key = class_key(without_lights(folder))
    return key not in PLAIN_FOLDERS and not split_word(key)


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise MdocError(f"--pattern is not a regular expression: {error}") from None
    if not {"patient"} <= set(compiled.groupindex) <= set(_PATTERN_GROUPS):
        others = ", ".join(_PATTERN_GROUPS[1:])
        raise MdocError(f"--pattern needs a group (?P<patient>...), and may have {others}")
    return compiled
