"""How a blank card looks under both lights, and how far that has drifted since the calibration."""

from datetime import UTC, datetime

import numpy as np
from pydantic import AwareDatetime, PositiveFloat

from mdoc.language import N_
from mdoc_device.calibration.measures.light.paper import paper_light
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Figure, FrozenModel
from mdoc_device.camera import Shot

ColourShares = tuple[float, float, float]  # the shares of red, green and blue in linear light


class CardReading(FrozenModel):
    """How bright the blank card's fluorescence is, and its colour in each light."""

    output: PositiveFloat | None  # fluorescence in one second at ISO 100; None if the exposure is not known
    af_colour: ColourShares
    wl_colour: ColourShares


class MorningCheck(FrozenModel):
    """The result of a morning check. Its figures' names are stored in English, and translated later."""

    made_at: AwareDatetime
    figures: tuple[Figure, Figure, Figure]  # the LED's output, then the two colours

    @property
    def passed(self) -> bool:
        return all(figure.passed is not False for figure in self.figures)


def read_card(wl: Shot, af: Shot, room_light: float = 0.0) -> CardReading:
    """Measure the card from a photo in each light.

    Automatic exposure makes a dim LED look bright, so the output is the light divided by the exposure.
    """
    white, glow = paper_light(wl.jpeg), paper_light(af.jpeg)
    time_s, iso = af.exposure.time_s, af.exposure.iso
    return CardReading(
        output=float(glow.sum()) * (1 - room_light) / (time_s * iso / 100) if time_s and iso else None,
        af_colour=(glow / glow.sum()).round(4).tolist(),
        wl_colour=(white / white.sum()).round(4).tolist(),
    )


def compare(today: CardReading, certified: CardReading, limits: Limits) -> MorningCheck:
    """Return how far today's reading has drifted from the certified one."""

    def shift(name: str, now: ColourShares, then: ColourShares) -> Figure:
        points = 100 * float(np.abs(np.subtract(now, then)).max())
        return Figure(name=name, value=round(points, 1), unit="%", most=100 * limits.colour_drift)

    output = Figure(name=N_("LED output, of the certified"), value=None, unit="%")
    if today.output and certified.output:
        output = Figure(
            name=output.name,
            value=round(100 * today.output / certified.output),
            unit="%",
            least=100 * (1 - limits.output_drift),
            most=100 * (1 + limits.output_drift),
        )
    return MorningCheck(
        made_at=datetime.now(UTC),
        figures=(
            output,
            shift(N_("Change of colour in violet light"), today.af_colour, certified.af_colour),
            shift(N_("Change of colour in white light"), today.wl_colour, certified.wl_colour),
        ),
    )
