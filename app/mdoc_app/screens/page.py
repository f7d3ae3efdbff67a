"""The frame of every screen: a heading, a body that scrolls, and the main action under the thumb."""

from kivy.metrics import dp
from kivy.uix.widget import Widget

from mdoc.language import tr
from mdoc_app.screens.blank_page import BlankPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Callback, IconButton
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow, scrolling


class FramedPage(BlankPage):
    """With `scroll` off, the body fills the screen, and a child with `size_hint_y` takes the spare height."""

    widest = theme.WIDEST

    def __init__(
        self,
        shell: Shell,
        title: str = "",
        subtitle: str = "",
        back: Callback | None = None,
        tools: tuple[IconButton, ...] = (),
        scroll: bool = True,
    ) -> None:
        super().__init__()
        self.shell, self.back = shell, back
        self._indent = dp(12) if back else 0  # of the back button, whose icon lines up with the body
        shell.use_palette_of(self)
        for tool in tools:  # they were built with the previous page's palette
            tool.icon.tint(theme.palette.ink)
        words = WidgetColumn(
            Text(title, theme.TITLE, one_line=True),
            Text(subtitle, theme.SMALL, theme.palette.muted, one_line=True) if subtitle else None,
            gap=0,
        )
        if back:
            self.exits.append(IconButton(tr("Back"), shell.go_back, "back"))
        self.header = WidgetRow(*self.exits, words, *tools, gap=dp(2), min_size=dp(60))
        self.body = WidgetColumn(gap=theme.WIDE_GAP, size_hint=(1, None if scroll else 1))
        self.add_widget(self.header if title else Widget(size_hint_y=0.14))
        self.add_widget(scrolling(self.body) if scroll else self.body)
        self.add_widget(self.footer)
        self.bind(width=self._centre)

    def _centre(self, *_: object) -> None:
        side = max(theme.MARGIN, (self.width - self.widest) // 2)
        self.header.padding = side - self._indent, 0, side - dp(10), 0
        self.body.padding = side, dp(4)
        self.footer.padding = side, dp(8), side, dp(12)
