"""What every measurement gives: figures with their units and limits, a verdict and a picture."""

from textwrap import indent
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from mdoc.language import number, tr
from mdoc.records.terms import Term


class Check(Term):
    """The checks of a calibration, in their order.

    The scale comes first, since it tells which USAF bars are in view. The irradiance comes before the
    fluorescence photos, since it sets the LED's brightness.
    """

    SCALE = "scale", "Field of view"
    RESOLUTION = "resolution"
    MTF = "mtf", "Sharpness (MTF)"
    DEPTH = "depth", "Depth of field"
    WL_EVENNESS = "wl_evenness", "Evenness of the white light"
    IRRADIANCE = "irradiance"
    ROOM_LIGHT = "room_light"
    AF_EVENNESS = "af_evenness", "Evenness of the violet light"
    LEAK = "leak", "Excitation leak"


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class Figure(FrozenModel):
    """One measured quantity, with its limits.

    `bound` is set when the test ended before the device's limit was found, so the truth is beyond `value`.
    """

    name: str
    value: float | None  # None: there was nothing to measure
    unit: str
    least: float | None = None
    most: float | None = None
    bound: Literal["at least", "finer than"] | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool | None:
        """Whether it is within its limits, or None if it has none."""
        if self.least is None and self.most is None:
            return None
        return (
            self.value is not None
            and (self.least is None or self.value >= self.least)
            and (self.most is None or self.value <= self.most)
        )

    @property
    def measured(self) -> str:
        if self.value is None:
            return tr("none found")
        amount = self._amount(self.value)
        if self.bound == "at least":
            return tr("at least {amount}", amount=amount)
        return tr("finer than {amount}", amount=amount) if self.bound else amount

    @property
    def limit(self) -> str:
        if self.least is not None and self.most is not None:
            return tr("{least:.4g} to {most}", least=self.least, most=self._amount(self.most))
        if self.least is not None:
            return tr("at least {amount}", amount=self._amount(self.least))
        return "" if self.most is None else tr("at most {amount}", amount=self._amount(self.most))

    @property
    def text(self) -> str:
        verdict = f" ({'pass' if self.passed else 'FAIL'}: limit {self.limit})" if self.limit else ""
        return f"{self.name}: {self.measured}{verdict}"

    def _amount(self, value: float) -> str:
        return f"{number(value, '.4g')} {self.unit}".strip()


class Measurement(FrozenModel):
    """The result of one check. Each kind adds its own fields, which `--json` prints too."""

    check: Check
    figures: tuple[Figure, ...]
    notes: tuple[str, ...] = ()
    picture: bytes = Field(default=b"", exclude=True, repr=False)  # JPEG

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(figure.passed is not False for figure in self.figures)

    @property
    def text(self) -> str:
        return "\n".join([*(figure.text for figure in self.figures), *self.notes])

    @property
    def report(self) -> str:
        """The verdict and `text`, for the terminal."""
        return f"{self.check.text}: {'pass' if self.passed else 'FAIL'}\n{indent(self.text, '  ')}"
