"""The bar of tabs at the bottom of the home screens."""

from collections.abc import Sequence
from typing import NamedTuple

from kivy.metrics import dp

from mdoc_app.ui import theme
from mdoc_app.ui.controls import Callback, Tappable
from mdoc_app.ui.icons import Icon
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow


class Tab(NamedTuple):
    name: str
    icon: str
    action: Callback


def navigation_bar(tabs: Sequence[Tab], current: str) -> WidgetRow:
    """`current` is the icon of the tab that is open."""

    def button(tab: Tab) -> Tappable:
        here = tab.icon == current
        ink = theme.palette.accent if here else theme.palette.muted
        tint = theme.palette.accent_tint if here else None
        sign = WidgetRow(Icon(tab.icon, ink), pad=(dp(16), dp(3)), fill=tint, radius=dp(13), fit_width=True)
        label = Text(tab.name, theme.CAPTION, ink, "center", one_line=True)
        return Tappable(tab.name, tab.action, WidgetColumn(sign, label, gap=dp(2)), min_size=dp(58))

    return WidgetRow(*map(button, tabs), gap=0, fill=theme.palette.surface, radius=0)
