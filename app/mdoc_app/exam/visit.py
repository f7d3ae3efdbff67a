"""One exam, from its first question to the decision. Every step is in the store before it returns."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from mdoc.advice.grounds import Criterion
from mdoc.advice.history import Lesion, before, earlier_visits, lesions
from mdoc.advice.rule import recommend
from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.photo import Pixels
from mdoc.records.schema import SYMPTOM_FLAGS, Exam, Pair, RedFlags, Site, now
from mdoc.records.terms import Action, Advice, Answer, Ending, Impression, NeckNodes
from mdoc.records.visits import next_exam
from mdoc.scoring.decision import Outcome
from mdoc_app.exam.photos import PairPhotos
from mdoc_app.exam.places import TOUR, MouthPlace
from mdoc_app.exam.scoring import ExamScoring
from mdoc_app.hosts.rig import Rig
from mdoc_app.storage.clinic import Clinic

# The red flags that are answered after looking in the mouth.
SIGN_FLAGS = tuple(name for name in RedFlags.model_fields if name not in SYMPTOM_FLAGS)
_SET_AT_START = {"id", "visit", "revision", "at", "clinician", "clinic", "camp", "simulated"}
_MOVED = "Recorded under the wrong patient or site."  # stored, and so never translated


class PatientVisit:
    """An exam in progress. Its methods block, and belong on the worker; screens may read its attributes."""

    def __init__(self, clinic: Clinic, exam_id: str) -> None:
        self.clinic, self._store, self._id = clinic, clinic.store, exam_id
        # None until asked. It is never stored, so it is asked again for each patient and after each lock.
        self.eyewear: bool | None = None
        self.tour: list[MouthPlace] = []  # the places that the photo tour has yet to visit
        self.reload()

    @classmethod
    def start(cls, clinic: Clinic, patient_id: str) -> Self:
        return cls.resume(clinic, _exam_of_today(clinic, patient_id))

    @classmethod
    def resume(cls, clinic: Clinic, exam_id: str) -> Self:
        """Open an exam, and score any photos that were left without a result when the app was killed."""
        visit = cls(clinic, exam_id)
        for pair in [each for each in visit._unscored() if each.id not in visit.awaited]:
            with visit._scoring() as scoring:
                scoring.score_left_over(pair)
        if visit.exam.decision is None:
            clinic.prefer(open_exam=exam_id)
        return visit

    @classmethod
    def interrupted(cls, clinic: Clinic) -> Self | None:
        """Return the exam that was on the screen when the app was locked or killed, if any."""
        if clinic.preferences.open_exam:
            with suppress(MdocError):  # it has been deleted since
                return cls.resume(clinic, clinic.preferences.open_exam)
        return None

    def reload(self) -> None:
        queued = self.clinic.scoring.pending()  # before the exam, or a result arriving now would be missed
        self.exam = self._store.exam(self._id)
        self.patient = self._store.patient(self.exam.patient_id)
        self._history = self._store.exams(self.patient.id)
        earlier_ids = self.patient.exam_ids[: self.patient.exam_ids.index(self._id)]
        unreadable = set(earlier_ids).difference(each.id for each in self._history)
        self.recommendation = recommend(self.exam, self._history, past_damaged=bool(unreadable))
        # The pairs that have no result in this snapshot because the large model was still at work.
        self.awaited = {pair.id for pair in self._unscored() if pair.id in queued}

    def leave(self) -> None:
        """Leave the exam unfinished. If nothing has been recorded in it, it is deleted."""
        blank = next_exam(self.patient, before(self.exam, self._history))
        if self.exam.model_dump(exclude=_SET_AT_START) == blank.model_dump(exclude=_SET_AT_START):
            self._store.discard_exam(self._id)
        self.clinic.prefer(open_exam="")

    def discard(self) -> None:
        self._store.discard_exam(self._id)
        self.clinic.prefer(open_exam="")

    # Questions

    @property
    def may_photograph(self) -> bool:
        return self.patient.consent.imaging is Answer.YES

    def answer(self, questions: str, **answers: object) -> None:
        """Save answers to one set of `questions`: "risk_factors" or "red_flags"."""
        self._store.update_exam(self._id, **{questions: getattr(self.exam, questions).replace(**answers)})
        self.reload()

    def open_flags(self, among: Collection[str] = RedFlags.model_fields.keys()) -> list[str]:
        """Return the red flags that neither an answer nor a finding has settled."""
        flags = self.recommendation.red_flags
        return [name for name in among if getattr(flags, name) is Answer.NOT_RECORDED]

    def deny_open_flags(self, among: Collection[str] = RedFlags.model_fields.keys()) -> None:
        self.answer("red_flags", **dict.fromkeys(self.open_flags(among), Answer.NO))

    def record_nothing_seen(self) -> None:
        """Record that the whole mouth was examined, and showed nothing beyond the recorded sites."""
        self._store.record_nothing_seen(self._id)
        self.reload()

    def set_whole_mouth(self, examined: bool) -> None:
        self._store.update_exam(self._id, whole_mouth=examined)
        self.reload()

    def set_neck_nodes(self, nodes: NeckNodes) -> None:
        self._store.update_exam(self._id, neck_nodes=nodes)
        self.reload()

    # Lesions from earlier visits

    @property
    def earlier_lesions(self) -> list[Lesion]:
        """The patient's lesions that were open before this exam."""
        return [each for each in lesions(before(self.exam, self._history)) if each.is_open]

    @property
    def lesions_not_looked_at(self) -> list[Lesion]:
        return [each for each in self.earlier_lesions if self.site_of(each) is None]

    @property
    def sites_to_recheck(self) -> list[Site]:
        """Sites of earlier visits that showed no lesion, but are still waiting for their recheck."""
        waiting = (each for each in self.recommendation.grounds if each.criterion is Criterion.RECHECK_OPEN)
        return [ground.earlier_site for ground in waiting if ground.earlier_site]

    def site_of(self, lesion: Lesion) -> Site | None:
        """Return what this exam records at the lesion's place."""
        return next((site for site in self.exam.sites if site.series == lesion.series), None)

    def follow(self, lesion: Lesion, end: Ending | None) -> None:
        """Record that an earlier lesion has ended or, given None, that it is still there."""
        today, series = self.site_of(lesion), lesion.series
        if end in (Ending.REMOVED, Ending.UNDER_SPECIALIST):
            if today and not today.pairs and not today.is_lesion:  # "healed" was tapped by mistake
                self._store.remove_site(self._id, today.id)
            self._store.end_lesion(self.patient.id, series, end)
        else:
            self._store.end_lesion(self.patient.id, series, None)
            named = lesion.site.is_lesion and lesion.site.impression is not Impression.NOT_RECORDED
            still = lesion.site.impression if named else Impression.OTHER
            impression = Impression.NORMAL if end else still
            if today:
                self._store.update_site(
                    self._id, today.id, impression=impression, size_mm=None if end else today.size_mm
                )
            else:
                anatomy, side, jaw = lesion.site.place
                self._store.add_site(self._id, anatomy, side, jaw=jaw, series=series, impression=impression)
        self.reload()

    # Sites

    def site_at(self, place: MouthPlace) -> Site | None:
        return next((site for site in self.exam.sites if MouthPlace.of(site) == place), None)

    @property
    def tour_plan(self) -> list[MouthPlace]:
        return [place for place in TOUR if place.key not in self.clinic.preferences.left_out_of_tour]

    def next_stop(self, skip: MouthPlace | None = None) -> MouthPlace | None:
        """Return the first place of the tour that has no photo or, without consent, no impression."""
        done = {MouthPlace.of(site) for site in self.exam.sites if site.pairs or not self.may_photograph}
        self.tour = [place for place in self.tour if place not in done and place != skip]
        return self.tour[0] if self.tour else None

    def describe(self, place: MouthPlace, site_id: str = "", **observations: object) -> Site:
        """Record what the clinician sees at a place, or correct what they said of `site_id`."""
        if site_id := site_id or getattr(self.site_at(place), "id", ""):
            where = {"anatomy": place.anatomy, "side": place.side, "jaw": place.jaw}
            return self.correct_site(site_id, **where, **observations)
        site = self._store.add_site(self._id, place.anatomy, place.side, jaw=place.jaw, **observations)
        self.reload()
        return site

    def correct_site(self, site_id: str, **changes: object) -> Site:
        site = self._store.update_site(self._id, site_id, **changes)
        self.reload()
        return site

    def remove_site(self, site_id: str) -> None:
        self._store.remove_site(self._id, site_id)
        self.reload()

    def asks_to_look_again(self, site_id: str) -> bool:
        return any(site.id == site_id for site in self.recommendation.look_again)

    def answer_look_again(self, site_id: str, lesion: bool) -> None:
        self._store.answer_look_again(self._id, site_id, lesion, self.clinic.sync.status().paired)
        self.reload()

    def last_photographed(self, site_id: str) -> tuple[Exam, Site] | None:
        """Return the latest earlier visit at which this place was photographed."""
        earlier = earlier_visits(self.exam, self.exam.site(site_id), self._history)
        return next(((exam, site) for exam, site in earlier if site.pairs), None)

    # Photos

    def capture(self, rig: Rig, site_id: str, fluorescence: bool) -> PairPhotos:
        self._check_ready(site_id)
        if fluorescence and not self.eyewear:
            raise MdocError(
                tr("everyone near must wear the protective eyewear before the violet light comes on")
            )
        with self._scoring() as scoring:
            return scoring.capture(rig, site_id, fluorescence)

    def import_photos(self, site_id: str, wl: bytes, af: bytes | None) -> PairPhotos:
        self._check_ready(site_id)
        with self._scoring() as scoring:
            return scoring.import_files(site_id, wl, af)

    def correct_outline(self, photos: PairPhotos, mask: Pixels) -> PairPhotos:
        with self._scoring() as scoring:
            return scoring.score_again(photos, mask)

    def can_skip_result(self, site_id: str, photos: PairPhotos) -> bool:
        """Whether the tour may go on without showing this result. The summary raises any later doubt."""
        first = photos.finding or photos.preview
        usable = first is not None and first.assessment.outcome is not Outcome.RETAKE
        cleared = self.recommendation.of_site(site_id).advice is Advice.NOTHING_FOUND
        return usable and self.exam.site(site_id).looks_normal and (cleared or photos.pair.id in self.awaited)

    def move(self, site_id: str, patient_id: str, place: MouthPlace, pair_id: str = "") -> None:
        """Move a whole finding, or one pair of its photos. Another patient gets it in an exam of today."""
        self.clinic.scoring.finish()
        site, to = self.exam.site(site_id), self
        if patient_id != self.patient.id:
            if site.pairs and self._store.patient(patient_id).consent.imaging is not Answer.YES:
                raise MdocError(tr("that patient has not consented to photos: record their consent first"))
            to = PatientVisit(self.clinic, _exam_of_today(self.clinic, patient_id))
        target = to.site_at(place) or to.describe(place, impression=site.unswayed_impression)
        if pair_id:
            self._store.move_pair(self._id, pair_id, to.exam.id, target.id, _MOVED)
        else:
            self._store.move_site(self._id, site_id, to.exam.id, target.id, _MOVED)
        self.reload()

    # The decision

    def decide(self, action: Action, reason: str = "", to: str = "") -> None:
        self.clinic.scoring.finish()
        preferences = self.clinic.preferences
        self._store.decide(
            self._id, action, reason, to, clinician=preferences.team.get(preferences.clinician)
        )
        self.clinic.prefer(open_exam="", refer_to=to or self.clinic.preferences.refer_to)
        self.clinic.draft_decision = None
        self.clinic.sync.wake()
        self.reload()

    def _unscored(self) -> list[Pair]:
        return [pair for site in self.exam.sites for pair in site.pairs if not pair.findings]

    @contextmanager
    def _scoring(self) -> Iterator[ExamScoring]:
        """Reload afterwards even on an error, since photos are stored before they are scored."""
        try:
            yield ExamScoring(self.clinic, self._id)
        finally:
            self.reload()

    def _check_ready(self, site_id: str) -> None:
        if not self.may_photograph:
            raise MdocError(tr("the patient has not consented to photos: record their consent first"))
        if self.exam.site(site_id).impression is Impression.NOT_RECORDED:
            raise MdocError(
                tr("give your own impression of the site first, so that the model cannot sway it")
            )


def _exam_of_today(clinic: Clinic, patient_id: str) -> str:
    """Return the id of today's unfinished exam, or of a new one. Older answers may be out of date."""
    exams = clinic.store.exams(patient_id)
    if exams and exams[-1].decision is None and exams[-1].at.date() == now().date():
        return exams[-1].id
    copied = clinic.preferences.model_dump(include={"clinician", "clinic", "camp"})
    return clinic.store.start_exam(patient_id, **copied).id
