"""Ways of telling the user something: a tag, a notice, a labelled fact, and steps taken so far."""

from typing import Any

from kivy.metrics import dp
from kivy.uix.widget import Widget

from mdoc_app.ui import theme
from mdoc_app.ui.controls import Callback, Tappable
from mdoc_app.ui.icons import Icon
from mdoc_app.ui.layout import Backdrop, Text, WidgetColumn, WidgetRow, muted_text
from mdoc_app.wording import Tone


class Tag(WidgetRow):
    """A small tinted label with an icon, such as "Refer urgently"."""

    def __init__(self, text: str = "", tone: Tone = Tone.NEUTRAL, icon: str = "") -> None:
        self._icon = Icon("info", side=dp(15))
        self._label = Text(style=theme.LABEL, fit_width=True)
        pad = dp(9), dp(5), dp(11), dp(5)
        super().__init__(
            self._icon, self._label, gap=dp(5), pad=pad, fill=theme.CLEAR, radius=dp(11), fit_width=True
        )
        self.set_text(text, tone, icon)

    def set_text(self, text: str, tone: Tone, icon: str = "") -> None:
        look = theme.palette.tones[tone]
        assert self.backdrop
        self.backdrop.colour.rgba = look.tint
        self._icon.show(icon or look.icon, look.ink)
        self._label.text, self._label.color = text, look.ink

    def on_parent(self, _: Widget, parent: Widget | None) -> None:
        if parent:
            parent.bind(width=self._fit)

    def _fit(self, _: Widget, room: float) -> None:
        self._label.wrap_at(room - dp(40))


def notice(
    tone: Tone,
    title: str = "",
    text: str = "",
    action: Callback | None = None,
    icon: str = "",
    large: bool = False,
) -> WidgetRow:
    """Return a tinted panel. A `large` one is its page's headline. With an action, it can be tapped."""
    look = theme.palette.tones[tone]
    sign = Icon(icon or look.icon, look.ink, dp(30 if large else 22))
    words = WidgetColumn(
        Text(title, theme.TITLE if large else theme.STRONG, look.ink) if title else None,
        Text(text, theme.SMALL) if text else None,
        gap=dp(1),
    )
    panel: dict[str, Any] = {"gap": theme.WIDE_GAP, "pad": (dp(14), dp(10)), "fill": look.tint}
    if action:
        return Tappable(title, action, sign, words, Icon("next", look.ink, dp(18)), **panel)
    return WidgetRow(sign, words, **panel)


def fact(label: str, value: str) -> WidgetRow:
    """Return a row with a label on the left and its value on the right."""
    return WidgetRow(
        WidgetColumn(muted_text(label), size_hint=(0.8, None)),
        Text(value, theme.OPTION, align="right"),
        gap=0,
    )


def hero(icon: str, title: str, text: str, tone: Tone | None = None) -> WidgetColumn:
    """Return a large icon over a title and a text, for a page with a single message."""
    ink, tint = (
        (theme.palette.tones[tone].ink, theme.palette.tones[tone].tint)
        if tone
        else (theme.palette.accent, theme.palette.accent_tint)
    )
    return WidgetColumn(
        WidgetRow(Icon(icon, ink, dp(36)), pad=dp(18), fill=tint, radius=dp(36) - 1, fit_width=True),
        Text(title, theme.DISPLAY, align="center"),
        Text(text, colour=theme.palette.muted, align="center") if text else None,
        gap=theme.WIDE_GAP,
        pad=(0, dp(20), 0, dp(8)),
    )


def monogram(name: str) -> WidgetRow:
    """Return a disc with a person's initials."""
    words = name.split()
    letters = "".join(word[0] for word in words[:1] + words[1:][-1:]).upper()
    if not letters.isupper():  # a script without capitals has no initials, and two letters might join
        letters = letters[:1]
    label = Text(letters, theme.LABEL, theme.palette.accent, "center", one_line=True)
    return WidgetRow(
        label,
        fill=theme.palette.accent_tint,
        radius=dp(19),
        min_size=dp(40),
        size_hint=(None, None),
        size=(dp(40),) * 2,
    )


def progress(done: int, steps: int) -> WidgetRow:
    bars = [Widget(size_hint_y=None, height=dp(6)) for _ in range(steps)]
    for index, bar in enumerate(bars):
        Backdrop(bar, theme.palette.accent if index < done else theme.palette.raised, dp(2))
    return WidgetRow(*bars, gap=dp(4))
