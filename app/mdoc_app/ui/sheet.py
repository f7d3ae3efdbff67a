"""A panel that rises over the page."""

from kivy.input import MotionEvent
from kivy.metrics import dp
from kivy.uix.floatlayout import FloatLayout
from kivy.uix.widget import Widget

from mdoc.language import tr
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Callback, IconButton
from mdoc_app.ui.layout import Backdrop, Text, WidgetColumn, WidgetRow, scrolling


class Sheet(FloatLayout):
    """A panel at the bottom of the screen. A tap beside it calls `dismiss`."""

    def __init__(self, title: str, *children: Widget | None, dismiss: Callback | None = None) -> None:
        super().__init__()
        self.dismiss = dismiss
        close = IconButton(tr("Close"), dismiss, "close") if dismiss else None
        top = WidgetRow(Text(title, theme.TITLE), close, min_size=theme.TOUCH)
        pad = theme.MARGIN, dp(8), theme.MARGIN, theme.MARGIN
        self._content = WidgetColumn(top, *children, gap=dp(10), pad=pad)
        self._panel = scrolling(self._content, size_hint=(None, None), pos_hint={"center_x": 0.5}, y=dp(8))
        Backdrop(self, theme.SCRIM, radius=0)
        Backdrop(self._panel, theme.palette.background, dp(22))
        Backdrop(self._panel, theme.palette.line, dp(22), dp(1))
        self.add_widget(self._panel)
        self.bind(size=self._fit)
        self._content.bind(height=self._fit)

    def _fit(self, *_: object) -> None:
        self._panel.width = min(self.width - dp(16), theme.WIDEST)
        self._panel.height = min(self._content.height, self.height - dp(88))

    def on_touch_down(self, touch: MotionEvent) -> bool:
        if self._panel.collide_point(*touch.pos):
            super().on_touch_down(touch)
        elif self.dismiss and not touch.is_mouse_scrolling:
            self.dismiss()
        return True
