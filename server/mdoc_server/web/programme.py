"""The programme page: who was screened, referred, reviewed and confirmed, with plots and a CSV file."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from mdoc.records.schema import Line
from mdoc_server.review import programme
from mdoc_server.review.programme import Figures, Grouping, Origin
from mdoc_server.web.pages import ThisCall, attachment

router = APIRouter(prefix="/programme", tags=["clinic"])

_Month = Annotated[str, Field(pattern=r"^([0-9]{4}-[0-9]{2})?$", description="Such as 2027-01.")]
# Each band's label, under the number of days at which it starts.
_REVIEW_BANDS = {0: "Under 1", 1: "1 to 2", 2: "2 to 4", 4: "4 to 7", 7: "7 to 14", 14: "14+"}
_ATTENDANCE_BANDS = {0: "0 to 7", 8: "8 to 14", 15: "15 to 28", 29: "29 to 42", 43: "43+"}


class Selection(BaseModel):
    by: Grouping = Grouping.MONTH
    first: _Month = ""
    last: _Month = ""
    phone: Line = ""
    camp: Line = ""

    def includes(self, origin: Origin) -> bool:
        in_period = self.first <= origin.month <= (self.last or origin.month)
        return in_period and self.phone in ("", origin.phone) and self.camp in ("", origin.camp)


@router.get("")
def show_programme(call: ThisCall, chosen: Annotated[Selection, Query()]) -> Response:
    with call.database.reading() as db:
        everyone = programme.everyone(db, call.actor.clinic_id)
    screened = [each for each in everyone if chosen.includes(each[0])]
    total, origins = Figures.of(screened), {origin for origin, _ in everyone}
    groups = programme.grouped(screened, chosen.by)
    return call.page(
        "programme",
        chosen=chosen,
        groupings=list(Grouping),
        options={
            name: sorted({getattr(each, name) for each in origins} - {""})
            for name in ("month", "phone", "camp")
        },
        total=total,
        groups=groups,
        screened={label: figures.funnel.screened for label, figures in groups.items()},
        referred={label: figures.funnel.referred for label, figures in groups.items()},
        to_review=_histogram(total.days_to_review, _REVIEW_BANDS),
        to_attendance=_histogram(total.funnel.days_to_attendance, _ATTENDANCE_BANDS),
    )


@router.get("/csv", response_class=Response)
def download_programme(call: ThisCall, chosen: Annotated[Selection, Query()]) -> Response:
    call.log("exported programme figures")
    with call.database.reading() as db:
        screened = [each for each in programme.everyone(db, call.actor.clinic_id) if chosen.includes(each[0])]
    table = programme.as_csv(programme.grouped(screened, chosen.by), chosen.by)
    return Response(table, media_type="text/csv", headers=attachment("mdoc-programme.csv"))


def _histogram(days: Iterable[float], bands: dict[int, str]) -> dict[str, int]:
    counts = Counter(max(0, bisect_right(list(bands), each) - 1) for each in days)
    return {label: counts[index] for index, label in enumerate(bands.values())}
