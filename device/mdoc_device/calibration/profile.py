"""The outcome of a calibration, tied to one board and one phone, and whether it still holds."""

import functools
import json
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from platformdirs import user_data_path
from pydantic import AwareDatetime, Field, PositiveFloat, TypeAdapter, computed_field

from mdoc import __version__
from mdoc.errors import MdocError
from mdoc.files import write_atomically
from mdoc.language import tr
from mdoc.records.terms import Term
from mdoc_device.calibration.measures.light.card import CardReading, MorningCheck
from mdoc_device.calibration.measures.light.irradiance import Irradiance
from mdoc_device.calibration.measures.light.paper import Evenness
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, FrozenModel, Measurement
from mdoc_device.calibration.measures.optics.scale import Scale

FORMAT_VERSION = 2
_MOST_BYTES = 2_000_000
_MORNINGS = TypeAdapter(list[MorningCheck])


class Identity(FrozenModel):
    """Which light and phone were calibrated, by whom, and with what meter."""

    device: str  # the board's serial number
    phone: str
    operator: str
    firmware: str = ""
    simulated: bool = False
    # Format 1 has none of these.
    lens: str = ""  # which of a phone's lenses
    meter: str = ""  # the power meter's make, model and serial number
    meter_calibrated: date | None = None


class Profile(Identity):
    """The results of one calibration, as they are stored in profile.json."""

    format_version: int
    id: str = Field(pattern=r"^[0-9A-Za-z-]{1,64}$")
    made_at: AwareDatetime
    versions: dict[str, str]
    limits: Limits
    results: tuple[Measurement, ...]
    brightness: int | None = None  # None unless the irradiance passed
    short_sides_mm: tuple[tuple[PositiveFloat, PositiveFloat], ...] = ()  # each zoom, and the field at it
    af_gains: tuple[tuple[tuple[float, float, float], ...], ...] = Field(default=(), repr=False)
    card: CardReading | None = None  # for the morning check; None in format 1, and from saved photos

    @classmethod
    def of(
        cls,
        identity: Identity,
        limits: Limits,
        results: Mapping[Check, Measurement],
        card: CardReading | None = None,
    ) -> Self:
        """Make a new profile from a calibration's results."""
        now = datetime.now(UTC)
        scale, light, even = (
            results.get(check) for check in (Check.SCALE, Check.IRRADIANCE, Check.AF_EVENNESS)
        )
        views = scale.views if isinstance(scale, Scale) else ()
        return cls(
            **identity.model_dump(),
            format_version=FORMAT_VERSION,
            id=f"{now:%Y%m%d}-{secrets.token_hex(4)}",
            made_at=now,
            versions={"mDOC": __version__, "OpenCV": cv2.__version__, "NumPy": np.__version__},
            limits=limits,
            results=tuple(results[check] for check in Check if check in results),
            brightness=light.brightness if isinstance(light, Irradiance) and light.passed else None,
            short_sides_mm=tuple((view.zoom, view.field_mm[0]) for view in views),
            af_gains=even.flat_field if isinstance(even, Evenness) else (),
            card=card,
        )

    @classmethod
    def read(cls, source: Path | bytes) -> Self:
        name = source if isinstance(source, Path) else "the profile"
        if isinstance(source, Path):
            with source.open("rb") as file:
                source = file.read(_MOST_BYTES)
        try:
            content = json.loads(source[:_MOST_BYTES])
            if content["format_version"] > FORMAT_VERSION:
                raise MdocError(tr("{name} was made by a newer mDOC: update this one", name=name))
            return cls.model_validate(content)
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise MdocError(
                tr("{name} is damaged, or is no calibration profile: restore it, or remove it", name=name)
            ) from error

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def skipped(self) -> tuple[Check, ...]:
        return tuple(check for check in Check if all(result.check is not check for result in self.results))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def failed(self) -> tuple[Check, ...]:
        return tuple(result.check for result in self.results if not result.passed)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["passed", "failed", "incomplete"]:
        return "failed" if self.failed else "incomplete" if self.skipped else "passed"

    @property
    def due(self) -> date:
        """The last day on which the calibration is valid."""
        return self.made_at.astimezone().date() + timedelta(self.limits.valid_days)

    def holds_for(self, lens: str) -> bool:
        """Whether it applies to photos through this lens. One that names no lens applies to all."""
        return self.lens in ("", lens)

    def check_lens(self, lens: str) -> None:
        """Raise if a photo was taken through another lens than the calibrated one."""
        if not self.holds_for(lens):
            raise MdocError(
                tr(
                    "the phone used a lens that is not calibrated: set the zoom to {zoom:g}",
                    zoom=self.limits.zoom,
                )
            )

    def field_mm(self, zoom: float) -> float | None:
        """Return the picture's short side at the working distance; None for a zoom not measured."""
        if not self.short_sides_mm or not self.short_sides_mm[0][0] <= zoom <= self.short_sides_mm[-1][0]:
            return None
        zooms, sides = np.array(self.short_sides_mm).T
        return float(np.interp(zoom, zooms, zooms * sides)) / zoom

    def flat_field(self, zoom: float) -> NDArray[np.float32] | None:
        """Return the RGB gains that even out the LED's light in a photo at this zoom.

        They apply to linear light. The answer is None for a wider view than was measured.
        """
        share = self.limits.zoom / zoom
        if not self.af_gains or share > 1:
            return None
        gains = np.array(self.af_gains, np.float32)
        rows, columns = gains.shape[:2]
        closer = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), 0, 1 / share)
        return np.asarray(
            cv2.warpAffine(gains, closer, (columns, rows), borderMode=cv2.BORDER_REPLICATE), np.float32
        )


