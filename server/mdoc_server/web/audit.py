"""The audit log, on a page and as a CSV file, filtered by patient, user and date."""

from datetime import date, datetime, time, timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import select

from mdoc.records.schema import Line, Revision
from mdoc.tables import csv_bytes
from mdoc_server.storage.database import AnyQuery
from mdoc_server.storage.tables import audit, phones, users
from mdoc_server.web.pages import ThisCall, WebCall, attachment, local_time

router = APIRouter(prefix="/audit", tags=["administration"])

_Day = Annotated[
    Annotated[date, Field(ge=date(1971, 1, 1), le=date(2999, 1, 1))] | None,
    BeforeValidator(lambda typed: typed or None),  # a form sends an empty field
]


class AuditFilter(BaseModel):
    patient: Line = Field(default="", description="A study code, or its start.")
    who: Line = ""
    first: _Day = Field(default=None, description="The first day, in the server's time zone.")
    last: _Day = None
    before: Revision = Field(default=0, description="List the rows older than this one.")

    def entries(self, call: WebCall) -> AnyQuery:
        query = select(audit).filter_by(clinic_id=call.actor.clinic_id)
        if self.patient:
            query = query.where(call.code_starts(audit, self.patient))
        if self.who:
            query = query.where(audit.c.actor.in_((self.who, self.who.lower())))
        if self.first:
            query = query.where(audit.c.at >= _start_of(self.first))
        if self.last:
            query = query.where(audit.c.at < _start_of(self.last + timedelta(days=1)))
        return query


@router.get("")
def show_audit(call: ThisCall, wanted: Annotated[AuditFilter, Query()]) -> Response:
    call.log("viewed audit log")
    entries, older = call.latest(wanted.entries(call), audit.c.id, wanted.before)
    with call.database.reading() as db:
        names = [
            f"{prefix}{name}"
            for prefix, table in (("", users), ("phone ", phones))
            for name in db.scalars(select(table.c.name).filter_by(clinic_id=call.actor.clinic_id).distinct())
        ]
    chosen = {name: value or "" for name, value in wanted if name != "before"}
    return call.page("audit", entries=entries, older=older, chosen=chosen, names=names)


@router.post("", response_class=Response)
def download_audit(call: ThisCall, wanted: Annotated[AuditFilter, Form()]) -> Response:
    call.log("exported audit log")
    query = wanted.entries(call).with_only_columns(
        *audit.c["at", "actor", "action", "subject", "study_code", "detail"]
    )
    with call.database.snapshot() as db:
        entries = db.execute(query.order_by(audit.c.id).execution_options(yield_per=1000))
        rows = ((local_time(int(at)).isoformat(), *rest) for at, *rest in entries)
        table = csv_bytes(("time", "who", "action", "subject", "patient", "detail"), rows)
    return Response(table, media_type="text/csv", headers=attachment("mdoc-audit.csv"))


def _start_of(day: date) -> float:
    return datetime.combine(day, time.min).timestamp()
