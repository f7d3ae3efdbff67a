"""Receiving an exam: first its record, then each picture. It is shown only once it has arrived whole.

Every step can be repeated, so a phone that missed an answer just sends again.
"""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError
from sqlalchemy import Connection, bindparam, insert, select, update

from mdoc.files import make_folder
from mdoc.photo import SIMULATED_MARK
from mdoc.records.shared import SharedExam, digest
from mdoc.records.terms import Answer
from mdoc.sync import copies
from mdoc.sync.wire import Receipt
from mdoc_server.accounts.actors import Actor
from mdoc_server.errors import Refused
from mdoc_server.review import filing, journal, programme
from mdoc_server.server import Server
from mdoc_server.storage.encrypted import OfPatient
from mdoc_server.storage.tables import exams
from mdoc_server.sync import consent, merges, phones

JPEG, PNG = b"\xff\xd8\xff", b"\x89PNG"

_THIS = (exams.c.clinic_id == bindparam("clinic")) & (exams.c.uid == bindparam("exam"))
_EXAM = filing.EXAM_ROWS.where(_THIS)
_PICTURES = select(exams.c.pictures).where(_THIS, phones.STILL_PAIRED.exists())
_INSERT = insert(exams)
_UPDATE = update(exams).where(_THIS)


def receive_exam(server: Server, phone: Actor, uid: str, body: bytes) -> Receipt:
    """Join the exam to the copy that the server holds, if any, and say which pictures it lacks."""
    sent = _validated(server, uid, body)
    this, pictures = {"clinic": phone.clinic_id, "exam": uid}, server.pictures(phone.clinic_id, uid)
    may_change_other_exams = sent.former_codes or sent.withdrawals
    with (
        _with_patient_key(server, phone.clinic_id, sent.study_code),
        server.database.writing(phone.clinic_id, None if may_change_other_exams else uid) as db,
    ):
        phones.count_exam(db, phone)
        code = _file_patient(db, phone, sent)
        exam = sent = sent.model_copy(update={"study_code": code})
        known = db.execute(_EXAM, this).first()
        if known and known.study_code != code:
            raise Refused(422, "The server holds an exam with this id for another patient.")
        held = _read(known.record) if known and known.record else None
        lacking = pictures.missing(sent.pictures | held.pictures if held else sent.pictures)
        if held:
            exam = _join(held, sent, lacking)
        elif known and known.was_filed:
            filing.forget_readings(db, known.id)
        text, wanted = exam.model_dump_json(), exam.pictures & sent.pictures
        missing = wanted & lacking
        # An exam's alerts go to the phone that sent it last.
        values: dict[str, object] = {"phone_id": phone.id}
        if exam.version == sent.version:
            values["research"] = sent.consent.research is Answer.YES
        if has_changed := not known or text != known.record or bool(missing):
            values |= {
                "pending": OfPatient(phone.clinic_id, code, text),
                "pictures": " ".join(sorted(wanted)),
            }
        if has_changed or (known and known.phone_id != phone.id):
            journal.note(db, phone.clinic_id, code)
        if known:
            db.execute(_UPDATE, this | values)
        else:
            first = {"clinic_id": phone.clinic_id, "uid": uid, "study_code": code, "received": time.time()}
            db.execute(_INSERT, values | first)
    make_folder(pictures.folder)
    if has_changed and not missing:
        _complete(server, phone, uid)
    return Receipt(missing=tuple(sorted(missing)), digest=digest(text), joined=None if exam == sent else exam)


def receive_picture(server: Server, phone: Actor, uid: str, sha256: str, content: bytes) -> None:
    """Store a picture, and show its exam if that is now whole. It returns once the picture is on the disk."""
    pictures = server.pictures(phone.clinic_id, uid)
    if not pictures.folder.is_dir():
        raise _not_wanted(server, phone)
    if hashlib.sha256(content).hexdigest() != sha256:
        raise Refused(409, "These are not the bytes that the picture's id stands for.")
    if not content.startswith((JPEG, PNG)):
        raise Refused(415, "A picture is a JPEG or a PNG.")
    if SIMULATED_MARK.encode() in content[:4096]:  # in its EXIF; parsing that costs more than the write
        _check_kind(server, simulated=True)
    pictures.write(sha256, content)
    # Looking after the write also catches a withdrawal or a revocation that came during the upload.
    found = server.database.look_up(_PICTURES, clinic=phone.clinic_id, exam=uid, phone=phone.id)
    wanted = found[0].split() if found else []
    if sha256 not in wanted:
        _complete(server, phone, uid)
        raise _not_wanted(server, phone)
    if pictures.held().issuperset(wanted):
        _complete(server, phone, uid)


