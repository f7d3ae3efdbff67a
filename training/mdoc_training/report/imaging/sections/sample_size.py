"""The report's section on how many more sites a wanted precision would take."""

from mdoc.stats.intervals import rows_needed, share_estimate
from mdoc_training.report.checklists import Topic
from mdoc_training.report.imaging.study import Study
from mdoc_training.report.page import ReportPage, show


def add_sample_size(page: ReportPage, study: Study) -> dict[str, object]:
    page.section("Sample size")
    page.covers(Topic.SAMPLE_SIZE)
    truth, patients = study.tested.truth, study.patients(study.tested)
    results: dict[str, object] = {"precision": study.precision}
    table = []
    for key, name, hit, among in (
        ("sensitivity", "Sensitivity: sites to refer", study.sent, truth),
        ("specificity", "Specificity: other sites", study.cleared, ~truth),
    ):
        now, needed = share_estimate(hit, among, patients), rows_needed(hit, among, study.precision, patients)
        more = max(0, needed - among.sum())
        results[key] = {"sites": among.sum(), "needed": needed, "more": more}
        table.append([name, among.sum(), show((now.high - now.low) / 2, ".1%"), needed, more])
    page.table(
        f"The test sites that a 95% interval with a half-width of {study.precision:.1%} would take, if the "
        "measure and the correlation within patients stayed as they are here. A measure near 100% from few "
        "sites may well fall, and more are then needed. With no sites, 50% is assumed, which needs the most. "
        "--precision sets another width.",
        ["Measure", "Sites now", "Half-width now", "Sites needed", "More to collect"],
        table,
    )
    return {"sample_size": results}
