"""Reads the manual's pages, for the tests that run their examples."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    page.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "hardware/*.md")
    for page in ROOT.glob(pattern)
)


def tokens(page):
    found = MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))
    return [token for block in found for token in (block, *(block.children or ()))]


def blocks(page):
    """(language, text) of each fenced block, in order, with continued lines joined."""
    return [
        (token.info, token.content.replace("\\\n", "")) for token in tokens(page) if token.type == "fence"
    ]
