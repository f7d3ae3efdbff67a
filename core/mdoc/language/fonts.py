"""Find a font for a character: Roboto, which comes with mDOC, and otherwise one of the system's."""

import os
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from fontTools import unicodedata
from fontTools.ttLib import TTFont

from mdoc.errors import MdocError

REGULAR, BOLD = (Path(str(files("font_roboto") / f"files/Roboto-{face}.ttf")) for face in ("Regular", "Bold"))

FOLDERS = (
    "/system/fonts",  # Android
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "$HOME/.local/share/fonts",
    "$HOME/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "$WINDIR/Fonts",
)
# Most fonts are named after their script. These are not; each is the start of a file's name.
_GENERAL_FONTS = (
    *("notosans-", "notosanscjk", "notosanssymbols", "dejavusans.", "droidsansfallback", "wqy"),
    *("nirmala", "leelawui", "msyh", "yugothr", "malgun", "segoeui.", "seguisym"),  # Windows
    *("geezapro", "thonburi", "hiragino sans gb", "applesdgothicneo", "arial unicode"),  # macOS
)


@dataclass(frozen=True, eq=False)
class Font:
    """A font's files, and the characters that it has."""

    regular: Path
    bold: Path  # the regular file again, where there is no bold one
    characters: frozenset[int]

    def has(self, character: str) -> bool:
        return ord(character) in self.characters


@cache
def load(path: Path) -> Font:
    """Read a font file, or the first font of a collection."""
    try:
        with path.open("rb") as file:
            characters = frozenset(TTFont(file, fontNumber=0, lazy=True).getBestCmap())
    except Exception as error:  # fontTools has no one error for a bad file
        raise MdocError(f"{path}: not a readable font: name a .ttf or .otf file") from error
    bold = path.with_name(path.name.replace("Regular", "Bold"))
    return Font(path, bold if bold.exists() else path, characters)


def roboto() -> Font:
    """Return the font for Latin, Greek and Cyrillic."""
    return load(REGULAR)


@cache
def font_for(character: str, preferred: Font | None = None) -> Font | None:
    """Return the best font that has `character`, if any has. Roboto comes first, then `preferred`."""
    for font in roboto(), preferred:
        if font and font.has(character):
            return font
    # Several scripts may share a sign, such as the Indic full stop.
    codes = sorted(unicodedata.script_extension(character), key=lambda code: (code != "Deva", code))
    for path in (path for code in codes for path in _candidates(unicodedata.script_name(code))):
        try:
            font = load(path)
        except MdocError:  # one broken font on the system must not hide the others
            continue
        if font.has(character):
            return font
    return None


@cache
def _candidates(script: str) -> list[Path]:
    """List the files that may hold a script, the best first. Opening every font would take seconds."""

    def rank(path: Path) -> tuple[bool, ...]:
        name = path.name.lower()
        styled = any(style in name for style in ("bold", "italic", "thin", "light", "medium", "black"))
        return styled, not name.startswith(f"notosans{script}-"), "serif" in name

    script, installed = script.lower().replace(" ", "").replace("_", ""), _installed()
    named = [path for path in installed if script in path.name.lower().replace(" ", "")]
    general = [path for start in _GENERAL_FONTS for path in installed if path.name.lower().startswith(start)]
    # "Han" is part of too many other names, such as Hanunoo and Hanifi Rohingya.
    return sorted(general if script == "han" else named + general, key=rank)


@cache
def _installed() -> list[Path]:
    folders = (Path(os.path.expandvars(folder)) for folder in FOLDERS)
    return sorted(path for folder in folders for path in folder.rglob("*.[toTO][tT][fcFC]"))
