"""Each page's examples run in order, in a shell, in a copy of the checkout, as its reader would type them."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from mdoc_device.simulator import Finding, Scene
from tests.manual import PAGES, ROOT, blocks

pytestmark = pytest.mark.slow

# Their stand-ins are in tests/server/test_manual.py and tests/device/test_manual.py.
SERVER_PAGES = ("docs/reference/deploy.md", "docs/reference/redcap.md", "docs/guides/administrator.md")
ON_A_BOARD = r"^mdoc device flash|^mdoc calibrate --operator|usb_illuminator"

NOT_RUN = {
    r"^make test": "it is what runs this",
    r"^make apk": "it downloads Android's SDK",
    r"^MDOC_TEST_PORT=": "the same tests run on the firmware in simavr",
    r"^MDOC_HISTORIES=": "the same test runs with fewer histories",
    r"pycox|benchmarks\.": "`make bench` runs the benchmarks",
}

AWAIT_WINDOW = "timeout 120 xdotool search --sync --onlyvisible --class .; sleep 3"
AWAIT_PAGE = (
    'python -c "import httpx; httpx.Client(transport=httpx.HTTPTransport(retries=10), timeout=60)'
    ".get('http://127.0.0.1:{port}').raise_for_status()\""
)
# What a reader does besides typing the line, and smaller jobs for the lines that would take minutes.
CHANGES = {
    r'^pip install "\.\[': r"python -m venv .venv; source .venv/bin/activate; \g<0>",
    r"^(mdoc app\b[^#\n]*).*": rf"xvfb-run -a sh -ec '\1 & {AWAIT_WINDOW}; kill $!'",
    r"^mdoc cohort serve .*": rf"\g<0> --port {{port}} & {AWAIT_PAGE}; kill $!",
    r"^keytool .*": r"printf '%s\\n' secret secret Clinic '' '' '' '' '' yes | \g<0>",
    r"^(.*?) +#.* exits with (\d)": r"\1 && exit 1 || test $? = \2",
    r"\b8786\b": "{port}",
    r"^mdoc segmenter .*": r"\g<0> --steps 20",
    r"^mdoc train (?!.*--epochs).*": r"\g<0> --epochs 1",
    r"^mdoc cohort (survival|nomogram) RADCURE.*": r"\g<0> --models cox",
    r"^mdoc cohort classify RADCURE.*": r"\g<0> --models lda --impute mean --select all",
}


def examples(page):
    """(language, text) of each Python block, and of each shell block less the lines that are not run here."""
    left_out = re.compile("|".join([ON_A_BOARD, *NOT_RUN]))
    for language, text in blocks(page):
        lines = [line for line in text.splitlines() if not left_out.search(line)]
        if language == "sh" and lines:
            yield language, "\n".join(lines)
        elif language == "python" and not left_out.search(text):
            yield language, text


def as_run(script):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for pattern, replacement in CHANGES.items():
        script = re.sub(pattern, replacement.format(port=port), script, flags=re.MULTILINE)
    return script


@pytest.fixture
def folder(tmp_path):
    """The project's files, and the photos that a reader is expected to bring."""
    folder = tmp_path / "mdoc"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "build", "demo", "__pycache__"))
    shots = Scene(12, Finding.TUMOUR).pair()
    for place in folder, folder / "photos":
        place.mkdir(exist_ok=True)
        (place / "wl.jpg").write_bytes(shots.wl.jpeg())
        (place / "af.jpg").write_bytes(shots.af.jpeg())
    yield folder
    shutil.rmtree(folder)  # it may hold a whole environment


def run(language, text, folder):
    """The exit status, and all that was printed. Whatever the example left running is ended."""
    command = [sys.executable, "-c", text] if language == "python" else ["bash", "-exc", as_run(text)]
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "XDG_DATA_HOME": str(folder / "user data"),
        "PIP_CONSTRAINT": (ROOT / "constraints.txt").as_uri(),
    }
    with (folder / "printed.txt").open("w+") as printed:
        shell = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=printed, stderr=printed, start_new_session=True
        )
        try:
            status = shell.wait(900)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        printed.seek(0)
        return status, printed.read()


@pytest.mark.parametrize("page", [page for page in PAGES if page not in SERVER_PAGES and any(examples(page))])
def test_the_examples_run(page, folder, request):
    for language, text in examples(page):
        if "RADCURE" in text:
            for workbook in request.getfixturevalue("real_data").glob("tables/*.xlsx"):
                shutil.copyfile(workbook, folder / workbook.name)
        status, printed = run(language, text, folder)
        assert status == 0, printed


@pytest.mark.parametrize(
    "script",
    [
        "mdoc score missing.jpg\ntrue",
        "mdoc score wl.jpg   # exits with 3",
        "mdoc score missing.jpg   # exits with 3\ntrue",
    ],
)
def test_an_example_that_goes_wrong_is_found_out(script, folder):
    assert run("sh", script, folder)[0] != 0
