"""The choices that a record offers. A value is what is stored; its `text` is what a person reads."""

from enum import StrEnum
from typing import Self

from mdoc.language import tr


class Term(StrEnum):
    """One choice of a list. Its value is stored, and its `text` is shown."""

    english: str

    def __new__(cls, value: str, text: str = "") -> Self:
        term = str.__new__(cls, value)
        term._value_ = value
        term.english = text or value.replace("_", " ").capitalize()
        return term

    @property
    def text(self) -> str:
        return tr(self.english)

    @property
    def rank(self) -> int:
        """Its place in its list, from 0."""
        return list(type(self)).index(self)


class Answer(Term):
    NOT_RECORDED = "not_recorded"
    YES = "yes"
    NO = "no"


class Habit(Term):
    NOT_RECORDED = "not_recorded"
    CURRENT = "current"
    FORMER = "former"
    NEVER = "never"


class Gender(Term):
    NOT_RECORDED = "not_recorded"
    FEMALE = "female"
    MALE = "male"
    OTHER = "other"


class Ethnicity(Term):
    NOT_RECORDED = "not_recorded"
    HISPANIC = "hispanic"
    NON_HISPANIC = "non_hispanic", "Non-Hispanic"


class Race(Term):
    NOT_RECORDED = "not_recorded"
    AMERICAN_INDIAN = "american_indian", "American Indian or Alaska Native"
    ASIAN = "asian"
    BLACK = "black", "Black or African American"
    PACIFIC_ISLANDER = "pacific_islander", "Native Hawaiian or other Pacific Islander"
    WHITE = "white"
    MULTIPLE = "multiple"
    OTHER = "other"


class Anatomy(Term):
    """The ten sites of Mitbander et al., and the top of the tongue."""

    BUCCAL_MUCOSA = "buccal_mucosa"
    LATERAL_TONGUE = "lateral_tongue"
    VENTRAL_TONGUE = "ventral_tongue"
    DORSAL_TONGUE = "dorsal_tongue"
    FLOOR_OF_MOUTH = "floor_of_mouth"
    GINGIVA = "gingiva"
    SOFT_PALATE = "soft_palate"
    HARD_PALATE = "hard_palate"
    RETROMOLAR_TRIGONE = "retromolar_trigone"
    LIP = "lip"
    OTHER = "other", "Other site"


class Side(Term):
    """The patient's own left and right."""

    NOT_RECORDED = "not_recorded"
    LEFT = "left"
    RIGHT = "right"
    MIDLINE = "midline"


class Jaw(Term):
    """Tells the upper gingiva or lip from the lower."""

    NOT_RECORDED = "not_recorded"
    UPPER = "upper"
    LOWER = "lower"


class Impression(Term):
    """What the clinician takes a site to be."""

    NOT_RECORDED = "not_recorded"
    NORMAL = "normal"
    NORMAL_VARIANT = "normal_variant"
    FRICTIONAL_KERATOSIS = "frictional_keratosis"
    TRAUMATIC_ULCER = "traumatic_ulcer", "Traumatic or aphthous ulcer"
    UNEXPLAINED_ULCER = "unexplained_ulcer"
    CANDIDIASIS = "candidiasis"
    LICHENOID = "lichenoid", "Lichen planus or lichenoid lesion"
    BENIGN_GROWTH = "benign_growth"
    PIGMENTED = "pigmented", "Pigmented lesion"
    SUBMUCOUS_FIBROSIS = "submucous_fibrosis"
    LEUKOPLAKIA = "leukoplakia"
    VERRUCOUS_LEUKOPLAKIA = "verrucous_leukoplakia", "Proliferative verrucous leukoplakia"
    ERYTHROLEUKOPLAKIA = "erythroleukoplakia"
    ERYTHROPLAKIA = "erythroplakia"
    SUSPECTED_CANCER = "suspected_cancer"
    OTHER = "other", "Other lesion"


