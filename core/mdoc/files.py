"""Writing files so that nothing is lost: whole or not at all, and never over a user's results unasked."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from mdoc.errors import MdocError


def write_atomically(path: Path, data: bytes) -> None:
    with atomic_file(path) as file:
        file.write(data)


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """After a crash, `path` holds either its old bytes or all of the new ones."""
    make_folder(path.parent)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError) and error.filename == str(partial):
            error.filename = str(path)  # the name that the user gave
        raise
    _keep_name(path)


def make_folder(folder: Path) -> None:
    """With its parents, so that they all outlast a power cut."""
    for missing in reversed([*takewhile(lambda each: not each.exists(), (folder, *folder.parents))]):
        missing.mkdir(exist_ok=True)
        _keep_name(missing)


def _keep_name(path: Path) -> None:
    """A new name outlasts a power cut only once its folder is on the disk."""
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    """Stop if `path` is a file, or a folder with anything in it, unless the user passed --overwrite."""
    if not overwrite and path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise MdocError(f"{path} already exists: choose another name, or pass --overwrite")
