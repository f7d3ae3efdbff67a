"""Loading torch and its companions quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def large_imports() -> Iterator[None]:
    """Keep the garbage collector from scanning the modules that are imported inside, now or later.

    They hold very many objects and little garbage, and the scans would add much to their loading time.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
