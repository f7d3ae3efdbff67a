"""Alerts whose exam is not on this phone: it is a lost phone's, newer than a restored backup, or damaged."""

import threading
from collections.abc import Callable, Collection

from pydantic import BaseModel, TypeAdapter

from mdoc.records.schema import Patient
from mdoc.records.store import Store
from mdoc.sync.wire import Delivery

_KEY = "sync/strays"  # apart from the link, since an alert outlasts a pairing


class _Orphan(BaseModel):
    delivery: Delivery
    acknowledged: bool = False
    reported: bool = False  # the server knows


_STORED = TypeAdapter(dict[str, _Orphan])  # by review; format 1 kept them by site


class OrphanAlerts:
    """Keeps these alerts in the store until a person has acknowledged them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()

    def alerts(self) -> list[tuple[Delivery, Patient | None]]:
        """Return those that nobody has acknowledged, each with its patient if this phone knows them."""
        waiting = (orphan.delivery for orphan in self._load().values() if not orphan.acknowledged)
        return [(each, self._store.sync.patient_with_code(each.study_code)) for each in waiting]

    def acknowledge(self, delivery: Delivery) -> None:
        with self._lock:
            orphans = self._load()
            for orphan in orphans.values():  # a later decision may have taken its place
                if (orphan.delivery.site_id, orphan.delivery.id) == (delivery.site_id, delivery.id):
                    orphan.acknowledged = True
            self._save(orphans)

    def receive(self, deliveries: Collection[Delivery]) -> None:
        """Raise the alerts that are this phone's, and close those that are acknowledged or taken back."""
        with self._lock:
            orphans = self._load()
            before = dict(orphans)
            for delivery in deliveries:
                _take_in(orphans, delivery)
            if orphans != before:
                self._save(orphans)

    def report(self, tell: Callable[[list[str]], None]) -> None:
        """Give `tell` the ids of the reviews that were acknowledged here and are open on the server."""
        acknowledged = (each for each in self._load().values() if each.acknowledged and not each.reported)
        if review_ids := [each.delivery.id for each in acknowledged if each.delivery.id]:
            tell(review_ids)
            with self._lock:
                orphans = self._load()
                for orphan in orphans.values():
                    orphan.reported |= orphan.delivery.id in review_ids
                self._save(orphans)

    def _load(self) -> dict[str, _Orphan]:
        """Use `items()`: it skips a damaged row, where `get()` raises and would stop the patient list."""
        return _STORED.validate_json(dict(self._store.values.items(_KEY)).get(_KEY, "{}"))

    def _save(self, orphans: dict[str, _Orphan]) -> None:
        self._store.values.put(_KEY, _STORED.dump_json(orphans))


def _take_in(orphans: dict[str, _Orphan], delivery: Delivery) -> None:
    """Add a delivery, and remove the earlier ones that it replaces.

    The site's other alerts stay: the server has lost or deleted them, so this decision knows nothing of them.
    """
    delivery = delivery.replace(note="")  # no free text that would outlive its patient
    closed = delivery.acknowledged or not delivery.alerts
    of_site = {
        key: each.delivery for key, each in orphans.items() if each.delivery.site_id == delivery.site_id
    }
    if not of_site and (closed or not delivery.yours):
        return
    if any(delivery.id in old.replaces for old in of_site.values()):  # from a server that was restored
        return
    read = False
    for key, old in of_site.items():
        if old.id in ("", delivery.id, *delivery.replaces):  # format 1 kept no id
            same = old.id == delivery.id if old.id else old.category is delivery.category
            read |= orphans.pop(key).acknowledged and same
    orphans[delivery.id] = _Orphan(delivery=delivery, acknowledged=closed or read, reported=closed)
