"""The manual's links lead somewhere, and the commands that its sentences name exist."""

import re
import shlex
import tomllib
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from cyclopts import App, CycloptsError, MissingArgumentError

from mdoc.cli import main
from tests.manual import PAGES, ROOT, blocks, tokens

MDOC = re.compile(r"(?:\.venv[/\\](?:bin|Scripts)[/\\])?(mdoc(?: .*)?)")


def mentions(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def anchors(page):
    """As GitHub names them."""
    found, uses = tokens(page), Counter()
    for opening, heading in pairwise(found):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            name = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            yield f"{name}-{uses[name]}" if uses[name] else name
            uses[name] += 1


def links(page):
    for token in tokens(page):
        yield from (token.attrs[name] for name in ("href", "src") if name in token.attrs)
        if token.type.startswith("html"):
            yield from re.findall(r'(?:href|src)="([^"]+)"', token.content)


def resolves(link, page):
    url = urlsplit(link)
    target = (ROOT / page).parent / unquote(url.path) if url.path else ROOT / page
    return bool(url.scheme) or (
        target.exists() and (not url.fragment or unquote(url.fragment) in anchors(target))
    )


@pytest.fixture
def parse(monkeypatch):
    """Takes a line through the real command line's parser, and stops short of the command."""

    def parse_only(app, arguments):
        app.parse_args(arguments, exit_on_error=False, print_error=False)
        return 0

    monkeypatch.setattr(App, "__call__", parse_only)

    def parse(line):
        assert main(shlex.split(re.split(r" [>|&]", line)[0], comments=True)[1:]) == 0

    return parse


@pytest.mark.parametrize("page", PAGES)
def test_every_relative_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_a_link_to_a_missing_page_or_heading_does_not_resolve():
    assert resolves("scoring.md#from-python", "docs/reference/app.md")
    assert not resolves("scoring.md#from-fortran", "docs/reference/app.md")
    assert not resolves("scoring.md", "README.md")


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_every_command_in_a_sentence_parses(page, parse):
    for mention in mentions(page):
        if match := MDOC.fullmatch(mention):
            with suppress(MissingArgumentError):  # a sentence may name a command without its arguments
                parse(match[1])


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["mdoc scor wl.jpg", "mdoc score wl.jpg --colour", "mdoc server stop", "mdoc simulate --colour"]
)
def test_a_wrong_line_does_not_parse(line, parse):
    with pytest.raises(CycloptsError) as refusal:
        parse(line)
    assert refusal.type is not MissingArgumentError


def test_every_make_target_and_extra_that_is_named_exists():
    lines = [text for page in PAGES for language, text in blocks(page) if language == "sh"]
    text = "\n".join([*lines, *(mention for page in PAGES for mention in mentions(page))])
    makefiles = "".join(file.read_text() for file in (ROOT / "Makefile", *ROOT.glob("make/*.mk")))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    targets = set(re.findall(r"(?m)^make ([a-z][\w-]*)", text))
    extras = {name for names in re.findall(r"install .*\[([\w,]+)\]", text) for name in names.split(",")}
    assert "test" in targets
    assert "app" in extras
    assert targets <= set(re.findall(r"(?m)^([\w-]+):", makefiles))
    assert extras <= project["optional-dependencies"].keys()
