"""Working through many photos on all cores, in order and in flat memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from mdoc.errors import MdocError

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")
_MAX_THREADS = 8  # past this, the threads only queue for the interpreter


def in_parallel(
    work: Callable[[_Item], _Answer], items: Iterable[_Item]
) -> Iterator[tuple[_Item, _Answer | MdocError]]:
    """Yield each item with its answer or its MdocError, in order. Only a few are under way at once."""

    def attempt(item: _Item) -> tuple[_Item, _Answer | MdocError]:
        try:
            return item, work(item)
        except MdocError as error:
            return item, MdocError(*error.args)  # without the traceback, which holds on to pixels

    threads = min(_MAX_THREADS, os.cpu_count() or 1)
    pending: deque[Future[tuple[_Item, _Answer | MdocError]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(attempt, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
