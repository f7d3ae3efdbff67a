"""A pad to sign on with a finger."""

from collections.abc import Callable

from kivy.graphics import Color, InstructionGroup, SmoothLine
from kivy.input import MotionEvent
from kivy.metrics import dp
from kivy.uix.widget import Widget

from mdoc.records.schema import MAX_POINTS, Strokes
from mdoc_app.ui import theme
from mdoc_app.ui.layout import Backdrop

_PAPER, _INK = theme.colour(0xFFFFFF), theme.colour(0x18212F)
_ACROSS, _DOWN = 1000, 400  # the pad's size in the units of `Strokes`


class SignaturePad(Widget):
    """Keep it out of anything that scrolls, which would take the strokes for scrolling."""

    def __init__(self, strokes: Strokes = (), on_change: Callable[[], object] = lambda: None) -> None:
        super().__init__(size_hint_y=None)
        Backdrop(self, _PAPER)
        Backdrop(self, theme.palette.muted, stroke=dp(1))
        self._on_change = on_change
        self._strokes = [list(stroke) for stroke in strokes]
        self._ink = InstructionGroup()
        self.canvas.add(self._ink)
        self.bind(pos=self._draw, size=self._draw)

    @property
    def strokes(self) -> Strokes:
        return tuple(map(tuple, self._strokes))

    def clear(self) -> None:
        self._strokes = []
        self._draw()
        self._on_change()

    def on_width(self, _: Widget, width: float) -> None:
        self.height = round(width * _DOWN / _ACROSS)

    def on_touch_down(self, touch: MotionEvent) -> bool:
        if not self.collide_point(*touch.pos) or touch.is_mouse_scrolling:
            return False
        touch.grab(self)
        touch.ud["stroke"] = []
        self._strokes.append(touch.ud["stroke"])
        self._follow(touch)
        self._on_change()
        return True

    def on_touch_move(self, touch: MotionEvent) -> bool:
        if touch.grab_current is not self:
            return False
        self._follow(touch)
        return True

    def _follow(self, touch: MotionEvent) -> None:
        """Add the finger's place to its stroke. A finger that slips off the pad stays at its edge."""
        if sum(map(len, self._strokes)) < MAX_POINTS:
            x, y = (round(each * _ACROSS / self.width) for each in (touch.x - self.x, self.top - touch.y))
            touch.ud["stroke"].append((min(max(x, 0), _ACROSS), min(max(y, 0), _DOWN)))
            self._draw()

    def _draw(self, *_: object) -> None:
        self._ink.clear()
        self._ink.add(Color(*_INK))
        scale = self.width / _ACROSS
        for stroke in filter(None, self._strokes):
            points = [(self.x + x * scale, self.top - y * scale) for x, y in stroke]
            start = points[0][0] - 1, points[0][1]  # so that a tap leaves a dot
            self._ink.add(SmoothLine(points=[start, *points], width=dp(1.3)))
