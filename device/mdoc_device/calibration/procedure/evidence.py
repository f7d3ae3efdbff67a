"""The photos and readings of one calibration, live or from a folder, and what is measured from them."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from mdoc.errors import MdocError
from mdoc_device.calibration.measures.light.irradiance import MeterReading, measure_irradiance
from mdoc_device.calibration.measures.light.paper import measure_evenness, measure_leak, measure_room_light
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check, Measurement
from mdoc_device.calibration.measures.optics.depth import measure_depth
from mdoc_device.calibration.measures.optics.mtf import measure_mtf
from mdoc_device.calibration.measures.optics.resolution import measure_resolution
from mdoc_device.calibration.measures.optics.scale import Scale, measure_scale
from mdoc_device.calibration.measures.usaf.numbering import TargetHint

DARK = "dark"  # the room-light photo's partner, with the LED off


@dataclass
class CalibrationEvidence:
    """The photos, readings and results. Photos stay encoded, and are decoded one at a time."""

    photos: dict[str, bytes | Path] = field(default_factory=dict)
    series: dict[Check, dict[float, bytes | Path]] = field(default_factory=dict)
    readings: list[MeterReading] = field(default_factory=list)
    results: dict[Check, Measurement] = field(default_factory=dict)

    def has(self, check: Check) -> bool:
        """Whether there are photos or readings for this check."""
        return bool(self.readings) if check is Check.IRRADIANCE else check in {*self.photos, *self.series}

    def forget(self, check: Check) -> None:
        self.results.pop(check, None)
        self.photos.pop(check, None)
        self.series.pop(check, None)
        if check is Check.ROOM_LIGHT:
            self.photos.pop(DARK, None)
        if check is Check.IRRADIANCE:
            self.readings = []

    def numbering(self, limits: Limits, given: TargetHint) -> TargetHint:
        """Return the hint, with the measured pixel size if that was measured at the target's zoom."""
        scale = self.results.get(Check.SCALE)
        if isinstance(scale, Scale) and any(view.zoom == limits.zoom for view in scale.views):
            return replace(given, um_per_px=scale.um_per_px)
        return given

    def measure(self, check: Check, limits: Limits, hint: TargetHint) -> Measurement:
        """Measure a check from its photos or readings, and keep the result."""
        self.results[check] = self._measure(check, limits, self.numbering(limits, hint))
        return self.results[check]

    def _measure(self, check: Check, limits: Limits, hint: TargetHint) -> Measurement:
        match check:
            case Check.SCALE:
                return measure_scale(self.series[check], limits)
            case Check.RESOLUTION:
                return measure_resolution(self.photos[check], limits, hint)
            case Check.MTF:
                return measure_mtf(self.photos[check], limits, hint.um_per_px)
            case Check.DEPTH:
                return measure_depth(self.series[check], limits, hint)
            case Check.WL_EVENNESS:
                return measure_evenness(self.photos[check], "wl", limits)
            case Check.AF_EVENNESS:
                return measure_evenness(self.photos[check], "af", limits)
            case Check.IRRADIANCE:
                return measure_irradiance(self.readings, limits)
            case Check.ROOM_LIGHT:
                if DARK not in self.photos:
                    raise MdocError(
                        f"{check} needs a photo named {DARK}: take it with the LED off, at the same exposure"
                    )
                return measure_room_light(self.photos[check], self.photos[DARK], limits)
            case Check.LEAK:
                return measure_leak(self.photos[check], limits)
