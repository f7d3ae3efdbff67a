"""The second half of a round: send whatever this phone holds and the server does not."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.records.schema import Exam, Patient, Withdrawal
from mdoc.records.shared import digest
from mdoc.records.store import Store
from mdoc.records.terms import Answer, ReferralStatus
from mdoc.records.vault.database import Damaged, Missing
from mdoc.referral.pseudonymised import pseudonymise
from mdoc_app.sync.remote import Rejected, Remote, Unavailable
from mdoc_app.sync.state import Link, OnServer, PatientSync, Refusal, SentExam, SyncState, TwoCopies

_SAVE_EVERY = 25  # uploads; after a kill, the rest are found again by comparing
_FAILURES = 3  # errors on the server's side, after which a round gives up

Attempt = tuple[str, int]  # an exam's id, and the store's revision of its patient


@dataclass(frozen=True)
class _Upload:
    patient: Patient
    exam_id: str
    revision: int  # the latest among the patient's exams, since an exam's advice rests on the others too


def is_for_sending(patient: Patient, exam: Exam) -> bool:
    return patient.consent.review is Answer.YES and bool(exam.decisions)


class Sender:
    """Sends one round's changes. A patient stays in `link.due` until the server lists all that was sent."""

    def __init__(
        self, store: Store, remote: Remote, link: Link, given_up: set[Attempt], stopping: threading.Event
    ) -> None:
        self._store, self._state, self._remote, self._link = store, SyncState(store), remote, link
        self._given_up = given_up  # refused for a reason that will not pass by itself
        self._stopping = stopping
        self._pairing = digest(link.token)
        self.failures: dict[str, str] = {}  # errors on the server's side, by exam

    def send_all(self, damaged: Collection[str] = ()) -> bool:
        """Return whether anything was sent. Withdrawals go first, so that they never wait behind photos."""
        link = self._link
        self._mark_due(damaged)
        sent_any = self._report_deletions()
        uploads: list[_Upload] = []
        still_differing: set[str] = set()
        for patient, exams in self._due():
            reported, unsent = self._report_answers(patient, exams), self._unsent(patient, exams, damaged)
            sent_any |= reported
            uploads += unsent
            consents = patient.consent.review is Answer.YES
            differing = link.to_settle.keys() & set(patient.exam_ids if consents else ())
            still_differing |= differing
            if not (reported or unsent or differing):
                link.due.remove(patient.id)
        link.waiting = {each.exam_id for each in uploads}
        link.refused = {key: each for key, each in link.refused.items() if key in link.waiting}
        self._state.keep_to_settle(link, still_differing)
        try:
            return self._upload_all(uploads) or sent_any
        finally:
            self._state.save_link(link)

    def _mark_due(self, damaged: Collection[str]) -> None:
        link = self._link
        for patient_id, revision in self._store.sync.changed_patients(link.looked_at):
            link.due.add(patient_id)
            link.looked_at = max(link.looked_at, revision)
        for exam_id in damaged:
            with suppress(Damaged):  # or it is another phone's
                link.due.add(self._store.exam(exam_id).patient_id)

    def _due(self) -> Iterator[tuple[Patient, list[Exam]]]:
        """Yield each due patient with their exams. A damaged one is skipped, and stays due."""
        for patient_id in sorted(self._link.due):
            try:
                found = self._store.patient(patient_id), self._store.exams(patient_id)
            except Missing:
                self._link.due.remove(patient_id)
            except Damaged:
                continue
            else:
                yield found

    def _report_deletions(self) -> bool:
        sent_any = False
        for withdrawal_id, code in self._store.sync.deletions():
            sent_any |= self._withdraw(code, [Withdrawal(id=withdrawal_id, scope="review")])
            if (known := self._state.known(code)) and known.sent:
                self._state.save_known(code, PatientSync(held=known.held))
        return sent_any

    def _report_answers(self, patient: Patient, exams: Sequence[Exam]) -> bool:
        """Report a patient's withdrawals and acknowledgements, and return whether there were any."""
        ended = [
            each for each in patient.withdrawals if getattr(patient.consent, each.scope) is not Answer.YES
        ]
        read = {review_id for exam in exams for review_id in _dealt_with(exam)}
        sent_any = False
        for code in patient.study_codes:
            sent_any |= self._withdraw(code, ended)
            if (held := self._held(self._state.known(code))) and read & held.open_alerts:
                self._remote.acknowledge(sorted(read & held.open_alerts))
                sent_any = True
        return sent_any

    def _withdraw(self, study_code: str, withdrawals: Sequence[Withdrawal]) -> bool:
        if (known := self._state.known(study_code)) is None:  # the server has never heard of them
            return False
        held = self._held(known)
        new = [each for each in withdrawals if not (held and each.id in held.withdrawal_ids)]
        if new and (exports := self._remote.withdraw(study_code, new).exports):
            self._link.notices[study_code] = tr(
                "Patient {code} withdrew consent, but is already in: {exports}. "
                "Tell the server's administrator.",
                code=study_code,
                exports="; ".join(exports),
            )
            self._state.save_link(self._link)
        return bool(new)

    def _unsent(self, patient: Patient, exams: Sequence[Exam], damaged: Collection[str]) -> list[_Upload]:
        if patient.consent.review is not Answer.YES:
            return []
        revision = max((exam.revision for exam in exams), default=0)
        unfinished = {exam.id for exam in exams if not is_for_sending(patient, exam)}
        # A damaged exam is among them: trying to send it will say so.
        uploads = [_Upload(patient, key, revision) for key in patient.exam_ids if key not in unfinished]
        return [each for each in uploads if each.exam_id in damaged or not self._has_arrived(each)]

    def _upload_all(self, uploads: list[_Upload]) -> bool:
        link, sent_any = self._link, False
        oldest_first = sorted(uploads, key=lambda each: (each.exam_id in link.refused, each.revision))
        for count, upload in enumerate(oldest_first, 1):
            if self._stopping.is_set() or len(self.failures) >= _FAILURES:
                break
            exam_id, attempt = upload.exam_id, (upload.exam_id, upload.revision)
            if exam_id in self.failures or (attempt in self._given_up and exam_id in link.refused):
                continue
            try:
                sent_any = True
                self._upload(upload)
            except Unavailable:
                raise
            except MdocError as error:
                link.refused[exam_id] = Refusal(exam_id=exam_id, reason=str(error))
                if isinstance(error, Rejected) and error.is_temporary:
                    self.failures[exam_id] = str(error)
                else:
                    self._given_up.add(attempt)
            else:
                link.refused.pop(exam_id, None)
                link.waiting.remove(exam_id)
            if count % _SAVE_EVERY == 0:
                self._state.save_link(link)
        return sent_any

    def _upload(self, upload: _Upload) -> None:
        patient, exam_id = upload.patient, upload.exam_id
        shared = pseudonymise(self._store, exam_id)
        if shared.exam.consent.review is not Answer.YES:  # it has changed since the round began
            return
        sent, settled = self._sent(patient, exam_id), self._state.settlement(exam_id)
        if settled:
            sent.agreed |= settled.theirs.versions
            sent.seen |= {each.key for each in settled.extra_photos}
        content = digest(shared.exam.model_dump_json())
        if content != sent.content or (settled and settled.differences):
            replaces = {*sent.replaces, *sent.agreed, sent.version} - {""}
            sent = SentExam(content=content, replaces=replaces, seen=sent.seen)
        exam = shared.exam.replace(replaces=sorted(sent.replaces))
        sent.version, sent.revision = digest(exam.model_dump_json()), None
        self._save_sent(patient, exam_id, sent)  # first, since the answer may be lost
        receipt = self._remote.send(exam, shared.pictures)
        self._link.to_settle.pop(exam_id, None)
        if receipt.joined:
            copies = TwoCopies(mine=exam, theirs=receipt.joined, seen=frozenset(sent.seen))
            if not copies.differences:
                sent.agreed |= receipt.joined.versions
            if copies.differences or copies.extra_photos:
                self._link.to_settle[exam_id] = copies
                self._state.save_link(self._link)
        sent.revision, sent.pairing, sent.digest = upload.revision, self._pairing, receipt.digest
        self._save_sent(patient, exam_id, sent)
        if settled:
            self._state.save_settlement(exam_id, None)

    def _has_arrived(self, upload: _Upload) -> bool:
        """Return whether nothing has changed here, and the server lists the record of the last receipt."""
        patient, exam_id = upload.patient, upload.exam_id
        if exam_id in self._link.to_settle and self._state.settlement(exam_id):
            return False
        sent, held = self._sent(patient, exam_id), self._held(self._state.known(patient.study_code))
        unchanged = (sent.revision, sent.pairing) == (upload.revision, self._pairing)
        return unchanged and held is not None and held.digests.get(exam_id) == sent.digest

    def _held(self, known: PatientSync | None) -> OnServer | None:
        return known.held if known and known.held and known.held.comparison == self._link.comparison else None

    def _sent(self, patient: Patient, exam_id: str) -> SentExam:
        for code in patient.study_codes:
            if (known := self._state.known(code)) and exam_id in known.sent:
                return known.sent[exam_id]
        return SentExam()

    def _save_sent(self, patient: Patient, exam_id: str, sent: SentExam) -> None:
        known = self._state.known(patient.study_code) or PatientSync()
        known.sent[exam_id] = sent
        self._state.save_known(patient.study_code, known)


def _dealt_with(exam: Exam) -> list[str]:
    """Return the ids of the reviews that a person has acknowledged, or whose referral was attended."""
    attended = exam.referral is not None and exam.referral.status is not ReferralStatus.MADE
    return [
        each.id
        for site in exam.sites
        for each in site.reviews
        if each.acknowledged or (attended and not site.alert)
    ]
