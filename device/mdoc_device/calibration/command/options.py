"""The options that several `mdoc calibrate` commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from mdoc_device.calibration.measures.usaf.numbering import TargetHint

LimitsFile = Annotated[Path | None, Parameter(name="--limits", help="A TOML file of limits to change.")]
AsJson = Annotated[bool, Parameter(name="--json", help="Print one JSON object.")]
Overwrite = Annotated[bool, Parameter(help="Replace what is already there.")]
UmPerPx = Annotated[
    float | None,
    Parameter(help="The pixel size, from `mdoc calibrate scale`.", validator=Number(gt=1e-3, lt=1e5)),
]


@Parameter(name="*")
@dataclass(frozen=True)
class Numbering(TargetHint):
    """The options that tell which USAF group and element each set of bars is.

    Parameters
    ----------
    group
        The USAF group of the largest element that is wholly in view.
    element
        Its element, if the picture cannot tell.
    """

    group: Annotated[int | None, Parameter(validator=Number(gte=-7, lte=11))] = None
    element: Annotated[int | None, Parameter(validator=Number(gte=1, lte=6))] = None
    um_per_px: UmPerPx = None


NOT_NUMBERED = Numbering()
