"""What every camera offers: OpenCV's, the simulator's and Android's."""

from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from mdoc.errors import MdocError

Frame = NDArray[np.uint8]  # RGB, height x width x 3

MIN_ZOOM, DEFAULT_ZOOM, MAX_ZOOM = 1.0, 3.0, 10.0
MOST_STOPS = 2.0


@dataclass(frozen=True)
class Exposure:
    """A photo's exposure time and ISO. Either is None if the camera does not report it."""

    time_s: float | None = None
    iso: int | None = None


@dataclass(frozen=True)
class Shot:
    """A photo as the camera made it, with its exposure and lens."""

    jpeg: bytes = field(repr=False)
    exposure: Exposure = Exposure()
    lens: str = ""  # which of a phone's lenses took it


@dataclass(frozen=True)
class Adjustment:
    """What the user asks of the automatic focus and exposure."""

    focus: tuple[float, float] = (0.5, 0.5)  # fractions of the upright frame, from its top left
    stops: float = 0.0  # of exposure in white light; the fluorescence photo stays as it was calibrated


class Camera(Protocol):
    """A camera. Its methods block, are called from one thread at a time, and raise MdocError."""

    @property
    def name(self) -> str: ...

    @property
    def simulated(self) -> bool: ...

    @property
    def zoom(self) -> float: ...

    def set_zoom(self, zoom: float) -> None: ...

    def hold_focus(self, held: bool) -> None:
        """While held, photos keep the focus distance of the last one."""

    def preview(self) -> Frame:
        """Return a small, recent frame in white light."""

    def photograph(self, *, flash: bool) -> Shot:
        """Take a full-size photo whose exposure starts after this call. The flash is off afterwards."""

    def dark_frame(self) -> Frame:
        """Take a small frame without flash, with the last photo's exposure settings.

        As with a photo, its exposure starts after this call.
        """

    def close(self) -> None: ...


@runtime_checkable
class Adjustable(Protocol):
    """A camera whose focus and exposure can be steered. OpenCV offers no such thing for a webcam."""

    def adjust(self, adjustment: Adjustment) -> None: ...


def checked_zoom(zoom: float) -> float:
    """Return the zoom, or raise if it is out of range."""
    if not MIN_ZOOM <= zoom <= MAX_ZOOM:
        raise MdocError(f"zoom {zoom:g} is out of range: choose from {MIN_ZOOM:g} to {MAX_ZOOM:g}")
    return float(zoom)
