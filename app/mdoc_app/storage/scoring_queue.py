"""The large model's work, which goes on in the background while the exam does."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait


class ScoringQueue:
    """Scores pairs one at a time. A pair has no result, and so clears nobody, until its job is done."""

    def __init__(self) -> None:
        self.on_done: Callable[[], object] = lambda: None  # called on the queue's thread
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="large model")
        self._jobs: dict[str, Future[object]] = {}  # by the pair's id

    def add(self, pair_id: str, job: Callable[[], object]) -> None:
        def done(future: Future[object]) -> None:
            if error := future.exception():  # the pair stays "not assessed", and is scored again on resuming
                logging.getLogger(__name__).error("a photo was not scored", exc_info=error)
            del self._jobs[pair_id]
            self.on_done()

        self._jobs[pair_id] = future = self._thread.submit(job)
        future.add_done_callback(done)

    def pending(self) -> set[str]:
        """Return the ids of the pairs that are still to be scored."""
        return {pair_id for pair_id, future in list(self._jobs.items()) if not future.done()}

    def finish(self) -> None:
        """Wait for every job so far."""
        wait(list(self._jobs.values()))
