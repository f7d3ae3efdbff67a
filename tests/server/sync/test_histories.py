"""Random histories of three phones and a server, checked against what the people in them did.

`MDOC_HISTORIES=1000 pytest tests/server/sync/test_histories.py` runs 1,000 on each database.
"""

import os
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from mdoc.records.shared import SharedExam
from mdoc_server.accounts.actors import Actor, hashed
from mdoc_server.review import advice
from mdoc_server.sync import phones
from tests.core.records.clinic import enrol, photo, result, visit
from tests.server.clinic import decide, queue
from tests.server.sync.world import URL, world

pytestmark = pytest.mark.slow
HISTORIES = int(os.environ.get("MDOC_HISTORIES", 10))

a_phone = st.integers(0, 2)
a_choice = st.integers(0, 5)  # taken modulo the number of things to choose from
a_scope = st.sampled_from(["review", "review", "research"])
a_fault = st.tuples(st.integers(0, 5), st.sampled_from(["request lost", "answer lost", "stalled"]))
and_sync = st.one_of(st.just(True), a_fault, st.just(False))  # the round after a step: whole, spoilt or none
a_category = st.sampled_from(["refer_suspicious", "no_referral", "refer_other", "cannot_judge"])
an_edit = st.sampled_from(["photo", "size", "result", "refer"])


def pick(things, choice):
    things = list(things)
    return things[choice % len(things)] if things else None


@dataclass
class Withdrawn:
    scope: str
    codes: set
    consented_again: bool = False  # on a phone that knew of it


@dataclass
class OnServer:
    """What is lost with the server when an earlier copy is put back."""

    photos: dict = field(default_factory=dict)  # the exam of each pair that has reached it
    refers: dict = field(default_factory=dict)  # the id of each standing "refer", by exam and site


