"""The guided calibration: a page for each step, each measurement, and the outcome."""

from functools import partial

from kivy.metrics import dp
from kivy.uix.widget import Widget

from mdoc.errors import MdocError
from mdoc.photo import Photo
from mdoc.referral.wording import day
from mdoc_app.calibration import Calibration
from mdoc_app.screens import device, files
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Field
from mdoc_app.ui.layout import Column, Row, Text, aside, card
from mdoc_app.ui.notices import Tag, Verdict, hero, progress
from mdoc_app.ui.page import Page
from mdoc_app.ui.picture import Picture
from mdoc_app.viewfinder import Sight, Viewfinder
from mdoc_app.wording import Message, Tone
from mdoc_device.calibration.measurement import Check, Figure, Measurement
from mdoc_device.calibration.profile import Profile

_MARKS = {True: ("Pass", Tone.GOOD), False: ("Fail", Tone.DANGER), None: ("Skipped", Tone.CAUTION)}
_VERDICTS = {
    "passed": ("done", Tone.GOOD),
    "failed": ("alert", Tone.DANGER),
    "incomplete": ("warning", Tone.CAUTION),
}


def _onward(shell: Shell, calibration: Calibration) -> None:
    if calibration.procedure.step:
        shell.show(StepPage(shell, calibration))
    else:
        shell.run(calibration.finish, lambda profile: shell.show(OutcomePage(shell, profile)))


def _ask_to_stop(shell: Shell, calibration: Calibration) -> None:
    lost = "The measurements so far are lost."
    shell.ask("Stop calibrating?", lost, "Stop", lambda: shell.show(device.DevicePage(shell)), loses=True)


def _passed(passed: bool | None) -> Tag:
    return Tag(*_MARKS[passed])


class StepPage(Page):
    uses_camera = True

    def __init__(self, shell: Shell, calibration: Calibration) -> None:
        step = calibration.procedure.step
        assert step
        super().__init__(
            "Calibration",
            f"Check {step.number} of {step.count}",
            partial(_ask_to_stop, shell, calibration),
            scroll=False,
        )
        self._shell, self._calibration, self._step = shell, calibration, step
        self._viewfinder: Viewfinder | None = None
        self._picture = Picture("Live view")
        self._reading = Field("Reading, mW/cm²", numeric=True, on_enter=self._measure)
        meter = Column(
            Button("Light it for 3 seconds", self._shine, "light"), self._reading, Widget(), size_hint=(1, 1)
        )
        self.body.show(
            progress(step.number, step.count),
            Text(step.check.text, theme.TITLE),
            Text(step.instruction),
            meter if step.asks_reading else self._picture,
        )
        skip = Button(
            "Skip", partial(shell.run, calibration.procedure.skip, lambda _: _onward(shell, calibration))
        )
        measure = self._ask_for_numbers if calibration.needs_numbering else self._measure
        self.footer.show(
            Row(
                skip,
                Button("Enter" if step.asks_reading else "Measure", measure, kind="main"),
                gap=dp(8),
            )
        )

    def on_enter(self) -> None:
        if not self._step.asks_reading:
            self._viewfinder = Viewfinder(
                self._calibration.rig, self._shell.from_any_thread(self._see), lambda _: None
            )

    def on_leave(self) -> None:
        if self._viewfinder:
            self._viewfinder.stop()
            self._shell.run(self._viewfinder.join, busy=None)

    def on_return(self) -> None:
        """The camera was closed meanwhile, and has lost the focus that a series must keep."""
        if self._step.check is Check.DEPTH:
            again = partial(self._calibration.procedure.repeat, Check.DEPTH)
            self._shell.run(again, lambda _: _onward(self._shell, self._calibration))

    def _see(self, sight: Sight | MdocError) -> None:
        if isinstance(sight, Sight):
            self._picture.show(sight.frame)

    def _shine(self) -> None:
        def ask(shown: str) -> None:
            self._reading.entry.text, self._reading.entry.focus = shown, True

        self._shell.run(self._calibration.shine, ask, busy="The violet light is on. Read the meter.")

    def _ask_for_numbers(self) -> None:
        def number() -> None:
            typed = group.text, element.text
            self._shell.run(partial(self._calibration.number_target, *typed), lambda _: self._measure())

        group, element = Field("Group"), Field("Element", numeric=True, on_enter=number)
        self._shell.sheet(
            "Which bars are in view?",
            aside("The field of view was skipped, so give the numbers of the largest bars wholly in view."),
            Row(group, element, gap=dp(8)),
            Button("Measure", number, kind="main"),
        )

    def _measure(self) -> None:
        shell, calibration = self._shell, self._calibration

        def show(measurement: Measurement | None) -> None:
            if measurement:
                shell.show(MeasurementPage(shell, calibration, measurement))
            else:
                _onward(shell, calibration)

        def failed(error: Exception) -> None:
            _onward(shell, calibration)
            shell.fail(error)

        self.on_leave()
        shell.run(partial(calibration.run, self._reading.text), show, busy="Measuring…", failed=failed)


class MeasurementPage(Page):
    uses_camera = True

    def __init__(self, shell: Shell, calibration: Calibration, measurement: Measurement) -> None:
        super().__init__("Calibration", measurement.check.text, partial(_ask_to_stop, shell, calibration))
        picture = Picture(measurement.check.text, zoomable=True, height=dp(170))
        picture.bind(width=lambda _, width: setattr(picture, "height", width / 2))
        shell.run(lambda: Photo.open(measurement.picture).pixels(), picture.show, busy=None)
        outcome = (Tone.GOOD, "Passed") if measurement.passed else (Tone.DANGER, "Failed")
        self.body.show(
            Verdict(Message(*outcome, measurement.check.text)),
            picture,
            card(*map(_figure, measurement.figures)),
            *map(aside, measurement.notes),
        )
        repeat = partial(
            shell.run,
            partial(calibration.procedure.repeat, measurement.check),
            lambda _: _onward(shell, calibration),
        )
        self.footer.show(
            Row(
                Button("Repeat", repeat),
                Button("Next", partial(_onward, shell, calibration), kind="main"),
                gap=dp(8),
            )
        )


def _figure(figure: Figure) -> Row:
    words = Column(
        aside(figure.name),
        Text(figure.measured, theme.STRONG),
        aside(f"Limit: {figure.limit}") if figure.limit else None,
        gap=0,
    )
    return Row(words, None if figure.passed is None else _passed(figure.passed))


class OutcomePage(Page):
    def __init__(self, shell: Shell, profile: Profile) -> None:
        def done() -> None:
            shell.show(device.DevicePage(shell))

        super().__init__("Calibration", profile.device, done)

        def pdf() -> bytes:
            from mdoc_device.calibration.certificate import certificate  # slow to import

            return certificate(profile)

        icon, tone = _VERDICTS[profile.verdict]
        results = {result.check: result.passed for result in profile.results}
        self.body.show(
            hero(
                icon,
                profile.verdict.capitalize(),
                f"Due again on {day(profile.due)}." * (tone is Tone.GOOD),
                tone,
            ),
            card(*(Row(Text(check.text), _passed(results.get(check))) for check in Check), gap=dp(8)),
        )
        save = partial(files.save, shell, "Save the certificate", f"mDOC calibration {profile.id}.pdf", pdf)
        self.footer.show(
            Button("Save the certificate", save, "save", "main"), Button("Done", done, kind="quiet")
        )
