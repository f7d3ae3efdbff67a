"""New models: verified on upload, compared with the one in use, and only then published to the phones."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import Connection, func, insert, select, update

from mdoc import Scorer
from mdoc.batch import in_parallel
from mdoc.files import write_atomically
from mdoc.records.terms import Category
from mdoc.scoring.bundle import MODELS
from mdoc.scoring.decision import Assessment, Outcome
from mdoc.scoring.large import weights
from mdoc.sync.wire import Offer
from mdoc_server.accounts.actors import Actor
from mdoc_server.errors import Refused
from mdoc_server.research import datasets
from mdoc_server.review.agreement import Agreement, Judged
from mdoc_server.review.filing import StoredSite, gravest, stored_sites
from mdoc_server.server import Server
from mdoc_server.storage.database import AnyRow
from mdoc_server.storage.encrypted import OfPatient
from mdoc_server.storage.tables import clinics, exams, models, readings, sites

COMPARED_SITES = 200

_Site = tuple[StoredSite, list[datasets.UsablePair]]


class Comparison(BaseModel):
    """The model in use, then the new one, on the same sites."""

    current: Agreement
    new: Agreement
    cards: tuple[str, str]
    left_out: int  # sites of patients that either was trained on
    decisions: str = ""  # the clinic's `decisions_digest` at the time
    # The sites that an adapted model learned as healthy, and refers: each number under its patient's key.
    suspects: tuple[str, ...] = ()

    @property
    def more_missed(self) -> int:
        """How many more referrals the new model clears; negative if it clears fewer."""
        return self.new.missed - self.current.missed


def shipped(server: Server) -> Path:
    """Return the bundle that comes with mDOC."""
    return MODELS / f"{'phantom' if server.settings.simulated else 'starter'}.mdoc"


def bundle_of(server: Server, sha256: str) -> Path:
    """Return the bundle of that checksum or, for "", the one that the phones came with."""
    return server.bundle(sha256) if sha256 else shipped(server)


def scorer(server: Server, sha256: str) -> Scorer:
    """Return that bundle's model, which stays loaded. It is loaded anew once the large model is fetched."""
    return _loaded(bundle_of(server, sha256), weights.is_fetched())


@lru_cache(maxsize=4)
def _loaded(bundle: Path, large: bool) -> Scorer:
    return Scorer.load(bundle, large=large)


def upload(server: Server, actor: Actor, content: bytes, action: str = "uploaded model") -> str:
    """Verify a bundle, add it to the clinic's models, and return its checksum."""
    manifest = Scorer.load(content, large=False).manifest
    if manifest.simulated and not server.settings.simulated:
        raise Refused(422, "This model was trained on simulated photos, so it is not for patients.")
    sha256 = hashlib.sha256(content).hexdigest()
    write_atomically(server.bundle(sha256), content)
    with server.database.writing(actor.clinic_id) as db:
        this = {"clinic_id": actor.clinic_id, "sha256": sha256}
        if db.scalar(select(models.c.id).filter_by(**this)) is None:
            db.execute(
                insert(models).values(name=manifest.name, size=len(content), uploaded=time.time(), **this)
            )
            actor.log(db, action, f"{manifest.name} {sha256[:12]}")
    return sha256


def find(db: Connection, actor: Actor, sha256: str) -> AnyRow:
    row = db.execute(select(models).filter_by(clinic_id=actor.clinic_id, sha256=sha256)).first()
    if row is None:
        raise Refused(404, "This clinic has no such model.")
    return row


def published(db: Connection, clinic_id: int) -> Offer | None:
    current = models.join(clinics).select().where(clinics.c.model_sha256 == models.c.sha256)
    current = current.with_only_columns(models.c.name, models.c.sha256, models.c.size)
    row = db.execute(current.where(clinics.c.id == clinic_id)).first()
    return Offer(name=row.name, sha256=row.sha256, size=row.size) if row else None


def in_use(db: Connection, clinic_id: int) -> str:
    """Return the published bundle's checksum, or "" if none is published."""
    offer = published(db, clinic_id)
    return offer.sha256 if offer else ""


def name_in_use(server: Server, db: Connection, clinic_id: int) -> str:
    offer = published(db, clinic_id)
    return offer.name if offer else shipped(server).stem


