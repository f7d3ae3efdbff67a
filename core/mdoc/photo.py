"""Reading a photo as upright 8-bit sRGB, decoding no more of it than the caller needs."""

import copy
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from mdoc.errors import MdocError
from mdoc.jpeg import decode_jpeg
from mdoc.language import N_, tr

Pixels: TypeAlias = NDArray[np.uint8]
PhotoSource: TypeAlias = "str | os.PathLike[str] | bytes | Pixels | Photo"

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif", ".bmp"}
)
MAX_PIXELS = 200_000_000
MAX_BYTES = 2**30
SIMULATED_MARK = "mDOC simulated photo"

Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit is below ours, which Photo checks from the header
_PNG_EXIF = re.compile(b"eXIf|Raw profile type|XML:com.adobe.xmp")
_HUGE_PIXELS = 64_000_000  # a larger photo that is no JPEG is reduced as soon as it is decoded
# What puts a photo upright, for each EXIF orientation.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_DAMAGED = N_("the file is damaged or cut short: copy it again")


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
        self._turn: Image.Transpose | None = None
        if isinstance(content, bytes):
            self._data = content
            self.size = self._read_header()
        else:
            self._decoded[1] = _as_rgb(content, name)
            self.size = content.shape[1], content.shape[0]
        if self.size[0] * self.size[1] > MAX_PIXELS:
            raise self._refusal(
                tr(
                    "{size} is over {limit} megapixels: save a smaller copy",
                    size=f"{self.size[0]}x{self.size[1]}",
                    limit=MAX_PIXELS // 10**6,
                )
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
                raise MdocError(tr("{file}: the file is over 1 GB: save a smaller copy", file=path))
            return cls(path.read_bytes(), str(path))
        except OSError as error:
            raise MdocError(tr("{file}: {cause}: check the path", file=path, cause=error.strerror)) from error

    def never_below(self, side: int) -> "Photo":
        """The same photo, never decoded with a short side below `side`, so that one decode serves all."""
        photo = copy.copy(self)  # the two share their decoded pixels
        photo._least_side = side
        return photo

    def pixels(self, min_side: float | None = None) -> Pixels:
        """The photo, read-only; with `min_side`, at the smallest JPEG scale whose short side is that long."""
        allowed = min(self.size) / max(min_side, self._least_side) if min_side else 1
        reduction = max((r for r in self._reductions if r <= allowed), default=1)
        if reduction not in self._decoded:
            with self._refusing(_DAMAGED):
                self._decoded[reduction] = np.asarray(self._upright(self._decode(reduction)))
        return self._decoded[reduction]

    def as_stored(self) -> Image.Image:
        """The upright image with its channels and bit depth unchanged, as a mask needs it."""
        with self._refusing(_DAMAGED):
            image = self._upright(self._image()) if self._data else Image.fromarray(self._decoded[1])
            image.load()
            if image.has_transparency_data and not _to_srgb(image).getbbox():  # black, on a clear layer
                alpha = image.convert("RGBA").getchannel("A")
                return alpha if alpha.getextrema()[0] == 0 else _to_srgb(image)
            return image if image.mode in ("1", "L", "I", "I;16", "F") else _to_srgb(image)

    def _refusal(self, cause: str) -> MdocError:
        return MdocError(f"{self.name}: {cause}")

    @contextmanager
    def _refusing(self, cause: str) -> Iterator[None]:
        """Turn whatever a decoder raises into an error that names the photo."""
        try:
            yield
        except MdocError:
            raise
        except MemoryError as error:
            raise self._refusal(tr("too large for the memory that is free: save a smaller copy")) from error
        except Exception as error:  # on damaged bytes, Pillow's plug-ins raise errors of every class
            raise self._refusal(tr(cause)) from error

    def _image(self) -> Image.Image:
        """The file, opened and not yet decoded."""
        formats = ["JPEG", "PNG", "TIFF", "WEBP", "BMP", "AVIF"]
        if self._data[4:8] == b"ftyp" and find_spec("pi_heif"):  # the phone has none
            from pi_heif import register_heif_opener  # slow to load

            register_heif_opener()
            formats.append("HEIF")
        image = Image.open(io.BytesIO(self._data), formats=formats)
        image.decodermaxblock = len(self._data)  # one call, with the GIL free
        return image

    def _read_header(self) -> tuple[int, int]:
        if not self._data:
            raise self._refusal(tr("the file is empty: copy it again"))
        with self._refusing(N_("not a readable photo: save it as a JPEG or a PNG")):
            image = self._image()
            # Looking for EXIF in a PNG decodes every pixel.
            may_have_exif = image.width * image.height <= MAX_PIXELS and (
                image.format != "PNG" or _PNG_EXIF.search(self._data)
            )
            exif = image.getexif() if may_have_exif else Image.Exif()
            self.simulated |= exif.get(ExifTags.Base.Software) == SIMULATED_MARK
            camera = (
                str(exif.get(tag, "")).strip("\0 ") for tag in (ExifTags.Base.Make, ExifTags.Base.Model)
            )
            self.camera = " ".join(camera).strip()
            orientation = 1 if image.format == "TIFF" else exif.get(ExifTags.Base.Orientation, 1)
            self._turn = _TURNS.get(orientation)  # Pillow turns a TIFF by itself
        self.lossy = image.format not in ("PNG", "TIFF", "BMP")
        if image.format in ("JPEG", "MPO"):
            self._reductions = (1, 2, 4, 8)
        elif image.width * image.height > _HUGE_PIXELS:
            self._reductions = (1, 4)
        return (image.height, image.width) if orientation in (5, 6, 7, 8) else image.size

    def _decode(self, reduction: int) -> Image.Image:
        """In sRGB, and not yet upright."""
        image = self._image()
        profile = image.info.get("icc_profile")
        if image.mode in ("I", "F"):
            raise self._refusal(tr("32-bit samples have no agreed range: save it with 8 or 16"))
        if image.format in ("JPEG", "MPO"):
            return _in_srgb(_flattened(decode_jpeg(self._data, image, reduction)), profile)
        image = _flattened(image)
        return _in_srgb(image.reduce(reduction) if reduction > 1 else image, profile)

    def _upright(self, image: Image.Image) -> Image.Image:
        return image if self._turn is None else image.transpose(self._turn)


def _to_srgb(image: Image.Image) -> Image.Image:
    return _in_srgb(_flattened(image), image.info.get("icc_profile"))


def _flattened(image: Image.Image) -> Image.Image:
    """As 8-bit RGB or CMYK, with nothing transparent."""
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # what is transparent is not tissue, so it goes black as under a mask
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode in ("RGB", "CMYK") else image.convert("RGB")


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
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
