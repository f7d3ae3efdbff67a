"""A small, square picture of a photo, for a list."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from kivy.metrics import dp

from mdoc.errors import MdocError
from mdoc.photo import Photo
from mdoc.scoring.crop import resize
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.pictures.picture import PictureWidget
from mdoc_app.ui.theme import Colour

_PIXELS = 256
_decoder = ThreadPoolExecutor(1, thread_name_prefix="thumbnails")  # so that no tap waits behind them


def thumbnail(
    shell: Shell, name: str, read: Callable[[], bytes], side: float = dp(68), ground: Colour | None = None
) -> PictureWidget:
    """Return the widget at once. The photo appears when it has been read, and never if it cannot be."""
    picture = PictureWidget(name, height=side, ground=ground or theme.palette.surface)
    picture.size_hint_x, picture.width = None, side
    show = shell.from_any_thread(picture.show)

    def decode() -> None:
        with suppress(MdocError, OSError):
            pixels = Photo.open(read()).pixels(_PIXELS)
            short = min(pixels.shape[:2])
            top, left = ((length - short) // 2 for length in pixels.shape[:2])
            show(resize(pixels[top : top + short, left : left + short], _PIXELS, _PIXELS))

    _decoder.submit(decode)
    return picture
