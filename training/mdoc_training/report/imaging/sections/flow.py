"""The diagram of how the dataset's patients went through the study."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mdoc.datasets.manifest import Row
from mdoc.scoring.decision import Outcome
from mdoc_training.report.checklists import Topic
from mdoc_training.report.imaging.study import Study
from mdoc_training.report.page import ReportPage
from mdoc_training.report.plots import GREY

_Point = tuple[float, float]


def add_flow(page: ReportPage, study: Study) -> dict[str, object]:
    page.section("Participants")
    page.covers(Topic.FLOW)
    rows = study.audit.dataset.rows
    tested = [row for row in rows if row.number in study.assessments]
    learned = {number for head in study.heads.values() for number in head.training}
    aside = {
        **{f"Left out: {reason}": own for reason, own in study.left_out.items()},
        "Training and cross-validation": [row for row in rows if row.number in learned],
        "Not used: no photo that the model reads": [
            row for row in rows if row.number not in learned and row.number not in study.assessments
        ],
    }
    aside = {name: own for name, own in aside.items() if own}
    everyone = [*rows, *(row for own in study.left_out.values() for row in own)]
    page.figure("flow", _diagram(study, everyone, aside, tested), "The flow of participants.")
    stages = {"In the dataset": everyone, **aside, "Tested": tested}
    return {"flow": {name: _counts(own) for name, own in stages.items()}}


def _counts(rows: Sequence[Row]) -> dict[str, int]:
    return {
        "patients": len({row.patient for row in rows}),
        "sites": len({row.site_key for row in rows}),
        "rows": len(rows),
    }


def _diagram(
    study: Study, everyone: Sequence[Row], aside: dict[str, Sequence[Row]], tested: Sequence[Row]
) -> Figure:
    """Draw the flow. The y axis counts rows of boxes, from the top."""
    level = len(aside) + 1.2
    figure = Figure(figsize=(9.5, 0.75 * (level + 3.6)), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 4), ylim=(level + 3.1, -0.5))
    axes.set_axis_off()

    def stage(name: str, rows: Sequence[Row]) -> str:
        return "{}\nPatients: {patients}, sites: {sites}, photos or pairs: {rows}".format(
            name, **_counts(rows)
        )

    _box(axes, (2, 0), stage("In the dataset", everyone))
    for y, (name, rows) in enumerate(aside.items(), 1):
        _box(axes, (3.1, y), stage(name, rows), (2, y))
    _box(axes, (2, level), stage(f"Tested: the {study.test_name}", tested), (2, 0))
    truth = study.tested.truth
    for place, outcome in enumerate(Outcome):
        x, got = place + 0.5, study.with_outcome(outcome)
        _box(axes, (x, level + 1.3), f"The model says {outcome}\nSites: {got.sum()}", (2, level))
        labels = f"By their labels\nTo refer: {(got & truth).sum()}\nNot to refer: {(got & ~truth).sum()}"
        _box(axes, (x, level + 2.5), labels, (x, level + 1.3))
    return figure


def _box(axes: Axes, centre: _Point, text: str, line_from: _Point | None = None) -> None:
    if line_from:  # down, across at half height, and down again. The boxes cover its ends.
        (x0, y0), (x1, y1) = line_from, centre
        axes.plot([x0, x0, x1, x1], [y0, (y0 + y1) / 2, (y0 + y1) / 2, y1], color=GREY, linewidth=1)
    frame = {"boxstyle": "round,pad=0.55", "facecolor": "#f4f6f9", "edgecolor": GREY}
    axes.text(*centre, text, ha="center", va="center", linespacing=1.4, bbox=frame)
