"""Reading a photo as upright 8-bit sRGB, decoding no more of it than the caller needs."""

import copy
import io
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from mdoc.errors import MdocError

Pixels: TypeAlias = NDArray[np.uint8]
PhotoSource: TypeAlias = "str | os.PathLike[str] | bytes | Pixels | Photo"

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif"})
MAX_PIXELS = 200_000_000
MAX_BYTES = 2**30
SIMULATED_MARK = "mDOC simulated photo"

Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit is below ours, which Photo checks from the header
_PNG_EXIF = re.compile(b"eXIf|Raw profile type|XML:com.adobe.xmp")
_UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError)


class Photo:
    """A photo whose header has been read. Its pixels are decoded on request, and kept."""

    def __init__(self, content: bytes | Pixels, name: str = "the photo", simulated: bool = False) -> None:
        self.name = name
        self.simulated = simulated
        self.camera = ""
        self.lossy = False
        self._data = b""
        self._decoded: dict[int, Pixels] = {}  # by the factor that they are reduced by
        self._reductions: tuple[int, ...] = (1,)
        self._least_side = 0
        if isinstance(content, bytes):
            self._data = content
            self.size = self._read_header()
        else:
            self._decoded[1] = _as_rgb(content, name)
            self.size = content.shape[1], content.shape[0]
        if self.size[0] * self.size[1] > MAX_PIXELS:
            raise MdocError(
                f"{name}: {self.size[0]}x{self.size[1]} is over {MAX_PIXELS // 10**6} megapixels: "
                "save a smaller copy"
            )

    @classmethod
    def open(cls, source: PhotoSource, name: str = "the photo") -> "Photo":
        """From a path, a file's bytes or an RGB array. `name` stands in errors where there is no path."""
        if isinstance(source, Photo):
            return source
        if isinstance(source, bytes | np.ndarray):
            return cls(source, name)
        if not isinstance(source, str | os.PathLike):
            raise MdocError(f"{name}: got a {type(source).__name__}: pass a path, bytes or a uint8 RGB array")
        path = Path(source)
        try:
            if path.stat().st_size > MAX_BYTES:
                raise MdocError(f"{path}: the file is over 1 GB: save a smaller copy")
            return cls(path.read_bytes(), str(path))
        except OSError as error:
            raise MdocError(f"{path}: {error.strerror}: check the path") from error

    def never_below(self, side: int) -> "Photo":
        """The same photo, for steps that ask for different sizes up to this one: one decode serves all."""
        photo = copy.copy(self)  # what either decodes, both have
        photo._least_side = side
        return photo

    def pixels(self, min_side: float | None = None) -> Pixels:
        """The photo, read-only; with `min_side`, at the smallest JPEG scale whose short side is that long."""
        allowed = min(self.size) / max(min_side, self._least_side) if min_side else 1
        reduction = max((r for r in self._reductions if r <= allowed), default=1)
        if reduction not in self._decoded:
            image = self._decode(reduction)
            if image.mode in ("I", "F"):
                raise MdocError(f"{self.name}: 32-bit samples have no agreed range: save it with 8 or 16")
            self._decoded[reduction] = np.asarray(_to_srgb(image))
        return self._decoded[reduction]

    def as_stored(self) -> Image.Image:
        """Upright, for a mask: one channel stays one, and 16 bits stay 16."""
        image = self._decode(1) if self._data else Image.fromarray(self._decoded[1])
        if image.has_transparency_data and not _to_srgb(image).getbbox():  # a black brush on a clear layer
            alpha = image.convert("RGBA").getchannel("A")
            return alpha if alpha.getextrema()[0] == 0 else _to_srgb(image)
        return image if image.mode in ("1", "L", "I", "I;16", "F") else _to_srgb(image)

    def _image(self) -> Image.Image:
        if self._data[4:8] == b"ftyp":
            from pi_heif import register_heif_opener  # slow to load, and not on the phone

            register_heif_opener()
            return Image.open(io.BytesIO(self._data), formats=["HEIF"])
        return Image.open(io.BytesIO(self._data), formats=["JPEG", "PNG", "TIFF", "WEBP"])

    def _read_header(self) -> tuple[int, int]:
        if not self._data:
            raise MdocError(f"{self.name}: the file is empty: copy it again")
        try:
            image = self._image()
            # Looking for EXIF in a PNG decodes every pixel.
            look = image.width * image.height <= MAX_PIXELS and (
                image.format != "PNG" or _PNG_EXIF.search(self._data)
            )
            exif = image.getexif() if look else Image.Exif()
        except (*_UNREADABLE, ImportError) as error:
            raise MdocError(
                f"{self.name}: not a readable JPEG, PNG, TIFF, WebP or HEIC image: save it as one of those"
            ) from error
        self.lossy = image.format not in ("PNG", "TIFF")
        if image.format in ("JPEG", "MPO"):
            self._reductions = (1, 2, 4, 8)
        self.simulated |= exif.get(ExifTags.Base.Software) == SIMULATED_MARK
        camera = (str(exif.get(tag, "")).strip("\0 ") for tag in (ExifTags.Base.Make, ExifTags.Base.Model))
        self.camera = " ".join(camera).strip()
        # Pillow gives a TIFF's size already turned.
        turned = exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8) and image.format != "TIFF"
        return (image.height, image.width) if turned else image.size

    def _decode(self, reduction: int) -> Image.Image:
        image = self._image()
        image.draft(None, (image.width // reduction, image.height // reduction))
        image.decodermaxblock = len(self._data)  # type: ignore[attr-defined]  # one call, with the GIL free
        try:
            if self._reductions[1:] and _ends_in_filler(image):
                raise EOFError
            ImageOps.exif_transpose(image, in_place=True)
        except _UNREADABLE as error:
            raise MdocError(f"{self.name}: the file is damaged or cut short: copy it again") from error
        return image


def _ends_in_filler(jpeg: Image.Image) -> bool:
    """Where a JPEG's data stops short of an end marker, libjpeg paints the rest mid-grey without an error."""
    first, last = (np.asarray(jpeg.crop((0, row, jpeg.width, row + 1))) for row in (0, jpeg.height - 1))
    return bool((last == 128).all() and np.ptp(first))


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # what is transparent is not tissue, so it goes black as under a mask
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    if profile and (transform := _colour_transform(profile, image.mode)):
        return transform.point(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=8)
def _colour_transform(profile: bytes, mode: str) -> Image.ImagePointHandler | None:
    """To sRGB; None where the profile is sRGB already or cannot apply, as in an image viewer."""
    try:
        from PIL import ImageCms

        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB"):
            return None
        return ImageCms.ImageCmsTransform(
            source, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")), mode, "RGB"
        )
    except (ImportError, OSError, ValueError):  # the phone's Pillow has no colour engine
        return None


def _as_rgb(array: Pixels, name: str) -> Pixels:
    if (
        array.dtype != np.uint8
        or array.size == 0
        or array.shape[2:] not in ((), (3,), (4,))
        or array.ndim < 2
    ):
        raise MdocError(f"{name}: got a {array.dtype} array of shape {array.shape}: pass uint8 RGB pixels")
    if array.shape[2:] == (3,):
        return np.ascontiguousarray(array)
    return np.asarray(_to_srgb(Image.fromarray(array)))


def encode_jpeg(rgb: Pixels, simulated: bool = False, quality: int = 90) -> bytes:
    """A JPEG with no metadata but the simulated mark."""
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = SIMULATED_MARK
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=quality, exif=exif if simulated else b"")
    return file.getvalue()
