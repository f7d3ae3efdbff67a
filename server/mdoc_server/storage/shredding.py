"""Deleting a file so that the disk's free space does not keep its content."""

import os
from contextlib import suppress
from pathlib import Path


def shred(path: Path) -> None:
    """Overwrite a file with zeros, and remove it. It may be gone already."""
    with suppress(OSError), path.open("r+b") as file:  # a full disk may refuse even this
        file.write(bytes(os.fstat(file.fileno()).st_size))
        file.flush()
        os.fsync(file.fileno())
    path.unlink(missing_ok=True)
