"""Recording a specialist's decision, and amending it."""

import base64
import binascii
import time
from collections.abc import Iterable, Sequence
from typing import Final

from sqlalchemy import Connection, insert, select, update

from mdoc.photo import Photo
from mdoc.records.terms import Category
from mdoc.scoring.decision import Light
from mdoc.scoring.mask import encode_mask, read_mask
from mdoc_server.accounts.actors import Actor, Role
from mdoc_server.errors import Refused
from mdoc_server.review import triage
from mdoc_server.review.filing import SITES_WITH_PHOTOS, StoredSite, stored_sites, update_verdict
from mdoc_server.review.readings import Marks, Reading, category_text, latest_by_reader, readings_of
from mdoc_server.review.triage import OPEN, State
from mdoc_server.server import Server
from mdoc_server.storage.database import AnyRow
from mdoc_server.storage.encrypted import OfPatient
from mdoc_server.storage.tables import clinics, readings, sites

MAX_NOTE = 2000
CANNOT_JUDGE: Final = "cannot_judge"  # on a form, for no category


def read_marks(server: Server, found: StoredSite, failed: Iterable[str], outlines: Iterable[str]) -> Marks:
    """Read a form's failed photos ("PAIR:wl" or "PAIR:af") and outlines ("PAIR:BASE64")."""
    pairs = {pair.id: pair for pair in found.site.pairs}
    lights: tuple[Light, ...] = ("wl", "af")
    photos = {f"{pair}:{light}": (pair, light) for pair in pairs for light in lights}
    pictures, drawn = server.pictures(found.row.clinic_id, found.exam.id), {}
    try:
        for pair_id, _, png in (outline.partition(":") for outline in outlines if outline):
            wl = pairs[pair_id].wl
            mask = read_mask(base64.b64decode(png.encode()), Photo.open(pictures.read(wl)))
            drawn[wl] = base64.b64encode(encode_mask(mask)).decode()
        return Marks(failed=frozenset(photos[name] for name in failed), outlines=drawn)
    except (KeyError, binascii.Error) as error:
        raise Refused(422, "A mark belongs to no photo of this site: load the page again.") from error


def version_for(reviewer: Actor, site: AnyRow, everyone: Sequence[Reading]) -> str:
    """Return a text that changes with the site's evidence and, for an adjudicator, the others' answers."""
    given = [reading for reading in everyone if reading.round == site.round]
    mine = latest_by_reader(given).get(reviewer.name)
    if not (mine.adjudicates if mine else site.state == State.DISPUTED):
        return str(site.round)
    return f"{site.round}a{max(reading.at for reading in given if reading is not mine) * 1000:.0f}"


def decide(
    db: Connection,
    reader: Actor,
    found: StoredSite,
    category: Category | None,
    note: str,
    marks: Marks | None,
    version: str | None = None,
) -> None:
    """Record a reader's decision, or amend it. Their first, blind answer is kept for the statistics.

    Without `marks`, their earlier ones stay. Saving the same again changes nothing. `version` comes from
    the page that they decided on, and is refused if the site has changed since.
    """
    site, everyone = found.row, readings_of(db, found.row.id)
    earlier = latest_by_reader(everyone).get(reader.name)
    mine = earlier if earlier and earlier.round == site.round else None
    marks = marks or (earlier.marks if earlier else Marks())
    if category is Category.NO_REFERRAL and marks.fail_all(found.site):
        raise Refused(422, "Every white-light photo is failed, so nothing clears this site: choose again.")
    disputed = site.state == State.DISPUTED
    is_new_answer = (
        not mine or (category, note) != (mine.category, mine.note) or (mine.adjudicates and disputed)
    )
    if mine and not is_new_answer and marks == mine.marks:
        return
    if version not in (None, version_for(reader, site, everyone)):
        raise Refused(409, "This site changed while you were looking, so nothing was saved: look again.")

    def of_patient(text: str) -> OfPatient:
        return OfPatient(site.clinic_id, found.exam.study_code, text)

    label = of_patient(category.value) if category else None
    values = {"category": label, "note": of_patient(note), "marks": of_patient(marks.model_dump_json())}
    # The order of the answers decides who is overruled, so it must hold even if the clock is set back.
    times = {"at": max([time.time(), *(each.at + 0.001 for each in everyone)])} if is_new_answer else {}
    key = {"site_id": site.id, "round": site.round, "reader": reader.name}
    if mine:
        db.execute(update(readings).filter_by(**key).values(values | times))
    else:
        first = {"blind_category": label, "adjudicates": disputed and reader.role is Role.REVIEWER}
        db.execute(insert(readings).values(values | times | key | first))
    detail = f"Visit {found.exam.visit}, {found.site.name}: {_change(mine, category, note)}"
    reader.log(db, "amended decision" if mine else "decided", found.subject, detail)
    triage.release(db, reader)
    update_verdict(db, site.id, found.exam.study_code, found.site)


def set_readers(db: Connection, actor: Actor, readers: int) -> None:
    """Set how many must read a site. Those already decided stay so."""
    if db.scalar(select(clinics.c.readers).filter_by(id=actor.clinic_id)) == readers:
        return
    db.execute(update(clinics).filter_by(id=actor.clinic_id).values(readers=readers))
    still_open = (sites.c.clinic_id == actor.clinic_id) & sites.c.state.in_(OPEN)
    db.execute(update(sites).where(still_open).values(readers=readers))
    half_read = SITES_WITH_PHOTOS.where(still_open, sites.c.id.in_(select(readings.c.site_id)))
    for found in stored_sites(db.execute(half_read).all()):
        update_verdict(db, found.row.id, found.exam.study_code, found.site)
    actor.log(db, "set the number of readers", str(readers))


def _change(before: Reading | None, category: Category | None, note: str) -> str:
    """Describe the answer for the audit log, with the one that it replaces."""

    def answer(category: Category | None, note: str) -> str:
        return f'{category_text(category)} ("{note}")' if note else category_text(category)

    now = answer(category, note)
    return f"{now}. Before: {answer(before.category, before.note)}" if before else now
