"""What surrounds every page: showing pages and sheets, and doing slow work away from the UI thread."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, TypeVar

from kivy.clock import Clock
from kivy.input import MotionEvent
from kivy.metrics import dp
from kivy.uix.boxlayout import BoxLayout
from kivy.uix.floatlayout import FloatLayout
from kivy.uix.textinput import TextInput
from kivy.uix.widget import Widget

from mdoc import language
from mdoc.errors import BadField, MdocError
from mdoc.language import N_, tr
from mdoc_app.hosts.host import Host
from mdoc_app.hosts.rig import explain
from mdoc_app.screens.blank_page import BlankPage
from mdoc_app.screens.routes import Routes
from mdoc_app.storage import backups
from mdoc_app.storage.appearance import Appearance
from mdoc_app.storage.clinic import Clinic
from mdoc_app.storage.download import LargeModelDownload
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Callback
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import Backdrop, Text, WidgetRow
from mdoc_app.ui.notices import notice
from mdoc_app.ui.sheet import Sheet
from mdoc_app.ui.taps import TapGuard
from mdoc_app.wording import Tone

T = TypeVar("T")
P = ParamSpec("P")

_BUSY_SIGN_AFTER_S = 0.4  # work that ends sooner shows no sign
_TOAST_S = 4
_WORKING = N_("Working…")


class Shell(FloatLayout):
    """The root widget. Each page has it as `shell`, and reaches other pages through `shell.go`."""

    def __init__(self, host: Host, routes: Callable[["Shell"], Routes]) -> None:
        super().__init__()
        self.host = host
        self.appearance = Appearance.read(host.folder)
        language.choose(self.appearance.language)
        self.go = routes(self)
        self.home_tab = self.go.today  # the list of patients that was open last
        self.clinic: Clinic | None = None
        self.page = BlankPage()
        self.last_touched = time.time()
        self.jobs = 0
        self.stop_backup = threading.Event()  # set on unlocking, so that nobody waits for the lock's backup
        self.download = LargeModelDownload()
        self.taps = TapGuard()
        self._blocking = 0  # jobs during which only the page's exits take taps
        self._leaving = False  # whether an exit started those jobs
        self._waiting_exit: Callback | None = None  # tapped during them
        self._session = 0  # rises at each lock
        self._sheet: Sheet | None = None
        self._cover: Sheet | None = None
        self._toast: Widget | None = None
        # One thread, so that changes reach the store in the order in which they were tapped.
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="work")
        self._frame = BoxLayout(orientation="vertical")
        self._ground = Backdrop(self, theme.palette.background, radius=0)
        self.add_widget(self._frame)

    @property
    def open(self) -> Clinic:
        """The clinic, for the pages that exist only while the app is unlocked."""
        assert self.clinic
        return self.clinic

    @property
    def widgets(self) -> list[Widget]:
        """Every widget of the page, and of the sheet over it."""
        return [*self.page.walk(restrict=True), *(self._sheet.walk(restrict=True) if self._sheet else ())]

    @property
    def in_background(self) -> bool:
        return self.host.rig.in_background

    @property
    def page_is_active(self) -> bool:
        """Whether the page is in front, with no sheet over it and no job about to change it."""
        return not (self._blocking or self._sheet or self._cover or self.in_background)

    # Pages and sheets

    def show(self, page: BlankPage) -> None:
        self.close_sheet()
        self._drop_keyboard()
        self._hide_toast(self._toast)
        self.page.on_leave()
        _detach_entries(self.page)
        if self.page.uses_camera and not page.uses_camera:
            self.run(self.host.rig.release_camera, busy=None)
        self.page = page
        self.use_palette_of(page)
        self._ground.colour.rgba = theme.palette.background
        self._frame.clear_widgets()
        if self.host.simulation:
            self._frame.add_widget(_simulated_mark())
        self._frame.add_widget(page)
        page.on_enter()
        self.taps.view_changed()

    def use_palette_of(self, page: BlankPage) -> None:
        """The camera's pages are always dark, since a bright screen would light the room."""
        theme.use(theme.DARK if page.uses_camera or self.appearance.dark else theme.LIGHT)

    def change_appearance(self, redraw: Callback, **changes: object) -> None:
        """Change the language or the theme. `redraw` builds the present page anew."""
        self.appearance = appearance = self.appearance.model_copy(update=changes)
        language.choose(appearance.language)
        self.run(lambda: appearance.write(self.host.folder), busy=None)
        redraw()

    def to(
        self, page: Callable[Concatenate["Shell", P], BlankPage], *args: P.args, **kwargs: P.kwargs
    ) -> Callback:
        """Return an action that builds the page and shows it."""
        return lambda: self.show(page(self, *args, **kwargs))

    def sheet(self, title: str, *children: Widget | None) -> None:
        self.close_sheet()
        self._drop_keyboard()
        self._hide_toast(self._toast)
        self._sheet = Sheet(title, *children, dismiss=self.close_sheet)
        self.add_widget(self._sheet, index=self.children.index(self._frame))
        self.taps.view_changed()

    def close_sheet(self) -> None:
        if self._sheet:
            self._drop_keyboard()
            self.remove_widget(self._sheet)
            _detach_entries(self._sheet)
            self._sheet = None
            self.taps.view_changed()

    def cover(self, sheet: Sheet | None) -> None:
        """Show a sheet over everything, which only its own buttons can close. None removes it."""
        if self._cover:
            self.remove_widget(self._cover)
        self._cover = sheet
        if sheet:
            self._drop_keyboard()
            self.add_widget(sheet)
        self.taps.view_changed()

    def ask(self, title: str, text: str, answer: str, action: Callback, loses: bool = False) -> None:
        """Ask before doing `action`. `loses` marks one that cannot be taken back."""
        confirm = (
            Button(answer, action, "warning", "danger") if loses else Button(answer, action, kind="main")
        )
        self.sheet(title, Text(text), confirm, Button(tr("Cancel"), self.close_sheet, kind="quiet"))

    def offer_retry(self, title: str, error: Exception, again: Callback, instead: Button | None) -> None:
        why = notice(Tone.DANGER, text=explain(error))
        self.sheet(title, why, instead, Button(tr("Try again"), again, "retake", "main"))

    def fail(self, error: Exception) -> None:
        """Show an error at its field, or else over any sheet, so that nothing typed is lost."""
        if isinstance(error, BadField):
            for widget in (self._sheet or self.page).walk(restrict=True):
                if isinstance(widget, Field) and widget.key == error.field:
                    widget.show_error(error)
                    return
        under = self._cover
        message = notice(Tone.DANGER, text=explain(error))
        self.cover(Sheet(tr("That did not work"), message, Button(tr("OK"), lambda: self.cover(under))))

    def toast(self, text: str, icon: str = "done") -> Widget:
        self._hide_toast(self._toast)
        self._toast = toast = notice(Tone.NEUTRAL, text=text, icon=icon)
        Backdrop(toast, theme.palette.accent, stroke=dp(1))
        toast.size_hint_x, toast.width = None, min(self.width - 2 * theme.MARGIN, dp(420))
        toast.pos_hint, toast.y = {"center_x": 0.5}, max(dp(84), self.page.footer.height)
        self.add_widget(toast)
        if icon == "done":
            Clock.schedule_once(lambda _: self._hide_toast(toast), _TOAST_S)
        return toast

    def go_back(self) -> None:
        if self._sheet and not self._cover:
            self.close_sheet()
        elif not (self._cover or self.in_background):
            self.leave(lambda: self.page.back and self.page.back())

    def leave(self, action: Callback) -> None:
        """Do what Back, a tab or Lock does: now, or as soon as the job that is changing the page is done."""
        if not self._blocking:
            action()
            self._leaving = self._blocking > 0
        elif not self._leaving:  # an impatient second Back must not go back twice
            self._waiting_exit = action

    def _take_waiting_exit(self, job_failed: bool) -> None:
        """An error or a question that the job has raised keeps the user here, or it would go unread."""
        action, self._waiting_exit, self._leaving = self._waiting_exit, None, False
        if action and not job_failed and self.page_is_active:
            self.leave(action)

    # Work

    def run(
        self,
        job: Callable[[], T],
        then: Callable[[T], object] = lambda _: None,
        *,
        busy: str | None = _WORKING,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Do `job` on the worker thread, and then pass its result to `then` on the UI thread.

        `busy` is shown if the job takes long. The job is about to change the page, so meanwhile only the
        page's exits take taps. Give None for a job that only reads or saves in the background.
        """
        signs: list[Widget] = []
        show_sign_later = Clock.create_trigger(
            lambda _: signs.append(self.toast(tr(busy or ""), "clock")), _BUSY_SIGN_AFTER_S
        )
        session = self._session

        def finish(future: Future[T]) -> None:
            self.jobs -= 1
            if busy is not None:
                self._blocking -= 1
                self.stay_awake()
            show_sign_later.cancel()
            self._hide_toast(*signs)
            if session == self._session:
                deliver(future)
            if busy is not None and not self._blocking:
                self._take_waiting_exit(job_failed=future.exception() is not None)

        def deliver(future: Future[T]) -> None:
            try:
                result = future.result()
            except (MdocError, OSError) as error:
                (failed or self.fail)(error)
            except Exception as error:
                logging.getLogger(__name__).exception("a step failed")
                self.fail(
                    MdocError(
                        tr("mDOC met a fault of its own ({fault}): try again", fault=type(error).__name__)
                    )
                )
            else:
                then(result)

        self.jobs += 1
        if busy is not None:
            self._blocking += 1
        if busy:
            show_sign_later()
        self._worker.submit(job).add_done_callback(lambda done: Clock.schedule_once(lambda _: finish(done)))

    def do(self, job: Callback, then: Callback, busy: str | None = _WORKING) -> None:
        """Like `run`, for a job whose result is not needed."""
        self.run(job, lambda _: then(), busy=busy)

    def from_any_thread(self, action: Callable[P, object]) -> Callable[P, None]:
        """Return a function that does `action` on the UI thread, unless the app has locked meanwhile."""
        session = self._session

        def post(*args: P.args, **kwargs: P.kwargs) -> None:
            Clock.schedule_once(lambda _: action(*args, **kwargs) if session == self._session else None)

        return post

    def end_session(self) -> None:
        """Close the store once its work is done, and drop whatever that work would have shown."""
        clinic, self.clinic = self.clinic, None
        self._session += 1
        self._waiting_exit = None
        self.cover(None)
        self._hide_toast(self._toast)
        if clinic:
            self.stop_backup = stop = threading.Event()
            self.run(lambda: backups.write_daily(clinic, self.host, stop), busy=None)
            self.run(clinic.close, busy=None)

    def close(self) -> None:
        self.show(BlankPage())
        self.host.rig.leave().join()
        self.end_session()
        self._worker.submit(self.host.rig.led.close).result()

    def stay_awake(self) -> None:
        """Restart the idle lock's countdown."""
        self.last_touched = time.time()

    def on_touch_down(self, touch: MotionEvent) -> Any:
        if touch.is_mouse_scrolling:
            return super().on_touch_down(touch)
        if not self.taps.accepts(touch.pos):
            return True
        if not self._blocking:
            return super().on_touch_down(touch)
        if not (self._sheet or self._cover):
            for control in self.page.exits:
                control.dispatch("on_touch_down", touch)
        return True

    def _hide_toast(self, toast: Widget | None = None) -> None:
        if toast and toast is self._toast:
            self.remove_widget(toast)
            self._toast = None

    def _drop_keyboard(self) -> None:
        for widget in self.walk(restrict=True):
            if isinstance(widget, TextInput):
                widget.focus = False


def _detach_entries(gone: Widget) -> None:
    for field in [widget for widget in gone.walk(restrict=True) if isinstance(widget, Field)]:
        field.detach_entry()


def _simulated_mark() -> WidgetRow:
    look = theme.palette.tones[Tone.CAUTION]
    words = tr("SIMULATED · not a real patient or result")
    return WidgetRow(
        Text(words, theme.CAPTION, look.ink, "center", one_line=True),
        fill=look.tint,
        radius=1,
        min_size=dp(22),
    )
