"""The offer to download the large model, or to repair it after it has failed."""

from kivy.clock import Clock

from mdoc.language import tr
from mdoc.scoring.large import weights
from mdoc_app.hosts.rig import explain
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Button, Callback
from mdoc_app.ui.layout import WidgetColumn, muted_text
from mdoc_app.ui.notices import hero, notice, progress
from mdoc_app.wording import Tone

_POLL_S = 0.3
_STEPS = 20  # of the progress bar


class LargeModelPage(FramedPage):
    def __init__(self, shell: Shell, then: Callback) -> None:
        super().__init__(shell)
        self._then = self.back = then
        self._models = shell.open.models
        self._shown: object = None
        self._state = WidgetColumn()
        self._poll = Clock.create_trigger(lambda _: self._follow(), _POLL_S, interval=True)
        why = tr(
            "It knows healthy mouths better than the small model does, and raises fewer false alarms. "
            "It is fetched once from huggingface.co, and then works offline. No photo is sent."
        )
        self.body.show(hero("model", tr("The large model"), why), self._state)

    def on_enter(self) -> None:
        self._follow()
        self._poll()

    def on_leave(self) -> None:
        self._poll.cancel()

    def _start(self) -> None:
        self.shell.download.start(self._models.retry_large)
        self._follow()

    def _follow(self) -> None:
        download = self.shell.download
        running, percent = download.running, int(100 * download.fraction)
        state = running, download.error, weights.is_fetched(), self._models.large_failed
        if running:
            said = tr("{percent}% has arrived. You can examine patients meanwhile.", percent=percent)
            self._state.show(progress(percent * _STEPS // 100, _STEPS), muted_text(said, "center"))
        if self._shown == state:
            return
        self._shown = state
        self.shell.taps.view_changed()
        onward = Button(tr("Continue"), self._then, kind="main")
        if running:
            self.footer.show(Button(tr("Stop"), download.stop, kind="quiet"), onward)
        elif self._models.large_failed:
            why = tr("Its file may be damaged, or this device may be short of memory.")
            self._state.show(
                notice(
                    Tone.CAUTION,
                    tr("The large model has failed"),
                    explain(download.error) if download.error else why,
                )
            )
            self.footer.show(
                Button(tr("Go on with the small model"), self._then),
                Button(tr("Repair it"), self._start, "retake", "main"),
            )
        elif weights.is_fetched():
            self._state.show(notice(Tone.GOOD, tr("It is ready, and scores from now on.")))
            self.footer.show(onward)
        else:
            self._state.show(notice(Tone.CAUTION, text=explain(download.error)) if download.error else None)
            start = tr("Download {size} MB", size=round(weights.DOWNLOAD_BYTES / 1e6))
            self.footer.show(
                Button(tr("Later"), self._then, kind="quiet"), Button(start, self._start, "save", "main")
            )
