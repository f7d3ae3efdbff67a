"""The specification that a device is held to."""

import tomllib
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from mdoc.errors import MdocError
from mdoc_device.camera import DEFAULT_ZOOM, MAX_ZOOM, MIN_ZOOM

CEILING_MW_CM2 = 10.0


class Limits(BaseModel):
    """Distance, zoom, field, resolution, depth and irradiance are the paper's; the rest are provisional."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    distance_mm: float = Field(default=100, ge=50, title="Working distance, mm")
    zoom: float = Field(default=DEFAULT_ZOOM, ge=MIN_ZOOM, le=MAX_ZOOM, title="Zoom")
    field_mm: tuple[PositiveFloat, PositiveFloat] = Field(default=(25, 34), title="Field of view, mm")
    field_tolerance: float = Field(default=0.1, gt=0, lt=1, title="Field of view: tolerance, as a share")
    resolution_um: float = Field(default=44, gt=0, title="Resolution: widest bar, µm")
    resolved_dip: float = Field(default=0.05, gt=0, lt=1, title="Least dip between resolved bars, as a share")
    mtf50_per_mm: float = Field(default=5.5, gt=0, title="Least MTF50, cycles/mm")
    mtf50_per_px: float = Field(default=0.056, gt=0, title="Least MTF50 if the scale is unknown, cycles/px")
    depth_um_mm: tuple[tuple[PositiveFloat, PositiveFloat], ...] = Field(
        default=((44, 5), (100, 25), (300, 60)),
        min_length=1,
        title="Depth of field: [feature, µm; least depth, mm]",
    )
    irradiance_mw_cm2: float = Field(
        default=CEILING_MW_CM2, ge=1, le=CEILING_MW_CM2, title="Irradiance, mW/cm²"
    )
    irradiance_tolerance: float = Field(
        default=0.05, ge=0.03, lt=1, title="Irradiance: shortfall, as a share"
    )
    evenness: float = Field(default=0.6, gt=0, le=1, title="Least light anywhere, as a share of the most")
    leak: float = Field(default=0.05, gt=0, le=1, title="Most excitation leak, as a share of fluorescence")
    room_light: float = Field(default=0.02, gt=0, le=1, title="Most room light, as a share of the AF photo")
    output_drift: float = Field(
        default=0.15, gt=0, lt=1, title="Morning check: most change of output, as a share"
    )
    colour_drift: float = Field(
        default=0.03, gt=0, lt=1, title="Morning check: most change of a colour's share"
    )
    valid_days: int = Field(default=180, gt=0, le=3650, title="Days until the next calibration")

    @classmethod
    def read(cls, path: Path | None) -> Self:
        """Read a TOML file that names the limits to change. Without a file, return the defaults."""
        if path is None:
            return cls()
        try:
            return cls.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        except ValidationError as error:
            problem = error.errors()[0]
            known = problem["type"] != "extra_forbidden"
            cause = f"{problem['loc'][0]}: {problem['msg'].lower() if known else 'there is no such limit'}"
        except ValueError as error:
            cause = f"not a UTF-8 TOML file ({error})"
        raise MdocError(f"{path}: {cause}: `mdoc calibrate limits` writes a file to start from")

    def described(self) -> list[tuple[str, str, str]]:
        """Return each limit's name, meaning and value, as text."""
        return [(name, str(type(self).model_fields[name].title), _written(value)) for name, value in self]


def _written(value: float | tuple[float, ...]) -> str:
    return f"[{', '.join(map(_written, value))}]" if isinstance(value, tuple) else f"{value:g}"
