"""The demo's picture: each site in both lights, and where the model looked."""

import io
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from mdoc.language.fonts import BOLD, REGULAR
from mdoc.referral import wording
from mdoc.scoring.decision import DISCLAIMER, Outcome
from mdoc.scoring.result import Result

_TILE, _GAP, _TEXT_WIDTH, _TOP, _BOTTOM = (400, 280), 12, 330, 64, 48  # pixels
_DARK, _LIGHT, _GREY = (16, 21, 29), (236, 240, 245), (150, 162, 178)
_COLOURS = {Outcome.REFER: (255, 122, 112), Outcome.NO_REFERRAL: (104, 214, 172)}
_AMBER = (255, 196, 92)


def draw_panel(rows: Sequence[tuple[str, str, Result]]) -> bytes:
    """Return the picture as a PNG. Each row is a site's name, the truth about it, and its result."""
    across, down = (side + _GAP for side in _TILE)
    panel = Image.new("RGB", (_TEXT_WIDTH + 3 * across + _GAP, _TOP + len(rows) * down + _BOTTOM), _DARK)

    def write(
        x: int, y: int, text: str, size: int, colour: tuple[int, int, int], font: Path = REGULAR
    ) -> None:
        ImageDraw.Draw(panel).text((x, y), text, colour, ImageFont.truetype(font, size), anchor="lm")

    for column, title in enumerate(("White light", "Autofluorescence, 405 nm", "Where the model looked")):
        write(_TEXT_WIDTH + column * across, _TOP - 26, title, 22, _LIGHT, BOLD)
    for row, (site, truth, result) in enumerate(rows):
        top, size = _TOP + row * down, 2 * max(_TILE)
        pictures = (result.crop("wl", size), result.crop("af", size), result.overlay(size))
        for column, picture in enumerate(pictures):
            panel.paste(ImageOps.fit(Image.fromarray(picture), _TILE), (_TEXT_WIDTH + column * across, top))
        middle, colour = top + _TILE[1] // 2, _COLOURS.get(result.outcome, _AMBER)
        write(24, middle - 40, site, 26, _LIGHT, BOLD)
        write(24, middle - 4, truth, 20, _GREY)
        write(24, middle + 40, wording.verdict(result.assessment), 22, colour, BOLD)
    write(24, panel.height - _BOTTOM // 2 - 4, f"Simulated photos. {DISCLAIMER}", 19, _GREY)
    file = io.BytesIO()
    panel.save(file, "PNG", compress_level=3)
    return file.getvalue()
