"""Format 2 of the tables of phones and of what they send: names in place of counters."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

from mdoc_server.storage.encrypted import Encrypted, PatientText

_FOR_GOOD = 2**30  # format 1 barred a patient with a revision that no exam could pass


def upgrade() -> None:
    _create_tables()
    op.drop_column("phones", "advice_fetched")
    op.drop_column("exams", "revision")
    op.add_column("exams", sa.Column("digest", sa.Text, nullable=False, server_default=""))
    op.add_column("withdrawals", sa.Column("uid", sa.Text, nullable=False, server_default=""))
    op.add_column("withdrawals", sa.Column("for_good", sa.Boolean, nullable=False, server_default=sa.false()))
    op.execute(f"UPDATE withdrawals SET for_good = (revision >= {_FOR_GOOD})")
    op.drop_column("withdrawals", "revision")
    # Nobody knows which alerts a person has read, so each is open until its phone says so.
    op.execute(
        "INSERT INTO advice (clinic_id, site_id, uid, replaces, category, note, pending, issued, alert) "
        "SELECT clinic_id, id, CAST(id AS TEXT), '', advice_category, advice_note, FALSE, queued, "
        "advice_alert "
        "FROM sites WHERE advice_number IS NOT NULL ORDER BY advice_number"
    )
    op.drop_index("ix_sites_clinic_id_advice_number", "sites")
    for column in ("advice_number", "advice_category", "advice_note", "advice_alert"):
        op.drop_column("sites", column)
    op.drop_column("clinics", "advice_count")
    op.execute(
        "INSERT INTO changes (clinic_id, study_code, mark) SELECT clinic_id, study_code, '' FROM exams "
        "UNION SELECT clinic_id, study_code, '' FROM withdrawals"
    )
    for name, column in (("withdrawals", "uid"), ("advice", "uid"), ("changes", "mark")):
        db = op.get_bind()
        numbers = db.scalars(sa.text(f"SELECT id FROM {name}"))
        if rows := [{"id": number, "name": secrets.token_hex(16)} for number in numbers]:
            db.execute(sa.text(f"UPDATE {name} SET {column} = :name WHERE id = :id"), rows)


def _create_tables() -> None:
    _create(
        "merges",
        _required("former_code", Encrypted),
        _required("study_code", Encrypted),
        sa.UniqueConstraint("former_code", "clinic_id"),
        sa.Index("ix_merges_study_code", "study_code"),
    )
    _create(
        "advice",
        sa.Column("site_id", sa.Integer, sa.ForeignKey("sites.id", ondelete="CASCADE"), nullable=False),
        _required("uid", sa.Text),
        _required("replaces", sa.Text),
        sa.Column("category", PatientText),
        _required("note", PatientText),
        _required("pending", sa.Boolean),
        _required("issued", sa.Double),
        _required("alert", sa.Boolean),
        sa.Column("acknowledged", sa.Double),
        sa.UniqueConstraint("uid"),
        sa.UniqueConstraint("site_id"),
        sa.Index("ix_advice_clinic_id_alert", "clinic_id", "alert"),
    )
    _create(
        "changes",
        _required("study_code", Encrypted),
        _required("mark", sa.Text),
        sa.Index("ix_changes_clinic_id_id", "clinic_id", "id"),
    )


def _create(name: str, *parts: Any) -> None:
    clinic = sa.Column(
        "clinic_id", sa.Integer, sa.ForeignKey("clinics.id", ondelete="CASCADE"), nullable=False
    )
    op.create_table(
        name, sa.Column("id", sa.Integer, primary_key=True), clinic, *parts, sqlite_autoincrement=True
    )


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)
