"""Checks of the chosen predictors. Where a wrong result is likely, the run stops and asks the researcher."""

from collections.abc import Collection

from mdoc.errors import MdocError
from mdoc_training.cohort.reading.columns import count_values
from mdoc_training.cohort.reading.hints import named_like_follow_up, unknown_codes, warning_signs
from mdoc_training.cohort.reading.leaks import gives_away, nearly_gives_away
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.reading.study import ALL


def check_predictors(cohort: Cohort, kept: Collection[str], later: Collection[str]) -> tuple[str, ...]:
    """Raise MdocError for a predictor that must be settled first, or else return the model's warnings.

    The researcher has vouched for the columns in `kept`, and said that those in `later` come from follow-up.
    """
    unvouched = cohort.with_predictors([name for name in cohort.names if name not in kept])
    _refuse_leaks(unvouched)
    warnings = []
    if used_later := [name for name in cohort.names if name in later]:
        warnings.append(
            f"This model uses {', '.join(used_later)}, known only after follow-up. Its figures overstate "
            "what can be told at diagnosis."
        )
    if cohort.study.predictors == ALL:  # so nobody has looked at the columns one by one
        warnings += _check_unnamed(
            unvouched.with_predictors([name for name in unvouched.names if name not in later])
        )
    _refuse_unknown_codes(unvouched)
    return tuple(warnings)


def _refuse_leaks(cohort: Cohort) -> None:
    leaks = [
        f"{predictor.name} ({how})"
        for predictor, values in zip(cohort.predictors, cohort.values.T, strict=True)
        if (how := gives_away(predictor, values, cohort.event, cohort.time))
    ]
    if leaks:
        raise MdocError(
            f"{cohort.table.name}: {cohort.outcome} is given away by {', '.join(leaks)}: pass --leave-out, "
            "or --keep for a column that really was known at the start"
        )


def _check_unnamed(cohort: Cohort) -> list[str]:
    """For `--predictors all`: warn of each sign of a leak, and stop where header and values both show one."""
    suspects, leaking = [], False
    for predictor, values in zip(cohort.predictors, cohort.values.T, strict=True):
        strength = nearly_gives_away(predictor, values, cohort.event, cohort.time)
        signs = warning_signs(predictor.name, count_values(cohort.table.column(predictor.name)))
        if strength or signs:
            suspects.append(f"{predictor.name} ({strength or signs[0]})")
        if strength and named_like_follow_up(predictor.name):
            leaking = True
    if leaking:
        raise MdocError(
            f"{cohort.table.name}: --predictors all would use columns that may not have been known at the "
            f"start: {', '.join(suspects)}. Name each in --leave-out, or in --keep if it was known then"
        )
    if not suspects:
        return []
    return [
        f"All columns were used as predictors, among them {', '.join(suspects)}. If any of these was not "
        "known at the start, the figures are too high."
    ]


def _refuse_unknown_codes(cohort: Cohort) -> None:
    """A code such as 999 among measurements would distort that predictor's effect for every patient."""
    found = [
        f"{' and '.join(codes)} in {predictor.name}"
        for predictor, values in zip(cohort.predictors, cohort.values.T, strict=True)
        if not predictor.levels and (codes := unknown_codes(values))
    ]
    if found:
        raise MdocError(
            f'{cohort.table.name}: {", ".join(found)} may mean "unknown": list such a code under missing in '
            "a study file, or name the column in --keep if it holds only real values"
        )
