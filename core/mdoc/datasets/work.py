"""Going through a dataset's rows on all cores, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from mdoc.batch import in_parallel
from mdoc.datasets.manifest import Row
from mdoc.errors import MdocError
from mdoc.progress import progress_bar

_Answer = TypeVar("_Answer")


def for_each_row(description: str, work: Callable[[Row], _Answer], rows: Sequence[Row]) -> Iterator[_Answer]:
    """The answers, in order. The first row that fails stops it, and is named."""
    with progress_bar(description, len(rows)) as advance:
        for row, answer in in_parallel(work, rows):
            if isinstance(answer, MdocError):
                raise MdocError(f"manifest, row {row.number}: {answer}")
            yield answer
            advance()
