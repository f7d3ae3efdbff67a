"""Doing at the start what would otherwise make the first use of a page stutter."""

import numpy as np
from kivy.clock import Clock
from kivy.core.window import Window

from mdoc_app.ui import theme
from mdoc_app.ui.fields import Field
from mdoc_app.ui.layout import WidgetColumn, scrolling
from mdoc_app.ui.mouth import drawing
from mdoc_app.ui.picture import PictureWidget


def warm_up() -> None:
    """Draw a field and a photo, unseen. Kivy then has their styles, and the graphics driver its shaders."""
    for palette in theme.LIGHT, theme.DARK:
        drawing(palette.background)
    field, picture = Field("mDOC", "mDOC"), PictureWidget("", height=theme.TOUCH)
    picture.show(np.zeros((48, 36, 3), np.uint8), width_mm=10)
    for sample in scrolling(WidgetColumn(field, picture)), PictureWidget(""):
        Window.add_widget(sample)
        Clock.tick_draw()
        Window.dispatch("on_draw")
        Window.remove_widget(sample)
    field.detach_entry()
