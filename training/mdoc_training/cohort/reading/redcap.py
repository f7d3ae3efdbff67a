"""Reshape a REDCap export, which has a row for each event and each repeat of a form, to a row a patient."""

import re
from collections import defaultdict
from dataclasses import replace

from mdoc.tables import Table, TableRow

# As a raw export names them, and as an export with labels does.
_INSTANCE = ("redcap_repeat_instance", "Repeat Instance")
_INSTRUMENT = ("redcap_repeat_instrument", "Repeat Instrument")
_EVENT = ("redcap_event_name", "Event Name")
_UNTICKED = ("0", "0.0", "unchecked")


def one_row_a_patient(table: Table) -> Table:
    """Return the table without its repeat rows, and with each patient's events side by side.

    A table that is no REDCap export is returned as it is.
    """
    instance, instrument, event = (_position(table, names) for names in (_INSTANCE, _INSTRUMENT, _EVENT))
    if instance is not None:
        table = _without_repeats(table, instance, instrument)
    if event is not None and len({record.cells[0] for record in table.records}) < len(table.records):
        return _side_by_side(table, event, skipped={instance, instrument, event})
    return table


def _position(table: Table, names: tuple[str, ...]) -> int | None:
    return next((position for position in map(table.find, names) if position is not None), None)


def _without_repeats(table: Table, instance: int, instrument: int | None) -> Table:
    """Drop the rows of repeating forms. They are not empty: REDCap fills their check boxes with 0."""
    own = tuple(record for record in table.records if not record.cells[instance])
    if len(own) in (0, len(table.records)):
        return table
    fields = [i for i in range(len(table.columns)) if i not in (instance, instrument)]
    lost = [table.columns[i] for i in fields if not any(record.cells[i] for record in own)]
    note = f"{len(table.records) - len(own):,} rows of REDCap's repeating forms"
    if lost:
        note += f", without which these are empty: {', '.join(lost)}"
    return replace(table, records=own, notes=(*table.notes, note))


def _side_by_side(table: Table, event: int, skipped: set[int | None]) -> Table:
    """Merge a patient's events into one row, with columns such as "size (month_6)" for repeated fields."""
    patients: dict[str, dict[str, TableRow]] = defaultdict(
        dict
    )  # by REDCap's first column, and then by event
    filled_at: dict[int, dict[str, None]] = defaultdict(dict)  # each column's events, in order
    for record in table.records:
        name = re.sub(r"_arm_\d+$| \(Arm \d+.*", "", record.cells[event])
        if patients[record.cells[0]].setdefault(name, record) is not record:
            return table  # two rows for one event: the first column is no record id
        for i, cell in enumerate(record.cells[1:], 1):
            is_box = "___" in table.columns[i] or "(choice=" in table.columns[i]
            if cell and i not in skipped and not (is_box and cell.casefold() in _UNTICKED):
                filled_at[i][name] = None
    fields = [(i, name) for i in sorted(filled_at) for name in filled_at[i]]
    columns = [
        table.columns[i] if len(filled_at[i]) == 1 else f"{table.columns[i]} ({name})" for i, name in fields
    ]
    records = [
        replace(
            next(iter(rows.values())),
            cells=(patient, *(rows[name].cells[i] if name in rows else "" for i, name in fields)),
        )
        for patient, rows in patients.items()
    ]
    return replace(table, columns=(table.columns[0], *columns), records=tuple(records))
