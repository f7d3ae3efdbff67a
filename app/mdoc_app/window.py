"""The window: keys, the idle lock, and going to the background and back."""

import time
from pathlib import Path
from typing import Any

import mdoc_app.ui.display  # noqa: F401

# isort: split
from kivy.app import App
from kivy.clock import Clock
from kivy.core.window import Window

from mdoc_app.hosts.host import Host
from mdoc_app.screens.parts import drafts
from mdoc_app.screens.router import routes
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.garbage import collect_in_quiet_frames
from mdoc_app.ui.warm_up import warm_up

_BACK = 27  # Escape, and Android's back button
_SHUTTER = (32, 1073741952, 1073741953)  # space, volume up, volume down
_IDLE_CHECK_S = 1


class Mdoc(App):
    title = "mDOC"
    icon = str(Path(__file__).with_name("icon.png"))
    use_kivy_settings = False

    def __init__(self, host: Host) -> None:
        super().__init__()
        self.shell = Shell(host, routes)

    def build(self) -> Shell:
        Window.softinput_mode = "below_target"
        Window.bind(on_key_down=self._key, on_keyboard=lambda _, key, *__: key == _BACK)
        Window.bind(on_touch_down=lambda *_: self.shell.stay_awake())
        Window.bind(on_minimize=lambda _: self.on_pause(), on_restore=lambda _: self.on_resume())
        Clock.schedule_interval(self._lock_if_idle, _IDLE_CHECK_S)
        warm_up()
        collect_in_quiet_frames()
        self.shell.go.start()
        return self.shell

    def open_settings(self, *_: object) -> None:
        """Kivy would open a panel of its own on F1."""

    def on_pause(self) -> bool:
        self.shell.host.rig.leave()
        drafts.save_draft(self.shell)
        return True

    def on_resume(self) -> None:
        if self.shell.in_background:
            self.shell.host.rig.come_back()
            drafts.forget_draft(self.shell)
            self._lock_if_idle()
            self.shell.page.on_return()

    def on_stop(self) -> None:
        Window.hide()  # the daily backup may take a while
        drafts.save_draft(self.shell)
        self.shell.close()

    def _lock_if_idle(self, *_: object) -> None:
        # The wall clock, because the monotonic one stops while a phone sleeps.
        clinic, idle_s = self.shell.clinic, abs(time.time() - self.shell.last_touched)
        if clinic and idle_s > 60 * clinic.preferences.lock_after_minutes:
            self.shell.go.lock()

    def _key(self, _: Any, key: int, *__: object) -> bool:
        self.shell.stay_awake()
        if key == _BACK:
            self.shell.go_back()
        elif key in _SHUTTER and self.shell.page_is_active:
            self.shell.page.on_shutter_key()
        return key == _BACK