def _not_wanted(server: Server, phone: Actor) -> Refused:
    if server.database.look_up(phones.STILL_PAIRED, phone=phone.id):
        return Refused(404, "No exam names this picture: send the exam first.")
    return Refused(401, phones.NOT_PAIRED)


@contextmanager
def _with_patient_key(server: Server, clinic_id: int, study_code: str) -> Iterator[None]:
    """Make the patient's key while other uploads can still write. A refused exam leaves no key behind."""
    is_new = server.ciphers.patients.make(clinic_id, study_code)
    try:
        yield
    except Refused:
        if is_new:
            with server.database.writing(clinic_id) as db:
                server.destroy_unused_key(db, clinic_id, study_code)
        raise


def _file_patient(db: Connection, phone: Actor, exam: SharedExam) -> str:
    """Check the patient's consent, merge what the phone has merged, and return the study code in use."""
    patient, *others = merges.patients(db, phone.clinic_id, [exam.study_code, *exam.former_codes])
    for codes in others:
        merges.merge(db, phone, codes[0], patient[0])
    consent.admit(db, phone, exam, [code for codes in (patient, *others) for code in codes])
    return patient[0]


def _read(record: str) -> SharedExam:
    exam = SharedExam.model_validate_json(record)
    return exam if exam.version else exam.replace(version=digest(record))  # format 1 named no version


def _join(held: SharedExam, sent: SharedExam, damaged: set[str]) -> SharedExam:
    try:
        return copies.join(held, sent, damaged)
    except ValidationError as error:
        raise Refused(422, "Its two copies together have more sites or photos than an exam may.") from error


def _complete(server: Server, phone: Actor, uid: str) -> None:
    """Show the pending record if it is whole, and delete the pictures that no record names."""
    this, pictures = {"clinic": phone.clinic_id, "exam": uid}, server.pictures(phone.clinic_id, uid)
    with server.database.writing(phone.clinic_id, uid) as db:
        row = db.execute(_EXAM, this).first()
        if row is None:
            pictures.delete()
            return
        held, wanted = pictures.held(), set(row.pictures.split())
        shown = SharedExam.model_validate_json(row.record) if row.record else None
        if not (row.pending and wanted <= held):
            pictures.keep_only(wanted | (shown.pictures if shown else set()))
            return
        exam, record = _read(row.pending), OfPatient(phone.clinic_id, row.study_code, row.pending)
        whole = {"record": record, "digest": digest(row.pending), "pictures": " ".join(sorted(exam.pictures))}
        db.execute(_UPDATE, this | whole | {"pending": None})
        filing.file_sites(db, row, exam)
        programme.file_facts(db, row, exam)
        journal.note(db, phone.clinic_id, row.study_code)
        if shown is None or _as_entered(shown) != _as_entered(exam):
            phone.log(db, "changed exam" if shown else "sent exam", f"{row.study_code} {uid}")
    if held - exam.pictures:  # the old record's pictures can go only after the commit
        _complete(server, phone, uid)


def _as_entered(exam: SharedExam) -> dict[str, object]:
    """Return the exam without the fields that change when a specialist's decision reaches the phone."""
    return exam.model_dump(exclude={"advice", "version", "replaces"})


def _validated(server: Server, uid: str, body: bytes) -> SharedExam:
    try:
        exam = SharedExam.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the exam"
        raise Refused(
            422, f"{where}: {first['msg']}: check that phone and server run the same mDOC."
        ) from error
    if exam.id != uid:
        raise Refused(422, "The exam's id is not the one in the address.")
    if exam.consent.review is not Answer.YES:
        raise Refused(422, "The patient has not consented to remote review.")
    marked = any(each.simulated for site in exam.sites for each in filing.assessments(site))
    _check_kind(server, exam.simulated or marked)
    return exam.model_copy(update={"version": digest(body.decode())})


def _check_kind(server: Server, simulated: bool) -> None:
    if simulated and not server.settings.simulated:
        raise Refused(422, "This server takes no simulated exams: start one for them with --simulate.")
    if server.settings.simulated and not simulated:
        raise Refused(422, "This server is for simulated exams only: pair with the clinic's own.")
