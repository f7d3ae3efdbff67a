"""Going through a dataset's rows on all cores, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from mdoc.batch import in_parallel
from mdoc.datasets.manifest import Row
from mdoc.errors import MdocError
from mdoc.progress import progress_bar

_Answer = TypeVar("_Answer")


def for_each_row(description: str, work: Callable[[Row], _Answer], rows: Sequence[Row]) -> Iterator[_Answer]:
    """Yield `work(row)` for each row, in order. The first that fails raises an error that names it."""
    with progress_bar(description, len(rows)) as advance:
        for row, answer in in_parallel(work, rows):
            if isinstance(answer, MdocError):
                raise MdocError(f"manifest, row {row.number}: {answer}")
            yield answer
            advance()
