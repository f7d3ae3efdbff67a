"""What `POST /api/score` adds to `Scorer.score`, and the server's memory under 20 clients at once."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import cv2
import cyclopts
import httpx
import numpy as np

from benchmarks.bench_server import CLINIC, serving
from benchmarks.table import print_paragraph, print_table
from mdoc import Scorer
from mdoc.photo import encode_jpeg
from mdoc_device.simulator import Scene
from mdoc_server.accounts import score_tokens, users
from mdoc_server.accounts.actors import Actor, Role

CLIENTS = 20


def photo(size: tuple[int, int]) -> bytes:
    """A simulated photo, with enough grain for a file as large as a phone's."""
    pixels = cv2.resize(Scene(1).pair().wl.pixels, size)
    grain = np.random.default_rng(0).integers(0, 8, pixels.shape, np.uint8)
    return encode_jpeg(np.asarray(cv2.add(pixels, grain)), simulated=True, quality=92)


def main(runs: int = 30, rounds: int = 3) -> None:
    """The call and the library take turns, `runs` times. In a round, each client scores twice."""
    with serving(postgresql=False) as (server, url, process), ExitStack() as stack:
        clients = []
        for name in (f"user{number}" for number in range(CLIENTS)):
            with server.database.writing(1) as db:
                user = Actor(1, name, users.add_user(db, CLINIC, name, Role.CLINICIAN))
                headers = {"Authorization": f"Bearer {score_tokens.new_token(db, user, 'Benchmark')}"}
            client = httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False)
            clients.append(stack.enter_context(client))

        def call(client: httpx.Client, jpeg: bytes) -> None:
            assert client.post("/api/score", files={"wl": jpeg}).json()["score"] is not None

        scorer, rows = Scorer.load("phantom"), []
        for client, size in zip(clients, ((480, 640), (1200, 1600), (3000, 4000)), strict=False):
            jpeg, direct, added = photo(size), [], []
            for _ in range(runs + 1):
                start = time.perf_counter()
                scorer.score(jpeg)
                between = time.perf_counter()
                call(client, jpeg)
                direct.append(between - start)
                added.append(time.perf_counter() - between - direct[-1])
            alone, more = (1000 * statistics.median(each[1:]) for each in (direct, added))
            rows.append((f"{size[0] * size[1] / 1e6:.2g} MP", f"{alone:.0f} ms", f"{more:.1f} ms"))

        peak = 0
        with ThreadPoolExecutor(CLIENTS) as pool:
            for _ in range(rounds):
                calls = [pool.submit(call, client, jpeg) for client in clients * 2]
                while wait(calls, timeout=0.05).not_done:
                    peak = max(peak, process.memory_info().rss)
                for each in calls:
                    each.result()
    print_paragraph(
        "Scoring a simulated photo over loopback, against `Scorer.score` on the same file. With "
        f"{CLIENTS} clients sending 12 MP photos at once, the server's memory peaks at {peak / 1e6:.0f} MB."
    )
    print_table(("Photo", "`Scorer.score`", "`POST /api/score` adds"), rows)


if __name__ == "__main__":
    cyclopts.run(main)
