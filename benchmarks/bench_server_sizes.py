"""Each page, route and command of the server, as a clinic grows."""

import hashlib
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import cyclopts
import httpx
from sqlalchemy import Table, insert, select

from benchmarks.bench_server import CLINIC, exam_uploads, serving, shared_pictures
from benchmarks.table import print_paragraph, print_table
from mdoc.records.schema import new_id, random_code
from mdoc.records.terms import Category
from mdoc.scoring.bundle import MODELS
from mdoc_server import backup, damage
from mdoc_server.accounts import users as accounts
from mdoc_server.accounts.actors import Role
from mdoc_server.research.redcap import form, project, transfer
from mdoc_server.review.triage import DAY_S
from mdoc_server.server import Server
from mdoc_server.storage import tables
from mdoc_server.storage.encrypted import OfPatient
from mdoc_server.sync import phones
from mdoc_server.web.pages import COOKIE
from tests.server.clinic import serving as on_a_thread
from tests.server.research.redcap import TOKEN, FakeRedcap

_WAITING = {"state": "waiting", "category": None, "first_decided": None}
_DECIDED = {"state": "decided", "readers": 2, "first_decided": 0}
_READING = {"round": 1, "adjudicates": False, "at": 0}
_VIEW = {"clinic_id": 1, "at": 0, "actor": "reviewer", "action": "viewed picture", "subject": "site 1: 0"}


def grow(server: Server, size: int, chance: random.Random) -> None:
    """Copy the first exam up to `size` sites. Half are waiting, and half were decided by two readers.

    One site in a hundred has its photos on the disk and consent to research. Each has five audit entries.
    """
    with server.database.writing(1) as db, mock.patch("os.fsync"):  # this set-up need not wait for the disk

        def first(table: Table) -> dict[str, Any]:
            return db.execute(select(*table.c[1:]).where(table.c.id == 1)).one()._asdict()

        def add(table: Table, row: dict[str, Any]) -> int:
            return db.execute(insert(table), row).inserted_primary_key[0]

        exam, site, screening = (
            first(tables.exams),
            first(tables.sites),
            first(tables.exam_facts)["screening"],
        )
        originals, known = server.pictures(1, exam["uid"]), len(db.scalars(select(tables.sites.c.id)).all())
        for number in range(known, size):
            uid, code, for_research = new_id(), random_code(3), number % 100 == 2
            sealed = partial(OfPatient, 1, code)
            record = exam["record"].replace(exam["study_code"], code)
            record = record.replace(exam["uid"], uid).replace(site["uid"], uid)
            copy = exam | {"uid": uid, "study_code": code, "record": sealed(record), "research": for_research}
            if for_research:
                for name in originals.held():
                    server.pictures(1, uid).write(name, originals.read(name))
            else:
                copy["pictures"] = ""  # or a backup would find them missing
            exam_id = add(tables.exams, copy)
            monthly = screening.model_copy(update={"month": f"2026-{number % 12 + 1:02}"})
            add(tables.exam_facts, {"exam_id": exam_id, "screening": sealed(monthly.model_dump_json())})
            summary = sealed(site["summary"].model_copy(update={"score": chance.random()}).model_dump_json())
            row = site | _WAITING | {"exam_id": exam_id, "uid": uid, "summary": summary}
            row["priority"] = sealed(str(chance.randrange(8)))
            row["queued"] -= chance.uniform(0, 10 * DAY_S)
            if number % 2:
                add(tables.sites, row)
                continue
            label = sealed(chance.choice(list(Category)).value)
            reading = _READING | {"site_id": add(tables.sites, row | _DECIDED | {"category": label})}
            reading |= {"category": label, "blind_category": label, "note": sealed(""), "marks": sealed("{}")}
            db.execute(
                insert(tables.readings), [reading | {"reader": name} for name in ("reviewer", "second")]
            )
        db.execute(insert(tables.audit), [_VIEW] * 5 * (size - known))
        if not server.database.is_sqlite:
            db.exec_driver_sql("ANALYZE")  # as its autovacuum would have


def milliseconds(job: Callable[[], object]) -> float:
    """Return the median of up to 15 runs, as many as fit in a second."""
    times: list[float] = []
    while len(times) < 15 and sum(times) < 1:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


