"""Fields to type in, which show a wrong entry where it was made."""

from kivy.clock import Clock
from kivy.metrics import dp, sp
from kivy.uix.textinput import TextInput
from kivy.uix.widget import Widget

from mdoc_app.ui import theme
from mdoc_app.ui.controls import Callback
from mdoc_app.ui.icons import Icon
from mdoc_app.ui.layout import Backdrop, Text, WidgetColumn, WidgetRow, scroll_view_of
from mdoc_app.wording import Tone, sentence

_LAYOUT_S = 0.05  # time for the layout to place a new message


class Field(WidgetColumn):
    """A line to type in, under its label. With an icon, the label is its hint instead.

    The shell shows a `BadField` error at the field whose `key` it names.
    """

    def __init__(
        self,
        label: str,
        text: str = "",
        hint: str = "",
        icon: str = "",
        secret: bool = False,
        numeric: bool = False,
        on_enter: Callback = lambda: None,
        key: str = "",
        lines: int = 1,
    ) -> None:
        self.key = key
        self.error_holder: WidgetColumn = self
        self._error: Text | None = None
        self.entry = TextInput(
            text=text,
            hint_text=label if icon else hint,
            password=secret,
            password_mask="•",
            # This asks Android's keyboard not to suggest or learn words. Some keyboards ignore it.
            input_type="number" if numeric else "null" if secret else "text",
            keyboard_suggestions=False,
            multiline=lines > 1,
            write_tab=False,
            font_size=sp(16),
            size_hint_y=None,
            background_color=theme.CLEAR,
            foreground_color=theme.palette.ink,
            hint_text_color=theme.palette.muted,
            cursor_color=theme.palette.accent,
            selection_color=(*theme.palette.accent[:3], 0.35),
        )
        self.entry.name = label

        self._lines, self._on_enter = lines, on_enter
        self._fit_lines()
        sign = Icon(icon, theme.palette.muted, dp(20)) if icon else None
        box = WidgetRow(sign, self.entry, pad=(dp(14), 0), fill=theme.palette.surface)
        self._edge = Backdrop(box, theme.palette.line, stroke=dp(1))
        super().__init__(None if icon else Text(label, theme.LABEL, theme.palette.muted), box, gap=dp(5))
        self.entry.bind(
            focus=self._draw_edge,
            text=self.clear_error,
            line_height=self._fit_lines,
            on_text_validate=self._entered,
        )

    @property
    def text(self) -> str:
        return str(self.entry.text if self.entry.password else self.entry.text.strip())

    def show_error(self, error: Exception) -> None:
        """Say under the field what is wrong with it, until its text is changed."""
        self.clear_error()
        self._error = Text(sentence(error), theme.LABEL, theme.palette.tones[Tone.DANGER].ink)
        self.error_holder.add_widget(self._error)
        self._draw_edge()
        Clock.schedule_once(lambda _: scroll_to(self.error_holder), _LAYOUT_S)

    def detach_entry(self) -> None:
        """Call this when the page goes. Kivy keeps its latest text input, which would keep the page alive."""
        if self.entry.parent:
            self.entry.parent.remove_widget(self.entry)

    def _entered(self, _: TextInput) -> None:
        self._on_enter()

    def _fit_lines(self, *_: object) -> None:
        """A line's height depends on its script."""
        self.entry.padding = 0, (dp(52) - self.entry.line_height) / 2
        self.entry.height = dp(52) + (self._lines - 1) * self.entry.line_height

    def clear_error(self, *_: object) -> None:
        if self._error:
            self.error_holder.remove_widget(self._error)
            self._error = None
            self._draw_edge()

    def _draw_edge(self, *_: object) -> None:
        plain = theme.palette.accent if self.entry.focus else theme.palette.line
        self._edge.colour.rgba = self._error.color if self._error else plain


def side_by_side(*fields: Field) -> WidgetColumn:
    """Return fields in one row. Their errors are shown below it, across its whole width."""
    holder = WidgetColumn(WidgetRow(*fields), gap=dp(4))
    for field in fields:
        field.error_holder, field.pos_hint = holder, {"y": 0}
    return holder


def scroll_to(widget: Widget) -> None:
    """Bring a widget into view, if it is in something that scrolls."""
    view = scroll_view_of(widget)
    if view and view.viewport_size[1] > view.height:
        view.scroll_to(widget, animate=False)
