"""Which rows are trained on, which validate and which are held out. A patient is never on two sides."""

from collections.abc import Mapping, Sequence
from itertools import compress

from pydantic import BaseModel

from mdoc.datasets.manifest import Row
from mdoc.datasets.splits import Split
from mdoc.errors import MdocError
from mdoc_training.splitting import assign_parts

FOLDS = 4
HOLDOUT_PARTS = 5  # one part in five


class Splits(BaseModel, frozen=True):
    """The row numbers of each cross-validation fold, and of the holdout."""

    folds: tuple[tuple[int, ...], ...]
    holdout: tuple[int, ...]
    known: tuple[int, ...] = ()  # a parent model was trained on these, so they train every fit and test none

    @property
    def training(self) -> tuple[int, ...]:
        return tuple(sorted(number for fold in (*self.folds, self.known) for number in fold))


def split_patients(rows: Sequence[Row], groups: Mapping[str, str], parts: int, seed: int) -> list[list[Row]]:
    """Divide whole patients into parts that are alike in labels, populations and lights."""
    patients, strata = [groups[row.patient] for row in rows], [str(_stratum(row)) for row in rows]
    part_of = assign_parts([row.refers for row in rows], patients, parts, seed, strata)
    return [list(compress(rows, part_of == part)) for part in range(parts)]


def split_rows(
    rows: Sequence[Row], groups: Mapping[str, str], seed: int, known: Sequence[Row] = ()
) -> Splits:
    """Choose the holdout and the folds. Patients with a row in `known` go into neither.

    The holdout is the manifest's own if it names one, and otherwise a fifth of the patients.
    """
    known_groups = {groups[row.patient] for row in known}
    names_holdout = any(row.split is Split.HOLDOUT for row in rows)
    known = [row for row in rows if groups[row.patient] in known_groups]
    rows = [row for row in rows if groups[row.patient] not in known_groups]
    held_out = {groups[row.patient] for row in rows if row.split is Split.HOLDOUT}
    if names_holdout and not held_out:
        raise MdocError("the parent was trained on every patient of the holdout: hold out other patients")
    if not held_out:
        held_out = {groups[row.patient] for row in split_patients(rows, groups, HOLDOUT_PARTS, seed)[-1]}
    training = [row for row in rows if groups[row.patient] not in held_out]
    return Splits(
        folds=tuple(
            tuple(sorted(row.number for row in fold))
            for fold in split_patients(training, groups, FOLDS, seed)
        ),
        holdout=tuple(row.number for row in rows if groups[row.patient] in held_out),
        known=tuple(row.number for row in known),
    )


def _stratum(row: Row) -> tuple[bool, str, str, bool, bool]:
    return row.refers, str(row.label), row.population, row.wl is None, row.af is None
