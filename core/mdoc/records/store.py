"""The encrypted store of patients, exams and photos: all that a program can ask of it."""

import threading
from collections.abc import Iterable
from datetime import date
from itertools import islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self

from mdoc.advice import follow_up
from mdoc.advice.follow_up import FollowUp
from mdoc.advice.grounds import Recommendation
from mdoc.advice.history import Lesion, lesions
from mdoc.advice.rule import recommend
from mdoc.errors import BadField, MdocError
from mdoc.language import tr
from mdoc.records import cards, filing, patients, visits
from mdoc.records.charts import Charts, naming_bad_fields
from mdoc.records.lists import Lists
from mdoc.records.schema import (
    Call,
    Clinician,
    Device,
    Exam,
    Finding,
    LesionEnd,
    Note,
    Pair,
    Patient,
    SignedConsent,
    Site,
    new_id,
    now,
)
from mdoc.records.sync_records import SyncRecords
from mdoc.records.terms import (
    Action,
    Anatomy,
    Answer,
    CallResult,
    Ending,
    FollowUpKind,
    ReferralStatus,
    SecondLook,
    Side,
)
from mdoc.records.vault.keys import Keystore, Secret
from mdoc.records.vault.store_file import FILE_NAME as FILE_NAME
from mdoc.records.vault.store_file import StoreFile
from mdoc.scoring.decision import Assessment, Reason

if TYPE_CHECKING:
    from mdoc.scoring.result import Result


