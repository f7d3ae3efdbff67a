"""The shaper on the phone: the HarfBuzz inside SDL_ttf, through Kivy's text provider.

It uses the methods that Kivy's text providers implement, whose names start with an underscore, because no
public call does this job. A `CoreLabel` takes a script and a direction, but draws only into a GPU texture,
which needs a window and the UI thread. Letters are made on a worker thread. The phone's Kivy version is
pinned, and a test compares what this module draws with another shaper.
"""

import os
from functools import cache
from typing import Any

from PIL import Image

from mdoc.language.runs import Shaped, TextRun


@cache
def _label_class() -> Any:
    """Made on first use, since a computer without the app has no Kivy."""
    # Outside the app, importing Kivy would parse our command line and write into the user's home.
    os.environ.update(KIVY_NO_ARGS="1", KIVY_NO_CONFIG="1", KIVY_NO_FILELOG="1", KIVY_LOG_MODE="PYTHON")

    from kivy.core.text.text_sdl2 import LabelSDL2

    class RunLabel(LabelSDL2):
        """A text provider that draws one run into memory, where Kivy's own draws into a texture."""

        def __init__(self, run: TextRun, size: int, bold: bool) -> None:
            super().__init__(
                text=run.text,
                font_name=str(run.font.bold if bold else run.font.regular),
                font_size=size,
                font_script_name=run.script,
                font_direction="rtl" if run.right_to_left else "ltr",
                font_hinting="light",
            )
            self.mask((1, 1))  # Kivy tells SDL the script only when it draws, and would measure unshaped text

        def mask(self, size: tuple[int, int]) -> Image.Image:
            self._size = size
            self._render_begin()
            self._render_text(self.text, 0, 0)
            return Image.frombytes("RGBA", size, self._render_end().data).getchannel("A")

        def _get_font_id(self) -> str:
            """Keep one open font for each script, since an open font remembers the last that it drew."""
            script, direction = self.options["font_script_name"], self.options["font_direction"]
            return f"{super()._get_font_id()}|{script}|{direction}"

    return RunLabel


def advance(run: TextRun, size: int, bold: bool) -> float:
    return float(_label_class()(run, size, bold).get_extents(run.text)[0])


def draw(run: TextRun, size: int, bold: bool) -> Shaped:
    label = _label_class()(run, size, bold)
    width, height = label.get_extents(run.text)
    # SDL makes room above for a mark that rises past the font's ascent, so count up from the bottom.
    return Shaped(label.mask((max(1, width), max(1, height))), 0, -height - label.get_descent())
