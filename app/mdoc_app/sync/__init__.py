"""Sync with the clinic's server: exams go up; decisions and models come down."""

from mdoc_app.sync.client import Sync, SyncStatus
from mdoc_app.sync.state import Refusal, TwoCopies

__all__ = ["Refusal", "Sync", "SyncStatus", "TwoCopies"]
