"""The contact sheet: small photos with their outlines, sorted by label, for the user to look through."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mdoc.photo import Pixels, encode_jpeg
from mdoc.scoring.crop import resize

_TILE = 120
_CAPTION = 18
_GAP = 8
_TILES_ACROSS = 14
_LINES = 16


@dataclass(frozen=True)
class SheetEntry:
    """One row of the dataset on the sheet. `flagged` means that it has an error."""

    caption: str
    tiles: Sequence[bytes]
    flagged: bool


def draw_tile(rgb: Pixels, mucosa: Pixels, lesion: Pixels | None) -> bytes:
    """Return a small JPEG of a photo, with the mucosa outlined in cyan and the lesion in yellow."""
    scale = _TILE / max(rgb.shape[:2])
    size = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    tile = resize(rgb, *size).copy()
    for mask, colour in (mucosa, (0, 255, 255)), (lesion, (255, 255, 0)):
        if mask is not None:
            inside = (resize(mask, *size) > 127).astype(np.uint8)
            edges, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(tile, edges, -1, colour)
    return encode_jpeg(tile)


def draw_sheets(entries: Sequence[SheetEntry]) -> Iterator[bytes]:
    """Yield the pages as JPEG. A flagged entry is on red."""
    lights = max(1, *(len(entry.tiles) for entry in entries))
    across = _TILES_ACROSS // lights
    width, height = lights * _TILE + _GAP, _TILE + _CAPTION + _GAP
    font = ImageFont.load_default(11)
    for start in range(0, len(entries), across * _LINES):
        page = entries[start : start + across * _LINES]
        sheet = Image.new("RGB", (across * width + _GAP, -(-len(page) // across) * height + _GAP), "#20242b")
        pen = ImageDraw.Draw(sheet)
        for place, entry in enumerate(page):
            left, top = _GAP + place % across * width, _GAP + place // across * height
            if entry.flagged:
                pen.rectangle((left - 3, top - 3, left + width - 6, top + height - 6), "#c81e1e")
            x = left
            for data in entry.tiles:  # side by side, so that a pair reads as one
                tile = Image.open(io.BytesIO(data))
                sheet.paste(tile, (x, top + _TILE - tile.height))
                x += tile.width
            pen.text((left, top + _TILE + 2), entry.caption, "white", font)
        yield encode_jpeg(np.asarray(sheet))