def compare(server: Server, actor: Actor, sha256: str, suspects: Sequence[StoredSite] = ()) -> Comparison:
    """Score the latest decided sites with both models, leaving out every patient that either has learned.

    Without `suspects`, those of its last comparison stay.
    """
    with server.database.reading() as db:
        model, current = find(db, actor, sha256), in_use(db, actor.clinic_id)
    scorers = scorer(server, current), scorer(server, sha256)
    learned = {name for each in scorers for name in each.manifest.trained_on.photo_sha256}
    with server.database.snapshot() as db:
        digest = decisions_digest(db, actor.clinic_id)
        unseen, left_out = _unseen(server, db, actor.clinic_id, learned)
    before, after = (Agreement.of(each.manifest.name, _judge(each, unseen)) for each in scorers)
    cards = scorers[0].manifest.card(), scorers[1].manifest.card()
    numbers = (OfPatient(actor.clinic_id, each.exam.study_code, str(each.row.id)) for each in suspects)
    comparison = Comparison(
        current=before,
        new=after,
        cards=cards,
        left_out=left_out,
        decisions=digest,
        suspects=tuple(map(server.ciphers.encrypt_for_patient, numbers)) or _suspects_of(model),
    )
    with server.database.writing(actor.clinic_id) as db:
        db.execute(
            update(models)
            .where(models.c.id == model.id)
            .values(compared_with=current, comparison=comparison.model_dump_json())
        )
        actor.log(db, "compared model", f"{model.name} {sha256[:12]}")
    return comparison


def labels_to_check(server: Server, db: Connection, model: AnyRow) -> list[StoredSite]:
    """Return the model's suspects that are still in the dataset as healthy."""
    numbers = [int(text) for text in map(server.ciphers.patient_text, _suspects_of(model)) if text]
    suspects = datasets.LABELLED.where(sites.c.id.in_(numbers)).order_by(sites.c.id)
    return [
        found for found in stored_sites(db.execute(suspects)) if found.row.category == Category.NO_REFERRAL
    ]


def _suspects_of(model: AnyRow) -> tuple[str, ...]:
    return Comparison.model_validate_json(model.comparison).suspects if model.comparison else ()


def decisions_digest(db: Connection, clinic_id: int) -> str:
    """Return a text that changes whenever the sites that a comparison rests on do."""
    labelled = datasets.LABELLED.join(readings).where(sites.c.clinic_id == clinic_id)
    totals = func.count(), func.sum(readings.c.id), func.max(readings.c.at)
    return str(tuple(db.execute(labelled.with_only_columns(*totals)).one()))


def publish(server: Server, actor: Actor, sha256: str, accept_misses: bool) -> None:
    """Offer a model to the phones. If sites were decided since its comparison, compare it again first."""
    with server.database.reading() as db:
        model, current = find(db, actor, sha256), in_use(db, actor.clinic_id)
        digest = decisions_digest(db, actor.clinic_id)
    if current == sha256:
        return
    not_compared = Refused(409, "Compare this model with the one in use before you publish it.")
    if model.compared_with != current:
        raise not_compared
    seen = Comparison.model_validate_json(model.comparison)
    comparison = seen if seen.decisions == digest else compare(server, actor, sha256)
    if comparison.more_missed > max(seen.more_missed, 0):
        raise Refused(409, "On the sites decided since, this model misses more referrals: look again.")
    if comparison.more_missed > 0 and not accept_misses:
        raise Refused(409, "This model misses more referrals than the one in use: tick the box to accept it.")
    with server.database.writing(actor.clinic_id) as db:
        if (now_in_use := in_use(db, actor.clinic_id)) == current:
            db.execute(update(clinics).where(clinics.c.id == actor.clinic_id).values(model_sha256=sha256))
            actor.log(db, "published model", f"{model.name} {sha256[:12]}")
        elif now_in_use != sha256:
            raise not_compared


def _unseen(server: Server, db: Connection, clinic_id: int, learned: set[str]) -> tuple[list[_Site], int]:
    """Return the latest decided sites of patients with no photo in `learned`, and the others' number."""
    everyone = db.execute(select(exams.c.study_code, exams.c.pictures).where(exams.c.clinic_id == clinic_id))
    known = {exam.study_code for exam in everyone if not learned.isdisjoint(exam.pictures.split())}
    labelled = datasets.LABELLED.where(sites.c.clinic_id == clinic_id).with_only_columns(exams.c.study_code)
    fresh = datasets.latest_labelled(db, clinic_id, lambda code: code not in known)
    unseen = [(found, list(datasets.usable(server, db, found))) for found in islice(fresh, COMPARED_SITES)]
    return unseen, sum(code in known for code in db.scalars(labelled))


def _judge(model: Scorer, unseen: list[_Site]) -> list[Judged]:
    def assess(job: tuple[int, datasets.UsablePair]) -> Assessment:
        return model.score(*job[1].read()).assessment

    results = defaultdict(list)
    jobs = ((found.row.id, pair) for found, pairs in unseen for pair in pairs)
    for (number, _), answer in in_parallel(assess, jobs):
        if isinstance(answer, Assessment):  # a photo that a model refuses counts against it, as a retake
            results[number].append(answer)
    judged = []
    for found, _ in unseen:
        result = gravest(results[found.row.id])
        outcome, score = (result.outcome, result.score) if result else (Outcome.RETAKE, None)
        judged.append(Judged(found.exam.study_code, found.row.category, outcome, score))
    return judged
