"""What the tests of sync do on a phone, and look for on its server."""

import json

from mdoc.records.store import Store
from mdoc_app.sync.state import SyncState
from mdoc_server.review import advice
from tests.core.records.clinic import enrol, photo, result, visit


def finished(store, patient=None, outcome="no_referral", **fields):
    exam = visit(store, patient or enrol(store), outcome, **fields)
    return store.decide(exam.id, "refer" if outcome == "refer" else "no_referral")


def add_photo(store, exam, seed, outcome="refer"):
    pair = store.add_pair(exam.id, exam.sites[0].id, photo(seed))
    store.add_result(exam.id, pair.id, result(outcome))
    return pair


def cloned(store, folder):
    """Another device, with a backup of this one restored on it."""
    code = store.keys.new_recovery_code()
    store.back_up(folder.with_suffix(".backup"))
    return Store.restore(folder.with_suffix(".backup"), folder, code)


def point_at(store, clinic):
    """A restored server keeps its address, which in a test it cannot."""
    state = SyncState(store)
    state.save_link(state.link().model_copy(update={"url": clinic.url}))


def after_a_round(sync):
    sync.run_once()
    return sync.status()


def on_server(clinic):
    return {row.uid: json.loads(row.record) for row in clinic.rows("exams")}


def on_overview(clinic):
    with clinic.server.database.reading() as db:
        return {row.study_code for row in advice.open_alerts(db, clinic.id)}


def orphan_codes(sync):
    return {alert.study_code for alert, _ in sync.orphan_alerts.alerts()}
