"""The morning check of the light, and those before it."""

from functools import partial

from mdoc.language import day, tr
from mdoc_app.hosts.calibration import morning_check
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.parts.marks import figure_row, mark
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Button
from mdoc_app.ui.layout import Text, WidgetRow, card, heading, muted_text
from mdoc_app.ui.notices import hero, notice
from mdoc_app.wording import Message, Tone
from mdoc_device.calibration.measures.light.card import MorningCheck

_EARLIER = 10  # checks that are listed


class MorningPage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Morning check"), back=shell.go.device)
        text = tr(
            "Darken the room. Rest the rod on the blank card from the last calibration, and point "
            "straight at it. The violet light comes on."
        )
        self.body.show(hero("eyewear", tr("Wear eye protection"), text))
        self.footer.show(Button(tr("Check the light"), self._check, "light", "main"))

    def _check(self) -> None:
        self.shell.run(partial(morning_check, self.shell.host), self._show, busy=tr("Measuring…"))

    def _show(self, checks: list[MorningCheck]) -> None:
        *earlier, today = checks
        self.body.show(
            notice(*_verdict(today), large=True),
            card(*map(figure_row, today.figures)),
            heading(tr("Earlier checks")) if earlier else None,
            *(
                WidgetRow(
                    Text(day(each.made_at.astimezone())),
                    muted_text(each.figures[0].measured),
                    mark(each.passed),
                )
                for each in earlier[::-1][:_EARLIER]
            ),
        )
        self.footer.show(
            WidgetRow(
                Button(tr("Repeat"), self._check), Button(tr("Done"), self.shell.go.device, kind="main")
            )
        )


def _verdict(check: MorningCheck) -> Message:
    if not check.passed:
        advice = tr("Clean the filter, and check again. If it still fails, have the device calibrated.")
        return Message(Tone.DANGER, tr("The light has changed"), advice)
    if check.figures[0].value is None:
        why = tr("The LED's output was not measured, because this camera does not report its exposure.")
        return Message(Tone.CAUTION, tr("Only the colours are as certified"), why)
    return Message(Tone.GOOD, tr("As certified"))
