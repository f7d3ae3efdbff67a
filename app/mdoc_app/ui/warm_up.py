"""Doing at the start what would otherwise make the first use of a page stutter."""

import numpy as np
from kivy.clock import Clock
from kivy.core.window import Window
from kivy.graphics import Rectangle
from kivy.uix.widget import Widget

from mdoc.language import available
from mdoc_app.ui import theme
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.inputs.slider import Slider
from mdoc_app.ui.layout import Text, WidgetColumn, scrolling
from mdoc_app.ui.pictures.mouth import drawing
from mdoc_app.ui.pictures.picture import PictureWidget


def warm_up() -> None:
    """Draw some samples unseen, so that Kivy's styles, the fonts and the graphics shaders are loaded."""
    field, picture = Field("mDOC", "mDOC"), PictureWidget("", height=theme.TOUCH)
    languages = Text(" ".join(available().values()))
    picture.show(np.zeros((48, 36, 3), np.uint8), width_mm=10)
    for sample in scrolling(WidgetColumn(field, picture, languages, Slider("", 0, 1, 0))), PictureWidget(""):
        _draw_unseen(sample)
    field.detach_entry()
    for palette in theme.DARK, theme.LIGHT:
        sample = Widget()
        sample.canvas.add(Rectangle(texture=drawing(palette.background)))
        _draw_unseen(sample)


def _draw_unseen(sample: Widget) -> None:
    Window.add_widget(sample)
    Clock.tick_draw()
    Window.dispatch("on_draw")
    Window.remove_widget(sample)
