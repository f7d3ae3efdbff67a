"""Any run of changes, reopenings and restores leaves the store equal to a plain dictionary."""

import io
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from mdoc.records.schema import new_id
from mdoc.records.store import Store
from tests.core.records.clinic import enrol, photo, visit

NAMES = st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=12)


class Practice(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name, "first")
        self.store, self.code = Store.create(self.folder)
        self.names, self.visits, self.unsaved = {}, {}, set()

    def teardown(self):
        self.store.close()
        self.scratch.cleanup()

    def patient(self, index):
        return self.store.patient(list(self.names)[index % len(self.names)])

    @rule(name=NAMES)
    def add(self, name):
        key = enrol(self.store, name).id
        self.names[key], self.visits[key] = name, []
        self.unsaved.add(key)

    @precondition(lambda self: self.names)
    @rule(index=st.integers(0, 9), seed=st.integers(0, 9), action=st.sampled_from(["refer", "no_referral"]))
    def examine(self, index, seed, action):
        exam = visit(self.store, self.patient(index), seed=seed)
        self.store.decide(exam.id, action, "the clinician's reason")
        self.visits[exam.patient_id].append((exam.id, photo(seed), action))
        self.unsaved.add(exam.id)

    @precondition(lambda self: self.names)
    @rule(index=st.integers(0, 9))
    def delete(self, index):
        self.store.delete_patient(key := self.patient(index).id)
        del self.names[key]
        del self.visits[key]
        self.unsaved.add(key)

    @rule()
    def reopen(self):
        self.store.close()
        self.store = Store.open(self.folder, self.code)

    @rule()
    def move_to_a_new_phone(self):
        with self.store:
            self.store.back_up(backup := io.BytesIO())
        self.folder = self.folder.with_name(new_id())
        self.store = Store.restore(io.BytesIO(backup.getvalue()), self.folder, self.code)
        self.unsaved.clear()

    @invariant()
    def holds_just_what_it_was_given(self):
        store = self.store
        assert {each.id: each.name for each in store.search()} == self.names
        for key, visits in self.visits.items():
            exams = store.exams(key)
            assert [(e.id, store.picture(e.sites[0].pairs[0].wl), e.decision.action) for e in exams] == visits
        referred = {
            exam for visits in self.visits.values() for exam, _, action in visits if action == "refer"
        }
        assert {each.exam.id for each in store.follow_ups()} == referred
        assert (bool(store.not_backed_up()), store.check()) == (bool(self.unsaved), ())
        assert store.lists.figures().referred == len({store.exam(key).patient_id for key in referred})


@pytest.mark.slow
def test_the_store_holds_just_what_it_was_given():
    run_state_machine_as_test(Practice, settings=settings(max_examples=10, stateful_step_count=20))
