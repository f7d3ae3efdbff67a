"""One program at a time may use a store's folder."""

import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from mdoc.errors import MdocError
from mdoc.language import tr

LOCK_FILE = "exams.lock"

# By process and folder: a forked process inherits these, but not the locks.
_locks: dict[tuple[int, Path], ExitStack] = {}
_holders: Counter[tuple[int, Path]] = Counter()
_thread_lock = threading.RLock()


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other processes out of the folder, or raise MdocError if one is in it. Claims can be nested."""
    key = os.getpid(), folder.resolve()
    with _thread_lock:
        if not _holders[key]:
            _locks[key] = _lock(folder)
        _holders[key] += 1
    try:
        yield
    finally:
        with _thread_lock:
            _holders[key] -= 1
            if not _holders[key]:
                del _holders[key]
                _locks.pop(key).close()
                with suppress(OSError):  # a restore that failed leaves nothing behind
                    if [path.name for path in folder.iterdir()] == [LOCK_FILE]:
                        (folder / LOCK_FILE).unlink()


def _lock(folder: Path) -> ExitStack:
    """Take SQLite's lock on an empty file: it works on every platform, and ends with the process."""
    lock = ExitStack()
    try:
        sql = sqlite3.connect(folder / LOCK_FILE, timeout=0, check_same_thread=False)
        lock.enter_context(closing(sql)).executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:
        lock.close()
        # Any other error is a disk too full or read-only for the lock file, where the store must still open.
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise MdocError(
                tr("{folder} is open in another mDOC window or program: close that first", folder=str(folder))
            ) from None
    return lock
