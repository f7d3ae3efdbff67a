"""Colours, type and measures. The theme is dark because fluorescence is photographed in a dark room."""

from dataclasses import dataclass

from kivy.metrics import dp

from mdoc_app.wording import Tone

Colour = tuple[float, float, float, float]


def colour(rgb: int, alpha: float = 1) -> Colour:
    return (rgb >> 16) / 255, (rgb >> 8 & 255) / 255, (rgb & 255) / 255, alpha


BACKGROUND = colour(0x0C0F15)
SURFACE = colour(0x171C26)
RAISED = colour(0x242B39)
LINE = colour(0x3A4356)
INK = colour(0xEEF1F6)
MUTED = colour(0xA0AABB)
ACCENT = colour(0xB3A4FF)
ACCENT_WASH = colour(0x2A2650)
SCRIM = colour(0x05070A, 0.78)
CLEAR = colour(0x000000, 0)

TOUCH = dp(48)  # the least side of anything that can be tapped
MARGIN = dp(16)
GAP = dp(8)
WIDE_GAP = dp(12)  # between the parts of a page, and after an icon
RADIUS = dp(14)
WIDEST = dp(640)  # of a page's column, on a tablet
WIDEST_PHOTO = dp(760)


@dataclass(frozen=True)
class Type:
    size_sp: int
    bold: bool = False
    font: str = "Roboto"


DISPLAY = Type(26, bold=True)
TITLE = Type(19, bold=True)
STRONG = Type(16, bold=True)
BODY = Type(15)
OPTION = Type(14)
LABEL = Type(13, bold=True)
SMALL = Type(13)
CODE = Type(22, font="data/fonts/RobotoMono-Regular.ttf")
CAPTION = Type(11, bold=True)
FINE = Type(12)


@dataclass(frozen=True)
class Look:
    """A tone has a shape as well as a colour, so that colour never carries a meaning alone."""

    ink: Colour
    wash: Colour
    icon: str


LOOKS = {
    Tone.DANGER: Look(colour(0xFF9A8F), colour(0x3A1C1F), "alert"),
    Tone.CAUTION: Look(colour(0xFFCB70), colour(0x332814), "warning"),
    Tone.GOOD: Look(colour(0x74DCC0), colour(0x12302C), "done"),
    Tone.NEUTRAL: Look(colour(0xB9C6DD), colour(0x1D2533), "info"),
}
