"""The report's tables of who was studied, and of the results in each subgroup."""

from collections.abc import Callable, Sequence

import numpy as np

from mdoc.datasets.check import Audit
from mdoc.datasets.manifest import LABELS, Row
from mdoc.errors import MdocError
from mdoc.stats.metrics import Bools
from mdoc.tables import name_key
from mdoc_training.report.checklists import Topic
from mdoc_training.report.imaging.study import Study
from mdoc_training.report.page import ReportPage
from mdoc_training.report.subgroups import Measure, Subgroups, add_subgroups, divide

_ALWAYS = ("anatomy", "population", "camera")
_MEASURES = (
    Measure("sites", "Sites"),
    Measure("to_refer", "To refer"),
    Measure("auc", "AUC"),
    Measure("sensitivity", "Sensitivity", ".0%"),
    Measure("specificity", "Specificity", ".0%"),
)


def subgroup_columns(audit: Audit, by: Sequence[str]) -> dict[str, Subgroups]:
    """Divide the dataset's rows by anatomy, population and camera, and by each column in `by`.

    Call it before a long job too: it stops on a column that the manifest lacks.
    """
    rows = audit.dataset.rows
    columns = {
        "anatomy": [row.anatomy for row in rows],
        "population": [row.population for row in rows],
        "camera": [audit.files[row.photo].camera for row in rows],
        **{name: [str(getattr(row, name) or "") for row in rows] for name in ("site", "visit", "label")},
        **{name: [row.other_columns[name] for row in rows] for name in rows[0].other_columns},
    }
    names = {name_key(name): name for name in columns}
    chosen = [name for name in _ALWAYS if len(set(columns[name])) > 1]
    for text in by:
        for wanted in [text] if name_key(text) in names else text.split(","):
            if name_key(wanted) not in names:
                raise MdocError(
                    f'--by: {audit.dataset.manifest.name} has no column "{wanted}" to make subgroups of: '
                    f"choose from {', '.join(columns)}"
                )
            chosen.append(names[name_key(wanted)])
    return {name: divide(columns[name], [row.patient for row in rows]) for name in chosen}


def add_participants(page: ReportPage, study: Study) -> None:
    page.covers(Topic.PARTICIPANTS, Topic.COUNTS, Topic.SPLITS)
    rows, parts = study.audit.dataset.rows, _parts(study)

    def counts(name: str, unit: Callable[[Row], object], among: Bools | bool = True) -> list[object]:
        own = [row for row, inside in zip(rows, np.broadcast_to(among, len(rows)), strict=True) if inside]
        sizes = (
            [len({unit(r) for r in own if r.number in part}) for part in sets] for sets in parts.values()
        )
        return [name, *(round(np.mean(size)) for size in sizes)]

    def sites(subgroups: Subgroups) -> list[list[object]]:
        return [counts(name, lambda row: row.site_key, got) for name, got in subgroups.items() if got.any()]

    table = sites({label.text: np.array([row.label == label for row in rows]) for label in LABELS.values()})
    unmasked = np.array([not (row.wl_mask or row.af_mask) for row in rows])
    table += [
        counts("All sites", lambda row: row.site_key),
        counts("Photos or pairs", lambda row: row.number),
        counts("Of those, outlined by mDOC", lambda row: row.number, unmasked),
        counts("Patients", lambda row: row.patient),
    ]
    caption = (
        "Sites by label." if study.is_external else "Sites by label. No patient is on two sides of a split."
    )
    page.table(caption, ["Label", *parts], table)
    for title, subgroups in subgroup_columns(study.audit, study.by).items():
        page.table(f"Sites by {title}.", [title, *parts], sites(subgroups))


def _parts(study: Study) -> dict[str, list[set[int]]]:
    """Return the tables' columns. Each shows the mean count over its sets of row numbers."""
    heads = study.heads.values()
    parts: dict[str, list[set[int]]] = {}
    if not study.is_external:
        folds = list(zip(*(head.folds for head in heads), strict=True))  # a row may have only one light
        parts["Training, mean of folds"] = [{n for f in fold for n in f.training} for fold in folds]
        parts["Validation, mean of folds"] = [{n for f in fold for n in f.validation} for fold in folds]
        parts["Final training"] = [{number for head in heads for number in head.training}]
        parts["Holdout"] = [set(study.assessments)]
    parts["All"] = [{row.number for row in study.audit.dataset.rows}]
    return {name: sets for name, sets in parts.items() if sets}


def add_site_subgroups(page: ReportPage, study: Study) -> dict[str, object]:
    sites = study.tested
    places = {row.number: place for place, row in enumerate(study.audit.dataset.rows)}
    tested = [places[row.number] for row in sites.rows]
    columns = {
        title: {name: among[tested] for name, among in subgroups.items()}
        for title, subgroups in subgroup_columns(study.audit, study.by).items()
    }

    def measure(among: Bools) -> dict[str, object]:
        return {"sites": among.sum(), "to_refer": (among & sites.truth).sum(), **study.estimates(among)}

    caption = f"Results on the {study.test_name}"
    return {"subgroups": add_subgroups(page, columns, _MEASURES, measure, caption)}
