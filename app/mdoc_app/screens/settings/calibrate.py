"""The guided calibration: a page for each step, each measurement, and the outcome."""

from functools import partial

from kivy.metrics import dp
from kivy.uix.widget import Widget

from mdoc.errors import BadField, MdocError
from mdoc.language import N_, tr
from mdoc.photo import Photo
from mdoc_app.exam.viewfinder import LiveFrame, Viewfinder
from mdoc_app.hosts.calibration import GuidedCalibration
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.parts import files
from mdoc_app.screens.parts.marks import figure_row, mark
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow, card, muted_text
from mdoc_app.ui.notices import hero, notice, progress
from mdoc_app.ui.pictures.picture import PictureWidget
from mdoc_app.wording import Tone
from mdoc_device.calibration.measures.measurement import Check, Measurement
from mdoc_device.calibration.profile import Profile

_VERDICTS = {
    "passed": (N_("Passed"), "done", Tone.GOOD),
    "failed": (N_("Failed"), "alert", Tone.DANGER),
    "incomplete": (N_("Incomplete"), "warning", Tone.CAUTION),
}


class _CalibrationPage(FramedPage):
    uses_camera = True

    def __init__(
        self, shell: Shell, calibration: GuidedCalibration, subtitle: str, scroll: bool = True
    ) -> None:
        lost, stop = tr("The measurements so far are lost."), shell.go.device
        back = partial(shell.ask, tr("Stop calibrating?"), lost, tr("Stop"), stop, loses=True)
        super().__init__(shell, tr("Calibration"), subtitle, back, scroll=scroll)
        self.calibration = calibration

    def onward(self) -> None:
        shell, calibration = self.shell, self.calibration
        if calibration.procedure.step:
            shell.show(StepPage(shell, calibration))
        else:
            shell.run(calibration.finish, lambda profile: shell.show(OutcomePage(shell, profile)))

    def repeat(self, check: Check) -> None:
        self.shell.do(lambda: self.calibration.procedure.repeat(check), self.onward)


class StepPage(_CalibrationPage):
    def __init__(self, shell: Shell, calibration: GuidedCalibration) -> None:
        step = calibration.procedure.step
        assert step
        super().__init__(
            shell,
            calibration,
            tr("Check {number} of {count}", number=step.number, count=step.count),
            scroll=False,
        )
        self._step = step
        self._viewfinder = Viewfinder(calibration.rig, shell.from_any_thread(self._see))
        self._picture = PictureWidget(tr("Live view"))
        self._reading = Field(tr("Reading, mW/cm²"), numeric=True, on_enter=self._measure, key="reading")
        meter = WidgetColumn(
            Button(tr("Light it for 3 seconds"), self._shine, "light"),
            self._reading,
            Widget(),
            size_hint=(1, 1),
        )
        self.body.show(
            progress(step.number, step.count),
            Text(step.check.text, theme.TITLE),
            Text(step.instruction),
            meter if step.asks_reading else self._picture,
        )
        skip = Button(tr("Skip"), partial(shell.do, calibration.procedure.skip, self.onward))
        measure = self._ask_for_numbers if calibration.needs_numbering else self._measure
        self.footer.show(
            WidgetRow(skip, Button(tr("Enter") if step.asks_reading else tr("Measure"), measure, kind="main"))
        )

    def on_enter(self) -> None:
        if not self._step.asks_reading:
            self._viewfinder.start()

    def on_leave(self) -> None:
        self._viewfinder.stop()
        self.shell.run(self._viewfinder.join, busy=None)

    def on_return(self) -> None:
        """The camera was closed meanwhile, and has lost the focus that a series must keep."""
        if self._step.check is Check.DEPTH:
            self.repeat(Check.DEPTH)

    def _see(self, live: LiveFrame | MdocError) -> None:
        if isinstance(live, LiveFrame):
            self._picture.show(live.frame)

    def _shine(self) -> None:
        def ask(shown: str) -> None:
            self._reading.entry.text, self._reading.entry.focus = shown, True

        self.shell.run(self.calibration.shine, ask, busy=tr("The violet light is on. Read the meter."))

    def _ask_for_numbers(self) -> None:
        def number() -> None:
            self.shell.do(partial(self.calibration.number_target, group.text, element.text), self._measure)

        group, element = (
            Field(tr("Group")),
            Field(tr("Element"), numeric=True, on_enter=number, key="element"),
        )
        self.shell.sheet(
            tr("Which bars are in view?"),
            muted_text(
                tr("The field of view was skipped, so give the numbers of the largest bars wholly in view.")
            ),
            WidgetRow(group, element),
            Button(tr("Measure"), number, kind="main"),
        )

    def _measure(self) -> None:
        shell, calibration = self.shell, self.calibration

        def show(measurement: Measurement | None) -> None:
            if measurement:
                shell.show(MeasurementPage(shell, calibration, measurement))
            else:
                self.onward()

        def failed(error: Exception) -> None:
            if not isinstance(error, BadField):
                self.onward()
            shell.fail(error)

        self.on_leave()
        shell.run(partial(calibration.run, self._reading.text), show, busy=tr("Measuring…"), failed=failed)


class MeasurementPage(_CalibrationPage):
    def __init__(self, shell: Shell, calibration: GuidedCalibration, measurement: Measurement) -> None:
        super().__init__(shell, calibration, measurement.check.text)
        picture = PictureWidget(measurement.check.text, zoomable=True, height=dp(170))
        picture.bind(width=lambda _, width: setattr(picture, "height", width / 2))
        shell.run(lambda: Photo.open(measurement.picture).pixels(), picture.show, busy=None)
        outcome = (Tone.GOOD, tr("Passed")) if measurement.passed else (Tone.DANGER, tr("Failed"))
        self.body.show(
            notice(*outcome, measurement.check.text, large=True),
            picture,
            card(*map(figure_row, measurement.figures)),
            *map(muted_text, measurement.notes),
        )
        repeat = Button(tr("Repeat"), partial(self.repeat, measurement.check))
        self.footer.show(WidgetRow(repeat, Button(tr("Next"), self.onward, kind="main")))


class OutcomePage(FramedPage):
    def __init__(self, shell: Shell, profile: Profile) -> None:
        done = shell.go.device
        super().__init__(shell, tr("Calibration"), profile.device, done)

        def pdf() -> bytes:
            from mdoc_device.calibration.certificate import certificate  # slow to import

            return certificate(profile)

        verdict, icon, tone = _VERDICTS[profile.verdict]
        results = {result.check: result.passed for result in profile.results}
        due = tr("Due again on {date}.", date=profile.due) if tone is Tone.GOOD else ""
        self.body.show(
            hero(icon, tr(verdict), due, tone),
            card(*(WidgetRow(Text(check.text), mark(results.get(check))) for check in Check)),
        )
        save = partial(
            files.save, shell, tr("Save the certificate"), f"mDOC calibration {profile.id}.pdf", pdf
        )
        self.footer.show(
            Button(tr("Save the certificate"), save, "save", "main"), Button(tr("Done"), done, kind="quiet")
        )
