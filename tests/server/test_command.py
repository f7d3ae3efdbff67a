import re
import socket
import ssl
from contextlib import closing

import httpx
import psutil
import pytest

from mdoc.cli import main
from mdoc.errors import MdocError
from mdoc_app.sync.remote import Remote
from mdoc_server.storage.database import ServerDatabase
from tests.server.clinic import PASSWORD, PICTURES, exam, text_of
from tests.server.process import self_signed, started

pytestmark = pytest.mark.slow


def set_up(browser, link):
    form = {"token": link.strip().partition("token=")[2], "clinic": "Hill Street", "username": "admin"}
    return browser.post("/setup", data=form | {"password": PASSWORD}, follow_redirects=True)


def pairing_code(browser):
    csrf = re.search(r'name="csrf" value="([\w-]+)"', browser.get("/phones").text)[1]
    page = browser.post("/phones", data={"csrf": csrf, "name": "Room 1"}, follow_redirects=True)
    return re.search(r'id="code">([\w-]+)', page.text)[1]


def test_a_first_run_then_a_backup_a_restore_and_a_forgotten_password(database_url, tmp_path, capsys):
    data = ["--data", str(tmp_path / "data"), *(["--database", database_url] if database_url else [])]
    workers = ["--workers", "2"] if database_url else []
    with (
        started(*data, *workers, "--simulate") as (process, url),
        httpx.Client(base_url=url, timeout=300) as browser,
    ):
        assert url.startswith("http://127.0.0.1:")
        assert "No exam has arrived yet" in text_of(set_up(browser, process.stdout.readline()))
        token = httpx.post(f"{url}/pair", json={"code": pairing_code(browser)}, timeout=300).json()["token"]
        for _ in range(10):  # each on a connection of its own, for any worker to take
            with closing(Remote(url, token)) as remote:
                remote.send(exam(), PICTURES)
        assert (len(psutil.Process(process.pid).children()) >= 2) == bool(workers)
        assert main(["server", "backup", str(tmp_path / "backup.zip"), *data]) == 0
    private = [tmp_path / "backup.zip", *tmp_path.glob("data/*")]
    assert {path.stat().st_mode & 0o077 for path in private} == {0}
    restored = ["--data", str(tmp_path / "restored")]
    assert main(["server", "restore", str(tmp_path / "backup.zip"), *restored]) == 0
    assert capsys.readouterr().out.count(": 10 exams") == 2
    assert main(["server", "invite", "admin", *restored]) == 0
    assert capsys.readouterr().out.startswith("/setup?token=")
    assert main(["server", "run", "--port", "0", *restored]) == 1
    assert "pass --simulate" in capsys.readouterr().err


def test_https_works_and_a_phone_refuses_a_certificate_that_it_does_not_trust(tmp_path, monkeypatch):
    self_signed(pem := tmp_path / "server.pem", pem)
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("no_proxy", "*")
    with started("--data", tmp_path / "data", "--certificate", pem) as (process, url):
        with httpx.Client(
            base_url=url, verify=ssl.create_default_context(cafile=pem), timeout=300
        ) as browser:
            set_up(browser, process.stdout.readline())
            code = pairing_code(browser)
        with closing(Remote(url)) as remote, pytest.raises(MdocError, match="is not trusted"):
            remote.pair(code)
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        with closing(Remote(url)) as remote:
            assert remote.pair(code).clinic == "Hill Street"


def test_a_wrong_command_gets_one_line_that_says_what_to_do(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MDOC_SERVER_SETTINGS", "")
    (tmp_path / "notes.txt").write_text("Not a backup")
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged" / "server.sqlite").write_text("Not a database" * 100)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, told in (
            ("backup backup.zip --data nowhere", "holds no server"),
            ("backup notes.txt --data nowhere", "--overwrite"),
            ("restore notes.txt --data new", "no server's backup"),
            ("restore missing.zip --data new", "No such file"),
            (f"run --data new --port {taken.getsockname()[1]}", "choose another --port"),
            ("run --data new --host 192.0.2.1", "unencrypted"),
            ("run --data new --workers 2", "need PostgreSQL"),
            ("run --data new --port 0 --database sqlite://", "postgresql://"),
            ("run --data damaged --port 0", "not a database"),
            ("restore notes.txt --data damaged", "not a database"),
            ("run --data new --port 0 --certificate notes.txt", "notes.txt"),
            ("invite someone --data new", "no clinic yet"),
        ):
            assert main(["server", *arguments.split()]) == 1
            (line,) = capsys.readouterr().err.splitlines()
            assert told in line


@pytest.mark.parametrize(
    ("place", "mode"),
    [
        ("db.example.org/x", "require"),
        ("db.example.org/x?sslmode=disable", "disable"),
        ("localhost/x", None),
        ("/x", None),
    ],
)
def test_a_database_on_another_machine_needs_tls_unless_told_otherwise(place, mode, tmp_path, monkeypatch):
    monkeypatch.delenv("PGSSLMODE", raising=False)
    engine = ServerDatabase(f"postgresql://mdoc@{place}", tmp_path).engine  # it connects only when it is used
    assert engine.url.query.get("sslmode") == mode
