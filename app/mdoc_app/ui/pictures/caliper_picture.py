"""A photo with calipers on it."""

import math
from collections.abc import Callable

import numpy as np
from kivy.graphics import Color, InstructionGroup, Line
from kivy.input import MotionEvent
from kivy.metrics import dp

from mdoc_app.exam.calipers import Span
from mdoc_app.ui import theme
from mdoc_app.ui.pictures.picture import PictureWidget

_RING = dp(14)


class CaliperPicture(PictureWidget):
    """A touch near an end of `span` drags that end. Elsewhere it magnifies and moves the photo as usual."""

    def __init__(self, name: str, span: Span, on_move: Callable[[], object]) -> None:
        self._span, self._on_move, self._marks = span, on_move, InstructionGroup()
        super().__init__(name, zoomable=True)
        self.canvas.add(self._marks)

    def use(self, span: Span) -> None:
        self._span = span
        self._draw()

    def ends_on_screen(self) -> list[list[float]]:
        return [self.on_screen(end).tolist() for end in self._span.ends]

    def _draw(self, *_: object) -> None:
        super()._draw()
        self._marks.clear()
        ends = self.ends_on_screen()
        seen = [end for end in ends if self.collide_point(*end)]
        for colour, width in (theme.SCRIM, dp(2.2)), (theme.ON_PHOTO, dp(1)):  # to show on any tissue
            self._marks.add(Color(*colour))
            if seen == ends:
                self._marks.add(Line(points=[*ends[0], *ends[1]], width=width))
            for end in seen:
                self._marks.add(Line(circle=(*end, _RING), width=width))

    def on_touch_down(self, touch: MotionEvent) -> bool:
        distances = [math.dist(touch.pos, end) for end in self.ends_on_screen()]
        if touch.is_mouse_scrolling or min(distances) > theme.TOUCH or not self.collide_point(*touch.pos):
            return super().on_touch_down(touch)
        end = int(np.argmin(distances))
        # The end keeps its distance from the finger, which would otherwise hide it.
        touch.ud["caliper"] = end, self._span.ends[end] - self.locate(*touch.pos)
        return True

    def on_touch_move(self, touch: MotionEvent) -> bool:
        if "caliper" not in touch.ud:
            return super().on_touch_move(touch)
        end, offset = touch.ud["caliper"]
        self._span.ends[end], self._span.placed = (self.locate(*touch.pos) + offset).clip(0, 1), True
        self._draw()
        self._on_move()
        return True
