"""The steps that a history is made of: on a phone, on the line, on the server, and between copies."""

from copy import deepcopy
from itertools import count

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from mdoc_server.sync import phones
from tests.core.records.clinic import enrol, photo, result, visit
from tests.server.clinic import decide
from tests.server.sync.promises import Promises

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


class Histories(Promises):
    def __init__(self, world):
        super().__init__(world)
        self.seeds = count(step=2)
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
            self.run_round(n, None if how is True else how)

    @rule(which=a_choice)
    def end_a_stall(self, which):
        if request := pick(self.line.stalled, which):
            self.deliver_stalled(request)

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
