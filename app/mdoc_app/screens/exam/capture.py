"""The viewfinder and the shutter."""

import math
from dataclasses import replace
from functools import partial

from kivy.metrics import dp
from kivy.uix.widget import Widget

from mdoc.errors import MdocError
from mdoc.language import N_, tr
from mdoc.records.schema import Site
from mdoc_app.exam import advice_words
from mdoc_app.exam.ghost import Ghost
from mdoc_app.exam.photos import Drawn, PairPhotos, frame_width_mm
from mdoc_app.exam.viewfinder import LiveFrame, Viewfinder
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.hosts.rig import LightState, explain
from mdoc_app.screens.parts.exam_page import ExamPage
from mdoc_app.screens.parts.viewer import draw_view
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, HeldTool, IconButton, Shutter, Tool
from mdoc_app.ui.inputs.slider import LabelledSlider
from mdoc_app.ui.layout import Backdrop, Text, WidgetColumn, WidgetRow
from mdoc_app.ui.notices import Tag, notice
from mdoc_app.ui.pictures.picture import PictureWidget
from mdoc_app.wording import Message, Tone
from mdoc_device.camera import MAX_ZOOM, MIN_ZOOM, MOST_STOPS, Adjustment
from mdoc_device.faults import DeviceError

_PRECAUTIONS = N_(
    "Violet light can harm the eyes. The patient, you and anyone near must wear the eyewear. "
    "Switch the room lights off. If the patient is sensitive to light, use white light only."
)


