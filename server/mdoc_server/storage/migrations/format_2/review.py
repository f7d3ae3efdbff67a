"""Format 2 of the tables of review and research. `filing.refile_all` fills the new columns."""

import sqlalchemy as sa
from alembic import op

from mdoc_server.storage.encrypted import Encrypted, PatientText


def upgrade() -> None:
    op.drop_index("ix_sites_clinic_id_state_priority_queued_id", "sites")
    op.create_index("ix_sites_clinic_id_state_queued", "sites", ["clinic_id", "state", "queued"])
    for column in ("name", "impression", "red_flags", "referred", "outcome", "score", "priority"):
        op.drop_column("sites", column)  # each follows from the exam's record, and is filed again encrypted
    op.add_column("sites", sa.Column("priority", PatientText))
    op.add_column("sites", sa.Column("summary", PatientText))
    op.add_column("sites", sa.Column("reopened_because", PatientText))
    op.add_column("sites", sa.Column("model_version", sa.Text))
    op.add_column("sites", sa.Column("all_failed", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("sites", sa.Column("first_decided", sa.Double))
    op.create_table(
        "exam_facts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("exam_id", sa.Integer, sa.ForeignKey("exams.id", ondelete="CASCADE"), nullable=False),
        sa.Column("screening", PatientText, nullable=False),
        sa.UniqueConstraint("exam_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "programme_counts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("clinic_id", sa.Integer, sa.ForeignKey("clinics.id", ondelete="CASCADE"), nullable=False),
        sa.Column("phone_id", sa.Integer, sa.ForeignKey("phones.id", ondelete="CASCADE"), nullable=False),
        sa.Column("store", sa.Text, nullable=False),
        *(sa.Column(name, Encrypted, nullable=False) for name in ("month", "camp", "funnel")),
        sa.UniqueConstraint("clinic_id", "store", "month", "camp"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "claims",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("site_id", sa.Integer, sa.ForeignKey("sites.id", ondelete="CASCADE"), nullable=False),
        sa.Column("reader", sa.Text, nullable=False, unique=True),
        sa.Column("at", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
