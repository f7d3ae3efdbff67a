"""Fetching the large model in the background. It goes on while mDOC is locked."""

import threading
from collections.abc import Callable
from contextlib import suppress

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.scoring.large import weights


class _Stopped(Exception):
    pass


class LargeModelDownload:
    def __init__(self) -> None:
        self.fraction = 0.0
        self.error: Exception | None = None
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()

    @property
    def running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self, on_done: Callable[[], object]) -> None:
        """Start, or go on from where an earlier download stopped. A sound file is not fetched again."""
        self._stop.clear()
        if not self.running:
            self.error = None
            self._thread = threading.Thread(target=self._fetch, args=[on_done], name="download", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._stop.set()

    def _fetch(self, on_done: Callable[[], object]) -> None:
        def progress(arrived: int) -> None:
            self.fraction = arrived / weights.DOWNLOAD_BYTES
            if self._stop.is_set():
                raise _Stopped

        try:
            with suppress(_Stopped):
                weights.fetch(progress=progress)
                on_done()
        except (MdocError, OSError) as error:
            self.error = error
        except ImportError:  # a phone cannot convert the hub's file
            self.error = MdocError(
                tr("the large model comes with the app: install mDOC again, over this one")
            )