class CapturePage(ExamPage):
    widest, uses_camera = theme.WIDEST_PHOTO, True

    def __init__(self, shell: Shell, visit: PatientVisit, site: Site) -> None:
        tools = (IconButton(tr("Import"), self._import, "image"),)
        super().__init__(shell, visit.patient, partial(shell.go.mouth, visit), tools, scroll=False)
        self._visit, self._site, self._rig = visit, site, shell.host.rig
        post = shell.from_any_thread
        self._viewfinder = Viewfinder(self._rig, post(self._see), post(self._set_light))
        self._light: LightState | None = None
        self._camera_error = ""
        self._arranged: object = None
        self._hands_free = shell.open.preferences.hands_free

        self._led = Tag(tr("Finding the LED"), icon="light")
        self._picture = PictureWidget(tr("Live view"))
        self._hint = Tag(tr("Starting the camera"), icon="camera")
        self._picture.set_badge(self._hint)
        self._ring = Widget(size=(dp(64), dp(64)))
        Backdrop(self._ring, theme.ON_PHOTO, stroke=dp(2))
        self._picture.on_tap = self._focus
        times = "{:g}\N{MULTIPLICATION SIGN}"
        self._zoom = LabelledSlider(
            tr("Zoom"), (MIN_ZOOM, MAX_ZOOM), self._rig.zoom, times, partial(setattr, self._rig, "zoom")
        )
        self._exposure = LabelledSlider(tr("Exposure"), (-MOST_STOPS, MOST_STOPS), 0, "{:+g}", self._expose)
        self._sliders = WidgetColumn(gap=0)
        self._title = WidgetRow(Text(site.name, theme.STRONG), self._led)
        self._auto = Tool(tr("Hands-free"), lambda: self._set_hands_free(not self._hands_free), "hands-free")
        self._auto.mark(self._hands_free)
        self._shutter = Shutter(tr("Take the photos"), self.on_shutter_key)
        self._sweep = HeldTool(tr("Hold for AF"), self._look_in_fluorescence, "light")
        self._ghost_switch = Tool(tr("Last photo"), lambda: self._show_ghost(not self._ghosting), "ghost")
        self._ghost_switch.size_hint_x = 0.3
        self._ghost: Ghost | None = None
        self._ghosting = False
        self._controls = WidgetRow(self._sweep, self._shutter, self._auto)
        self._adjusting = WidgetRow(self._sliders)
        self.body.spacing = theme.GAP
        self._adjustable = False
        self._arrange()

    def on_enter(self) -> None:
        if simulation := self.shell.host.simulation:
            aim = partial(simulation.aim, self._visit.patient, self._site)
            self.shell.do(aim, self._viewfinder.start, busy="")
        else:
            self._viewfinder.start()
        if phone := self.shell.host.phone:
            phone.use_volume_keys(True)
        if seen := self._visit.last_photographed(self._site.id):
            read = partial(Ghost.of_site, self.shell.open.store, seen[1])
            self.shell.run(read, self._take_ghost, busy=None, failed=lambda _: None)

    def on_leave(self) -> None:
        self._viewfinder.stop()
        self._rig.adjustment = Adjustment()  # the focus and exposure were for this site only
        self.shell.run(self._viewfinder.join, busy=None)
        if phone := self.shell.host.phone:
            phone.use_volume_keys(False)

    def on_shutter_key(self) -> None:
        if self._light and not self._shutter.disabled and self._eyewear is not None:
            self._take(self._eyewear)

    # The live view

    @property
    def _eyewear(self) -> bool | None:
        """Whether eyewear is worn, or None until that is asked. False without a usable light."""
        return self._visit.eyewear if self._usable else False

    @property
    def _usable(self) -> bool:
        return self._light is not None and self._light.usable

    def _see(self, live: LiveFrame | MdocError) -> None:
        if not self._viewfinder.running or self.shell.in_background:
            return
        self._camera_error = explain(live) if isinstance(live, MdocError) else ""
        self._arrange()
        if isinstance(live, MdocError):
            self._hint.set_text(tr("No picture"), Tone.CAUTION)
            return
        size = live.frame.shape[1], live.frame.shape[0]
        profile = self._light.profile if self._light else None
        width_mm = frame_width_mm(profile, self._rig.zoom, size)
        if live.light_left_s is not None:
            self._picture.show(live.frame, width_mm)
            left = tr("Violet light on: {seconds} s", seconds=math.ceil(live.light_left_s))
            self._hint.set_text(left, Tone.CAUTION, "light")
            return
        ghost = self._ghost if self._ghosting else None
        self._picture.show(ghost.over(live.frame) if ghost else live.frame, width_mm)
        hint = advice_words.hint(live.problems, self._adjustable)
        self._hint.set_text(hint.title, hint.tone)
        if live.steady and self._hands_free and self.shell.page_is_active:
            self.on_shutter_key()

    def _take_ghost(self, ghost: Ghost) -> None:
        self._ghost = ghost
        self._adjusting.show(self._sliders, self._ghost_switch)
        self._zoom.set(ghost.zoom or self._rig.zoom)  # so that both have the same scale
        self._show_ghost(True)

    def _show_ghost(self, on: bool) -> None:
        self._ghosting = on
        self._ghost_switch.mark(on)

    def _look_in_fluorescence(self, held: bool) -> None:
        self._viewfinder.look_in_fluorescence(held and bool(self._eyewear))
        if not held:  # at once, and not only after the camera's next frame
            self.shell.run(self._rig.led.off, busy=None)

    def _set_light(self, light: LightState) -> None:
        self._light = light
        tone, title, _ = light.summary
        self._led.set_text(title, tone, "battery" if tone is Tone.GOOD else "")
        self._arrange()

    def _arrange(self) -> None:
        """Show the controls and warnings that fit the state of the camera, the light and the eyewear."""
        self._shutter.disabled = self._light is None or bool(self._camera_error)
        self._sweep.disabled = not self._eyewear
        warning = Message(Tone.CAUTION, tr("No camera"), self._camera_error) if self._camera_error else None
        warning = warning or (self._light.warning if self._light else None)
        asking = self._eyewear is None and not self._camera_error
        self._adjustable |= self._rig.adjustable
        declined = self._usable and self._eyewear is False
        if self._arranged == (arranged := (warning, asking, declined, self._adjustable)):
            return
        self._arranged = arranged
        self._sliders.show(self._zoom, self._exposure if self._adjustable else None)
        undo = (
            notice(
                Tone.NEUTRAL,
                tr("White light only"),
                tr("Tap here to use the violet light too."),
                partial(self._set_eyewear, None),
            )
            if declined
            else None
        )
        self.body.show(self._title, notice(*warning) if warning else None, undo, self._picture)
        if asking:
            self.footer.show(
                notice(Tone.CAUTION, text=tr(_PRECAUTIONS)),
                Button(tr("Use white light only"), partial(self._set_eyewear, False)),
                Button(tr("Eyewear on, lights off"), partial(self._set_eyewear, True), "eyewear", "main"),
            )
        else:
            self.footer.show(self._adjusting, self._controls)

    def _set_eyewear(self, worn: bool | None) -> None:
        self._visit.eyewear = worn
        self.shell.taps.view_changed()
        self._viewfinder.start()
        self._arrange()

    def _focus(self, point: tuple[float, float]) -> None:
        if self._adjustable:
            self._rig.adjustment = replace(self._rig.adjustment, focus=point)
            self._picture.pin(self._ring, point)

    def _expose(self, stops: float) -> None:
        self._rig.adjustment = replace(self._rig.adjustment, stops=stops)

    def _set_hands_free(self, on: bool) -> None:
        clinic, self._hands_free = self.shell.open, on
        self._auto.mark(on)
        self.shell.run(lambda: clinic.prefer(hands_free=on), busy=None)

    # Photos

    def _take(self, fluorescence: bool) -> None:
        self.shell.close_sheet()
        self._viewfinder.stop()
        self._hint.set_text(tr("Hold still"), Tone.NEUTRAL, "camera")
        self.shell.run(
            partial(self._capture, fluorescence),
            self._taken,
            busy="",
            failed=lambda error: self._offer_retry(error, fluorescence),
        )

    def _capture(self, fluorescence: bool) -> tuple[PairPhotos, Drawn] | None:
        """Return None if the tour goes straight on. Drawing the photo in this same job saves a frame."""
        visit = self._visit
        photos = visit.capture(self._rig, self._site.id, fluorescence)
        if self._hands_free and visit.tour and visit.can_skip_result(self._site.id, photos):
            return None
        return photos, draw_view(self.shell, photos)

    def _taken(self, result: tuple[PairPhotos, Drawn] | None) -> None:
        if result:
            self.shell.go.drawn_result(self._visit, self._site.id, *result)
        else:
            self.shell.go.next_site(self._visit)

    def _offer_retry(self, error: Exception, fluorescence: bool) -> None:
        self._viewfinder.start()
        instead = Button(tr("Use white light only"), partial(self._take, False))
        again = partial(self._take, fluorescence)
        self.shell.offer_retry(
            tr("No result"), error, again, instead if isinstance(error, DeviceError) else None
        )

    def _import(self) -> None:
        self._hands_free = False  # the camera must not fire behind the file dialog
        self._auto.mark(False)
        self.shell.go.import_photos(self._visit, self._site.id)
