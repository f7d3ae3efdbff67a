"""Pushing sites to REDCap and pulling decisions. Each step overwrites, so repeating it adds nothing."""

import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import delete, insert, select

from mdoc.progress import progress_bar
from mdoc.records.terms import Category
from mdoc_server.accounts.actors import Actor, command_line
from mdoc_server.research.redcap import form
from mdoc_server.research.redcap.project import Project
from mdoc_server.review import decisions
from mdoc_server.review.filing import SITES_WITH_PHOTOS, StoredSite, stored_sites
from mdoc_server.review.readings import readings_of
from mdoc_server.server import Server
from mdoc_server.storage.tables import exams, exports, redcap_items, sites
from mdoc_server.sync import consent, merges

BATCH = 100  # records in one call
READER = "REDCap"  # no user can have this name: theirs are in lower case


@dataclass
class Pushed:
    records: int = 0
    photos: int = 0
    deleted: int = 0

    def __str__(self) -> str:
        return f"{self.records} records and {self.photos} photos pushed, {self.deleted} records deleted"


class _Ledger:
    """What the project is known to hold: for each record, a digest of its fields and of each photo."""

    def __init__(self, server: Server, actor: Actor, project: str) -> None:
        self._database, self._clinic_id = server.database, actor.clinic_id
        self.held: dict[str, dict[str, str]] = defaultdict(dict)
        kind = consent.ExportKind.REDCAP
        with server.database.writing(actor.clinic_id) as db:
            this = select(exports.c.id).filter_by(clinic_id=actor.clinic_id, kind=kind.value, place=project)
            self.export_id: int = db.scalar(this) or consent.new_export(db, actor, kind, project)
            for row in db.execute(select(redcap_items).filter_by(export_id=self.export_id)):
                self.held[row.record][row.item] = row.digest
            actor.log(db, "pushed to REDCap", project)

    def note(self, item: str, digests: dict[str, str]) -> None:
        with self._database.writing(self._clinic_id) as db:
            for record, digest in digests.items():
                key = {"export_id": self.export_id, "record": record, "item": item}
                db.execute(delete(redcap_items).filter_by(**key))
                db.execute(insert(redcap_items).values(digest=digest, **key))

    def forget(self, records: list[str]) -> None:
        with self._database.writing(self._clinic_id) as db:
            for record in records:
                db.execute(delete(redcap_items).filter_by(export_id=self.export_id, record=record))
                self.held.pop(record, None)


def push(server: Server, clinic: str | None, project: Project) -> Pushed:
    """Send every site of the patients who consent to research, and delete the records of all others."""
    with server.database.reading() as db:
        actor = command_line(db, clinic)
        consenting = SITES_WITH_PHOTOS.where(sites.c.clinic_id == actor.clinic_id, exams.c.research).order_by(
            sites.c.id
        )
        wanted = db.execute(consenting.with_only_columns(sites.c.id, sites.c.uid, sites.c.evidence)).all()
        left = {row.study_code for row in db.execute(consent.listed(actor.clinic_id))}
        withdrawn = {code for codes in merges.patients(db, actor.clinic_id, left) for code in codes}
    ledger = _Ledger(server, actor, project.name())
    pushed = Pushed(
        deleted=_delete_stale(project, ledger, {row.uid: row.evidence for row in wanted}, withdrawn)
    )
    with progress_bar("Pushing sites", len(wanted)) as advance:
        for start in range(0, len(wanted), BATCH):
            ids = [row.id for row in wanted[start : start + BATCH]]
            with server.database.writing(actor.clinic_id) as db:  # consent is read anew for each batch
                batch = list(stored_sites(db.execute(consenting.where(sites.c.id.in_(ids)))))
                consent.note_exported(db, ledger.export_id, (found.exam.study_code for found in batch))
            pushed.records += _push_records(project, ledger, batch)
            for found in batch:
                pushed.photos += _push_photos(server, project, ledger, found)
                advance()
    return pushed


def pull(server: Server, clinic: str | None, project: Project) -> tuple[int, list[str]]:
    """Take in REDCap's decisions. Return how many were new or changed, and why others were skipped."""
    with server.database.reading() as db:
        reader = Actor(command_line(db, clinic).clinic_id, READER)
        ours = SITES_WITH_PHOTOS.where(sites.c.clinic_id == reader.clinic_id)
        numbers = {row.uid: row.id for row in db.execute(ours.with_only_columns(sites.c.uid, sites.c.id))}
    choices = {decisions.CANNOT_JUDGE: None} | {category.value: category for category in Category}
    pulled, skipped = 0, []
    for row in project.records("record_id", "evidence", "decision", "decision_note", "review_complete"):
        record = row["record_id"]
        if not row["decision"] or record not in numbers:
            continue
        with server.database.writing(reader.clinic_id) as db:
            site = db.execute(ours.where(sites.c.id == numbers[record])).first()
            if row["review_complete"] != "2":
                skipped.append(f"record {record}: its review form is not marked Complete")
            elif row["decision"] not in choices:
                skipped.append(
                    f'record {record}: "{row["decision"]}" is not a decision of the data dictionary'
                )
            elif site is None or site.evidence != row["evidence"]:
                skipped.append(f"record {record}: the site has changed since: push, and decide again")
            elif site.record is None:
                skipped.append(f"record {record}: the site is damaged here: run mdoc server check")
            else:
                note = row["decision_note"].replace("\0", "")[: decisions.MAX_NOTE]
                decision = choices[row["decision"]], note
                known = [
                    (each.category, each.note)
                    for each in readings_of(db, site.id)
                    if (each.reader, each.round) == (READER, site.round)
                ]
                if decision not in known:
                    decisions.decide(db, reader, StoredSite.of(site), *decision, None)
                    pulled += 1
    return pulled, skipped


def _delete_stale(project: Project, ledger: _Ledger, evidence: dict[str, str], withdrawn: set[str]) -> int:
    """Delete the records of withdrawn patients, and of sites with new evidence. Return how many."""
    there = {row["record_id"]: row for row in project.records("record_id", "study_code", "evidence")}
    stale = [
        record
        for record, row in there.items()
        if row["evidence"] != evidence.get(record)
        and (record in evidence or record in ledger.held or row["study_code"] in withdrawn)
    ]
    for start in range(0, len(stale), BATCH):
        project.delete(stale[start : start + BATCH])
    ledger.forget([*stale, *(record for record in ledger.held if record not in there)])
    return len(stale)


def _push_records(project: Project, ledger: _Ledger, batch: list[StoredSite]) -> int:
    changed, digests = [], {}
    for found in batch:
        rows = form.rows(found)
        digest = hashlib.sha256(json.dumps(rows).encode()).hexdigest()
        if ledger.held[found.site.id].get("fields") != digest:
            changed += rows
            digests[found.site.id] = digest
    if changed:
        project.import_records(changed)
        ledger.note("fields", digests)
    return len(digests)


def _push_photos(server: Server, project: Project, ledger: _Ledger, found: StoredSite) -> int:
    record, pictures, count = found.site.id, server.pictures(found.row.clinic_id, found.exam.id), 0
    for number, pair in enumerate(found.site.pairs, 1):
        for light, name in (("wl", pair.wl), ("af", pair.af)):
            if name and ledger.held[record].get(f"{light} {number}") != name and not pictures.missing([name]):
                project.import_photo(record, number, light, pictures.read(name))
                ledger.note(f"{light} {number}", {record: name})
                count += 1
    return count
