"""Tables as people save them: one reader and one writer, for manifests, cohorts and exports."""

from mdoc.tables.cells import is_missing, looks_like_date, looks_like_number
from mdoc.tables.reader import ALL_SHEETS, SeveralSheets, read_table
from mdoc.tables.table import Table, TableRow, name_key
from mdoc.tables.values import Unreadable, read_dates, read_numbers, try_numbers
from mdoc.tables.writer import csv_bytes, extend_workbook, write_table, xlsx_bytes

__all__ = [
    "ALL_SHEETS",
    "SeveralSheets",
    "Table",
    "TableRow",
    "Unreadable",
    "csv_bytes",
    "extend_workbook",
    "is_missing",
    "looks_like_date",
    "looks_like_number",
    "name_key",
    "read_dates",
    "read_numbers",
    "read_table",
    "try_numbers",
    "write_table",
    "xlsx_bytes",
]
