"""A PostgreSQL cluster in a temporary folder, on a free port of loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = shutil.which(name) or (debian and str(debian[-1]))
    assert found, f"PostgreSQL's {name} is not installed: run make setup"
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self, port):
        self._base = f"postgresql://mdoc@127.0.0.1:{port}"
        self._made = 0

    def run(self, statement):
        with psycopg.connect(f"{self._base}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        self._made += 1
        self.run(f"CREATE DATABASE clinic_{self._made}")
        return f"{self._base}/clinic_{self._made}"


@contextmanager
def cluster(durable=False):
    user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
    with tempfile.TemporaryDirectory(prefix="mdoc-postgres-") as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        create = [
            program("initdb"),
            "-D",
            "data",
            "-U",
            "mdoc",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
            *([] if durable else ["--wal-segsize=1"]),  # tests search the log, so they keep it small
        ]
        subprocess.run(create, check=True, **options)
        port = free_port()
        serve = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with subprocess.Popen(
            serve if durable else [*serve, "-F", "--max_wal_size=16MB"], **options
        ) as process:
            try:
                yield _when_ready(Cluster(port), process)
            finally:
                process.send_signal(signal.SIGINT)


def _when_ready(started, process):
    deadline = time.monotonic() + 300
    while True:
        try:
            started.run("SELECT 1")
            return started
        except psycopg.OperationalError:
            if process.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
