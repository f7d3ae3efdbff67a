"""A phone and its server as the released mDOC left them, upgraded one after the other.

Each simulated patient is named for their state. On the phone alone are a photo of Edited's, Withdrawing's
withdrawal, Deleted's deletion and Unsent's exam. A revoked phone left two alerts, one acknowledged here.
"""

from pathlib import Path

import pytest

from mdoc.records.store import Store
from mdoc_app.sync import Sync
from mdoc_app.sync.state import SyncState
from mdoc_server import backup
from mdoc_server.server import Server, Settings
from tests.app.sync.phone import after_a_round, on_overview, on_server, orphan_codes, point_at
from tests.server.clinic import running

pytestmark = pytest.mark.slow
FORMAT_1 = Path(__file__).with_name("format_1")
RECOVERY_CODE = "T4BV-MG54-7N5A-1FPG-D5JC-4HDB"
UNREAD_ORPHAN = "1051-1051-1051"


def test_a_released_phone_is_told_to_upgrade_and_then_loses_nothing(tmp_path):
    settings = Settings(tmp_path / "server", simulated=True)
    with Server(settings) as server:
        backup.restore(server, FORMAT_1 / "server.zip")
    with (
        running(settings) as clinic,
        Store.restore(FORMAT_1 / "phone.mdoc-backup", tmp_path / "phone", RECOVERY_CODE) as store,
    ):
        patients = {each.name.split()[1]: each for each in store.search()}
        photos, decided = clinic.files(), [row.state for row in clinic.rows("sites")].count("decided")
        released = clinic.client(headers={"Authorization": f"Bearer {SyncState(store).link().token}"})
        answer = released.get("/api/inbox?after=4")  # how each of its rounds begins; it shows the detail
        assert (answer.status_code, "upgrade mDOC on this device" in answer.json()["detail"]) == (426, True)
        assert clinic.files() == photos

        point_at(store, clinic)
        sync = Sync(store)
        status = after_a_round(sync)
        assert (status.error, status.waiting, status.refused, status.to_settle) == (None, 0, (), ())
        pairs = {each["study_code"]: len(each["sites"][0]["pairs"]) for each in on_server(clinic).values()}
        expected = {"Acknowledged": 1, "Unread": 1, "Unfetched": 1, "Edited": 2, "Unsent": 1}
        assert {
            name: pairs[one.study_code] for name, one in patients.items() if one.study_code in pairs
        } == expected
        assert len(pairs) == len(expected) + 2
        assert [row.state for row in clinic.rows("sites")].count("decided") == decided == 5

        alerting = {one.study_code for one in patients.values() if store.exams(one.id)[0].sites[0].alert}
        assert alerting == {patients["Unread"].study_code, patients["Unfetched"].study_code}
        assert orphan_codes(sync) == {UNREAD_ORPHAN}
        assert on_overview(clinic) == {*alerting, UNREAD_ORPHAN}
