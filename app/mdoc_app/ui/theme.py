"""Colours, type and measures. A widget takes its colours from `palette` when it is built."""

from collections.abc import Mapping
from dataclasses import dataclass

from kivy.metrics import dp

from mdoc_app.wording import Tone

Colour = tuple[float, float, float, float]


def colour(rgb: int, alpha: float = 1) -> Colour:
    return (rgb >> 16) / 255, (rgb >> 8 & 255) / 255, (rgb & 255) / 255, alpha


CLEAR = colour(0x000000, 0)
ON_PHOTO = colour(0xFFFFFF)  # for words and marks over a photo or a drawing, in either theme
SCRIM = colour(0x05070A, 0.72)

TOUCH = dp(48)  # the least side of anything that can be tapped
MARGIN = dp(16)
GAP = dp(8)
WIDE_GAP = dp(12)  # between the parts of a page, and after an icon
RADIUS = dp(14)
WIDEST = dp(640)  # of a page's column, on a tablet
WIDEST_PHOTO = dp(760)


@dataclass(frozen=True)
class TextStyle:
    size_sp: int
    bold: bool = False
    font: str = "Roboto"


DISPLAY = TextStyle(26, bold=True)
TITLE = TextStyle(19, bold=True)
STRONG = TextStyle(16, bold=True)
BODY = TextStyle(15)
OPTION = TextStyle(14)
LABEL = TextStyle(13, bold=True)
SMALL = TextStyle(13)
CODE = TextStyle(22, font="data/fonts/RobotoMono-Regular.ttf")
CAPTION = TextStyle(11, bold=True)
FINE = TextStyle(12)


@dataclass(frozen=True)
class ToneStyle:
    """A tone has a shape as well as a colour, so that colour never carries a meaning alone."""

    ink: Colour  # of its text and icon
    tint: Colour  # of the panel behind them
    icon: str


@dataclass(frozen=True)
class Palette:
    background: Colour
    surface: Colour  # of a card
    raised: Colour  # of a plain button
    line: Colour
    ink: Colour  # of text
    muted: Colour  # of less important text
    accent: Colour
    accent_tint: Colour
    tones: Mapping[Tone, ToneStyle]


DARK = Palette(
    background=colour(0x0C0F15),
    surface=colour(0x171C26),
    raised=colour(0x242B39),
    line=colour(0x3A4356),
    ink=colour(0xEEF1F6),
    muted=colour(0xA0AABB),
    accent=colour(0xB3A4FF),
    accent_tint=colour(0x2A2650),
    tones={
        Tone.DANGER: ToneStyle(colour(0xFF9A8F), colour(0x3A1C1F), "alert"),
        Tone.CAUTION: ToneStyle(colour(0xFFCB70), colour(0x332814), "warning"),
        Tone.GOOD: ToneStyle(colour(0x74DCC0), colour(0x12302C), "done"),
        Tone.NEUTRAL: ToneStyle(colour(0xB9C6DD), colour(0x1D2533), "info"),
    },
)
# For daylight: all its words have a contrast of at least 7 to 1, which is WCAG's level AAA.
LIGHT = Palette(
    background=colour(0xFFFFFF),
    surface=colour(0xF1F2F7),
    raised=colour(0xE2E4EE),
    line=colour(0x8C93A5),
    ink=colour(0x11141C),
    muted=colour(0x3F4655),
    accent=colour(0x43269F),
    accent_tint=colour(0xE6E0FF),
    tones={
        Tone.DANGER: ToneStyle(colour(0x8E1010), colour(0xFFE1DD), "alert"),
        Tone.CAUTION: ToneStyle(colour(0x663D00), colour(0xFFEDC4), "warning"),
        Tone.GOOD: ToneStyle(colour(0x04503C), colour(0xD5F4E7), "done"),
        Tone.NEUTRAL: ToneStyle(colour(0x2C3C58), colour(0xE4EBF7), "info"),
    },
)

palette = LIGHT


def use(chosen: Palette) -> None:
    global palette
    palette = chosen
