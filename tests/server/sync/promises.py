"""What the people in a history did and saw, and the promises that must hold for them."""

from dataclasses import dataclass, field

import pytest
from hypothesis.stateful import RuleBasedStateMachine, invariant

from mdoc.records.shared import SharedExam
from mdoc_server.accounts.actors import Actor, hashed
from mdoc_server.review import advice
from mdoc_server.sync import phones
from tests.server.sync.world import URL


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


class Promises(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        world.reset()
        self.world, self.phones, self.clinic, self.line = world, world.phones, world.clinic, world.line
        self.reviewer, self.actor = self.clinic.user("reviewer"), Actor(self.clinic.id, "test")
        self.on_server, self.made_on = OnServer(), [set(), set(), set()]  # the ids of withdrawals
        self.withdrawals, self.acknowledged, self.replaced, self.moved = {}, set(), set(), set()
        self.code_of, self.merged = {}, []  # each exam's first study code; the codes that were merged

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
            self.deliver_stalled(self.line.stalled[0])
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
                self.run_round(n)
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

    def run_round(self, n, fault=None):
        """No alert may vanish in a round, unless it was acknowledged or replaced."""
        before = self.showing(n)
        self.line.fault = fault
        self.phones[n].sync.run_once()
        self.line.fault = None
        self.note_ended_advice()
        assert before.keys() - self.showing(n).keys() <= self.acknowledged | self.replaced

    def deliver_stalled(self, request):
        self.line.stalled.remove(request)
        assert self.line.deliver(request).status_code < 500
        self.note_ended_advice()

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

        A phone that shows deleted advice must go on showing it: `run_round` checks that.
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
