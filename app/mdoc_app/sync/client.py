"""Sync as the app sees it: pairing, its status, and rounds on a thread of its own."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from mdoc.errors import BadField, MdocError
from mdoc.language import tr
from mdoc.records.store import Store
from mdoc.records.vault.database import Damaged
from mdoc.sync.wire import Offer
from mdoc_app.sync import settling
from mdoc_app.sync.counts import Counts
from mdoc_app.sync.orphans import OrphanAlerts
from mdoc_app.sync.receiving import receive
from mdoc_app.sync.remote import Rejected, Remote
from mdoc_app.sync.sending import Attempt, Sender, is_for_sending
from mdoc_app.sync.state import Link, Refusal, SyncState, TwoCopies

INTERVAL_S = 60
_STOP_WAIT_S = 2


@dataclass(frozen=True)
class SyncStatus:
    """What the Server page shows."""

    paired: bool = False
    url: str = ""
    clinic: str = ""
    waiting: int = 0  # exams, the refused among them
    error: str | None = None
    refused: tuple[Refusal, ...] = ()
    to_settle: tuple[TwoCopies, ...] = ()
    offer: Offer | None = None
    notices: tuple[str, ...] = ()  # withdrawals that this phone had missed, and exports that hold a patient


class Sync:
    """Keeps one store in step with the clinic's server, in rounds: first it receives, then it sends."""

    def __init__(self, store: Store) -> None:
        self._store, self._state = store, SyncState(store)
        self.orphan_alerts = OrphanAlerts(store)
        self._counts = Counts(store)
        self._lock = threading.Lock()
        self._error: str | None = None
        self._for_sending: dict[Attempt, bool] = {}
        self._given_up: set[Attempt] = set()  # refused uploads, tried again after the next unlock
        self._thread: threading.Thread | None = None
        self._woken, self._stopping = threading.Event(), threading.Event()

    def pair(self, url: str, code: str) -> None:
        with self._lock:
            try:
                with closing(Remote(url)) as remote:
                    pairing = remote.pair(code)
            except MdocError as error:
                raise BadField("code" if isinstance(error, Rejected) else "address", str(error)) from error
            self._state.save_link(Link(url=remote.url, token=pairing.token, clinic=pairing.clinic))
            self._error = None
        self.wake()

    def unpair(self) -> None:
        with self._lock:
            self._state.save_link(None)
            self._error = None

    def status(self) -> SyncStatus:
        if (link := self._load()) is None:
            return SyncStatus(error=self._error)
        changed, known = self._store.sync.revisions(link.looked_at), self._for_sending
        self._for_sending = {
            key: known[key] if key in known else self._is_for_sending(key[0]) for key in changed
        }
        return SyncStatus(
            paired=True,
            url=link.url,
            clinic=link.clinic,
            waiting=len(link.waiting.union(key for (key, _), yes in self._for_sending.items() if yes)),
            error=self._error,
            refused=tuple(link.refused.values()),
            to_settle=tuple(each for key, each in link.to_settle.items() if not self._state.settlement(key)),
            offer=link.offer,
            notices=tuple(link.notices.values()),
        )

    def run_once(self) -> bool:
        """Run one round, and return whether anything may have changed. What goes wrong is in `status`."""
        with self._lock:
            try:
                if self._stopping.is_set() or (link := self._load()) is None:
                    return False
                if link.to_settle:  # a deleted patient's copies go, whether or not the server answers
                    self._state.keep_to_settle(link, [key for key, _ in self._store.sync.revisions()])
                with closing(Remote(link.url, link.token)) as remote:
                    self._error = self._round(remote, link)
            except MdocError as error:
                self._error = str(error)
            return True

    def send_again(self, exam_id: str) -> None:
        """Try a refused exam again in the next round."""
        self._given_up -= {attempt for attempt in tuple(self._given_up) if attempt[0] == exam_id}
        self.wake()

    def keep_my_answers(self, copies: TwoCopies) -> None:
        """Let this phone's answers replace those of the copy that was shown. Its photos are kept."""
        self._state.save_settlement(copies.exam_id, copies)
        self.wake()

    def take_their_answers(self, copies: TwoCopies) -> None:
        """Enter the other copy's findings here. Whatever still differs is listed again by the next round."""
        settling.take_answers(self._store, copies.theirs)
        self.wake()

    def fetch_model(self) -> bytes:
        """Download the published bundle. `Models` verifies it."""
        link = self._load()
        if link is None or link.offer is None:
            raise MdocError(tr("The server has published no model."))
        with closing(Remote(link.url, link.token)) as remote:
            return remote.model(link.offer)

    def start(self, on_change: Callable[[], object] = lambda: None) -> None:
        """Run a round every minute, and on `wake`, on a thread of its own."""

        def keep_running() -> None:
            while not self._stopping.is_set():
                self._woken.clear()
                changed = True
                try:
                    changed = self.run_once()
                except Exception as error:  # a thread that died would leave alerts unfetched, unseen
                    self._error = tr(
                        "Sync failed with {error}, and will try again.", error=type(error).__name__
                    )
                if not self._stopping.is_set():
                    if changed:
                        on_change()
                    self._woken.wait(INTERVAL_S)

        self._thread = threading.Thread(target=keep_running, name="sync", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Stop for good. A stalled request is left behind, so that locking never waits for the network."""
        self._stopping.set()
        self.wake()
        if self._thread:
            self._thread.join(_STOP_WAIT_S)

    def _round(self, remote: Remote, link: Link) -> str | None:
        """Receive, send, and receive again to confirm. Return an error on the server's side, if any."""
        sender = Sender(self._store, remote, link, self._given_up, self._stopping)
        damaged = receive(self._store, remote, link, self.orphan_alerts)
        self.orphan_alerts.report(remote.acknowledge)
        if sender.send_all(damaged) and not self._stopping.is_set():
            receive(self._store, remote, link, self.orphan_alerts)
            sender.send_all()
        if not self._stopping.is_set():
            self._counts.report(remote, link)
            self._state.save_link(link)
        return next(iter(sender.failures.values()), None)

    def _is_for_sending(self, exam_id: str) -> bool:
        try:
            exam = self._store.exam(exam_id)
            return is_for_sending(self._store.patient(exam.patient_id), exam)
        except MdocError:
            return True  # it is damaged, and trying to send it will say so

    def _load(self) -> Link | None:
        try:
            return self._state.link()
        except Damaged:
            self._error = tr("The link to the server is damaged: pair this device again.")
            return None
