"""The criteria of the advice rule, and the recommendation that is made of those which an exam meets."""

from dataclasses import dataclass
from enum import Enum

from mdoc.advice.history import Lesion
from mdoc.language import tr
from mdoc.records.schema import Exam, RedFlags, Site
from mdoc.records.terms import Action, Advice, Answer

_URGENT, _REFER = Advice.REFER_URGENTLY, Advice.REFER
_LEAST_ACTION = {
    Advice.REFER_URGENTLY: Action.REFER_URGENTLY,
    Advice.REFER: Action.REFER,
    Advice.SECOND_OPINION: Action.REFER,
    Advice.RECHECK: Action.RECHECK,
    Advice.REMOTE_REVIEW: Action.RECHECK,  # so that the patient is not lost if no review comes
    Advice.UNDER_CARE: Action.NO_REFERRAL,
    Advice.NOTHING_FOUND: Action.NO_REFERRAL,
}


class Criterion(Enum):
    """One row of the rule: its advice, whose evidence it is, and its text. The most pressing are first."""

    CANCER = _URGENT, "biopsy", "The biopsy showed cancer."
    SEVERE_DYSPLASIA = _URGENT, "biopsy", "The biopsy showed severe dysplasia or carcinoma in situ."
    LOOKS_LIKE_CANCER = _URGENT, "clinician", "Suspected cancer is a red flag."
    RED_PATCH = _URGENT, "clinician", "A red or red-and-white patch is a red flag."
    VERRUCOUS = _URGENT, "clinician", "Proliferative verrucous leukoplakia is a red flag."
    RECURRENCE = _URGENT, "visits", "A lesion at the place of an earlier cancer or severe dysplasia."
    LASTING_ULCER = _URGENT, "clinician", "An ulcer has lasted more than 3 weeks."
    LASTING_WHITE_PATCH = _URGENT, "clinician", "An unexplained white patch has lasted more than 3 weeks."
    LASTING_PIGMENTATION = _URGENT, "clinician", "A pigmented lesion has lasted more than 3 weeks."
    RED_FLAG = _URGENT, "exam", "A red flag is present."
    HARD_NODE = _URGENT, "neck", "A neck node is hard or fixed."
    MODEL_REFERS_LASTING = _URGENT, "model", "The model would refer, and it has lasted more than 3 weeks."
    URGENT_REFERRAL_OPEN = _URGENT, "referral", "An urgent referral has not been attended."
    URGENT_OUTCOME_AWAITED = _URGENT, "referral", "An urgent referral was attended; outcome awaited."

    MODERATE_DYSPLASIA = _REFER, "biopsy", "The biopsy showed moderate dysplasia."
    MILD_DYSPLASIA = _REFER, "biopsy", "The biopsy showed mild dysplasia."
    SPECIALIST_REFERS = _REFER, "specialist", "The reviewing specialist would refer."
    GROWN = _REFER, "visits", "The lesion has grown."
    STILL_THERE = _REFER, "visits", "The lesion is still there at its recheck."
    LASTING = _REFER, "clinician", "The lesion has lasted more than 3 weeks."
    UNDATED_WHITE_PATCH = _REFER, "clinician", "White patch of unknown duration."
    UNDATED_FIBROSIS = _REFER, "clinician", "Submucous fibrosis of unknown duration."
    AFTER_DYSPLASIA = _REFER, "visits", "A lesion in a patient who has had dysplasia or cancer."
    MODEL_REFERS = _REFER, "model", "The model would refer."
    MODEL_SURE = _REFER, "model", "It looks normal, but very few healthy photos score this high."
    FLAGGED_AGAIN = _REFER, "model", "It looks normal, but the model would refer it at a second visit too."
    REFERRAL_OPEN = _REFER, "referral", "A referral has not been attended."
    OUTCOME_AWAITED = _REFER, "referral", "A referral was attended; outcome awaited."

    MODEL_UNCERTAIN = Advice.SECOND_OPINION, "model", "The model cannot tell."
    MODEL_DOUBTS = Advice.LOOK_AGAIN, "model", "It looks normal, but the model has doubts."

    NO_USABLE_PHOTO = Advice.RETAKE, "model", "There is no usable photo yet."
    NOTHING_RECORDED = Advice.RETAKE, "model", "There is neither an impression nor a photo."
    CANNOT_BE_JUDGED = Advice.NOT_ASSESSED, "specialist", "The specialist could not judge the photos."
    UNDER_REVIEW_AGAIN = Advice.NOT_ASSESSED, "specialist", "The specialists are reviewing it again."
    NOT_SCORED = Advice.NOT_ASSESSED, "model", "A photo has not been scored."
    RETAKES_FAILED = Advice.NOT_ASSESSED, "model", "No photo was usable, though it was retaken."
    NOT_EXAMINED = Advice.NOT_ASSESSED, "exam", "No site was examined."
    PAST_DAMAGED = Advice.NOT_ASSESSED, "visits", "An earlier exam is damaged, so its findings are unknown."
    FLAGS_OPEN = Advice.ANSWER_FLAGS, "exam", "Some red flags are not answered."

    LESION_NOT_LOOKED_AT = Advice.RECHECK, "visits", "This lesion was not seen to heal: look at it now."
    RECHECK_OPEN = Advice.RECHECK, "visits", "This site is waiting for its recheck: look at it now."
    VISIBLE_LESION = Advice.RECHECK, "clinician", "There is a visible lesion."
    STILL_NORMAL = Advice.RECHECK, "model", "The model would refer, but it is normal on a second look."
    SENT_FOR_REVIEW = Advice.REMOTE_REVIEW, "model", "Normal on a second look, and sent for review."

    TREATED = Advice.UNDER_CARE, "visits", "The patient has had dysplasia or cancer here."
    TREATED_ELSEWHERE = Advice.UNDER_CARE, "visits", "The patient has had dysplasia or cancer."
    UNDER_SPECIALIST = Advice.UNDER_CARE, "visits", "A specialist follows this lesion."

    DOUBT_SETTLED = Advice.NOTHING_FOUND, "model", "The model had doubts, but it is normal on a second look."
    LOW_SCORE = Advice.NOTHING_FOUND, "model", "The model found nothing, which does not rule out disease."
    NOT_PHOTOGRAPHED = Advice.NOTHING_FOUND, "model", "Examined without a photo."
    NOTHING_SEEN = Advice.NOTHING_FOUND, "exam", "The whole mouth was examined."

    def __init__(self, advice: Advice, source: str, english: str) -> None:
        self.advice, self.source, self.english = advice, source, english
        self.rank = len(type(self).__members__)  # its place in this list


