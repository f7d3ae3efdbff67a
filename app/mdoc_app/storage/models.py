"""Which model scores: the shipped one, or the latest that was installed over it."""

import logging
from contextlib import suppress

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.records.store import Store
from mdoc.records.vault.database import Damaged
from mdoc.scoring.large.weights import is_fetched
from mdoc.scoring.result import Result
from mdoc.scoring.scorer import Scorer

_INSTALLED = "app/models"  # their checksums, with the one in use last
_BUNDLE = "app/model/"
_SMALL_ONLY = "app/small-model-only"


class Models:
    """Installed bundles lie in the store, so that a restored phone scores as the lost one did."""

    def __init__(self, store: Store) -> None:
        self._values, self._simulated = store.values, store.simulated
        self._scorer: Scorer | None = None
        self.large_failed = False  # until `retry_large` or the next unlock, the small model scores alone

    @property
    def scorer(self) -> Scorer:
        """The model in use. A damaged bundle is an error: scoring never moves to another bundle unasked."""
        scorer = self._scorer
        if scorer is None or (_lacks_large_model(scorer) and self._wants_large and is_fetched()):
            shipped = "phantom" if self._simulated else "starter"
            bundle = (self._values.get(_BUNDLE + self.sha256) or b"") if self.sha256 else shipped
            self._scorer = scorer = self._load(bundle)
        return scorer

    @property
    def small_only(self) -> bool:
        """Whether the user has switched the large model off, as on a phone with too little memory for it."""
        with suppress(Damaged):
            return bool(self._values.get(_SMALL_ONLY))
        return False

    def use_large(self, used: bool) -> None:
        self._values.put(_SMALL_ONLY, b"" if used else b"yes")
        self.retry_large()

    def retry_large(self) -> None:
        self.large_failed = False
        self.unload()

    def unload(self) -> None:
        self._scorer = None

    def finish(self, scorer: Scorer, preview: Result) -> Result:
        """Add the large model's opinion. If that fails, the result is the small model's, and says so."""
        try:
            return scorer.finish(preview)
        except Exception as error:  # each runtime has errors of its own, such as for a lack of memory
            self._give_up_large(error)
            return preview

    @property
    def can_fetch_large_model(self) -> bool:
        """Whether the model in use would score better with the large model, which is not on this device."""
        try:
            return not is_fetched() and _lacks_large_model(self.scorer)
        except MdocError:  # it is reported when a photo is scored, and under Settings
            return False

    @property
    def sha256(self) -> str:
        """The checksum of the installed bundle, even a damaged one; empty for the shipped model."""
        return "".join(self._installed()[-1:])

    def verify(self, bundle: bytes) -> Scorer:
        """Load a bundle, which checks its checksums and known answer, and see that the app can use it."""
        scorer = self._load(bundle)
        if scorer.manifest.simulated and not self._simulated:
            raise MdocError(
                tr(
                    "{model} learned from simulated photos, and cannot score patients",
                    model=scorer.manifest.name,
                )
            )
        if "wl" not in scorer.manifest.heads:
            raise MdocError(
                tr(
                    "{model} cannot score a white-light photo alone: choose another",
                    model=scorer.manifest.name,
                )
            )
        return scorer

    def install(self, bundle: bytes) -> None:
        scorer = self.verify(bundle)
        self._values.put(_BUNDLE + scorer.sha256, bundle)
        self._use([*(each for each in self._installed() if each != scorer.sha256), scorer.sha256])
        self._scorer = scorer

    def go_back(self) -> None:
        if not (left := self.sha256):
            raise MdocError(tr("the shipped model is in use, and there is none before it"))
        self._use(self._installed()[:-1])
        self.unload()
        self._values.delete(_BUNDLE + left)

    @property
    def _wants_large(self) -> bool:
        return not (self.large_failed or self.small_only)

    def _load(self, bundle: str | bytes) -> Scorer:
        try:
            return Scorer.load(bundle, large=self._wants_large)
        except Exception as error:
            small = Scorer.load(bundle, large=False)  # this raises too if the fault is the bundle's
            self._give_up_large(error)
            return small

    def _give_up_large(self, error: Exception) -> None:
        if not isinstance(error, MdocError):
            logging.getLogger(__name__).error("the large model failed", exc_info=error)
        self.large_failed = True
        self.unload()

    def _installed(self) -> list[str]:
        try:
            return (self._values.get(_INSTALLED) or b"").decode().split()
        except Damaged:
            return ["unknown"]  # no bundle has that name, so nothing scores until the user chooses a model

    def _use(self, checksums: list[str]) -> None:
        self._values.put(_INSTALLED, " ".join(checksums).encode())


def _lacks_large_model(scorer: Scorer) -> bool:
    return scorer.manifest.large is not None and not scorer.large
