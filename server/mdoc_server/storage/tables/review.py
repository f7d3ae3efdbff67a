"""The tables of sites under review, and of research on them."""

from sqlalchemy import Boolean, Column, Double, Index, Integer, Text, UniqueConstraint, false

from mdoc_server.storage.encrypted import Encrypted, PatientText, PatientValue
from mdoc_server.storage.tables.clinical import CATEGORY, SCREENING, SITE_SUMMARY
from mdoc_server.storage.tables.columns import belongs_to, required, table

sites = table(
    "sites",
    belongs_to("clinic"),
    belongs_to("exam"),
    required("uid"),
    Column("summary", SITE_SUMMARY),
    # The review
    required("evidence"),  # a digest of what a decision rests on; a change starts a new round
    required("round", Integer),
    required("readers", Integer),
    required("state"),
    Column("priority", PatientValue(int)),
    required("queued", Double),
    Column("first_decided", Double),
    Column("reopened_because", PatientValue(str, block=128)),  # what started a later round
    Column("category", CATEGORY),  # once decided; none if the photos could not be judged
    required("all_failed", Boolean, server_default=false()),  # the readers failed every white-light photo
    # What gave the result
    Column("model", Text),
    Column("model_version", Text),  # tells apart two models of one name
    required("device"),
    required("pairs_scored", Integer),
    required("retakes", Integer),
    UniqueConstraint("exam_id", "uid"),
    Index(None, "clinic_id", "state", "queued"),
)

readings = table(
    "readings",
    belongs_to("site"),
    required("round", Integer),
    required("reader"),
    required("adjudicates", Boolean),
    required("at", Double),
    Column("category", CATEGORY),
    Column("blind_category", CATEGORY),  # the first answer, before any amendment
    required("note", PatientValue(str)),
    required("marks", PatientText),  # JSON: failed photos and corrected outlines
    UniqueConstraint("site_id", "round", "reader"),
    Index(None, "reader", "id"),
)

# The site that each reviewer has open, so that the others are given another.
claims = table("claims", belongs_to("site"), required("reader", unique=True), required("at", Double))

# For the programme's figures: each exam's coded facts, and counts of the patients who did not consent.
exam_facts = table(
    "exam_facts",
    belongs_to("exam"),
    required("screening", SCREENING),
    UniqueConstraint("exam_id"),
)

programme_counts = table(
    "programme_counts",
    belongs_to("clinic"),
    belongs_to("phone"),
    required("store"),
    required("month", Encrypted),
    required("camp", Encrypted),
    required("funnel", Encrypted),
    UniqueConstraint("clinic_id", "store", "month", "camp"),
)

models = table(
    "models",
    belongs_to("clinic"),
    required("sha256"),
    required("name"),
    required("size", Integer),
    required("uploaded", Double),
    Column("compared_with", Text),  # the published bundle's checksum at the time, or "" for none
    Column("comparison", Text),
    UniqueConstraint("clinic_id", "sha256"),
)

# What a REDCap project holds. A row outlives its site, so that a withdrawal can reach REDCap.
redcap_items = table(
    "redcap_items",
    belongs_to("export"),
    required("record", Encrypted),
    required("item"),
    required("digest"),
    UniqueConstraint("export_id", "record", "item"),
)
