"""A reading: one reviewer's answer on one site. New evidence starts a new round of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel
from sqlalchemy import Connection, select

from mdoc.records.shared import SharedSite
from mdoc.records.terms import Category
from mdoc.scoring.decision import Light
from mdoc_server.storage.database import AnyRow
from mdoc_server.storage.tables import readings


class Marks(BaseModel):
    """What a reader says of single photos."""

    failed: frozenset[tuple[str, Light]] = frozenset()  # by the pair's id
    outlines: dict[str, str] = {}  # a base64 PNG, by the checksum of the WL photo that it was drawn on

    def fail_all(self, site: SharedSite) -> bool:
        """Return whether no white-light photo of the site is left to judge."""
        return all((pair.id, "wl") in self.failed for pair in site.pairs)


@dataclass(frozen=True)
class Reading:
    reader: str
    category: Category | None  # None: the photos cannot be judged
    note: str = ""
    round: int = 1
    at: float = 0  # when the category or the note was last given
    adjudicates: bool = False
    marks: Marks = field(default_factory=Marks)


_ANSWER = readings.c["reader", "category", "note", "round", "at", "adjudicates"]


def readings_of(db: Connection, site_id: int) -> list[Reading]:
    """Return a site's readings of every round, in the order in which they were first given."""
    rows = db.execute(select(*_ANSWER, readings.c.marks).filter_by(site_id=site_id).order_by(readings.c.id))
    return [_reading(row, Marks.model_validate_json(row.marks or "{}")) for row in rows]


def answers_by_site(db: Connection, site_ids: Sequence[int]) -> dict[int, list[Reading]]:
    """Return the readings of several sites, without their marks, which can be large."""
    found: dict[int, list[Reading]] = {site_id: [] for site_id in site_ids}
    answers, no_marks = select(*_ANSWER, readings.c.site_id).order_by(readings.c.id), Marks()
    for row in db.execute(answers.where(readings.c.site_id.in_(site_ids))):
        found[row.site_id].append(_reading(row, no_marks))
    return found


def _reading(row: AnyRow, marks: Marks) -> Reading:
    return Reading(row.reader, row.category, row.note or "", row.round, row.at, row.adjudicates, marks)


def latest_by_reader(everyone: Sequence[Reading]) -> dict[str, Reading]:
    """Return each reader's newest reading, whichever round it is from."""
    return {reading.reader: reading for reading in everyone}


def standing_marks(everyone: Sequence[Reading]) -> Marks:
    """Return all readers' marks, also from earlier rounds. Of two outlines, the later reader's counts."""
    latest = sorted(latest_by_reader(everyone).values(), key=everyone.index)
    return Marks(
        failed=frozenset(photo for reading in latest for photo in reading.marks.failed),
        outlines={wl: png for reading in latest for wl, png in reading.marks.outlines.items()},
    )


def category_text(category: Category | None) -> str:
    return category.text if category else "Cannot be judged"
