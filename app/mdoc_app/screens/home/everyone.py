"""The third tab: every patient, searchable."""

from functools import partial

from kivy.clock import Clock

from mdoc.language import tr
from mdoc.records.schema import Patient
from mdoc_app.screens.parts.patient_item import examinable_item
from mdoc_app.screens.parts.tab_page import TabPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Button, Item
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import WidgetColumn, WidgetRow
from mdoc_app.ui.notices import hero

_PAGE = 8
_TYPING_PAUSE_S = 0.15


class EveryonePage(TabPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Everyone"), "people")
        shell.home_tab = shell.go.everyone
        self._shown: object = None
        self._limit = _PAGE
        self._items: dict[Patient, Item] = {}
        self._search = Field(tr("Name, number or village"), icon="search")
        self._typed = Clock.create_trigger(lambda _: self._list_up_to(_PAGE), _TYPING_PAUSE_S)
        self._search.entry.bind(text=lambda *_: self._typed())
        self._list = WidgetColumn()
        self.body.show(self._search, self._list)
        add = Button(tr("New patient"), shell.go.new_patient, "add", "main")
        add.size_hint_x = 1.4
        self.footer.show(WidgetRow(Button(tr("Import a list"), shell.go.import_patients), add))

    def on_leave(self) -> None:
        self._typed.cancel()

    def refresh(self) -> None:
        search = partial(self.shell.open.store.search, self._search.text, self._limit + 1)
        self.shell.run(search, self._fill, busy=None)

    def _list_up_to(self, limit: int) -> None:
        self._limit = limit
        self.refresh()

    def _fill(self, found: list[Patient]) -> None:
        if self._shown == (shown := (found, self._limit)):
            return
        self._shown = shown
        # Only the items that are new are built, or "Show more" would get slower with each tap.
        listed = found[: self._limit]
        self._items = {one: self._items.get(one) or examinable_item(self.shell, one) for one in listed}
        more = partial(self._list_up_to, self._limit + _PAGE)
        self._list.show(
            None if found else hero("search", tr("Nobody found"), ""),
            *self._items.values(),
            Button(tr("Show more"), more, kind="quiet") if found[self._limit :] else None,
        )