class Standing(Term):
    """Whether a light and a phone have a valid calibration and, if not, why."""

    VALID = "valid", "The calibration is valid."
    MISSING = "missing", "This light and phone have no calibration: ask a technician to calibrate them."
    FAILED = "failed", "The last calibration failed: have the device repaired, and calibrated again."
    INCOMPLETE = "incomplete", "The last calibration is incomplete: ask a technician to do all its checks."
    OVERDUE = "overdue", "The calibration is overdue: ask a technician to repeat it."
    CHANGED = "changed", "The light's brightness is not the certified one: ask a technician to calibrate it."
    DRIFTED = "drifted", "The light failed its last morning check: ask a technician to calibrate it."

    @property
    def failed(self) -> bool:
        """Whether the light was measured and found wrong. It must then take no fluorescence photo."""
        return self in (Standing.FAILED, Standing.DRIFTED)

    @classmethod
    def of(
        cls, profile: Profile | None, brightness: int | None, mornings: Sequence[MorningCheck] = ()
    ) -> "Standing":
        """Judge the profile in force. `brightness` is the one that the board holds now."""
        if profile is None:
            return cls.MISSING
        if profile.verdict != "passed":
            return cls(profile.verdict)
        if mornings and not mornings[-1].passed:
            return cls.DRIFTED
        if datetime.now(UTC).astimezone().date() > profile.due:
            return cls.OVERDUE
        return cls.VALID if brightness == profile.brightness else cls.CHANGED


class Profiles:
    """A folder of profiles. None is ever replaced, since each capture records its profile's id."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or user_data_path("mdoc", appauthor=False) / "calibration"

    def add(self, profile: Profile) -> None:
        path = self.folder / f"{profile.id}.json"
        if path.exists() and Profile.read(path).to_bytes() != profile.to_bytes():
            raise MdocError(tr("{path} holds another profile with the same id: calibrate again", path=path))
        write_atomically(path, profile.to_bytes())

    def in_force(self, serial_number: str | None, phone: str) -> Profile | None:
        """Return the profile that applies to this light and phone, or None.

        That is the latest one. But a profile that failed a check stays in force until a later one passes that
        check. A damaged file raises an error, because it may be of a failed calibration.
        """
        own = [each for each in self._all() if (each.device, each.phone) == (serial_number, phone)]
        own.sort(key=lambda profile: profile.made_at)
        last_tried = {result.check: profile for profile in own for result in profile.results}
        still_failed = [profile for check, profile in last_tried.items() if check in profile.failed]
        return max(still_failed or own, key=lambda profile: profile.made_at, default=None)

    def mornings(self, profile: Profile | None) -> list[MorningCheck]:
        """Return the morning checks that were made against a profile, the oldest first."""
        try:
            return _MORNINGS.validate_json(self._mornings_path(profile).read_bytes()) if profile else []
        except (FileNotFoundError, ValueError):  # tomorrow's check starts a damaged list anew
            return []

    def add_morning(self, profile: Profile, check: MorningCheck) -> None:
        write_atomically(self._mornings_path(profile), _MORNINGS.dump_json([*self.mornings(profile), check]))

    def _mornings_path(self, profile: Profile) -> Path:
        return self.folder / f"{profile.id}.mornings"

    def _all(self) -> list[Profile]:
        return [
            _parsed(path, path.stat().st_mtime_ns, path.stat().st_size)
            for path in self.folder.glob("[!.]*.json")
        ]


@functools.lru_cache(maxsize=256)
def _parsed(path: Path, *_version: int) -> Profile:
    """Cached, since the app asks for the profile in force every second. `_version` renews the cache."""
    return Profile.read(path)
