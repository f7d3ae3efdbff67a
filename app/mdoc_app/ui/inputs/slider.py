"""A slider with its name and value."""

from collections.abc import Callable

from kivy.graphics import Color, Rectangle
from kivy.metrics import dp, sp
from kivy.uix.slider import Slider as KivySlider

from mdoc_app.ui import textures, theme
from mdoc_app.ui.layout import UNSTYLED, Text, WidgetRow


class LabelledSlider(WidgetRow):
    """A slider in steps of a half, between its name and its value. `form` is the value's format string."""

    def __init__(
        self,
        name: str,
        span: tuple[float, float],
        value: float,
        form: str,
        on_change: Callable[[float], object],
    ) -> None:
        def changed(_: object, value: float) -> None:
            shown.text = form.format(value) if value else "0"
            on_change(value)

        label, slider = (
            Text(name, theme.SMALL, theme.palette.muted, one_line=True),
            Slider(name, *span, value),
        )
        shown = Text("", theme.STRONG, align="right", one_line=True)
        for text, width in (label, sp(70)), (shown, sp(40)):
            text.size_hint_x, text.width = None, width
        slider.bind(value=changed)
        changed(slider, value)
        super().__init__(label, slider, shown, gap=dp(4))
        self._slider = slider

    def set(self, value: float) -> None:
        self._slider.value = value


class Slider(KivySlider):
    def __init__(self, name: str, low: float, high: float, value: float) -> None:
        self.name = name
        super().__init__(min=low, max=high, value=value, step=0.5, **UNSTYLED)
        self.size_hint_y, self.height, self.padding = None, theme.TOUCH, dp(12)
        self.bind(value_pos=self._draw)

    def _draw(self, *_: object) -> None:
        x, y, knob = round(self.value_pos[0]), round(self.y + self.height / 2), int(dp(11))
        self.canvas.clear()
        with self.canvas:
            for colour, end in (
                (theme.palette.line, self.x + self.width - self.padding),
                (theme.palette.accent, x),
            ):
                Color(*colour)
                Rectangle(pos=(self.x + self.padding, y - dp(2)), size=(end - self.x - self.padding, dp(4)))
            Rectangle(
                texture=textures.corners(knob), pos=(x - knob - 1, y - knob - 1), size=(2 * knob + 2,) * 2
            )
