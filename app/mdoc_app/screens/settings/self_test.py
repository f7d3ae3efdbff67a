"""The self-test: a row for each check, and a report to share."""

from functools import partial

from mdoc.language import tr
from mdoc_app.hosts.crashes import last_crash
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.parts import files
from mdoc_app.screens.parts.marks import mark
from mdoc_app.screens.shell import Shell
from mdoc_app.self_test import SelfTest, SelfTestResult
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow, card, muted_text
from mdoc_app.ui.notices import hero, notice
from mdoc_app.wording import Tone

_REPORT = "mDOC self-test.txt"


class SelfTestPage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Self-test"), back=shell.go.settings)
        self._test = SelfTest(shell.host, shell.open)
        self._findings: list[SelfTestResult] = []
        text = tr("Plug the light in first. The report holds nothing about any patient.")
        self.body.show(hero("check", tr("Does everything work?"), text))
        self.footer.show(Button(tr("Start"), self._start, kind="main"))

    def _start(self) -> None:
        self._findings, self._rows = [], card()
        self.body.show(self._rows)
        self.footer.show()
        self._go_on()

    def _go_on(self) -> None:
        def add(finding: SelfTestResult) -> None:
            self._findings.append(finding)
            self._rows.add_widget(_row(finding))
            self._go_on()

        if waiting := list(self._test.checks)[len(self._findings) :]:
            self.shell.run(partial(self._test.run, waiting[0]), add, busy=waiting[0])
            return
        failed = any(finding.passed is False for finding in self._findings)
        verdict = (Tone.DANGER, tr("Something failed")) if failed else (Tone.GOOD, tr("Nothing failed"))
        crashed = (
            tr("The report also says where mDOC last crashed.") if last_crash(self.shell.host.folder) else ""
        )
        self.body.show(notice(*verdict, crashed, large=True), self._rows)
        self.footer.show(
            WidgetRow(Button(tr("Repeat"), self._start), Button(tr("Report"), self._share, "share", "main"))
        )

    def _share(self) -> None:
        report = self._test.report(self._findings).encode()
        if phone := self.shell.host.phone:
            self.shell.run(partial(phone.share, _REPORT, report))
        else:
            files.save(self.shell, tr("Report"), _REPORT, lambda: report)


def _row(finding: SelfTestResult) -> WidgetRow:
    return WidgetRow(
        WidgetColumn(Text(finding.title, theme.STRONG), muted_text(finding.detail), gap=0),
        mark(finding.passed),
    )
