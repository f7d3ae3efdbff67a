"""Buttons and the lines of lists. None is smaller than 48 dp."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

from kivy.input import MotionEvent
from kivy.metrics import dp
from kivy.uix.behaviors import ButtonBehavior
from kivy.uix.widget import Widget

from mdoc.language import tr
from mdoc_app.ui import theme
from mdoc_app.ui.icons import Icon
from mdoc_app.ui.layout import Backdrop, Text, WidgetColumn, WidgetRow, muted_text, scroll_view_of, stretch
from mdoc_app.ui.theme import Colour
from mdoc_app.wording import Tone

Callback = Callable[[], object]
T = TypeVar("T")
_MORE = 8  # items that "Show more" adds


class Tappable(ButtonBehavior, WidgetRow):
    """A row that calls `action` when it is tapped. `name` identifies it in words."""

    def __init__(self, name: str, action: Callback, *children: Widget | None, **options: Any) -> None:
        super().__init__(**{"min_size": theme.TOUCH} | options)
        self.name, self._action = name, action
        self.show(*children)

    def on_state(self, *_: object) -> None:
        self.opacity = 0.4 if self.disabled else 0.7 if self.state == "down" else 1

    on_disabled = on_state

    def on_press(self) -> None:
        """Act at once on a finished tap that a scrolling view passes on.

        Kivy would wait 0.2 s more, and would lose the tap if the list were refreshed meanwhile.
        """
        touch = self.last_touch
        if touch.time_end > 0 and scroll_view_of(self):
            touch.ungrab(self)
            del touch.ud[self]
            self.state = "normal"
            self.dispatch("on_release")

    def on_touch_up(self, touch: MotionEvent) -> Any:
        handled = super().on_touch_up(touch)
        if touch.grab_current is self:
            touch.ud.pop(self, None)  # Kivy keeps the last touch, which would keep this page from being freed
        return handled

    def on_release(self) -> None:
        self._action()


class Button(Tappable):
    def __init__(
        self,
        text: str,
        action: Callback,
        icon: str = "",
        kind: Literal["main", "plain", "quiet", "danger"] = "plain",
    ) -> None:
        fill, ink = {
            "main": (theme.palette.accent, theme.palette.background),
            "plain": (theme.palette.raised, theme.palette.ink),
            "quiet": (None, theme.palette.accent),
            "danger": (theme.palette.tones[Tone.DANGER].tint, theme.palette.tones[Tone.DANGER].ink),
        }[kind]
        self._label = Text(text, theme.STRONG, ink, "center", fit_width=bool(icon))
        super().__init__(text, action, gap=0, pad=(dp(6), dp(4)), fill=fill, min_size=dp(52))
        if icon:
            self.show(stretch(), WidgetRow(Icon(icon, ink, dp(20)), self._label, fit_width=True), stretch())
            self.bind(width=lambda _, width: self._label.wrap_at(width - dp(40)))
        else:
            self.show(self._label)

    def set_text(self, text: str) -> None:
        self.name = self._label.text = text


class IconButton(Tappable):
    def __init__(self, name: str, action: Callback, icon: str, fill: Colour | None = None) -> None:
        self.icon = Icon(icon, side=dp(24))
        super().__init__(name, action, self.icon, pad=dp(12), fill=fill, radius=dp(23), fit_width=True)


class Tool(Tappable):
    """A button with an icon over a word, for a row of several."""

    def __init__(self, text: str, action: Callback, icon: str) -> None:
        self._icon, self._picture = icon, Icon(icon)
        self._label = Text(text, theme.FINE, theme.palette.muted, "center")
        super().__init__(text, action, WidgetColumn(self._picture, self._label, gap=dp(4)), min_size=dp(56))

    def mark(self, on: bool) -> None:
        """Show whether a tool that works as a switch is on."""
        self._picture.show(self._icon, theme.palette.accent if on else theme.palette.ink)
        self._label.text = tr("{tool} on", tool=self.name) if on else self.name
        self._label.color = theme.palette.accent if on else theme.palette.muted


class HeldTool(Tool):
    """A tool that acts for as long as a finger is on it."""

    def __init__(self, text: str, on_hold: Callable[[bool], object], icon: str) -> None:
        super().__init__(text, lambda: None, icon)
        self.bind(state=lambda _, state: on_hold(state == "down"))


class Shutter(Tappable):
    def __init__(self, name: str, action: Callback) -> None:
        disc = WidgetRow(
            Icon("camera", theme.palette.background, dp(28)),
            pad=dp(18),
            fill=theme.palette.accent,
            radius=dp(31),
            fit_width=True,
        )
        super().__init__(name, action, disc, pad=dp(7), fit_width=True)
        Backdrop(self, theme.palette.accent, dp(38), dp(2))


class Item(Tappable):
    """A line of a list that leads somewhere. `lead` is a widget, or the name of an icon."""

    def __init__(
        self,
        title: str,
        detail: str,
        action: Callback,
        lead: Widget | str = "",
        tag: Widget | None = None,
        trail: Widget | None = None,
    ) -> None:
        super().__init__(
            title,
            action,
            Icon(lead, theme.palette.accent) if lead and isinstance(lead, str) else lead,
            WidgetColumn(
                Text(title, theme.STRONG),
                muted_text(detail) if detail else None,
                WidgetRow(tag, stretch(), pad=(0, dp(4), 0, 0)) if tag else None,
                gap=dp(1),
            ),
            trail or Icon("next", theme.palette.muted, dp(18)),
            gap=theme.WIDE_GAP,
            pad=(dp(12), dp(10), dp(10), dp(10)),
            fill=theme.palette.surface,
            min_size=dp(56),
        )


class Listing(WidgetColumn):
    """Shows the `first` few things and a "Show more" button, so that a long list opens quickly."""

    def __init__(self, things: Sequence[T], item: Callable[[T], Widget], first: int) -> None:
        def extend(start: int, stop: int) -> None:
            if start:
                self.remove_widget(self.children[0])
            for thing in things[start:stop]:
                self.add_widget(item(thing))
            if left := len(things[stop:]):
                self.add_widget(
                    Button(
                        tr("Show more ({left})", left=left), lambda: extend(stop, stop + _MORE), kind="quiet"
                    )
                )

        super().__init__()
        extend(0, first)
