"""Changes to a patient's record, as pure functions. The store saves what they return."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from mdoc.errors import BadField
from mdoc.language import tr
from mdoc.records.schema import MAX_AGE, SCOPES, Exam, Patient, Record, Withdrawal, now
from mdoc.records.terms import Answer
from mdoc.records.visits import series_for

_BIRTH = ("birth_date", "birth_year", "birth_year_from_age")
_PARTICULARS = ("chart_number", "health_id", "phone", "address", "language", "gender", "ethnicity", "race")


class _Age(Record):
    age: int = Field(ge=0, le=MAX_AGE)


def new_patient(fields: Mapping[str, object]) -> Patient:
    """Return a patient made of `fields`, which may hold an `age` in place of a birth date."""
    return _check_birth(Patient.model_validate(_with_one_birth(fields)))


def edited(patient: Patient, changes: Mapping[str, object]) -> Patient:
    """Return the patient with `changes`. Refusing a consent, or taking it back, adds a withdrawal."""
    after = patient.replace(**_with_one_birth(changes))
    if any(getattr(after, name) != getattr(patient, name) for name in _BIRTH):
        _check_birth(after)
    answers = {scope: (getattr(patient.consent, scope), getattr(after.consent, scope)) for scope in SCOPES}
    new = [
        Withdrawal(scope=scope)
        for scope, (then, today) in answers.items()
        if then is not today and (then is Answer.YES or today is Answer.NO)
    ]
    return after.replace(withdrawals=[*patient.withdrawals, *new])


def merged(kept: Patient, other: Patient, exams: Sequence[Exam]) -> tuple[Patient, list[Exam]]:
    """Join two records of one person, and return the patient and their exams. `exams` are those of both.

    `other` fills the fields that `kept` leaves blank, and is kept whole in `merged`. If either record refuses
    a consent, the refusal stands.
    """
    blank = {name for name in _PARTICULARS if getattr(kept, name) in ("", "not_recorded")}
    if not kept.birth_date and (other.birth_date or not kept.birth_year):
        blank.update(_BIRTH)
    firmest = (Answer.NO, Answer.YES, Answer.NOT_RECORDED).index
    consent = {name: min(said, getattr(other.consent, name), key=firmest) for name, said in kept.consent}
    patient = edited(kept, {name: getattr(other, name) for name in blank} | {"consent": consent})
    # The other record's exams may be on the server under a consent that the kept one refuses.
    withdrawn = edited(other, {"consent": consent}).withdrawals

    history = _as_one_history(exams, kept.id)
    return patient.replace(
        withdrawals=[*patient.withdrawals, *withdrawn],
        signed_consents=sorted([*kept.signed_consents, *other.signed_consents], key=lambda each: each.at),
        exam_ids=[exam.id for exam in history],
        merged=[*kept.merged, *other.merged, other.replace(merged=(), exam_ids=(), signed_consents=())],
    ), history


def _as_one_history(exams: Sequence[Exam], patient_id: str) -> list[Exam]:
    """Number the exams by date, and put a place that both records know into one series."""
    history: list[Exam] = []
    joined: dict[str, str] = {}  # each series, and the one that it becomes
    # For each of the two records, the other one's exams so far.
    others: dict[str, list[Exam]] = {exam.patient_id: [] for exam in exams}
    for visit, exam in enumerate(sorted(exams, key=lambda each: each.at), 1):
        moved = exam.replace(patient_id=patient_id, visit=visit)
        for site in exam.sites:
            if site.series not in joined:
                joined[site.series] = series_for(site, moved, others[exam.patient_id])
            moved = moved.with_site(site.id, series=joined[site.series])
        history.append(moved)
        for owner in others.keys() - {exam.patient_id}:
            others[owner].append(moved)
    return history


def _with_one_birth(fields: Mapping[str, object]) -> dict[str, object]:
    """Keep only one of a birth date, a year of birth and an age, in that order of preference."""
    known = {name: value for name, value in fields.items() if name != "age"}
    if known.get("birth_date") is not None:
        return known | {"birth_year": None, "birth_year_from_age": False}
    if known.get("birth_year") is not None:
        return {"birth_year_from_age": False} | known | {"birth_date": None}
    if fields.get("age") is not None:
        age = _Age.model_validate({"age": fields["age"]}).age
        return known | {"birth_date": None, "birth_year": now().year - age, "birth_year_from_age": True}
    return known


def _check_birth(patient: Patient) -> Patient:
    """Return the patient, or raise an error if they are born in the future."""
    future = tr("the birth date lies in the future: check it, and this device's clock")
    if patient.birth_date and patient.birth_date > now().date():
        raise BadField("birth_date", future)
    if patient.birth_year and patient.birth_year > now().year:
        raise BadField("birth_year", future)
    return patient