class Histories(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        world.reset()
        self.world, self.phones, self.clinic, self.line = world, world.phones, world.clinic, world.line
        self.reviewer, self.actor = self.clinic.user("reviewer"), Actor(self.clinic.id, "test")
        self.seeds = count(step=2)
        self.on_server, self.made_on = OnServer(), [set(), set(), set()]  # the ids of withdrawals
        self.withdrawals, self.acknowledged, self.replaced, self.moved = {}, set(), set(), set()
        self.code_of, self.merged = {}, []  # each exam's first study code; the codes that were merged
        self.server_copies, self.phone_copies = [], []

    @initialize(alone=st.booleans(), category=a_category)
    def begin(self, alone, category):
        """With something to lose, and often with one store on two phones that have begun to differ."""
        self.copy_server()
        self.examine(0, None, "no_referral", False)
        self.copy_phone(0)
        self.examine(0, None, "no_referral", True)
        self.copy_server(), self.copy_phone(0)
        self.review_or_amend(0, category, None)
        if not alone:
            self.restore_phone(1, 1, False)
            self.edit(1, 1, "photo", True)
            self.edit(0, 1, "size", False)

    # On a phone

    @rule(
        n=a_phone, who=st.none() | a_choice, outcome=st.sampled_from(["no_referral", "refer"]), sync=and_sync
    )
    def examine(self, n, who, outcome, sync):
        store = self.phones[n].store
        patient = (who is not None and pick(self.patients(n), who)) or enrol(store)
        exam = visit(store, patient, outcome, seed=next(self.seeds))
        store.decide(exam.id, "no_referral", "For the specialist to see first")
        self.code_of[exam.id] = patient.study_code
        self.sync(n, sync)

    @rule(n=a_phone, which=a_choice, what=an_edit, sync=and_sync)
    def edit(self, n, which, what, sync):
        store = self.phones[n].store
        if exam := pick(self.exams(n), which):
            site = exam.sites[0]
            if what == "photo":
                pair = store.add_pair(exam.id, site.id, photo(next(self.seeds)))
                store.add_result(exam.id, pair.id, result("refer"))
            elif what == "result" and site.pairs:
                store.add_result(exam.id, site.pairs[0].id, result("refer"), corrected=True)
            elif what == "size":
                store.update_site(exam.id, site.id, size_mm=1 + next(self.seeds) % 3)
            elif what == "refer":
                store.decide(exam.id, "refer_urgently")
        self.sync(n, sync)

    @rule(which=a_choice, first=an_edit, second=an_edit, sync=and_sync)
    def edit_on_two_phones(self, which, first, second, sync):
        self.edit(0, which, first, sync)
        self.edit(1, which, second, sync)

    @rule(n=a_phone, fault=a_fault, deletes=st.booleans())
    def withdraw_while_sending(self, n, fault, deletes):
        self.examine(n, None, "no_referral", fault)
        if deletes:
            self.delete(n, -1, True)
        else:
            self.change_consent(n, -1, "review", True)

    @rule(n=a_phone, source=a_choice, to=a_choice, sync=and_sync)
    def move_a_photo(self, n, source, to, sync):
        here, there = pick(self.exams(n), source), pick(self.exams(n), to)
        if here != there and here.sites[0].pairs:
            pair = here.sites[0].pairs[-1]
            self.phones[n].store.move_pair(here.id, pair.id, there.id, there.sites[0].id, "Misfiled", False)
            self.moved.add(pair.id)
        self.sync(n, sync)

    @rule(n=a_phone, who=a_choice, scope=a_scope, sync=and_sync)
    def change_consent(self, n, who, scope, sync):
        if before := pick(self.patients(n), who):
            gives = getattr(before.consent, scope) != "yes"
            consent = before.consent.replace(**{scope: "yes" if gives else "no"})
            after = self.phones[n].store.update_patient(before.id, consent=consent)
            if gives:
                for each in after.withdrawals:
                    if each.scope == scope and each.id in self.withdrawals:
                        self.withdrawals[each.id].consented_again = True
            else:
                self.withdrew(n, after.withdrawals[-1].id, scope, *before.study_codes)
        self.sync(n, sync)

    @rule(n=a_phone, who=a_choice, sync=and_sync)
    def delete(self, n, who, sync):
        store = self.phones[n].store
        if patient := pick(self.patients(n), who):
            before = store.sync.deletions()
            store.delete_patient(patient.id)
            for name, code in set(store.sync.deletions()).difference(before):
                self.withdrew(n, name, "review", code)
        self.sync(n, sync)

    @rule(n=a_phone, kept=a_choice, other=a_choice, sync=and_sync)
    def merge(self, n, kept, other, sync):
        first, second = pick(self.patients(n), kept), pick(self.patients(n), other)
        if first != second:
            self.phones[n].store.merge_patients(first.id, second.id)
            self.merged.append({first.study_code, second.study_code})
        self.sync(n, sync)

    @rule(n=a_phone, which=a_choice, sync=and_sync)
    def acknowledge(self, n, which, sync):
        if shown := pick(self.showing(n).items(), which):
            self.acknowledged.update(shown[1]())
        self.sync(n, sync)

    @rule(n=a_phone, which=a_choice, mine=st.booleans(), sync=and_sync)
    def settle(self, n, which, mine, sync):
        phone, here = self.phones[n].sync, {exam.id for exam in self.exams(n)}
        if copies := pick((each for each in phone.status().to_settle if each.exam_id in here), which):
            (phone.keep_my_answers if mine else phone.take_their_answers)(copies)
        self.sync(n, sync)

    # On the line

    @rule(n=a_phone, how=st.just(True) | a_fault)
    def sync(self, n, how=True):
        if how:
            before = self.showing(n)
            self.line.fault = None if how is True else how
            self.phones[n].sync.run_once()
            self.line.fault = None
            self.note_ended_advice()
            assert before.keys() - self.showing(n).keys() <= self.acknowledged | self.replaced

    @rule(which=a_choice)
    def end_a_stall(self, which):
        if request := pick(self.line.stalled, which):
            self.line.stalled.remove(request)
            assert self.line.deliver(request).status_code < 500
            self.note_ended_advice()

    # On the server

    @rule(
        which=a_choice,
        category=a_category,
        fetched_by=st.none() | a_phone,
    )
    def review_or_amend(self, which, category, fetched_by):
        if site := pick((row for row in self.clinic.rows("sites") if row.state != "no_photos"), which):
            assert decide(self.reviewer, site.id, category).status_code == 303
            self.note_ended_advice()
            (told,) = self.clinic.rows("advice", site_id=site.id)
            (exam,) = self.clinic.rows("exams", id=site.exam_id)
            self.on_server.refers.pop((exam.uid, site.uid), None)
            if category.startswith("refer"):
                self.on_server.refers[exam.uid, site.uid] = told.uid
        self.sync(fetched_by, fetched_by is not None)

    @rule(n=a_phone, lost=st.none() | a_choice)
    def revoke(self, n, lost):
        """The phone is then paired again, after a backup is restored on it if it was lost."""
        for row in self.clinic.rows("phones", token_hash=self.token_hash(n)):
            with self.clinic.server.database.writing(self.clinic.id) as db:
                phones.revoke(db, self.actor, row.id)
        if lost is not None:
            self.restore_phone(n, lost, False)
        self.pair(n)

    # Copies

    @rule(n=a_phone)
    def copy_phone(self, n):
        self.phone_copies.append((self.phones[n].copy(), set(self.made_on[n])))

    @rule(n=a_phone, which=a_choice, sync=and_sync)
    def restore_phone(self, n, which, sync):
        copy, made = pick(self.phone_copies, which)
        self.phones[n].put_back(copy)
        self.made_on[n] = set(made)
        self.sync(n, sync)

    @rule()
    def copy_server(self):
        self.no_photo_has_gone()
        self.server_copies.append((self.world.copy_server(), deepcopy(self.on_server)))

    @rule(which=a_choice)
    def restore_server(self, which):
        copy, on_server = pick(self.server_copies, which)
        self.world.put_back_server(copy)
        self.on_server = deepcopy(on_server)

    # What must hold

    @invariant()
    def no_photo_has_gone(self):
        held = {pair: exam.id for exam in self.records().values() for pair in exam.pairs}
        for pair in self.on_server.photos.keys() - held.keys() - self.moved:
            assert self.has_withdrawn(self.on_server.photos[pair])
        self.on_server.photos = held

    def teardown(self):
        """Let all become quiet, and check the promises."""
        while self.line.stalled:
            self.end_a_stall(0)
        self.become_quiet()
        self.no_photo_has_gone()
        records = self.records()
        self.every_refer_is_acknowledged_or_showing()
        self.nothing_of_a_withdrawn_patient_is_there()
        for exam in records.values():
            assert not self.clinic.server.pictures(self.clinic.id, exam.id).missing(exam.pictures)
        for n in range(3):
            self.the_server_has_all_that_this_phone_has(n, records)

    def become_quiet(self):
        paired = {row.token_hash: row.id for row in self.clinic.rows("phones") if row.token_hash}
        for n in range(3):
            if self.token_hash(n) not in paired:
                self.pair(n)
        with self.clinic.server.database.writing(self.clinic.id) as db:
            for abandoned in paired.keys() - {self.token_hash(n) for n in range(3)}:
                phones.revoke(db, self.actor, paired[abandoned])
        for _ in range(6):
            self.line.requests = 0
            for n in range(3):
                self.sync(n)
            if self.line.requests == 3:  # each has only looked at its inbox
                break
        else:
            pytest.fail("the phones never stop sending")
        for phone in self.phones:
            status = phone.sync.status()
            assert (status.error, status.waiting, status.refused) == (None, 0, ())

    def every_refer_is_acknowledged_or_showing(self):
        with self.clinic.server.database.reading() as db:
            listed = {row.id for row in advice.open_alerts(db, self.clinic.id)}
        on_overview = {row.uid for row in self.clinic.rows("advice") if row.id in listed}
        on_phones = {key for n in range(3) for key in self.showing(n)}
        referred = {site.id for n in range(3) for e in self.exams(n) if e.referral for site in e.sites}
        for exam in self.records().values():
            for site in exam.sites:
                refer = self.on_server.refers.get((exam.id, site.id))
                if refer and refer not in self.acknowledged:
                    assert refer in on_overview or exam.referral_status
                    assert refer in on_phones | self.replaced or site.id in referred

    def nothing_of_a_withdrawn_patient_is_there(self):
        rows, folder = self.clinic.rows("exams"), self.clinic.server.settings.data / "pictures"
        for each in (self.withdrawals[key] for key in set().union(*self.made_on)):
            if not each.consented_again:
                theirs = [row for row in rows if self.code_of[row.uid] in each.codes]
                assert not [row.uid for row in theirs if each.scope == "review" or row.research]
        assert {path.parent.name for path in folder.glob("*/*/*/*")} <= {row.uid for row in rows}

    def the_server_has_all_that_this_phone_has(self, n, records):
        to_settle = {each.exam_id for each in self.phones[n].sync.status().to_settle}
        for patient in self.patients(n):
            for exam in self.phones[n].store.exams(patient.id) if patient.consent.review == "yes" else ():
                held, site = records[exam.id], exam.sites[0]
                for pair in site.pairs:
                    assert pair.id in self.moved or len(held.pairs[pair.id].assessments) >= len(pair.findings)
                if (site.size_mm, exam.decision.action) != (held.sites[0].size_mm, held.action):
                    assert exam.id in to_settle

    # What the people see and do

    def patients(self, n):
        known = list(dict.fromkeys(self.code_of.values()))
        return sorted(self.phones[n].store.search(), key=lambda patient: known.index(patient.study_code))

    def exams(self, n):
        return [exam for patient in self.patients(n) for exam in self.phones[n].store.exams(patient.id)]

    def showing(self, n):
        """The reviews behind a phone's alerts, each with what a tap on Acknowledge does and has shown."""
        store, orphans, shown = self.phones[n].store, self.phones[n].sync.orphan_alerts, {}
        for exam in self.exams(n):
            if exam.sites[0].alert:
                ids = [review.id for review in exam.sites[0].reviews]
                shown |= dict.fromkeys(
                    ids[-1:], lambda exam=exam, ids=ids: store.acknowledge(exam.id) and ids
                )
                self.replaced.update(ids[:-1])
        for alert, _ in orphans.alerts():
            shown[alert.id] = lambda alert=alert: orphans.acknowledge(alert) or [alert.id]
        return shown

    def note_ended_advice(self):
        """The server's advice ends when newer advice replaces it, or a withdrawal deletes its exam.

        A phone that shows deleted advice must go on showing it: `sync` checks that.
        """
        self.replaced.update(key for row in self.clinic.rows("advice") for key in row.replaces.split())
        held = {row.uid for row in self.clinic.rows("exams")}
        for exam_id, site_id in list(self.on_server.refers):
            if exam_id not in held:
                assert self.has_withdrawn(exam_id)
                del self.on_server.refers[exam_id, site_id]

    def has_withdrawn(self, exam_id):
        codes = self.same_patient(self.code_of[exam_id])
        return any(each.scope == "review" and each.codes & codes for each in self.withdrawals.values())

    def withdrew(self, n, name, scope, *codes):
        self.withdrawals[name] = Withdrawn(scope, set(codes))
        self.made_on[n].add(name)

    def same_patient(self, code):
        codes = {code}
        for _ in self.merged:
            codes = codes.union(*(pair for pair in self.merged if pair & codes))
        return codes

    def records(self):
        rows = self.clinic.rows("exams")
        return {row.uid: SharedExam.model_validate_json(row.record) for row in rows if row.record}

    def token_hash(self, n):
        return hashed(self.phones[n].sync._load().token)

    def pair(self, n):
        self.phones[n].sync.pair(URL, self.clinic.code())


def test_no_alert_photo_or_withdrawal_is_lost_in_any_history(settings):
    limits = hypothesis.settings(
        max_examples=HISTORIES,
        stateful_step_count=30,
        deadline=None,
        database=None,
        derandomize=True,
        phases=[hypothesis.Phase.generate],  # shrinking a history would take hours
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    with world(settings) as made:
        run_state_machine_as_test(lambda: Histories(made), settings=limits)


@pytest.fixture
def history(settings):
    """Phone 0 has two exams, and has not yet fetched a "refer" on the first. It ends with the promises."""
    with world(settings) as made:
        history = Histories(made)
        history.begin(alone=True, category="refer_other")
        yield history
        history.teardown()


def test_a_refer_outlasts_a_withdrawal_on_the_phone_and_its_site_is_reviewed_again(history):
    (refer,) = history.on_server.refers.values()
    history.withdraw_while_sending(n=0, fault=(0, "stalled"), deletes=True)
    history.examine(n=2, who=None, outcome="no_referral", sync=(4, "stalled"))
    history.examine(n=2, who=5, outcome="refer", sync=False)
    history.revoke(n=2, lost=2)
    history.change_consent(n=0, who=0, scope="review", sync=True)
    assert not history.clinic.rows("advice")

    history.change_consent(n=0, who=0, scope="review", sync=True)
    assert list(history.showing(0)) == [refer]
    (site,) = history.clinic.rows("sites", uid=history.exams(0)[0].sites[0].id)
    assert site.id in queue(history.reviewer)


@pytest.mark.parametrize("acknowledged", [False, True])
@pytest.mark.parametrize("has_the_exam", [False, True])
def test_a_decision_that_knows_nothing_of_a_refer_does_not_close_its_alert(
    history, has_the_exam, acknowledged
):
    (refer,) = history.on_server.refers.values()
    history.revoke(n=0, lost=None)
    if has_the_exam:
        history.restore_phone(n=2, which=1, sync=False)
        history.pair(2)
    history.sync(2)
    history.restore_server(which=1)
    history.review_or_amend(which=0, category="cannot_judge", fetched_by=None)
    history.revoke(n=0, lost=None)
    history.pair(2)
    if acknowledged:
        history.sync(0)
        history.acknowledge(n=0, which=0, sync=True)
    history.become_quiet()
    history.acknowledge(n=2, which=0, sync=True)
    assert refer in history.acknowledged


def test_an_alert_follows_its_exam_to_the_pairing_that_sent_it_last(history):
    history.sync(0)
    history.sync(1)
    history.copy_phone(0)
    history.restore_phone(n=2, which=2, sync=False)
    link = history.phones[1].sync._load()
    history.phones[2].sync._memory.save_link(link.model_copy(update={"bookmark": ""}))
    history.sync(2)  # under phone 1's pairing, it sends an exam that the server has already
    history.sync(1)
    assert list(history.showing(1)) == list(history.on_server.refers.values())
