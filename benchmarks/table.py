"""The form in which the benchmarks print their results: Markdown, ready for docs/performance.md."""

import textwrap
from collections.abc import Iterable, Sequence


def print_paragraph(text: str) -> None:
    print(textwrap.fill(text, 120, break_on_hyphens=False, break_long_words=False), end="\n\n", flush=True)


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is known, since measuring one can take minutes."""
    _print_row(header)
    print("|---" * len(header) + "|")
    for row in rows:
        _print_row(row)
    print(flush=True)


def _print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
