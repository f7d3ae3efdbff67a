"""The tables of phones and of what they send."""

from sqlalchemy import Boolean, Column, Double, Index, Integer, Text, UniqueConstraint

from mdoc_server.storage.encrypted import Encrypted, PatientText
from mdoc_server.storage.tables.clinical import CATEGORY
from mdoc_server.storage.tables.columns import belongs_to, required, table

phones = table(
    "phones",
    belongs_to("clinic"),
    required("name"),
    required("created", Double),
    Column("made_by", Text),  # the user who made its pairing code; not known for a format-1 phone
    Column("code_hash", Text, unique=True),  # until it is paired
    Column("token_hash", Text, unique=True),  # from then until it is revoked
    Column("seen", Double),
    required("minute", Integer, default=0),
    required("sent_in_minute", Integer, default=0),
)

exams = table(
    "exams",
    belongs_to("clinic"),
    belongs_to("phone"),
    required("uid"),
    required("study_code", Encrypted),
    required("digest", default=""),  # of `record`: a phone compares it with the one in its last receipt
    required("research", Boolean),
    required("received", Double),
    required("pictures"),  # the checksums that `record` names, or those that `pending` waits for
    Column("pending", PatientText),  # the next record, while some of its pictures have yet to arrive
    Column("record", PatientText),  # the latest record whose pictures have all arrived
    UniqueConstraint("clinic_id", "uid"),
    Index(None, "clinic_id", "study_code"),
    Index(None, "clinic_id", "id"),
)

exports = table(
    "exports",
    belongs_to("clinic"),
    required("kind"),
    required("actor"),
    required("at", Double),
    required("place"),
)

exported = table(
    "exported",
    belongs_to("export"),
    required("study_code", Encrypted),
    UniqueConstraint("study_code", "export_id"),
)

withdrawals = table(
    "withdrawals",
    belongs_to("clinic"),
    required("study_code", Encrypted),
    required("scope"),
    required("uid"),  # a later exam is accepted only if it lists this id
    required("for_good", Boolean, default=False),  # by an administrator: no later consent counts
    required("first_received", Double),  # of the exams that it removed; 0 if there were none
    required("at", Double),
    Index(None, "clinic_id", "study_code"),
)

merges = table(
    "merges",
    belongs_to("clinic"),
    required("former_code", Encrypted),
    required("study_code", Encrypted),  # the code in use
    UniqueConstraint("former_code", "clinic_id"),
    Index(None, "study_code"),
)

# What the phones are told of a site.
advice = table(
    "advice",
    belongs_to("clinic"),
    belongs_to("site"),
    required("uid", unique=True),  # new whenever the advice changes
    required("replaces"),  # the site's earlier uids
    Column("category", CATEGORY),  # none if the photos could not be judged, or if pending
    required("note", PatientText),
    required("pending", Boolean),  # the earlier advice no longer stands, and the readers have not settled
    required("issued", Double),
    required("alert", Boolean),  # it does not clear the site, and nobody has acknowledged it
    Column("acknowledged", Double),
    UniqueConstraint("site_id"),
    Index(None, "clinic_id", "alert"),
)

# The journal: which patients have changed, in order.
changes = table(
    "changes",
    belongs_to("clinic"),
    required("study_code", Encrypted),
    required("mark"),  # random, so that a restored server never repeats an entry
    Index(None, "clinic_id", "id"),
)
