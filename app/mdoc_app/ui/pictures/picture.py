"""A photo on the screen: fitted, magnified with a pinch, a double tap or the wheel, with a scale bar."""

import math
from collections.abc import Callable

import numpy as np
from kivy.graphics import BorderImage, Color, InstructionGroup, Rectangle
from kivy.graphics.texture import Texture
from kivy.input import MotionEvent
from kivy.metrics import dp
from kivy.uix.widget import Widget
from numpy.typing import NDArray

from mdoc.language import tr
from mdoc.scoring.crop import resize
from mdoc.scoring.mask import Box
from mdoc_app.ui import textures, theme
from mdoc_app.ui.layout import Text
from mdoc_app.ui.theme import Colour

MOST_MAGNIFICATION = 6
SCALE_BARS_MM = (0.2, 0.5, 1, 2, 5, 10, 20, 50)


class PictureWidget(Widget):
    """A photo that fills the space left, or is `height` high. Unless `zoomable`, a tap calls `on_tap`."""

    def __init__(
        self,
        name: str,
        zoomable: bool = False,
        height: float | None = None,
        ground: Colour | None = None,
    ) -> None:
        super().__init__(size_hint_y=None if height else 1, height=height or 0)
        self.name, self._zoomable = name, zoomable
        self.on_tap: Callable[[tuple[float, float]], object] = lambda _: None
        self._pixels: NDArray[np.uint8] = np.zeros((4, 3, 3), np.uint8)
        self._texture: Texture | None = None
        self._shrunk = 0  # how many times smaller the texture is; 0 until it is made
        self._width_mm: float | None = None
        self._badge: Widget | None = None
        self._subject: Box | None = None
        self._pinned: tuple[Widget, NDArray[np.float64]] | None = None
        self._fingers: list[MotionEvent] = []
        self.magnification = 1.0
        self._centre = np.array([0.5, 0.5])  # the point of the photo in the middle of the view, from top left
        with self.canvas:
            Color(1, 1, 1)
            self._photo = Rectangle()
            Color(*(ground or theme.palette.background))
            self._corners = BorderImage(
                texture=textures.notches(int(theme.RADIUS)), border=[int(theme.RADIUS)] * 4
            )
        self._bar = InstructionGroup()
        self.canvas.add(self._bar)
        self._scale = Text(style=theme.LABEL, colour=theme.ON_PHOTO, fit_width=True)
        self.add_widget(self._scale)
        self.bind(pos=self._draw, size=self._draw)

    def show(self, pixels: NDArray[np.uint8], width_mm: float | None = None) -> None:
        """`width_mm` is the width of tissue that the photo spans, where a calibration tells it."""
        self._pixels, self._shrunk = pixels, 0
        self._width_mm = width_mm
        self._draw()

    def frame(self, subject: Box) -> None:
        """Zoom in to fill the widget, but keep all of `subject` in view, until the user zooms or drags."""
        self._subject = subject
        self._draw()

    def pin(self, widget: Widget, at: tuple[float, float]) -> None:
        """Keep a small widget over a point of the photo, given as `locate` gives it."""
        if widget.parent is None:
            self.add_widget(widget)
        self._pinned = widget, np.array(at)
        self._draw()

    def set_badge(self, widget: Widget) -> None:
        """Keep a small widget at the top of the photo."""
        self._badge = widget
        self.add_widget(widget)
        widget.bind(size=self._draw)

    def magnify(self, factor: float, about: tuple[float, float]) -> None:
        self._subject = None
        held = self.locate(*about)
        self.magnification = min(max(self.magnification * factor, 1), MOST_MAGNIFICATION)
        self._centre += held - self.locate(*about)
        self._draw()

    def locate(self, x: float, y: float) -> NDArray[np.float64]:
        """Return where a point of the screen lies in the photo, as fractions of its width and height."""
        return np.asarray(self._centre + np.array([x - self.center_x, self.center_y - y]) / self._extent())

    def on_screen(self, point: NDArray[np.float64]) -> NDArray[np.float64]:
        """The reverse of `locate`."""
        return np.asarray(np.array(self.center) + (point - self._centre) * self._extent() * (1, -1))

    def _zoom_to(self, subject: Box) -> None:
        corners = np.array([(subject.left, subject.top), (subject.right, subject.bottom)])
        self.magnification = 1.0
        room = np.array(self.size) / self._extent()
        self.magnification = max(1.0, min(room.max(), (room / (corners[1] - corners[0])).min()))
        self._centre = corners.mean(axis=0)

    def _extent(self) -> NDArray[np.float64]:
        """Return the size of the whole photo on the screen."""
        size = np.array(self._pixels.shape[1::-1], float)
        return np.asarray(size * max(min(np.array(self.size) / size), 1e-3) * self.magnification)

    def _draw(self, *_: object) -> None:
        if self._subject:
            self._zoom_to(self._subject)
        extent = self._extent()
        seen = np.minimum(extent, self.size)
        half = seen / extent / 2
        self._centre = self._centre.clip(half, 1 - half)
        (left, top), (right, bottom) = self._centre - half, self._centre + half
        x, y = (np.array(self.center) - seen / 2).round().tolist()
        for shape in self._photo, self._corners:
            shape.pos, shape.size = (x, y), seen.round().tolist()
        self._upload(extent[0])
        self._photo.tex_coords = left, bottom, right, bottom, right, top, left, top
        if self._badge:
            self._badge.pos = (
                round(self.center_x - self._badge.width / 2),
                round(y + seen[1] - self._badge.height - dp(10)),
            )
        if self._pinned:
            widget, at = self._pinned
            widget.center = self.on_screen(at).tolist()
        self._draw_scale(x + dp(12), y + dp(12), extent[0])

    def _upload(self, shown_width: float) -> None:
        """Make the texture, at most twice as large as it is shown: a larger one would shimmer."""
        height, width, _ = self._pixels.shape
        shrunk = 2 ** int(math.log2(max(width / max(shown_width, 32), 1)))
        if shrunk != self._shrunk:
            pixels = resize(self._pixels, width // shrunk, max(height // shrunk, 1))
            self._photo.texture = self._texture = textures.texture_of(pixels, self._texture)
            self._shrunk = shrunk
            self.canvas.ask_update()

    def _draw_scale(self, x: float, y: float, photo_width: float) -> None:
        self._bar.clear()
        if not self._width_mm:
            self._scale.text = ""
            return
        per_mm = photo_width / self._width_mm
        length_mm = min(SCALE_BARS_MM, key=lambda mm: abs(math.log(mm * per_mm / dp(64))))
        length = round(length_mm * per_mm)
        self._scale.text, self._scale.pos = tr("{length:g} mm", length=length_mm), (x + dp(8), y + dp(12))
        backing = max(length, dp(44)) + dp(16), dp(32)
        for instruction in (
            Color(*theme.SCRIM),
            BorderImage(
                texture=textures.corners(int(dp(6))), border=[int(dp(6))] * 4, pos=(x, y), size=backing
            ),
            Color(*theme.ON_PHOTO),
            Rectangle(pos=(x + dp(8), y + dp(7)), size=(length, dp(3))),
        ):
            self._bar.add(instruction)

    def on_touch_down(self, touch: MotionEvent) -> bool:
        if not self.collide_point(*touch.pos):
            return False
        if not self._zoomable:
            x, y = self.locate(*touch.pos).tolist()
            if 0 <= x <= 1 and 0 <= y <= 1 and not touch.is_mouse_scrolling:
                self.on_tap((x, y))
            return False
        if touch.is_mouse_scrolling:
            self.magnify(1.25 if touch.button == "scrolldown" else 0.8, touch.pos)
        elif touch.is_double_tap:
            self.magnify(3 if self.magnification == 1 else 0, touch.pos)
        else:
            touch.grab(self)
            self._fingers.append(touch)
        return True

    def on_touch_move(self, touch: MotionEvent) -> bool:
        if touch.grab_current is not self:
            return False
        if others := [finger for finger in self._fingers if finger is not touch]:
            pivot = others[0].pos
            self.magnify(math.dist(touch.pos, pivot) / max(math.dist(touch.ppos, pivot), 1), pivot)
        else:
            self._subject = None
            self._centre += self.locate(*touch.ppos) - self.locate(*touch.pos)
            self._draw()
        return True

    def on_touch_up(self, touch: MotionEvent) -> bool:
        if touch.grab_current is not self:
            return False
        touch.ungrab(self)
        self._fingers.remove(touch)
        return True
