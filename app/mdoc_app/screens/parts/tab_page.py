"""The base of the home screens, with the bar of tabs at the bottom."""

from functools import partial

from mdoc.language import tr
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import IconButton
from mdoc_app.ui.navigation import Tab, navigation_bar


class TabPage(FramedPage):
    """`icon` is that of the page's own tab."""

    def __init__(self, shell: Shell, title: str, icon: str, subtitle: str = "") -> None:
        lock = IconButton(tr("Lock"), partial(shell.leave, shell.go.lock), "lock")
        super().__init__(shell, title, subtitle, tools=(lock,))
        tabs = (
            Tab(tr("Today"), "today", shell.go.today),
            Tab(tr("To call"), "call", shell.go.to_call),
            Tab(tr("Everyone"), "people", shell.go.everyone),
            Tab(tr("Figures"), "figures", shell.go.figures),
            Tab(tr("Settings"), "settings", shell.go.settings),
        )
        bar = navigation_bar([tab._replace(action=partial(shell.leave, tab.action)) for tab in tabs], icon)
        self.add_widget(bar)
        self.exits += [lock, bar]
        self.back = None if icon == "today" else shell.go.today

    def on_enter(self) -> None:
        self.refresh()
