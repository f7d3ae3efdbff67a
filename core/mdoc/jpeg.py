"""Decoding a JPEG, and noticing damage inside it.

libjpeg fills in a damaged part and only warns. Pillow drops that warning, so simplejpeg decodes where it can.
"""

import re
from importlib.util import find_spec

import numpy as np
from PIL import Image

_BLANK_SECTOR = bytes(512)  # what a failing memory card returns
_END = b"\xff\xd9"
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
_FEW_BYTES = 16  # many cameras leave this much before a marker


def decode_jpeg(data: bytes, opened: Image.Image, reduction: int) -> Image.Image:
    """The picture as stored, 1, 2, 4 or 8 times smaller. Damage raises ValueError.

    `opened` is `data` as Pillow has just opened it.
    """
    start = opened.fp.tell()  # type: ignore[attr-defined]
    width, height = opened.width // reduction, opened.height // reduction
    if opened.mode != "CMYK" and find_spec("simplejpeg"):  # the phone has none
        import simplejpeg

        try:
            return Image.fromarray(simplejpeg.decode_jpeg(data, min_width=width, min_height=height))
        except ValueError as warning:
            if _is_damage(str(warning), _compressed(data, start), "progressive" in opened.info):
                raise
    # libjpeg reports only its first warning, so a harmless one may have hidden damage behind it.
    opened.draft(None, (width, height))
    if _BLANK_SECTOR in _compressed(data, start).rstrip(b"\0") or _ends_in_filler(opened):
        raise ValueError("a part of the picture is missing")
    return opened


def _compressed(data: bytes, start: int) -> bytes:
    """The picture's own data, without the header or the video that a phone may append."""
    return data[start:].partition(_END)[0]


def _is_damage(warning: str, compressed: bytes, progressive: bool) -> bool:
    """Whether libjpeg's warning is of damage, and not of an oddity that real cameras write."""
    if left_over := _LEFT_OVER.search(warning):
        count, marker = int(left_over[1]), left_over[2]
        in_header = not progressive and not "d0" <= marker <= "d9"
        padding = marker == "d9" and len(set(compressed[-count:][_FEW_BYTES:])) == 1
        return not (count <= _FEW_BYTES or in_header or padding)
    return warning.startswith("Corrupt JPEG data") and "ICC" not in warning


def _ends_in_filler(jpeg: Image.Image) -> bool:
    """Where the data stops short of its end marker, libjpeg paints the rest mid-grey."""
    first, last = (np.asarray(jpeg.crop((0, row, jpeg.width, row + 1))) for row in (0, jpeg.height - 1))
    return bool((last == 128).all() and np.ptp(first))
