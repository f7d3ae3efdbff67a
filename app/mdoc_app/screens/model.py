"""The model in use: its card, a new one from a file or the server, and going back."""

from collections.abc import Callable

from kivy.metrics import dp

from mdoc.bundle import Manifest
from mdoc.errors import MdocError
from mdoc.wire import Offer
from mdoc_app.rig import explain
from mdoc_app.screens import files, settings
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button
from mdoc_app.ui.layout import Column, Row, Text, card, lead
from mdoc_app.ui.notices import fact, notice
from mdoc_app.ui.page import Page
from mdoc_app.wording import Message, Tone


def _card(manifest: Manifest) -> Column:
    """The card's indented lines are its figures."""
    lines = manifest.card().splitlines()
    parts = (
        fact(*line.strip().rpartition(": ")[::2]) if line.startswith(" ") else Text(line, theme.SMALL)
        for line in lines
    )
    return card(*parts, gap=dp(8))


class ModelPage(Page):
    def __init__(self, shell: Shell) -> None:
        super().__init__("Model", back=lambda: shell.show(settings.SettingsPage(shell)))
        self._shell, self._clinic = shell, shell.open

    def on_enter(self) -> None:
        models = self._clinic.models

        def load() -> tuple[Manifest | MdocError, Offer | None, bool]:
            offer = self._clinic.sync.status().offer
            offer = offer if offer and offer.sha256 != models.sha256 else None
            try:
                return models.scorer.manifest, offer, bool(models.sha256)
            except MdocError as error:
                return error, offer, bool(models.sha256)

        self._shell.close_sheet()
        self._shell.run(load, lambda loaded: self._fill(*loaded))

    def _fill(self, manifest: Manifest | MdocError, offer: Offer | None, can_go_back: bool) -> None:
        shell = self._shell
        offered = (
            Message(Tone.NEUTRAL, "A new model is available", f"{offer.name}, from your clinic's server.")
            if offer
            else None
        )
        self.body.show(
            offered and notice(offered, lambda: self._consider(self._clinic.sync.fetch_model), "model"),
            *(
                [notice(Message(Tone.DANGER, "The model cannot score", explain(manifest)))]
                if isinstance(manifest, MdocError)
                else [lead(manifest.name, "In use"), _card(manifest)]
            ),
        )

        def go_back() -> None:
            question = "The model before this one scores from now on. Results so far stay as they are."
            shell.ask(
                "Go back?",
                question,
                "Go back a model",
                lambda: shell.run(self._clinic.go_back_a_model, lambda _: self.on_enter()),
            )

        def from_file() -> None:
            files.choose(shell, "Choose a model", {".mdoc"}, lambda document: self._consider(document.read))

        self.footer.show(
            Row(
                Button("Go back", go_back, "retake") if can_go_back else None,
                Button("Import", from_file, "folder"),
                gap=dp(8),
            )
        )

    def _consider(self, fetch: Callable[[], bytes]) -> None:
        """It is verified, and its card is shown, before it scores anyone."""
        shell, models = self._shell, self._clinic.models

        def verify() -> tuple[bytes, Manifest]:
            bundle = fetch()
            return bundle, models.verify(bundle).manifest

        def offer(bundle: bytes, manifest: Manifest) -> None:
            use = Button(
                "Use this model",
                lambda: shell.run(lambda: models.install(bundle), lambda _: self.on_enter()),
                kind="main",
            )
            shell.sheet(
                manifest.name,
                notice(Message(Tone.GOOD, "", "It gave its known answer on this device.")),
                _card(manifest),
                use,
            )

        shell.run(verify, lambda verified: offer(*verified), busy="Checking the model…")
