"""The tables of clinics, their users and the audit log."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, Text, false

from mdoc_server.storage.encrypted import Encrypted, PatientText
from mdoc_server.storage.tables.columns import belongs_to, required, table

clinics = table(
    "clinics",
    required("name", unique=True),
    required("readers", Integer, default=1),
    Column("model_sha256", Text),  # the published bundle
    required("needs_second_factor", Boolean, server_default=false()),
)

users = table(
    "users",
    belongs_to("clinic"),
    required("name", unique=True),
    required("role"),
    Column("password_hash", Text),  # none until the user has chosen a password
    required("disabled", Boolean, default=False),
    Column("totp_secret", Encrypted),  # once a second factor is set up
    Column("totp_step", Integer),  # of the last accepted code, so that each works once
)

# The tokens with which practice software calls /api/score.
score_tokens = table(
    "score_tokens",
    belongs_to("user"),
    required("name"),
    required("token_hash", unique=True),
    required("created", Double),
)

invitations = table(
    "invitations",
    required("token_hash", unique=True),
    Column("user_id", ForeignKey("users.id", ondelete="CASCADE")),  # none in a link that sets up a clinic
    required("expires", Double),
)

sessions = table(
    "sessions",
    belongs_to("user"),
    required("token_hash", unique=True),
    required("csrf"),
    required("started", Double),
    required("seen", Double),
)

attempts = table("attempts", required("key", index=True), required("at", Double, index=True))

audit = table(
    "audit",
    belongs_to("clinic"),
    required("at", Double),
    required("actor"),
    required("action"),
    required("subject", Encrypted),
    Column("study_code", Encrypted),  # of the patient that the subject names
    Column("detail", PatientText),  # what was decided; it goes when the patient is deleted
    Index(None, "clinic_id", "id"),
    Index(None, "clinic_id", "study_code"),
)
