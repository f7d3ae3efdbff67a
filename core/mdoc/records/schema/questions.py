"""The questions of an exam: the patient's habits, and the red flags."""

from typing import Self

from pydantic import Field

from mdoc.language import N_, tr
from mdoc.records.schema.fields import MAX_AGE, Record
from mdoc.records.schema.patient import Consent
from mdoc.records.terms import Answer, Habit

# The red flags to ask about before looking in the mouth. The others are signs, answered after it.
SYMPTOM_FLAGS = ("neck_lump", "numbness", "loose_teeth", "unhealed_socket")


class RiskFactors(Record):
    """Whether the patient has, had or never had each habit."""

    cigarettes: Habit = Field(default=Habit.NOT_RECORDED, title=N_("Cigarettes"))
    other_smoked_tobacco: Habit = Field(default=Habit.NOT_RECORDED, title=N_("Other smoked tobacco"))
    smokeless_tobacco: Habit = Field(default=Habit.NOT_RECORDED, title=N_("Smokeless tobacco"))
    areca_nut: Habit = Field(default=Habit.NOT_RECORDED, title=N_("Areca nut"))
    alcohol: Habit = Field(default=Habit.NOT_RECORDED, title=N_("Alcohol"))


class Amount(Record):
    """How much of a habit, and for how long."""

    per_day: float | None = Field(default=None, ge=0, le=500)  # cigarettes, quids or drinks
    years: float | None = Field(default=None, ge=0, le=MAX_AGE)


class HabitAmounts(Record):
    """An amount for each of `RiskFactors`."""

    cigarettes: Amount = Amount()
    other_smoked_tobacco: Amount = Amount()
    smokeless_tobacco: Amount = Amount()
    areca_nut: Amount = Amount()
    alcohol: Amount = Amount()


class RedFlags(Record):
    """Signs and symptoms that call for an urgent referral.

    The first four are from NICE guideline NG12, and the rest from Ireland's national advice.
    """

    ulcer: Answer = Field(default=Answer.NOT_RECORDED, title=N_("Unexplained ulcer for more than 3 weeks"))
    neck_lump: Answer = Field(default=Answer.NOT_RECORDED, title=N_("Persistent unexplained neck lump"))
    oral_lump: Answer = Field(
        default=Answer.NOT_RECORDED, title=N_("Lump on the lip or in the mouth, consistent with cancer")
    )
    red_patch: Answer = Field(
        default=Answer.NOT_RECORDED, title=N_("Red or red-and-white patch, like erythroplakia")
    )
    white_patch: Answer = Field(default=Answer.NOT_RECORDED, title=N_("Lasting unexplained white patch"))
    pigmentation: Answer = Field(default=Answer.NOT_RECORDED, title=N_("Lasting unexplained pigmentation"))
    hardness: Answer = Field(default=Answer.NOT_RECORDED, title=N_("Lasting unexplained hardness"))
    numbness: Answer = Field(default=Answer.NOT_RECORDED, title=N_("Lasting unexplained numbness"))
    loose_teeth: Answer = Field(default=Answer.NOT_RECORDED, title=N_("Unexplained loose teeth"))
    unhealed_socket: Answer = Field(default=Answer.NOT_RECORDED, title=N_("Socket that has not healed"))

    @classmethod
    def all_no(cls) -> Self:
        return cls.model_validate(dict.fromkeys(cls.model_fields, Answer.NO))

    def answered(self, answer: Answer) -> tuple[str, ...]:
        """Return the translated titles of the flags that have `answer`."""
        fields = type(self).model_fields
        return tuple(tr(str(fields[name].title)) for name, given in self if given is answer)


def titled(answers: Consent | RiskFactors | RedFlags) -> list[tuple[str, Answer | Habit]]:
    """Return each question's translated title with its answer."""
    return [
        (tr(str(field.title)), getattr(answers, name)) for name, field in type(answers).model_fields.items()
    ]
