"""The state of the light, and of its calibration."""

from functools import partial

from mdoc.errors import BadField
from mdoc.language import day, number, tr
from mdoc_app import typed
from mdoc_app.hosts.calibration import GuidedCalibration, import_profile
from mdoc_app.hosts.documents import ChosenFile
from mdoc_app.hosts.rig import LightState
from mdoc_app.hosts.simulation import Simulation
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.parts import files
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Button
from mdoc_app.ui.inputs.choices import Checkbox
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import WidgetColumn, WidgetRow, card, heading, muted_text
from mdoc_app.ui.notices import fact, hero
from mdoc_app.wording import Tone

_ROOM_LIGHT = 0.3


class DevicePage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Device"), back=shell.go.settings)
        self._rig = shell.host.rig
        self.body.show(hero("light", tr("Looking for the light…"), ""))

    def on_enter(self) -> None:
        self.shell.run(self._rig.light, self._fill, busy=None)

    def _fill(self, light: LightState) -> None:
        status, profile, warning = light.status, light.profile, light.warning
        title = tr("Ready") if warning is None else warning.title or tr("Calibration needed")
        text, tone = (warning.text, Tone.CAUTION) if warning else (light.standing.text, Tone.GOOD)
        facts = (
            None
            if status is None
            else card(
                fact(tr("Serial number"), status.serial_number or tr("None yet")),
                fact(tr("Paired with"), self._rig.phone),
                fact(tr("Firmware"), self._rig.led.firmware),
                fact(tr("Battery"), f"{number(status.battery_v, '.1f')} V"),
                fact(tr("LED temperature"), f"{status.temperature_c} °C"),
                fact(tr("Calibrated by"), profile.operator) if profile else None,
                fact(tr("Calibration due"), day(profile.due)) if profile else None,
            )
        )
        self.body.show(
            hero("light", title, text, tone),
            Button(tr("Morning check"), self.shell.go.morning, "today") if profile else None,
            facts,
            self._simulator_switches(self.shell.host.simulation),
            Button(tr("Import a calibration"), self._import, kind="quiet"),
        )
        start = Button(tr("Calibrate"), lambda: self._ask_who(light), "ruler", "main") if status else None
        self.footer.show(WidgetRow(Button(tr("Look again"), self.on_enter), start))

    def _simulator_switches(self, simulation: Simulation | None) -> WidgetColumn | None:
        if simulation is None:
            return None
        board, camera = simulation.board, simulation.camera

        def plug(plugged_in: bool) -> None:
            board.plugged_in = plugged_in
            self.on_enter()

        def light_the_room(on: bool) -> None:
            camera.room_light = _ROOM_LIGHT if on else 0

        return WidgetColumn(
            heading(tr("Practice")),
            Checkbox(tr("The light is plugged in"), "", board.plugged_in, plug),
            Checkbox(tr("The room lights are on"), "", camera.room_light > 0, light_the_room),
            gap=0,
        )

    def _ask_who(self, light: LightState) -> None:
        shell = self.shell

        def start() -> None:
            shell.run(partial(begin, *(field.text for field in fields)), shell.go.calibrate)

        def begin(name: str, serial: str, meter_name: str, meter_day: str) -> GuidedCalibration:
            if not name.strip():
                raise BadField("operator", tr("the certificate needs the operator's name: give yours"))
            if shell.host.simulation:
                return GuidedCalibration(shell.host, name)
            if not meter_name.strip():
                raise BadField(
                    "meter", tr("the certificate names the meter: give its make and serial number")
                )
            return GuidedCalibration(
                shell.host, name, serial, meter_name, typed.day_month_year(meter_day, "meter_day")
            )

        operator = Field(tr("Technician's name"), on_enter=start, key="operator")
        serial_number = Field(tr("Serial number to give the light"))
        meter = Field(tr("Power meter"), hint=tr("Make, model and serial number"), key="meter")
        calibrated = Field(tr("The meter's last calibration"), hint=tr("DD/MM/YYYY"), key="meter_day")
        fields = operator, serial_number, meter, calibrated
        shell.sheet(
            tr("Calibrate"),
            muted_text(
                tr("You need the dot grid, a USAF 1951 target, a power meter, paper, foil and eyewear.")
            ),
            operator,
            *(() if shell.host.simulation else (meter, calibrated)),
            None if light.status and light.status.serial_number else serial_number,
            Button(tr("Start"), start, kind="main"),
        )

    def _import(self) -> None:
        def take(chosen: ChosenFile) -> None:
            self.shell.do(lambda: import_profile(self.shell.host, chosen), self.on_enter)

        files.choose(self.shell, tr("Choose a profile"), {".json"}, take)
