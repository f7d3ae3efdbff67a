"""Format 2 of the tables of clinics, users and the audit log."""

import re

import sqlalchemy as sa
from alembic import op

from mdoc_server.storage.encrypted import Encrypted, OfPatient, PatientText


def upgrade() -> None:
    op.add_column(
        "clinics", sa.Column("needs_second_factor", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("phones", sa.Column("made_by", sa.Text))
    op.add_column("users", sa.Column("totp_secret", Encrypted))
    op.add_column("users", sa.Column("totp_step", sa.Integer))
    op.create_table(
        "score_tokens",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id", ondelete="CASCADE"), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("token_hash", sa.Text, nullable=False, unique=True),
        sa.Column("created", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
    op.add_column("audit", sa.Column("study_code", Encrypted))
    op.add_column("audit", sa.Column("detail", PatientText))
    _file_audit_under_patients()
    op.create_index("ix_audit_clinic_id_study_code", "audit", ["clinic_id", "study_code"])


def _file_audit_under_patients() -> None:
    """Format 1 named a patient in an entry's subject, by study code or by a site's number.

    A decision stood there too. It moves under the patient's key, or goes if the patient is deleted already.
    """
    db = op.get_bind()
    audit = sa.table(
        "audit",
        *(sa.column(name) for name in ("id", "clinic_id", "action")),
        *(sa.column(name, Encrypted) for name in ("subject", "study_code")),
        sa.column("detail", PatientText),
    )
    sites = sa.table("sites", sa.column("id"), sa.column("exam_id"))
    exams = sa.table("exams", sa.column("id"), sa.column("study_code", Encrypted))
    by_site = sa.select(sites.c.id, exams.c.study_code).where(sites.c.exam_id == exams.c.id)
    codes = {f"site {number}": study_code for number, study_code in db.execute(by_site)}
    changed = []
    for entry in db.execute(sa.select(audit)).all():
        site, _, answer = entry.subject.partition(": ")
        found = re.search(r"\b[0-9A-Z]{4}(-[0-9A-Z]{4}){2}\b", entry.subject)
        code = found[0] if found else codes.get(site)
        if entry.action in ("decided", "amended decision"):
            detail = OfPatient(entry.clinic_id, code, answer) if code else None
            changed.append({"entry": entry.id, "subject": site, "study_code": code, "detail": detail})
        elif code:
            changed.append({"entry": entry.id, "subject": entry.subject, "study_code": code, "detail": None})
    if changed:
        db.execute(audit.update().where(audit.c.id == sa.bindparam("entry")), changed)
