"""A site in the mouth at one exam: what the clinician saw, its photos, their results and its reviews."""

from datetime import date

from pydantic import AwareDatetime, Field

from mdoc import __version__
from mdoc.language import tr
from mdoc.records.schema.fields import Id, Line, Note, Record, Revision, Text, new_id, now
from mdoc.records.terms import Anatomy, Category, Ending, Histopathology, Impression, Jaw, SecondLook, Side
from mdoc.scoring.decision import Assessment, Reason

MAX_PAIRS = 500  # of a site
MAX_RESULTS = 200  # of a pair


class Device(Record):
    """The camera, light and software that took a pair. Empty means unknown, as for an imported photo."""

    camera: Line = ""
    zoom: float | None = Field(default=None, gt=0, le=100)
    light: Line = ""  # the illuminator's serial number
    firmware: Line = ""
    calibration_profile: Line = ""  # the profile's id
    software: Line = f"mDOC {__version__}"


class Finding(Record):
    """One run of the model on a pair."""

    assessment: Assessment
    at: AwareDatetime = Field(default_factory=now)
    overlay: Id | None = None
    outline: Id | None = None  # the mucosa in the WL photo's whole frame
    corrected: bool = False  # the clinician drew the outline


class Move(Record):
    """A note that a pair was moved from the wrong site. It names no patient, since they may be deleted."""

    from_exam: Id
    from_site: Id
    reason: Note
    at: AwareDatetime = Field(default_factory=now)


class Pair(Record):
    """A white-light photo and any autofluorescence photo, by their ids in the store, with their results."""

    id: Id = Field(default_factory=new_id)
    wl: Id
    af: Id | None = None
    device: Device = Device()
    problems: tuple[Reason, ...] = ()  # what only the capture can know, such as room light in the dark frame
    simulated: bool = False
    at: AwareDatetime = Field(default_factory=now)
    findings: tuple[Finding, ...] = Field(default=(), max_length=MAX_RESULTS)
    moves: tuple[Move, ...] = ()

    @property
    def pictures(self) -> tuple[str, ...]:
        """The ids of its photos, overlays and outlines."""
        made = [picture for finding in self.findings for picture in (finding.overlay, finding.outline)]
        return tuple(picture for picture in (self.wl, self.af, *made) if picture)


class Review(Record):
    """The specialist's decision on a site, as it comes back from the server."""

    exam_id: Id
    site_id: Id
    category: Category | None  # None where the photos cannot be judged
    note: Text = Field(default="", repr=False)
    revision: Revision = 0  # the server's counter; `replaces` is what orders reviews
    id: Line = ""  # the server's; empty in format 1
    replaces: tuple[Line, ...] = ()  # the ids of the site's earlier reviews
    acknowledged: bool = False  # a person has seen it
    pending: bool = False  # the earlier advice no longer stands, and there is no new one yet

    @property
    def text(self) -> str:
        if self.pending:
            return tr("Back with the specialists: their earlier advice no longer stands")
        if self.category is None:
            return tr("These photos cannot be judged: retake them, or refer")
        return self.category.text


class LesionEnd(Record):
    """How and when a lesion stopped being followed at this clinic."""

    how: Ending
    on: date
    note: Note = Note()


class Observation(Record):
    """What the clinician records of a site, apart from free text. The server is sent these fields too."""

    id: Id = Field(default_factory=new_id)
    series: Id = Field(default_factory=new_id)  # the same for this place at every visit
    anatomy: Anatomy
    side: Side = Side.NOT_RECORDED
    jaw: Jaw = Jaw.NOT_RECORDED
    impression: Impression = Impression.NOT_RECORDED
    size_mm: float | None = Field(default=None, gt=0, le=200)  # the longest diameter
    duration_days: int | None = Field(default=None, ge=0, le=36_500)
    histopathology: Histopathology = Histopathology.NOT_RECORDED
    # These two follow from the model's result, so a blinded reviewer must not see them.
    second_look: SecondLook = SecondLook.NOT_RECORDED
    first_impression: Impression | None = None  # set if the impression was changed after a result

    @property
    def unswayed_impression(self) -> Impression:
        """The clinician's impression before they saw any result of the model."""
        return self.first_impression or self.impression

    @property
    def place(self) -> tuple[Anatomy, Side, Jaw]:
        """The site's position, for comparing two sites. One without a side counts as in the midline."""
        return self.anatomy, Side.MIDLINE if self.side is Side.NOT_RECORDED else self.side, self.jaw

    @property
    def name(self) -> str:
        """The site's name in the language in use, such as "Left lower gingiva"."""
        known = [term.text for term in (self.side, self.jaw) if term != "not_recorded"]
        if not known:
            return self.anatomy.text
        return tr("{where} {place}", where=" ".join(known), place=self.anatomy.text).capitalize()

    @property
    def is_lesion(self) -> bool:
        """Whether the clinician saw a lesion. A size or a duration without an impression counts as one."""
        if self.impression is Impression.NOT_RECORDED:
            return self.size_mm is not None or self.duration_days is not None
        return not self.looks_normal

    @property
    def looks_normal(self) -> bool:
        return self.impression in (Impression.NORMAL, Impression.NORMAL_VARIANT)


class Site(Observation):
    """One place in the mouth at one exam, with its notes, photos and reviews."""

    note: Note = Note()
    histopathology_note: Note = Note()
    pairs: tuple[Pair, ...] = Field(default=(), max_length=MAX_PAIRS)
    end: LesionEnd | None = None  # on the last sighting of a lesion that is no longer followed
    reviews: tuple[Review, ...] = ()  # the last one stands
    alert: bool = False  # the specialist does not clear a patient who was not referred; until acknowledged

    @property
    def review(self) -> Review | None:
        """The specialist's latest review."""
        return self.reviews[-1] if self.reviews else None

    @property
    def assessments(self) -> tuple[Assessment, ...]:
        """All the model's results, of all its pairs."""
        return tuple(finding.assessment for pair in self.pairs for finding in pair.findings)

    @property
    def simulated(self) -> bool:
        return any(each.simulated for each in self.pairs) or any(each.simulated for each in self.assessments)

    @property
    def score(self) -> float | None:
        """The highest of its scores."""
        return max((each.score for each in self.assessments if each.score is not None), default=None)
