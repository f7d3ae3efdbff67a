"""Stored photos as they leave the store: upright sRGB, no larger than needed, and with no EXIF or GPS.

A damaged photo gives None, since it must not hold up a referral.
"""

from mdoc.errors import MdocError
from mdoc.photo import Photo, Pixels, encode_jpeg
from mdoc.records.store import Store
from mdoc.records.vault.database import Damaged
from mdoc.scoring.crop import resize
from mdoc.scoring.mask import Box

_WHOLE = Box()


def stored_photo(store: Store, picture_id: str | None) -> Photo | None:
    """Return a picture from the store, or None if there is no id or the picture is damaged."""
    try:
        return Photo.open(store.picture(picture_id)) if picture_id else None
    except Damaged:
        return None


def clean_copy(photo: Photo | None, longest: int, box: Box = _WHOLE) -> bytes | None:
    """Return a JPEG of `box` without metadata, with at most `longest` pixels to a side."""
    if photo is None:
        return None
    try:
        pixels = box.cut(photo.pixels(min(photo.size) * longest / max(box.size_in(photo))))
    except MdocError:  # it was cut short before it was imported
        return None
    return encode_jpeg(shrunk(pixels, longest), photo.simulated)


def shrunk(pixels: Pixels, longest: int) -> Pixels:
    """Return the pixels scaled down to at most `longest` to a side."""
    height, width = pixels.shape[:2]
    scale = longest / max(height, width)
    return (
        resize(pixels, max(1, round(width * scale)), max(1, round(height * scale))) if scale < 1 else pixels
    )
