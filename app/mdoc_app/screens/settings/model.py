"""The model in use: its card, a new one from a file or the server, and going back."""

from collections.abc import Callable
from functools import partial

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.scoring.bundle import Manifest
from mdoc.scoring.large.weights import is_fetched
from mdoc.sync.wire import Offer
from mdoc_app.hosts.rig import explain
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.parts import files
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button
from mdoc_app.ui.inputs.choices import Checkbox
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow, card, page_heading
from mdoc_app.ui.notices import notice
from mdoc_app.wording import Tone


def _card(manifest: Manifest) -> WidgetColumn:
    """Return the model's card, with its indented lines, which hold the figures, in bold."""
    lines = manifest.card().splitlines()
    return card(*(Text(line.strip(), theme.LABEL if line.startswith(" ") else theme.SMALL) for line in lines))


class ModelPage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Model"), back=shell.go.settings)
        self._clinic = shell.open

    def on_enter(self) -> None:
        models = self._clinic.models

        def load() -> tuple[Manifest | MdocError, Offer | None, bool]:
            offer = self._clinic.sync.status().offer
            offer = offer if offer and offer.sha256 != models.sha256 else None
            try:
                return models.scorer.manifest, offer, bool(models.sha256)
            except MdocError as error:
                return error, offer, bool(models.sha256)

        self.shell.close_sheet()
        self.shell.run(load, lambda loaded: self._fill(*loaded), busy=None)

    def _fill(self, manifest: Manifest | MdocError, offer: Offer | None, can_go_back: bool) -> None:
        self.body.show()
        if offer:
            source = tr("{model}, from your clinic's server.", model=offer.name)
            fetch = partial(self._consider, self._clinic.sync.fetch_model)
            self.body.add_widget(notice(Tone.NEUTRAL, tr("A new model is available"), source, fetch, "model"))
        if isinstance(manifest, MdocError):
            self.body.add_widget(notice(Tone.DANGER, tr("The model cannot score"), explain(manifest)))
        else:
            self.body.add_widget(
                WidgetColumn(
                    page_heading(manifest.name, tr("In use")), self._large_model(manifest), _card(manifest)
                )
            )
        back = Button(tr("Go back"), self._ask_to_go_back, "retake") if can_go_back else None
        self.footer.show(WidgetRow(back, Button(tr("Import"), self._import, "folder")))

    def _large_model(self, manifest: Manifest) -> WidgetRow | None:
        shell, models = self.shell, self._clinic.models
        if manifest.large is None:
            return None
        if is_fetched() and not models.large_failed:
            return Checkbox(
                tr("Use the large model"),
                tr("Switch it off only if this device has too little memory for it."),
                not models.small_only,
                lambda used: shell.do(partial(models.use_large, used), self.on_enter),
            )
        title = tr("The large model has failed") if models.large_failed else tr("Get the large model")
        offer = partial(shell.go.large_model, shell.go.model)
        return notice(Tone.CAUTION, title, tr("The small model scores alone."), offer)

    def _ask_to_go_back(self) -> None:
        text = tr("The model before this one scores from now on. Results so far stay as they are.")
        go_back = partial(self.shell.do, self._clinic.go_back_a_model, self.on_enter)
        self.shell.ask(tr("Go back?"), text, tr("Go back a model"), go_back)

    def _import(self) -> None:
        files.choose(
            self.shell, tr("Choose a model"), {".mdoc"}, lambda document: self._consider(document.read)
        )

    def _consider(self, fetch: Callable[[], bytes]) -> None:
        """Fetch and verify a bundle, show its card, and offer to use it."""
        shell, models = self.shell, self._clinic.models

        def verify() -> tuple[bytes, Manifest]:
            bundle = fetch()
            return bundle, models.verify(bundle).manifest

        def offer(bundle: bytes, manifest: Manifest) -> None:
            verified = notice(Tone.GOOD, text=tr("It gave its known answer on this device."))
            use = partial(shell.do, lambda: models.install(bundle), self.on_enter)
            shell.sheet(
                manifest.name, verified, _card(manifest), Button(tr("Use this model"), use, kind="main")
            )

        shell.run(verify, lambda verified: offer(*verified), busy=tr("Checking the model…"))
