"""The first schema. It stays as it is, however the tables change."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, Text, UniqueConstraint

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create("installation", _required("simulated", Boolean), _required("epoch"))
    _create(
        "clinics",
        _required("name"),
        _required("readers", Integer),
        _required("advice_count", Integer),
        Column("model_sha256", Text),
        UniqueConstraint("name"),
    )
    _create(
        "users",
        _of("clinic"),
        _required("name"),
        _required("role"),
        Column("password_hash", Text),
        _required("disabled", Boolean),
        UniqueConstraint("name"),
    )
    _create(
        "invitations",
        _required("token_hash"),
        _of("user", nullable=True),
        _required("expires", Double),
        UniqueConstraint("token_hash"),
    )
    _create(
        "sessions",
        _of("user"),
        _required("token_hash"),
        _required("csrf"),
        _required("started", Double),
        _required("seen", Double),
        UniqueConstraint("token_hash"),
    )
    _create("attempts", _required("key"), _required("at", Double), Index(None, "at"), Index(None, "key"))
    _create(
        "phones",
        _of("clinic"),
        _required("name"),
        _required("created", Double),
        Column("code_hash", Text),
        Column("token_hash", Text),
        Column("seen", Double),
        _required("advice_fetched", Integer),
        _required("minute", Integer),
        _required("sent_in_minute", Integer),
        UniqueConstraint("code_hash"),
        UniqueConstraint("token_hash"),
    )
    _create(
        "exams",
        _of("clinic"),
        _of("phone"),
        _required("uid"),
        _required("study_code"),
        _required("revision", Integer),
        _required("research", Boolean),
        _required("received", Double),
        _required("pictures"),
        Column("pending", Text),
        Column("record", Text),
        UniqueConstraint("clinic_id", "uid"),
        Index(None, "clinic_id", "id"),
        Index(None, "clinic_id", "study_code"),
    )
    _create(
        "sites",
        _of("clinic"),
        _of("exam"),
        _required("uid"),
        _required("name"),
        _required("impression"),
        _required("red_flags", Integer),
        _required("referred", Boolean),
        _required("evidence"),
        _required("round", Integer),
        _required("readers", Integer),
        _required("state"),
        _required("priority", Integer),
        _required("queued", Double),
        Column("category", Text),
        Column("advice_number", Integer),
        Column("advice_category", Text),
        Column("advice_note", Text),
        Column("model", Text),
        Column("outcome", Text),
        Column("score", Double),
        _required("device"),
        _required("pairs_scored", Integer),
        _required("retakes", Integer),
        UniqueConstraint("exam_id", "uid"),
        Index(None, "clinic_id", "advice_number"),
        Index(None, "clinic_id", "state", "priority", "queued", "id"),
    )
    _create(
        "readings",
        _of("site"),
        _required("round", Integer),
        _required("reader"),
        _required("adjudicates", Boolean),
        _required("at", Double),
        Column("category", Text),
        Column("blind_category", Text),
        _required("note"),
        _required("marks"),
        UniqueConstraint("site_id", "round", "reader"),
        Index(None, "reader", "id"),
    )
    _create(
        "models",
        _of("clinic"),
        _required("sha256"),
        _required("name"),
        _required("size", Integer),
        _required("uploaded", Double),
        Column("compared_with", Text),
        Column("comparison", Text),
        UniqueConstraint("clinic_id", "sha256"),
    )
    _create(
        "exports",
        _of("clinic"),
        _required("kind"),
        _required("actor"),
        _required("at", Double),
        _required("place"),
    )
    _create("exported", _of("export"), _required("study_code"), UniqueConstraint("study_code", "export_id"))
    _create(
        "withdrawals",
        _of("clinic"),
        _required("study_code"),
        _required("scope"),
        _required("revision", Integer),
        _required("first_received", Double),
        _required("at", Double),
        Index(None, "clinic_id", "study_code"),
    )
    _create(
        "redcap_items",
        _of("export"),
        _required("record"),
        _required("item"),
        _required("digest"),
        UniqueConstraint("export_id", "record", "item"),
    )
    _create(
        "audit",
        _of("clinic"),
        _required("at", Double),
        _required("actor"),
        _required("action"),
        _required("subject"),
        Index(None, "clinic_id", "id"),
    )


def _create(name: str, *parts: Any) -> None:
    op.create_table(name, Column("id", Integer, primary_key=True), *parts, sqlite_autoincrement=True)


def _required(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _of(owner: str, nullable: bool = False) -> Column[int]:
    return Column(f"{owner}_id", Integer, ForeignKey(f"{owner}s.id", ondelete="CASCADE"), nullable=nullable)
