"""Each shell block of the server's pages runs as it is written, in a world of the test's own."""

import os
import re
import shlex
import ssl
from pathlib import Path

import httpx
import pytest

from mdoc_server.research.redcap import form
from mdoc_server.server import Settings
from tests.manual import blocks
from tests.server.clinic import exam, pair, running, serving, site
from tests.server.process import mdoc, self_signed, started
from tests.server.research.redcap import FakeRedcap

pytestmark = pytest.mark.slow
BLOCKS = [
    pytest.param(text, id=f"{page}-{number}")
    for page in ("guides/administrator", "reference/deploy", "reference/redcap")
    for number, (language, text) in enumerate(blocks(f"docs/{page}.md"), 1)
    if language == "sh"
]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The working folder, with a certificate. It stands for /var/lib and the user's data folder too."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user"))
    monkeypatch.delenv("MDOC_DATABASE_URL", raising=False)
    self_signed(tmp_path / "fullchain.pem", tmp_path / "privkey.pem")
    return tmp_path


def in_our_world(block, redcap_url, cluster):
    for theirs, ours in {
        r"/var/lib/": "./",
        r"0\.0\.0\.0": "127.0.0.1",
        r" --port \d+": "",  # `started` takes a free one
        r"postgresql://\S+": lambda _: cluster.new_database(),
        r"https://redcap\.example\.org": f"{redcap_url}/redcap",
    }.items():
        block = re.sub(theirs, ours, block)
    assert not re.search(r"[ =][/~]|://(?!(mdoc@)?127\.0\.0\.1:)", block), "it would reach outside the test"
    return [words for line in block.splitlines() if (words := shlex.split(line, comments=True))]


def run(lines):
    """Gives what the commands that end by themselves printed."""
    environment, printed = dict(os.environ), ""
    for words in lines:
        match words:
            case ["pip", "install", _]:
                pass  # the wheel's test installs each extra
            case ["export", assignment]:
                environment.update([assignment.split("=", 1)])
            case ["mdoc", "server", "run", *options]:
                with started(*options, env=environment) as (_, url):
                    trusted = ssl.create_default_context(cafile="fullchain.pem")
                    answer = httpx.get(f"{url}/health", verify=trusted, trust_env=False, timeout=300)
                    assert answer.json() == {"status": "ok"}
                    assert url.startswith("https") == ("--certificate" in words)
            case ["mdoc", *arguments]:
                printed += mdoc(*arguments, env=environment)
            case _:
                pytest.fail(f"this test cannot run {shlex.join(words)}")
    return printed


@pytest.mark.parametrize("block", BLOCKS)
def test_a_block_of_the_manual_works(block, home, cluster):
    if "server run" not in block:  # then it is for a server that is in use
        for folder in ("mdoc", "user/mdoc/server"):
            with running(Settings(home / folder)) as clinic:
                clinic.phone().send(exam(site(pair(simulated=False)), simulated=False))
    redcap = FakeRedcap(form.dictionary())
    with serving(redcap.app) as url:
        printed = run(in_our_world(block, url, cluster))
    for command, result in {
        "server backup": "mdoc-backup.zip: 1 exams",
        "server restore": "mdoc-restored: 1 exams",
        "redcap push": "1 records and 2 photos pushed",
        "redcap pull": "0 decisions pulled, 0 skipped\n",
    }.items():
        assert command not in block or result in printed
    if "redcap dictionary" in block:
        assert FakeRedcap(Path(printed.strip()).read_bytes()).fields == redcap.fields


def test_a_line_that_does_not_work_fails(home):
    for line in ("mdoc server backup backup.zip", "mdoc server run --workers 2"):
        with pytest.raises(AssertionError, match=r"holds no server|need PostgreSQL"):
            run([line.split()])
