"""A draft of the study file, in which the user chooses the predictors."""

import json
from itertools import count
from pathlib import Path

import numpy as np

from mdoc.errors import MdocError
from mdoc.files import write_atomically
from mdoc_training.cohort.reading.columns import Predictor, count_values, infer_predictor, read_values
from mdoc_training.cohort.reading.hints import looks_like_category_codes, unknown_codes, warning_signs
from mdoc_training.cohort.reading.leaks import gives_away, nearly_gives_away
from mdoc_training.cohort.reading.loading import free_columns
from mdoc_training.cohort.reading.patients import Cohort

_INTRODUCTION = """\
# A draft study file. Remove the # before each column that was known at the start, before any follow-up.
# A column that was recorded later, such as a recurrence, makes a model look better than it is.
"""
_RULES = "# Remove the # before each rule that is right. docs/reference/cohort.md has the other rules.\n"


def write_draft(cohort: Cohort, out: Path, earlier: Path | None) -> Path:
    """Write the draft beside the folder `out`, and return its path. It repeats an `earlier` study file."""
    data = draft_study(cohort, earlier.read_text("utf-8-sig") if earlier else "").encode()
    folder = out if out.name not in ("", "..") else out.resolve()
    paths = (folder.with_name(f"{folder.name}-study{f'-{n}' if n > 1 else ''}.toml") for n in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == data)  # edits are kept
    write_atomically(path, data)
    return path


def draft_study(cohort: Cohort, earlier: str = "") -> str:
    """Return TOML with a commented line for each column. As it stands, it chooses none."""
    table, free = cohort.table, free_columns(cohort)
    lines, rules = [], []
    for name in dict.fromkeys(table.columns):
        quoted = json.dumps(name, ensure_ascii=False)
        if name in table.repeated_columns:
            lines.append(f"  # ({quoted} stands over several columns: rename them in the table to use one)")
        elif name not in free:
            lines.append(f"  # ({quoted} is no predictor in this study)")
        else:
            remarks, rule = _inspect(cohort, name)
            lines.append(f"  # {quoted},".ljust(34) + f"  # {'; '.join(remarks)}")
            if rule:
                rules += [f"# [columns.{quoted}]", f"# {rule}", ""]
    parts = [_INTRODUCTION + "\n".join(["predictors = [", *lines, "]\n"]), earlier]
    if rules:
        parts.append(_RULES + "\n".join(rules))
    return "\n".join(filter(None, parts))


def _inspect(cohort: Cohort, name: str) -> tuple[list[str], str]:
    """Return what there is to say about a column, and a rule that it may need."""
    table, counts = cohort.table, count_values(cohort.table.column(name))
    gaps = len(cohort) - counts.total()
    remarks = [f"{gaps:,} missing" if gaps else "none missing"]
    remarks += [f"CHECK: {sign}" for sign in warning_signs(name, counts)]
    try:
        predictor = infer_predictor(table, name, cohort.study, [])
    except MdocError as error:
        predictor = " ".join(str(error).split())
    if not isinstance(predictor, Predictor):
        return [f"cannot be used: {predictor}", *remarks], ""
    values = read_values(table, [predictor], cohort.study)[0][:, 0]
    if how := gives_away(predictor, values, cohort.event, cohort.time):
        remarks.append(f"CHECK: gives the outcome away ({how})")
    elif how := nearly_gives_away(predictor, values, cohort.event, cohort.time):
        remarks.append(f"CHECK: may give the outcome away ({how})")
    if predictor.levels:
        levels = [f'"{level}"' if "," in level else level for level in predictor.levels]
        shown = ", ".join(levels[:6]) + (", ..." if len(predictor.levels) > 6 else "")
        return [f"{len(predictor.levels)} categories ({shown})", *remarks], ""
    remarks.insert(0, f"number, {predictor.span}")
    if codes := unknown_codes(values):
        spellings = np.unique(np.array(table.column(name))[np.isin(values, np.array(codes, dtype=float))])
        rule = f"missing = {json.dumps(spellings.tolist())}"
        return [*remarks, f'CHECK: {" and ".join(codes)} may mean "unknown" (see below)'], rule
    if looks_like_category_codes(values):
        return [*remarks, "CHECK: may be codes for categories (see below)"], 'type = "category"'
    return remarks, ""
