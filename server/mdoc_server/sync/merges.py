"""Two records of one patient that a phone has merged. Their exams are filed under one study code."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, insert, or_, select, type_coerce, update

from mdoc.records.shared import SharedExam, digest
from mdoc_server.accounts.actors import Actor
from mdoc_server.review import journal
from mdoc_server.storage.encrypted import OfPatient, PatientText
from mdoc_server.storage.tables import advice, exam_facts, exams, merges, readings, sites

_OURS = select(merges.c.former_code, merges.c.study_code).where(merges.c.clinic_id == bindparam("clinic"))
_CODES = bindparam("codes", expanding=True, type_=merges.c.study_code.type)
_NAMING = _OURS.where(or_(merges.c.former_code.in_(_CODES), merges.c.study_code.in_(_CODES)))


def patients(db: Connection, clinic_id: int, study_codes: Collection[str]) -> list[tuple[str, ...]]:
    """Return all the codes of each patient who has one of `study_codes`, with the one in use first."""
    naming = db.execute(_NAMING, {"clinic": clinic_id, "codes": list(study_codes)})
    in_use = {row.former_code: row.study_code for row in naming}
    found = {in_use.get(code, code): [in_use.get(code, code)] for code in study_codes}
    if in_use:
        for former, code in db.execute(_NAMING, {"clinic": clinic_id, "codes": list(found)}):
            found[code].append(former)
    return [tuple(codes) for codes in found.values()]


def codes_of(db: Connection, clinic_id: int, study_code: str) -> tuple[str, ...]:
    """Return all the codes of one patient, with the one in use first."""
    return patients(db, clinic_id, [study_code])[0]


def merge(db: Connection, actor: Actor, former_code: str, study_code: str) -> None:
    """File one patient's exams under another's code. Their reviews and photos stay with them."""
    ours = {"clinic_id": actor.clinic_id}
    db.execute(update(merges).filter_by(study_code=former_code, **ours).values(study_code=study_code))
    db.execute(insert(merges).values(former_code=former_code, study_code=study_code, **ours))
    for row in db.execute(select(exams).filter_by(study_code=former_code, **ours)).all():
        values: dict[str, object] = {"study_code": study_code, "pending": None}  # its phone sends it again
        if row.record:
            text = SharedExam.model_validate_json(row.record).replace(study_code=study_code).model_dump_json()
            values |= {"record": OfPatient(actor.clinic_id, study_code, text), "digest": digest(text)}
        db.execute(update(exams).filter_by(id=row.id).values(values))
        _encrypt_anew(db, row.id, actor.clinic_id, study_code)
    journal.note(db, actor.clinic_id, study_code)
    actor.log(db, "merged two records of one patient", f"{former_code} into {study_code}")


def _encrypt_anew(db: Connection, exam_id: int, clinic_id: int, study_code: str) -> None:
    """Put an exam's sites and reviews under the key that its record now has.

    Damage is found by reading the record, so damage to the former key would lose them unnoticed.
    """
    site_ids = select(sites.c.id).filter_by(exam_id=exam_id)
    for table, of_exam in (
        (sites, sites.c.exam_id == exam_id),
        (exam_facts, exam_facts.c.exam_id == exam_id),
        (readings, readings.c.site_id.in_(site_ids)),
        (advice, advice.c.site_id.in_(site_ids)),
    ):
        for column in (each for each in table.c if isinstance(each.type, PatientText)):
            texts = select(table.c.id, type_coerce(column, PatientText)).where(of_exam)
            for row_id, text in db.execute(texts).all():
                if text is not None:
                    value = OfPatient(clinic_id, study_code, str(text))
                    db.execute(update(table).filter_by(id=row_id).values({column: value}))