class Store:
    """A clinic's records, in one encrypted file. Any thread may call it.

    Each change is one transaction: it is on the disk when its call returns, and a crash leaves it whole or
    absent. The parts with jobs of their own are `lists`, `sync`, `keys` and `values`.
    """

    def __init__(self, file: StoreFile) -> None:
        self._file, self._vault, self._charts = file, file.vault, Charts(file.vault)
        self.keys, self.values, self.simulated = file.keys, file.values, self._charts.simulated
        self.lists = Lists(file.vault, self._charts)
        self.sync = SyncRecords(file.vault, self._charts)

    # The file

    @staticmethod
    def exists(folder: Path) -> bool:
        return StoreFile.exists(folder)

    @classmethod
    def create(
        cls,
        folder: Path,
        passphrase: str | None = None,
        keystore: Keystore | None = None,
        simulated: bool = False,
    ) -> tuple[Self, str]:
        """Return a new store and its recovery code."""
        file, code = StoreFile.create(folder, passphrase, keystore, simulated)
        return cls(file), code

    @classmethod
    def open(cls, folder: Path, secret: Secret) -> Self:
        """Open a store with its passphrase, recovery code or keystore. Only one process can have it open."""
        return cls(StoreFile.open(folder, secret))

    @classmethod
    def restore(cls, source: Path | BinaryIO, folder: Path, secret: str, salvage: bool = False) -> Self:
        """Restore a backup into a folder that has no store.

        With `salvage`, a damaged backup is accepted, and `damage` names what is lost.
        """
        return cls(StoreFile.restore(source, folder, secret, salvage))

    def close(self) -> None:
        self._file.close()
        self._charts.forget()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def back_up(self, target: Path | BinaryIO) -> None:
        """Write a backup. It replaces only a backup of this store, and only if the store is undamaged."""
        self._file.back_up(target)

    def not_backed_up(self) -> int:
        """Count the changes that the last backup lacks: of exams, patients, passphrase or recovery code."""
        return self._file.not_backed_up()

    @property
    def damage(self) -> tuple[str, ...]:
        """The damaged records that lists have had to leave out so far."""
        return tuple(self._vault.damage)

    def check(self, interrupt: threading.Event | None = None) -> tuple[str, ...]:
        """Read everything, and return `damage`. Setting `interrupt` ends it with an error."""
        return self._file.check(interrupt)

    # Patients

    def add_patient(
        self, name: str, birth_date: date | None = None, chart_number: str = "", **fields: object
    ) -> Patient:
        """Add a patient. `fields` are those of `Patient`, and `age=` may stand in for a birth date."""
        known = {"name": name, "birth_date": birth_date, "chart_number": chart_number}
        with self._charts.changing(fields):
            self._charts.put_patient(patient := patients.new_patient(known | fields))
        return patient

    def add_patients(self, new: Iterable[Patient]) -> None:
        """Add the new patients of an imported list, all or none."""
        with self._charts.changing():
            for patient in new:
                if self._vault.get("card", patient.id) is None:  # so that a second tap adds nobody twice
                    self._charts.put_patient(patient)

    def update_patient(self, patient_id: str, **changes: object) -> Patient:
        with self._charts.changing(changes):
            return self._charts.update_patient(patients.edited(self.patient(patient_id), changes))

    def sign_consent(self, patient_id: str, form: SignedConsent) -> Patient:
        """Keep a signed form, and make its answers the patient's consent."""
        with self._charts.changing():
            patient = patients.edited(self.patient(patient_id), {"consent": form.answers})
            return self._charts.update_patient(
                patient.replace(signed_consents=[*patient.signed_consents, form])
            )

    def merge_patients(self, kept_id: str, other_id: str) -> Patient:
        """Make one record of two for the same person. The first keeps its name and study code."""
        if kept_id == other_id:
            raise MdocError(tr("choose two different records to merge"))
        with self._charts.changing():
            kept, other = self.patient(kept_id), self.patient(other_id)
            exams = [self.exam(key) for key in (*kept.exam_ids, *other.exam_ids)]
            theirs = [site for exam in exams if exam.patient_id == other_id for site in exam.sites]
            pictures = [name for site in theirs for pair in site.pairs for name in pair.pictures]
            self._charts.hand_over_pictures(pictures, kept_id)
            patient, history = patients.merged(kept, other, exams)
            self._charts.put_patient(patient, history)
            self._vault.delete_all_of(other_id)
        return patient

    def delete_patient(self, patient_id: str) -> None:
        """Erase a patient with their exams and photos. The study code stays, for sync to tell the server."""
        with self._file.erasing(patient_id):
            if not self._vault.rows_of(patient_id):
                self.patient(patient_id)  # raises the error for an unknown patient
            for code in self._charts.study_codes(patient_id):
                self._vault.put("deletion", new_id(), code.encode(), revision=self._vault.next_revision())

    def damaged_patients(self) -> dict[str, str]:
        """Return the id and, if it is still known, the name of each patient whose record is damaged."""
        names = {patient_id: card.name.title() for patient_id, card in self._charts.cards().items()}
        return {patient_id: names.get(patient_id, "") for patient_id in self._vault.damaged("patient")}

    def patient(self, patient_id: str) -> Patient:
        return self._charts.patient(patient_id)

    def search(self, text: str = "", limit: int = 50, skip: int = 0) -> list[Patient]:
        """Find patients by name, number, address, study code or ISO birth date.

        The patient who was last changed or seen comes first.
        """
        with self._vault.database.transaction():
            found = cards.matching(self._charts.cards().items(), text)
            return self._charts.patients(islice(found, skip, skip + limit))

    def duplicates(
        self, name: str, birth_date: date | None = None, chart_number: str = "", **fields: object
    ) -> list[Patient]:
        """Return the patients who may be the person that `add_patient` would add with these arguments."""
        known = {"name": name, "birth_date": birth_date, "chart_number": chart_number}
        with naming_bad_fields(), self._vault.database.transaction():
            card = cards.Card.of(patients.new_patient(known | fields))
            return self._charts.patients(cards.resembling(self._charts.cards().items(), card))

    def index_cards(self) -> list[cards.Card]:
        """Return every patient's index card."""
        return list(self._charts.cards().values())

    # Exams

    def exam(self, exam_id: str) -> Exam:
        return self._charts.exam(exam_id)

    def exams(self, patient_id: str) -> list[Exam]:
        """Return a patient's exams, oldest first."""
        return self._charts.history(patient_id)

    def start_exam(self, patient_id: str, **fields: object) -> Exam:
        """Add an exam, with the last visit's habits and medical history. Red flags are asked anew."""
        with self._charts.changing(fields):
            patient = self.patient(patient_id)
            exam = visits.next_exam(patient, self.exams(patient_id)).replace(**fields)
            return self._file_by_date(patient.replace(exam_ids=[*patient.exam_ids, exam.id]), exam)

    def update_exam(self, exam_id: str, **changes: object) -> Exam:
        with self._charts.changing(changes):
            exam = self.exam(exam_id).replace(**changes)
            if "at" in changes:
                return self._file_by_date(self.patient(exam.patient_id), exam)
            return self._charts.put_exam(exam)

    def record_nothing_seen(self, exam_id: str) -> Exam:
        """Record that the whole mouth was examined, and showed nothing but the exam's sites."""
        with self._charts.changing():
            return self._charts.put_exam(visits.with_nothing_seen(self.exam(exam_id)))

    def discard_exam(self, exam_id: str) -> None:
        """Delete an exam that has neither photos nor a decision."""
        with self._charts.changing():
            exam = self.exam(exam_id)
            if exam.decisions or any(site.pairs for site in exam.sites):
                raise MdocError(tr("this exam has photos or a decision, so it is kept: finish it instead"))
            patient = self.patient(exam.patient_id)
            self._vault.delete("exam", exam_id)
            self._charts.put_patient(patient.replace(exam_ids=[k for k in patient.exam_ids if k != exam_id]))

    # Sites and lesions

    def add_site(
        self, exam_id: str, anatomy: Anatomy, side: Side = Side.NOT_RECORDED, **fields: object
    ) -> Site:
        """Add a site. Unless given a `series`, it joins that of the same place at other visits."""
        with self._charts.changing(fields):
            exam = self.exam(exam_id)
            site = Site.model_validate({"anatomy": anatomy, "side": side} | fields)
            if "series" not in fields:
                site = site.replace(series=visits.series_for(site, exam, self.exams(exam.patient_id)))
            self._charts.put_exam(exam.replace(sites=[*exam.sites, site]))
        return site

    def update_site(self, exam_id: str, site_id: str, **changes: object) -> Site:
        """Change a site. A new result of dysplasia or cancer reopens its lesion."""
        with self._charts.changing(changes):
            exam = self.exam(exam_id)
            earlier, site = exam.site(site_id), visits.described(exam.site(site_id), changes)
            if site.place != earlier.place and "series" not in changes:
                site = site.replace(series=new_id())
                site = site.replace(series=visits.series_for(site, exam, self.exams(exam.patient_id)))
            self._charts.put_site(exam, site)
            if site.histopathology.abnormal and site.histopathology.rank > earlier.histopathology.rank:
                for ended in visits.reopened(self.exams(exam.patient_id), site_id):
                    self._charts.put_exam(ended)
            return self.exam(exam_id).site(site_id)

    def remove_site(self, exam_id: str, site_id: str) -> Exam:
        with self._charts.changing():
            exam = self.exam(exam_id)
            if exam.site(site_id).pairs or exam.site(site_id).reviews:
                raise MdocError(
                    tr("this site has photos or a review, so it is kept: move its photos instead")
                )
            return self._charts.put_exam(exam.replace(sites=[s for s in exam.sites if s.id != site_id]))

    def answer_look_again(self, exam_id: str, site_id: str, lesion: bool, has_server: bool = False) -> Site:
        """Record a lesion after all, or that the site is still normal. Remote review needs `has_server`."""
        with self._charts.changing():
            exam = self.exam(exam_id)
            reviewed = has_server and self.patient(exam.patient_id).consent.review is Answer.YES
            normal = SecondLook.NORMAL_FOR_REVIEW if reviewed else SecondLook.NORMAL
            answer = SecondLook.LESION if lesion else normal
            return self._charts.put_site(
                exam, visits.looked_again(exam, self.exams(exam.patient_id), site_id, answer)
            )

    def lesions(self, patient_id: str) -> list[Lesion]:
        """Return the patient's lesions: the open ones first, and among those the gravest biopsy first."""
        return lesions(self.exams(patient_id))

    def end_lesion(self, patient_id: str, series: str, how: Ending | None, note: str = "") -> None:
        """Stop following a lesion. With `how=None`, take back an end that was recorded by mistake."""
        with self._charts.changing():
            end = LesionEnd(how=how, on=now().date(), note=Note(text=note)) if how else None
            self._charts.put_exam(visits.with_lesion_end(self.exams(patient_id), series, end))

    # Photos and results

    def add_pair(
        self,
        exam_id: str,
        site_id: str,
        wl: bytes,
        af: bytes | None = None,
        device: Device | None = None,
        problems: tuple[Reason, ...] = (),
    ) -> Pair:
        """Store a site's photos. Call it as soon as they are taken, before they are scored or shown."""
        return filing.add_pair(self._charts, exam_id, site_id, wl, af, device, problems)

    def add_result(
        self, exam_id: str, pair_id: str, result: "Result | Assessment", corrected: bool = False
    ) -> Finding:
        """Add a result beside a pair's earlier ones. `corrected`: the clinician drew the outline."""
        return filing.add_result(self._charts, exam_id, pair_id, result, corrected)

    def picture(self, picture_id: str) -> bytes:
        """Return the file of a photo, an overlay or an outline."""
        return self._vault.require("picture", picture_id)

    def move_pair(
        self, exam_id: str, pair_id: str, to_exam_id: str, to_site_id: str, reason: str, finding: bool = True
    ) -> Pair:
        """Move a pair with its results to another site, of any patient, and record the move.

        A site's last pair takes along all that was recorded at the site, unless `finding` is False.
        """
        with self._charts.changing():
            site, _ = self.exam(exam_id).find_pair(pair_id)
            pair = filing.move_pair(self._charts, exam_id, pair_id, to_exam_id, to_site_id, reason)
            if finding and len(site.pairs) == 1 and to_site_id != site.id:
                filing.move_finding(self._charts, exam_id, site.id, to_exam_id, to_site_id)
        return pair

    def move_site(self, exam_id: str, site_id: str, to_exam_id: str, to_site_id: str, reason: str) -> Site:
        """Move a site's finding and photos to another site, of any patient, and remove the emptied site."""
        if site_id == to_site_id:
            raise MdocError(tr("choose another site or patient to move it to"))
        with self._charts.changing():
            for pair in self.exam(exam_id).site(site_id).pairs:
                filing.move_pair(self._charts, exam_id, pair.id, to_exam_id, to_site_id, reason)
            filing.move_finding(self._charts, exam_id, site_id, to_exam_id, to_site_id)
            self.remove_site(exam_id, site_id)
            return self.exam(to_exam_id).site(to_site_id)

    # Decisions and follow-up

    def recommendation(self, exam_id: str) -> Recommendation:
        """Return mDOC's advice on an exam, given the patient's earlier visits."""
        with self._vault.database.transaction():
            exam = self.exam(exam_id)
            history, ids = self.exams(exam.patient_id), self.patient(exam.patient_id).exam_ids
        unreadable = set(takewhile(lambda key: key != exam_id, ids)).difference(each.id for each in history)
        return recommend(exam, history, past_damaged=bool(unreadable))

    def decide(
        self,
        exam_id: str,
        action: Action,
        reason: str | Note = "",
        to: str = "",
        due: date | None = None,
        clinician: Clinician | str | None = None,
    ) -> Exam:
        """Record the clinician's decision. It covers every site that the advice does not clear.

        `to` is whom the patient is referred to, and `due` the date of the referral or the recheck.
        """
        with self._charts.changing():
            exam = self.exam(exam_id)
            note = Note(text=reason) if isinstance(reason, str) else reason
            by = Clinician(name=clinician) if isinstance(clinician, str) else clinician
            advised = self.recommendation(exam_id)
            return self._charts.put_exam(follow_up.decided(exam, advised, Action(action), note, to, due, by))

    def update_referral(self, exam_id: str, **changes: object) -> Exam:
        """Change an exam's referral. If it repeats an earlier open one, that one's status follows."""
        with self._charts.changing():
            exam = self.exam(exam_id)
            for each in follow_up.with_referral_updated(exam, self.exams(exam.patient_id), changes):
                self._charts.put_exam(each)
            return self.exam(exam_id)

    def close_recheck(self, exam_id: str, why: str) -> Exam:
        """Close a recheck that will not take place."""
        with self._charts.changing():
            exam = self.exam(exam_id)
            if exam.recheck is None or not why.strip():
                raise BadField("why", tr("only a recheck that is due can be closed, and only with a reason"))
            return self._charts.put_exam(exam.replace(recheck=exam.recheck.replace(closed=Note(text=why))))

    def follow_ups(self) -> list[FollowUp]:
        """Return all that is still open: alerts first, then by date."""
        return sorted(self._charts.follow_ups(), key=lambda e: (e.kind is not FollowUpKind.ALERT, e.due))

    def record_call(
        self,
        item: FollowUp,
        result: CallResult,
        note: str = "",
        clinician: str = "",
        next_try: date | None = None,
    ) -> Call:
        """Record an attempt to reach the patient. `result` sets the next one's day, unless you give it."""
        with self._charts.changing():
            result = CallResult(result)
            call = Call(
                about=item.kind,
                result=result,
                next_try=next_try or item.next_try(result, now().date()),
                note=Note(text=note),
                clinician=clinician,
            )
            exam = self.exam(item.exam.id)
            self._charts.put_exam(follow_up.with_call(exam, call))
            waiting = exam.referral is not None and exam.referral.status is ReferralStatus.MADE
            if result is CallResult.HAS_ATTENDED and item.kind is FollowUpKind.REFERRAL and waiting:
                self.update_referral(exam.id, status=ReferralStatus.ATTENDED, attended_on=None)
        return call

    def acknowledge(self, exam_id: str) -> Exam:
        """Record that a person has read this exam's reviews, which turns its alerts off."""
        with self._charts.changing():
            return self._charts.put_exam(follow_up.acknowledged(self.exam(exam_id)))

    def _file_by_date(self, patient: Patient, exam: Exam) -> Exam:
        """Write an exam under the visit number that fits its date, and renumber the others."""
        history = self._charts.exams(key for key in patient.exam_ids if key != exam.id)
        changed = visits.filed_by_date(exam, history)
        numbers = {each.id: each.visit for each in (*history, *changed)}
        in_order = sorted(patient.exam_ids, key=lambda key: numbers.get(key, 0))  # a damaged exam goes first
        self._charts.put_patient(patient.replace(exam_ids=in_order), changed)
        return self.exam(exam.id)
