"""Tables as people save them: one reader and one writer, for manifests, cohorts and exports."""

from mdoc.tables.cells import is_missing, looks_like_date, looks_like_number
from mdoc.tables.reader import ALL_SHEETS, SeveralSheets, read_table
from mdoc.tables.table import Record, Table, name_key
from mdoc.tables.values import read_dates, read_numbers
from mdoc.tables.writer import csv_bytes, write_table, xlsx_bytes

__all__ = [
    "ALL_SHEETS",
    "Record",
    "SeveralSheets",
    "Table",
    "csv_bytes",
    "is_missing",
    "looks_like_date",
    "looks_like_number",
    "name_key",
    "read_dates",
    "read_numbers",
    "read_table",
    "write_table",
    "xlsx_bytes",
]
