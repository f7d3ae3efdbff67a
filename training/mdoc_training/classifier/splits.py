"""Who is trained on, who validates and who is held out. A patient is never on two sides."""

from collections import Counter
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
    """Row numbers."""

    folds: tuple[tuple[int, ...], ...]
    holdout: tuple[int, ...]
    known: tuple[
        int, ...
    ] = ()  # a parent model learned from them: every fit does too, and none is tested there

    @property
    def training(self) -> tuple[int, ...]:
        return tuple(sorted(number for fold in (*self.folds, self.known) for number in fold))


def split_patients(rows: Sequence[Row], groups: Mapping[str, str], parts: int, seed: int) -> list[list[Row]]:
    """Deal whole patients into parts that are alike in labels, populations and the lights that were used."""
    patients, strata = [groups[row.patient] for row in rows], [str(_stratum(row)) for row in rows]
    part_of = assign_parts([row.refers for row in rows], patients, parts, seed, strata)
    return [list(compress(rows, part_of == part)) for part in range(parts)]


def split_rows(
    rows: Sequence[Row], groups: Mapping[str, str], seed: int, known: Sequence[Row] = ()
) -> Splits:
    """The manifest's own holdout if it names one, or else a fifth of the patients that are not `known`."""
    known_groups = {groups[row.patient] for row in known}
    named = any(row.split is Split.HOLDOUT for row in rows)
    known = [row for row in rows if groups[row.patient] in known_groups]
    rows = [row for row in rows if groups[row.patient] not in known_groups]
    held_out = {groups[row.patient] for row in rows if row.split is Split.HOLDOUT}
    if named and not held_out:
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


def patient_weights(rows: Sequence[Row]) -> list[float]:
    """A weight for each row, such that a patient with many photos counts no more than one with few."""
    photos = Counter((row.patient, row.refers) for row in rows)
    return [1 / photos[row.patient, row.refers] for row in rows]


def _stratum(row: Row) -> tuple[bool, str, str, bool, bool]:
    return row.refers, str(row.label), row.population, row.wl is None, row.af is None