class Callers:
    """A phone, and a user in each role."""

    def __init__(self, server: Server, http: httpx.Client, redcap: FakeRedcap, redcap_url: str) -> None:
        self.server, self.http, self.pairs = server, http, shared_pictures()
        self.redcap, self.redcap_url = redcap, redcap_url
        with server.database.writing(1) as db:
            users = {role: accounts.add_user(db, CLINIC, role, role) for role in Role}
            sessions = {role: accounts.start_session(db, user) for role, user in users.items()}
            code = phones.new_code(db, CLINIC, "Phone")
        self.headers = {
            role: {
                "Cookie": f"{COOKIE}={token}",
                "X-CSRF-Token": accounts.signed_in(server.database, token).csrf,
            }
            for role, token in sessions.items()
        } | {"phone": {"Authorization": f"Bearer {phones.pair(server.database, code, '').token}"}}
        self.send(self.pairs[:1])

    def ask(self, who: str, request: str, **options: object) -> None:
        with self.http.stream(*request.split(), headers=self.headers[who], **options) as answer:
            assert answer.status_code < 400, answer.read()
            for _ in answer.iter_raw():
                pass

    def send(self, pairs: list[dict[str, bytes]]) -> None:
        for path, body in exam_uploads(pairs):
            self.ask("phone", f"PUT {path}", content=body)

    def jobs(self, size: int, scratch: Path) -> dict[str, Callable[[], object]]:
        admin, reviewer, phone = (partial(self.ask, who) for who in ("administrator", "reviewer", "phone"))
        with self.server.database.reading() as db:
            codes = db.scalars(select(tables.exams.c.study_code).order_by(tables.exams.c.id)).all()[
                size // 2 :
            ]
        picture, leaving = hashlib.sha256(self.pairs[0]["wl"]).hexdigest(), iter(codes[1:])

        bookmark = self.http.get("/api/inbox?bookmark=", headers=self.headers["phone"]).json()["bookmark"]

        def restore() -> None:
            with Server(
                replace(self.server.settings, data=scratch / new_id(), database_url=None)
            ) as restored:
                backup.restore(restored, scratch / "backup.zip")

        def push() -> None:
            self.redcap.calls.clear()
            self.redcap.rows.clear()
            with closing(project.Project(self.redcap_url, TOKEN)) as remote:
                transfer.pull(self.server, None, remote)
                transfer.push(self.server, None, remote)

        def withdraw() -> None:
            withdrawals = [{"id": new_id(), "scope": "review"}]
            phone(f"POST /api/patients/{next(leaving)}/withdrawals", json={"withdrawals": withdrawals})

        clinician, bundle = partial(self.ask, "clinician"), (MODELS / "phantom.mdoc").read_bytes()
        return {
            "Queue": partial(reviewer, "GET /review"),
            "Review page": partial(reviewer, "GET /review/1"),
            "Photo": partial(reviewer, f"GET /review/1/pictures/{picture}"),
            "Save a decision": partial(
                reviewer, "POST /review/1", data={"version": 1, "category": "refer_other"}
            ),
            "Exams": partial(clinician, "GET /exams"),
            "Search by a code's start": partial(clinician, f"GET /exams?code={codes[0][:4]}"),
            "Overview": partial(admin, "GET /overview"),
            "Programme": partial(admin, "GET /programme"),
            "A patient's audit log": partial(admin, f"GET /audit?patient={codes[0]}"),
            "Audit log as CSV": partial(admin, "POST /audit"),
            "Download the dataset": partial(admin, "POST /datasets"),
            "Upload and compare a model": partial(admin, "POST /models", files={"bundle": bundle}),
            "Push to a local, fake REDCap": push,
            "Send an exam": partial(self.send, self.pairs),
            "A phone's inbox": partial(phone, f"GET /api/inbox?bookmark={bookmark}"),
            "Delete a patient": withdraw,
            "`check`": partial(damage.check, self.server),
            "`scrub`": self.server.database.scrub,
            "`backup`": partial(backup.back_up, self.server, scratch / "backup.zip"),
            "`restore`": restore,
        }


def main(sites: tuple[int, ...] = (200, 2_000, 20_000), postgresql: bool = False) -> None:
    """`postgresql` starts a temporary cluster."""
    columns, chance = [], random.Random(0)
    redcap = FakeRedcap(form.dictionary())
    redcap.limit = project.CALLS_A_MINUTE = 10**9  # or the pause between calls is all that is measured
    with (
        serving(postgresql) as (server, url, _),
        httpx.Client(base_url=url, timeout=600, trust_env=False) as http,
        on_a_thread(redcap.app) as redcap_url,
    ):
        callers = Callers(server, http, redcap, f"{redcap_url}/redcap")
        for size in sites:
            print(f"{size:,} sites", file=sys.stderr)
            grow(server, size, chance)
            with tempfile.TemporaryDirectory() as scratch:
                jobs = callers.jobs(size, Path(scratch))
                columns.append({name: milliseconds(job) for name, job in jobs.items()})
    print_paragraph(
        f"Median milliseconds on {'PostgreSQL' if postgresql else 'SQLite'}, in a simulated clinic where "
        "half of the sites are decided, and the others have waited up to ten days. "
        "One site in a hundred has its photos on the disk, so the commands "
        "and downloads take longer in a real clinic."
    )
    rows = ((name, *(f"{column[name]:,.0f}" for column in columns)) for name in columns[0])
    print_table(("", *(f"{size:,} sites" for size in sites)), rows)


if __name__ == "__main__":
    cyclopts.run(main)
