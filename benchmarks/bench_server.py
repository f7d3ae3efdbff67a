"""Uploads from 50 phones at once on loopback, against a bare endpoint."""

import asyncio
import hashlib
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cyclopts
import httpx
import psutil
import uvicorn
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import insert, select

from benchmarks.table import print_paragraph, print_table
from mdoc.photo import encode_jpeg
from mdoc.records.figures import ExamFacts
from mdoc.records.schema import Consent, new_id, random_code
from mdoc.records.shared import SharedExam, SharedPair, SharedSite
from mdoc.records.terms import Anatomy, Answer
from mdoc.scoring.decision import Assessment, Outcome, Thresholds
from mdoc.scoring.mask import encode_mask
from mdoc_server.accounts.actors import Actor
from mdoc_server.server import Server, Settings
from mdoc_server.storage import tables
from mdoc_server.sync import phones
from tests.server import postgres

app = cyclopts.App()
Upload = tuple[str, bytes]  # a path and its body
PHONES = 50
CLINIC = Actor(1, "benchmark")


@app.command
def bare(folder: Path) -> None:
    """The baseline: it writes each body to a file, syncs it, and does nothing else."""
    api = FastAPI()

    def write(path: Path, body: bytes) -> None:
        with path.open("wb") as file:
            file.write(body)
            file.flush()
            os.fsync(file.fileno())

    @api.put("/api/exams/{name:path}", status_code=204)
    async def put(name: str, request: Request) -> None:
        await run_in_threadpool(write, folder / name.replace("/", "-"), await request.body())

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(api, log_level="warning")).run([listener])


@contextmanager
def started(*arguments: str | Path) -> Iterator[tuple[httpx.URL, psutil.Process]]:
    command = [sys.executable, "-m", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert process.stdout
            yield httpx.URL(process.stdout.readline().split()[-1]), psutil.Process(process.pid)
        finally:
            process.terminate()


def shared_pictures() -> list[dict[str, bytes]]:
    """Three pairs with their outlines, at the 1600 px that a phone sends."""
    from mdoc_device.simulator import Scene

    shots = [Scene(seed).pair(size=(1194, 1600)) for seed in range(3)]
    return [
        {
            "wl": encode_jpeg(s.wl.pixels, True),
            "af": encode_jpeg(s.af.pixels, True),
            "mask": encode_mask(s.wl.mucosa),
        }
        for s in shots
    ]


def exam_uploads(pairs: list[dict[str, bytes]]) -> list[Upload]:
    result = Assessment(
        outcome=Outcome.NO_REFERRAL,
        score=0.1,
        reasons=(),
        model="phantom",
        model_sha256="0" * 64,
        head="fused",
        thresholds=Thresholds(no_referral=0.2, refer=0.5),
        simulated=True,
    )
    sites, pictures = [], {}
    for pair in pairs:
        names = {role: hashlib.sha256(picture).hexdigest() for role, picture in pair.items()}
        pictures |= {names[role]: picture for role, picture in pair.items()}
        shared = SharedPair.model_validate({"id": new_id(), "assessments": [result], **names})
        sites.append(SharedSite(anatomy=Anatomy.LIP, pairs=(shared,)))
    consent = Consent(review=Answer.YES, research=Answer.YES)
    exam = SharedExam(
        id=new_id(),
        study_code=random_code(3),
        simulated=True,
        consent=consent,
        month="2026-01",
        facts=ExamFacts(),
        sites=tuple(sites),
    )
    path = f"/api/exams/{exam.id}"
    return [
        (path, exam.model_dump_json().encode()),
        *((f"{path}/pictures/{n}", p) for n, p in sorted(pictures.items())),
    ]


async def send_all(url: httpx.URL, work: dict[str, list[Upload]]) -> float:
    """Seconds for all phones at once. A client library would be the bottleneck, and hide the difference."""

    async def phone(token: str, uploads: list[Upload]) -> None:
        reader, writer = await asyncio.open_connection(url.host, url.port)
        for path, body in uploads:
            head = f"PUT {path} HTTP/1.1\r\nHost: {url.host}\r\nAuthorization: Bearer {token}\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            answer = await reader.readuntil(b"\r\n\r\n")
            if not answer.startswith(b"HTTP/1.1 20"):
                raise RuntimeError(answer.decode())
            length = answer.partition(b"content-length: ")[2].partition(b"\r")[0]
            await reader.readexactly(int(length or 0))
        writer.close()

    start = time.perf_counter()
    await asyncio.gather(*(phone(*each) for each in work.items()))
    return time.perf_counter() - start


def time_uploads(server: Server, url: httpx.URL, exams: int, rounds: int) -> tuple[float, float]:
    """Return the exams a second of the bare endpoint and of the server."""
    with server.database.writing(1) as db:
        codes = [phones.new_code(db, CLINIC, f"Phone {number}") for number in range(PHONES)]
    tokens = [phones.pair(server.database, code, "benchmark").token for code in codes]
    pairs, folder = shared_pictures(), server.settings.data / "bare"
    folder.mkdir()
    rates: dict[str, list[float]] = {"bare": [], "mDOC": []}
    with started("benchmarks.bench_server", "bare", folder) as (bare_url, _):
        for _ in range(rounds + 1):
            work = {token: [each for _ in range(exams) for each in exam_uploads(pairs)] for token in tokens}
            for name, target in (("bare", bare_url), ("mDOC", url)):
                rates[name].append(PHONES * exams / asyncio.run(send_all(target, work)))
    with server.database.reading() as db:
        arrived = len(db.scalars(select(tables.sites.c.id)).all())
    assert arrived == 3 * PHONES * exams * (rounds + 1)
    theirs, ours = (statistics.median(each[1:]) for each in rates.values())  # the first round warms up
    return theirs, ours


@contextmanager
def serving(postgresql: bool, workers: int = 1) -> Iterator[tuple[Server, httpx.URL, psutil.Process]]:
    """`mdoc server run`, with one clinic."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        database = stack.enter_context(postgres.cluster(durable=True)).new_database() if postgresql else None
        key = Path(stack.enter_context(tempfile.TemporaryDirectory()), "key")
        server = stack.enter_context(Server(Settings(Path(folder), database, simulated=True, key_file=key)))
        with server.prepare().database.writing(1) as db:
            db.execute(insert(tables.clinics).values(name="Benchmark"))
        options = ["--data", folder, "--workers", str(workers), "--database", database or ""]
        options += ["--key-file", str(key)]
        with started("mdoc", "server", "run", "--simulate", "--port", "0", *options) as (url, process):
            yield server, url, process


@app.default
def main(exams: int = 3, rounds: int = 5) -> None:
    """`exams` is for each phone in each round."""

    def row(name: str, postgresql: bool, workers: int) -> tuple[str, ...]:
        server, url, _ = servers.enter_context(serving(postgresql, workers))
        theirs, ours = time_uploads(server, url, exams, rounds)
        return name, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.2f}x"

    megabytes = sum(len(body) for _, body in exam_uploads(shared_pictures())) / 1e6
    print_paragraph(
        f"{PHONES} phones upload exams of {megabytes:.1f} MB at once, over loopback, and the server encrypts "
        "them. The baseline is a bare FastAPI endpoint that only writes each request to the disk."
    )
    setups = ("SQLite", False, 1), ("PostgreSQL, two workers", True, 2)
    with ExitStack() as servers:  # delete nothing until the end: ext4 makes files slowly after deletions
        print_table(("Database", "Exams a second", "Bare endpoint", "Ratio"), (row(*each) for each in setups))


if __name__ == "__main__":
    app()