@dataclass(frozen=True)
class Ground:
    """A criterion that the patient meets, with the site and the visit at which they meet it."""

    criterion: Criterion
    site: Site | None = None  # of this exam
    earlier: Exam | None = None  # the earlier visit that it comes from
    earlier_site: Site | None = None  # of that visit
    flag: str = ""  # the field of `RedFlags`, for `Criterion.RED_FLAG`

    @property
    def advice(self) -> Advice:
        return self.criterion.advice

    @property
    def source(self) -> str:
        return self.flag or self.criterion.source

    @property
    def text(self) -> str:
        if self.flag:
            return tr("{flag}.", flag=tr(str(RedFlags.model_fields[self.flag].title)))
        return tr(self.criterion.english)

    @property
    def key(self) -> str:
        """The text by which a decision records that this ground was known: subject/source/advice."""
        about = self.earlier_site or self.earlier or self.site
        return f"{about.id if about else ''}/{self.source}/{self.advice}"

    def __str__(self) -> str:
        site = self.site or self.earlier_site
        if site is None:
            return self.text
        if self.earlier:
            return tr(
                "{site} ({day}): {ground}", site=site.name, day=self.earlier.at.date(), ground=self.text
            )
        return f"{site.name}: {self.text}"


@dataclass(frozen=True)
class Recommendation:
    """mDOC's advice on an exam, with all its grounds."""

    grounds: tuple[Ground, ...]  # the most pressing first; never empty
    red_flags: RedFlags  # as answered, but "yes" wherever a finding implies it
    lesions: tuple[Lesion, ...] = ()  # the patient's, up to and including this exam

    @property
    def advice(self) -> Advice:
        return self.grounds[0].advice

    @property
    def reasons(self) -> tuple[str, ...]:
        """The texts of the grounds that call for the advice."""
        return tuple(str(ground) for ground in self.grounds if ground.advice is self.advice)

    @property
    def unanswered(self) -> tuple[str, ...]:
        """The titles of the red flags that are still open."""
        return self.red_flags.answered(Answer.NOT_RECORDED)

    @property
    def look_again(self) -> tuple[Site, ...]:
        """The sites at which the clinician has yet to look again."""
        return tuple(each.site for each in self.grounds if each.site and each.advice is Advice.LOOK_AGAIN)

    @property
    def action(self) -> Action | None:
        """The decision that follows the advice, or None where mDOC cannot offer one."""
        return _LEAST_ACTION.get(self.advice)

    def of_site(self, site_id: str) -> Ground:
        """Return the most pressing ground at a site of this exam."""
        return next(ground for ground in self.grounds if ground.site and ground.site.id == site_id)

    def lesion_at(self, site_id: str) -> Lesion | None:
        """Return the lesion that was seen at a site, of this exam or an earlier one."""
        return next((one for one in self.lesions if any(s.site.id == site_id for s in one.sightings)), None)

    def needs_reason(self, action: Action) -> bool:
        """Return whether `action` does less than is advised, or does not refer though a red flag is open."""
        if self.unanswered and not action.refers:
            return True
        return any(falls_short(action, ground.advice) for ground in self.grounds)


def falls_short(action: Action, advice: Advice) -> bool:
    """Return whether `action` does less than `advice` calls for.

    While a retake or a second look is due, only clearing the patient does.
    """
    if advice in (Advice.LOOK_AGAIN, Advice.RETAKE):
        return action is Action.NO_REFERRAL
    return _LEAST_ACTION.get(advice, Action.NO_REFERRAL).rank < action.rank
