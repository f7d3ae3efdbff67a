"""The frame of every screen: a heading, a body that scrolls, and the main action under the thumb."""

from kivy.effects.scroll import ScrollEffect
from kivy.graphics import Color, Rectangle
from kivy.input import MotionEvent
from kivy.metrics import dp
from kivy.uix.boxlayout import BoxLayout
from kivy.uix.floatlayout import FloatLayout
from kivy.uix.scrollview import ScrollView
from kivy.uix.widget import Widget

from mdoc_app.ui import theme
from mdoc_app.ui.controls import Action, IconButton
from mdoc_app.ui.layout import Backdrop, Column, Row, Text


def side_margin(width: float, widest: float = theme.WIDEST) -> float:
    return float(max(theme.MARGIN, (width - widest) // 2))


def _scrolling(content: Widget) -> ScrollView:
    view = ScrollView(
        do_scroll_x=False, effect_cls=ScrollEffect, bar_width=dp(3), scroll_wheel_distance=dp(60)
    )
    view.bar_color, view.bar_inactive_color = theme.MUTED, theme.LINE
    view.add_widget(content)
    return view


class Page(BoxLayout):
    """With `scroll` off, the body fills the screen, and a child with `size_hint_y` takes up the slack."""

    widest = theme.WIDEST
    uses_camera = False  # the camera, and so its torch, goes off at the first page that does not

    def __init__(
        self,
        title: str = "",
        subtitle: str = "",
        back: Action | None = None,
        tools: tuple[Widget, ...] = (),
        scroll: bool = True,
    ) -> None:
        super().__init__(orientation="vertical")
        self.back = back
        words = Column(
            Text(title, theme.TITLE, one_line=True),
            Text(subtitle, theme.SMALL, theme.MUTED, one_line=True) if subtitle else None,
            gap=0,
        )
        self.header = Row(back and IconButton("Back", back, "back"), words, *tools, gap=dp(2), least=dp(60))
        self.body = Column() if scroll else Column(size_hint=(1, 1))
        self.footer = Column(gap=dp(8))
        self.add_widget(self.header if title else Widget(size_hint_y=0.14))
        self.add_widget(_scrolling(self.body) if scroll else self.body)
        self.add_widget(self.footer)
        self.bind(width=self._centre)

    def _centre(self, *_: object) -> None:
        side = side_margin(self.width, self.widest)
        self.header.padding = side - dp(12) * bool(self.back), 0, side - dp(10), 0
        self.body.padding = side, dp(4)
        self.footer.padding = side, dp(8), side, dp(12)

    def on_enter(self) -> None:
        """The page has come into view."""

    def on_leave(self) -> None:
        """The page has gone out of view."""

    def on_return(self) -> None:
        """The app has come back from the background."""

    def refresh(self) -> None:
        """Sync has changed the store."""

    def on_shutter_key(self) -> None:
        """A volume key or the space bar was pressed."""


class Sheet(FloatLayout):
    """A panel that rises over the page, within reach of the thumb. A tap beside it calls `dismiss`."""

    def __init__(self, title: str, *children: Widget | None, dismiss: Action | None) -> None:
        super().__init__()
        self.dismiss = dismiss
        with self.canvas.before:
            Color(*theme.SCRIM)
            self._scrim = Rectangle()
        top = Row(
            Text(title, theme.TITLE), dismiss and IconButton("Close", dismiss, "close"), least=theme.TOUCH
        )
        self._content = Column(
            top, *children, gap=dp(10), pad=(theme.MARGIN, dp(8), theme.MARGIN, theme.MARGIN)
        )
        self._panel = BoxLayout(size_hint=(None, None))
        Backdrop(self._panel, theme.BACKGROUND, dp(22))
        Backdrop(self._panel, theme.LINE, dp(22), dp(1))
        self._panel.add_widget(_scrolling(self._content))
        self.add_widget(self._panel)
        self.bind(size=self._place, pos=self._place)
        self._content.bind(height=self._place)

    def _place(self, *_: object) -> None:
        self._scrim.pos, self._scrim.size = self.pos, self.size
        width = min(self.width - dp(16), theme.WIDEST)
        self._panel.size = width, min(self._content.height, self.height - dp(88))
        self._panel.pos = self.x + (self.width - width) // 2, self.y + dp(8)

    def on_touch_down(self, touch: MotionEvent) -> bool:
        if self._panel.collide_point(*touch.pos):
            super().on_touch_down(touch)
        elif self.dismiss and not touch.is_mouse_scrolling:
            self.dismiss()
        return True
