"""An exam, with the clinician's decisions and the referral or recheck that follows."""

from datetime import date
from typing import Self

from pydantic import AwareDatetime, Field

from mdoc.errors import MdocError
from mdoc.records.schema.fields import Id, Line, Note, Record, Revision, Strokes, Text, new_id, now
from mdoc.records.schema.questions import HabitAmounts, RedFlags, RiskFactors
from mdoc.records.schema.site import Pair, Site
from mdoc.records.terms import (
    Action,
    Advice,
    CallResult,
    FollowUpKind,
    Histopathology,
    NeckNodes,
    ReferralStatus,
    Symptom,
)

MAX_SITES = 100  # in an exam


class Clinician(Record):
    name: Line = Field(repr=False)
    registration: Line = Field(default="", repr=False)  # their number with the licensing body
    signature: Strokes = Field(default=(), repr=False)


class Decision(Record):
    """What the clinician decided, and what mDOC recommended at that moment."""

    action: Action
    recommended: Advice
    reason: Note = Note()
    site_ids: tuple[Id, ...] = ()  # the sites that it is about
    grounds: tuple[str, ...] = ()  # the `key` of each ground that the recommendation had
    clinician: Clinician | None = None  # as they were then; None if it was the exam's own
    at: AwareDatetime = Field(default_factory=now)


class Referral(Record):
    """A referral to a specialist, and what has come of it."""

    due: date  # the patient should have been seen by then
    to: Line = Field(default="", repr=False)
    status: ReferralStatus = ReferralStatus.MADE
    attended_on: date | None = None
    outcome: Note = Note()
    histopathology: Histopathology = Histopathology.NOT_RECORDED  # of a biopsy at no site, as of a neck lump


class Recheck(Record):
    """The day by which the patient should come back."""

    due: date
    closed: Note | None = None  # set, with the reason, if the recheck will not take place


class Call(Record):
    """An attempt to reach the patient about a referral, a recheck or an alert."""

    about: FollowUpKind
    result: CallResult
    next_try: date
    note: Note = Note()
    clinician: Line = Field(default="", repr=False)
    at: AwareDatetime = Field(default_factory=now)


class Exam(Record):
    """One visit of a patient."""

    id: Id = Field(default_factory=new_id)
    patient_id: Id
    visit: int = Field(default=1, ge=1)  # the order of a patient's exams, whatever the clock says
    revision: Revision = 0  # rises with every change to the exam or its patient
    at: AwareDatetime = Field(default_factory=now)
    clinician: Line = Field(default="", repr=False)
    clinic: Text = Field(default="", repr=False)  # name, address and telephone, for the letter
    camp: Line = Field(default="", repr=False)
    simulated: bool = False
    risk_factors: RiskFactors = RiskFactors()
    habit_amounts: HabitAmounts = HabitAmounts()
    medical_history: Text = Field(default="", repr=False)
    medicines: Text = Field(default="", repr=False)
    allergies: Line = Field(default="", repr=False)
    symptoms: tuple[Symptom, ...] | None = None  # None if not asked
    neck_nodes: NeckNodes = NeckNodes.NOT_RECORDED
    neck_note: Line = Field(default="", repr=False)  # side, level and size
    mouth_opening_mm: float | None = Field(default=None, ge=0, le=100)  # between the front teeth
    red_flags: RedFlags = RedFlags()  # as answered: the recommendation adds those that the findings imply
    whole_mouth: bool = False  # all of it was examined, and nothing was seen but what `sites` holds
    note: Note = Note()
    sites: tuple[Site, ...] = Field(default=(), max_length=MAX_SITES)
    decisions: tuple[Decision, ...] = ()  # oldest first
    referral: Referral | None = None
    recheck: Recheck | None = None
    calls: tuple[Call, ...] = ()  # oldest first
    moved_pairs: tuple[Id, ...] = ()  # those that now belong to another exam

    @property
    def decision(self) -> Decision | None:
        """The latest decision."""
        return self.decisions[-1] if self.decisions else None

    @property
    def sender(self) -> Clinician:
        """The clinician whom a letter is from: who made the latest decision, or else who started the exam."""
        decider = self.decision.clinician if self.decision else None
        return decider or Clinician(name=self.clinician)

    @property
    def referred_site_ids(self) -> tuple[str, ...]:
        """The sites that the letter asks the specialist to see."""
        return self.decision.site_ids if self.decision and self.decision.action.refers else ()

    @property
    def referral_biopsy(self) -> Histopathology:
        """The result of a biopsy that belongs to the referral, and to none of the sites."""
        return self.referral.histopathology if self.referral else Histopathology.NOT_RECORDED

    def site(self, site_id: str) -> Site:
        for site in self.sites:
            if site.id == site_id:
                return site
        raise MdocError(f"exam {self.id} has no site {site_id}")

    def find_pair(self, pair_id: str) -> tuple[Site, Pair]:
        """Return a pair and the site that holds it."""
        for site in self.sites:
            for pair in site.pairs:
                if pair.id == pair_id:
                    return site, pair
        raise MdocError(f"exam {self.id} has no pair {pair_id}: it may have been moved")

    def with_site(self, site_id: str, **changes: object) -> Self:
        """Return a copy in which one site has `changes`."""
        changed = self.site(site_id).replace(**changes)
        return self.replace(sites=[changed if site.id == site_id else site for site in self.sites])

    def with_pair(self, changed: Pair) -> Self:
        """Return a copy with `changed` in place of the pair of the same id."""
        site, _ = self.find_pair(changed.id)
        return self.with_site(
            site.id, pairs=[changed if pair.id == changed.id else pair for pair in site.pairs]
        )
