"""Masks that come as pictures, each named as its photo is."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from mdoc.batch import in_parallel
from mdoc.datasets.frames import read_mask_file
from mdoc.datasets.importing.annotations import Annotation, Region, png_bitmap
from mdoc.datasets.importing.layout import folder_keys
from mdoc.datasets.importing.log import ImportLog
from mdoc.errors import MdocError
from mdoc.photo import Photo
from mdoc.scoring.mask import encode_mask

UNNAMED = "mask"  # the name of a mask that does not say what it shows
_IN_NAME = re.compile(r"(^|[ _.-])((lesion|mucosa)[ _.-])?(mask|segmentation)$|^mask[ _.-]", re.IGNORECASE)
_IN_PNG_NAME = re.compile(r"[ _.-](gt|seg|label)$", re.IGNORECASE)
_FOLDER = re.compile(r"(?!.*(image|photo|with)).*masks?")
_PNG_FOLDERS = {
    "annotations",
    "labels",
    "gt",
    "groundtruth",
    "segmentation",
    "segmentations",
    "segmentationclass",
}


def is_mask(picture: Path) -> bool:
    """Whether a picture's path below the source calls it a mask."""
    folders = folder_keys(picture)
    png = picture.suffix.lower() == ".png"
    if _IN_NAME.search(picture.stem) or (png and _IN_PNG_NAME.search(picture.stem)):
        return True
    if folders[-1:] in (["images"], ["photos"]):
        return False
    return any(_FOLDER.fullmatch(folder) or (png and folder in _PNG_FOLDERS) for folder in folders)


def read_masks(files: Mapping[Path, Path], log: ImportLog) -> Iterator[Annotation]:
    """Yield each mask as an annotation with one region.

    `files` maps each mask to the part of its path that may say whether it shows mucosa or a lesion.
    """

    def read(file: Path) -> Annotation:
        try:
            mask = read_mask_file(file)
        except MdocError:
            if Photo.open(file).as_stored().getbbox():
                raise
            return Annotation(file, file.stem, [])
        height, width = mask.shape
        corners = np.array([[0, 0], [width, height]], float)
        region = Region(_outline_name(files[file]), corners, partial(png_bitmap, encode_mask(mask)))
        photo = _IN_NAME.sub("", file.stem) if _IN_NAME.search(file.stem) else _IN_PNG_NAME.sub("", file.stem)
        return Annotation(file, photo, [region], (width, height), is_mask=True)

    for file, answer in in_parallel(read, list(files)):
        if isinstance(answer, MdocError):
            log.left_out(file, "masks could not be read", str(answer))
        elif answer.regions:
            yield answer
        else:
            log.left_out(file, "masks are empty")


def _outline_name(mask: Path) -> str:
    """Return the mask's name as an outline: "lesion mask", "mucosa mask" or UNNAMED."""
    in_name = _IN_NAME.search(mask.stem)
    words = [in_name[0] if in_name else "", *filter(_FOLDER.fullmatch, folder_keys(mask))]
    words += [key for key in folder_keys(mask) if key == "mucosa"]
    found = re.search("lesion|mucosa", " ".join(words).casefold())
    return f"{found[0]} mask" if found else UNNAMED
