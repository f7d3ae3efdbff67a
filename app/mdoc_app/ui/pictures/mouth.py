"""The drawing of the mouth as a control."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from kivy.clock import Clock
from kivy.graphics import Color, Rectangle
from kivy.graphics.texture import Texture
from kivy.input import MotionEvent
from kivy.metrics import dp, sp
from kivy.uix.widget import Widget

from mdoc.language import tr
from mdoc.records.terms import Side
from mdoc_app.exam.places import MouthPlace
from mdoc_app.ui import textures, theme
from mdoc_app.ui.controls import Tappable
from mdoc_app.ui.icons import Icon
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow
from mdoc_app.ui.pictures.mouth_art import HEIGHT, MIDDLE, REGIONS, WIDTH, MouthRegion, painting, region_at
from mdoc_app.ui.theme import Colour
from mdoc_app.wording import Tone

_MIDLINE = 30  # a tap this near the middle of the drawing is on neither side


class Mark(NamedTuple):
    """A badge on the drawing, which shows a site's advice or an open lesion."""

    place: MouthPlace
    tone: Tone
    icon: str = ""  # by default, the tone's own


@cache
def drawing(background: Colour) -> Texture:
    ground = tuple(round(255 * part) for part in background[:3])
    return textures.texture_of(painting(2 if dp(1) < 2 else 4, ground))


class MouthChart(Widget):
    """Each region is a labelled 48 dp target, and shows the first of `marks` that lies in it."""

    def __init__(self, on_place: Callable[[MouthPlace], object], marks: Sequence[Mark] = ()) -> None:
        super().__init__()
        self._on_place = on_place
        with self.canvas:
            Color(1, 1, 1)
            self._sheet = Rectangle(texture=drawing(theme.palette.background))
        self._pinned = [(self._target(region, marks), region.middle) for region in REGIONS]
        for side, x in (tr("Patient's\nright"), 26), (tr("Patient's\nleft"), WIDTH - 26):
            label = Text(side, theme.CAPTION, theme.palette.muted, "center", fit_width=True)
            self._pinned.append((label, (x, 18)))
        self._place_soon = Clock.create_trigger(self._place, -1)
        for widget, _ in self._pinned:
            self.add_widget(widget)
            widget.bind(size=self._place_soon)
        self.bind(pos=self._place_soon, size=self._place_soon)
        self._scale = 1.0

    def _target(self, region: MouthRegion, marks: Sequence[Mark]) -> Tappable:
        place = region.place
        # Unless the region is one of a pair, it stands for both sides.
        here = (
            mark
            for mark in marks
            if place == (mark.place if place.paired else replace(mark.place, side=place.side))
        )
        badge = None
        if mark := next(here, None):
            look = theme.palette.tones[mark.tone]
            badge = WidgetRow(
                Icon(mark.icon or look.icon, look.ink, dp(18)),
                pad=dp(3),
                fill=look.tint,
                radius=dp(11),
                fit_width=True,
            )
        label = Text(tr(region.label), theme.CAPTION, theme.ON_PHOTO, "center", fit_width=True)
        words = WidgetColumn(badge, label, gap=0)
        return Tappable(
            place.name, partial(self._on_place, place), words, size_hint=(None, None), size=(theme.TOUCH,) * 2
        )

    def _place(self, *_: object) -> None:
        self._scale = scale = min(self.width / WIDTH, self.height / HEIGHT)
        self._sheet.size = WIDTH * scale, HEIGHT * scale
        self._sheet.pos = self.center_x - MIDDLE * scale, self.center_y - HEIGHT * scale / 2
        for label in self.walk(restrict=True):
            if isinstance(label, Text):  # on a tablet they grow with the drawing
                label.font_size = sp(theme.CAPTION.size_sp if scale < dp(1.4) else theme.BODY.size_sp)
        for widget, (x, y) in self._pinned:
            left, bottom = self._sheet.pos
            widget.pos = (
                round(left + x * scale - widget.width / 2),
                round(bottom + (HEIGHT - y) * scale - widget.height / 2),
            )

    def on_touch_down(self, touch: MotionEvent) -> bool:
        if super().on_touch_down(touch):
            return True
        left, bottom = self._sheet.pos
        x, y = (touch.x - left) / self._scale, HEIGHT - (touch.y - bottom) / self._scale
        if touch.is_mouse_scrolling or not (region := region_at(x, y)):
            return False
        off_centre = abs(x - MIDDLE) > _MIDLINE
        self._on_place(
            replace(region.place, side=Side.RIGHT if x < MIDDLE else Side.LEFT)
            if off_centre
            else region.place
        )
        return True