class Histopathology(Term):
    """A biopsy's result, the gravest last."""

    NOT_RECORDED = "not_recorded"
    NO_BIOPSY = "no_biopsy"
    PENDING = "pending"
    BENIGN = "benign", "Benign, no dysplasia"
    MILD_DYSPLASIA = "mild_dysplasia"
    MODERATE_DYSPLASIA = "moderate_dysplasia"
    SEVERE_DYSPLASIA = "severe_dysplasia", "Severe dysplasia or carcinoma in situ"
    CANCER = "cancer"

    @property
    def taken(self) -> bool:
        """Whether a biopsy was taken, with or without a result yet."""
        return self not in (Histopathology.NOT_RECORDED, Histopathology.NO_BIOPSY)

    @property
    def abnormal(self) -> bool:
        """Whether it showed dysplasia or cancer."""
        return self.taken and self not in (Histopathology.PENDING, Histopathology.BENIGN)


class SecondLook(Term):
    """The clinician's answer when asked to look again at a site that they saw as normal."""

    NOT_RECORDED = "not_recorded"
    NORMAL = "normal", "Still normal"
    NORMAL_FOR_REVIEW = "normal_for_review", "Still normal, and sent for review"
    LESION = "lesion", "A lesion after all"


class Ending(Term):
    """Why a lesion is no longer followed here."""

    HEALED = "healed"
    REMOVED = "removed"
    UNDER_SPECIALIST = "under_specialist", "Under a specialist"


class Symptom(Term):
    """What a patient complains of, apart from the red flags."""

    PAIN = "pain"
    BURNING = "burning"
    BLEEDING = "bleeding"
    SWALLOWING = "swallowing", "Trouble swallowing"
    VOICE = "voice", "Change in voice or speech"
    EARACHE = "earache"
    WEIGHT_LOSS = "weight_loss"


class NeckNodes(Term):
    NOT_RECORDED = "not_recorded"
    NONE_FELT = "none_felt"
    SOFT = "soft", "Soft or tender, and mobile"
    HARD = "hard", "Hard or fixed"


class Advice(Term):
    """What mDOC recommends, the most pressing first."""

    REFER_URGENTLY = "refer_urgently", "Refer urgently."
    REFER = "refer", "Refer."
    SECOND_OPINION = "second_opinion", "The model cannot tell: get a specialist's opinion."
    LOOK_AGAIN = "look_again", "Look and feel again where the model looked."
    RETAKE = "retake", "Retake the photos."
    NOT_ASSESSED = "not_assessed", "Not assessed: decide clinically."
    ANSWER_FLAGS = "answer_flags", "Answer the red flags: until then, nothing is cleared."
    RECHECK = "recheck", "Recheck, and refer a lesion that is still there 2 weeks after it was first seen."
    REMOTE_REVIEW = "remote_review", "A specialist will review the photos. Recheck if no answer comes."
    UNDER_CARE = "under_care", "Nothing new was found. The specialist's follow-up should go on."
    NOTHING_FOUND = "nothing_found", "Nothing was found, which does not rule out disease."

    @property
    def refers(self) -> bool:
        return self in (Advice.REFER_URGENTLY, Advice.REFER, Advice.SECOND_OPINION)


class Action(Term):
    """What the clinician decides, the most pressing first."""

    REFER_URGENTLY = "refer_urgently"
    REFER = "refer"
    RECHECK = "recheck"
    NO_REFERRAL = "no_referral"

    @property
    def refers(self) -> bool:
        return self in (Action.REFER_URGENTLY, Action.REFER)


class Category(Term):
    """What the specialist decides. The values are a dataset's labels."""

    NO_REFERRAL = "no_referral", "Do not refer"
    REFER_OTHER = "refer_other", "Refer for another reason"
    REFER_SUSPICIOUS = "refer_suspicious", "Refer: suspected precancer or cancer"


class ReferralStatus(Term):
    MADE = "made"
    ATTENDED = "attended"
    OUTCOME = "outcome", "Outcome known"


class FollowUpKind(Term):
    """Why a patient is on the follow-up list."""

    ALERT = "alert", "The specialist has not cleared this patient"
    RECONSIDER = "reconsider", "The advice has changed: decide again"
    UNDECIDED = "undecided", "Exam not finished"
    REFERRAL = "referral"
    RECHECK = "recheck"


class CallResult(Term):
    """How an attempt to reach a patient ended."""

    TRIED = "tried", "Tried, result not noted"
    NO_ANSWER = "no_answer"
    MESSAGE_SENT = "message_sent"
    WILL_ATTEND = "will_attend"
    HAS_ATTENDED = "has_attended"
    DECLINED = "declined"
    WRONG_NUMBER = "wrong_number"
