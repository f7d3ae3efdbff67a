"""The fourth tab: what has become of the patients of a day, a camp or any period."""

from datetime import timedelta
from functools import partial

from kivy.metrics import dp
from kivy.uix.widget import Widget

from mdoc.errors import BadField
from mdoc.language import number, tr
from mdoc.records.figures import Funnel, funnel_csv
from mdoc.records.schema import now
from mdoc_app import typed
from mdoc_app.screens.parts import files
from mdoc_app.screens.parts.tab_page import TabPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.inputs.fields import Field, side_by_side
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow, card, muted_text
from mdoc_app.ui.notices import fact

_MONTH = timedelta(days=30)


class FiguresPage(TabPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Figures"), "figures")
        self._store, today = shell.open.store, now().date()
        self._first = Field(
            tr("From"), f"{today - _MONTH:%d/%m/%Y}", tr("DD/MM/YYYY"), on_enter=self._count, key="first"
        )
        self._last = Field(tr("To"), f"{today:%d/%m/%Y}", tr("DD/MM/YYYY"), on_enter=self._count, key="last")
        self._dates = WidgetColumn(side_by_side(self._first, self._last), Button(tr("Count"), self._count))
        self._camps: Choice[str] | None = None
        kinds = {"today": tr("Today"), "camp": tr("Camp"), "period": tr("Period"), "all": tr("All")}
        self._kind = Choice(kinds, "today", self._chosen, tr("Count"), tick=False)
        self._options, self._funnel = WidgetColumn(), WidgetColumn()
        self.body.show(self._kind, self._options, self._funnel)

    def on_enter(self) -> None:
        self._count()

    def _chosen(self, kind: str) -> None:
        if kind == "camp":
            self.shell.run(self._store.lists.camps, self._offer_camps, busy=None)
        else:
            self._options.show(self._dates if kind == "period" else None)
            self._count()

    def _offer_camps(self, camps: list[str]) -> None:
        if self._kind.value != "camp":  # another period has been chosen meanwhile
            return
        if camps:
            self._camps = Choice({camp: camp for camp in camps}, camps[0], lambda _: self._count(), columns=2)
            self._options.show(self._camps)
            self._count()
        else:
            self._options.show(muted_text(tr("No camp yet. Name one on the Today page.")))
            self._funnel.show()

    def _count(self) -> None:
        kind, today, typed_dates = self._kind.value, now().date(), (self._first.text, self._last.text)
        camp = self._camps.value if self._camps else None

        def count() -> tuple[str, Funnel]:
            """Return the funnel with its label for the CSV file, which is the same in every language."""
            if kind == "camp" and camp:
                return camp, self._store.lists.figures(camp=camp)
            if kind == "period":
                first, last = map(typed.day_month_year, typed_dates, ("first", "last"))
                if last < first:
                    raise BadField("last", tr("the period ends before it begins"))
                return f"{first} to {last}", self._store.lists.figures(first, last)
            return (
                (str(today), self._store.lists.figures(today, today))
                if kind == "today"
                else ("all", self._store.lists.figures())
            )

        self._funnel.show()  # a wrong date must not leave the figures of another period on the screen
        self.shell.run(count, lambda counted: self._fill(*counted), busy=None)

    def _fill(self, label: str, funnel: Funnel) -> None:
        steps = {
            tr("Screened"): funnel.screened,
            tr("With a lesion"): funnel.lesions_found,
            tr("Referred"): funnel.referred,
            tr("Attended"): funnel.attended,
            tr("Biopsied"): funnel.biopsied,
            tr("Cancers"): funnel.cancers,
        }
        days = funnel.median_days_to_attendance
        csv = partial(funnel_csv, {label: funnel})
        save = partial(
            files.save, self.shell, tr("Save the figures"), f"mDOC figures {now():%Y-%m-%d}.csv", csv
        )
        self._funnel.show(
            card(
                *(_bar(name, patients, funnel.screened) for name, patients in steps.items()),
                fact(tr("Median days to attendance"), "\N{EN DASH}" if days is None else number(days)),
            ),
            Button(tr("Save as CSV"), save, "save"),
        )


def _bar(name: str, patients: int, screened: int) -> WidgetColumn:
    track = WidgetRow(fill=theme.palette.raised, radius=dp(4), min_size=dp(10), gap=0)
    if patients:
        share = max(patients / screened, 0.04)  # so that one patient among thousands still shows
        bar = WidgetRow(fill=theme.palette.accent, radius=dp(4), min_size=dp(10), size_hint=(share, None))
        track.show(bar, Widget(size_hint=(1 - share, None), height=0))
    return WidgetColumn(
        WidgetRow(Text(name), Text(number(patients), theme.TITLE, fit_width=True)), track, gap=dp(2)
    )
