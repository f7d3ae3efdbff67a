"""Encrypt what format 1 held as plain text. The server does the same for its pictures, after the commit."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, ForeignKey, Integer, Text, bindparam, column, false, select, table

from mdoc_server.storage.encrypted import Encrypted, OfPatient, PatientText

_UNDER_THE_SERVERS_KEY = {
    "exams": ("study_code",),
    "exported": ("study_code",),
    "withdrawals": ("study_code",),
    "audit": ("subject",),
    "redcap_items": ("record",),
}
# With the column that leads to the patient, and the table that it points into.
_UNDER_A_PATIENTS_KEY = {
    "exams": (("pending", "record"), "id", "exams"),
    "sites": (("category", "advice_category", "advice_note"), "exam_id", "exams"),
    "readings": (("category", "blind_category", "note", "marks"), "site_id", "sites"),
}


def upgrade() -> None:
    op.add_column("installation", Column("key_id", Text))
    op.add_column("installation", Column("key_file", Text))
    for name in ("recovery_code_kept", "plain_files_left"):
        op.add_column("installation", Column(name, Boolean, nullable=False, server_default=false()))
    op.execute("UPDATE installation SET plain_files_left = true")
    op.create_table(
        "erasures",
        Column("id", Integer, primary_key=True),
        Column("clinic_id", Integer, ForeignKey("clinics.id", ondelete="CASCADE"), nullable=False),
        Column("study_code", Encrypted, nullable=False),
        Column("exam_uids", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    # Before the advice's category is encrypted, note which advice alerts. The step for sync moves it on.
    op.add_column("sites", Column("advice_alert", Boolean))
    op.execute("UPDATE sites SET advice_alert = (COALESCE(advice_category, '') <> 'no_referral')")
    db = op.get_bind()
    of_exam = {row[0]: row[1:] for row in db.exec_driver_sql("SELECT id, clinic_id, study_code FROM exams")}
    of_site = {site: of_exam[exam] for site, exam in db.exec_driver_sql("SELECT id, exam_id FROM sites")}
    patients = {"exams": of_exam, "sites": of_site}
    for name, (columns, link, target) in _UNDER_A_PATIENTS_KEY.items():
        _encrypt(name, columns, link, patients[target])
    for name, columns in _UNDER_THE_SERVERS_KEY.items():
        _encrypt(name, columns)


def _encrypt(
    name: str, columns: tuple[str, ...], link: str = "id", patients: dict[int, Any] | None = None
) -> None:
    """Read the columns as plain text, and write them back through their new type, 500 rows at a time."""
    kind = Encrypted if patients is None else PatientText
    plain = table(name, *map(column, {"id", link, *columns}))
    encrypted = table(name, column("id"), *(column(each, kind) for each in columns))
    write = encrypted.update().where(encrypted.c.id == bindparam("row"))

    def stored(row: Any, text: str | None) -> OfPatient | str | None:
        if patients is None or text is None:
            return text
        clinic_id, study_code = patients[row[link]]
        return OfPatient(clinic_id, study_code, text)

    db, last = op.get_bind(), 0
    in_order = select(plain).order_by(plain.c.id).limit(500)
    while rows := db.execute(in_order.where(plain.c.id > last)).mappings().all():
        db.execute(write, [{"row": row["id"]} | {c: stored(row, row[c]) for c in columns} for row in rows])
        last = rows[-1]["id"]
