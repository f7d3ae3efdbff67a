"""Controls that choose: one of several options, or a tick."""

from collections.abc import Callable, Collection, Mapping
from typing import Generic, TypeVar

from kivy.metrics import dp
from kivy.properties import ObjectProperty
from kivy.uix.widget import Widget

from mdoc_app.ui import theme
from mdoc_app.ui.controls import Callback, Tappable
from mdoc_app.ui.icons import Icon
from mdoc_app.ui.layout import Backdrop, Text, WidgetColumn, WidgetRow, muted_text

T = TypeVar("T")


class Chip(Tappable):
    """One option of a choice. When chosen it is ticked as well as tinted."""

    def __init__(self, text: str, action: Callback, tick: bool, align: str) -> None:
        self._tick, self._label = tick, Text(text, theme.OPTION, align=align)
        super().__init__(text, action, self._label, gap=dp(3), fill=theme.palette.raised, radius=dp(12))
        self._edge: Backdrop | None = None  # most chips are never chosen, and a page has dozens
        self.chosen = False

    def on_width(self, _: Widget, width: float) -> None:
        self.padding = (
            dp(12) if width > dp(100) else dp(5),
            dp(3),
        )  # a narrow chip needs the room for its text

    def choose(self, chosen: bool) -> None:
        if chosen != self.chosen and self.backdrop:
            self.chosen, palette = chosen, theme.palette
            self._edge = self._edge or Backdrop(self, theme.CLEAR, dp(12), dp(1.5))
            self.backdrop.colour.rgba = palette.accent_tint if chosen else palette.raised
            self._edge.colour.rgba = palette.accent if chosen else theme.CLEAR
            self.show(Icon("check", palette.accent, dp(16)) if chosen and self._tick else None, self._label)


class Choice(WidgetColumn, Generic[T]):
    """One of a few options, or none yet."""

    value: T | None = ObjectProperty(None, allownone=True)

    def __init__(
        self,
        options: Mapping[T, str],
        value: T | None = None,
        on_choice: Callable[[T], object] = lambda _: None,
        name: str = "",
        tick: bool = True,
        columns: int = 4,
    ) -> None:
        def chip(option: T) -> Chip:
            def tapped() -> None:
                self.choose(option)
                on_choice(option)

            made = Chip(options[option], tapped, tick, "left" if columns < len(options) else "center")
            made.name = f"{name}: {made.name}" if name else made.name
            return made

        self.chips = {option: chip(option) for option in options}
        chips = list(self.chips.values())
        lines = (
            WidgetRow(*chips[first : first + columns], gap=dp(6)) for first in range(0, len(chips), columns)
        )
        super().__init__(*(chips if columns == 1 else lines), gap=dp(6))
        self.choose(value)

    def choose(self, value: T | None) -> None:
        self.value = value
        for option, chip in self.chips.items():
            chip.choose(option == value)

    def allow(self, options: Collection[T]) -> None:
        """Disable every other option."""
        for option, chip in self.chips.items():
            chip.disabled = option not in options


class Checkbox(Tappable):
    """A statement that is ticked or not."""

    def __init__(
        self, text: str, detail: str, value: bool, on_change: Callable[[bool], object] = lambda _: None
    ) -> None:
        def tapped() -> None:
            self.set(not self.value)
            on_change(self.value)

        self._tick = Icon("check", side=dp(24))
        Backdrop(self._tick, theme.palette.muted, dp(6), dp(2))
        self._fill = Backdrop(self._tick, theme.CLEAR, dp(6))
        words = WidgetColumn(Text(text), muted_text(detail), gap=dp(1)) if detail else Text(text)
        super().__init__(text, tapped, self._tick, words, gap=dp(14), pad=(0, dp(4)))
        self.set(value)

    def set(self, value: bool) -> None:
        self.value = value
        self._fill.colour.rgba = theme.palette.accent if value else theme.CLEAR
        self._tick.show("check", theme.palette.background if value else theme.CLEAR)
